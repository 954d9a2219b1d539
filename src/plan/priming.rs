//! Has a release follow another's CRDs alone, which a `NAME-crds` release then installs early.

use super::catalog::Catalog;
use super::crd_releases;
use super::edge::Reason;
use super::graph::Graph;
use super::output::NodeId;
use super::rules::webhooks::AdmissionRequest;

/// What is given up by installing a user of some CRDs before the release that brings them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Nothing,
    /// A webhook that is allowed to be down does not see the objects.
    OptionalCheck,
    /// A release is added for a namespace, which it creates as the owner would.
    NamespaceOwner,
    /// A fail-closed webhook does not see the objects, since it does not exist yet.
    RequiredCheck,
}

/// What it costs to replace the edge from `user` to `owner`. `None` where priming cannot.
pub fn loss(graph: &Graph, catalog: &Catalog, user: NodeId, owner: NodeId) -> Option<Loss> {
    graph.nodes[user].crd_release.is_none().then_some(())?;
    let reasons = graph.nodes[user].needs[&owner].iter().filter(|reason| reason.blocks_start());
    reasons
        .map(|reason| loss_of(catalog, user, owner, reason))
        .try_fold(Loss::Nothing, |most, it| Some(most.max(it?)))
}

pub fn loss_of(catalog: &Catalog, user: NodeId, owner: NodeId, reason: &Reason) -> Option<Loss> {
    let theirs = catalog.releases.get(owner)?.facts;
    if matches!(reason, Reason::HomeNamespace(_)) {
        return Some(Loss::NamespaceOwner);
    }
    let (name, mut loss) = (reason.crd()?, Loss::Nothing);
    // A CRD that is a hook may be deleted and made again, and the user's objects with it.
    let (_, crd) = theirs.crds().find(|(it, _)| it.name == name && it.hook.is_none())?;
    let objects = catalog.releases[user].facts.objects.iter();
    for object in objects.filter(|object| object.is(&crd.group, &crd.kind)) {
        if crd.has_conversion_webhook && crd.stored.as_ref() != Some(&object.api.version) {
            return None;
        }
        let request = AdmissionRequest::of(catalog, user, object);
        for webhook in theirs.webhooks().filter(|webhook| request.meets(webhook)) {
            loss = loss.max(if webhook.fail_closed {
                Loss::RequiredCheck
            } else {
                Loss::OptionalCheck
            });
        }
    }
    Some(loss)
}

/// Moves what keeps `user` from starting to the release that primes `owner`'s CRDs.
pub fn replace_edge(graph: &mut Graph, catalog: &Catalog, user: NodeId, owner: NodeId) {
    for reason in graph.remove(user, owner) {
        let provider = match reason.blocks_start() {
            true => crd_releases::prime(graph, catalog, owner, reason.crd()),
            false => owner,
        };
        graph.add(user, provider, reason);
    }
}
