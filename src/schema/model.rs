//! The part of OpenAPI that the API server enforces.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tierup_lang::Value;

use super::format::Format;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<Type>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) properties: BTreeMap<String, Schema>,
    /// Of a list's items, or of a map's values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) inner: Option<Box<Schema>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) rules: Vec<Rule>,
    /// The built-in type that has its properties.
    #[serde(skip)]
    pub(super) reference: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Type {
    #[strum(to_string = "a map")]
    Object,
    #[strum(to_string = "a list")]
    Array,
    #[strum(to_string = "a string")]
    String,
    #[strum(to_string = "an integer")]
    Integer,
    #[strum(to_string = "a number")]
    Number,
    #[strum(to_string = "true or false")]
    Boolean,
    #[strum(to_string = "an integer or a string")]
    IntOrString,
    #[strum(to_string = "a quantity")]
    Quantity,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Rule {
    Nullable,
    Default(Value),
    KeepsUnknownFields,
    /// It has `apiVersion`, `kind` and `metadata`, like any object.
    Resource,
    /// The server decodes it and no more, as it does a `status`.
    Lax,
    /// As `Lax`, before this minor version.
    LaxBefore(u32),
    /// A Go `int32`.
    Int32,
    Required(Vec<String>),
    Enum(Vec<Value>),
    Pattern(String),
    Format(Format),
    /// A format that tierup does not check.
    OtherFormat,
    KeyFormat(Format),
    Bound(Measure, Comparison, f64),
    MultipleOf(f64),
    /// The fields that tell a list's items apart. With none, the items themselves do.
    Keys(Vec<String>),
    /// The server's own validation refuses repeated keys, and not only server-side apply.
    Unique,
    AllOf(Vec<Schema>),
    AnyOf(Vec<Schema>),
    OneOf(Vec<Schema>),
    Not(Box<Schema>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Measure {
    Value,
    Characters,
    Items,
    Keys,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
pub enum Comparison {
    #[strum(to_string = "at least")]
    AtLeast,
    #[strum(to_string = "at most")]
    AtMost,
    #[strum(to_string = "more than")]
    Above,
    #[strum(to_string = "less than")]
    Below,
}

/// Gives back the map that a render had cut out, or else the map itself.
pub type Splice<'a> = dyn Fn(&Value) -> Value + 'a;

impl Schema {
    /// By version, the schemas of a CRD's objects.
    pub fn of_crd(crd: &Value, splice: &Splice) -> BTreeMap<String, Self> {
        let read = |version: &Value| {
            let mut schema = Self::read(version["schema"].get("openAPIV3Schema")?, splice);
            schema.rules.push(Rule::Resource);
            // The server then takes no status with the object.
            let status = schema.properties.get_mut("status");
            if let Some(status) = status.filter(|_| !version["subresources"]["status"].is_null()) {
                status.rules.push(Rule::Lax);
                schema.rules.iter_mut().for_each(|rule| rule.forget_required("status"));
            }
            Some((version["name"].as_str()?.to_string(), schema))
        };
        crd["spec"]["versions"].items().iter().filter_map(read).collect()
    }

    pub(super) fn read(written: &Value, splice: &Splice) -> Self {
        let written = &splice(written);
        let read = |inner: &Value| Self::read(inner, splice);
        let kind = match written["type"].as_str() {
            _ if written["x-kubernetes-int-or-string"] == true.into() => Some(Type::IntOrString),
            Some("object") => Some(Type::Object),
            Some("array") => Some(Type::Array),
            Some("string") => Some(Type::String),
            Some("integer") => Some(Type::Integer),
            Some("number") => Some(Type::Number),
            Some("boolean") => Some(Type::Boolean),
            _ => None,
        };
        let inner = ["items", "additionalProperties"]
            .iter()
            .map(|key| &written[key])
            .find(|it| it.as_map().is_some());
        let mut schema = Self {
            kind,
            properties: splice(&written["properties"])
                .entries()
                .map(|(key, it)| (key.to_string(), read(it)))
                .collect(),
            inner: inner.map(|inner| Box::new(read(inner))),
            rules: written
                .entries()
                .filter_map(|(key, value)| Rule::read(key, value, written, &read))
                .collect(),
            reference: None,
        };
        if schema.has(&Rule::Resource) {
            let keys = ["apiVersion", "kind"].map(String::from);
            let rules = vec![Rule::Bound(Measure::Characters, Comparison::AtLeast, 1.0)];
            let text = Self { kind: Some(Type::String), rules, ..Self::default() };
            keys.iter()
                .for_each(|key| _ = schema.properties.entry(key.clone()).or_insert(text.clone()));
            schema.rules.push(Rule::Required(keys.into()));
        }
        schema
    }

    pub(super) fn has(&self, rule: &Rule) -> bool {
        self.rules.contains(rule)
    }

    pub(super) fn default_value(&self) -> Option<&Value> {
        self.rules
            .iter()
            .find_map(|rule| if let Rule::Default(value) = rule { Some(value) } else { None })
    }

    /// Adds the rules of `other`, at every depth that this has too.
    pub(super) fn tighten(&mut self, other: &Self) {
        self.rules.extend(other.rules.iter().cloned());
        if self.reference.is_some() && !other.properties.is_empty() {
            // Other fields have that type too, and not these rules.
            return self.rules.push(Rule::AllOf(vec![Self { rules: Vec::new(), ..other.clone() }]));
        }
        for (key, stricter) in &other.properties {
            self.properties.get_mut(key).into_iter().for_each(|own| own.tighten(stricter));
        }
        self.inner.iter_mut().zip(&other.inner).for_each(|(own, stricter)| own.tighten(stricter));
    }
}

impl Rule {
    fn read(
        key: &str,
        value: &Value,
        schema: &Value,
        read: &dyn Fn(&Value) -> Schema,
    ) -> Option<Self> {
        use Comparison::{Above, AtLeast, AtMost, Below};
        let texts = |list: &Value| {
            list.items().iter().filter_map(Value::as_str).map(String::from).collect()
        };
        let schemas = || value.items().iter().map(read).collect();
        let bound = |measure, comparison| Some(Self::Bound(measure, comparison, number(value)?));
        let is_on = |key: &str| schema[key] == true.into();
        match key {
            "nullable" if is_on(key) => Some(Self::Nullable),
            "x-kubernetes-preserve-unknown-fields" | "additionalProperties" if is_on(key) => {
                Some(Self::KeepsUnknownFields)
            }
            "x-kubernetes-embedded-resource" if is_on(key) => Some(Self::Resource),
            "lax" => Some(number(value).map_or(Self::Lax, |minor| Self::LaxBefore(minor as u32))),
            "unique" => Some(Self::Unique),
            "default" if !value.is_null() => Some(Self::Default(value.clone())),
            "required" => Some(Self::Required(texts(value))),
            "enum" if !value.items().is_empty() => Some(Self::Enum(value.items().into())),
            "pattern" => Some(Self::Pattern(value.as_str()?.into())),
            "format" => Some(value.as_str()?.parse().map_or(Self::OtherFormat, Self::Format)),
            "keys" => value.as_str()?.parse().ok().map(Self::KeyFormat),
            "minimum" => {
                bound(Measure::Value, if is_on("exclusiveMinimum") { Above } else { AtLeast })
            }
            "maximum" => {
                bound(Measure::Value, if is_on("exclusiveMaximum") { Below } else { AtMost })
            }
            "minLength" => bound(Measure::Characters, AtLeast),
            "maxLength" => bound(Measure::Characters, AtMost),
            "minItems" => bound(Measure::Items, AtLeast),
            "maxItems" => bound(Measure::Items, AtMost),
            "minProperties" => bound(Measure::Keys, AtLeast),
            "maxProperties" => bound(Measure::Keys, AtMost),
            "multipleOf" => number(value).map(Self::MultipleOf),
            "x-kubernetes-list-type" if value.as_str() == Some("set") => {
                Some(Self::Keys(Vec::new()))
            }
            "x-kubernetes-list-map-keys" => Some(Self::Keys(texts(value))),
            "allOf" => Some(Self::AllOf(schemas())),
            "anyOf" => Some(Self::AnyOf(schemas())),
            "oneOf" => Some(Self::OneOf(schemas())),
            "not" => Some(Self::Not(Box::new(read(value)))),
            _ => None,
        }
    }

    fn forget_required(&mut self, field: &str) {
        if let Self::Required(fields) = self {
            fields.retain(|name| name != field);
        }
    }
}

impl Type {
    pub(super) fn admits(self, value: &Value) -> bool {
        matches!(
            (self, value),
            (Self::Object, Value::Map(_))
                | (Self::Array, Value::List(_))
                | (Self::Boolean, Value::Bool(_))
                | (
                    Self::String | Self::IntOrString | Self::Quantity,
                    Value::String(_) | Value::SecretRef(_)
                )
                | (
                    Self::Integer | Self::Number | Self::IntOrString | Self::Quantity,
                    Value::Int(_)
                )
                | (Self::Number | Self::Quantity, Value::Float(_))
        ) || (self == Self::Integer && matches!(value, Value::Float(it) if it.fract() == 0.0))
    }

    /// `None` for null.
    pub(super) fn of(value: &Value) -> Option<Self> {
        let types =
            [Self::Object, Self::Array, Self::Boolean, Self::String, Self::Integer, Self::Number];
        types.into_iter().find(|kind| kind.admits(value))
    }
}

pub(super) fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    }
}
