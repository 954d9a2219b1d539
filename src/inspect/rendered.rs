//! What the renders of one release have shown.

use std::collections::BTreeSet;
use std::sync::Arc;

use tierup_cache::Digest;
use tierup_lang::Api;
use tierup_registry::ResolvedChart;

use super::pinned::{PinnedChart, PinnedRelease};
use super::rendering::Rendering;
use crate::facts::{Doubt, Facts};
use crate::helm::Invocation;

pub struct RenderedRelease {
    /// What it renders when Helm installs it.
    pub facts: Arc<Facts>,
    /// What it renders when Helm upgrades it. `None` where its chart cannot tell an upgrade from
    /// an install, or fails as an upgrade without a cluster.
    pub upgrade: Option<Arc<Facts>>,
    pub doubt: Option<Doubt>,
    /// With its patches in it. `None` for a chart that is never fetched.
    pub chart: Option<Arc<ResolvedChart>>,
    /// The digest of the recipe's patches, and of those that keep what an upgrade would delete.
    pub patches: Option<Digest>,
    pub invocation: Invocation,
    /// `None` where Helm does not render it.
    pub rendering: Option<Arc<Rendering>>,
    /// APIs of the bundle that change what it renders, though it has no object of them.
    pub capability_deps: BTreeSet<Api>,
}

impl RenderedRelease {
    pub(super) fn unrendered(pinned: &PinnedRelease) -> Self {
        let (chart, facts) = match &pinned.chart {
            PinnedChart::Known(chart, facts) => (Some(chart.clone()), facts.clone()),
            _ => (None, Arc::default()),
        };
        let (patches, invocation) = (pinned.patches, pinned.invocation.clone());
        Self {
            facts,
            upgrade: None,
            rendering: None,
            doubt: None,
            chart,
            patches,
            invocation,
            capability_deps: BTreeSet::new(),
        }
    }
}
