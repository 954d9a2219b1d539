//! Adds edges by their strength, and resolves the cycles that they close.

use std::collections::VecDeque;

use foldhash::HashMap;
use tierup_lang::Role;

use super::catalog::Catalog;
use super::crd_releases;
use super::edge::{Cause, Edge, Reason, Strength};
use super::graph::{CycleSearch, Graph};
use super::output::NodeId;
use super::priming::{self, Loss};
use super::problem::CycleEdge;
use crate::facts::Resource;

/// Breaks each cycle of releases that cannot start before one another, by priming CRDs.
pub fn break_all(graph: &mut Graph, catalog: &Catalog) -> Result<(), Vec<CycleEdge>> {
    let mut search = CycleSearch::default();
    while let Some(cycle) = search.next(graph) {
        let next = cycle.iter().cycle().skip(1);
        let edges: Vec<_> = cycle.iter().copied().zip(next.copied()).collect();
        let cost = |&(user, owner): &(NodeId, NodeId)| {
            let loss = priming::loss(graph, catalog, user, owner)
                .filter(|it| *it <= Loss::OptionalCheck)?;
            Some((loss, graph.nodes[owner].crd_releases.is_empty(), owner, user))
        };
        let Some((_, _, owner, user)) = edges.iter().filter_map(cost).min() else {
            return Err(edges.iter().map(|edge| describe(graph, catalog, *edge)).collect());
        };
        priming::replace_edge(graph, catalog, user, owner);
    }
    Ok(())
}

/// Adds an edge to what a release needs in order to become ready. A cycle of such edges stays, and
/// its releases install side by side. One that has any other edge is broken by priming CRDs, or else
/// is returned.
pub fn add_wait(graph: &mut Graph, catalog: &Catalog, edge: &Edge) -> Result<(), Vec<CycleEdge>> {
    let &Edge { user, provider, .. } = edge;
    if graph.reaches(provider, user) && !graph.reaches(user, provider) {
        // A webhook is passed by only where the alternative is no install at all.
        let is_vital = edge.strength == Strength::Ready
            || edge.reason == Reason::WaitsFor(Resource::Role(Role::Network));
        let most = if is_vital { Loss::RequiredCheck } else { Loss::NamespaceOwner };
        let loss = |graph: &Graph, from, to| {
            priming::loss(graph, catalog, from, to).filter(|it| *it <= most)
        };
        refuse_blocked_path(graph, catalog, edge, |from, to| loss(graph, from, to).is_some())?;
        while let Some((.., to, from)) = blocking_edges(graph, provider, user)
            .filter_map(|(from, to)| {
                let needs_new_release = graph.nodes[to].crd_releases.is_empty();
                Some((loss(graph, from, to)?, from != provider, needs_new_release, to, from))
            })
            .min()
        {
            priming::replace_edge(graph, catalog, from, to);
        }
        // A `NAME-crds` release has needs of its own, such as its namespace.
        refuse_blocked_path(graph, catalog, edge, |_, _| false)?;
    }
    graph.add(user, provider, edge.reason.clone());
    Ok(())
}

/// Lets the releases of the cycle that this wait closes install side by side, if that costs nothing:
/// each only waits for the next, and none is among the owners of fail-closed webhooks.
pub fn add_if_free(graph: &mut Graph, webhook_owners: &[NodeId], edge: Edge) {
    let Edge { user, provider, .. } = edge;
    let is_on_cycle = |node: &NodeId| {
        [user, provider].contains(node)
            || (graph.reaches(provider, *node) && graph.reaches(*node, user))
    };
    // Those that go side by side already have no blocking edge between them.
    if !webhook_owners.iter().any(is_on_cycle)
        && (graph.are_side_by_side(user, provider)
            || blocking_edges(graph, provider, user).next().is_none())
    {
        graph.add(user, provider, edge.reason);
    }
}

/// Adds the edge unless it closes a cycle. A watcher of CRDs then follows those CRDs alone.
pub fn add_preference(
    graph: &mut Graph,
    catalog: &Catalog,
    Edge { user, provider, reason, .. }: Edge,
) {
    // An edge that has a better reason already is not given this one too.
    let mut present = graph.nodes[user].needs.get(&provider).into_iter().flatten();
    if reason.cause() != Cause::Crd && present.any(|other| other.cause() != reason.cause()) {
        return;
    }
    let namespace = catalog.namespace(&catalog.releases[provider].declared.namespace);
    let can_prime = || {
        priming::loss_of(catalog, user, provider, &reason).is_some()
            && namespace.is_none_or(|(renderer, _)| !graph.reaches(renderer, user))
    };
    let provider = match reason {
        Reason::Watches { .. } if graph.reaches(provider, user) && can_prime() => {
            crd_releases::prime(graph, catalog, provider, reason.crd())
        }
        _ => provider,
    };
    graph.add_unless_cyclic(user, provider, reason);
}

/// The edges on the ways from `start` to `end` whose user cannot start before their provider is done.
fn blocking_edges(
    graph: &Graph,
    start: NodeId,
    end: NodeId,
) -> impl Iterator<Item = (NodeId, NodeId)> {
    let on_way = graph.closure([start]).into_ones().filter(move |node| graph.reaches(*node, end));
    on_way.flat_map(move |from| {
        let needs = graph.nodes[from].needs.iter();
        let blocking = needs.filter(move |(to, why)| {
            graph.reaches(**to, end) && why.iter().any(Reason::blocks_start)
        });
        blocking.map(move |(to, _)| (from, *to))
    })
}

/// Fails with the shortest cycle that `edge` would close and that has a blocking edge, once those
/// that `can_prime` are primed.
fn refuse_blocked_path(
    graph: &Graph,
    catalog: &Catalog,
    edge: &Edge,
    can_prime: impl Fn(NodeId, NodeId) -> bool,
) -> Result<(), Vec<CycleEdge>> {
    // A node, and whether the way to it has a blocking edge.
    let (start, goal) = ((edge.provider, false), (edge.user, true));
    let (mut came_from, mut pending) =
        (HashMap::from_iter([(start, start)]), VecDeque::from([start]));
    while let Some(step @ (from, is_blocked)) = pending.pop_front() {
        for (&to, reasons) in
            graph.nodes[from].needs.iter().filter(|(to, _)| graph.reaches(**to, edge.user))
        {
            let blocks = reasons.iter().any(Reason::blocks_start) && !can_prime(from, to);
            let next = (to, is_blocked || blocks);
            if (blocks || !reasons.iter().all(Reason::blocks_start))
                && !came_from.contains_key(&next)
            {
                came_from.insert(next, step);
                pending.push_back(next);
            }
        }
    }
    if !came_from.contains_key(&goal) {
        return Ok(());
    }
    let steps = std::iter::successors(Some(goal), |step| (*step != start).then(|| came_from[step]));
    let path = Vec::from_iter(steps.map(|(node, _)| node));
    let way = path.windows(2).rev().map(|pair| describe(graph, catalog, (pair[1], pair[0])));
    let closing = CycleEdge {
        reasons: [edge.reason.clone()].into(),
        ..describe(graph, catalog, (edge.user, edge.provider))
    };
    Err([closing].into_iter().chain(way).collect())
}

fn describe(graph: &Graph, catalog: &Catalog, (user, provider): (NodeId, NodeId)) -> CycleEdge {
    let node = &graph.nodes[user];
    CycleEdge {
        release: catalog.releases[node.owner].declared.clone(),
        user: node.key.clone(),
        provider: graph.nodes[provider].key.clone(),
        reasons: node.needs.get(&provider).cloned().unwrap_or_default(),
    }
}
