//! What a release renders when Helm upgrades it on a cluster where it is installed.

use std::collections::BTreeSet;
use std::sync::Arc;

use tierup_cache::Digest;
use tierup_lang::Result;
use tierup_registry::{Chart, ResolvedChart};

use super::call_graph::CallGraph;
use super::lookup::with_live_objects;
use super::probe::Probe;
use super::renderer::{Renderer, cache_key};
use super::resolve_capabilities::Install;
use crate::facts::Facts;
use crate::helm::{Detail, Invocation};
use crate::template::starting_with;

/// `helm template --is-upgrade` leaves `.Release.Revision` at 1.
const SECOND_REVISION: &str = r#"{{- $_ := set .Release "Revision" 2 }}"#;

pub(super) struct UpgradeProbe<'a> {
    install: &'a Install<'a>,
    /// The templates that yield its objects with data, if the chart calls `lookup` anywhere.
    lookup_suspects: BTreeSet<&'a str>,
    /// The same, if it calls a random function. A CRD's name follows from its kind, so none counts.
    random_suspects: BTreeSet<&'a str>,
}

impl<'a> UpgradeProbe<'a> {
    /// `None` where the chart cannot tell an upgrade from an install.
    pub fn new(install: &'a Install<'a>) -> Option<Self> {
        let Install { record, settings, features, .. } = install;
        let with_lookup =
            record.facts.manifest().filter(|it| features.lookup && it.holds_data(settings));
        let guarded = record.facts.objects.iter().filter(|object| object.is_guarded(settings));
        let with_random = guarded.filter(|object| features.random && object.crd.is_none());
        let probe = Self {
            install,
            lookup_suspects: with_lookup.map(|object| &*object.source).collect(),
            random_suspects: with_random.map(|object| &*object.source).collect(),
        };
        let has_suspects = !probe.lookup_suspects.is_empty() || !probe.random_suspects.is_empty();
        (probe.sees_upgrade() || has_suspects).then_some(probe)
    }

    pub fn answer(&self, renderer: &Renderer) -> Option<Arc<Facts>> {
        renderer.cache().get(&self.key())?
    }

    /// Whether the upgrade is rendered, and just as on a cluster.
    pub fn is_certain(&self) -> bool {
        self.sees_upgrade() && !self.install.features.lookup
    }

    /// Whether the chart can tell an upgrade even where `lookup` finds nothing.
    fn sees_upgrade(&self) -> bool {
        let Install { features, record, hidden_own_apis, .. } = self.install;
        features.release_state || record.reads_release_state || !hidden_own_apis.is_empty()
    }

    /// The closest likeness of the upgrade that Helm will render.
    fn facts(&self, renderer: &Renderer) -> Result<Option<Facts>> {
        let Install { request, record, chart, hidden_own_apis, .. } = self.install;
        let graph = CallGraph::of(&*request.chart.load()?, &request.invocation);
        let lookup_matters = self.lookup_suspects.iter().any(|it| graph.depends_on_lookup(it));
        let differs_offline =
            self.sees_upgrade() || self.random_suspects.iter().any(|it| graph.can_be_random(it));
        if !lookup_matters && !differs_offline {
            return Ok(None);
        }
        let with_own_apis = request.invocation.with_apis(hidden_own_apis.clone());
        let (copy, upgrade) =
            (starting_with(&*chart.load()?, SECOND_REVISION), with_own_apis.as_upgrade());
        let render = |chart: &Chart, invocation: &Invocation| -> Result<_> {
            let documents =
                renderer.attempt(&ResolvedChart::generated(chart.clone())?, invocation)?;
            Ok(documents.and_then(|documents| Facts::read(&documents)).ok())
        };
        let live = || {
            let installed = match &record.documents {
                Some(documents) => documents.clone(),
                None => renderer.render(chart, &request.invocation, Detail::WithoutSchemas)?.into(),
            };
            let (copy, upgrade) = with_live_objects(&copy, &upgrade, &installed)?;
            render(&copy, &upgrade)
        };
        let mut facts = if lookup_matters { live()? } else { None };
        if facts.is_none() && differs_offline {
            facts = render(&copy, &upgrade)?;
        }
        // A chart may refuse an upgrade in which `lookup` does not find its passwords.
        if facts.is_none() && !lookup_matters && !self.lookup_suspects.is_empty() {
            facts = live()?;
        }
        if facts.is_none() && !hidden_own_apis.is_empty() {
            facts = render(&*chart.load()?, &with_own_apis)?;
        }
        Ok(facts)
    }
}

impl Probe for UpgradeProbe<'_> {
    fn install(&self) -> &Install<'_> {
        self.install
    }

    fn key(&self) -> Digest {
        let Install { request, hidden_own_apis, .. } = self.install;
        let key = cache_key("upgrade").with(request.key).with(hidden_own_apis.join(","));
        key.with(serde_json::json!([&self.lookup_suspects, &self.random_suspects]).to_string())
            .finish()
    }

    fn run(&self, renderer: &Renderer) -> Result<()> {
        renderer.cache().put(&self.key(), &self.facts(renderer)?);
        Ok(())
    }
}
