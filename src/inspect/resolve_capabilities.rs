//! Reads every release with the APIs that the bundle provides, which only the renders can tell.
//!
//! It starts from a guess, and renders again the charts that could observe a wrong one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use tierup_lang::{Api, BundleSettings, Diagnostic, Error, Result};
use tierup_registry::ResolvedChart;

use super::pinned::{PinnedChart, PinnedRelease};
use super::renderer::{RenderRecord, RenderRequest, Renderer};
use crate::facts::Facts;
use crate::kube;
use crate::template::{Features, Observed, both_forms};

/// How often one release may be read. Each time follows one link of a chain of guarded CRDs.
const MOST_READS: usize = 20;

/// A release as Helm installs it, with the APIs of its bundle.
pub(super) struct Install<'a> {
    pub settings: &'a BundleSettings,
    pub request: RenderRequest<'a>,
    pub record: RenderRecord,
    /// With the release's patches in it.
    pub chart: Arc<ResolvedChart>,
    pub features: Features,
    pub weight: usize,
    /// What its Capabilities hold beyond the empty cluster's, each with the APIs that put it there.
    pub seen: BTreeMap<String, BTreeSet<Api>>,
    /// Its own APIs that it was not shown, and that an upgrade sees.
    pub hidden_own_apis: Vec<String>,
    /// APIs that the bundle shows it beyond those of the render, and that it cannot observe.
    pub also_shown: Vec<String>,
}

/// For each target, the install of each release. `None` for a release that takes no render.
pub(super) fn resolve_capabilities<'a>(
    renderer: &Renderer,
    targets: &[(&'a BundleSettings, &'a [PinnedRelease])],
) -> Result<Vec<Result<Vec<Option<Install<'a>>>>>> {
    let targets = targets
        .par_iter()
        .map(|(settings, pinned_releases)| TargetState::new(renderer, settings, pinned_releases));
    let mut targets = targets.collect::<Result<Vec<_>>>()?;
    loop {
        let wanted = targets.par_iter_mut().map(|target| target.advance(renderer));
        let mut wanted: Vec<_> =
            wanted.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if wanted.is_empty() {
            break;
        }
        // Any wrong guess would cost such a chart a second render, so it waits for the others.
        if wanted.iter().any(|wanted| !wanted.sees_anything) {
            wanted.retain(|wanted| !wanted.sees_anything);
        }
        renderer.learn_all(wanted.iter().map(|wanted| (&wanted.request, wanted.weight)));
    }
    Ok(targets.into_par_iter().map(|target| target.finish(renderer)).collect())
}

/// One target, while its APIs are being worked out.
struct TargetState<'a> {
    settings: &'a BundleSettings,
    /// What any of its releases can observe. No other API needs to be spelt out.
    observed: Observed,
    /// The APIs of the empty cluster, in both forms.
    cluster: BTreeSet<String>,
    releases: Vec<ReleaseState<'a>>,
}

/// One release, and its latest render.
struct ReleaseState<'a> {
    pinned: &'a PinnedRelease,
    observed: Observed,
    features: Features,
    weight: usize,
    /// A guess until the release is read.
    provides: BTreeSet<Api>,
    /// Its own APIs that are hidden from its Capabilities. Some charts render a CRD only when its
    /// API is absent.
    hidden_own_apis: BTreeSet<String>,
    last: Option<(RenderRequest<'a>, Result<RenderRecord>)>,
    reads: usize,
}

/// A render that the cache does not have.
struct Wanted<'a> {
    request: RenderRequest<'a>,
    weight: usize,
    sees_anything: bool,
}

impl<'a> TargetState<'a> {
    fn new(
        renderer: &Renderer,
        settings: &'a BundleSettings,
        pinned_releases: &'a [PinnedRelease],
    ) -> Result<Self> {
        let builtin = kube::served(settings.kubernetes);
        let releases = pinned_releases.par_iter().map(|pinned| ReleaseState::new(renderer, pinned));
        let releases: Vec<_> = releases.collect::<Result<_>>()?;
        let mut observed = Observed::default();
        releases.iter().for_each(|release| observed.add(&release.observed));
        let cluster = builtin.iter().chain(&settings.cluster_apis);
        let cluster =
            cluster.filter(|api| observed.may_be_shown(api)).flat_map(both_forms).collect();
        Ok(Self { settings, observed, cluster, releases })
    }

    /// Those that its releases provide, as far as is known, and that one of them may be shown.
    fn provided(&self) -> impl Iterator<Item = &Api> {
        let all = self.releases.iter().flat_map(|release| &release.provides);
        all.filter(|api| self.observed.may_be_shown(api))
    }

    /// Takes in every record that is at hand, and returns the renders that are still needed.
    fn advance(&mut self, renderer: &Renderer) -> Result<Vec<Wanted<'a>>> {
        loop {
            let mut apis = self.cluster.clone();
            apis.extend(self.provided().flat_map(both_forms));
            let recall = |index: usize| {
                let ReleaseState { pinned, last, .. } = &self.releases[index];
                let PinnedChart::Render(chart) = &pinned.chart else { return None };
                let invocation = pinned.invocation.with_apis(self.visible(index, &apis));
                if last.as_ref().is_some_and(|it| it.0.invocation.apis == invocation.apis) {
                    return None;
                }
                let request =
                    renderer.request(pinned.release.clone(), pinned.patches, chart, invocation);
                Some(request.map(|request| (index, renderer.recall(&request), request)))
            };
            let recalled = (0..self.releases.len()).into_par_iter().filter_map(recall);
            let (mut wanted, mut changed) = (Vec::new(), false);
            for (index, record, request) in recalled.collect::<Result<Vec<_>>>()? {
                let release = &mut self.releases[index];
                match record {
                    Some(record) => changed |= release.take_in(request, record)?,
                    None => {
                        let sees_anything = release.observed.anything;
                        wanted.push(Wanted { request, weight: release.weight, sees_anything });
                    }
                }
            }
            if !changed {
                return Ok(wanted);
            }
        }
    }

    fn visible(&self, index: usize, apis: &BTreeSet<String>) -> Vec<String> {
        let release = &self.releases[index];
        let from_elsewhere = |api: &String| {
            let others = self.releases.iter().enumerate().filter(|(other, _)| *other != index);
            let mut theirs = others.flat_map(|(_, other)| &other.provides).flat_map(both_forms);
            self.cluster.contains(api) || theirs.any(|theirs| theirs == *api)
        };
        let seen = release.observed.among(apis).into_iter();
        seen.filter(|api| !release.hidden_own_apis.contains(*api) || from_elsewhere(api))
            .cloned()
            .collect()
    }

    fn finish(self, renderer: &Renderer) -> Result<Vec<Option<Install<'a>>>> {
        let mut provided = BTreeMap::<String, BTreeSet<Api>>::new();
        for api in self.provided() {
            for form in both_forms(api).into_iter().filter(|form| !self.cluster.contains(form)) {
                provided.entry(form).or_default().insert(api.clone());
            }
        }
        Error::gather(self.releases.into_iter().map(|release| {
            let Some((request, record)) = release.last else { return Ok(None) };
            let record =
                record.map_err(|error| PinnedRelease::blame(&release.pinned.release, error))?;
            let shown = &request.invocation.apis;
            let seen = shown.iter().filter_map(|api| provided.get_key_value(api));
            let hidden = release.hidden_own_apis.into_iter();
            let hidden: Vec<_> =
                hidden.filter(|api| provided.contains_key(api) && !shown.contains(api)).collect();
            let every_api = self.cluster.iter().chain(provided.keys());
            let also_shown = every_api.filter(|api| !hidden.contains(api)).cloned();
            Ok(Some(Install {
                settings: self.settings,
                also_shown: if release.observed.in_comment {
                    also_shown.collect()
                } else {
                    Vec::new()
                },
                chart: renderer.chart_of(&request, &record),
                features: release.features,
                weight: release.weight,
                seen: seen.map(|(form, apis)| (form.clone(), apis.clone())).collect(),
                hidden_own_apis: hidden,
                request,
                record,
            }))
        }))
    }
}

impl<'a> ReleaseState<'a> {
    fn new(renderer: &Renderer, pinned: &'a PinnedRelease) -> Result<Self> {
        let mut release = Self {
            pinned,
            observed: Observed::default(),
            features: Features::default(),
            weight: 0,
            provides: BTreeSet::new(),
            hidden_own_apis: BTreeSet::new(),
            last: None,
            reads: 0,
        };
        match &pinned.chart {
            PinnedChart::Render(chart) => {
                let profile = renderer.profile(chart)?;
                release.observed = profile.observed.clone();
                release.features = profile.features;
                for text in pinned.invocation.texts() {
                    release.observed.scan(text);
                    release.features.scan_values(text);
                }
                release.weight = profile.weight;
                release.provides = provided(pinned, &Facts::default());
                release.provides.extend(profile.likely_apis.iter().cloned());
            }
            PinnedChart::Known(_, facts) => release.provides = provided(pinned, facts),
            PinnedChart::Unfetched(_) => {}
        }
        Ok(release)
    }

    /// Returns whether what the release provides has changed. A failure may be due to a wrong
    /// guess, so it counts only if it is still the last record when all has settled.
    fn take_in(
        &mut self,
        request: RenderRequest<'a>,
        record: Result<RenderRecord>,
    ) -> Result<bool> {
        self.reads += 1;
        if self.reads > MOST_READS {
            let release = &self.pinned.release;
            return Err(Diagnostic::error(format!(
                "the APIs that `{}` sees do not settle",
                release.key
            ))
            .at(&release.span)
            .note("charts bring or leave out CRDs according to whether the others do")
            .help("switch those CRDs on or off through the charts' values")
            .into());
        }
        let mut changed = false;
        if let Ok(record) = &record {
            let provides = provided(self.pinned, &record.facts);
            if let Some((before, Ok(_))) = &self.last {
                let gone = self.provides.difference(&provides).flat_map(both_forms);
                let sees =
                    |request: &RenderRequest, api: &String| request.invocation.apis.contains(api);
                self.hidden_own_apis
                    .extend(gone.filter(|api| sees(&request, api) && !sees(before, api)));
            }
            changed = provides != self.provides;
            self.provides = provides;
        }
        self.last = Some((request, record));
        Ok(changed)
    }
}

fn provided(pinned: &PinnedRelease, facts: &Facts) -> BTreeSet<Api> {
    let declared =
        pinned.release.provides.iter().filter(|_| pinned.helmfile.keys.installed).cloned();
    facts.crds().flat_map(|(_, crd)| crd.apis()).chain(declared).collect()
}
