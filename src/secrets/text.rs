//! Pieces of text that may be secret: where they lie, and what they encode.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

pub const DATA_FIELDS: [&str; 2] = ["data", "stringData"];

/// The shortest secret that is looked for. Shorter text turns up everywhere by chance.
pub const SHORTEST: usize = 4;

/// Where `piece`, a slice of `text`, lies in it.
pub(super) fn range_in(text: &str, piece: &str) -> Range<usize> {
    let start = piece.as_ptr().addr() - text.as_ptr().addr();
    start..start + piece.len()
}

/// Whether the text is unlike an ordinary word or name, which would be met by chance.
pub fn is_distinctive(text: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_lowercase() || b"-._/: ".contains(byte);
    text.len() >= 24 || (text.len() >= 8 && !text.iter().all(is_plain))
}

/// The text that this is the base64 of, if it is.
pub fn decoded(text: &str) -> Option<String> {
    let text: String = text.split(['\r', '\n']).collect();
    let bytes = STANDARD.decode(&text).or_else(|_| STANDARD_NO_PAD.decode(&text)).ok()?;
    let is_text = |text: &String| text.chars().all(|c| !c.is_control() || c.is_whitespace());
    String::from_utf8(bytes).ok().filter(|text| !text.is_empty() && is_text(text))
}
