//! Gives the hazard model what a diff knows of both sides.

use std::collections::BTreeMap;

use rayon::prelude::*;
use tierup_lang::{Error, KindPattern, Result};

use super::plan::{ReleasePair, TargetPair};
use super::present::Compared;
use super::release_side::{BuiltFacts, ReleaseSide};
use super::side::{Side, Snapshot};
use crate::bundle::{LeftBehind, PlanFile};
use crate::hazard::{self, Allow, Change, Code, Hazard, Inventory, NewTarget, OldTarget};

/// The pairs of an old and a new target whose hazards a report gives.
pub struct Checks<'a> {
    checks: Vec<Check<'a>>,
    /// The new targets for which no old one is known, where the old side is built bundles.
    unchecked: Vec<&'a str>,
    new_plans: Vec<&'a PlanFile>,
    old_label: &'a str,
}

struct Check<'a> {
    /// Named for the target under which the report has its hazards.
    target: TargetPair<'a>,
    left_behind: LeftBehind,
    is_whole: bool,
}

/// The `data_kinds` of either plan. A kind that one of them names holds data in both.
pub fn data_kinds<'a>(plans: impl IntoIterator<Item = &'a PlanFile>) -> Vec<KindPattern> {
    plans.into_iter().flat_map(|plan| plan.data_rules.kinds.iter().cloned()).collect()
}

impl<'a> Checks<'a> {
    pub fn of(sides: &'a [Side; 2]) -> Result<Self> {
        let [old, new] =
            sides.each_ref().map(|it| Vec::from_iter(it.targets.iter().chain(&it.unselected)));
        let [old_side, new_side] = sides;
        let memories = Error::gather(old.iter().map(|(_, it)| old_side.left_behind(it)))?;
        let old_targets = old.iter().zip(&memories).map(|((name, snapshot), left_behind)| {
            OldTarget { plan: snapshot.plan(), left_behind, is_gone: !new_side.has_target(name) }
        });
        let positions: BTreeMap<_, _> =
            old.iter().zip(0..).map(|((name, _), at)| (name, at)).collect();
        let new_targets = new.iter().map(|(name, it)| NewTarget {
            plan: it.plan(),
            namesake: positions.get(name).copied(),
        });
        let baselines =
            hazard::baselines(&Vec::from_iter(old_targets), &Vec::from_iter(new_targets));

        let check = |name, position: usize, new, is_whole| Check {
            target: TargetPair::new(name, [Some(old[position].1), new]),
            left_behind: memories[position].clone(),
            is_whole,
        };
        let (mut checks, mut unchecked, mut is_succeeded) =
            (Vec::new(), Vec::new(), vec![false; old.len()]);
        for ((name, snapshot), baselines) in new.iter().zip(baselines) {
            unchecked.extend(
                (baselines.is_empty() && old_side.project.is_none()).then_some(name.as_str()),
            );
            for baseline in baselines {
                is_succeeded[baseline.old] |= baseline.is_whole;
                let is_selected = new_side.targets.contains_key(*name);
                let name = if is_selected { name } else { old[baseline.old].0 };
                if !old[baseline.old].1.plan().is_same_as(snapshot.plan()) {
                    checks.push(check(name, baseline.old, Some(*snapshot), baseline.is_whole));
                }
            }
        }
        let removed = old
            .iter()
            .enumerate()
            .filter(|(at, (name, _))| !is_succeeded[*at] && !new_side.has_target(name));
        checks.extend(removed.map(|(position, (name, _))| check(name, position, None, true)));
        let new_plans = new.iter().map(|(_, snapshot)| snapshot.plan()).collect();
        Ok(Self { checks, unchecked, new_plans, old_label: &old_side.label })
    }

    /// Their releases must be compared first.
    pub fn targets(&self) -> impl Iterator<Item = &TargetPair<'a>> {
        self.checks.iter().map(|check| &check.target)
    }

    /// By the name of the target.
    pub fn run(&self, compared: &Compared, allow: &[Allow]) -> BTreeMap<&'a str, Vec<Hazard>> {
        let found = self
            .checks
            .par_iter()
            .map(|it| (it.target.name, it.run(compared, &self.new_plans, allow)));
        let unchecked =
            self.unchecked.iter().map(|name| (*name, vec![hazard::no_baseline(self.old_label)]));
        let mut hazards = BTreeMap::<_, Vec<_>>::new();
        for (name, mut found) in found.collect::<Vec<_>>().into_iter().chain(unchecked) {
            let known = hazards.entry(name).or_default();
            found.retain(|hazard| !known.contains(hazard));
            known.extend(found);
        }
        hazards
    }
}

impl Check<'_> {
    fn run(&self, compared: &Compared, new_plans: &[&PlanFile], allow: &[Allow]) -> Vec<Hazard> {
        let snapshots = self.target.snapshots;
        let kinds = data_kinds(snapshots.into_iter().flatten().map(Snapshot::plan));
        let side = |position: usize| {
            let mut side = hazard::PlanObjects::new(snapshots[position]?.plan());
            for pair in &self.target.pairs {
                let (Some(version), Some((comparison, _))) =
                    (pair.sides[position], compared.get(&pair.hashes()))
                else {
                    continue;
                };
                let (block, facts) =
                    (&*version.entry.name, comparison.built_facts[position].as_ref());
                side.inventories
                    .extend(inventory(version, facts, pair, &kinds).map(|it| (block, it)));
                side.fields.insert(block, &comparison.fields[position]);
            }
            Some(side)
        };
        let Some(old) = side(0) else { return Vec::new() };
        let change = Change::new(&old, &self.left_behind, side(1).as_ref());
        let mut hazards = change.in_report(new_plans).hazards(allow);
        hazards.retain(|hazard| self.is_whole || hazard.code != Code::ReleaseLeftBehind);
        hazards
    }
}

/// `None` where no more is known than the plan lists.
fn inventory(
    version: ReleaseSide,
    facts: Option<&BuiltFacts>,
    pair: &ReleasePair,
    kinds: &[KindPattern],
) -> Option<Inventory> {
    match (version.snapshot, facts) {
        (Snapshot::Compiled(bundle), _) => Inventory::of_compiled(bundle, version.entry, kinds),
        (Snapshot::Built { plan, .. }, Some(facts)) => facts.inventory(plan, version.entry, kinds),
        // It was not rendered, since nothing that changed reaches its chart.
        (Snapshot::Built { .. }, None) if !version.is_unread() => {
            pair.versions().find_map(|twin| match twin.snapshot {
                Snapshot::Compiled(bundle) => Inventory::of_compiled(bundle, twin.entry, kinds),
                Snapshot::Built { .. } => None,
            })
        }
        (Snapshot::Built { .. }, None) => None,
    }
}
