//! Builds the patched chart: each template that yields a target gives way to a wrapper.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value as Json, json};
use tierup_lang::Result;
use tierup_registry::Chart;

use super::matches::{Rule, Rules};
use super::patcher::{PatchTarget, Patcher};
use super::{crds, select, sources};
use crate::kube::Origin;
use crate::kube::Scopes;
use crate::template::{Action, actions};

/// Ends each document that a wrapper rewrites.
pub const MARK: &str = "# patched by tierup";
const HELPERS: &str = "templates/_tierup.tpl";
/// Turns a long integer into a string while it is in Helm, which would make it a float.
const INTEGER_GUARD: &str = "tierupInteger";

pub struct Wrapped {
    pub chart: Chart,
    /// The same chart, but its wrappers put the document that they started from after the mark.
    pub traced_chart: Chart,
    /// A named template that two files define, where wrapping one changes whose definition wins.
    pub contested: Option<String>,
    pub rules: Rules,
}

/// What one wrapper is told.
#[derive(Default, Serialize)]
struct WrapperConfig<'a> {
    /// The name of the partial that holds the chart's own template.
    original: String,
    /// By the template's name: a subchart has one for each alias.
    rules: BTreeMap<&'a str, Vec<Json>>,
    #[serde(rename = "witness", skip_serializing_if = "std::ops::Not::not")]
    is_traced: bool,
}

pub fn wrap(plain: &Chart, rules: Rules, patcher: Patcher) -> Result<Wrapped> {
    let mut files = BTreeMap::<String, WrapperConfig>::new();
    for (source, rules) in &rules {
        let blame = |error| patcher.blame(rules.keys().map(|target| target.patch), error);
        let path = sources::file_of(plain, source).map_err(blame)?;
        files.entry(path).or_default().rules.insert(source, entries(rules, patcher));
    }

    let (mut chart, mut traced, mut contested) = (plain.clone(), Vec::new(), None);
    for (path, mut config) in files {
        let bytes = plain.files[&path].clone();
        if Origin::of_chart_file(&path) == Origin::CrdsFolder {
            match crds::edit(&String::from_utf8_lossy(&bytes), &path, patcher)? {
                Some(text) => chart.files.insert(path, text.into_bytes().into()),
                None => chart.files.remove(&path),
            };
            continue;
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let mut partial = format!("_{name}.tpl");
        while chart.files.contains_key(&format!("{folder}/{partial}")) {
            partial.insert(0, '_');
        }
        // Under any one alias, the partial is the same file.
        let source = config.rules.keys().next().and_then(|source| source.strip_suffix(name));
        config.original = format!("{}{partial}", source.unwrap_or_default());
        let partial = format!("{folder}/{partial}");
        contested = contested.or_else(|| contested_definition(plain, &path, &partial));
        chart.files.insert(partial, bytes);
        chart.files.insert(path.clone(), template(&config).into_bytes().into());
        config.is_traced = true;
        traced.push((path, template(&config).into_bytes().into()));
    }
    if !traced.is_empty() {
        chart.files.insert(HELPERS.into(), include_bytes!("wrapper.tpl")[..].into());
    }
    let mut traced_chart = chart.clone();
    traced_chart.files.extend(traced);
    Ok(Wrapped { chart, traced_chart, contested, rules })
}

/// The rules of one template. Those that change checksums are grouped by kind and then by name,
/// so that no object tries them all.
fn entries(rules: &BTreeMap<PatchTarget, Rule>, patcher: Patcher) -> Vec<Json> {
    let (mut entries, mut restarts) = (Vec::new(), BTreeMap::<_, BTreeMap<_, Vec<_>>>::new());
    for (target @ PatchTarget { patch, group, kind }, rule) in rules {
        let list = match &patcher.patches[*patch].selector.name {
            Some(name) if !patcher.is_written(*patch) => {
                restarts.entry((group, kind)).or_default().entry(name).or_default()
            }
            _ => &mut entries,
        };
        list.push(entry(target, rule, patcher));
    }
    for ((group, kind), named) in restarts {
        entries.push(json!({ "group": group, "kind": kind, "named": named }));
    }
    entries
}

/// A rule as `wrapper.tpl` reads it. It holds the selector, never a rendered name, which may be random.
fn entry(PatchTarget { patch, group, kind }: &PatchTarget, rule: &Rule, patcher: Patcher) -> Json {
    let (selector, is_written) = (&patcher.patches[*patch].selector, patcher.is_written(*patch));
    // Those that `metadata.namespace` may hold; empty for any.
    let mut namespaces = Vec::from_iter(selector.namespace.as_deref());
    if namespaces == [patcher.namespace]
        && Scopes::default().is_namespaced(group, kind) != Some(false)
    {
        namespaces.push("");
    }
    let name = match is_written {
        true => format!("patch {}", patch + 1),
        false => "the change of a checksum".into(),
    };
    let mut entry = json!({
        "title": format!("{name}, for {}", select::describe(selector)),
        "group": group,
        "kind": kind,
        "name": selector.name,
        "namespaces": namespaces,
        "labels": selector.labels,
    });
    if let Some(pattern) = select::name_pattern(selector) {
        entry["pattern"] = pattern.into();
    }
    // The name of a checksum's holder may hold the revision. It is then made anew in any case.
    if let Some(count) = rule.unmatched_count.filter(|_| is_written) {
        entry["bystanders"] = count.into();
    }
    entry["steps"] = json!(rule.steps);
    entry
}

/// The text of a wrapper. Its config is JSON in a raw string, where nothing but a backquote has a meaning.
fn template(config: &WrapperConfig) -> String {
    let mut config = json!(config);
    guard_integers(&mut config);
    let config = format!("{config:#}").replace('`', "\\u0060");
    format!(
        "{{{{- /* Written by tierup: renders the chart's own template and patches the result. */ -}}}}\n\
         {{{{- include \"tierup.wrap\" (dict \"context\" . \"orders\" (mustFromJson `{config}`)) -}}}}\n"
    )
}

fn guard_integers(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(guard_integers),
        Json::Object(map) => map.values_mut().for_each(guard_integers),
        _ if json.as_i64().is_some_and(|number| number.unsigned_abs() >= 10_u64.pow(15)) => {
            *json = format!("{INTEGER_GUARD}{json}").into();
        }
        _ => {}
    }
}

/// A named template whose winning definition may change when the file at `path` moves to `partial`.
/// Among the files at one depth, Helm takes the definition of the first by name.
fn contested_definition(chart: &Chart, path: &str, partial: &str) -> Option<String> {
    let defines = |action: &Action| matches!(action.words().next(), Some(b"define" | b"block"));
    let definitions = |path: &str| -> BTreeSet<_> {
        let definitions = actions(&chart.files[path]).filter(defines);
        definitions.filter_map(|action| action.strings().next()).collect()
    };
    let own = Some(definitions(path)).filter(|names| !names.is_empty())?;
    let depth = |path: &str| path.matches('/').count();
    let mut passed = chart.files.keys().map(String::as_str).filter(|&other| {
        other != path && depth(other) == depth(path) && (other < path) != (other < partial)
    });
    passed
        .find_map(|other| definitions(other).intersection(&own).next().map(|name| name.to_string()))
}
