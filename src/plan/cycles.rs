//! Breaks cycles by priming CRDs.

use super::catalog::Catalog;
use super::crd_releases;
use super::edge::Reason;
use super::graph::{CycleSearch, Graph};
use super::output::NodeId;
use super::problem::CycleEdge;
use super::rules::webhooks;

/// What is given up by installing a user of some CRDs before the release that brings them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Nothing,
    /// A webhook that is allowed to be down does not see the objects.
    OptionalCheck,
}

pub fn break_all(graph: &mut Graph, catalog: &Catalog) -> Result<(), Vec<CycleEdge>> {
    let mut search = CycleSearch::default();
    while let Some(cycle) = search.next(graph) {
        let next = cycle.iter().cycle().skip(1);
        let edges: Vec<_> = cycle.iter().copied().zip(next.copied()).collect();
        let cost = |&(user, owner): &(NodeId, NodeId)| {
            let needs_new_release = graph.nodes[owner].crd_releases.is_empty();
            Some((loss(graph, catalog, user, owner)?, needs_new_release, owner, user))
        };
        let Some((_, _, owner, user)) = edges.iter().filter_map(cost).min() else {
            return Err(edges.iter().map(|edge| describe(graph, catalog, *edge)).collect());
        };
        for reason in graph.remove(user, owner) {
            let Some(crd) = crd_behind(&reason) else { continue };
            let primer = crd_releases::prime(graph, catalog, owner, crd);
            graph.add(user, primer, reason);
        }
    }
    Ok(())
}

fn describe(graph: &Graph, catalog: &Catalog, (user, provider): (NodeId, NodeId)) -> CycleEdge {
    let node = &graph.nodes[user];
    CycleEdge {
        release: catalog.releases[node.owner].declared.clone(),
        user: node.key.clone(),
        provider: graph.nodes[provider].key.clone(),
        reasons: node.needs[&provider].clone(),
    }
}

fn crd_behind(reason: &Reason) -> Option<&str> {
    match reason {
        Reason::Uses { crd, .. } | Reason::Observes { crd, .. } => crd.as_deref(),
        _ => None,
    }
}

/// `None` where priming cannot stand in for the edge.
fn loss(graph: &Graph, catalog: &Catalog, user: NodeId, owner: NodeId) -> Option<Loss> {
    if graph.nodes[user].crd_release.is_some() || graph.nodes[owner].crd_release.is_some() {
        return None;
    }
    let (theirs, mut loss) = (catalog.releases[owner].facts, Loss::Nothing);
    for reason in &graph.nodes[user].needs[&owner] {
        let name = crd_behind(reason)?;
        // A CRD that is a hook may be deleted and made again, and the user's objects with it.
        let (_, crd) = theirs.crds().find(|(it, _)| it.name == name && it.hook.is_none())?;
        let objects = catalog.releases[user].facts.objects.iter();
        for object in objects.filter(|object| object.is(&crd.group, &crd.kind)) {
            if crd.has_conversion_webhook && crd.stored.as_ref() != Some(&object.api.version) {
                return None;
            }
            let request = webhooks::AdmissionRequest::of(catalog, user, object);
            for webhook in theirs.webhooks().filter(|webhook| request.meets(webhook)) {
                loss = (!webhook.fail_closed).then_some(Loss::OptionalCheck)?;
            }
        }
    }
    Some(loss)
}
