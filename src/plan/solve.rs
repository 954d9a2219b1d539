//! Turns what the rules found into a graph in which every release can be installed.

use foldhash::HashSet;
use tierup_lang::Role;

use super::calls::Call;
use super::catalog::Catalog;
use super::edge::{Edge, Reason, Strength};
use super::graph::Graph;
use super::output::NodeId;
use super::problem::{Culprit, CycleEdge, Problem};
use super::rules::{Draft, webhooks};
use super::{cycles, jobs, stalls};
use crate::facts::{Certainty, Resource};

/// Adds the draft's edges to its graph, the strongest first. Returns the releases with a likely wait
/// that may never end.
pub fn solve(draft: &mut Draft) -> Result<HashSet<NodeId>, Vec<CycleEdge>> {
    let Draft { catalog, graph, edges, waits, calls, problems, .. } = draft;
    cycles::break_all(graph, catalog)?;

    let is_network = |reason: &Reason| *reason == Reason::WaitsFor(Resource::Role(Role::Network));
    edges.sort_by_key(|edge| (std::cmp::Reverse(edge.strength), !is_network(&edge.reason)));
    let preferences =
        edges.split_off(edges.partition_point(|edge| edge.strength > Strength::Preferred));
    let (mut doubtful, mut failed) = (HashSet::default(), HashSet::default());
    for edge in edges.iter() {
        if failed.contains(&(edge.user, edge.provider)) {
            continue;
        }
        match cycles::add_wait(graph, catalog, edge) {
            Err(cycle) if edge.strength == Strength::Ready => return Err(cycle),
            Err(cycle) => {
                failed.insert((edge.user, edge.provider));
                problems.extend(doubtful.insert(edge.user).then_some(Problem::LikelyCycle(cycle)));
            }
            Ok(()) => {}
        }
    }
    join_callers(graph, catalog, calls);
    graph.join_cycles();

    let certain = stalls::find(graph, waits, Certainty::Certain);
    let is_certain = !certain.is_empty();
    for wait in if is_certain { certain } else { stalls::find(graph, waits, Certainty::Likely) } {
        let supplier = wait
            .supplier
            .and_then(|it| Some(Culprit::new(&catalog.releases[it.release], it.object?)));
        let waiter = Culprit::new(&catalog.releases[wait.user], wait.waiter);
        problems.push(Problem::Stall {
            waiter,
            resource: wait.resource.clone(),
            supplier,
            is_certain,
        });
        doubtful.insert(wait.user);
    }
    problems.extend(webhooks::races(graph, catalog));

    preferences.into_iter().for_each(|edge| cycles::add_preference(graph, catalog, edge));
    doubtful.extend(jobs::may_never_end(graph, catalog, waits, calls));
    Ok(doubtful)
}

/// A hook that calls a release which waits for the hook's own ends only if they go side by side.
fn join_callers(graph: &mut Graph, catalog: &Catalog, calls: &[Call]) {
    let blocking = || calls.iter().filter(|call| call.blocks());
    let pairs: HashSet<_> = blocking().map(|call| (call.user, call.supplier.release)).collect();
    let has_webhook = |node: &NodeId| webhooks::fail_closed(catalog, *node).next().is_some();
    let webhook_owners = Vec::from_iter((0..catalog.releases.len()).filter(has_webhook));
    for call in blocking() {
        let (user, provider) = (call.user, call.supplier.release);
        if graph.reaches(provider, user) || pairs.contains(&(provider, user)) {
            let (reason, strength) = (Reason::WaitsFor(call.service()), Strength::Preferred);
            cycles::add_if_free(graph, &webhook_owners, Edge { user, provider, reason, strength });
        }
    }
}
