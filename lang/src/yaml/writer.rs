//! Block YAML whose bytes depend on the value alone.

use std::fmt::Write;

use crate::Value;

/// YAML parsers stop looking for a key's colon after 1024 characters.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// YAML that Helm and helmfile read back unchanged. The bytes `ref+`, which make helmfile resolve
/// references and retype the whole file, appear only for a [`Value::SecretRef`].
pub fn write(value: &Value) -> String {
    let mut out = String::new();
    node(&mut out, value, 0);
    out
}

/// Starts where the cursor is, which is column `indent` for a list or a map, and ends the line.
fn node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Map(map) if !map.is_empty() => {
            for (position, (key, value)) in map.iter().enumerate() {
                pad(out, if position == 0 { 0 } else { indent });
                entry(out, key, value, indent);
            }
            return;
        }
        Value::List(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                pad(out, if position == 0 { 0 } else { indent });
                out.push_str("- ");
                node(out, item, indent + 2);
            }
            return;
        }
        Value::String(text) if indent > 0 && suits_a_block(text) => {
            out.push_str(if text.ends_with('\n') { "|" } else { "|-" });
            for line in text.lines() {
                out.push('\n');
                pad(out, if line.is_empty() { 0 } else { indent });
                out.push_str(line);
            }
        }
        Value::String(text) => string(out, text),
        Value::SecretRef(text) => out.push_str(&quoted(text)),
        Value::Map(_) => out.push_str("{}"),
        Value::List(_) => out.push_str("[]"),
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(&flag.to_string()),
        Value::Int(number) => out.push_str(&number.to_string()),
        Value::Float(number) => out.push_str(&number_text(*number)),
    }
    out.push('\n');
}

fn entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let start = out.len();
    string(out, key);
    if out.len() - start > LONGEST_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(out, indent);
    }
    out.push(':');
    if value.entries().next().is_some() || !value.items().is_empty() {
        out.push('\n');
        pad(out, indent + 2);
    } else {
        out.push(' ');
    }
    node(out, value, indent + 2);
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

/// With a point and a signed exponent, which every version of YAML takes for a number.
pub(crate) fn number_text(number: f64) -> String {
    if (1e-6..1e15).contains(&number.abs()) {
        return number.to_string();
    }
    let text = format!("{number:e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let point = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with('-') { "" } else { "+" };
    format!("{mantissa}{point}e{sign}{exponent}")
}

fn string(out: &mut String, text: &str) {
    if is_certainly_text(text) {
        out.push_str(text);
    } else {
        out.push_str(&quoted(text).replace("ref+", r"ref\x2B"));
    }
}

fn is_certainly_text(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -_./:=@".contains(&byte))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn suits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.contains("ref+")
        && text.split('\n').all(|line| !line.ends_with(' ') && line.chars().all(is_printable))
}

/// Not a control character, nor one that some parser takes for a line break or refuses.
pub(crate) fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a1}'..='\u{2027}' | '\u{2030}'..='\u{fefe}' | '\u{ff00}'..='\u{fffc}' | '\u{10000}'..)
}

pub(crate) fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str(r"\n"),
            '\t' => out.push_str(r"\t"),
            c if is_printable(c) => out.push(c),
            c => _ = write!(out, r"\u{:04X}", c as u32),
        }
    }
    out + "\""
}
