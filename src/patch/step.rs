//! The plain steps that a patch comes down to. `run.rs` and `wrapper.tpl` both run them.

use std::sync::Arc;

use serde::Serialize;
use tierup_lang::Value;

/// One edit at one place in an object.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PatchStep {
    /// From the object's root.
    pub path: Vec<Segment>,
    #[serde(flatten)]
    pub edit: Edit,
    /// The position of the JSON patch operation that this is part of.
    #[serde(skip)]
    pub operation: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Segment {
    /// A map's key. In a list, a position, or `-` for the end.
    Key(Arc<str>),
    /// The one list item that has the fields of this map, or that equals this scalar.
    Item { item: Value },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "do", rename_all = "kebab-case")]
pub enum Edit {
    /// Sets a key, or inserts before a position.
    Add {
        value: Value,
    },
    /// As `Add`, with the value from the last `Take`.
    AddTaken,
    Take,
    Replace {
        value: Value,
    },
    Remove,
    /// Removes what may already be absent.
    Discard,
    Test {
        value: Value,
    },
    /// Sets a key, which must not hold another shape: map, list or scalar.
    Set {
        value: Value,
    },
    /// As `Set`, but only where the key is absent or null.
    Ensure {
        value: Value,
    },
    /// Adds to the end of a string, which may be absent.
    Append {
        text: String,
    },
    /// Removes a map's other keys.
    Keep {
        keys: &'static [&'static str],
    },
    /// Puts an item first in its list.
    Raise {
        /// Whether an absent item is made from its keys.
        create: bool,
        /// Whether an item that is already there moves.
        moves: bool,
        /// A field that stops that move if any item of the list has it.
        unless: Option<&'static str>,
    },
}

impl PatchStep {
    pub fn new(path: &[Segment], edit: Edit) -> Self {
        Self { path: path.to_vec(), edit, operation: None }
    }

    /// Falls back on `general` for each part in which `other` differs.
    pub fn keep_common(&mut self, other: &Self, general: &Self) {
        if self.edit != other.edit {
            self.edit = general.edit.clone();
        }
        for (depth, segment) in self.path.iter_mut().enumerate() {
            if *segment != other.path[depth] {
                *segment = general.path[depth].clone();
            }
        }
    }
}

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

/// Such as `spec.containers[name=app].image`.
pub fn describe(path: &[Segment]) -> String {
    let mut text = String::new();
    for segment in path {
        text += &match segment {
            Segment::Key(key) if key.contains('.') => format!(".{key:?}"),
            Segment::Key(key) => format!(".{key}"),
            Segment::Item { item: Value::Map(keys) } => {
                let keys = keys.iter().map(|(key, value)| format!("{key}={}", printed(value)));
                format!("[{}]", keys.collect::<Vec<_>>().join(","))
            }
            Segment::Item { item } => format!("[{}]", printed(item)),
        };
    }
    text.strip_prefix('.').map_or("the object".into(), |text| format!("`{text}`"))
}

/// A string as it is, and anything else as JSON.
pub fn printed(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_json::json!(value).to_string(), str::to_owned)
}

pub fn is_scalar(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::List(_) | Value::Map(_))
}
