//! A release of the recipe with its chart pinned, ready to be rendered.

use std::sync::Arc;

use tierup_cache::{Digest, Key};
use tierup_lang::{Error, PatchAction, Release, RemoteChart, Value, yaml};
use tierup_registry::ResolvedChart;

use crate::facts::Facts;
use crate::helm::Invocation;
use crate::passthrough::Passthrough;

pub struct PinnedRelease {
    pub release: Arc<Release>,
    pub helmfile: Passthrough,
    pub chart: PinnedChart,
    /// The chart as its author made it, where `chart` has lost its `crds/`.
    pub with_crds: Option<Arc<ResolvedChart>>,
    /// Without the APIs of the bundle, which are known only once every chart is read.
    pub invocation: Invocation,
    pub patches: Option<Digest>,
}

/// A release's chart, and whether Helm must render it.
pub enum PinnedChart {
    Render(Arc<ResolvedChart>),
    /// Needs no Helm: plain manifests, or a chart that is copied in but not read.
    Known(Arc<ResolvedChart>, Arc<Facts>),
    Unfetched(RemoteChart),
}

impl PinnedRelease {
    pub fn digest_patches(release: &Release) -> Option<Digest> {
        let mut key = Key::new("patches");
        for patch in &release.patches {
            key.add(serde_json::json!(patch.selector).to_string());
            key.add(yaml::write(&match &patch.action {
                PatchAction::Merge(fields) => fields.clone(),
                PatchAction::Json(steps) => Value::list(steps.iter().cloned()),
            }));
        }
        (!release.patches.is_empty()).then(|| key.finish())
    }

    /// Points the diagnostics that have no line of their own at the release.
    pub fn blame(release: &Release, error: Error) -> Error {
        error.map(|mut diagnostic| {
            if diagnostic.labels.is_empty() {
                diagnostic.message =
                    format!("cannot render release `{}`: {}", release.key, diagnostic.message);
                diagnostic = diagnostic.at(&release.span);
            } else if release.origins.is_from_globs("patches") {
                diagnostic = diagnostic
                    .note(format!("in release `{}`, which the glob matches", release.key));
            }
            diagnostic
        })
    }
}
