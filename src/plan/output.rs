//! What the planner decides about a release.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::facts::Resource;

/// The position of a release in the graph. One of the recipe has its position in the planner's
/// input, and the `NAME-crds` releases follow.
pub type NodeId = usize;

/// A Helm release in the plan.
pub struct PlannedRelease {
    pub id: NodeId,
    pub key: String,
    pub name: String,
    /// The release of the recipe that it is, or whose CRDs it installs.
    pub owner: NodeId,
    pub crd_release: Option<CrdRelease>,
    pub creates_namespace: bool,
    /// It has objects of a kind that the bundle brings, or its chart checks for one.
    pub uses_bundle_kinds: bool,
    /// CRDs that leave its chart's `crds/`, because they are managed or the cluster has them.
    pub removed_crds: BTreeSet<String>,
    /// It has Jobs, and its install would not fail for waiting until they end.
    pub can_await_jobs: bool,
    pub awaited: Vec<Awaited>,
}

/// Something that the install of a release waits for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Awaited {
    pub resource: Resource,
    /// The key of the release that supplies it. `None` where the cluster must have it.
    pub supplier: Option<String>,
    /// The position, among the release's facts, of the first object that waits for it.
    pub waiter: usize,
}

/// The CRDs, by name, of a `NAME-crds` release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CrdRelease {
    /// Created early, and then left to the chart.
    pub primed: BTreeSet<String>,
    /// Upgraded here, and never deleted.
    pub managed: BTreeSet<String>,
}
