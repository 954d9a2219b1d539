//! Recognises the plain block YAML that generators write CRD schemas in, without building it.
//!
//! It never accepts what Helm refuses. It refuses much that Helm accepts, such as anchors and tags.

use memchr::{memchr, memchr2, memchr3};

/// Helm's parser looks no further than 1,024 characters for the colon after a key.
const LONGEST_KEY: usize = 1000;

/// Whether `text` is a map that Helm can read, and whose meaning nothing around it depends on.
pub fn is_block_map(text: &[u8]) -> bool {
    let mut reader = Reader { rest: text, open: Vec::new(), awaits_value: true };
    is_printable(text) && reader.document().is_some()
}

#[derive(Clone, Copy, PartialEq)]
enum Collection {
    Map,
    List,
}

/// Each method gives `None` for text that it does not recognise.
struct Reader<'a> {
    rest: &'a [u8],
    /// The collections around the current line, each with its column.
    open: Vec<(usize, Collection)>,
    /// The last key or dash had nothing after it.
    awaits_value: bool,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Option<()> {
        while let Some((column, content)) = self.line_deeper_than(None) {
            if !matches!(content, [] | [b'#', ..]) {
                self.node(column, content)?;
            }
        }
        (self.open.first()?.1 == Collection::Map).then_some(())
    }

    /// Takes the next line, as its indentation and the rest, if it is blank or deeper than `column`.
    fn line_deeper_than(&mut self, column: Option<usize>) -> Option<(usize, &'a [u8])> {
        let indent = spaces(self.rest);
        let line = &self.rest[indent..];
        let end = memchr(b'\n', line).unwrap_or(line.len());
        if self.rest.is_empty() || (end > 0 && Some(indent) <= column) {
            return None;
        }
        self.rest = line.get(end + 1..).unwrap_or_default();
        Some((indent, &line[..end]))
    }

    fn node(&mut self, mut column: usize, mut content: &'a [u8]) -> Option<()> {
        while let [b'-'] | [b'-', b' ', ..] = content {
            self.enter(column, Collection::List)?;
            let width = 1 + spaces(&content[1..]);
            (column, content) = (column + width, &content[width..]);
        }
        if let Some(value) = after_key(content) {
            self.enter(column, Collection::Map)?;
            (column, content) = (column + content.len() - value.len(), &value[spaces(value)..]);
        }
        let parent = self.open.last()?.0;
        if content.is_empty() {
            return Some(());
        } else if !std::mem::take(&mut self.awaits_value) || column <= parent {
            return None;
        }
        self.scalar(parent, content)
    }

    /// Starts an entry of a collection at `column`: a new collection, or one that is open.
    fn enter(&mut self, column: usize, kind: Collection) -> Option<()> {
        let starts = self.open.last().is_none_or(|&(parent, parent_kind)| {
            let is_flush_list = (parent_kind, kind) == (Collection::Map, Collection::List);
            self.awaits_value && (column > parent || (column == parent && is_flush_list))
        });
        self.awaits_value = true;
        if starts {
            self.open.push((column, kind));
            return Some(());
        }
        while *self.open.last()? != (column, kind) {
            let closed = self.open.pop()?;
            if closed.0 < column || closed == (column, Collection::Map) {
                return None;
            }
        }
        Some(())
    }

    fn scalar(&mut self, parent: usize, content: &'a [u8]) -> Option<()> {
        match content {
            [b'|' | b'>', header @ ..] => self.block_scalar(parent, header),
            [quote @ (b'"' | b'\''), line @ ..] => self.quoted(parent, *quote, line),
            [b'[', items @ .., b']'] => is_simple_list(items).then_some(()),
            b"{}" => Some(()),
            _ if starts_plain(content) => self.plain(parent, content),
            _ => None,
        }
    }

    fn block_scalar(&mut self, parent: usize, header: &[u8]) -> Option<()> {
        let mut depth = match header {
            [] | [b'-' | b'+'] => None,
            [step @ b'1'..=b'9'] | [step @ b'1'..=b'9', b'-' | b'+'] => {
                Some(parent + usize::from(step - b'0'))
            }
            _ => return None,
        };
        while let Some((indent, content)) = self.line_deeper_than(Some(parent)) {
            match (depth, content) {
                (None, []) if indent == 0 => {}
                (None, [] | [b'\t', ..]) => return None,
                (None, _) => depth = Some(indent),
                (Some(depth), [_, ..]) if indent < depth => return None,
                _ => {}
            }
        }
        Some(())
    }

    fn quoted(&mut self, parent: usize, quote: u8, mut line: &'a [u8]) -> Option<()> {
        loop {
            match after_closing(quote, line)? {
                Some(rest) => return (spaces(rest) == rest.len()).then_some(()),
                None => line = self.line_deeper_than(Some(parent))?.1,
            }
        }
    }

    fn plain(&mut self, parent: usize, mut line: &'a [u8]) -> Option<()> {
        while plain_length(line) == line.len() {
            match self.line_deeper_than(Some(parent)) {
                Some((_, next)) => line = next,
                None => return Some(()),
            }
        }
        None
    }
}

/// From `at` to the end of its line, with the line break.
pub fn line_at(text: &[u8], at: usize) -> &[u8] {
    let rest = &text[at..];
    memchr(b'\n', rest).map_or(rest, |end| &rest[..=end])
}

/// How many spaces `text` starts with.
pub fn spaces(text: &[u8]) -> usize {
    let words = text.as_chunks::<8>().0.iter().take_while(|word| **word == [b' '; 8]).count();
    8 * words + text[8 * words..].iter().take_while(|byte| **byte == b' ').count()
}

/// What follows the colon, if the line starts with a key.
fn after_key(line: &[u8]) -> Option<&[u8]> {
    let rest = match line {
        [quote @ (b'"' | b'\''), rest @ ..] => after_closing(*quote, rest)??,
        _ if starts_plain(line) => {
            let (key, rest) = line.split_at(plain_length(line));
            // JSON has no null key.
            (!key.trim_ascii_end().eq_ignore_ascii_case(b"null")).then_some(rest)?
        }
        _ => return None,
    };
    let value = rest.strip_prefix(b":").filter(|value| matches!(value, [] | [b' ', ..]))?;
    (line.len() - rest.len() < LONGEST_KEY).then_some(value)
}

/// Whether a plain scalar may start so.
/// It leaves out YAML's indicators, `<<` and `~`, and `.inf` and `.nan`, which JSON cannot hold.
fn starts_plain(text: &[u8]) -> bool {
    let number = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let starts = |word: &[u8]| number.get(..4).is_some_and(|it| it.eq_ignore_ascii_case(word));
    match text {
        [first, ..] if first.is_ascii_alphabetic() => true,
        [] | [b'-'] | [b'-', b' ', ..] => false,
        [first, ..] => {
            !b"?:,[]{}#&*!|>'\"%@`<~".contains(first) && !starts(b".inf") && !starts(b".nan")
        }
    }
}

/// How much of the line is plain text: up to a colon that would end a key, a comment or a tab.
fn plain_length(line: &[u8]) -> usize {
    let mut at = 0;
    while let Some(distance) = memchr3(b':', b'#', b'\t', &line[at..]) {
        at += distance;
        match line[at..] {
            [b':', next, ..] if next != b' ' => at += 1,
            [b'#', ..] if at > 0 && line[at - 1] != b' ' => at += 1,
            _ => return at,
        }
    }
    line.len()
}

/// What follows the closing quote; within that, `None` if the string goes on in the next line.
fn after_closing(quote: u8, mut line: &[u8]) -> Option<Option<&[u8]>> {
    let escape = if quote == b'"' { b'\\' } else { quote };
    while let Some(at) = memchr2(quote, escape, line) {
        line = match &line[at..] {
            [b'\\'] => return Some(None),
            [b'\'', b'\'', rest @ ..] => rest,
            [b'\\', letter, rest @ ..] if b"0abtnvfre \"\\N_LP".contains(letter) => rest,
            [b'\\', b'x', rest @ ..] => after_code_point(rest, 2)?,
            [b'\\', b'u', rest @ ..] => after_code_point(rest, 4)?,
            [b'\\', b'U', rest @ ..] => after_code_point(rest, 8)?,
            [b'\\', ..] | [] => return None,
            [_, rest @ ..] => return Some(Some(rest)),
        };
    }
    Some(None)
}

fn after_code_point(text: &[u8], length: usize) -> Option<&[u8]> {
    let (digits, rest) = text.split_at_checked(length)?;
    let add = |code: u32, digit: &u8| Some(code << 4 | char::from(*digit).to_digit(16)?);
    char::from_u32(digits.iter().try_fold(0, add)?).map(|_| rest)
}

/// Whether these are words, bare or in double quotes, with commas between them.
fn is_simple_list(items: &[u8]) -> bool {
    let is_word = |item: &[u8]| {
        let word = item.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(item);
        word.first().is_some_and(u8::is_ascii_alphanumeric)
            && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(byte))
    };
    spaces(items) == items.len()
        || items.split(|byte| *byte == b',').map(<[u8]>::trim_ascii).all(is_word)
}

/// Whether it is UTF-8 with no control character, and no line break but `\n`.
pub fn is_printable(text: &[u8]) -> bool {
    let is_usual = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    let Ok(decoded) = str::from_utf8(text) else { return false };
    // Without an early exit, so that each chunk is checked with vector instructions.
    let is_all_usual = |chunk: &[u8]| chunk.iter().fold(true, |all, byte| all & is_usual(*byte));
    let mut unusual = text.chunks(64).enumerate().filter(|(_, chunk)| !is_all_usual(chunk));
    unusual.all(|(index, chunk)| {
        let starts = index * 64..index * 64 + chunk.len();
        starts.filter_map(|at| decoded.get(at..)?.chars().next()).all(|c| {
            let is_special =
                matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
            matches!(c, '\n' | '\t') || !(c.is_control() || is_special)
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::*;

    #[test]
    fn what_generators_write_is_recognised() {
        let text = "a:\n  description: |-\n    One: {\n\n      \ttwo é\n  enum:\n  - \"\"\n  - -1\n  - - x\n# note\n  \
            rules:\n    - rule: 'it''s\n        long'\n      message: plain text,\n        and more\n  'y': {}\n  \
            b: \"\\u00e9\\\n    c\"\n  required: [a, \"b\"]\n  next:\n    On its own line.\n  c: |2-\n       x\n";
        assert!(is_block_map(text.as_bytes()));
    }

    /// serde_yaml runs a translation of libyaml, as Helm does.
    #[test]
    fn nothing_is_recognised_that_libyaml_refuses() {
        let pieces = [
            "a: ", "b:", "c:", "- ", "-", "x", "x y", "|", ">-", "|2", "'", "\"", "''", "\\", "#",
            " #", ":", " ", "\t", "[", "]", "{}", "[a, b]", "&a ", "*a", "? ", "\\q", "\\ud800",
            "\u{1}",
        ];
        let piece = prop_oneof![
            prop::sample::select(pieces[..6].to_vec()),
            prop::sample::select(pieces.to_vec())
        ];
        let line = (1..5_usize, prop::collection::vec(piece, 0..4));
        let recognised = std::cell::Cell::new(0);
        let config =
            ProptestConfig { cases: 40_000, failure_persistence: None, ..Default::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRunner::deterministic().new_rng());
        let result = runner.run(&prop::collection::vec(line, 1..4), |lines| {
            let lines =
                lines.iter().map(|(indent, pieces)| format!("{:indent$}{}\n", "", pieces.concat()));
            let block = format!(" first:\n{}", lines.collect::<String>());
            if is_block_map(block.as_bytes()) {
                recognised.set(recognised.get() + 1);
                let parsed = serde_yaml::from_str::<serde_json::Value>(&format!(
                    "schema:\n{block}last: 1\n"
                ));
                prop_assert_eq!(
                    parsed.ok().map(|it| it["last"].clone()),
                    Some(1.into()),
                    "{}",
                    block
                );
            }
            Ok(())
        });
        result.unwrap();
        assert!(recognised.get() > 2000, "{recognised:?}");
    }
}
