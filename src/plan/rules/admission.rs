//! A release follows a webhook that its objects ask for, or whose change cannot be made up later.

use std::sync::LazyLock;

use foldhash::HashMap;
use tierup_lang::{Api, Role};

use super::draft::Draft;
use super::webhooks::AdmissionRequest;
use crate::facts::{Object, Resource, Webhook};
use crate::plan::catalog::Catalog;
use crate::plan::edge::{Reason, Strength};
use crate::plan::output::NodeId;

static POD: LazyLock<Api> = LazyLock::new(|| Api::new("v1", "Pod"));

/// A webhook, and the release that renders it.
type Owned<'a> = (NodeId, &'a Webhook);

pub fn add(draft: &mut Draft) {
    let catalog = draft.catalog;
    let all =
        catalog.installed().flat_map(|(owner, it)| it.facts.webhooks().map(move |it| (owner, it)));
    let all = Vec::from_iter(all);
    let mut by_group = HashMap::<&str, Vec<Owned>>::default();
    for &(owner, webhook) in &all {
        webhook
            .groups()
            .into_iter()
            .for_each(|group| by_group.entry(group).or_default().push((owner, webhook)));
    }
    let of_core = ["", "*"].into_iter().filter_map(|group| by_group.get(group)).flatten();
    let mutating = Vec::from_iter(of_core.copied().filter(|(_, webhook)| webhook.is_mutating));
    for (user, release) in catalog.installed() {
        for object in release.facts.objects.iter().filter(|object| object.moment().is_some()) {
            let is_balanced = object
                .requirements()
                .iter()
                .any(|it| it.resource == Resource::Role(Role::LoadBalancer));
            let (owners, reason) = if object.pods().is_some() {
                (injectors(catalog, user, object, &mutating), Reason::Mutated("pods"))
            } else if is_balanced {
                // `loadBalancerClass` can be set only when the Service is created.
                (
                    meeting(catalog, user, object, &mutating, |it| it.names_resource("services")),
                    Reason::Mutated("Services"),
                )
            } else if let Some(own) =
                by_group.get(&*object.api.group).filter(|_| object.id().is_custom())
            {
                // A webhook that names a custom group is its operator's, whoever brings the CRDs.
                (
                    meeting(catalog, user, object, own, |it| it.fail_closed),
                    Reason::Admitted(object.api.kind.clone()),
                )
            } else {
                continue;
            };
            for owner in owners.into_iter().filter(|owner| *owner != user) {
                draft.add(user, owner, reason.clone(), Strength::Preferred);
            }
        }
    }
    for (owner, webhook) in all.into_iter().filter(|(_, webhook)| webhook.fail_closed) {
        let Some(service) = webhook.service.clone().map(Resource::Object) else { continue };
        let server = draft.suppliers.of(&service, "").first().map(|supplier| supplier.release);
        if let Some(server) = server.filter(|server| *server != owner) {
            draft.add(owner, server, Reason::WebhookServer, Strength::Preferred);
        }
    }
}

/// The owners of those wanted webhooks that intercept the object.
fn meeting<'a>(
    catalog: &Catalog<'a>,
    user: NodeId,
    object: &'a Object,
    webhooks: &[Owned],
    is_wanted: impl Fn(&Webhook) -> bool,
) -> Vec<NodeId> {
    let request = AdmissionRequest::of(catalog, user, object);
    webhooks
        .iter()
        .filter(|(_, it)| is_wanted(it) && request.meets(it))
        .map(|(owner, _)| *owner)
        .collect()
}

/// The owners of the webhooks that a workload's pods, or their namespace, ask for: by a label that
/// the webhook selects, or by an annotation of its project.
fn injectors<'a>(
    catalog: &Catalog<'a>,
    user: NodeId,
    workload: &'a Object,
    mutating: &[Owned],
) -> Vec<NodeId> {
    let (Some(pods), false) = (workload.pods(), mutating.is_empty()) else { return Vec::new() };
    let namespace = catalog.id_of(user, workload).namespace;
    let request = AdmissionRequest::new(catalog, &POD, &pods.labels, namespace);
    let rendered = namespace.and_then(|name| catalog.namespace(name)).map(|(_, object)| object);
    let askers =
        rendered.into_iter().chain([workload]).filter_map(|object| object.readiness.as_deref());
    let asked = Vec::from_iter(askers.map(|readiness| &readiness.mutation_requests));
    let is_asked_for = |webhook: &Webhook| {
        webhook.is_opt_in()
            || asked.iter().flat_map(|it| &it.projects).any(|it| webhook.is_of_project(it))
    };
    let (wanted, others): (Vec<Owned>, Vec<Owned>) =
        mutating.iter().filter(|(_, it)| request.meets(it)).partition(|(_, it)| is_asked_for(it));
    let is_unanswered = wanted.is_empty() && asked.iter().any(|it| it.asks_for_injection);
    let chosen = if is_unanswered { others } else { wanted };
    chosen.into_iter().map(|(owner, _)| owner).collect()
}
