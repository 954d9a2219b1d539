//! Which of a chart's files may hold a template, and where the documents of a file lie.

use std::ops::Range;
use tierup_registry::Chart;

use memchr::memmem;
use tierup_base::paths::within_own_chart;

use crate::kube::Origin;

/// Whether Helm runs the file as a template whose output can reach an object.
pub fn is_template(path: &str) -> bool {
    is_parsed(path) && !is_notes(path)
}

/// Whether Helm parses the file as a template, as it does `NOTES.txt` too.
pub fn is_parsed(path: &str) -> bool {
    within_own_chart(path).starts_with("templates/")
}

/// Whether the file is taken to hold no template, not even one for `tpl`.
pub fn is_inert(path: &str) -> bool {
    Origin::of_chart_file(path) == Origin::CrdsFolder || path.ends_with(".md")
}

/// Whether Helm only takes the file's definitions, and prints nothing of it.
pub fn is_partial(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
}

pub(super) fn is_notes(path: &str) -> bool {
    path.ends_with("templates/NOTES.txt")
}

/// Each YAML document of a file, with the separator before it.
pub fn document_ranges(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let ends = memmem::find_iter(text, "\n---").map(|at| at + 1).chain([text.len()]);
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

/// A copy of the chart that runs `code` before any other template. All share one `.Release`, and
/// Helm runs the deepest path first.
pub fn starting_with(chart: &Chart, code: &str) -> Chart {
    let depth = chart.files.keys().map(|path| path.matches('/').count()).max().unwrap_or(0);
    let path = format!("templates/{}tierup-first.yaml", "_/".repeat(depth));
    let mut copy = chart.clone();
    copy.files.insert(path, code.as_bytes().into());
    copy
}
