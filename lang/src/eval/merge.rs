//! Merges assignments into one value, or finds two that disagree with no winner.

use super::claim::{self, Effect};
use super::{Claim, Datum, Edit, ErrorLog};
use crate::syntax::ast::Name;
use crate::{Diagnostic, Value, syntax};

pub(super) const HOW_TO_BREAK_TIE: &str =
    "settle it in a block whose condition is narrower than both, or in a `target`";

/// Merges edits, adjacent and in order within each block. `owner` starts the paths in messages.
pub(super) fn merge<'a>(
    edits: impl IntoIterator<Item = &'a Edit>,
    owner: &str,
    errors: &mut ErrorLog,
) -> Option<Datum> {
    let claims = edits.into_iter().enumerate().map(Claim::new).collect();
    Merger { owner, path: Vec::new(), errors }.resolve(claims)
}

struct Merger<'a> {
    owner: &'a str,
    path: Vec<Name>,
    errors: &'a mut ErrorLog,
}

impl Merger<'_> {
    fn resolve(&mut self, claims: Vec<Claim>) -> Option<Datum> {
        let mut claims = claim::surviving(claims);
        if let Some(first) = self.find_conflict(&claims) {
            claims = vec![first];
        }
        if let [only] = claims.as_slice()
            && let Some(datum) = only.datum()
        {
            return Some(datum.clone());
        }
        if claims.iter().any(|claim| claim.effect() == Effect::Append) {
            return self.append(&claims);
        }
        let maps = claims.iter().filter(|claim| claim.makes_map());
        let Some(strongest) = maps.max_by_key(|claim| claim.rank.strength()) else {
            return claims.iter().find_map(Claim::datum).cloned();
        };
        let entries = claim::by_key(&claims).into_iter().filter_map(|(key, claims)| {
            self.path.push(key.clone());
            let datum = self.resolve(claims);
            self.path.pop();
            Some((key, datum?))
        });
        let mut map = Datum::map(entries.collect(), strongest.span());
        map.replaces = claims.iter().any(|claim| claim.effect() == Effect::ReplaceMap);
        Some(map)
    }

    fn place(&self) -> String {
        let dot = if self.owner.is_empty() { "" } else { "." };
        format!("{}{dot}{}", self.owner, syntax::path(&self.path))
    }

    /// An error that goes on to `describe` these claims.
    fn quoting(&self, message: String, claims: &[&Claim]) -> Diagnostic {
        let under_path = |datum: &Datum| {
            let nest = |inner, key: &Name| Value::map([(key.clone(), inner)]);
            self.path.iter().rev().fold(datum.value.clone(), nest)
        };
        let quoted = Value::list(claims.iter().filter_map(|claim| claim.datum()).map(under_path));
        Diagnostic { quoted: Some(quoted.into()), ..Diagnostic::error(message) }
    }

    /// Reports a conflict, and gives one side to go on with.
    fn find_conflict<'s>(&mut self, claims: &[Claim<'s>]) -> Option<Claim<'s>> {
        for fresh in claim::representatives(claims, Claim::starts_afresh, |a, b| self.agree(a, b)) {
            let disagrees = |other: &&Claim| match other.effect() {
                _ if other.edit.block == fresh.edit.block => false,
                Effect::Pass => false,
                Effect::MergeMap | Effect::Append => !other.rank.beats(fresh.rank),
                _ => !self.agree(fresh, other),
            };
            if let Some(other) = claims.iter().find(disagrees) {
                let message =
                    format!("`{}` is given different values, and neither wins", self.place());
                let [one, another] =
                    [fresh, other].map(|claim| claim.datum().map(|set| &set.value));
                let help = if one.and_then(Value::as_str).is_some() && one == another {
                    "a path is relative to its own file, so these differ: remove one"
                } else if fresh.rank.condition == other.rank.condition {
                    "remove one, or put it under a narrower condition or in a `target`"
                } else {
                    HOW_TO_BREAK_TIE
                };
                let error =
                    self.quoting(message, &[fresh, other]).label(fresh.span(), describe(fresh));
                self.errors.push(error.label(other.span(), describe(other)).help(help));
                return Some(fresh.clone());
            }
        }
        None
    }

    fn agree(&self, a: &Claim, b: &Claim) -> bool {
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

    fn append(&mut self, claims: &[Claim]) -> Option<Datum> {
        let appends =
            in_order(claims.iter().filter(|claim| claim.effect() == Effect::Append).collect());
        let is_list = |datum: &Datum| matches!(datum.value, Value::List(_) | Value::Null);
        let is_other =
            |claim: &&Claim| claim.makes_map() || claim.datum().is_some_and(|set| !is_list(set));
        if let Some(other) = claims.iter().find(is_other) {
            let message = format!("`+=` adds to a list, and `{}` is not one", self.place());
            let error = self.quoting(message, &[other]).at(appends[0].span());
            self.errors.push(error.label(other.span(), describe(other)));
        }
        let base = claims.iter().find(|claim| claim.effect() == Effect::Set);
        let lists = base.iter().chain(&appends).filter_map(|claim| claim.datum());
        Some(Datum::list(lists.flat_map(Datum::items).collect(), &appends.last()?.datum()?.span))
    }
}

/// Sorts appends, weaker blocks first. Blocks that do not outrank each other go by what they add,
/// so that moving or renaming files changes nothing.
fn in_order<'s, 'a>(appends: Vec<&'s Claim<'a>>) -> Vec<&'s Claim<'a>> {
    let mut runs = Vec::new();
    for block in appends.chunk_by(|a, b| a.edit.block == b.edit.block) {
        let mut strength = block[0].rank.strength();
        let keyed: Vec<_> = block
            .iter()
            .map(|claim| {
                strength = strength.max(claim.rank.strength());
                (strength, *claim)
            })
            .collect();
        runs.extend(keyed.chunk_by(|a, b| a.0 == b.0).map(<[_]>::to_vec));
    }
    runs.sort_by_cached_key(|run| {
        let lists = run.iter().filter_map(|(_, claim)| claim.datum());
        let items = lists.flat_map(|list| list.value.items());
        (run[0].0, Vec::from_iter(items.map(syntax::inline)))
    });
    runs.into_iter().flatten().map(|(_, claim)| claim).collect()
}

fn describe(claim: &Claim) -> String {
    const LONGEST: usize = 40;
    match (claim.effect(), claim.datum()) {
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
