//! Whether Helm can be told to wait for the Jobs of a release.

use super::calls::Call;
use super::catalog::Catalog;
use super::graph::Graph;
use super::input::ReleaseFacts;
use super::output::NodeId;
use super::waits::Wait;
use crate::facts::{Caller, Lifetime, Object};

/// Helm fails if a Job is deleted before it has seen it end. It looks every two seconds, and only
/// once the release's other pods are ready.
const SHORTEST_TTL_ALONE: i64 = 10;
const SHORTEST_TTL: i64 = 300;

/// Whether it has Jobs that are no hooks, and waiting for them would end well.
pub fn can_be_awaited(release: &ReleaseFacts) -> bool {
    let lifetimes = || release.facts.manifest().filter_map(Object::pods).map(|pods| pods.lifetime);
    let shortest =
        if release.facts.activity.has_lasting_pods { SHORTEST_TTL } else { SHORTEST_TTL_ALONE };
    let is_unsafe = |lifetime| match lifetime {
        Lifetime::Job { ttl } => ttl.is_some_and(|ttl| ttl < shortest),
        Lifetime::Suspended => true,
        Lifetime::Lasting | Lifetime::Later => false,
    };
    release.declared.wait
        && lifetimes().any(|lifetime| matches!(lifetime, Lifetime::Job { .. }))
        && !lifetimes().any(is_unsafe)
}

/// The releases with a Job that needs something of a release which they do not follow, because that
/// edge gave way or was dropped.
pub fn may_never_end(
    graph: &Graph,
    catalog: &Catalog,
    waits: &[Wait],
    calls: &[Call],
) -> Vec<NodeId> {
    let waiting = waits.iter().filter_map(|it| Some((it.user, it.waiter, it.supplier?.release)));
    let calling = calls.iter().filter_map(|call| {
        let Caller::Job(position) = call.caller else { return None };
        let caller = catalog.releases[call.user].facts.objects.get(position)?;
        Some((call.user, caller, call.supplier.release))
    });
    let unmet = waiting.chain(calling).filter(|&(user, object, provider)| {
        object.is("batch", "Job") && object.hook.is_none() && !graph.reaches(user, provider)
    });
    unmet.map(|(user, ..)| user).collect()
}
