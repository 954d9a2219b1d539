//! Compares two sides, target by target, and makes the report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use tierup_lang::{Error, Result};

use super::comparison::{Comparison, Context, Options};
use super::hazards::Checks;
use super::inputs;
use super::plan::{self, ReleasePair, TargetPair};
use super::present::{self, Compared};
use super::release_side::ReleaseSide;
use super::report::{Change, ReleaseChange, Report, TargetChange};
use super::secrets::{Mask, Secrets};
use super::side::{Side, Snapshot};
use crate::compile::Compiler;
use crate::hazard::Hazard;

pub fn compare(compiler: &Compiler, sides: &[Side; 2], options: &Options) -> Result<Report> {
    let names: BTreeSet<_> = sides.iter().flat_map(|side| side.targets.keys()).collect();
    let of_name = |name: &&String| sides.each_ref().map(|side| side.targets.get(*name));
    let targets: Vec<_> = names.iter().map(|name| TargetPair::new(name, of_name(name))).collect();
    let checks = Checks::of(sides)?;
    let (compared, mask) =
        compare_releases(compiler, sides, targets.iter().chain(checks.targets()), options)?;
    let hazards = checks.run(&compared, options.allow);
    let changes = targets.par_iter().map(|target| {
        let mut hazards = hazards.get(target.name).cloned().unwrap_or_default();
        let texts =
            hazards.iter_mut().flat_map(|it| [&mut it.object, &mut it.message, &mut it.advice]);
        texts.for_each(|text| *text = mask.name(text));
        Ok((target.name.to_string(), target.change(sides, &compared, hazards)?))
    });
    let [old, new] = sides.each_ref().map(|side| side.label.clone());
    Ok(Report { old, new, targets: changes.collect::<Result<_>>()? })
}

/// Each distinct change of a release once, whatever the number of targets that share it.
/// The mask hides what is secret in every release.
fn compare_releases<'a>(
    compiler: &Compiler,
    sides: &[Side; 2],
    targets: impl Iterator<Item = &'a TargetPair<'a>>,
    options: &Options,
) -> Result<(Compared, Mask)> {
    let pairs = targets.flat_map(|target| &target.pairs);
    let distinct: BTreeMap<_, _> = pairs.map(|pair| (pair.hashes(), pair)).collect();
    let (changed, unchanged): (Vec<&ReleasePair>, Vec<&ReleasePair>) =
        distinct.into_values().partition(|pair| pair.differs());
    if changed.is_empty() {
        return Ok((Compared::new(), Mask::shared([].into_iter())?));
    }
    let context = Context::new(compiler, sides, options);
    let comparisons = compiler.renderer.in_parallel(
        &changed,
        |pair| (pair.key, pair.versions().map(|it| it.entry.holds.len()).sum()),
        |pair| Comparison::of(pair, &context),
    );
    let comparisons = Error::gather(comparisons)?;

    // A credential of a release that is not rendered may still be copied into one that is.
    let mut of_unchanged = Secrets::default();
    for version in unchanged.iter().filter_map(|pair| pair.versions().last()) {
        of_unchanged.harvest(&inputs::of(version)?);
    }
    let shared = Mask::shared(comparisons.iter().map(|it| &it.secrets).chain([&of_unchanged]))?;
    let show = |(pair, comparison): (&ReleasePair, Comparison)| {
        let shown = present::show(&comparison, &shared.with(&comparison.secrets)?, options.full);
        Ok((pair.hashes(), (comparison, shown)))
    };
    let compared = changed.into_par_iter().zip(comparisons).map(show).collect::<Result<_>>()?;
    Ok((compared, shared))
}

impl TargetPair<'_> {
    fn change(
        &self,
        sides: &[Side; 2],
        all: &Compared,
        hazards: Vec<Hazard>,
    ) -> Result<TargetChange> {
        let mut releases = BTreeMap::new();
        for pair in &self.pairs {
            let mut release = pair.placement();
            if let Some((comparison, shown)) = all.get(&pair.hashes()) {
                let lines = inputs::lines(sides, pair, &comparison.inputs);
                let mut inputs = shown.inputs.clone();
                inputs.iter_mut().zip(lines).for_each(|(field, line)| field.at = line);
                release = ReleaseChange {
                    inputs,
                    objects: Arc::clone(&shown.objects),
                    noise: comparison.noise,
                    unread: pair.versions().any(ReleaseSide::is_unread),
                    ..release
                };
            }
            if release.change != Change::Unchanged {
                releases.insert(pair.key.to_string(), release);
            }
        }
        let plans = self.snapshots.map(|snapshot| snapshot.map(Snapshot::plan));
        let (settings, files) = (plan::settings(plans), plan::files(plans));
        let is_same = releases.is_empty() && settings.is_empty() && files.is_empty();
        Ok(TargetChange { change: Change::of(plans, is_same), settings, files, releases, hazards })
    }
}
