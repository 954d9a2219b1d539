//! The files under `releases/`: values, and what the `helmfile` field names.

use tierup_lang::{Diagnostic, Map, Release, Result, Value, yaml};

use crate::bundle::{Content, references_path, values_path};
use crate::deployment::DeployedRelease;

/// helmfile rewrites any file that holds a reference, so references get a file of their own.
pub fn files(release: &DeployedRelease) -> Result<Vec<(String, Content)>> {
    let Some(declared) = &release.declared else { return Ok(Vec::new()) };
    let copies = release.files.iter().map(|(path, it)| (path.clone(), Content::Bytes(it.clone())));
    let mut files = Vec::from_iter(copies);
    let values = if declared.values.contains_secret_ref() {
        let (plain, references) = split_references(declared)?;
        files.push((references_path(&release.key), yaml::write(&references).into()));
        yaml::write(&plain).into()
    } else if declared.helmfile.secrets.is_empty() {
        Content::Bytes(release.invocation.values.clone().into())
    } else {
        yaml::write(&declared.values).into()
    };
    files.push((values_path(&release.key), values));
    Ok(files)
}

/// The plain values, and those with a secret reference. A list cannot be divided.
fn split_references(release: &Release) -> Result<(Value, Value)> {
    fn split(values: &Value) -> (Value, Value) {
        let (mut plain, mut references) = (Map::new(), Map::new());
        for (key, value) in values.entries() {
            if !value.contains_secret_ref() {
                plain.insert(key.clone(), value.clone());
            } else if value.as_map().is_some() {
                let (inner_plain, inner_references) = split(value);
                plain.insert(key.clone(), inner_plain);
                references.insert(key.clone(), inner_references);
            } else {
                references.insert(key.clone(), value.clone());
            }
        }
        (plain.into(), references.into())
    }
    let (plain, references) = split(&release.values);
    if holds_literal_reference(&references) {
        return Err(Diagnostic::error(format!(
            "a list in the values of `{}` holds both a secret reference and `ref+` as text",
            release.key
        ))
        .at(&release.span)
        .note("helmfile would resolve both")
        .help("move one of them out of the list")
        .into());
    }
    Ok((plain, references))
}

fn holds_literal_reference(value: &Value) -> bool {
    match value {
        Value::String(text) => Value::text_or_secret_ref(text) != *value,
        _ => {
            value.items().iter().chain(value.entries().map(|it| it.1)).any(holds_literal_reference)
        }
    }
}
