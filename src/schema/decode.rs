//! What the server does to an object before it validates: it checks types and the keys of lists,
//! drops unknown fields and nulls, and fills in defaults.

use std::collections::HashMap;

use tierup_lang::{Map, Value, nearest, yaml};

use super::builtin::Builtins;
use super::fault::{Log, Outcome, Problem};
use super::format::{Format, is_unresolved};
use super::model::{Rule, Schema, Type};

#[derive(Clone, Copy)]
pub(super) struct Decoder<'a> {
    pub builtins: &'a Builtins,
    /// The value goes into a Go type, and not only past a CRD's schema.
    pub is_builtin: bool,
    /// It lies in a part that the server does not validate.
    pub is_lax: bool,
}

impl Decoder<'_> {
    /// The value as validation sees it. Where it is of the wrong type, it stays as it is.
    pub fn decode(mut self, value: &Value, field: &Schema, log: &mut Log) -> Value {
        self.is_lax |= field.has(&Rule::Lax);
        let schema = self.builtins.resolve(field);
        if is_unresolved(value)
            || (value.is_null() && (self.is_builtin || schema.has(&Rule::Nullable)))
        {
            return value.clone();
        } else if let Some(default) = schema.default_value().filter(|_| value.is_null()) {
            return default.clone();
        } else if let Some(wanted) = schema.kind.filter(|kind| !kind.admits(value)) {
            self.wrong_type(wanted, value, schema, log);
            return value.clone();
        }
        match value {
            Value::Map(_) => self.decode_map(value, schema, log),
            Value::List(items) => {
                let Some(item) = &schema.inner else { return value.clone() };
                let decode = |(at, it)| log.at(at, |log| self.decode(it, item, log));
                let decoded = Value::list(Vec::from_iter(items.iter().enumerate().map(decode)));
                self.find_repeats(decoded.items(), field, log);
                decoded
            }
            Value::Int(number) if schema.has(&Rule::Int32) && i32::try_from(*number).is_err() => {
                // Server-side apply keeps its lower bits.
                log.add(Problem::Overflow, Outcome::Undecodable, Outcome::Accepted);
                Value::Null
            }
            _ => {
                self.check_form(value, schema, log);
                value.clone()
            }
        }
    }

    fn decode_map(self, map: &Value, schema: &Schema, log: &mut Log) -> Value {
        let mut decoded = Map::new();
        let is_resource = schema.has(&Rule::Resource);
        for (key, value) in map.entries() {
            let (decoder, field) =
                match (&**key, schema.properties.get(&**key).or(schema.inner.as_deref())) {
                    ("metadata", _) if is_resource => {
                        (Self { is_builtin: true, ..self }, self.builtins.metadata())
                    }
                    (_, Some(field)) => (self, field),
                    (name, None) => {
                        if schema.has(&Rule::KeepsUnknownFields)
                            || (is_resource && ["apiVersion", "kind"].contains(&name))
                        {
                            decoded.insert(key.clone(), value.clone());
                        } else {
                            log.at(name, |log| self.unknown(name, schema, log));
                        }
                        continue;
                    }
                };
            if !value.is_null() || field.has(&Rule::Nullable) {
                decoded
                    .insert(key.clone(), log.at(&**key, |log| decoder.decode(value, field, log)));
            } else if let Some(wanted) = field.kind.filter(|_| {
                !decoder.is_builtin
                    && !self.is_lax
                    && !field.has(&Rule::Lax)
                    && field.default_value().is_none()
            }) {
                // Server-side apply keeps the null until validation.
                log.at(&**key, |log| {
                    log.add(
                        Problem::Type { wanted, found: None },
                        Outcome::Accepted,
                        Outcome::Invalid,
                    )
                });
            }
        }
        for (key, field) in schema.properties.iter().filter(|_| !self.is_builtin) {
            if let Some(default) =
                field.default_value().filter(|_| !decoded.contains_key(key.as_str()))
            {
                decoded
                    .insert(key.as_str().into(), self.decode(default, field, &mut Log::default()));
            }
        }
        decoded.into()
    }

    fn unknown(self, name: &str, schema: &Schema, log: &mut Log) {
        let meant = nearest(name, schema.properties.keys().map(String::as_str)).map(String::from);
        let is_sure = !self.is_builtin || self.builtins.is_exact;
        log.add(
            Problem::Unknown(meant),
            Outcome::Dropped,
            if is_sure { Outcome::Undecodable } else { Outcome::Dropped },
        );
    }

    fn wrong_type(self, wanted: Type, value: &Value, schema: &Schema, log: &mut Log) {
        let found = Type::of(value);
        // Validation lets a list pass for a string with a format.
        let has_format =
            schema.rules.iter().any(|rule| matches!(rule, Rule::Format(_) | Rule::OtherFormat));
        let invalid = if self.is_lax || (has_format && found == Some(Type::Array)) {
            Outcome::Accepted
        } else {
            Outcome::Invalid
        };
        // Server-side apply tells no integer from a number, and leaves a choice of types to validation.
        let is_left_to_validation = wanted == Type::IntOrString
            || found.is_none()
            || (wanted, found) == (Type::Integer, Some(Type::Number));
        let (plain, applied) = match self.is_builtin {
            true => (Outcome::Undecodable, Outcome::Undecodable),
            false => (invalid, if is_left_to_validation { invalid } else { Outcome::Undecodable }),
        };
        if applied != Outcome::Accepted {
            log.add(Problem::Type { wanted, found }, plain, applied);
        }
    }

    /// Go parses these strings into types of their own.
    fn check_form(self, value: &Value, schema: &Schema, log: &mut Log) {
        let Some(text) = value.as_str().filter(|_| self.is_builtin) else { return };
        for format in [Format::Byte, Format::DateTime, Format::Quantity] {
            if schema.has(&Rule::Format(format)) && !format.admits(text) {
                log.add(Problem::Format(format), Outcome::Undecodable, Outcome::Undecodable);
            }
        }
    }

    fn find_repeats(self, items: &[Value], list: &Schema, log: &mut Log) {
        let Some(keys) = list
            .rules
            .iter()
            .find_map(|rule| if let Rule::Keys(keys) = rule { Some(keys) } else { None })
        else {
            return;
        };
        let is_validated = !self.is_lax && (!self.is_builtin || list.has(&Rule::Unique));
        let mut seen = HashMap::new();
        for (position, item) in items.iter().enumerate() {
            if item.is_null() && self.is_builtin && !keys.is_empty() {
                let problem = Problem::Type { wanted: Type::Object, found: None };
                log.at(position, |log| log.add(problem, Outcome::Accepted, Outcome::Undecodable));
            }
            if item.is_null() || items.len() == 1 {
                continue;
            }
            let part = |key: &String| match &item[key.as_str()] {
                Value::Null if self.is_builtin && key == "protocol" => "TCP".into(),
                part => part.clone(),
            };
            let identity =
                if keys.is_empty() { item.clone() } else { Value::list(keys.iter().map(part)) };
            let first = *seen.entry(yaml::write(&Value::list([identity]))).or_insert(position);
            if first != position {
                let plain = if is_validated { Outcome::Invalid } else { Outcome::Accepted };
                log.at(position, |log| {
                    log.add(Problem::Repeats(first, keys.clone()), plain, Outcome::Undecodable)
                });
            }
        }
    }
}
