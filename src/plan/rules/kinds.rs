//! A release follows the one that supplies each kind that it uses, or that its chart checks for.

use std::collections::BTreeSet;

use foldhash::HashSet;
use tierup_lang::{Api, nearest};

use super::draft::Draft;
use crate::kube::{self, Hook, HookEvent, Origin};
use crate::plan::catalog::{Catalog, KindSupplier};
use crate::plan::crd_releases;
use crate::plan::edge::{Cause, Reason, Strength};
use crate::plan::graph::Graph;
use crate::plan::output::NodeId;
use crate::plan::problem::{Culprit, NearMiss, Problem};

enum Supplied {
    InTime,
    /// Only by the user's own operator, which starts after the object is needed.
    TooLate,
}

pub fn add(draft: &mut Draft) {
    let (catalog, kubernetes) = (draft.catalog, draft.catalog.settings.kubernetes);
    let mut on_cluster = HashSet::<_>::from_iter(kube::served(kubernetes));
    on_cluster.extend(catalog.settings.cluster_apis.iter().cloned());
    for (user, release) in catalog.installed() {
        let mut reported = HashSet::default();
        for object in &release.facts.objects {
            let (api, culprit) = (&object.api, || Culprit::new(release, object));
            let reason = |crd| Reason::Uses { api: api.clone(), crd };
            let problem = match depend(draft, user, api, object.hook.as_ref(), reason) {
                Some(Supplied::InTime) => continue,
                None if on_cluster.contains(api) => continue,
                _ if !reported.insert(api) => continue,
                Some(Supplied::TooLate) => Problem::UsesWhatItProvides(culprit()),
                None if !object.id().is_custom() => {
                    Problem::UnservedBuiltin { object: culprit(), kubernetes }
                }
                None => Problem::UnknownKind {
                    object: culprit(),
                    kubernetes,
                    near_miss: near_miss(catalog, api),
                },
            };
            draft.problems.push(problem);
        }
        for api in release.capability_deps {
            depend(draft, user, api, None, |crd| Reason::Observes { api: api.clone(), crd });
        }
    }
}

/// Sees to it that `api` exists by the time that `user` needs it. `None` if nobody supplies it.
fn depend(
    draft: &mut Draft,
    user: NodeId,
    api: &Api,
    hook: Option<&Hook>,
    reason: impl Fn(Option<String>) -> Reason,
) -> Option<Supplied> {
    let catalog = draft.catalog;
    let serves = |supplier: &&KindSupplier| supplier.versions().contains(&api.version);
    let mut suppliers = catalog.suppliers(api).iter().filter(serves);
    let provider = suppliers.clone().next()?;
    draft.graph.nodes[user].uses_bundle_kinds = true;
    let reason = reason(provider.crd().map(|(crd, _)| crd.name.clone()));
    let own = suppliers.find(|supplier| supplier.release == user);
    let waits = catalog.releases[user].declared.wait;
    let is_later = |hook: Option<&Hook>| hook.is_some_and(|it| !it.runs_on(HookEvent::PreInstall));
    match own.map(KindSupplier::crd) {
        None | Some(None) if provider.release != user => {
            draft.add(user, provider.release, reason, Strength::Start);
        }
        Some(Some((crd, _))) if crd.origin == Origin::CrdsFolder => {
            if provider.release != user {
                draft.add(user, provider.release, reason, Strength::Preferred);
            }
        }
        Some(Some((_, crd))) if catalog.cluster_has(crd) => {}
        Some(Some((crd, _))) => {
            // Helm checks all of a release's objects, and each hook, before it creates any.
            let comes_first = is_later(hook) && waits && !is_later(crd.hook.as_ref());
            if !comes_first && (crd.hook.is_none() || hook.is_none()) {
                crd_releases::prime(&mut draft.graph, catalog, user, Some(&crd.name));
            }
        }
        _ if is_later(hook) => {}
        _ => return Some(Supplied::TooLate),
    }
    Some(Supplied::InTime)
}

fn near_miss(catalog: &Catalog, api: &Api) -> Option<NearMiss> {
    if let Some(supplier) = catalog.suppliers(api).first() {
        let provider = catalog.releases[supplier.release].declared.key.clone();
        return Some(NearMiss::Versions { provider, versions: supplier.versions().into() });
    }
    let custom = || catalog.kinds.keys().copied();
    let in_group = custom().filter(|(group, _)| *group == api.group).map(|(_, kind)| kind);
    let builtin = kube::kinds().filter(|kind| kube::lookup(&api.group, kind).is_some());
    let of_that_name = custom().filter(|(_, kind)| *kind == api.kind).map(|(group, _)| group);
    let kind = nearest(&api.kind, in_group.chain(builtin.collect::<Vec<&str>>()));
    let group = || Some(NearMiss::Group(nearest(&api.group, of_that_name)?.into()));
    kind.map(|kind| NearMiss::Kind(kind.into())).or_else(group)
}

/// Where the finished graph is in the right order, but a kind may still come too late.
pub fn doubts(graph: &Graph, catalog: &Catalog) -> Vec<Problem> {
    let is_about_kinds = |reason: &Reason| matches!(reason.cause(), Cause::Crd | Cause::Capability);
    let edges = graph.nodes.iter().flat_map(|node| &node.needs);
    let providers = edges.filter(|(_, why)| why.iter().any(is_about_kinds)).map(|(id, _)| *id);
    let providers =
        BTreeSet::from_iter(providers).into_iter().filter_map(|id| catalog.releases.get(id));
    let hasty = providers.filter(|provider| !provider.declared.wait);
    let mut problems =
        Vec::from_iter(hasty.map(|it| Problem::ProviderDoesNotWait(it.declared.clone())));
    for node in &graph.nodes {
        let (owner, Some(crds)) = (&catalog.releases[node.owner], &node.crd_release) else {
            continue;
        };
        let hooks = owner.facts.crds().map(|(crd, _)| crd).filter(|crd| crd.hook.is_some());
        let primed = hooks.filter(|crd| crds.primed.contains(&crd.name));
        problems.extend(primed.map(|crd| Problem::PrimedHook(Culprit::new(owner, crd))));
    }
    problems
}
