//! Names that end up as folders, Helm releases and namespaces.

use std::collections::HashMap;
use std::sync::Arc;

use glob::Pattern;

use crate::syntax::ast::Name;
use crate::{Diagnostic, Release, Result, Span, Spanned};

const LONGEST_FOLDER: usize = 100;
const LONGEST_NAMESPACE: usize = 63;

pub(crate) fn check_folder(name: &Spanned<Name>, what: &str) -> Result<()> {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    if name.len() <= LONGEST_FOLDER
        && name.starts_with(is_end)
        && name.ends_with(is_end)
        && name.chars().all(|c| is_end(c) || "-_.".contains(c))
    {
        return Ok(());
    }
    let help = format!(
        "it names a folder: use up to {LONGEST_FOLDER} ASCII letters and digits, with `-`, `_` or `.` between them"
    );
    let message =
        format!("{what} cannot be named {}", crate::syntax::inline(&(*name.value).into()));
    Err(Diagnostic::error(message).at(&name.span).help(help).into())
}

/// Refuses a name that differs only in case from one in `taken`.
pub(crate) fn reserve_folder(
    taken: &mut HashMap<String, Spanned<Name>>,
    name: &Spanned<Name>,
) -> Result<()> {
    let first = taken.entry(name.to_ascii_lowercase()).or_insert_with(|| name.clone());
    if first.value == name.value {
        return Ok(());
    }
    let message = format!("`{}` and `{}` differ only in case", name.value, first.value);
    let help = "rename one: on some file systems they would share a folder";
    Err(Diagnostic::error(message).at(&name.span).at(&first.span).help(help).into())
}

pub(crate) fn glob(name: &Spanned<Name>) -> Result<Pattern> {
    Pattern::new(name).map_err(|error| {
        Diagnostic::error(format!("invalid pattern: {}", error.msg)).at(&name.span).into()
    })
}

pub(crate) fn check_namespace(name: &Spanned<Name>) -> Result<()> {
    let Some(error) = check_helm_name("namespace", name, &name.span) else { return Ok(()) };
    Err(Diagnostic { help: vec![label_help()], ..error }.into())
}

fn label_help() -> String {
    format!("use at most {LONGEST_NAMESPACE} lower-case letters and digits, with `-` between them")
}

pub(super) fn is_label(text: &str) -> bool {
    !text.is_empty()
        && text.trim_matches('-') == text
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

/// A bundle's name becomes the value of a label.
pub(super) fn check_bundle_name(name: &str, span: &Span) -> Result<()> {
    if is_label(name) && name.len() <= LONGEST_NAMESPACE {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name}` is not a valid name for a bundle"))
        .at(span)
        .help(label_help())
        .into())
}

/// Checks the value of `field`, which is `name` or `namespace`.
pub(super) fn check_helm_name(field: &str, name: &str, span: &Span) -> Option<Diagnostic> {
    let (what, longest, is_valid) = match field {
        "name" => ("Helm release name", Release::LONGEST_NAME, name.split('.').all(is_label)),
        _ => ("namespace", LONGEST_NAMESPACE, is_label(name)),
    };
    (!is_valid || name.len() > longest).then(|| {
        Diagnostic::error(format!("`{name}` is not a valid {what}")).at(span).help(format!(
            "set `{field}` to at most {longest} lower-case letters and digits, with `-` between them"
        ))
    })
}

/// Releases of one target that would overwrite each other, on disk or in the cluster.
pub(crate) fn clashes<'a>(releases: impl Iterator<Item = &'a Arc<Release>>) -> Vec<Diagnostic> {
    let (mut folders, mut installed, mut errors) = (HashMap::new(), HashMap::new(), Vec::new());
    for release in releases {
        let key = Spanned { value: release.key.as_str().into(), span: release.span.clone() };
        errors
            .extend(reserve_folder(&mut folders, &key).err().into_iter().flat_map(|error| error.0));
        let Release { key, name, namespace, span, .. } = &**release;
        if let Some(other) = installed.insert((name, namespace), release) {
            let message = format!(
                "`{}` and `{key}` are both the Helm release `{name}` in `{namespace}`",
                other.key
            );
            let help = "give one another `name` or `namespace`";
            errors.push(Diagnostic::error(message).at(span).at(&other.span).help(help));
        }
    }
    errors
}
