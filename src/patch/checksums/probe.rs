//! A scratch copy of a chart in which each checksum shows the text that it is taken of.

use base64::prelude::{BASE64_STANDARD, Engine};
use tierup_registry::Chart;

use crate::template::{Token, actions, is_parsed, mentions};
use crate::text::regex;

const HASH_FUNCTIONS: [&str; 4] = ["adler32sum", "sha1sum", "sha256sum", "sha512sum"];
/// Like them it takes one argument, written after it or piped in.
const STAND_IN: &str = "include `tierup.hashed`";
/// Starts the stand-in's output, which `_` ends.
pub const MARK: &str = "tierupHashed";
const DEFINITION: &str = r#"{{ define "tierup.hashed" }}tierupHashed{{ b64enc . }}_{{ end }}"#;
/// What charts do to a checksum that would spoil the stand-in's output.
const SHORTENING: &str = r"(trunc\s+-?\d+|substr\s+\d+\s+\d+|b64enc|lower|upper)";

/// The probe: the chart with a stand-in for each hash function. `None` if it calls none.
pub fn chart(plain: &Chart) -> Option<Chart> {
    let mut replaced = Vec::new();
    for (path, bytes) in &plain.files {
        // Default values may hold templates, for `tpl`.
        let is_rendered = is_parsed(path) || path.ends_with("values.yaml");
        if is_rendered && HASH_FUNCTIONS.iter().any(|function| mentions(bytes, function)) {
            let text = with_stand_ins(&String::from_utf8_lossy(bytes));
            replaced.extend(text.map(|text| (path.clone(), text.into_bytes().into())));
        }
    }
    (!replaced.is_empty()).then(|| {
        let mut chart = plain.clone();
        chart.files.extend(replaced);
        chart.files.insert("templates/_tierup-hashed.tpl".into(), DEFINITION.as_bytes().into());
        chart
    })
}

fn with_stand_ins(template: &str) -> Option<String> {
    let shortenings = regex!(&format!(r"^(\s*\|\s*{SHORTENING})*"));
    let is_hash = |token: &Token| HASH_FUNCTIONS.map(str::as_bytes).contains(&token.text);
    let (mut text, mut copied) = (String::new(), 0);
    for Token { range, .. } in actions(template.as_bytes()).flat_map(|it| it.tokens).filter(is_hash)
    {
        text.extend([&without_shortening_call(&template[copied..range.start]), STAND_IN]);
        copied =
            range.end + shortenings.find(&template[range.end..]).map_or(0, |found| found.end());
    }
    (copied > 0).then(|| text + &template[copied..])
}

/// Turns `trunc 8 (` into `print (`, where that parenthesis is the innermost one open at the end of `text`.
fn without_shortening_call(text: &str) -> String {
    let shortening = regex!(&format!(r"\b{SHORTENING}\s+$"));
    let (before, action) = text.split_at(text.rfind("{{").unwrap_or_default());
    let mut depth = 0;
    let open = action.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth < 0
    });
    let (call, argument) = action.split_at(open.unwrap_or_default());
    [before, &shortening.replace(call, "print "), argument].concat()
}

/// Whether a field of the copy's render holds a checksum, or the start or end that the chart left of one.
pub fn holds_checksum(field: &str, plain: &str) -> bool {
    let starts = |text: &str| text.to_lowercase().matches(&MARK[..4]).count();
    starts(field) > starts(plain) || (field.ends_with('_') && !plain.ends_with('_'))
}

/// The texts whose checksums a field of the copy's render holds, checksums of checksums included.
pub fn hashed_texts(field: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for (encoded, _) in field.split(MARK).skip(1).filter_map(|it| it.split_once('_')) {
        let Ok(bytes) = BASE64_STANDARD.decode(encoded) else { continue };
        let text = String::from_utf8_lossy(&bytes).replace("<no value>", "");
        texts.extend(hashed_texts(&text));
        texts.push(text);
    }
    texts
}
