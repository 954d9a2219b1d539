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
    pub has_error: bool,
}

/// What an edit asks for at one place: what is left of its path, or of the map that it sets.
#[derive(Clone)]
pub(crate) struct Claim<'a> {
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

impl<'a> Claim<'a> {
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

/// The claims that go on to each key, still in order.
pub(super) fn by_key<'a>(claims: &[Claim<'a>]) -> BTreeMap<Name, Vec<Claim<'a>>> {
    let mut keys: BTreeMap<Name, Vec<Claim>> = BTreeMap::new();
    for claim in claims {
        let mut add =
            |key, path, change| keys.entry(key).or_default().push(Claim { path, change, ..*claim });
        match (claim.path.split_first(), &claim.change) {
            (Some((key, path)), change) => add(key.clone(), path, change.clone()),
            (None, Change::Set(map)) => {
                map.entries().for_each(|(key, inner)| add(key, &[], Change::Set(inner)))
            }
            (None, _) => {}
        }
    }
    keys
}

/// Leaves out what a later statement of the same block, or a stronger block, discards.
/// The claims of one block must be adjacent and in order.
pub(super) fn surviving(claims: Vec<Claim<'_>>) -> Vec<Claim<'_>> {
    if claims.len() == 1
        || !claims.iter().any(|claim| claim.starts_afresh() || claim.excludes_map())
    {
        return claims;
    }
    let claims: Vec<Claim> =
        claims.chunk_by(|a, b| a.edit.block == b.edit.block).flat_map(within_block).collect();
    let fresh = representatives(&claims, Claim::starts_afresh, |_, _| true);
    let maps = representatives(&claims, Claim::makes_map, |_, _| true);
    let is_hidden = |claim: &Claim| {
        fresh.iter().any(|other| other.hides(claim))
            || claim.excludes_map() && maps.iter().any(|other| other.hides(claim))
    };
    claims.iter().filter(|claim| !is_hidden(claim)).cloned().collect()
}

/// Of each run of wanted claims that rank equally and are alike, the first and the last. Any claim
/// is outside the block of one of the two, so comparing with them is as good as with the whole run.
pub(super) fn representatives<'s, 'a>(
    claims: &'s [Claim<'a>],
    wanted: impl Fn(&Claim<'a>) -> bool,
    alike: impl Fn(&Claim, &Claim) -> bool,
) -> Vec<&'s Claim<'a>> {
    let claims: Vec<&Claim> = claims.iter().filter(|claim| wanted(claim)).collect();
    let runs = claims.chunk_by(|a, b| a.rank == b.rank && alike(a, b));
    runs.flat_map(|run| run.iter().step_by((run.len() - 1).max(1))).copied().collect()
}

fn within_block<'a>(claims: &[Claim<'a>]) -> Vec<Claim<'a>> {
    let mut kept: Vec<Claim> = Vec::new();
    let mut excludes_map = false;
    for mut claim in claims.iter().cloned() {
        if claim.starts_afresh() {
            kept.clear();
        } else if claim.makes_map() && excludes_map {
            // `a = null` and then `a.b = 1` still discard what lies beneath.
            kept.truncate(usize::from(kept[0].starts_afresh()));
            for first in &mut kept {
                let empty = Datum::new(Map::new().into(), &first.edit.statement);
                first.change = Change::Set(empty.replacing());
            }
        }
        // What builds on a fresh start stands as long as that does.
        if let Some(first) =
            kept.first().filter(|first| first.starts_afresh() && first.rank.beats(claim.rank))
        {
            claim.rank = first.rank;
        }
        excludes_map = claim.excludes_map() || excludes_map && !claim.makes_map();
        kept.push(claim);
    }
    kept
}
