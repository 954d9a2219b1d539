//! What the planner is told about a release.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tierup_lang::{Api, Release};

use crate::facts::Facts;

/// A release of the recipe, with what is known about it.
pub struct ReleaseFacts<'a> {
    pub declared: &'a Arc<Release>,
    pub facts: &'a Facts,
    /// APIs of the bundle that change its render, though it has no object of them.
    pub capability_deps: &'a BTreeSet<Api>,
    /// With `crds = "managed"`, the compressed size of each CRD in its `crds/`.
    pub crd_sizes: BTreeMap<String, usize>,
    pub installed: bool,
    /// For a release that is to be uninstalled, what it rendered, where that can be told.
    pub former_facts: Option<&'a Facts>,
}
