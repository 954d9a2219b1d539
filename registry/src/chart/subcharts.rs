//! What lies under `charts/`.

use std::collections::BTreeMap;

use tierup_lang::{Diagnostic, Result};

use super::limits::{Budget, SUBCHART_DEPTH};
use super::{Chart, ChartFiles, Metadata, unpack};

pub struct Subchart {
    /// `charts/NAME/`
    pub folder: String,
    pub name: String,
    pub version: String,
}

/// Drops the entries of `charts/` that Helm skips, and turns its archives into folders.
pub fn unfold(files: ChartFiles, budget: &mut Budget, depth: usize) -> Result<Chart> {
    if depth > SUBCHART_DEPTH {
        let cause = format!("subcharts are nested more than {SUBCHART_DEPTH} deep");
        return Err(Diagnostic::error(cause).help("flatten the chart's dependencies").into());
    }
    let mut chart = Chart::default();
    let mut folders = BTreeMap::<String, ChartFiles>::new();
    let mut archives = Vec::new();
    for (path, bytes) in files {
        // A provenance file is an ordinary file of the parent, wherever it lies.
        let Some(entry) = path.strip_prefix("charts/").filter(|_| !path.ends_with(".prov")) else {
            chart.files.insert(path, bytes);
            continue;
        };
        match entry.split_once('/') {
            _ if is_skipped(entry) => {}
            Some((folder, inner)) => {
                folders.entry(folder.into()).or_default().insert(inner.into(), bytes);
            }
            None if entry.ends_with(".tgz") => archives.push((entry.to_owned(), bytes)),
            None => {
                return Err(Diagnostic::error(format!("`{path}` is not a chart"))
                    .help("Helm takes everything in `charts/` for one: move it, or start its name with `_`")
                    .into());
            }
        }
    }
    chart.metadata()?;
    let within = |entry: &str, result: Result<Chart>| {
        result.map_err(|error| error.map(|each| each.note(format!("in `charts/{entry}`"))))
    };
    for (folder, files) in folders {
        chart.put(&folder, &within(&folder, unfold(files, budget, depth + 1))?);
    }
    for (name, bytes) in archives {
        let files = unpack::files(&bytes, budget);
        chart.adopt(&within(&name, files.and_then(|files| unfold(files, budget, depth + 1)))?)?;
    }
    Ok(chart)
}

fn is_skipped(entry: &str) -> bool {
    entry.starts_with(['_', '.'])
}

impl Chart {
    /// Puts a subchart in a folder of its name, with a number if that is taken.
    pub(crate) fn adopt(&mut self, subchart: &Chart) -> Result<()> {
        let name = subchart.metadata()?.name;
        let stem = if is_skipped(&name) || name.ends_with(".tgz") { "chart" } else { &name };
        let mut folder = stem.to_owned();
        for number in 2.. {
            if !self.files.contains_key(&format!("charts/{folder}/Chart.yaml")) {
                break;
            }
            folder = format!("{stem}-{number}");
        }
        self.put(&folder, subchart);
        Ok(())
    }

    fn put(&mut self, folder: &str, subchart: &Chart) {
        for (path, bytes) in &subchart.files {
            self.files.insert(format!("charts/{folder}/{path}"), bytes.clone());
        }
    }

    /// The subcharts directly under `charts/`.
    pub(crate) fn subcharts(&self) -> Result<Vec<Subchart>> {
        let read = |folder: &str| {
            let Metadata { name, version, .. } = self.metadata_in(folder)?;
            Ok(Subchart { folder: folder.into(), name, version })
        };
        self.subchart_folders("").map(read).collect()
    }

    /// The folders of the direct subcharts of the chart in `parent`, each as `PARENT/charts/NAME/`.
    pub fn subchart_folders<'a>(&'a self, parent: &'a str) -> impl Iterator<Item = &'a str> {
        self.files.keys().filter_map(move |path| {
            let inner = folder_of(path.strip_prefix(parent)?)?;
            Some(&path[..parent.len() + inner.len()])
        })
    }
}

/// The folder of the direct subchart whose `Chart.yaml` is at `path`.
pub fn folder_of(path: &str) -> Option<&str> {
    path.strip_suffix("Chart.yaml").filter(|folder| {
        folder.starts_with("charts/") && folder.ends_with('/') && folder.split('/').count() == 3
    })
}
