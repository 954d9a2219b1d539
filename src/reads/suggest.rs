//! The real key that an unread one was meant to be.

use tierup_lang::{Value, nearest};

use super::keys::{ANY, KeyTree, Mark};

/// Names that so many maps have that one elsewhere says nothing.
const COMMON_NAMES: [&str; 4] = ["enabled", "enable", "create", "name"];

/// The full path of the key that `path` most likely means. `parents` are the chart's keys for the
/// map that holds it, and `map` is what the user set there.
pub fn meant(
    root: &KeyTree,
    parents: &[&KeyTree],
    path: &[String],
    map: &Value,
) -> Option<Vec<String>> {
    let (name, above) = path.split_last()?;
    let sibling = misspelt(parents, name, map);
    let beside = sibling.map(|(_, real)| [above, &[real.into()]].concat());
    match sibling {
        Some((0 | 1, _)) => beside,
        _ => misplaced(root, path).or(beside),
    }
}

/// The nearest name in the same map, with its distance. Of equals, it is one that has the keys
/// which the user set below it, is not set already, and is read.
fn misspelt<'a>(parents: &[&'a KeyTree], name: &str, map: &Value) -> Option<(usize, &'a str)> {
    let siblings = parents.iter().flat_map(|parent| parent.children());
    let close = siblings.filter(|(real, _)| nearest(name, [*real]).is_some());
    let ranked = close.map(|(real, key)| {
        let distance = strsim::osa_distance(&name.to_lowercase(), &real.to_lowercase());
        let inner = map.get(name).into_iter().flat_map(Value::entries);
        let strangers = inner
            .filter(|(inner, _)| !key.has(Mark::Whole) && key.matching(inner).next().is_none());
        (distance, strangers.count(), map.get(real).is_some(), !key.has(Mark::Read), real)
    });
    ranked.min().map(|(distance, .., real)| (distance, real))
}

/// The one key of that name whose path has only more steps than `path`, or only fewer.
fn misplaced(root: &KeyTree, path: &[String]) -> Option<Vec<String>> {
    let name = path.last().filter(|name| !COMMON_NAMES.contains(&name.as_str()))?;
    let mut found = Vec::new();
    find(root, name, &mut Vec::new(), &mut found);
    found.retain(|real| is_within(path, real) || is_within(real, path));
    // Of `a.b.name` and `a.b.c.name`, the second is a detail of the first.
    let closest = found.iter().min_by_key(|real| real.len().abs_diff(path.len()))?;
    let is_detail = |real: &Vec<String>| real.starts_with(&closest[..closest.len() - 1]);
    found.iter().all(is_detail).then(|| closest.clone())
}

/// Adds the path of each key of that name that is read.
fn find<'a>(key: &'a KeyTree, name: &str, path: &mut Vec<&'a str>, found: &mut Vec<Vec<String>>) {
    for (step, child) in
        key.children().filter(|(step, child)| *step != ANY && child.has(Mark::Read))
    {
        path.push(step);
        if step == name {
            found.push(path.iter().map(|step| step.to_string()).collect());
        }
        find(child, name, path, found);
        path.pop();
    }
}

/// Whether leaving steps out of `long` gives `short`.
fn is_within(short: &[String], long: &[String]) -> bool {
    let mut steps = long.iter();
    short.iter().all(|step| steps.any(|other| other == step))
}
