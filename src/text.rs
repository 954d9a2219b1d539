//! Small pieces of wording, and ways to read text, that several modules share.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;

use tierup_lang::{Diagnostic, Value, syntax};

/// A regular expression that never changes, compiled on first use.
macro_rules! regex {
    ($source:expr) => {{
        use std::sync::LazyLock;
        static REGEX: LazyLock<regex_lite::Regex> = LazyLock::new(|| crate::text::pattern($source));
        &*REGEX
    }};
}
pub(crate) use regex;

pub fn pattern(source: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(source).expect("a fixed pattern is valid")
}

/// The diagnostic, with `context: ` before its message.
pub fn prefixed(context: impl Display, diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("{context}: {}", diagnostic.message), ..diagnostic }
}

/// `1 level`, `2 levels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `most` items, then how many were left out.
pub fn first_few(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A string or a number, as a template would print it.
pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Int(_) | Value::Float(_) => Some(syntax::inline(value)),
        _ => value.as_str().map(Into::into),
    }
}

/// The value and all that it holds, in the order that they are written.
pub fn descendants(value: &Value) -> Vec<&Value> {
    let inner = value.items().iter().chain(value.entries().map(|(_, inner)| inner));
    [value].into_iter().chain(inner.flat_map(descendants)).collect()
}

/// Every string and number within.
pub fn leaves(value: &Value) -> Vec<String> {
    descendants(value).into_iter().filter_map(text_of).collect()
}

/// One line of text from outside. Control characters could rewrite a terminal or end the line.
pub fn printable(text: &str) -> String {
    let is_unsafe =
        |c: char| (c.is_control() && c != '\t') || ('\u{2028}'..='\u{202e}').contains(&c);
    let mut line = String::with_capacity(text.len());
    text.chars()
        .for_each(|c| if is_unsafe(c) { line.extend(c.escape_default()) } else { line.push(c) });
    line
}

/// The same for several lines.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// The last check on all output: spells control characters as JSON does, so JSON keeps its meaning.
/// White space stays, and with `colour` so do the sequences that set a colour or a weight.
pub fn without_controls(text: &str, colour: bool) -> Cow<'_, str> {
    let is_style = |at: usize| {
        let rest = text[at..].strip_prefix("\x1b[").unwrap_or_default();
        let (code, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        rest.starts_with('m') && matches!(code.parse(), Ok(0..=2 | 31..=36 | 91..=96))
    };
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}');
    let (mut safe, mut done) = (String::new(), 0);
    for (at, control) in text.match_indices(is_unsafe).filter(|(at, _)| !(colour && is_style(*at)))
    {
        safe += &text[done..at];
        safe.extend(control.chars().map(|c| format!("\\u{:04x}", u32::from(c))));
        done = at + control.len();
    }
    if done == 0 { text.into() } else { (safe + &text[done..]).into() }
}

/// Text that stays text in a Markdown paragraph or table cell.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\`*_[]<>|&~#$!@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

/// Safe in a file name, and plain to helmfile and Helm.
pub fn slug(text: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    text.chars().take(80).map(plain).collect::<String>().trim_matches(['-', '.']).into()
}

/// As one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into()
}

/// Groups the items by their keys, in the order in which each key first appears.
pub fn grouped<K: Clone + Eq + Hash, T>(
    items: impl IntoIterator<Item = (K, T)>,
) -> Vec<(K, Vec<T>)> {
    let (mut groups, mut positions) = (Vec::<(K, Vec<T>)>::new(), HashMap::new());
    for (key, item) in items {
        let position = *positions.entry(key.clone()).or_insert(groups.len());
        groups.extend((position == groups.len()).then(|| (key, Vec::new())));
        groups[position].1.push(item);
    }
    groups
}
