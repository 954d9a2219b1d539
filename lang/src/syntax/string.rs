//! Parses strings: escapes, `${...}` and the `"""` form.

use nom::Parser as _;
use nom::bytes::complete::{tag, take_while_m_n};
use nom::character::complete::char;
use nom::combinator::map_opt;
use nom::sequence::preceded;

use super::ast::{Expr, ExprKind, Part};
use super::parser::{Parsed, Parser, fatal, spaces, unclosed};
use crate::{Diagnostic, Value};

const TRIPLE: &str = "\"\"\"";

impl<'a> Parser<'a> {
    pub(super) fn string(&self, input: &'a str) -> Parsed<'a, Expr> {
        let (rest, parts) = match input.strip_prefix(TRIPLE) {
            Some(inside) => self.long_string(input, inside)?,
            None => self.parts(input, char('"')(input)?.0, "\"", 0)?,
        };
        let kind = match parts.as_slice() {
            [Part::Text(text)] => ExprKind::Constant(Value::text_or_secret_ref(text)),
            _ => ExprKind::Template(parts),
        };
        Ok((rest, self.spanned(input, rest, kind)))
    }

    /// Leaves out a blank first line, and the indentation that the other lines share.
    fn long_string(&self, start: &'a str, inside: &'a str) -> Parsed<'a, Vec<Part>> {
        let Some(inside) = spaces(inside).strip_prefix('\n') else {
            return self.parts(start, inside, TRIPLE, 0);
        };
        let lines = inside[..closing_quotes(inside)].split_inclusive('\n');
        let indents: Vec<&str> = lines
            .filter(|line| spaces(line) != "\n")
            .map(|line| &line[..line.len() - spaces(line).len()])
            .collect();
        let shared = indents.iter().min_by_key(|indent| indent.len()).unwrap_or(&"");
        if !indents.iter().all(|indent| indent.starts_with(shared)) {
            let error = Diagnostic::error("this string is indented with both tabs and spaces");
            let error = error.at(&self.span(start, &start[TRIPLE.len()..]));
            return Err(fatal(error.help("indent all its lines with one of them")));
        }
        self.parts(start, unindent(inside, shared.len()), TRIPLE, shared.len())
    }

    fn parts(
        &self,
        start: &'a str,
        mut rest: &'a str,
        quotes: &str,
        indent: usize,
    ) -> Parsed<'a, Vec<Part>> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        loop {
            if let Some(rest) = rest.strip_prefix(quotes) {
                parts.push(Part::Text(text));
                return Ok((rest, parts));
            }
            if rest.starts_with("${") {
                let (after, value) = self.interpolation(rest)?;
                parts.extend([Part::Text(std::mem::take(&mut text)), Part::Value(value)]);
                rest = after;
                continue;
            }
            let blanks = &rest[..rest.len() - spaces(rest).len()];
            if !blanks.is_empty() {
                rest = spaces(rest);
                // Editors add and strip spaces at the end of a line unseen.
                text.push_str(if rest.starts_with('\n') { "" } else { blanks });
                continue;
            }
            let (after, c) = match rest.chars().next() {
                Some('\\') => self.escape(rest)?,
                Some('\n') if quotes == TRIPLE => (unindent(&rest[1..], indent), '\n'),
                None | Some('\n') => {
                    return Err(unclosed("string", &self.span(start, &start[quotes.len()..])));
                }
                Some(c) => (&rest[c.len_utf8()..], c),
            };
            text.push(c);
            rest = after;
        }
    }

    fn interpolation(&self, input: &'a str) -> Parsed<'a, Expr> {
        self.nested(input, || {
            let inside = spaces(&input[2..]);
            let (rest, value) = match self.reference(inside) {
                Err(nom::Err::Error(_)) => (inside, None),
                result => result.map(|(rest, value)| (spaces(rest), Some(value)))?,
            };
            let wanted = if value.is_some() { "`}`" } else { "a name" };
            rest.strip_prefix('}').zip(value).ok_or_else(|| {
                let mut error = self.expected(rest, wanted);
                error.help = vec![r"`${...}` holds a name; for the text `${`, write `\${`".into()];
                fatal(error)
            })
        })
    }

    fn escape(&self, input: &'a str) -> Parsed<'a, char> {
        let letter = input[1..].chars().next();
        let rest = &input[1 + letter.map_or(0, char::len_utf8)..];
        let escaped = match letter {
            Some(c @ ('"' | '\\' | '/' | '$')) => Some((rest, c)),
            Some('n') => Some((rest, '\n')),
            Some('t') => Some((rest, '\t')),
            Some('r') => Some((rest, '\r')),
            Some('b') => Some((rest, '\u{8}')),
            Some('f') => Some((rest, '\u{c}')),
            _ => unicode_escape(input),
        };
        escaped.ok_or_else(|| {
            let help =
                r#"write `\\` for a backslash; the others are \" \$ \/ \b \f \n \r \t \uXXXX"#;
            fatal(Diagnostic::error("invalid escape").at(&self.span(input, rest)).help(help))
        })
    }
}

fn unicode_escape(input: &str) -> Option<(&str, char)> {
    fn unit(input: &str) -> Parsed<'_, u16> {
        let digits = take_while_m_n(4, 4, |c: char| c.is_ascii_hexdigit());
        map_opt(preceded(tag(r"\u"), digits), |hex| u16::from_str_radix(hex, 16).ok()).parse(input)
    }
    let (rest, first) = unit(input).ok()?;
    if let Some(c) = char::from_u32(first.into()) {
        return Some((rest, c));
    }
    let (rest, second) = unit(rest).ok()?;
    Some((rest, char::decode_utf16([first, second]).next()?.ok()?))
}

fn closing_quotes(text: &str) -> usize {
    let mut at = 0;
    while at < text.len() && !text.as_bytes()[at..].starts_with(TRIPLE.as_bytes()) {
        at += if text.as_bytes()[at] == b'\\' { 2 } else { 1 };
    }
    (at + TRIPLE.len()).min(text.len())
}

fn unindent(line: &str, indent: usize) -> &str {
    &line[indent.min(line.len() - spaces(line).len())..]
}
