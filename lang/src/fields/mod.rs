//! From merged fields to the checked types of the model.

mod bundle;
mod chart;
mod helmfile;
mod mirrors;
pub(crate) mod names;
mod namespace;
mod objects;
mod output;
mod patch;
mod release;

pub(crate) use bundle::{bundle, unread_errors};
pub(crate) use patch::patch_size;
pub(crate) use release::Block;

use std::collections::HashSet;
use std::sync::Arc;

use crate::eval::{Datum, Edit, ErrorLog};
use crate::syntax::ast::Change;
use crate::{Error, Recipe, SourceFile, files};
use crate::{Result, Spanned, Value};

pub(crate) const RELEASE_FIELDS: &[&str] = &[
    "after",
    "before",
    "chart",
    "crds",
    "git",
    "helmfile",
    "ignore",
    "makes",
    "manifests",
    "name",
    "namespace",
    "needs",
    "not_after",
    "objects",
    "patches",
    "provides",
    "repo",
    "rev",
    "roles",
    "self_ref_crds",
    "timeout",
    "values",
    "values_from",
    "version",
    "wait",
];
pub(crate) const BUNDLE_FIELDS: &[&str] = &[
    "argocd",
    "charts",
    "cluster_apis",
    "cluster_crds",
    "cluster_objects",
    "data_kinds",
    "flux",
    "kube_context",
    "kubernetes",
    "layout",
    "mirrors",
    "name",
    "output",
    "serial",
];
pub(crate) const NAMESPACE_FIELDS: &[&str] = &["annotations", "labels"];
pub(crate) const MAP_FIELDS: &[&str] =
    &["annotations", "argocd", "flux", "helmfile", "labels", "mirrors", "values"];
const ADDITIVE_FIELDS: &[&str] = &[
    "after",
    "before",
    "ignore",
    "makes",
    "manifests",
    "needs",
    "not_after",
    "objects",
    "patches",
    "provides",
    "roles",
];

/// For a release's own lists, `=` means `+=`.
pub(crate) fn adding_up(mut edit: Edit) -> Result<Edit> {
    if let Change::Set(list) = &edit.change
        && ADDITIVE_FIELDS.contains(&&*edit.path[0])
    {
        list.as_list(&format!("`{}`", edit.path[0]))?;
        edit.change = Change::Append(list.clone());
    }
    Ok(edit)
}

/// Reads the keys of a map. One that is `null` counts as absent, and so does one with an error.
struct FieldReader<'a> {
    map: &'a Datum,
    errors: &'a mut ErrorLog,
}

impl FieldReader<'_> {
    fn read<T>(&mut self, field: &str, parse: impl FnOnce(&Datum, &str) -> Result<T>) -> Option<T> {
        self.errors.keep(parse(&present(self.map, field)?, &format!("`{field}`")))
    }

    fn each<T>(&mut self, field: &str, mut parse: impl FnMut(&Datum, &str) -> Result<T>) -> Vec<T> {
        let items = self.read(field, Datum::as_list).unwrap_or_default();
        let parsed = items.iter().map(|item| parse(item, &format!("an item of `{field}`")));
        parsed.filter_map(|item| self.errors.keep(item)).collect()
    }

    /// A list of strings, each parsed: sorted, without repeats.
    fn set<T: Ord + std::str::FromStr<Err = String>>(&mut self, field: &str) -> Vec<T> {
        let mut items = self.each(field, parsed);
        items.sort();
        items.dedup();
        items
    }

    fn choice<T: Copy + Default>(&mut self, field: &str, choices: &[(&str, T)]) -> T {
        self.read(field, |datum, what| choose(datum, what, choices)).unwrap_or_default()
    }
}

fn present(map: &Datum, key: &str) -> Option<Datum> {
    map.get(key).filter(|datum| !datum.value.is_null())
}

/// Whether it starts as a URL does, or as git's `host:path`.
fn is_address(text: &str) -> bool {
    text.split('/').next().is_some_and(|start| start.contains(':'))
}

fn known_keys(map: &Datum, known: &[&str], owner: &str) -> Result<()> {
    let unknown = map.entries().filter(|(key, _)| !known.contains(&&**key)).map(|(key, datum)| {
        datum.error(format!("{owner} has no key `{key}`")).suggest(&key, known.iter().copied())
    });
    Error::unless_empty(unknown.collect())
}

fn flag(datum: &Datum, what: &str) -> Result<bool> {
    match datum.value {
        Value::Bool(flag) => Ok(flag),
        _ => Err(datum.mismatch(what, "`true` or `false`").into()),
    }
}

fn text(datum: &Datum, what: &str) -> Result<String> {
    match datum.as_text(what)? {
        text if text.is_empty() => Err(datum.error(format!("{what} cannot be empty")).into()),
        text => Ok(text.to_string()),
    }
}

/// The files that a list of paths and globs names, each once.
fn source_files(list: &Datum, what: &str, recipe: &Recipe) -> Result<Vec<Arc<SourceFile>>> {
    let read = |item: &Datum| {
        let written = item.written();
        let paths = files::matching(&written, &text(item, &format!("an item of {what}"))?)?;
        Error::gather(paths.iter().map(|path| Ok(recipe.data.open(path, &written)?.source.clone())))
    };
    let mut files = Error::gather(list.as_list(what)?.iter().map(read))?.concat();
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(fs_err::canonicalize(&file.path).unwrap_or(file.path.clone())));
    Ok(files)
}

fn parsed<T: std::str::FromStr<Err = String>>(datum: &Datum, what: &str) -> Result<T> {
    datum.as_text(what)?.parse().map_err(|message: String| datum.error(message).into())
}

fn choose<T: Copy>(datum: &Datum, what: &str, choices: &[(&str, T)]) -> Result<T> {
    let text = datum.as_text(what)?;
    choices.iter().find(|(name, _)| *name == &**text).map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<String> = choices.iter().map(|(name, _)| format!("\"{name}\"")).collect();
        let error = datum.error(format!("{what} must be one of {}", names.join(", ")));
        error.suggest(text, choices.iter().map(|(name, _)| *name)).into()
    })
}

/// The names in order, without repeats.
pub(crate) fn sorted(mut names: Vec<Spanned<String>>) -> Vec<Spanned<String>> {
    names.sort_by(|a, b| a.value.cmp(&b.value));
    names.dedup_by(|a, b| a.value == b.value);
    names
}
