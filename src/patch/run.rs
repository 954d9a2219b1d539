//! Runs steps on an object. No message quotes a value of it, since it may be a Secret.

use std::sync::Arc;

use tierup_lang::{Diagnostic, Value};

use super::step::{Edit, PatchStep, Segment, describe, is_scalar};
use crate::kube::Schema;

/// The object sits under this key of a map, so that its root is edited like any other place.
const ROOT: &str = "object";

pub struct Runner {
    holder: Value,
    schema: Schema,
    taken: Value,
}

/// Where a path's last segment leads in its parent.
enum Slot {
    Key(Arc<str>),
    /// Up to the list's length.
    Position(usize),
    NoItem,
}

impl Runner {
    pub fn new(object: Value, schema: Schema) -> Self {
        Self { holder: Value::map([(ROOT, object)]), schema, taken: Value::Null }
    }

    /// `None` if the object was removed.
    pub fn finish(self) -> Option<Value> {
        self.holder.get(ROOT).cloned()
    }

    /// Runs a step, and gives it back with what it relied on: list items by key, and that they exist.
    pub fn run(&mut self, step: &PatchStep) -> Result<PatchStep, Diagnostic> {
        let mut exact = step.clone();
        let (mut parent, mut slot) = (&mut self.holder, Slot::Key(ROOT.into()));
        let mut schema = self.schema;
        let inserts = matches!(step.edit, Edit::Add { .. } | Edit::AddTaken);
        for (depth, segment) in step.path.iter().enumerate() {
            let above = &step.path[..depth];
            if slot.get(parent).is_none() {
                return Err(absent(above, parent));
            }
            parent = slot.get_mut(parent).expect("the slot holds a value");
            slot = Slot::find(parent, segment, above, schema)?;
            match (&slot, segment) {
                (Slot::Key(key), _) => schema = schema.field(key),
                (Slot::Position(_), _) if inserts && depth + 1 == step.path.len() => {}
                (Slot::Position(position), Segment::Key(_)) => {
                    if let Some(item) = key_at(parent.items(), *position, schema) {
                        exact.path[depth] = Segment::Item { item };
                    }
                }
                _ => {}
            }
        }

        let current = slot.get(parent);
        let required = || current.ok_or_else(|| absent(&step.path, parent));
        match &step.edit {
            Edit::Add { value } => slot.insert(parent, value.clone()),
            Edit::AddTaken => slot.insert(parent, self.taken.clone()),
            Edit::Take => self.taken = required()?.clone(),
            Edit::Replace { .. } | Edit::Remove if current.is_none() => {
                return Err(absent(&step.path, parent));
            }
            Edit::Replace { value } => {
                slot.remove(parent);
                slot.insert(parent, value.clone());
            }
            Edit::Remove | Edit::Discard => slot.remove(parent),
            Edit::Test { value } => {
                if required()? != value {
                    return Err(error_at(&step.path, "has another value"));
                }
            }
            Edit::Set { value } | Edit::Ensure { value } => {
                let current = current.filter(|current| !current.is_null());
                if let Some(current) = current.filter(|current| shape(current) != shape(value)) {
                    let cause =
                        format!("is {}, but the patch has {}", shape(current), shape(value));
                    let error = error_at(&step.path, &cause);
                    return Err(error.help("to change its type, use a JSON patch"));
                }
                if current.is_none() || matches!(step.edit, Edit::Set { .. }) {
                    slot.insert(parent, value.clone());
                }
            }
            Edit::Append { text } => {
                let start = current.and_then(Value::as_str).unwrap_or_default();
                let joined = format!("{start}{text}");
                slot.insert(parent, joined.into());
            }
            Edit::Keep { keys } => {
                let kept = required()?.entries().filter(|(key, _)| keys.contains(&&***key));
                let kept = Value::map(kept.map(|(key, value)| (key.clone(), value.clone())));
                slot.insert(parent, kept);
            }
            &Edit::Raise { moves, unless, .. } => {
                let Some(Segment::Item { item: key }) = step.path.last() else {
                    unreachable!("only list items are raised");
                };
                let create = current.is_none() || is_scalar(key);
                exact.edit = Edit::Raise { create, moves, unless };
                let in_use = |field| parent.items().iter().any(|item| !item[field].is_null());
                if current.is_none() || (moves && !unless.is_some_and(in_use)) {
                    let item = current.unwrap_or(key).clone();
                    slot.remove(parent);
                    Slot::Position(0).insert(parent, item);
                }
            }
        }
        Ok(exact)
    }
}

impl Slot {
    fn find(
        parent: &Value,
        segment: &Segment,
        above: &[Segment],
        schema: Schema,
    ) -> Result<Self, Diagnostic> {
        match (parent, segment) {
            (Value::Map(_), Segment::Key(key)) => Ok(Self::Key(key.clone())),
            (Value::List(items), Segment::Key(key)) => {
                let written = |position: &usize| position.to_string() == **key;
                let position = key.parse().ok().filter(written);
                match position.or((&**key == "-").then_some(items.len())) {
                    Some(position) if position <= items.len() => Ok(Self::Position(position)),
                    _ => Err(no_position(above, key, items.len())),
                }
            }
            (Value::List(items), Segment::Item { item }) => match positions(items, item)[..] {
                [] => Ok(Self::NoItem),
                [position] => Ok(Self::Position(position)),
                _ => {
                    let missing = schema.keys().iter().find(|key| item.get(key).is_none());
                    let path = [above, std::slice::from_ref(segment)].concat();
                    Err(error_at(&path, "matches several items").help(match missing {
                        Some(key) => format!("add `{key}` to the patch's item"),
                        None => "use a JSON patch, which takes a position".into(),
                    }))
                }
            },
            _ => Err(error_at(above, &format!("is {}", shape(parent)))),
        }
    }

    fn get<'a>(&self, parent: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Key(key) => parent.get(key),
            Self::Position(position) => parent.items().get(*position),
            Self::NoItem => None,
        }
    }

    fn get_mut<'a>(&self, parent: &'a mut Value) -> Option<&'a mut Value> {
        match (self, parent) {
            (Self::Key(key), Value::Map(map)) => Arc::make_mut(map).get_mut(key),
            (Self::Position(at), Value::List(items)) => Arc::make_mut(items).get_mut(*at),
            _ => None,
        }
    }

    fn insert(&self, parent: &mut Value, value: Value) {
        match (self, parent) {
            (Self::Key(key), Value::Map(map)) => _ = Arc::make_mut(map).insert(key.clone(), value),
            (Self::Position(at), Value::List(items)) => Arc::make_mut(items).insert(*at, value),
            _ => {}
        }
    }

    fn remove(&self, parent: &mut Value) {
        match (self, parent) {
            (Self::Key(key), Value::Map(map)) => drop(Arc::make_mut(map).remove(key)),
            (Self::Position(at), Value::List(items)) if *at < items.len() => {
                Arc::make_mut(items).remove(*at);
            }
            _ => {}
        }
    }
}

/// A field of an item's key. Kubernetes takes a port without a protocol for TCP.
fn key_field(item: &Value, field: &str) -> Value {
    match &item[field] {
        Value::Null if field == "protocol" => "TCP".into(),
        value => value.clone(),
    }
}

fn positions(items: &[Value], key: &Value) -> Vec<usize> {
    let has_key = |item: &Value| match key.as_map() {
        Some(fields) => fields.iter().all(|(field, value)| key_field(item, field) == *value),
        None => item == key,
    };
    (0..items.len()).filter(|position| has_key(&items[*position])).collect()
}

/// The key that finds this item alone. In a list that Kubernetes gives no key, `name` may serve.
fn key_at(items: &[Value], position: usize, schema: Schema) -> Option<Value> {
    let item = items.get(position)?;
    let fields = if schema.keys().is_empty() { &["name"] } else { schema.keys() };
    let key = Value::map(fields.iter().map(|field| (*field, key_field(item, field))));
    let is_usable = key.entries().all(|(_, value)| is_scalar(value));
    (is_usable && positions(items, &key) == [position]).then_some(key)
}

fn shape(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Map(_) => "a map",
        Value::List(_) => "a list",
        _ => "a scalar",
    }
}

fn error_at(path: &[Segment], cause: &str) -> Diagnostic {
    Diagnostic::error(format!("{} {cause}", describe(path)))
}

fn no_position(list: &[Segment], position: &str, length: usize) -> Diagnostic {
    error_at(list, &format!("is a list of length {length}, with no position `{position}`"))
}

fn absent(path: &[Segment], parent: &Value) -> Diagnostic {
    let missing = error_at(path, "does not exist");
    match (path, parent) {
        ([list @ .., Segment::Key(key)], Value::List(items)) => no_position(list, key, items.len()),
        ([.., Segment::Key(key)], _) => missing.suggest(key, parent.entries().map(|(k, _)| &**k)),
        _ => missing,
    }
}
