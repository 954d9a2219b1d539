//! Recipe text that evaluates back to a given value.

use super::parser::is_word_char;
use crate::Value;
use crate::value::holds_reference;
use crate::yaml::{self, number_text};

const WIDTH: usize = 80;

/// Lists and maps too long for a line take several, indented from the left margin.
pub fn value(value: &Value) -> String {
    let line = inline(value);
    let (brackets, lines): (_, Vec<_>) = match value {
        _ if line.len() <= WIDTH => return line,
        Value::List(items) => {
            (['[', ']'], items.iter().map(|item| self::value(item) + ",").collect())
        }
        Value::Map(_) => (['{', '}'], entries(value, self::value).collect()),
        _ => return line,
    };
    format!("{}\n  {}\n{}", brackets[0], lines.join("\n").replace('\n', "\n  "), brackets[1])
}

/// As [`value`], always on one line.
pub fn inline(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => number_text(*number),
        Value::String(text) if holds_reference(text) => format!("literal({})", quoted(text)),
        Value::String(text) | Value::SecretRef(text) => quoted(text),
        Value::List(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Map(map) if map.is_empty() => "{}".into(),
        Value::Map(_) => format!("{{ {} }}", entries(value, inline).collect::<Vec<_>>().join(", ")),
    }
}

fn entries(map: &Value, print: fn(&Value) -> String) -> impl Iterator<Item = String> {
    map.entries().map(move |(name, value)| format!("{} = {}", key(name), print(value)))
}

/// A key or a block's name, quoted only if it must be.
pub fn key(key: &str) -> String {
    if !key.is_empty() && key.chars().all(is_word_char) { key.into() } else { quoted(key) }
}

/// Keys joined by dots.
pub fn path<K: AsRef<str>>(keys: &[K]) -> String {
    keys.iter().map(|name| key(name.as_ref())).collect::<Vec<_>>().join(".")
}

fn quoted(text: &str) -> String {
    yaml::quoted(text).replace("${", r"\${")
}
