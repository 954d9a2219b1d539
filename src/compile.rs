//! From evaluated targets to bundles in memory: pin, render, plan, assemble.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use tierup_cache::Cache;
use tierup_lang::{
    ChartMode, ChartSource, CrdMode, Diagnostic, Error, Release, RemoteChart, Result, Spanned,
    Target,
};
use tierup_registry::{Lock, Options, ResolvedChart, Resolver};

use crate::bundle::Bundle;
use crate::derive::Deriver;
use crate::facts::Facts;
use crate::helm::Invocation;
use crate::inspect::{self, Job, Reading, Renderer, Source};
use crate::passthrough::{self, Passthrough};
use crate::plan::{self, Subject};
use crate::progress::Progress;
use crate::secrets::{Given, Ledger};
use crate::text::first_few;

/// Whatever one compiler has worked out is not worked out again, for any target or recipe.
pub struct Compiler {
    pub cache: Arc<Cache>,
    progress: Arc<Progress>,
    pub renderer: Renderer,
    pub ledger: Ledger,
    deriver: Deriver,
}

/// The charts of one target, by the key of their release.
type Charts<'a> = HashMap<&'a str, Arc<ResolvedChart>>;
/// By the key of the release.
type FormerFacts = HashMap<String, Arc<Facts>>;

impl Compiler {
    pub fn new(cache: Arc<Cache>, progress: Arc<Progress>) -> Self {
        let renderer = Renderer::new(cache.clone(), progress.clone());
        Self {
            cache,
            progress,
            deriver: Deriver::new(renderer.clone()),
            renderer,
            ledger: Ledger::default(),
        }
    }

    pub fn resolver(&self, lock: Lock, locked: bool, offline: bool) -> Resolver {
        let options = Options { locked, offline, progress: self.progress.clone() };
        Resolver::new(self.cache.clone(), lock, options)
    }

    /// Ends the run, so that the caller can exit without the cost of freeing everything.
    pub fn close(&self) {
        self.cache.flush();
        tierup_base::process::remove_scratch_folders();
    }

    /// A bundle for each target. If `only` names releases, each holds those and what they need.
    pub fn compile(
        &self,
        targets: &[Target],
        resolver: &Resolver,
        only: &[String],
    ) -> Result<Vec<Bundle>> {
        let needs_helm = targets.iter().any(|target| {
            let is_chart = |it: &Arc<Release>| !matches!(*it.chart, ChartSource::Manifests(_));
            target.bundle.charts != ChartMode::Unread && target.releases.values().any(is_chart)
        });
        let releases = targets.iter().flat_map(|target| target.releases.values());
        passthrough::check_total_size(releases.map(Arc::as_ref))?;
        let (helm, charts) = rayon::join(
            || needs_helm.then(|| self.renderer.helm()).transpose(),
            || resolve_charts(targets, resolver),
        );
        for (position, target) in targets.iter().enumerate() {
            for release in target.releases.values() {
                let chart = charts.iter().find_map(|charts| charts[position].get(&*release.key));
                self.ledger.record(Given::Release(release.clone()), chart.cloned());
            }
        }
        let charts = charts?;
        helm?;

        let jobs = targets.par_iter().zip(&charts).map(|(target, charts)| {
            let job = |release| self.job(target, release, charts, false);
            Error::gather(target.releases.values().map(job))
        });
        let jobs = across(targets, jobs.collect())?;
        let work: Vec<_> =
            targets.iter().zip(&jobs).map(|(it, jobs)| (&it.bundle, &jobs[..])).collect();
        let readings = across(targets, inspect::read_targets(&self.renderer, &work)?)?;
        let former = targets.iter().zip(&jobs).zip(&charts);
        let former = former.map(|((it, jobs), charts)| self.former_facts(it, jobs, charts));
        let bundles =
            (targets, &jobs, &readings, former.collect::<Result<Vec<_>>>()?).into_par_iter();
        let bundles = bundles.map(|(target, jobs, readings, former)| {
            self.bundle(target, jobs, readings, &former, only)
        });
        across(targets, bundles.collect())
    }

    /// What the releases with `installed = false` would render, by key, to put them in order.
    /// Their charts need not render any more, so one that fails is left out.
    fn former_facts(&self, target: &Target, jobs: &[Job], charts: &Charts) -> Result<FormerFacts> {
        let uninstalled = jobs.iter().filter(|job| !job.helmfile.keys.installed);
        if uninstalled.clone().count() < 2 {
            return Ok(FormerFacts::new());
        }
        let jobs: Vec<_> =
            Error::gather(uninstalled.map(|it| self.job(target, &it.release, charts, true)))?;
        // Together, so that each sees the others' APIs; failing that, each alone.
        let mut groups = vec![(&target.bundle, &jobs[..])];
        let mut readings = inspect::read_targets(&self.renderer, &groups).unwrap_or_default();
        if !readings.first().is_some_and(Result::is_ok) {
            groups = jobs.chunks(1).map(|job| (&target.bundle, job)).collect();
            readings = inspect::read_targets(&self.renderer, &groups).unwrap_or_default();
        }
        let read = groups
            .iter()
            .zip(readings)
            .flat_map(|((_, jobs), it)| jobs.iter().zip(it.unwrap_or_default()));
        Ok(read.map(|(job, reading)| (job.release.key.clone(), reading.facts)).collect())
    }

    /// With `as_installed`, a release is read though it is to be uninstalled.
    fn job(
        &self,
        target: &Target,
        release: &Arc<Release>,
        charts: &Charts,
        as_installed: bool,
    ) -> Result<Job> {
        let mut helmfile = Passthrough::of(release)?;
        helmfile.keys.installed |= as_installed;
        let is_read = helmfile.keys.installed && target.bundle.charts != ChartMode::Unread;
        let source = match (&release.chart.value, charts.get(&*release.key)) {
            (ChartSource::Manifests(files), _) => {
                let (chart, facts) = self.deriver.manifests(release, files)?;
                Source::Known(chart, if is_read { facts } else { Arc::default() })
            }
            (_, Some(chart)) if is_read => Source::Render(chart.clone()),
            (_, Some(chart)) => Source::Known(chart.clone(), Arc::default()),
            (ChartSource::Remote(remote), None) => Source::Unfetched(remote.clone()),
            (ChartSource::Local(_), None) => unreachable!("every local chart is resolved"),
        };
        let Release { name, namespace, values, .. } = &**release;
        let invocation =
            Invocation::new(name, namespace, target.bundle.kubernetes, values, &helmfile);
        Ok(Job {
            invocation: invocation.map_err(|error| Job::blame(release, error))?,
            patches: Job::digest_patches(release),
            release: release.clone(),
            helmfile,
            source,
        })
    }

    fn bundle(
        &self,
        target: &Target,
        jobs: &[Job],
        readings: &[Reading],
        former_facts: &FormerFacts,
        only: &[String],
    ) -> Result<Bundle> {
        let subjects = jobs.iter().zip(readings).map(|(job, reading)| {
            Ok(Subject {
                release: &job.release,
                facts: &reading.facts,
                capability_deps: &reading.capability_deps,
                crd_sizes: match job.release.crds {
                    CrdMode::Managed => self.deriver.crd_sizes(reading)?,
                    CrdMode::Chart => BTreeMap::new(),
                },
                installed: job.helmfile.keys.installed,
                former_facts: former_facts.get(&job.release.key).map(Arc::as_ref),
            })
        });
        let plan = plan::plan(&Error::gather(subjects)?, &target.bundle, only)?;
        Bundle::assemble(target, plan, jobs, readings, &self.deriver)
    }
}

/// The charts that must be at hand to build these targets.
pub fn chart_sources(targets: &[Target]) -> Vec<&Spanned<ChartSource>> {
    targets.iter().flat_map(releases_with_charts).map(|release| &release.chart).collect()
}

/// The releases whose chart is read, or copied into the bundle.
fn releases_with_charts(target: &Target) -> impl Iterator<Item = &Arc<Release>> {
    target.releases.values().filter(|release| match &*release.chart {
        ChartSource::Manifests(_) => false,
        // helmfile cannot refer to a chart in git, so it is copied in like a local one.
        ChartSource::Local(_) | ChartSource::Remote(RemoteChart::Git { .. }) => true,
        ChartSource::Remote(_) => target.bundle.charts != ChartMode::Unread,
    })
}

/// Those of each target.
fn resolve_charts<'a>(targets: &'a [Target], resolver: &Resolver) -> Result<Vec<Charts<'a>>> {
    let mut charts = resolver.resolve(&chart_sources(targets))?.into_iter();
    let keys = |target| releases_with_charts(target).map(|release| &*release.key);
    Ok(targets.iter().map(|target| keys(target).zip(&mut charts).collect()).collect())
}

fn across<T>(targets: &[Target], results: Vec<Result<T>>) -> Result<Vec<T>> {
    let faults = targets.iter().zip(&results).filter_map(|(target, result)| {
        Some((target.declared.then_some(target.name.as_str()), &result.as_ref().err()?.0[..]))
    });
    Error::unless_empty(merge_across_targets(faults))?;
    results.into_iter().collect()
}

/// Reports what several targets share once, with their names.
pub fn merge_across_targets<'a>(
    findings: impl IntoIterator<Item = (Option<&'a str>, &'a [Diagnostic])>,
) -> Vec<Diagnostic> {
    let mut merged: Vec<(&Diagnostic, Vec<&str>)> = Vec::new();
    let mut positions = HashMap::new();
    for (target, findings) in findings {
        for finding in findings {
            let places = finding.labels.iter().map(|(span, _)| (&span.file.path, &span.range));
            let key = (&finding.message, &finding.notes, Vec::from_iter(places));
            let position = *positions.entry(key).or_insert(merged.len());
            if position == merged.len() {
                merged.push((finding, Vec::new()));
            }
            let targets = &mut merged[position].1;
            targets.extend(target.filter(|name| targets.last() != Some(name)));
        }
    }
    let name_targets = |(finding, targets): (&Diagnostic, Vec<&str>)| match targets.len() {
        0 => finding.clone(),
        1 => finding.clone().note(format!("in target {}", targets[0])),
        _ => finding.clone().note(format!("in targets {}", first_few(targets, 5))),
    };
    merged.into_iter().map(name_targets).collect()
}
