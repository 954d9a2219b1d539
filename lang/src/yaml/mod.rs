//! YAML as Helm reads it, and YAML that Helm and helmfile cannot misread.

mod error;
mod loose;
mod places;
mod reader;
mod scalar;
mod writer;

use std::sync::Arc;

pub use places::Places;
use reader::Purpose;
pub use writer::write;
pub(crate) use writer::{is_printable, number_text, quoted};

use crate::{Map, Result, SourceFile, Value};
pub use error::SyntaxError;

/// A Helm values file: always a map, its documents merged in order.
pub fn read_values(file: &Arc<SourceFile>) -> Result<Value> {
    read_merged(file, Purpose::Values)
}

/// Kubernetes manifests, without the empty documents. Integers stay exact.
pub fn read_documents(text: &str) -> Result<Vec<Value>, SyntaxError> {
    read_objects(text, Purpose::Manifests)
}

/// A file of manifests or patches that a recipe names. Refuses two objects with no `---` between them.
pub fn read_manifests(file: &Arc<SourceFile>) -> Result<Vec<Value>> {
    read_objects(&file.text, Purpose::WrittenManifests).map_err(|error| error.in_file(file))
}

fn read_objects(text: &str, purpose: Purpose) -> Result<Vec<Value>, SyntaxError> {
    // As Kubernetes does. JSON spells an emoji as two escapes, which YAML refuses.
    if text.trim_start().starts_with('{')
        && let Ok(object) = serde_json::from_str(text)
    {
        return Ok(vec![object]);
    }
    reader::read(text, purpose)
}

/// A values file with each scalar and list replaced by the line number of its key.
pub(crate) fn read_lines(file: &Arc<SourceFile>) -> Result<Value> {
    read_merged(file, Purpose::Lines)
}

fn read_merged(file: &Arc<SourceFile>, purpose: Purpose) -> Result<Value> {
    let mut merged = Value::from(Map::new());
    for document in reader::read(&file.text, purpose).map_err(|error| error.in_file(file))? {
        merged.merge(&document);
    }
    Ok(merged)
}
