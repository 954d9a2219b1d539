//! The items of `patches`.

use std::collections::BTreeMap;

use super::{choose, known_keys, present, text};
use crate::eval::Datum;
use crate::files::{self, Files};
use crate::{Api, Error, Patch, PatchAction, Result, Selector, SourceSet, Spanned, Value};

const KEYS: [&str; 7] = ["group", "json", "kind", "labels", "merge", "name", "namespace"];

/// Each RFC 6902 operation, with the key that it takes besides `op` and `path`.
const OPERATIONS: [(&str, Option<&str>); 6] = [
    ("add", Some("value")),
    ("copy", Some("from")),
    ("move", Some("from")),
    ("remove", None),
    ("replace", Some("value")),
    ("test", Some("value")),
];

/// A map is one patch; a file holds one in each document, and is added to `sources`.
pub(super) fn patches(
    item: &Datum,
    files: &Files,
    sources: &mut SourceSet,
) -> Result<Vec<Spanned<Patch>>> {
    let span = item.written();
    let patches = match &item.value {
        value if value.contains_secret_ref() => return Err(item.stray_reference("a patch").into()),
        Value::Map(_) => vec![inline(item)?],
        Value::String(path) => {
            let file = files.open(&files::beside(&span, path), &span)?;
            sources.insert(&file.source);
            let documents = file.documents()?;
            let patches = documents.iter().map(Patch::from_document).collect::<Option<Vec<_>>>();
            patches.filter(|patches| !patches.is_empty()).ok_or_else(|| {
                item.error(format!("`{path}` is not a strategic-merge patch"))
                    .help("each document in it needs `kind` and `metadata.name`")
            })?
        }
        _ => return Err(item.mismatch("a patch", "a map or the path of a file").into()),
    };
    Ok(patches.into_iter().map(|value| Spanned { value, span: span.clone() }).collect())
}

pub(crate) fn patch_size(patch: &Patch) -> usize {
    let size = |value: &Value| value.size().unwrap_or(Value::MAX_BYTES);
    match &patch.action {
        PatchAction::Merge(fields) => size(fields),
        PatchAction::Json(operations) => operations.iter().map(size).sum(),
    }
}

fn inline(patch: &Datum) -> Result<Patch> {
    known_keys(patch, &KEYS, "a patch")?;
    let part = |key| present(patch, key).map(|part| text(&part, &format!("`{key}`"))).transpose();
    let group =
        present(patch, "group").map(|group| group.as_text("`group`").map(ToString::to_string));
    let selector = Selector {
        group: group.transpose()?,
        kind: part("kind")?,
        name: part("name")?,
        namespace: part("namespace")?,
        labels: present(patch, "labels").as_ref().map(labels).transpose()?.unwrap_or_default(),
    };
    if selector.kind.is_none() && selector.name.is_none() && selector.labels.is_empty() {
        let error = patch.error("this patch does not say what it changes");
        return Err(error.help("give it `kind` and `name`, or `labels`").into());
    }
    let action = match (present(patch, "merge"), present(patch, "json")) {
        (Some(merge), None) => {
            PatchAction::Merge(merge.as_map("`merge`").map(|_| merge.value.clone())?)
        }
        (None, Some(json)) => {
            PatchAction::Json(Error::gather(json.as_list("`json`")?.iter().map(operation))?)
        }
        _ => return Err(patch.error("a patch takes exactly one of `merge` and `json`").into()),
    };
    Ok(Patch { selector, action })
}

fn labels(labels: &Datum) -> Result<BTreeMap<String, String>> {
    labels.as_map("`labels`")?;
    let label = |key: &str, label: Datum| Ok((key.into(), label.as_text("a label")?.to_string()));
    labels.entries().map(|(key, value)| label(&key, value)).collect()
}

fn operation(operation: &Datum) -> Result<Value> {
    operation.as_map("an item of `json`")?;
    known_keys(operation, &["from", "op", "path", "value"], "a JSON patch operation")?;
    let required = |key: &str| {
        operation.get(key).ok_or_else(|| operation.error(format!("this operation needs `{key}`")))
    };
    let operand = choose(&required("op")?, "`op`", &OPERATIONS)?;
    for key in ["path"].into_iter().chain(operand) {
        let datum = required(key)?;
        if key != "value" && datum.as_text(&format!("`{key}`"))?.starts_with(|c| c != '/') {
            let error =
                datum.error(format!("`{key}` must be a JSON pointer such as \"/spec/replicas\""));
            return Err(error.into());
        }
    }
    Ok(operation.value.clone())
}

impl Patch {
    /// The strategic-merge patch that a document is. `None` if it lacks its `kind` or its name.
    pub fn from_document(document: &Value) -> Option<Self> {
        let text = |value: &Value| value.as_str().map(String::from);
        let selector = Selector {
            group: document["apiVersion"].as_str().map(|version| Api::new(version, "").group),
            kind: Some(text(&document["kind"])?),
            name: Some(text(&document["metadata"]["name"])?),
            namespace: text(&document["metadata"]["namespace"]),
            labels: BTreeMap::new(),
        };
        let mut fields = document.without(&["apiVersion", "kind", "metadata"]);
        let metadata = document["metadata"].without(&["name", "namespace"]);
        if metadata.entries().next().is_some() {
            fields.merge(&Value::map([("metadata", metadata)]));
        }
        Some(Self { selector, action: PatchAction::Merge(fields) })
    }
}
