//! Compares two plans: which releases come, go and move, and which helmfiles that touches.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tierup_cache::Digest;
use tierup_lang::Value;

use super::release_side::ReleaseSide;
use super::report::{Change, ChartName, Edge, Field, ReleaseChange};
use super::side::Snapshot;
use crate::bundle::{Entry, PlanFile};
use crate::emit::helmfile::RunOrder;

/// Equal hashes stand for an equal change, in any target.
pub type Hashes = [Option<Digest>; 2];

/// One release, before and after.
pub struct ReleasePair<'a> {
    pub key: &'a str,
    pub sides: [Option<ReleaseSide<'a>>; 2],
}

/// A target, on whichever sides have it.
pub struct TargetPair<'a> {
    pub name: &'a str,
    pub snapshots: [Option<&'a Snapshot>; 2],
    pub pairs: Vec<ReleasePair<'a>>,
}

impl<'a> TargetPair<'a> {
    pub fn new(name: &'a str, snapshots: [Option<&'a Snapshot>; 2]) -> Self {
        Self { name, snapshots, pairs: pair_releases(snapshots) }
    }
}

/// By the block's name; those left over, by the Helm release that they stand for.
fn pair_releases<'a>(snapshots: [Option<&'a Snapshot>; 2]) -> Vec<ReleasePair<'a>> {
    let [mut old, new] = snapshots.map(|snapshot| {
        let versions = snapshot.into_iter().flat_map(ReleaseSide::all_of);
        versions.map(|it| (it.entry.name.as_str(), it)).collect::<BTreeMap<_, _>>()
    });
    let gone = old.iter().filter(|(key, _)| !new.contains_key(*key));
    let gone: HashMap<_, _> = gone.map(|(key, it)| (it.entry.identity(), *key)).collect();
    let mut pairs = Vec::new();
    for (key, version) in new {
        let before = old.remove(key).or_else(|| old.remove(gone.get(&version.entry.identity())?));
        pairs.push(ReleasePair { key, sides: [before, Some(version)] });
    }
    pairs.extend(
        old.into_iter().map(|(key, version)| ReleasePair { key, sides: [Some(version), None] }),
    );
    pairs
}

impl<'a> ReleasePair<'a> {
    pub fn versions(&self) -> impl Iterator<Item = ReleaseSide<'a>> + use<'a> {
        self.sides.into_iter().flatten()
    }

    pub fn entries(&self) -> [Option<&'a Entry>; 2] {
        self.sides.map(|side| Some(side?.entry))
    }

    pub fn hashes(&self) -> Hashes {
        self.entries().map(|entry| Some(entry?.hash))
    }

    pub fn differs(&self) -> bool {
        let [old, new] = self.hashes();
        old != new
    }

    /// All that the plans alone can tell.
    pub fn placement(&self) -> ReleaseChange {
        let levels = self.sides.map(|side| Some(side?.level));
        let renamed_from = self.entries()[0].map(|old| &old.name).filter(|name| *name != self.key);
        let edges = self.edges();
        let is_same = !self.differs() && renamed_from.is_none();
        let chart = |entry: &Entry| {
            let chart = &entry.inputs.chart;
            ChartName { name: chart.name.clone(), version: chart.version.clone() }
        };
        ReleaseChange {
            change: match is_same && levels[0] != levels[1] {
                true => Change::Moved,
                false => Change::of(levels, is_same && edges.is_empty()),
            },
            renamed_from: renamed_from.cloned(),
            level: levels.into(),
            chart: self.entries().map(|entry| entry.map(chart)).into(),
            edges,
            inputs: Vec::new(),
            objects: Arc::default(),
            noise: 0,
            unread: false,
        }
    }

    fn edges(&self) -> Vec<Edge> {
        let [old, new] = self.entries().map(|entry| {
            let needs = entry.into_iter().flat_map(|entry| &entry.needs);
            needs.map(|need| (&need.release, &need.reason)).collect::<BTreeMap<_, _>>()
        });
        let mut edges = Vec::new();
        for (change, ours, theirs) in [(Change::Removed, &old, &new), (Change::Added, &new, &old)] {
            for (&release, &reason) in ours.iter().filter(|it| !theirs.contains_key(it.0)) {
                edges.push(Edge { change, release: release.clone(), reason: reason.clone() });
            }
        }
        edges
    }
}

/// Settings of the whole bundle that no release's inputs show.
pub fn settings(plans: [Option<&PlanFile>; 2]) -> Vec<Field> {
    let [Some(old), Some(new)] = plans else { return Vec::new() };
    let of = |plan: &PlanFile| {
        let mut settings = BTreeMap::from([
            ("charts".into(), Value::from(serde_json::json!(plan.charts))),
            ("output".into(), plan.output.to_string().into()),
        ]);
        settings.extend(plan.kube_context.as_deref().map(|it| ("kube_context".into(), it.into())));
        let own = plan.output_settings.entries();
        settings.extend(own.map(|(key, value)| (format!("{}.{key}", plan.output), value.clone())));
        settings
    };
    let (old, new) = (of(old), of(new));
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    let field = |name: &String| Field {
        path: format!("bundle.{name}"),
        old: old.get(name).cloned(),
        new: new.get(name).cloned(),
        ..Field::default()
    };
    names.into_iter().filter(|name| old.get(*name) != new.get(*name)).map(field).collect()
}

pub fn files(plans: [Option<&PlanFile>; 2]) -> BTreeMap<String, Change> {
    let contents = plans.map(|plan| {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        let Some(plan) = plan else { return files };
        let run_order = RunOrder::of(Some(plan));
        for entry in plan.entries() {
            let siblings = Vec::from_iter(run_order.sibling_needs(entry).map(|it| &it.name));
            let content = (&entry.name, entry.hash, siblings, &plan.kube_context);
            files.entry(&entry.file).or_default().push(content);
        }
        files
    });
    let names: BTreeSet<_> = contents.iter().flat_map(BTreeMap::keys).collect();
    let changes = names.into_iter().map(|name| {
        let sides = contents.each_ref().map(|files| files.get(name));
        (name.to_string(), Change::of(sides, sides[0] == sides[1]))
    });
    changes.filter(|(_, change)| *change != Change::Unchanged).collect()
}
