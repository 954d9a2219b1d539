//! Reads `table.yaml`, the custom kinds whose deletion loses data.

use std::sync::LazyLock;

use serde::Deserialize;
use tierup_lang::Value;

use super::data::Data;

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let table = serde_yaml::from_str(include_str!("table.yaml")).expect("table.yaml is YAML");
    serde_json::from_value(table).expect("table.yaml is well formed")
});

#[derive(Deserialize)]
pub struct Table {
    pub configuration: Vec<Row>,
    pub rows: Vec<Row>,
}

/// Some custom kinds. In a group or a kind, one `*` stands for any text.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    pub group: String,
    pub kinds: Vec<String>,
    /// Kinds among `kinds` that hold no data.
    pub except: Vec<String>,
    /// The fields that identify an object, where its group and kind cannot.
    pub shape: Option<Condition>,
    /// What is lost, if it is no [`Data::Store`].
    data: Option<Data>,
    /// When the operator deletes the data along with the object, if not always.
    pub when: Option<Condition>,
    /// The project's own pages that show the group, the kinds and the condition.
    pub sources: Vec<String>,
}

/// A test of an object. A path is field names joined by dots, such as `spec.prune`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// The field is present, and not an empty list.
    Set(String),
    /// The field is `true`.
    Enabled(String),
    /// The field is one of these strings, or a list that holds one.
    Is(String, Vec<String>),
    /// The annotation of this name is present.
    Annotated(String),
    /// The annotation of this name has one of these values.
    Annotation(String, Vec<String>),
    Not(Box<Condition>),
    Any(Vec<Condition>),
    All(Vec<Condition>),
}

impl Row {
    /// Whether this row is about the object, be it to say that nothing is lost.
    pub fn covers(&self, group: &str, kind: &str, object: &Value) -> bool {
        matches(&self.group, group)
            && matches_any(&self.kinds, kind)
            && self.shape.iter().all(|shape| shape.holds(object))
    }

    /// What is lost with an object that this row covers.
    pub fn loss(&self, kind: &str, object: &Value) -> Option<Data> {
        (!matches_any(&self.except, kind) && self.when.iter().all(|when| when.holds(object)))
            .then(|| self.data.unwrap_or(Data::Store))
    }
}

impl Condition {
    pub fn holds(&self, object: &Value) -> bool {
        let field = |path: &str| path.split('.').fold(object, |value, name| &value[name]);
        let is_one_of =
            |value: &Value, texts: &[String]| texts.iter().any(|text| value.as_str() == Some(text));
        match self {
            Self::Set(path) => match field(path) {
                Value::List(items) => !items.is_empty(),
                value => !value.is_null(),
            },
            Self::Enabled(path) => field(path).as_bool() == Some(true),
            Self::Is(path, texts) => {
                let value = field(path);
                is_one_of(value, texts) || value.items().iter().any(|item| is_one_of(item, texts))
            }
            Self::Annotation(name, texts) => is_one_of(&field("metadata.annotations")[name], texts),
            Self::Annotated(name) => !field("metadata.annotations")[name].is_null(),
            Self::Not(condition) => !condition.holds(object),
            Self::Any(conditions) => conditions.iter().any(|condition| condition.holds(object)),
            Self::All(conditions) => conditions.iter().all(|condition| condition.holds(object)),
        }
    }
}

/// Whether `name` fits `pattern`, in which one `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, name))
}
