//! Checks a release's `helmfile` field.

use std::path::PathBuf;

use crate::eval::Datum;
use crate::helmfile_keys::PLAIN_KEYS;
use crate::{Error, HelmfileKeys, Map, Result, Spanned, Value, files};

/// The files that the keys name, in the order of the keys.
type NamedFiles = Vec<Spanned<PathBuf>>;

pub(super) fn keys(map: &Datum, what: &str) -> Result<(HelmfileKeys, NamedFiles)> {
    map.as_map(what)?;
    let mut files = NamedFiles::new();
    let checked =
        map.entries().map(|(key, given)| Ok((key.clone(), check(&key, &given, &mut files)?)));
    Ok((Map::from_iter(Error::gather(checked)?).into(), files))
}

fn check(key: &str, given: &Datum, files: &mut NamedFiles) -> Result<Value> {
    let must_be = |shape| Err(given.error(format!("`helmfile.{key}` must be {shape}")).into());
    let all_text = || given.value.items().iter().all(|item| item.as_str().is_some());
    match (key, &given.value) {
        ("createNamespace" | "takeOwnership", Value::Null | Value::Bool(_))
        | ("installed" | "skipSchemaValidation", Value::Bool(_))
        | ("kubeContext" | "kubeVersion", Value::String(_)) => Ok(given.value.clone()),
        ("createNamespace" | "installed" | "skipSchemaValidation" | "takeOwnership", _) => {
            must_be("true or false")
        }
        ("kubeContext" | "kubeVersion", _) => must_be("a string"),
        ("apiVersions", Value::List(_)) if all_text() => Ok(given.value.clone()),
        ("secrets", Value::List(_)) if all_text() => {
            Ok(Value::list(given.items().iter().map(|path| name_file(path, files))))
        }
        ("apiVersions" | "secrets", _) => must_be("a list of strings"),
        ("labels", Value::Map(_)) => {
            let labels = given.entries().map(|(name, label)| Ok((name, as_text(&label)?)));
            Ok(Value::map(Error::gather(labels)?))
        }
        ("labels", _) => must_be("a map"),
        ("set" | "setString", Value::List(_)) => Ok(Value::list(Error::gather(
            given.items().iter().map(|entry| set_entry(entry, files)),
        )?)),
        ("set" | "setString", _) => must_be("a list of { name, value }"),
        _ if PLAIN_KEYS.split_whitespace().any(|known| known == key) => Ok(given.value.clone()),
        _ => Err(match refusal(key) {
            Some(remedy) => {
                given.error(format!("`helmfile.{key}` cannot be passed on")).help(remedy)
            }
            None => given
                .error(format!("`{key}` is not a helmfile release key"))
                .suggest(key, HelmfileKeys::known()),
        }
        .into()),
    }
}

/// The remedy for a helmfile release key that cannot be passed on.
fn refusal(key: &str) -> Option<String> {
    Some(match key {
        "chart" | "name" | "namespace" | "needs" | "timeout" | "values" | "version" | "wait" => {
            format!("set the release's own `{key}` field")
        }
        "jsonPatches" | "strategicMergePatches" | "transformers" | "dependencies" | "adopt"
        | "forceNamespace" => {
            "helmfile would rebuild the chart, which can delete its CRDs; use `patches` or `manifests`"
                .into()
        }
        "postRenderer" | "postRendererArgs" => {
            "it would change objects where the plan cannot see; use `patches`".into()
        }
        "condition" | "conditionTemplate" | "inherit" | "installedTemplate" | "setTemplate" | "valuesTemplate"
        | "verifyTemplate" | "waitTemplate" => {
            "a bundle has no helmfile templates or environments; use `when` and params".into()
        }
        "chartPath" | "devel" | "directory" | "forceGoGetter" | "keyring" | "verify" => {
            "tierup finds the chart and pins it by digest; leave this key out".into()
        }
        "env" | "missingFileHandlerConfig" | "unitTests" | "valuesPathPrefix" => {
            "it has no meaning in a bundle; leave this key out".into()
        }
        _ => return None,
    })
}

fn set_entry(entry: &Datum, files: &mut NamedFiles) -> Result<Value> {
    let malformed =
        || entry.error("each `set` entry takes a `name`, and a `value`, `values` or `file`");
    entry.value["name"].as_str().ok_or_else(malformed)?;
    let fields = entry.entries().map(|(field, given)| {
        let checked = match (&*field, &given.value) {
            ("name", name) => name.clone(),
            ("value", _) => set_value(&given)?,
            ("values", Value::List(_)) => {
                Value::list(Error::gather(given.items().iter().map(set_value))?)
            }
            ("file", Value::String(_)) => name_file(&given, files),
            _ => return Err(malformed().into()),
        };
        Ok((field, checked))
    });
    Ok(fields.collect::<Result<Map>>()?.into())
}

fn name_file(path: &Datum, files: &mut NamedFiles) -> Value {
    let span = path.written();
    let value = files::beside(&span, path.value.as_str().unwrap_or_default());
    let text = value.to_string_lossy().as_ref().into();
    files.push(Spanned { value, span });
    text
}

/// helmfile holds these as strings; converting here makes the render and the install agree.
fn as_text(given: &Datum) -> Result<Value> {
    match &given.value {
        Value::String(_) | Value::SecretRef(_) => Ok(given.value.clone()),
        Value::Bool(flag) => Ok(flag.to_string().into()),
        Value::Int(number) => Ok(number.to_string().into()),
        Value::Float(number) => Ok(number.to_string().into()),
        _ => Err(given.error("expected a string, a number, true or false").into()),
    }
}

fn set_value(given: &Datum) -> Result<Value> {
    match &given.value {
        Value::String(literal) if literal.contains("ref+") && literal.contains("://") => Err(given
            .error("helmfile would resolve this text as a secret reference")
            .help("set it through `values`, where `literal(...)` stays text")
            .into()),
        _ => as_text(given),
    }
}
