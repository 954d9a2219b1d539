//! Summarises the changes to a CRD's schemas, which may run to thousands of fields.

use std::collections::BTreeMap;

use tierup_lang::{Value, syntax};

use super::fields::{Difference, Step};
use super::report::SchemaSummary;

/// A CRD with more changes to its schemas than this has them summarised.
const MOST_SCHEMA_FIELDS: usize = 3;

/// The differences that are still to be shown, and a summary of the others.
pub fn summarise(differences: Vec<Difference>) -> (Vec<Difference>, Vec<SchemaSummary>) {
    let is_inside = |it: &Difference| it.keys().take(3).eq(["spec", "versions", "schema"]);
    let (inside, mut rest): (Vec<_>, Vec<_>) = differences.into_iter().partition(is_inside);
    for difference in &mut rest {
        // A whole version that comes or goes.
        if difference.keys().take(2).eq(["spec", "versions"]) && difference.keys().count() == 2 {
            let sides = [&mut difference.old, &mut difference.new].into_iter().flatten();
            for version in sides.filter(|it| it.get("schema").is_some()) {
                version.merge(&Value::map([("schema", "(see --full)".into())]));
            }
        }
    }
    let is_short = |it: &Difference| it.leaves().iter().map(String::len).sum::<usize>() < 300;
    if inside.len() <= MOST_SCHEMA_FIELDS && inside.iter().all(is_short) {
        rest.extend(inside);
        return (rest, Vec::new());
    }
    let mut summaries = BTreeMap::<String, SchemaSummary>::new();
    for difference in &inside {
        let Some(Step::Named(version)) = difference.path.get(2) else { continue };
        let start = || SchemaSummary { version: version.clone(), ..SchemaSummary::default() };
        let summary = summaries.entry(version.clone()).or_insert_with(start);
        let (property, keyword) = property_of(difference);
        let list = match (keyword, &difference.old) {
            (Some("description"), _) => {
                summary.descriptions += 1;
                continue;
            }
            (Some(_), _) => &mut summary.changed,
            (None, None) => &mut summary.added,
            (None, Some(_)) => &mut summary.removed,
        };
        if list.last() != Some(&property) {
            list.push(property);
        }
    }
    (rest, summaries.into_values().collect())
}

/// The field of a custom object that a difference in its schema is about, and which keyword of it.
fn property_of(difference: &Difference) -> (String, Option<&str>) {
    let (mut keys, mut names) = (difference.keys().skip(4).peekable(), Vec::new());
    while let Some(keyword) = keys.next() {
        match (keyword, keys.peek()) {
            ("properties", Some(_)) => names.extend(keys.next()),
            ("items" | "additionalProperties", Some(_)) => {}
            _ if names.is_empty() => return ("(root)".into(), Some(keyword)),
            _ => return (syntax::path(&names), Some(keyword)),
        }
    }
    (syntax::path(&names), None)
}
