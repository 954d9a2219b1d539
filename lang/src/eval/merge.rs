//! Merges assignments into one value, or finds two that disagree with no winner.

use super::step::{self, Effect};
use super::{Datum, Edit, Faults, Step};
use crate::syntax::ast::Name;
use crate::{Diagnostic, Value, syntax};

pub(super) const HOW_TO_SETTLE: &str =
    "settle it in a block whose condition is narrower than both, or in a `target`";

/// `owner` starts the paths in messages. The edits of one block must be adjacent and in order.
pub(super) fn merge<'a>(
    edits: impl IntoIterator<Item = &'a Edit>,
    owner: &str,
    faults: &mut Faults,
) -> Option<Datum> {
    let steps = edits.into_iter().enumerate().map(Step::new).collect();
    Merger { owner, path: Vec::new(), faults }.resolve(steps)
}

struct Merger<'a> {
    owner: &'a str,
    path: Vec<Name>,
    faults: &'a mut Faults,
}

impl Merger<'_> {
    fn resolve(&mut self, steps: Vec<Step>) -> Option<Datum> {
        let mut steps = step::surviving(steps);
        if let Some(first) = self.find_conflict(&steps) {
            steps = vec![first];
        }
        if let [only] = steps.as_slice()
            && let Some(datum) = only.datum()
        {
            return Some(datum.clone());
        }
        if steps.iter().any(|step| step.effect() == Effect::Append) {
            return self.append(&steps);
        }
        let maps = steps.iter().filter(|step| step.makes_map());
        let Some(strongest) = maps.max_by_key(|step| step.rank.strength()) else {
            return steps.iter().find_map(Step::datum).cloned();
        };
        let entries = step::by_key(&steps).into_iter().filter_map(|(key, steps)| {
            self.path.push(key.clone());
            let datum = self.resolve(steps);
            self.path.pop();
            Some((key, datum?))
        });
        let mut map = Datum::map(entries.collect(), strongest.span());
        map.replaces = steps.iter().any(|step| step.effect() == Effect::ReplaceMap);
        Some(map)
    }

    fn place(&self) -> String {
        let dot = if self.owner.is_empty() { "" } else { "." };
        format!("{}{dot}{}", self.owner, syntax::path(&self.path))
    }

    /// An error that goes on to `describe` these steps.
    fn quoting(&self, message: String, steps: &[&Step]) -> Diagnostic {
        let under_path = |datum: &Datum| {
            let nest = |inner, key: &Name| Value::map([(key.clone(), inner)]);
            self.path.iter().rev().fold(datum.value.clone(), nest)
        };
        let quoted = Value::list(steps.iter().filter_map(|step| step.datum()).map(under_path));
        Diagnostic { quoted: Some(quoted.into()), ..Diagnostic::error(message) }
    }

    /// Reports a conflict, and gives one side to go on with.
    fn find_conflict<'s>(&mut self, steps: &[Step<'s>]) -> Option<Step<'s>> {
        for fresh in step::representatives(steps, Step::starts_afresh, |a, b| self.agree(a, b)) {
            let disagrees = |other: &&Step| match other.effect() {
                _ if other.edit.block == fresh.edit.block => false,
                Effect::Pass => false,
                Effect::MergeMap | Effect::Append => !other.rank.beats(fresh.rank),
                _ => !self.agree(fresh, other),
            };
            if let Some(other) = steps.iter().find(disagrees) {
                let message =
                    format!("`{}` is given different values, and neither wins", self.place());
                let [one, another] = [fresh, other].map(|step| step.datum().map(|set| &set.value));
                let help = if one.and_then(Value::as_str).is_some() && one == another {
                    "a path is relative to its own file, so these differ: remove one"
                } else if fresh.rank.condition == other.rank.condition {
                    "remove one, or put it under a narrower condition or in a `target`"
                } else {
                    HOW_TO_SETTLE
                };
                let fault =
                    self.quoting(message, &[fresh, other]).label(fresh.span(), describe(fresh));
                self.faults.push(fault.label(other.span(), describe(other)).help(help));
                return Some(fresh.clone());
            }
        }
        None
    }

    fn agree(&self, a: &Step, b: &Step) -> bool {
        let (Some(a), Some(b)) = (a.datum(), b.datum()) else { return a.effect() == b.effect() };
        // The same relative path names another chart in another folder.
        let location = |datum: &Datum| {
            let is_chart =
                matches!(self.path.as_slice(), [field] if ["chart", "git"].contains(&&**field));
            let path = datum.value.as_str().filter(|path| is_chart && path.starts_with('.'))?;
            Some(crate::files::beside(&datum.written(), path))
        };
        a.value == b.value && location(a) == location(b)
    }

    fn append(&mut self, steps: &[Step]) -> Option<Datum> {
        let appends =
            in_order(steps.iter().filter(|step| step.effect() == Effect::Append).collect());
        let is_list = |datum: &Datum| matches!(datum.value, Value::List(_) | Value::Null);
        let is_other =
            |step: &&Step| step.makes_map() || step.datum().is_some_and(|it| !is_list(it));
        if let Some(other) = steps.iter().find(is_other) {
            let message = format!("`+=` adds to a list, and `{}` is not one", self.place());
            let fault = self.quoting(message, &[other]).at(appends[0].span());
            self.faults.push(fault.label(other.span(), describe(other)));
        }
        let base = steps.iter().find(|step| step.effect() == Effect::Set);
        let lists = base.iter().chain(&appends).filter_map(|step| step.datum());
        Some(Datum::list(lists.flat_map(Datum::items).collect(), &appends.last()?.datum()?.span))
    }
}

/// Weaker blocks first. Blocks that do not outrank each other go by what they add, so that
/// moving or renaming files changes nothing.
fn in_order<'s, 'a>(appends: Vec<&'s Step<'a>>) -> Vec<&'s Step<'a>> {
    let mut runs = Vec::new();
    for block in appends.chunk_by(|a, b| a.edit.block == b.edit.block) {
        let mut strength = block[0].rank.strength();
        let keyed: Vec<_> = block
            .iter()
            .map(|step| {
                strength = strength.max(step.rank.strength());
                (strength, *step)
            })
            .collect();
        runs.extend(keyed.chunk_by(|a, b| a.0 == b.0).map(<[_]>::to_vec));
    }
    runs.sort_by_cached_key(|run| {
        let lists = run.iter().filter_map(|(_, step)| step.datum());
        let items = lists.flat_map(|list| list.value.items());
        (run[0].0, Vec::from_iter(items.map(syntax::inline)))
    });
    runs.into_iter().flatten().map(|(_, step)| step).collect()
}

fn describe(step: &Step) -> String {
    const LONGEST: usize = 40;
    match (step.effect(), step.datum()) {
        (Effect::Set, Some(datum)) => match syntax::inline(&datum.value) {
            text if text.len() <= LONGEST => format!("this sets it to {text}"),
            _ => format!("this sets it to {}", datum.value.kind()),
        },
        (Effect::Unset, _) => "this unsets it".into(),
        (Effect::ReplaceMap, _) => "this replaces it".into(),
        (Effect::Append, _) => "this appends to it".into(),
        _ => "this makes it a map".into(),
    }
}
