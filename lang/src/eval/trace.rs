//! Follows the merge to one place, keeping the assignments that lost.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::claim::{self, Effect, Layer};
use super::condition::Verb;
use super::{Claim, Datum, Edit};
use crate::syntax::ast::Name;
use crate::{Span, Value};

/// All claims at one place, and those of them that survive.
#[derive(Clone, Default)]
pub(crate) struct Trace<'a> {
    all: Vec<Claim<'a>>,
    live: Vec<Claim<'a>>,
    /// Claims at outer places that won there and left nothing at this one.
    pub outer: Vec<Claim<'a>>,
}

impl<'a> Trace<'a> {
    pub fn is_map(&self) -> bool {
        self.live.iter().any(Claim::makes_map)
    }

    /// Every key that some assignment touches.
    pub fn keys(&self) -> BTreeMap<Name, Self> {
        let (mut live, fresh) = (claim::by_key(&self.live), self.fresh());
        let inner = claim::by_key(&self.all).into_iter().map(|(key, all)| {
            let live = claim::surviving(live.remove(&key).unwrap_or_default());
            let lacks_key =
                |claim: &&Claim| claim.datum().is_none_or(|set| set.value.get(&key).is_none());
            let outer = fresh.iter().filter(lacks_key).cloned().collect();
            (key, Self { all, live, outer })
        });
        inner.collect()
    }

    pub fn at(&self, key: &str) -> Self {
        self.keys().remove(key).unwrap_or_else(|| self.untouched_key())
    }

    /// The trace at any key that is not among `keys`.
    fn untouched_key(&self) -> Self {
        Self { outer: self.fresh(), ..Self::default() }
    }

    /// The claims that start afresh or append, here or further out. Innermost first.
    fn fresh(&self) -> Vec<Claim<'a>> {
        let live = self
            .live
            .iter()
            .filter(|claim| claim.starts_afresh() || claim.effect() == Effect::Append);
        strongest_first(live).into_iter().chain(&self.outer).cloned().collect()
    }

    pub fn winners(&self) -> Vec<&Claim<'a>> {
        strongest_first(self.live.iter().filter(|claim| claim.effect() != Effect::Pass))
    }

    pub fn losers(&self) -> Vec<&Claim<'a>> {
        let live: HashSet<usize> = self.live.iter().map(|claim| claim.position).collect();
        let lost = self.all.iter().filter(|claim| !live.contains(&claim.position));
        strongest_first(lost.filter(|claim| claim.effect() != Effect::Pass))
    }

    /// Whether what decides this place outranks all that decides `other`.
    pub fn outranks(&self, other: &Self) -> bool {
        self.live.iter().any(|claim| other.live.iter().all(|weak| claim.rank.beats(weak.rank)))
    }
}

fn strongest_first<'s, 'a>(
    claims: impl DoubleEndedIterator<Item = &'s Claim<'a>>,
) -> Vec<&'s Claim<'a>> {
    let mut claims: Vec<_> = claims.rev().collect();
    claims.sort_by_key(|claim| std::cmp::Reverse(claim.rank.strength()));
    claims
}

/// The assignments that make a release or the bundle's settings, and what they merge to.
#[derive(Clone, Debug)]
pub struct Origins {
    pub(super) layers: Vec<Arc<Layer>>,
    pub(crate) datum: Datum,
}

impl Origins {
    /// The merged fields.
    pub fn value(&self) -> &Value {
        &self.datum.value
    }

    /// Whether the field is set, and only by `amend`s with a glob.
    pub fn is_from_globs(&self, field: &str) -> bool {
        let mut edits = self.edits().filter(|edit| &*edit.path[0] == field).peekable();
        edits.peek().is_some() && edits.all(|edit| edit.rank.verb == Verb::AmendsByGlob)
    }

    pub(crate) fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.layers.iter().flat_map(|layer| &layer.edits)
    }

    pub(crate) fn trace(&self) -> Trace<'_> {
        let all: Vec<Claim> = self.edits().enumerate().map(Claim::new).collect();
        Trace { live: all.clone(), all, outer: Vec::new() }
    }

    /// For each path, such as `["values", "a", "b"]` or `["version"]`, the line that decides it.
    pub fn of(&self, paths: &[Vec<&str>]) -> Vec<Option<Span>> {
        let mut spans = vec![None; paths.len()];
        let paths = paths.iter().map(Vec::as_slice).enumerate().collect();
        locate(&self.trace(), paths, &mut spans);
        spans
    }

    /// Where the deepest part on a path is written. A list's positions stand in it as text.
    pub fn of_item(&self, path: &[String]) -> Span {
        let mut datum = self.datum.clone();
        for step in path {
            let item = || datum.items().into_iter().nth(step.parse().ok()?);
            let Some(inner) = datum.get(step).or_else(item) else { break };
            datum = inner;
        }
        datum.written()
    }
}

/// Follows all the paths together, so that each map is gone through once.
fn locate(trace: &Trace, paths: Vec<(usize, &[&str])>, spans: &mut [Option<Span>]) {
    let (mut by_key, mut here) = (BTreeMap::<&str, Vec<_>>::new(), Vec::new());
    for (position, path) in paths {
        match path.split_first() {
            Some((key, rest)) => by_key.entry(key).or_default().push((position, rest)),
            None => here.push(position),
        }
    }
    if !here.is_empty() {
        let claim = trace.winners().first().copied().or(trace.outer.first());
        let span = claim.map(|claim| claim.written().unwrap_or(claim.span().clone()));
        here.into_iter().for_each(|position| spans[position].clone_from(&span));
    }
    if !by_key.is_empty() {
        let (keys, untouched) = (trace.keys(), trace.untouched_key());
        for (key, paths) in by_key {
            locate(keys.get(key).unwrap_or(&untouched), paths, spans);
        }
    }
}
