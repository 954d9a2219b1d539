//! Keeps releases that install side by side from meeting a webhook that is not ready.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use tierup_lang::Api;

use crate::facts::{Admission, Labels, Object, Webhook};
use crate::kube::CRD;
use crate::plan::catalog::Catalog;
use crate::plan::edge::{Edge, Reason, Strength};
use crate::plan::graph::Graph;
use crate::plan::output::NodeId;
use crate::plan::problem::{Culprit, Problem};

/// An object that installing a release sends to the API server.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct AdmissionRequest<'a> {
    api: &'a Api,
    resource: String,
    labels: &'a Labels,
    namespace_labels: Option<Labels>,
}

static SECRET: LazyLock<Api> = LazyLock::new(|| Api::new("v1", "Secret"));
static CONFIG_MAP: LazyLock<Api> = LazyLock::new(|| Api::new("v1", "ConfigMap"));
static NAMESPACE: LazyLock<Api> = LazyLock::new(|| Api::new("v1", "Namespace"));
static DEFINITION: LazyLock<Api> = LazyLock::new(|| Api::new("apiextensions.k8s.io/v1", CRD));
static NO_LABELS: Labels = Labels::NONE;

impl<'a> AdmissionRequest<'a> {
    pub fn of(catalog: &Catalog<'a>, release: NodeId, object: &'a Object) -> Self {
        let itself = object.is("", "Namespace").then_some(object.name.as_str());
        let namespace = itself.or(catalog.id_of(release, object).namespace);
        Self::new(catalog, &object.api, &object.labels, namespace)
    }

    pub fn new(
        catalog: &Catalog,
        api: &'a Api,
        labels: &'a Labels,
        namespace: Option<&str>,
    ) -> Self {
        let rendered = |name| catalog.namespace(name).map(|(_, object)| &object.labels);
        let namespace_labels = namespace.map(|name| Labels::of_namespace(name, rendered(name)));
        Self { api, resource: catalog.resource(api), labels, namespace_labels }
    }

    pub fn meets(&self, webhook: &Webhook) -> bool {
        webhook.covers(&self.admission()) && webhook.selects(&self.admission())
    }

    fn admission(&self) -> Admission<'_> {
        Admission {
            api: self.api,
            resource: &self.resource,
            labels: self.labels,
            namespace_labels: self.namespace_labels.as_ref(),
        }
    }
}

pub fn fail_closed<'a>(catalog: &Catalog<'a>, node: NodeId) -> impl Iterator<Item = &'a Webhook> {
    let webhooks = catalog.releases.get(node).into_iter().flat_map(|it| it.facts.webhooks());
    webhooks.filter(|webhook| webhook.fail_closed)
}

/// An edge from the owner of each fail-closed webhook to each release whose objects it would
/// intercept, in the order in which they are to be tried.
pub fn interceptions(graph: &Graph, catalog: &Catalog) -> Vec<Edge> {
    let intercepted = intercepted_kinds(graph, catalog);
    // If two releases' webhooks match each other's objects, they install in alphabetical order:
    // that edge is tried first, and the opposite one then closes a cycle.
    let mut pairs: Vec<_> = intercepted.iter().collect();
    pairs.sort_by_cached_key(|((owner, other), _)| {
        let is_mutual = intercepted.contains_key(&(*other, *owner));
        (is_mutual, is_mutual && graph.nodes[*owner].key < graph.nodes[*other].key)
    });
    let edges = pairs.into_iter().flat_map(|(&(user, provider), kinds)| {
        kinds.iter().map(move |kind| Edge {
            user,
            provider,
            strength: Strength::Preferred,
            reason: Reason::Webhook(kind.to_string()),
        })
    });
    edges.collect()
}

/// Where a webhook would intercept an object of a peer, which cannot take turns with it.
pub fn races(graph: &Graph, catalog: &Catalog) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (owner, release) in catalog.installed() {
        let webhooks = Vec::from_iter(fail_closed(catalog, owner));
        let peers =
            graph.nodes[owner].peers.iter().filter(|peer| **peer != owner && !webhooks.is_empty());
        let mut objects = peers
            .flat_map(|&peer| catalog.releases[peer].facts.manifest().map(move |it| (peer, it)));
        let intercepted = objects.find(|(peer, object)| {
            let request = AdmissionRequest::of(catalog, *peer, object);
            webhooks.iter().any(|webhook| request.meets(webhook))
        });
        problems.extend(intercepted.map(|(peer, object)| Problem::WebhookRace {
            object: Culprit::new(&catalog.releases[peer], object),
            owner: release.declared.clone(),
        }));
    }
    problems
}

/// Where a webhook that is a pre-install hook would refuse an object of its own chart.
pub fn early_hooks(catalog: &Catalog) -> Vec<Problem> {
    let refusals = catalog.installed().filter_map(|(_, release)| {
        let (hook, object) =
            *release.facts.refused_by_own_hook(&release.declared.namespace).first()?;
        let (hook, object) = (Culprit::new(release, hook), Culprit::new(release, object));
        Some(Problem::EarlyWebhook { hook, object })
    });
    refusals.collect()
}

/// By a webhook's owner and another release: the kinds of that one's objects that it intercepts.
fn intercepted_kinds<'a>(
    graph: &Graph,
    catalog: &Catalog<'a>,
) -> BTreeMap<(NodeId, NodeId), Vec<&'a str>> {
    let mut by_group = HashMap::<&str, Vec<(NodeId, &Webhook)>>::default();
    for owner in 0..catalog.releases.len() {
        for webhook in fail_closed(catalog, owner) {
            for group in webhook.groups() {
                by_group.entry(group).or_default().push((owner, webhook));
            }
        }
    }
    let mut intercepted = BTreeMap::<_, Vec<&str>>::new();
    let mut by_api = HashMap::<&Api, Vec<(NodeId, &Webhook)>>::default();
    for other in (0..graph.nodes.len()).filter(|_| !by_group.is_empty()) {
        let mut requests = requests(graph, catalog, other);
        requests.sort_unstable();
        requests.dedup();
        let mut kinds_by_owner = BTreeMap::<_, Vec<&str>>::new();
        for alike in requests.chunk_by(|a, b| a.api == b.api) {
            let (api, first) = (alike[0].api, alike[0].admission());
            let covering = by_api.entry(api).or_insert_with(|| {
                let watching = ["*", &api.group].into_iter().filter_map(|it| by_group.get(it));
                watching.flatten().filter(|(_, it)| it.covers(&first)).copied().collect()
            });
            for own in covering.chunk_by(|a, b| a.0 == b.0).filter(|own| own[0].0 != other) {
                if own
                    .iter()
                    .any(|(_, webhook)| alike.iter().any(|it| webhook.selects(&it.admission())))
                {
                    kinds_by_owner.entry(own[0].0).or_default().push(&api.kind);
                }
            }
        }
        intercepted
            .extend(kinds_by_owner.into_iter().map(|(owner, kinds)| ((owner, other), kinds)));
    }
    intercepted
}

/// Its objects, and those that Helm makes for it: the release's Secret and perhaps its namespace.
fn requests<'a>(graph: &Graph, catalog: &Catalog<'a>, node: NodeId) -> Vec<AdmissionRequest<'a>> {
    let node = &graph.nodes[node];
    let release = &catalog.releases[node.owner];
    let home = release.declared.namespace.as_str();
    let unlabelled =
        |api: &'a Api, namespace| AdmissionRequest::new(catalog, api, &NO_LABELS, namespace);
    let mut requests = vec![unlabelled(&SECRET, Some(home))];
    if catalog.is_created_by_helm(home) {
        requests.push(unlabelled(&NAMESPACE, Some(home)));
    }
    if node.crd_release.is_some() {
        requests.extend([unlabelled(&CONFIG_MAP, Some(home)), unlabelled(&DEFINITION, None)]);
    } else {
        requests.extend(
            release.facts.objects.iter().map(|it| AdmissionRequest::of(catalog, node.owner, it)),
        );
    }
    requests
}
