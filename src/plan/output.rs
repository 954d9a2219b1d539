//! What the planner decides about a release.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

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
}

/// The CRDs, by name, of a `NAME-crds` release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CrdRelease {
    /// Created early, and then left to the chart.
    pub primed: BTreeSet<String>,
    /// Upgraded here, and never deleted.
    pub managed: BTreeSet<String>,
}
