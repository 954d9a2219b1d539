//! Whether Helm can be told to wait for the Jobs of a release.

use super::input::ReleaseFacts;
use crate::facts::{Lifetime, Object};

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
