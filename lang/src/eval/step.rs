//! Assignments as seen from one place in a value, and which of them still count there.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Datum;
use super::condition::Rank;
use crate::syntax::ast::{Change, Name};
use crate::{Map, SourceSet, Span};

/// An evaluated assignment.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub block: usize,
    pub rank: Arc<Rank>,
    pub statement: Span,
    pub path: Vec<Name>,
    pub change: Change<Datum>,
    /// The files that its keys and its value hold text of, besides that of `statement`.
    pub sources: SourceSet,
    /// The size of its keys and its value.
    pub bytes: usize,
}

/// The evaluated assignments of a section.
#[derive(Debug, Default)]
pub(super) struct Layer {
    pub id: usize,
    pub edits: Vec<Edit>,
    pub bytes: usize,
    pub has_fault: bool,
}

/// What an edit asks for at one place: what is left of its path, or of the map that it sets.
#[derive(Clone)]
pub(crate) struct Step<'a> {
    pub edit: &'a Edit,
    /// The edit's position among those that are merged.
    pub position: usize,
    pub rank: &'a Rank,
    path: &'a [Name],
    pub change: Change<Datum>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    /// Sets a scalar or a list.
    Set,
    Unset,
    ReplaceMap,
    MergeMap,
    Append,
    /// Unsets something further in, and so neither makes nor hides anything here.
    Pass,
}

impl<'a> Step<'a> {
    pub fn new((position, edit): (usize, &'a Edit)) -> Self {
        Self { edit, position, rank: &edit.rank, path: &edit.path, change: edit.change.clone() }
    }

    pub fn effect(&self) -> Effect {
        match (&self.change, self.path.is_empty()) {
            (Change::Unset, true) => Effect::Unset,
            (Change::Unset, false) => Effect::Pass,
            (_, false) => Effect::MergeMap,
            (Change::Append(_), true) => Effect::Append,
            (Change::Set(datum), true) if datum.value.as_map().is_none() => Effect::Set,
            (Change::Set(datum), true) if datum.replaces => Effect::ReplaceMap,
            (Change::Set(_), true) => Effect::MergeMap,
        }
    }

    pub fn starts_afresh(&self) -> bool {
        matches!(self.effect(), Effect::Set | Effect::Unset | Effect::ReplaceMap)
    }

    pub fn makes_map(&self) -> bool {
        matches!(self.effect(), Effect::MergeMap | Effect::ReplaceMap)
    }

    fn excludes_map(&self) -> bool {
        matches!(self.effect(), Effect::Set | Effect::Unset | Effect::Append)
    }

    /// What it sets or appends right here.
    pub fn datum(&self) -> Option<&Datum> {
        self.change.operand().filter(|_| self.path.is_empty())
    }

    /// Its statement, or the entry of a map written out in that statement.
    pub fn span(&self) -> &Span {
        let statement = &self.edit.statement;
        let is_whole = |span: &Span| span.range.end == statement.range.end;
        let entry = self.datum().map(|datum| &datum.span);
        entry.filter(|span| statement.contains(span) && !is_whole(span)).unwrap_or(statement)
    }

    /// Where its value is written, if that is outside its statement.
    pub fn written(&self) -> Option<Span> {
        self.datum().map(Datum::written).filter(|span| !self.edit.statement.contains(span))
    }

    fn hides(&self, other: &Self) -> bool {
        self.edit.block != other.edit.block && self.rank.beats(other.rank)
    }
}

/// The steps that go on to each key, still in order.
pub(super) fn by_key<'a>(steps: &[Step<'a>]) -> BTreeMap<Name, Vec<Step<'a>>> {
    let mut keys: BTreeMap<Name, Vec<Step>> = BTreeMap::new();
    for step in steps {
        let mut add =
            |key, path, change| keys.entry(key).or_default().push(Step { path, change, ..*step });
        match (step.path.split_first(), &step.change) {
            (Some((key, path)), change) => add(key.clone(), path, change.clone()),
            (None, Change::Set(map)) => {
                map.entries().for_each(|(key, it)| add(key, &[], Change::Set(it)))
            }
            (None, _) => {}
        }
    }
    keys
}

/// Leaves out what a later statement of the same block, or a stronger block, discards.
/// The steps of one block must be adjacent and in order.
pub(super) fn surviving(steps: Vec<Step<'_>>) -> Vec<Step<'_>> {
    if steps.len() == 1 || !steps.iter().any(|step| step.starts_afresh() || step.excludes_map()) {
        return steps;
    }
    let steps: Vec<Step> =
        steps.chunk_by(|a, b| a.edit.block == b.edit.block).flat_map(within_block).collect();
    let fresh = representatives(&steps, Step::starts_afresh, |_, _| true);
    let maps = representatives(&steps, Step::makes_map, |_, _| true);
    let is_hidden = |step: &Step| {
        fresh.iter().any(|other| other.hides(step))
            || step.excludes_map() && maps.iter().any(|other| other.hides(step))
    };
    steps.iter().filter(|step| !is_hidden(step)).cloned().collect()
}

/// Of each run of wanted steps that rank equally and are alike, the first and the last. Any step is
/// outside the block of one of those two, so comparing with them is as good as with the whole run.
pub(super) fn representatives<'s, 'a>(
    steps: &'s [Step<'a>],
    wanted: impl Fn(&Step<'a>) -> bool,
    alike: impl Fn(&Step, &Step) -> bool,
) -> Vec<&'s Step<'a>> {
    let steps: Vec<&Step> = steps.iter().filter(|step| wanted(step)).collect();
    let runs = steps.chunk_by(|a, b| a.rank == b.rank && alike(a, b));
    runs.flat_map(|run| run.iter().step_by((run.len() - 1).max(1))).copied().collect()
}

fn within_block<'a>(steps: &[Step<'a>]) -> Vec<Step<'a>> {
    let mut kept: Vec<Step> = Vec::new();
    let mut excludes_map = false;
    for mut step in steps.iter().cloned() {
        if step.starts_afresh() {
            kept.clear();
        } else if step.makes_map() && excludes_map {
            // `a = null` and then `a.b = 1` still discard what lies beneath.
            kept.truncate(usize::from(kept[0].starts_afresh()));
            for first in &mut kept {
                let empty = Datum::new(Map::new().into(), &first.edit.statement);
                first.change = Change::Set(empty.replacing());
            }
        }
        // What builds on a fresh start stands as long as that does.
        if let Some(first) =
            kept.first().filter(|it| it.starts_afresh() && it.rank.beats(step.rank))
        {
            step.rank = first.rank;
        }
        excludes_map = step.excludes_map() || excludes_map && !step.makes_map();
        kept.push(step);
    }
    kept
}
