//! Says which levels changed, and why.

use std::collections::BTreeMap;
use std::path::Path;

use tierup_lang::syntax;

use crate::bundle::{Bundle, Entry, Level, PlanFile, read_values};
use crate::deployment::Inputs;
use crate::diff::{Difference, Step, compare_inputs};
use crate::text::first_few;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LevelState {
    Added,
    Changed,
    Unchanged,
    Removed,
}

pub struct LevelChange {
    pub state: LevelState,
    pub reasons: Vec<String>,
}

type EntriesByName<'a> = BTreeMap<&'a str, (usize, &'a Entry)>;

struct Comparison<'a> {
    folder: &'a Path,
    old: &'a PlanFile,
    new: &'a Bundle,
    before: EntriesByName<'a>,
    after: EntriesByName<'a>,
}

/// One for each level of either plan. `old` is the plan of the bundle in `folder`, still on disk.
pub fn describe_changes(folder: &Path, old: Option<&PlanFile>, new: &Bundle) -> Vec<LevelChange> {
    let names = |state, level: &Level| LevelChange {
        state,
        reasons: vec![first_few(level.releases.iter().map(|entry| &entry.name), 12)],
    };
    let Some(old) = old else {
        return new.plan.levels.iter().map(|level| names(LevelState::Added, level)).collect();
    };
    let comparison = Comparison { folder, old, new, before: old.index(), after: new.plan.index() };
    let change = |number| match (old.levels.get(number), new.plan.levels.get(number)) {
        (Some(before), Some(after)) => Some(comparison.level(number, before, after)),
        (None, Some(after)) => Some(names(LevelState::Added, after)),
        (Some(before), None) => Some(names(LevelState::Removed, before)),
        (None, None) => None,
    };
    (0..).map_while(change).collect()
}

impl Comparison<'_> {
    fn level(&self, number: usize, before: &Level, after: &Level) -> LevelChange {
        let mut reasons = Vec::new();
        for entry in &after.releases {
            let why = match self.before.get(entry.name.as_str()) {
                None => vec!["added".into()],
                Some(&(was, old)) => {
                    let moved = (was != number).then(|| format!("moved from level-{was}"));
                    let refiled =
                        (old.file != entry.file).then(|| format!("now in {}", entry.file));
                    moved.or(refiled).into_iter().chain(self.inputs(old, entry)).collect()
                }
            };
            if !why.is_empty() {
                reasons.push(format!("{}: {}", entry.name, first_few(why, 6)));
            }
        }
        reasons.extend(before.releases.iter().filter_map(|old| {
            match self.after.get(old.name.as_str()) {
                None => Some(format!("{}: removed", old.name)),
                Some((now, _)) => {
                    (*now != number).then(|| format!("{}: moved to level-{now}", old.name))
                }
            }
        }));
        if self.old.output != self.new.plan.output {
            reasons = vec!["output".into()];
        } else if self.old.kube_context != self.new.plan.kube_context {
            reasons.push("kube_context".into());
        } else if reasons.is_empty() && before.hash != after.hash {
            reasons.push("the order within the level".into());
        } else if self.old.output_settings != self.new.plan.output_settings {
            reasons.push(format!("the settings of {}", self.old.output));
        }
        let state = if reasons.is_empty() { LevelState::Unchanged } else { LevelState::Changed };
        LevelChange { state, reasons }
    }

    fn inputs(&self, old: &Entry, new: &Entry) -> Vec<String> {
        if old.hash == new.hash {
            return Vec::new();
        }
        let (from, to) = (&old.inputs.chart.version, &new.inputs.chart.version);
        let describe = |input: String| match input.as_str() {
            "values" => self.values(&new.name).unwrap_or(vec![input]),
            "chart" if from != to => vec![format!("chart {from} -> {to}")],
            _ => vec![Inputs::describe(&input)],
        };
        old.inputs.differences(&new.inputs).into_iter().flat_map(describe).collect()
    }

    /// `None` where the old values cannot be read, or differ only in an encrypted file.
    fn values(&self, release: &str) -> Option<Vec<String>> {
        let before = read_values(self.folder, self.old, release).ok()?;
        let after = &self.new.releases[release].declared.as_ref()?.values;
        let dotted = |difference: &Difference| {
            difference
                .path
                .iter()
                .map_while(Step::key)
                .fold("values".to_string(), |text, key| text + "." + &syntax::key(key))
        };
        let mut paths = Vec::from_iter(compare_inputs(&before, after).iter().map(dotted));
        paths.dedup();
        (!paths.is_empty()).then_some(paths)
    }
}
