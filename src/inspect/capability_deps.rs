//! Finds the APIs that change a render although it has no object of them: a guard sets a flag, say.
//!
//! Installed too early, such a chart goes in without complaint and wrong.

use std::collections::BTreeSet;
use std::sync::Arc;

use memchr::memmem;
use tierup_cache::{Digest, Key};
use tierup_lang::{Api, Result};
use tierup_registry::{Chart, ResolvedChart};

use super::fingerprint::{by_source, fingerprint};
use super::guard_search::relevant_apis;
use super::probe::Probe;
use super::renderer::{Renderer, cache_key};
use super::resolve_capabilities::Install;
use super::stand_ins::{can_vary, steady_copy};
use crate::helm::Invocation;
use crate::kube::{Document, Origin};
use crate::template::{both_forms, is_inert, is_template, visit_tokens};

pub(super) struct CapabilityProbe<'a> {
    install: &'a Install<'a>,
    /// What the chart is shown that might be absent when it is installed.
    uncertain: Vec<&'a str>,
}

impl<'a> CapabilityProbe<'a> {
    /// `None` if the chart's objects already make it wait for every API that it can observe.
    pub fn new(install: &'a Install<'a>) -> Option<Self> {
        let facts = &install.record.facts;
        // Helm renders a hook with everything else, before the release's own CRDs exist.
        let templated = facts.crds().filter(|(object, _)| object.origin == Origin::Template);
        let own: BTreeSet<_> = templated.flat_map(|(_, crd)| crd.apis()).collect();
        let users = facts.objects.iter().filter(|it| it.hook.is_none() || !own.contains(&it.api));
        let awaited: BTreeSet<_> = users.flat_map(|object| both_forms(&object.api)).collect();
        let shown = install.seen.keys().filter(|api| !awaited.contains(*api));
        let uncertain: Vec<_> = shown.map(String::as_str).collect();
        (!uncertain.is_empty()).then_some(Self { install, uncertain })
    }

    pub fn answer(&self, renderer: &Renderer) -> Vec<Api> {
        let relevant: Vec<String> = renderer.cache().get(&self.key()).unwrap_or_default();
        relevant.iter().filter_map(|api| self.install.seen.get(api)).flatten().cloned().collect()
    }

    /// Those that the chart or its values spell out, or whose group they do.
    fn named(&self, chart: &Chart) -> Vec<&'a str> {
        let mut texts: Vec<u8> =
            self.install.request.invocation.texts().flatten().copied().collect();
        for (path, text) in chart.files.iter().filter(|(path, _)| !is_inert(path)) {
            if is_template(path) {
                visit_tokens(text, &mut |token| texts.extend_from_slice(token));
            } else if path.ends_with("values.yaml") {
                texts.extend_from_slice(text);
            }
        }
        let goes_on =
            |at: usize| texts.get(at).is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'/');
        let is_spelt =
            |name: &str| memmem::find_iter(&texts, name).any(|at| !goes_on(at + name.len()));
        let is_named = |api: &&str| {
            let version = api.split_once('/').filter(|(_, version)| !version.contains('/'));
            is_spelt(api) || version.is_some_and(|(group, _)| is_spelt(group))
        };
        self.uncertain.iter().copied().filter(is_named).collect()
    }
}

impl Probe for CapabilityProbe<'_> {
    fn install(&self) -> &Install<'_> {
        self.install
    }

    fn key(&self) -> Digest {
        let key = cache_key("capability deps").with(self.install.request.key);
        self.uncertain.iter().fold(key, Key::with).finish()
    }

    fn run(&self, renderer: &Renderer) -> Result<()> {
        let chart = self.install.chart.load()?;
        let mut comparison = Comparison::new(renderer, self.install, &chart)?;
        let relevant = relevant_apis(&self.uncertain, &self.named(&chart), &mut |hidden| {
            comparison.changes_without(hidden)
        })?;
        renderer.cache().put(&self.key(), &relevant);
        Ok(())
    }
}

/// Compares renders that lack some APIs with the one that has them all.
struct Comparison<'a> {
    renderer: &'a Renderer,
    chart: Arc<ResolvedChart>,
    invocation: Invocation,
    /// Of the render with every API, where this run has made it.
    fingerprint: Option<Digest>,
    /// That render, made again only once another one's text differs.
    baseline: Option<Vec<Document>>,
}

impl<'a> Comparison<'a> {
    fn new(renderer: &'a Renderer, install: &Install, chart: &Chart) -> Result<Self> {
        let invocation = install.request.invocation.clone();
        if can_vary(chart, &invocation) {
            let (chart, invocation) = steady_copy(chart, &invocation);
            let chart = Arc::new(ResolvedChart::generated(chart)?);
            // If the chart refuses the stand-ins, random output makes edges: too many, never too few.
            if let Ok(documents) = renderer.attempt(&chart, &invocation)? {
                let (fingerprint, baseline) = (Some(fingerprint(&documents)), Some(documents));
                return Ok(Self { renderer, chart, invocation, fingerprint, baseline });
            }
        }
        let (chart, fingerprint) = (install.chart.clone(), install.record.fingerprint);
        Ok(Self { renderer, chart, invocation, fingerprint, baseline: None })
    }

    fn changes_without(&mut self, hidden: &BTreeSet<&str>) -> Result<bool> {
        let render = |invocation| self.renderer.attempt(&self.chart, invocation);
        let mut blind = self.invocation.clone();
        blind.apis.retain(|api| !hidden.contains(api.as_str()));
        // A chart may `fail` when a guard is false.
        let Ok(without) = render(&blind)? else { return Ok(true) };
        if Some(fingerprint(&without)) == self.fingerprint {
            return Ok(false);
        }
        let baseline = self.baseline.take().map_or_else(|| render(&self.invocation)?, Ok)?;
        let (ours, theirs) = (by_source(self.baseline.insert(baseline)), by_source(&without));
        let is_same = |(one, other): (&&Document, &&Document)| {
            one.text == other.text || one.objects().is_ok_and(|it| Some(it) == other.objects().ok())
        };
        Ok(ours.len() != theirs.len() || !ours.iter().zip(&theirs).all(is_same))
    }
}
