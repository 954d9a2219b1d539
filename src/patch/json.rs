//! What a JSON patch (RFC 6902) means. `lang` has checked that each operation has the keys that it takes.

use tierup_lang::{Diagnostic, Map, Value};

use super::step::{Edit, PatchStep, Segment, printed};
use crate::text::prefixed;

/// An operation of tierup's own, which no recipe can hold.
const ENCLOSE: &str = "enclose";

/// The operation that makes its target the one item of an empty `list`.
pub fn enclosing(list: Value) -> Value {
    Value::map([("op", ENCLOSE.into()), ("path", "/items/0".into()), ("value", list)])
}

pub fn compile(operations: &[Value]) -> Result<Vec<PatchStep>, Diagnostic> {
    let mut steps = Vec::new();
    for (position, operation) in operations.iter().enumerate() {
        let compiled = steps_of(operation)
            .map_err(|error| prefixed(format!("step {}", position + 1), error))?;
        steps.extend(
            compiled.into_iter().map(|step| PatchStep { operation: Some(position), ..step }),
        );
    }
    Ok(steps)
}

/// Such as ``step 2 (`replace /spec/replicas`)``.
pub fn name_step(operations: &[Value], position: usize) -> String {
    let field = |name| operations[position][name].as_str().unwrap_or_default();
    format!("step {} (`{} {}`)", position + 1, field("op"), field("path"))
}

fn steps_of(operation: &Value) -> Result<Vec<PatchStep>, Diagnostic> {
    let path = pointer(operation, "path")?;
    let value = operation["value"].clone();
    let mut steps = Vec::new();
    let edit = match operation["op"].as_str().unwrap_or_default() {
        "add" => Edit::Add { value },
        "remove" => Edit::Remove,
        "replace" => Edit::Replace { value },
        "test" => Edit::Test { value },
        name @ ("copy" | "move") => {
            let from = pointer(operation, "from")?;
            steps.push(PatchStep::new(&from, Edit::Take));
            if name == "move" {
                if path.len() > from.len() && path.starts_with(&from) {
                    return Err(Diagnostic::error("a value cannot move into itself"));
                }
                steps.push(PatchStep::new(&from, Edit::Remove));
            }
            Edit::AddTaken
        }
        ENCLOSE => {
            steps.extend(
                [Edit::Take, Edit::Replace { value }].map(|edit| PatchStep::new(&[], edit)),
            );
            Edit::AddTaken
        }
        other => unreachable!("`lang` accepts no operation `{other}`"),
    };
    // kustomize annotates every object while it works, so patches written for it count on the map.
    let annotations = ["metadata".into(), "annotations".into()];
    let adds = matches!(edit, Edit::Add { .. } | Edit::AddTaken);
    if adds && path.len() == 3 && path.starts_with(&annotations) {
        steps.push(PatchStep::new(&annotations, Edit::Ensure { value: Map::new().into() }));
    }
    steps.push(PatchStep::new(&path, edit));
    Ok(steps)
}

fn pointer(operation: &Value, field: &str) -> Result<Vec<Segment>, Diagnostic> {
    let text = operation[field].as_str().unwrap_or_default();
    if !text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1'])) {
        let message = format!("`{field}` must be a JSON pointer, such as `/spec/replicas`");
        return Err(
            Diagnostic::error(message).help("inside a key, write `/` as `~1` and `~` as `~0`")
        );
    }
    let keys = text.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
    Ok(keys.map(|key| Segment::Key(key.into())).collect())
}

/// The steps of a patch that changes a checksum. It reads as `add`, but appends to the annotation.
pub fn appending(steps: Vec<PatchStep>) -> Vec<PatchStep> {
    let mut appending = Vec::new();
    for PatchStep { path, edit, .. } in steps {
        let Edit::Add { value } = edit else { continue };
        for length in path.len().saturating_sub(2)..path.len() {
            let ensure = Edit::Ensure { value: Map::new().into() };
            appending.push(PatchStep::new(&path[..length], ensure));
        }
        appending.push(PatchStep::new(&path, Edit::Append { text: printed(&value) }));
    }
    appending
}
