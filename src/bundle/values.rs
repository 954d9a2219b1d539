//! A release's values files.

use std::path::Path;

use tierup_lang::{Result, SourceFile, Value, yaml};

use super::PlanFile;

pub fn values_path(release: &str) -> String {
    format!("releases/{release}/values.yaml")
}

/// The values that hold a secret reference, where the release has any.
pub fn references_path(release: &str) -> String {
    format!("releases/{release}/secret-refs.yaml")
}

/// The values of a release of the bundle in `folder`.
pub fn read_values(folder: &Path, plan: &PlanFile, release: &str) -> Result<Value> {
    let read = |path: &str| yaml::read_values(&SourceFile::read(&folder.join(path))?);
    let mut values = as_text(&read(&values_path(release))?);
    if plan.files.contains_key(&references_path(release)) {
        values.merge(&read(&references_path(release))?);
    }
    Ok(values)
}

/// In the plain file, whatever looks like a reference was written as text.
fn as_text(value: &Value) -> Value {
    match value {
        Value::SecretRef(text) => Value::String(text.clone()),
        _ if !value.contains_secret_ref() => value.clone(),
        Value::List(items) => Value::list(items.iter().map(as_text)),
        _ => Value::map(value.entries().map(|(key, value)| (key.clone(), as_text(value)))),
    }
}
