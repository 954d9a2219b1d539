//! One release on one side, and what it takes to render it.

use tierup_lang::{ChartMode, KindPattern, Map, Result, Value};

use super::side::Snapshot;
use crate::bundle::{Entry, PlanFile, read_values};
use crate::deployment::RenderedObjects;
use crate::facts::Facts;
use crate::hazard::{Coverage, Inventory};
use crate::helm::Invocation;
use crate::kube::Document;
use crate::passthrough::Passthrough;

#[derive(Clone, Copy)]
pub struct ReleaseSide<'a> {
    pub snapshot: &'a Snapshot,
    pub entry: &'a Entry,
    pub level: usize,
}

/// What a release of a built bundle renders. A compiled one has that at hand.
pub struct BuiltFacts {
    install: Facts,
    /// `None` where an upgrade renders the same objects.
    upgrade: Option<Facts>,
}

impl<'a> ReleaseSide<'a> {
    pub fn all_of(snapshot: &'a Snapshot) -> impl Iterator<Item = Self> {
        snapshot.plan().index().into_values().map(move |(level, entry)| Self {
            snapshot,
            entry,
            level,
        })
    }

    pub fn is_unread(self) -> bool {
        self.snapshot.plan().charts == ChartMode::Unread
    }

    pub fn values(self) -> Result<Value> {
        let none = || Map::new().into();
        match self.snapshot {
            _ if self.entry.inputs.crd_release.is_some() => Ok(none()),
            Snapshot::Built { folder, plan } => read_values(folder, plan, &self.entry.name),
            Snapshot::Compiled(bundle) => {
                let release = bundle.releases[&self.entry.name].declared.as_ref();
                Ok(release.map_or_else(none, |release| release.values.clone()))
            }
        }
    }

    pub fn invocation(self) -> Result<Invocation> {
        let (folder, plan) = match self.snapshot {
            Snapshot::Built { folder, plan } => (folder, plan),
            Snapshot::Compiled(it) => return Ok(it.releases[&self.entry.name].invocation.clone()),
        };
        let inputs = &self.entry.inputs;
        let helmfile = Passthrough::in_bundle(folder, &inputs.helmfile)?;
        let (name, namespace, values) = (&inputs.name, &inputs.namespace, self.values()?);
        let invocation = Invocation::new(name, namespace, plan.kubernetes, &values, &helmfile)?;
        Ok(invocation.with_apis(inputs.apis.iter().cloned()))
    }

    /// Whether the chart in the bundle is its author's, with nothing done to it.
    pub(super) fn is_plain(self) -> bool {
        let inputs = &self.entry.inputs;
        inputs.patches.is_none()
            && inputs.crd_release.is_none()
            && inputs.removed_crds.is_empty()
            && !inputs.skip_crds
            && !self.entry.marker
            && self.entry.folder.iter().all(|folder| Some(folder.digest) == inputs.chart.digest)
    }

    pub fn has_chart_of(self, other: Self) -> bool {
        let (ours, theirs) = (self.entry, other.entry);
        (ours.archive.is_some() && ours.archive == theirs.archive)
            || ours.folder.iter().zip(&theirs.folder).any(|(a, b)| a.digest == b.digest)
            || (self.is_plain() && other.is_plain() && ours.inputs.chart == theirs.inputs.chart)
    }
}

impl BuiltFacts {
    pub fn read(install: &[Document], upgrade: Option<Vec<Document>>) -> Result<Self> {
        let upgrade = upgrade.and_then(|documents| Facts::read(&documents).ok());
        Ok(Self { install: Facts::read(install)?, upgrade })
    }

    /// `None` for a release whose objects do not come from a render.
    pub fn inventory(
        &self,
        plan: &PlanFile,
        entry: &Entry,
        kinds: &[KindPattern],
    ) -> Option<Inventory> {
        let (install, upgrade) = (&self.install, self.upgrade.as_ref());
        let renders = RenderedObjects { namespace: &entry.namespace, install, upgrade };
        let mut objects = plan.renders(entry).then(|| renders.list(kinds, |_| true))?;
        if plan.data_rules.cover(kinds) {
            // The build asked more of the chart than these renders do.
            objects.retain(|object| !object.is_guarded());
            objects.extend(entry.holds.iter().cloned());
        }
        Some(Inventory { objects: objects.into(), coverage: Coverage::All })
    }
}
