//! Other manifests in the bundle's folder, such as those of `flux bootstrap`.

use std::collections::HashSet;
use std::path::Path;

use tierup_lang::{Diagnostic, Output, Result, Value, syntax};

use crate::bundle::{Bundle, PlanFile};
use crate::text::first_few;

/// Flux applies all that is in a folder until that has a `kustomization.yaml`, and then prunes the rest.
pub fn check(bundle: &Bundle, folder: &Path, old: Option<&PlanFile>) -> Result<()> {
    let Output::Flux { flux } = &bundle.settings.output else { return Ok(()) };
    let known = bundle
        .files
        .keys()
        .chain(old.iter().flat_map(|plan| plan.files.keys()))
        .chain(&flux.resources);
    let known = HashSet::<_>::from_iter(known.flat_map(|path| path.split('/').next()));
    let mut others = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten() {
        let (path, name) =
            entry.map(|it| (it.path(), it.file_name().to_string_lossy().into_owned()))?;
        if !name.starts_with('.') && !known.contains(&*name) && holds_manifests(&path) {
            others.push(name);
        }
    }
    if others.is_empty() {
        return Ok(());
    }
    others.sort();
    let all =
        syntax::inline(&Value::list(flux.resources.iter().chain(&others).map(String::as_str)));
    let names = first_few(others.iter().map(|name| format!("`{name}`")), 6);
    Err(Diagnostic::error(format!(
        "Flux would prune what it has applied from {names} in {}",
        folder.display()
    ))
    .note("it applies only what the bundle's `kustomization.yaml` lists")
    .help(format!("to go on applying that, set `flux.resources = {all}` in the `bundle` block"))
    .into())
}

fn holds_manifests(path: &Path) -> bool {
    let mut inside = std::fs::read_dir(path).into_iter().flatten().flatten();
    path.extension().is_some_and(|it| it == "yaml" || it == "yml")
        || !path.is_symlink() && inside.any(|entry| holds_manifests(&entry.path()))
}
