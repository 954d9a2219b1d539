//! What a target deploys, the same for every output: releases, charts, values, edges and hashes.

mod inputs;
mod inventory;

use std::collections::BTreeMap;
use std::sync::Arc;

use tierup_lang::{BundleSettings, Diagnostic, KindPattern, Release};
use tierup_registry::{Access, ResolvedChart};

use crate::facts::{Doubt, Facts, Object};
use crate::helm::Invocation;
use crate::inspect::Rendering;
use crate::plan::{Awaited, NodeId, Order};
pub use inputs::{ChartId, Inputs};
pub use inventory::{DataRules, HelmRelease, Listed, Observed, Place, RenderedObjects};

pub struct Deployment {
    /// `None` for a recipe without targets.
    pub target: Option<String>,
    /// It holds only some releases of its target, and what those need.
    pub is_partial: bool,
    pub settings: BundleSettings,
    /// Each sorted by key.
    pub levels: Vec<Vec<DeployedRelease>>,
    pub order: Order,
    pub warnings: Vec<Diagnostic>,
}

/// A Helm release, with all that it takes to render or install it.
pub struct DeployedRelease {
    /// Its place in the [`Order`].
    pub id: NodeId,
    pub key: String,
    pub inputs: Inputs,
    /// `None` for a `NAME-crds` release.
    pub declared: Option<Arc<Release>>,
    /// With its patches in it. `None` if it is never fetched.
    pub chart: Option<Arc<ResolvedChart>>,
    /// Who may read its chart, where that is on this machine.
    pub access: Option<Access>,
    pub invocation: Invocation,
    /// The files that its `helmfile` field names, by their path in the bundle.
    pub files: BTreeMap<String, Arc<[u8]>>,
    pub facts: Arc<Facts>,
    /// `None` where Helm has not rendered it.
    pub rendering: Option<Arc<Rendering>>,
    /// `None` where an upgrade renders the same objects as an install.
    pub upgrade_facts: Option<Arc<Facts>>,
    /// The objects whose deletion loses data.
    pub holds: Arc<[Listed]>,
    pub doubt: Option<Doubt>,
    /// It has objects of a kind that the bundle brings, or its chart checks for one.
    pub uses_bundle_kinds: bool,
    /// It has Jobs, and its install would not fail for waiting until they end.
    pub can_await_jobs: bool,
    pub awaited: Vec<Awaited>,
}

impl DeployedRelease {
    /// The wanted objects, as the deployed chart renders them.
    pub fn objects(
        &self,
        data_kinds: &[KindPattern],
        wanted: impl Fn(&Object) -> bool,
    ) -> Vec<Listed> {
        let Inputs { namespace, removed_crds, .. } = &self.inputs;
        let renders = RenderedObjects {
            namespace,
            install: &self.facts,
            upgrade: self.upgrade_facts.as_deref(),
        };
        let is_removed =
            |object: &Object| object.is_in_crds_folder() && removed_crds.contains(&object.name);
        renders.list(data_kinds, |object| wanted(object) && !is_removed(object))
    }
}
