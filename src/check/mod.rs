//! Finds at build time what the cluster would refuse or ignore.
//!
//! `examine` gives each release's findings, which are cached. `judge` then weighs them for the Helm in
//! use and the bundle's webhooks, `lines` finds where each comes from, and `wording` puts it into words.

mod blame;
mod contents;
mod examine;
mod finding;
mod judge;
mod lines;
mod schemas;
mod size;
mod wording;

use std::sync::atomic::{AtomicBool, Ordering};

use tierup_base::parallel::{first_then_rest, heaviest_first};
use tierup_lang::{ChartMode, ChartSource, Diagnostic, Error, Result};

use crate::bundle::Bundle;
use crate::deployment::DeployedRelease;
use crate::emit;
use crate::inspect::{PinnedRelease, Renderer};
use examine::Examiner;
use judge::Judge;
pub use judge::has_own_source;
use schemas::Definitions;

pub struct Report {
    /// For each bundle, its errors and warnings.
    pub diagnostics: Vec<Vec<Diagnostic>>,
    /// Some of the warnings are given only once.
    pub has_news: bool,
}

/// With `is_strict`, no warning is held back as a repeat.
pub fn check(bundles: &[&Bundle], renderer: &Renderer, is_strict: bool) -> Result<Report> {
    let has_news = AtomicBool::new(false);
    let examiner = Examiner::new(renderer.cache());
    let of_bundle = |bundle: &&Bundle| {
        if bundle.plan.charts == ChartMode::Unread {
            return Ok(Vec::new());
        }
        let is_checked = |it: &&DeployedRelease| it.inputs.installed() && it.declared.is_some();
        let releases = Vec::from_iter(bundle.releases.values().filter(is_checked));
        let definitions = Definitions::of(&releases, &bundle.settings, renderer.cache())?;
        let judge = Judge::new(&releases, renderer, emit::installer(bundle.plan.output), is_strict);
        let of_release = |release: &&DeployedRelease| {
            let Some(declared) = &release.declared else { return Ok(Vec::new()) };
            let findings =
                examiner.findings(release, declared, &definitions, bundle.settings.kubernetes);
            let findings = findings.map_err(|error| PinnedRelease::blame(declared, error))?;
            let verdicts =
                findings.iter().filter_map(|finding| judge.weigh(finding, release, declared));
            let verdicts = Vec::from_iter(verdicts);
            has_news.fetch_or(verdicts.iter().any(|it| it.is_news), Ordering::Relaxed);
            let files =
                if let ChartSource::Manifests(files) = &*declared.chart { &files[..] } else { &[] };
            Ok(wording::diagnostics(&verdicts, declared, files))
        };
        let weight =
            |it: &&DeployedRelease| it.chart.as_ref().map_or(0, |chart| chart.loaded_bytes());
        Ok(Error::gather(heaviest_first(&releases, weight, of_release))?.concat())
    };
    let diagnostics = Error::gather(first_then_rest(bundles, of_bundle))?;
    Ok(Report { diagnostics, has_news: has_news.into_inner() })
}
