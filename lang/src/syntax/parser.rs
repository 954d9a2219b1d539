//! What the parsers of statements, values and strings share.

use std::cell::Cell;
use std::sync::Arc;

use nom::branch::alt;
use nom::bytes::complete::{take_till, take_while1};
use nom::character::complete::{char, multispace1};
use nom::combinator::recognize;
use nom::error::{ErrorKind, ParseError};
use nom::multi::many0_count;
use nom::{Err, IResult, Parser as _};

use crate::{Diagnostic, SourceFile, Span, Spanned};

pub(super) const MAX_NESTING: usize = 64;

pub(super) type Parsed<'a, T> = IResult<&'a str, T, Rejection>;

pub(super) enum Rejection {
    /// Some other rule may still match.
    Mismatch,
    Fatal(Box<Diagnostic>),
    /// A bracket or a string has no end, so nothing after it can be parsed.
    Unclosed(Box<Diagnostic>),
}

impl ParseError<&str> for Rejection {
    fn from_error_kind(_: &str, _: ErrorKind) -> Self {
        Self::Mismatch
    }

    fn append(_: &str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub(super) fn fatal(diagnostic: Diagnostic) -> Err<Rejection> {
    Err::Failure(Rejection::Fatal(Box::new(diagnostic)))
}

pub(super) fn unclosed(what: &str, opening: &Span) -> Err<Rejection> {
    let error = Diagnostic::error(format!("this {what} is never closed")).at(opening);
    Err::Failure(Rejection::Unclosed(Box::new(error)))
}

/// The parser of one file. Every input is a tail of the file's text, so its length gives its place.
pub(super) struct Parser<'a> {
    pub file: &'a Arc<SourceFile>,
    depth: Cell<usize>,
}

impl<'a> Parser<'a> {
    pub fn new(file: &'a Arc<SourceFile>) -> Self {
        Self { file, depth: Cell::new(0) }
    }

    pub fn span(&self, from: &str, to: &str) -> Span {
        let end = self.file.text.len();
        Span { file: self.file.clone(), range: end - from.len()..end - to.len() }
    }

    pub fn spanned<T>(&self, from: &str, to: &str, value: T) -> Spanned<T> {
        Spanned { value, span: self.span(from, to) }
    }

    pub fn expected(&self, input: &str, wanted: &str) -> Diagnostic {
        let (rest, found) = match (word(input), input.chars().next()) {
            (Ok((rest, word)), _) => (rest, format!("`{word}`")),
            (_, None) => (input, "the end of the file".into()),
            (_, Some('\n' | '#')) => (input, "the end of the line".into()),
            (_, Some(c)) if c.is_whitespace() || !crate::yaml::is_printable(c) => {
                (&input[c.len_utf8()..], format!("the invisible character U+{:04X}", c as u32))
            }
            (_, Some(c)) => (&input[c.len_utf8()..], format!("`{c}`")),
        };
        let error = Diagnostic::error(format!("expected {wanted}, found {found}"))
            .at(&self.span(input, rest));
        match input.chars().next() {
            Some('\'' | '“' | '”' | '‘') => {
                error.help("strings take straight double quotes: \"text\"")
            }
            Some(':') => error.help("write `key = value`"),
            Some('|') => error.help("there is no `||`: write `name in [a, b]`, or two `when`s"),
            Some('/') if input.starts_with("//") => error.help("comments start with `#`"),
            Some(c) if c.is_alphabetic() && !c.is_ascii() || c == '/' => {
                error.help("quote a key that holds more than ASCII letters, digits, `_` and `-`")
            }
            _ => error,
        }
    }

    /// The error for a rule that rejected `input`.
    pub fn diagnose(&self, input: &str, rejection: Err<Rejection>) -> Diagnostic {
        match rejection {
            Err::Failure(Rejection::Fatal(error) | Rejection::Unclosed(error)) => *error,
            _ => self.expected(input, "something else"),
        }
    }

    /// Skips spaces, and makes a mismatch final.
    pub fn require<T>(
        &self,
        input: &'a str,
        wanted: &str,
        mut rule: impl FnMut(&'a str) -> Parsed<'a, T>,
    ) -> Parsed<'a, T> {
        let input = spaces(input);
        match rule(input) {
            Err(Err::Error(_)) => Err(fatal(self.expected(input, wanted))),
            result => result,
        }
    }

    pub fn nested<T>(&self, input: &str, rule: impl FnOnce() -> Parsed<'a, T>) -> Parsed<'a, T> {
        if self.depth.get() == MAX_NESTING {
            let message = format!("this nests more than {MAX_NESTING} levels deep");
            return Err(fatal(Diagnostic::error(message).at(&self.span(input, input))));
        }
        self.depth.update(|depth| depth + 1);
        let result = rule();
        self.depth.update(|depth| depth - 1);
        result
    }

    /// Items between brackets, each ended by a comma or a newline.
    pub fn bracketed<T>(
        &self,
        input: &'a str,
        [open, close]: [char; 2],
        wanted: &str,
        mut item: impl FnMut(&'a str) -> Parsed<'a, T>,
    ) -> Parsed<'a, Vec<T>> {
        let (inside, _) = char(open)(input)?;
        self.nested(input, || {
            let (mut rest, mut items) = (gap(inside), Vec::new());
            loop {
                if let Some(rest) = rest.strip_prefix(close) {
                    return Ok((rest, items));
                }
                if rest.is_empty() {
                    return Err(unclosed(&format!("`{open}`"), &self.span(input, inside)));
                }
                let (after, value) = self.require(rest, wanted, &mut item)?;
                items.push(value);
                (rest, ()) = self.separator(after, Some(close))?;
            }
        })
    }

    pub fn separator(&self, input: &'a str, close: Option<char>) -> Parsed<'a, ()> {
        let input = spaces(input);
        match input.chars().next() {
            Some(',') => Ok((gap(&input[1..]), ())),
            None | Some('\n' | '#') => Ok((gap(input), ())),
            next if next == close => Ok((input, ())),
            _ => Err(fatal(self.expected(input, "a comma or a new line"))),
        }
    }
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub(super) fn word(input: &str) -> Parsed<'_, &str> {
    take_while1(is_word_char)(input)
}

/// What follows `keyword`, if that is the next word on the line.
pub(super) fn after_keyword<'a>(input: &'a str, keyword: &str) -> Option<&'a str> {
    word(spaces(input)).ok().filter(|(_, found)| *found == keyword).map(|(rest, _)| rest)
}

pub(super) fn comment(input: &str) -> Parsed<'_, &str> {
    recognize((char('#'), take_till(|c| c == '\n'))).parse(input)
}

pub(super) fn spaces(input: &str) -> &str {
    input.trim_start_matches([' ', '\t'])
}

/// Skips spaces, newlines and comments.
pub(super) fn gap(input: &str) -> &str {
    many0_count(alt((multispace1, comment))).parse(input).map_or(input, |(rest, _)| rest)
}
