//! Which charts the targets ask for.

use std::collections::HashMap;
use std::sync::Arc;

use tierup_lang::{ChartMode, ChartSource, RemoteChart, Result, Target};
use tierup_registry::{ResolvedChart, Resolver, TargetCharts};

use crate::passthrough::NamedFiles;

/// The charts of one target, by the key of their release.
pub type Charts<'a> = HashMap<&'a str, Arc<ResolvedChart>>;

/// Targets whose charts have been found.
pub struct ResolvedTargets<'a> {
    pub(super) targets: &'a [Target],
    /// Those of each target.
    pub(super) charts: Vec<Charts<'a>>,
    pub named_files: NamedFiles,
}

impl<'a> ResolvedTargets<'a> {
    pub fn iter(&self) -> impl Iterator<Item = (&'a Target, &Charts<'a>)> {
        self.targets.iter().zip(&self.charts)
    }
}

/// Those of all its releases, read or not.
pub fn charts_named(target: &Target) -> TargetCharts<'_> {
    let sources = target.releases.values().map(|release| (&*release.key, &release.chart));
    TargetCharts {
        target: target.declared.then_some(&target.name),
        mirrors: target.bundle.mirrors.clone(),
        unnamed: Vec::new(),
        sources: sources.filter(|(_, it)| !matches!(it.value, ChartSource::Manifests(_))).collect(),
    }
}

/// Those that are read, or copied into the bundle.
pub fn charts_needed(target: &Target) -> TargetCharts<'_> {
    let mut charts = charts_named(target);
    charts.sources.retain(|(_, source)| match source.value {
        // A chart in git has no archive to link to, so it is copied in like a local one.
        ChartSource::Local(_) | ChartSource::Remote(RemoteChart::Git { .. }) => true,
        _ => target.bundle.charts != ChartMode::Unread,
    });
    charts
}

/// Those of each target.
pub(super) fn resolve_charts<'a>(
    targets: &'a [Target],
    resolver: &Resolver,
) -> Result<Vec<Charts<'a>>> {
    let needed = Vec::from_iter(targets.iter().map(charts_needed));
    let by_key = |(needed, charts): (&TargetCharts<'a>, Vec<_>)| {
        needed.sources.iter().map(|it| it.0).zip(charts).collect()
    };
    Ok(needed.iter().zip(resolver.resolve_targets(&needed)?).map(by_key).collect())
}
