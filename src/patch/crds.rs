//! Edits a file in `crds/`, which Helm installs as it is written.

use tierup_lang::{Result, yaml};

use super::matches::parse;
use super::patcher::{Patcher, Trace};
use crate::template::document_ranges;

/// The patched file. Documents that no patch selects keep their bytes.
/// `None` if no object is left, since Helm refuses such a file.
pub fn edit(text: &str, path: &str, patcher: Patcher) -> Result<Option<String>> {
    let mut edited = String::new();
    for document in document_ranges(text.as_bytes()).map(|range| &text[range]) {
        let mut trace = Trace::default();
        let mut objects = Vec::new();
        if patcher.may_change(document) {
            objects = patcher.documents(parse(document, path)?, &mut trace)?;
        }
        if trace.hits.is_empty() {
            edited += document;
        } else if !objects.is_empty() {
            edited.extend(document.split_inclusive('\n').take_while(|line| is_preamble(line)));
            edited += &objects.iter().map(yaml::write).collect::<Vec<_>>().join("---\n");
        }
    }
    Ok((!edited.lines().all(is_preamble)).then_some(edited))
}

fn is_preamble(line: &str) -> bool {
    let rest = line.strip_prefix("---").unwrap_or(line).trim();
    rest.is_empty() || rest.starts_with('#')
}
