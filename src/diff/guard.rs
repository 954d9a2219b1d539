//! The guard in `build`: what a new bundle would delete on a cluster that runs the one it replaces.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tierup_lang::{Diagnostic, KindPattern, Result};
use tierup_registry::{ResolvedChart, Resolver};

use super::charts::Charts;
use super::hazards::data_kinds;
use super::manifest::Manifest;
use super::release_side::{BuiltFacts, ReleaseSide};
use super::side::Snapshot;
use crate::bundle::{Bundle, Entry, LeftBehind, PLAN_FILE, PlanFile, Update};
use crate::hazard::{
    self, Allow, Change, Code, Coverage, Hazard, Inventory, NewTarget, ObjectContent, OldTarget,
    PlanObjects,
};
use crate::helm::{Detail, Invocation};
use crate::inspect::Renderer;
use crate::text::first_few;

pub struct Guard<'a> {
    renderer: &'a Renderer,
    charts: Charts<'a>,
    allow: &'a [Allow],
}

#[derive(Default)]
pub struct Findings {
    /// An error for each deletion that is not allowed, and a warning where nothing is known.
    pub diagnostics: Vec<Diagnostic>,
    /// The folders of the targets that had no earlier bundle to be checked against.
    pub without_baseline: Vec<PathBuf>,
}

/// A bundle on disk.
struct OldBundle<'a> {
    folder: &'a Path,
    plan: &'a PlanFile,
    left_behind: LeftBehind,
    is_gone: bool,
}

impl<'a> Guard<'a> {
    pub fn new(renderer: &'a Renderer, resolver: &'a Resolver, allow: &'a [Allow]) -> Self {
        Self { renderer, charts: Charts::new(resolver), allow }
    }

    /// Checks each bundle, and has its update remember what it leaves behind. `others` are the
    /// bundles on disk that this build does not replace; `is_gone` tells those of former targets.
    pub fn check(
        &self,
        bundles: &[Bundle],
        updates: &mut [Update],
        others: &[Update],
        is_gone: impl Fn(&PlanFile) -> bool,
    ) -> Result<Findings> {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for (position, update) in updates.iter().chain(others).enumerate() {
            let plan = update.old.as_ref().or(update.edited_plan.as_ref());
            let namesake = plan.map(|_| old.len());
            new.extend(
                bundles.get(position).map(|bundle| NewTarget { plan: &bundle.plan, namesake }),
            );
            let Some(plan) = plan else { continue };
            let (folder, is_gone) = (&*update.folder, position >= bundles.len() && is_gone(plan));
            old.push(OldBundle { folder, plan, left_behind: LeftBehind::read(folder)?, is_gone });
        }
        let targets = old.iter().map(|OldBundle { plan, left_behind, is_gone, .. }| OldTarget {
            plan,
            left_behind,
            is_gone: *is_gone,
        });
        let baselines = hazard::baselines(&Vec::from_iter(targets), &new);

        let (mut findings, mut hazards, mut memories) =
            (Findings::default(), Vec::new(), Vec::new());
        for ((bundle, update), baselines) in bundles.iter().zip(&*updates).zip(baselines) {
            let mut memory = LeftBehind::default();
            if baselines.is_empty() {
                findings.lack_baseline(&update.folder);
                memory = LeftBehind::read(&update.folder)?;
            }
            for baseline in baselines {
                let (found, left_behind) = self.check_one(&old[baseline.old], bundle)?;
                hazards.extend(found.into_iter().map(|it| (bundle.plan.target.as_deref(), it)));
                if baseline.is_whole {
                    memory.merge(left_behind);
                }
            }
            memories.push(memory);
        }
        updates.iter_mut().zip(memories).try_for_each(|(update, it)| update.remember(&it))?;
        let groups = hazard::group(hazards.iter().map(|(target, it)| (target.unwrap_or(""), it)));
        findings.diagnostics.extend(groups.iter().map(|group| {
            let targets = first_few(&group.targets, 12);
            group.diagnostic("build", (!targets.is_empty()).then(|| format!("in {targets}")))
        }));
        Ok(findings)
    }

    /// The deletions that are not allowed and what is unknown, and then what to remember.
    fn check_one(&self, old: &OldBundle, new: &Bundle) -> Result<(Vec<Hazard>, LeftBehind)> {
        if old.plan.is_same_as(&new.plan) {
            return Ok((Vec::new(), old.left_behind.clone()));
        }
        let kinds = data_kinds([old.plan, &new.plan]);
        let inventories = changed(&new.plan, old.plan).filter_map(|entry| {
            Some((entry.name.as_str(), Inventory::of_compiled(new, entry, &kinds)?))
        });
        let mut after =
            PlanObjects { inventories: inventories.collect(), ..PlanObjects::new(&new.plan) };
        let mut before = PlanObjects {
            inventories: self.relist(old, &new.plan, &kinds),
            ..PlanObjects::new(old.plan)
        };
        let reinstalls = self.fields_of_reinstalls(old, new)?;
        for [(old_block, old_fields), (new_block, new_fields)] in &reinstalls {
            before.fields.insert(old_block, old_fields);
            after.fields.insert(new_block, new_fields);
        }
        let change = Change::new(&before, &old.left_behind, Some(&after));
        let mut hazards = change.hazards(self.allow);
        hazards.retain(|it| {
            !it.allowed
                && (it.deletes_data || [Code::Unchecked, Code::OutputChanged].contains(&it.code))
        });
        Ok((hazards, change.left_behind()))
    }

    /// Renders the old releases that change, if their plan listed data by other rules than today's.
    fn relist<'b>(
        &self,
        old: &OldBundle<'b>,
        new: &PlanFile,
        kinds: &[KindPattern],
    ) -> HashMap<&'b str, Inventory> {
        if old.plan.data_rules.cover(kinds) {
            return HashMap::new();
        }
        let snapshot = old.snapshot();
        let changed: Vec<_> = changed(old.plan, new).filter(|it| old.plan.renders(it)).collect();
        let read = |entry| {
            let version = ReleaseSide { snapshot: &snapshot, entry, level: 0 };
            let (chart, invocation) = (self.charts.of(version, None)?, version.invocation()?);
            let render =
                |invocation| self.renderer.render(&chart, invocation, Detail::WithoutSchemas);
            BuiltFacts::read(&render(&invocation)?, render(&invocation.as_upgrade()).ok())
        };
        let inventories = self.renderer.in_parallel(
            &changed,
            |entry| (&entry.name, entry.holds.len()),
            |entry| {
                let listed =
                    Inventory { objects: entry.holds.clone(), coverage: Coverage::Incomplete };
                read(entry)
                    .ok()
                    .and_then(|it| it.inventory(old.plan, entry, kinds))
                    .unwrap_or(listed)
            },
        );
        changed.iter().map(|entry| entry.name.as_str()).zip(inventories).collect()
    }

    /// The old and new StatefulSets of each release that helmfile reinstalls if they cannot be updated.
    fn fields_of_reinstalls<'b>(
        &self,
        old: &OldBundle<'b>,
        new: &'b Bundle,
    ) -> Result<Vec<[BlockFields<'b>; 2]>> {
        let (mut pairs, snapshot) = (Vec::new(), LazyCell::new(|| old.snapshot()));
        let earlier: HashMap<_, _> = old.plan.entries().map(|it| (it.identity(), it)).collect();
        for entry in
            changed(&new.plan, old.plan).filter(|entry| entry.inputs.helmfile.may_reinstall)
        {
            let before = earlier.get(&entry.identity()).copied();
            let before = before.filter(|it| old.plan.renders(it) && !it.holds.is_empty());
            let deployed = &new.releases[&entry.name];
            let (Some(before), Some(chart)) = (before, &deployed.chart) else { continue };
            let version = ReleaseSide { snapshot: &snapshot, entry: before, level: 0 };
            pairs.push([
                (
                    &*before.name,
                    self.stateful_sets(&*self.charts.of(version, None)?, &version.invocation()?)?,
                ),
                (&*entry.name, self.stateful_sets(chart, &deployed.invocation)?),
            ]);
        }
        Ok(pairs)
    }

    fn stateful_sets(
        &self,
        chart: &ResolvedChart,
        invocation: &Invocation,
    ) -> Result<Vec<ObjectContent>> {
        let documents = self.renderer.render(chart, invocation, Detail::WithoutSchemas)?;
        let manifest = Manifest::new(&invocation.namespace, documents);
        let sets = manifest
            .objects(manifest.parts())?
            .into_iter()
            .filter(|it| it.id.kind == "StatefulSet");
        Ok(sets.map(|set| ObjectContent::of(&set.id, set.place, &set.value, None)).collect())
    }
}

/// The fields of a release's objects, with the name of its block.
type BlockFields<'a> = (&'a str, Vec<ObjectContent>);

impl Findings {
    fn lack_baseline(&mut self, folder: &Path) {
        let path = folder.join(PLAN_FILE);
        if !path.exists() {
            return self.without_baseline.push(folder.into());
        }
        self.diagnostics.push(
            Diagnostic::warning(format!(
                "cannot tell from {} what this build deletes",
                path.display()
            ))
            .help("before you apply, run `tierup diff` with the revision that was last applied"),
        );
    }
}

impl OldBundle<'_> {
    fn snapshot(&self) -> Snapshot {
        Snapshot::Built { folder: self.folder.into(), plan: self.plan.clone().into() }
    }
}

/// The entries of `plan` that `other` lacks, or has with another hash.
fn changed<'a>(plan: &'a PlanFile, other: &PlanFile) -> impl Iterator<Item = &'a Entry> {
    let hashes: HashMap<_, _> = other.entries().map(|it| (it.identity(), it.hash)).collect();
    plan.entries().filter(move |entry| hashes.get(&entry.identity()) != Some(&entry.hash))
}
