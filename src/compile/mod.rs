//! From evaluated targets to deployments: pin, render, plan, assemble.

mod assemble;
mod charts;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use tierup_cache::Cache;
use tierup_lang::{
    Api, ChartMode, ChartSource, CrdMode, Diagnostic, Error, Release, Result, Target,
    merge_across_targets,
};
use tierup_registry::{Lock, Options, Resolver};

use crate::bundle::Bundle;
use crate::deployment::Deployment;
use crate::derive::Deriver;
use crate::emit;
use crate::facts::Facts;
use crate::helm::Invocation;
use crate::inspect::{self, PinnedChart, PinnedRelease, RenderedRelease, Renderer};
use crate::kube::CRD;
use crate::passthrough::{self, NamedFiles};
use crate::plan::{self, Plan, PlannedRelease, Problem, ReleaseFacts};
use crate::progress::Progress;
use crate::secrets::{Given, Ledger};
use assemble::Parts;
use charts::{Charts, resolve_charts};
pub use charts::{ResolvedTargets, charts_named, charts_needed};

/// Whatever one compiler has worked out is not worked out again, for any target or recipe.
pub struct Compiler {
    pub cache: Arc<Cache>,
    progress: Arc<Progress>,
    pub renderer: Renderer,
    pub ledger: Ledger,
    deriver: Deriver,
}

/// By the key of the release.
type FormerFacts = HashMap<String, Arc<Facts>>;

/// A target whose releases are rendered. Both lists are in the order of the releases' keys.
struct RenderedTarget {
    pinned_releases: Vec<PinnedRelease>,
    renders: Vec<RenderedRelease>,
    former_facts: FormerFacts,
}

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

    /// [`Self::resolve`] and [`Self::compile`] in one.
    pub fn bundles(
        &self,
        targets: &[Target],
        resolver: &Resolver,
        only: &[String],
    ) -> Result<Vec<Bundle>> {
        self.compile(&self.resolve(targets, resolver)?, only)
    }

    /// A bundle in memory for each target. If `only` names releases, each holds those and what they need.
    pub fn compile(&self, resolved: &ResolvedTargets, only: &[String]) -> Result<Vec<Bundle>> {
        let targets = resolved.targets;
        let read = (targets, self.render(resolved)?).into_par_iter();
        let deployments = read.map(|(target, it)| self.deployment(target, &it, only));
        let deployments = across(targets, deployments.collect())?.into_par_iter();
        across(targets, deployments.map(|it| emit::emit(it, &self.deriver)).collect())
    }

    /// The APIs that a target uses and that nothing serves.
    pub fn unserved_apis(&self, target: &Target, resolver: &Resolver) -> Result<Vec<Api>> {
        let read = self.render(&self.resolve(std::slice::from_ref(target), resolver)?)?;
        let problems = self.plan(target, &read[0], &[])?.err().unwrap_or_default();
        let unserved = problems.into_iter().filter_map(|problem| match problem {
            Problem::UnknownKind { object, .. } => Some(object.api),
            _ => None,
        });
        Ok(unserved.collect())
    }

    /// Finds the charts, and Helm if any needs it.
    pub fn resolve<'a>(
        &self,
        targets: &'a [Target],
        resolver: &Resolver,
    ) -> Result<ResolvedTargets<'a>> {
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
        helm.map(|_| ResolvedTargets { targets, charts, named_files: Default::default() })
    }

    fn render(
        &self,
        ResolvedTargets { targets, charts, named_files }: &ResolvedTargets,
    ) -> Result<Vec<RenderedTarget>> {
        let pinned_releases = targets.par_iter().zip(charts).map(|(target, charts)| {
            let pinned = |release| self.pin(target, release, charts, named_files, false);
            Error::gather(target.releases.values().map(pinned))
        });
        let pinned_releases = across(targets, pinned_releases.collect())?;
        let work: Vec<_> = targets
            .iter()
            .zip(&pinned_releases)
            .map(|(it, pinned_releases)| (&it.bundle, &pinned_releases[..]))
            .collect();
        let renders = across(targets, inspect::read_targets(&self.renderer, &work)?)?;
        let read = targets.iter().zip(charts).zip(pinned_releases.into_iter().zip(renders));
        let read = read.map(|((target, charts), (pinned_releases, renders))| {
            Ok(RenderedTarget {
                former_facts: self.former_facts(target, &pinned_releases, charts, named_files)?,
                pinned_releases,
                renders,
            })
        });
        read.collect()
    }

    /// What the releases with `installed = false` would render, by key, to put them in order.
    /// Their charts need not render any more, so one that Helm refuses is left out.
    fn former_facts(
        &self,
        target: &Target,
        pinned_releases: &[PinnedRelease],
        charts: &Charts,
        named_files: &NamedFiles,
    ) -> Result<FormerFacts> {
        let uninstalled = pinned_releases.iter().filter(|pinned| !pinned.helmfile.keys.installed);
        if uninstalled.clone().count() < 2 {
            return Ok(FormerFacts::new());
        }
        let pinned_releases: Vec<_> = Error::gather(
            uninstalled.map(|it| self.pin(target, &it.release, charts, named_files, true)),
        )?;
        // Together, so that each sees the others' APIs; failing that, each alone.
        let mut groups = vec![(&target.bundle, &pinned_releases[..])];
        let mut renders = inspect::read_targets(&self.renderer, &groups).unwrap_or_default();
        if !renders.first().is_some_and(Result::is_ok) {
            groups = pinned_releases.chunks(1).map(|pinned| (&target.bundle, pinned)).collect();
            renders = inspect::read_targets(&self.renderer, &groups).unwrap_or_default();
        }
        let read = groups.iter().zip(renders).flat_map(|((_, pinned_releases), it)| {
            pinned_releases.iter().zip(it.unwrap_or_default())
        });
        let facts: FormerFacts =
            read.map(|(pinned, rendered)| (pinned.release.key.clone(), rendered.facts)).collect();
        let unread = pinned_releases.iter().find(|it| !facts.contains_key(&it.release.key));
        match unread.zip(self.renderer.breakdown()) {
            Some((pinned, error)) => Err(PinnedRelease::blame(&pinned.release, error.clone())),
            None => Ok(facts),
        }
    }

    /// With `as_installed`, a release is read though it is to be uninstalled.
    fn pin(
        &self,
        target: &Target,
        release: &Arc<Release>,
        charts: &Charts,
        named_files: &NamedFiles,
        as_installed: bool,
    ) -> Result<PinnedRelease> {
        let mut helmfile = named_files.passthrough(release)?;
        helmfile.keys.installed |= as_installed;
        let is_read = helmfile.keys.installed && target.bundle.charts != ChartMode::Unread;
        let whole = charts.get(&*release.key);
        let with_crds = whole.filter(|_| release.crds == CrdMode::Skip).cloned();
        let skipped =
            with_crds.as_ref().map(|it| self.deriver.without_crds_folders(it)).transpose()?;
        let chart = match (&release.chart.value, skipped.as_ref().or(whole)) {
            (ChartSource::Manifests(files), _) => {
                let (chart, facts) = self
                    .deriver
                    .manifests(release, files)
                    .map_err(|error| PinnedRelease::blame(release, error))?;
                PinnedChart::Known(chart, if is_read { facts } else { Arc::default() })
            }
            (_, Some(chart)) if is_read => PinnedChart::Render(chart.clone()),
            (_, Some(chart)) => PinnedChart::Known(chart.clone(), Arc::default()),
            (ChartSource::Remote(remote), None) => PinnedChart::Unfetched(
                target.bundle.mirrors.chart(remote).unwrap_or(remote.clone()),
            ),
            (ChartSource::Local(_), None) => unreachable!("every local chart is resolved"),
        };
        let Release { name, namespace, values, .. } = &**release;
        let invocation =
            Invocation::new(name, namespace, target.bundle.kubernetes, values, &helmfile);
        Ok(PinnedRelease {
            invocation: invocation.map_err(|error| PinnedRelease::blame(release, error))?,
            patches: PinnedRelease::digest_patches(release),
            release: release.clone(),
            helmfile,
            chart,
            with_crds,
        })
    }

    fn plan(
        &self,
        target: &Target,
        read: &RenderedTarget,
        only: &[String],
    ) -> Result<Result<Plan, Vec<Problem>>> {
        let releases = read.pinned_releases.iter().zip(&read.renders).map(|(pinned, rendered)| {
            Ok(ReleaseFacts {
                declared: &pinned.release,
                facts: &rendered.facts,
                capability_deps: &rendered.capability_deps,
                crd_sizes: match pinned.release.crds {
                    CrdMode::Managed => self.deriver.crd_sizes(rendered)?,
                    CrdMode::Chart | CrdMode::Skip => BTreeMap::new(),
                },
                installed: pinned.helmfile.keys.installed,
                former_facts: read.former_facts.get(&pinned.release.key).map(Arc::as_ref),
            })
        });
        Ok(plan::plan(&Error::gather(releases)?, &target.bundle, only))
    }

    fn deployment(
        &self,
        target: &Target,
        read: &RenderedTarget,
        only: &[String],
    ) -> Result<Deployment> {
        let worded =
            |problems: Vec<Problem>| Vec::from_iter(problems.iter().map(Problem::diagnostic));
        let plan = self.plan(target, read, only)?.map_err(|errors| Error(worded(errors)))?;
        let assemble = |planned: &PlannedRelease| {
            let (pinned, rendered) =
                (&read.pinned_releases[planned.owner], &read.renders[planned.owner]);
            Parts { planned, pinned, rendered, settings: &target.bundle }.assemble(&self.deriver)
        };
        let levels = plan.levels.iter().map(|level| Error::gather(level.iter().map(assemble)));
        let skips = read.pinned_releases.iter().zip(&read.renders).filter_map(needless_skip);
        Ok(Deployment {
            target: target.declared.then(|| target.name.clone()),
            is_partial: !only.is_empty(),
            settings: target.bundle.clone(),
            levels: Error::gather(levels)?,
            order: plan.order,
            warnings: skips.chain(worded(plan.warnings)).collect(),
        })
    }
}

/// The warning for a release that is to skip its CRDs, and has them all in templates.
fn needless_skip((pinned, rendered): (&PinnedRelease, &RenderedRelease)) -> Option<Diagnostic> {
    let (crd, _) = rendered.facts.crds().next().filter(|_| pinned.release.crds == CrdMode::Skip)?;
    if let (Some(whole), PinnedChart::Render(chart)) = (&pinned.with_crds, &pinned.chart)
        && whole.digest != chart.digest
    {
        return None;
    }
    let key = &pinned.release.key;
    let group = crd.name.split_once('.').map_or("", |(_, group)| group);
    let patch = format!(r#"{{ kind = "{CRD}", name = "*.{group}", merge."$patch" = "delete" }}"#);
    let warning = Diagnostic::warning(format!(
        "`{key}` has no `crds/` to skip: its CRDs are in {}",
        crd.source
    ));
    Some(
        warning.at(&pinned.release.line_of(&["crds"])).help(format!(
            "switch them off through the chart's values, or with the patch `{patch}`"
        )),
    )
}

fn across<T>(targets: &[Target], results: Vec<Result<T>>) -> Result<Vec<T>> {
    let diagnostics = targets.iter().zip(&results).filter_map(|(target, result)| {
        Some((target.declared.then_some(target.name.as_str()), &result.as_ref().err()?.0[..]))
    });
    Error::unless_empty(merge_across_targets(diagnostics))?;
    results.into_iter().collect()
}
