//! Finds the `{{ ... }}` actions of a Go template, and the tokens in them.
//!
//! It also reads YAML, where an action that a chart passes to `tpl` may have escaped quotes.

use std::ops::Range;

use memchr::{memchr, memmem};

/// One action. Positions are those in the whole text.
pub struct Action<'a> {
    /// With the braces.
    pub range: Range<usize>,
    pub tokens: Vec<Token<'a>>,
}

#[derive(Clone)]
pub struct Token<'a> {
    pub kind: Kind,
    pub range: Range<usize>,
    pub text: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A function, keyword or number, or a chain of fields such as `$.Release.Name`.
    Word,
    /// A string, with its quotes.
    Quoted,
    Sign(u8),
}

impl<'a> Action<'a> {
    /// The text of each token.
    pub fn words(&self) -> impl Iterator<Item = &'a [u8]> {
        self.tokens.iter().map(|token| token.text)
    }

    /// Its string literals, without their quotes.
    pub fn strings(&self) -> impl Iterator<Item = &'a str> {
        let quoted = self.tokens.iter().filter(|token| token.kind == Kind::Quoted);
        quoted
            .flat_map(|token| str::from_utf8(token.text))
            .map(|text| text.trim_matches(['"', '`']))
    }

    /// 1 if it opens a block, -1 if it ends one, and otherwise 0.
    pub fn nesting(&self) -> i32 {
        match self.words().next() {
            Some(b"if" | b"range" | b"with" | b"define" | b"block") => 1,
            Some(b"end") => -1,
            _ => 0,
        }
    }
}

/// The actions of a template. One that stands in a string or a comment of another is left out.
pub fn actions(text: &[u8]) -> impl Iterator<Item = Action<'_>> {
    let (opening, mut next) = (memmem::Finder::new("{{"), 0);
    std::iter::from_fn(move || {
        let action = action_at(text, next + opening.find(&text[next..])?);
        next = action.range.end;
        Some(action)
    })
}

/// The action at every `{{`, even within another.
pub fn nested_actions(text: &[u8]) -> impl Iterator<Item = Action<'_>> {
    memmem::find_iter(text, "{{").map(|start| action_at(text, start))
}

/// Calls `visit` with each word and string of each action, those of a template in a string included.
pub fn visit_tokens(text: &[u8], visit: &mut impl FnMut(&[u8])) {
    for token in actions(text).flat_map(|action| action.tokens) {
        visit(token.text);
        if token.kind == Kind::Quoted {
            visit_tokens(token.text, visit);
        }
    }
}

/// Whether any token that [`visit_tokens`] finds passes the test.
pub fn any_token(text: &[u8], test: impl Fn(&[u8]) -> bool) -> bool {
    let mut found = false;
    visit_tokens(text, &mut |token| found |= test(token));
    found
}

/// The function or variable that a word starts with: `now` in `now.Unix`.
pub fn head_of(word: &[u8]) -> &[u8] {
    word.split(|byte| *byte == b'.').next().unwrap_or_default()
}

/// Whether `word` stands anywhere in `text`. Much faster than reading the actions.
pub fn mentions(text: &[u8], word: &str) -> bool {
    memmem::find(text, word.as_bytes()).is_some()
}

/// The action that opens at `start`. One that is never closed ends where the next one begins.
fn action_at(text: &[u8], start: usize) -> Action<'_> {
    let (mut at, mut tokens) = (start + 2, Vec::new());
    loop {
        let rest = &text[at..];
        let (kind, length) = match rest {
            [] | [b'{', b'{', ..] => return Action { range: start..at, tokens },
            [b'}', b'}', ..] => return Action { range: start..at + 2, tokens },
            [b'/', b'*', ..] => (None, memmem::find(rest, b"*/").map_or(1, |end| end + 2)),
            [b'"' | b'`', ..] | [b'\\', b'"', ..] => {
                quoted_length(rest).map_or((None, 1), |length| (Some(Kind::Quoted), length))
            }
            [b'\'', _, b'\'', ..] => (Some(Kind::Quoted), 3),
            [b'\\', _, ..] | [b'-', b' ' | b'\t' | b'\r' | b'\n', ..] => (None, 2),
            [b'-', b'}', ..] => (None, 1),
            [byte, ..] if byte.is_ascii_whitespace() => (None, 1),
            [byte, ..] if is_in_word(byte) => {
                (Some(Kind::Word), rest.iter().take_while(|byte| is_in_word(byte)).count())
            }
            [byte, ..] => (Some(Kind::Sign(*byte)), 1),
        };
        tokens.extend(kind.map(|kind| Token {
            kind,
            range: at..at + length,
            text: &rest[..length],
        }));
        at += length;
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$".contains(byte)
}

/// The length of the string that `text` starts with. Only a raw string may span lines.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let quote: &[u8] = match text.first()? {
        b'`' => return Some(memchr(b'`', &text[1..])? + 2),
        b'"' => b"\"",
        _ => b"\\\"",
    };
    let mut at = quote.len();
    while !text.get(at..)?.starts_with(quote) {
        at += match text.get(at)? {
            b'\n' => return None,
            b'\\' => 2,
            _ => 1,
        };
    }
    Some(at + quote.len())
}

/// `text` with each range replaced. The ranges must not overlap. `None` if there are no edits.
pub fn edited(text: &[u8], mut edits: Vec<(Range<usize>, Vec<u8>)>) -> Option<Vec<u8>> {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut copied) = (Vec::new(), 0);
    for (range, replacement) in &edits {
        result.extend_from_slice(text.get(copied..range.start)?);
        result.extend_from_slice(replacement);
        copied = range.end;
    }
    (!edits.is_empty()).then(|| [&result, &text[copied..]].concat())
}
