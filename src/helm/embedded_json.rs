//! Keeps long lines of embedded JSON, such as Grafana's dashboards, from Helm, and puts them back
//! into its output. Helm would scan each three times, and change nothing.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use memchr::{memmem, memrchr};
use tierup_cache::Digest;

use super::block_yaml::{is_printable, line_at, spaces};
use crate::template::{Token, actions, edited, mentions};

/// How the line ends that opens a block of JSON.
const KEY_END: &str = ".json: |-\n";
/// The digest of the text that is kept back follows it.
const STUB: &str = "tierup-json-";
const DIGEST_LENGTH: usize = 12;
/// So much of each end stays, since it could form a separator or a `<no value>` with its neighbour.
const MARGIN: usize = 10;
const WORTHWHILE_BYTES: usize = 64;

/// The texts that are kept back, by digest.
#[derive(Default)]
pub struct EmbeddedJson(HashMap<String, String>);

impl EmbeddedJson {
    /// The template with a stub in each long raw string that such a line prints. `None` if it has none.
    pub fn take_from(&mut self, template: &[u8]) -> Option<Vec<u8>> {
        let keys = memmem::find_iter(template, KEY_END);
        let lines = Vec::from_iter(keys.filter_map(|key_end| line_under(template, key_end)));
        lines.iter().find(|line| line.len() >= WORTHWHILE_BYTES)?;
        let mut edits = Vec::new();
        for action in actions(template) {
            let [Token { text: [b'`', text @ .., b'`'], range, .. }] = &action.tokens[..] else {
                continue;
            };
            let line = lines.get(lines.partition_point(|line| line.end < range.end));
            let is_plain = || is_printable(text) && !mentions(text, "<no value>");
            if text.len() >= WORTHWHILE_BYTES
                && line.is_some_and(|line| line.start <= range.start)
                && is_plain()
                && let Ok(middle) = str::from_utf8(&text[MARGIN..text.len() - MARGIN])
                && let digest = Digest::of(middle).short()
                && self.0.entry(digest.clone()).or_insert_with(|| middle.into()) == middle
            {
                let start = range.start + 1 + MARGIN;
                edits.push((start..start + middle.len(), [STUB, &digest].concat().into()));
            }
        }
        edited(template, edits)
    }

    pub fn restore<'a>(&self, output: &'a str) -> Cow<'a, str> {
        if self.0.is_empty() {
            return output.into();
        }
        let (mut restored, mut copied) = (String::with_capacity(output.len() * 2), 0);
        for start in memmem::find_iter(output.as_bytes(), STUB) {
            let digest = start + STUB.len()..start + STUB.len() + DIGEST_LENGTH;
            if let Some(text) = output.get(digest.clone()).and_then(|it| self.0.get(it)) {
                restored.extend([&output[copied..start], text]);
                copied = digest.end;
            }
        }
        (restored + &output[copied..]).into()
    }
}

/// The line after the key that ends at `key_end`, if it surely starts that key's block with JSON.
fn line_under(template: &[u8], key_end: usize) -> Option<Range<usize>> {
    let key = &template[memrchr(b'\n', &template[..key_end]).map_or(0, |at| at + 1)..key_end];
    let start = key_end + KEY_END.len();
    let line = line_at(template, start);
    let is_name =
        key[spaces(key)..].iter().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(it));
    let is_json = line[spaces(line)..].starts_with(b"{{`{");
    (is_name && is_json && spaces(line) > spaces(key)).then_some(start..start + line.len())
}
