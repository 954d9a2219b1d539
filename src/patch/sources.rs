//! From the source that Helm prints above a document to the chart's file.

use std::collections::BTreeSet;

use tierup_lang::{Diagnostic, Result};
use tierup_registry::{Chart, satisfies};

use crate::kube::Document;
use crate::template::is_partial;

pub fn file_of(chart: &Chart, source: &str) -> Result<String> {
    let path = path_of(chart, source)?;
    if !chart.files.contains_key(&path) {
        return Err(Diagnostic::error(format!("the chart has no file for `{source}`")).into());
    }
    Ok(path)
}

/// The source and the file of each template that may yield objects, in the chart and in those of
/// its subcharts that a render shows to be switched on.
pub fn templates(chart: &Chart, documents: &[Document]) -> Vec<(String, String)> {
    let mut charts = BTreeSet::new();
    for document in documents {
        let parts: Vec<_> = document.source.split('/').collect();
        let depth = parts.iter().skip(1).step_by(2).take_while(|part| **part == "charts").count();
        charts.extend((0..=depth).filter_map(|depth| Some(parts.get(..=2 * depth)?.join("/"))));
    }
    let mut found = Vec::new();
    for shown in charts.into_iter().map(|chart| chart + "/templates/") {
        let Ok(folder) = path_of(chart, &shown) else { continue };
        for path in chart.files.keys().filter(|path| !path.ends_with("NOTES.txt")) {
            let inner = path.strip_prefix(&folder).filter(|_| !is_partial(path));
            found.extend(inner.map(|inner| (format!("{shown}{inner}"), path.clone())));
        }
    }
    found
}

/// A source's path in the chart. Helm prints a subchart's alias or name, but its folder may differ.
fn path_of(chart: &Chart, source: &str) -> Result<String> {
    let mut rest = source.split_once('/').unwrap_or_default().1;
    let mut folder = String::new();
    while let Some((name, inner)) = rest.strip_prefix("charts/").and_then(|p| p.split_once('/')) {
        (folder, rest) = (subchart(chart, &folder, name)?, inner);
    }
    Ok(folder + rest)
}

fn subchart(chart: &Chart, parent: &str, shown_as: &str) -> Result<String> {
    let dependencies = chart.metadata_in(parent)?.dependencies;
    let dependency = dependencies.iter().find(|dependency| {
        let alias = dependency.alias.as_ref().filter(|alias| !alias.is_empty());
        alias.unwrap_or(&dependency.name) == shown_as
    });
    let name = dependency.map_or(shown_as, |dependency| &dependency.name);
    let prefix = format!("{parent}charts/");
    let mut copies = Vec::new();
    let is_loaded = |folder: &&str| !folder[prefix.len()..].starts_with(['_', '.']);
    for folder in chart.subchart_folders(parent).filter(is_loaded) {
        let metadata = chart.metadata_in(folder)?;
        if metadata.name == name {
            copies.push((folder.to_string(), metadata.version));
        }
    }
    if copies.len() > 1 {
        let wanted = dependency.and_then(|dependency| dependency.version.as_ref());
        copies.retain(|(_, version)| wanted.is_some_and(|wanted| satisfies(version, wanted)));
    }
    if let Ok([(folder, _)]) = <[_; 1]>::try_from(copies) {
        return Ok(folder);
    }
    let which = format!("which copy of `{name}` in `{prefix}` is the subchart `{shown_as}`");
    let error = Diagnostic::error(format!("cannot tell {which}"));
    Err(error.help("keep one copy of it, or give the dependency an exact version").into())
}
