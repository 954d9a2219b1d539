//! Plain data: Helm values, patches and rendered objects. Clones share their contents.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub type Map = BTreeMap<Arc<str>, Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged, from = "serde_json::Value")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Finite, and never a whole number within ±2^53: Helm cannot tell `1.0` from `1`.
    Float(f64),
    /// Text, even where it holds `ref+`.
    String(Arc<str>),
    /// A string that holds `ref+SCHEME://`, which helmfile resolves at deploy time.
    SecretRef(Arc<str>),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
}

impl Value {
    /// Helm holds numbers as 64-bit floats, which are exact up to here.
    pub(crate) const MAX_EXACT: u64 = 1 << 53;
    pub(crate) const MAX_DEPTH: usize = 200;
    /// The most that aliases or names may expand to, counting `NODE_BYTES` and its text for each part.
    pub(crate) const MAX_BYTES: usize = 16 << 20;
    pub(crate) const NODE_BYTES: usize = 16;

    /// A whole number becomes an `Int`. `number` must be finite.
    pub fn number(number: f64) -> Self {
        if number.fract() == 0.0 && number.abs() <= Self::MAX_EXACT as f64 {
            Self::Int(number as i64)
        } else {
            Self::Float(number)
        }
    }

    /// A `SecretRef` if the text holds `ref+SCHEME://`, else a `String`.
    pub fn text_or_secret_ref(text: &str) -> Self {
        if holds_reference(text) { Self::SecretRef(text.into()) } else { text.into() }
    }

    pub fn map<K: Into<Arc<str>>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map>().into()
    }

    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(Arc::new(items.into_iter().map(Into::into).collect()))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) | Self::SecretRef(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    /// A list's items; none for any other value.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A map's entries; none for any other value.
    pub fn entries(&self) -> impl Iterator<Item = (&Arc<str>, &Value)> {
        self.as_map().into_iter().flatten()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// A map of its entries, less those with these keys.
    pub fn without(&self, keys: &[&str]) -> Self {
        let kept = self.entries().filter(|(key, _)| !keys.contains(&&***key));
        Self::map(kept.map(|(key, value)| (key.clone(), value.clone())))
    }

    /// As Helm merges values files: maps merge deeply and all else replaces, `null` included.
    pub fn merge(&mut self, over: &Value) {
        match (self, over) {
            (Self::Map(map), Self::Map(over)) if !map.is_empty() => {
                for (key, value) in over.iter() {
                    Arc::make_mut(map).entry(key.clone()).or_default().merge(value);
                }
            }
            (this, _) => *this = over.clone(),
        }
    }

    /// Its type, as a message names it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::String(_) | Self::SecretRef(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }

    /// About how long it is as YAML. `None`, without looking further, once it is past `MAX_BYTES` or
    /// `MAX_DEPTH`; indentation does not count towards those.
    pub(crate) fn size(&self) -> Option<usize> {
        #[derive(Default)]
        struct Size {
            bytes: usize,
            indentation: usize,
        }
        fn fits(value: &Value, key: &str, depth: usize, size: &mut Size) -> bool {
            let text = value.as_str().unwrap_or_default();
            size.bytes += Value::NODE_BYTES + key.len() + text.len();
            size.indentation += 2 * depth * text.split('\n').count();
            depth <= Value::MAX_DEPTH
                && size.bytes <= Value::MAX_BYTES
                && value.items().iter().all(|item| fits(item, "", depth + 1, size))
                && value.entries().all(|(key, item)| fits(item, key, depth + 1, size))
        }
        let mut size = Size::default();
        fits(self, "", 0, &mut size).then_some(size.bytes + size.indentation)
    }

    /// The value with each string in it passed through `change`.
    pub fn map_strings(&self, change: &mut impl FnMut(&str) -> Value) -> Value {
        match self {
            Self::String(text) | Self::SecretRef(text) => change(text),
            Self::List(items) => Self::list(items.iter().map(|item| item.map_strings(change))),
            Self::Map(map) => {
                Self::map(map.iter().map(|(key, item)| (key.clone(), item.map_strings(change))))
            }
            _ => self.clone(),
        }
    }

    pub fn contains_secret_ref(&self) -> bool {
        match self {
            Self::SecretRef(_) => true,
            Self::List(items) => items.iter().any(Self::contains_secret_ref),
            Self::Map(map) => map.values().any(Self::contains_secret_ref),
            _ => false,
        }
    }
}

/// Whether the text holds a secret reference or sops' ciphertext, which helmfile replaces when it deploys.
pub fn is_unresolved(text: &str) -> bool {
    holds_reference(text) || text.contains("ENC[")
}

pub(crate) fn holds_reference(text: &str) -> bool {
    text.split("ref+").skip(1).any(|rest| {
        let tail = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
        tail.len() < rest.len() && tail.starts_with("://")
    })
}

/// A missing key gives `Null`, so that lookups chain.
impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Map(Arc::new(map))
    }
}

/// Every string is text: none becomes a `SecretRef`.
impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => match number.as_i64() {
                Some(whole) => Self::Int(whole),
                None => number.as_f64().map_or(Self::Null, Self::number),
            },
            Json::String(text) => text.into(),
            Json::Array(items) => Self::list(items),
            Json::Object(map) => Self::map(map.into_iter().map(|(key, value)| (key, value.into()))),
        }
    }
}
