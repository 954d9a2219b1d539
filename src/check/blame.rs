//! Finds the patch or the value that put a fault into an object.
//!
//! Helm does not say where a value went, so this looks for one that is equal to what the object has,
//! under keys that end as the field's path does.

use tierup_lang::{PatchAction, Release, Value};

use super::finding::Cause;
use crate::patch::Identity;
use crate::schema::{Fault, Problem, Step};
use crate::text::text_of;

/// What is looked for.
struct Clue<'a> {
    /// The keys of the path that leads to `value`.
    keys: Vec<&'a str>,
    value: &'a Value,
    /// The fault is in the last key, and not in its value.
    is_key: bool,
}

pub fn find(fault: &Fault, object: &Value, release: &Release) -> Option<Cause> {
    let (value, depth) = fault.path.follow(object);
    let keys = fault.path.0[..depth]
        .iter()
        .filter_map(|it| if let Step::Key(key) = it { Some(&**key) } else { None });
    let is_key = matches!(fault.problem, Problem::Unknown(_) | Problem::KeyFormat(_));
    let clue = Clue { keys: keys.collect(), value, is_key };
    let identity = Identity::of(object, &release.namespace);
    let patches =
        release.patches.iter().enumerate().filter(|(_, patch)| identity.matches(&patch.selector));
    let all_keys = Vec::from_iter(fault.path.keys());
    if let Some((position, _)) =
        patches.rev().find(|(_, patch)| touches(&patch.action, &all_keys, &clue))
    {
        return Some(Cause::Patch(position));
    }
    let mut candidates = Vec::new();
    search(&release.values, &mut Vec::new(), None, &clue, &mut candidates);
    candidates.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    match &candidates[..] {
        [(best, _), (next, _), ..] if best == next && *best == 0 => None,
        [(0, _)] if !is_distinctive(value) => None,
        [(_, path), ..] => Some(Cause::Value(path.clone())),
        [] => None,
    }
}

/// Whether the patch sets or removes the field, or sets all of what lacks it.
fn touches(action: &PatchAction, keys: &[&str], clue: &Clue) -> bool {
    fn reaches(value: &Value, keys: &[&str], test: &dyn Fn(&Value) -> bool) -> bool {
        let by_key = match keys.split_first() {
            None => test(value),
            Some((key, rest)) => value.get(key).is_some_and(|inner| reaches(inner, rest, test)),
        };
        by_key || value.items().iter().any(|item| reaches(item, keys, test))
    }
    let sets = |value: &Value, skipped: usize| {
        let is_lack = keys.len() > clue.keys.len();
        let is_it = |it: &Value| it.is_null() || (!is_lack && it == clue.value);
        reaches(value, &keys[skipped..], &is_it)
            || clue
                .keys
                .get(skipped..)
                .is_some_and(|rest| reaches(value, rest, &|it| it == clue.value))
    };
    match action {
        PatchAction::Merge(fields) => sets(fields, 0),
        PatchAction::Json(steps) => steps.iter().any(|step| {
            let parts = step["path"].as_str().unwrap_or_default().split('/').skip(1);
            let names = parts.filter(|part| *part != "-" && part.parse::<usize>().is_err());
            let names =
                Vec::from_iter(names.map(|name| name.replace("~1", "/").replace("~0", "~")));
            names.len() <= keys.len()
                && names.iter().zip(keys).all(|(a, b)| a == b)
                && sets(&step["value"], names.len())
        }),
    }
}

/// Collects each match, with how many of its last keys agree. A recipe sets a list as a whole, so a
/// path ends at the first, which `list_depth` marks.
fn search<'a>(
    value: &'a Value,
    path: &mut Vec<&'a str>,
    list_depth: Option<usize>,
    clue: &Clue,
    found: &mut Vec<(usize, Vec<String>)>,
) {
    let score = path.iter().rev().zip(clue.keys.iter().rev()).take_while(|(a, b)| a == b).count();
    let is_equal =
        value == clue.value || text_of(value).is_some_and(|text| Some(text) == text_of(clue.value));
    if !path.is_empty() && is_equal && (score > 0 || !clue.is_key) {
        let recipe_path = &path[..list_depth.unwrap_or(path.len())];
        return found.push((score, recipe_path.iter().map(|key| key.to_string()).collect()));
    }
    for item in value.items() {
        search(item, path, list_depth.or(Some(path.len())), clue, found);
    }
    for (key, inner) in value.entries() {
        path.push(key);
        search(inner, path, list_depth, clue, found);
        path.pop();
    }
}

/// Whether it is unlikely to stand in the values by chance.
fn is_distinctive(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) | Value::Int(0 | 1) => false,
        Value::Map(map) => !map.is_empty(),
        Value::List(items) => !items.is_empty(),
        _ => value.as_str() != Some(""),
    }
}
