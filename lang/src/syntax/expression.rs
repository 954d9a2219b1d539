//! Parses values, keys and assignments.

use nom::Parser as _;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, digit1, one_of};
use nom::combinator::{opt, recognize, verify};
use nom::multi::many0;
use nom::sequence::preceded;

use super::ast::{Assignment, Change, Expr, ExprKind, Function, Name};
use super::parser::{MAX_NESTING, Parsed, Parser, fatal, gap, is_word_char, word};
use crate::{Diagnostic, Spanned, Value};

const FUNCTIONS: [(&str, Function); 4] = [
    ("file", Function::File),
    ("literal", Function::Literal),
    ("replace", Function::Replace),
    ("yaml", Function::Yaml),
];

impl<'a> Parser<'a> {
    pub(super) fn value(&self, input: &'a str) -> Parsed<'a, Expr> {
        let (rest, kind) = match input.chars().next() {
            Some('"') => return self.string(input),
            Some('[') => {
                let (rest, items) =
                    self.bracketed(input, ['[', ']'], "a value or `]`", |item| self.value(item))?;
                (rest, ExprKind::List(items))
            }
            Some('{') => {
                let entry = |entry| self.assignment(entry);
                let (rest, entries) = self.bracketed(input, ['{', '}'], "a key or `}`", entry)?;
                (rest, ExprKind::Map(entries))
            }
            Some('-' | '0'..='9') => self.number(input)?,
            _ => match word(input)? {
                (rest, "true") => (rest, ExprKind::Constant(true.into())),
                (rest, "false") => (rest, ExprKind::Constant(false.into())),
                (rest, "null") => (rest, ExprKind::Constant(Value::Null)),
                (rest, name) if rest.starts_with('(') => return self.call(input, name, rest),
                _ => return self.reference(input),
            },
        };
        Ok((rest, self.spanned(input, rest, kind)))
    }

    pub(super) fn required_value(&self, input: &'a str) -> Parsed<'a, Expr> {
        self.require(input, "a value", |input| self.value(input))
    }

    fn number(&self, input: &'a str) -> Parsed<'a, ExprKind> {
        let whole = (opt(char('-')), alt((tag("0"), digit1)));
        let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
        let (rest, text) =
            recognize((whole, opt((char('.'), digit1)), opt(exponent))).parse(input)?;
        let end = rest.trim_start_matches(|c| is_word_char(c) || ".:/%".contains(c));
        let written = &input[..input.len() - end.len()];
        let refuse = |message: String| {
            let error = Diagnostic::error(message).at(&self.span(input, end));
            Err(fatal(error.help(format!("quote it: \"{written}\""))))
        };
        let is_integer = !text.contains(['.', 'e', 'E']);
        let is_exact = text.parse::<i64>().is_ok_and(|n| n.unsigned_abs() <= Value::MAX_EXACT);
        match written.parse::<f64>() {
            _ if written == text && is_integer && !is_exact => {
                refuse(format!("Helm would change the digits of {text}, which is above 2^53"))
            }
            Ok(number) if written == text && number.is_finite() => {
                Ok((rest, ExprKind::Constant(Value::number(number))))
            }
            _ => refuse(format!("`{written}` is not a number")),
        }
    }

    fn call(&self, input: &'a str, name: &str, rest: &'a str) -> Parsed<'a, Expr> {
        let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let error = Diagnostic::error(format!("unknown function `{name}`"))
                .at(&self.span(input, rest))
                .note("the functions are `file`, `literal`, `replace` and `yaml`");
            return Err(fatal(error.suggest(name, FUNCTIONS.map(|(known, _)| known))));
        };
        let (rest, argument) = self.nested(rest, || self.required_value(gap(&rest[1..])))?;
        let (rest, _) = self.require(gap(rest), "`)`", char(')'))?;
        self.lookups(input, rest, ExprKind::Call(function, Box::new(argument)))
    }

    pub(super) fn name(&self, input: &'a str) -> Parsed<'a, Spanned<Name>> {
        let is_name = |word: &str| {
            !word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                && !["true", "false", "null"].contains(&word)
        };
        let (rest, name) = verify(word, is_name).parse(input)?;
        Ok((rest, self.spanned(input, rest, name.into())))
    }

    /// `name` or `name.key`.
    pub(super) fn reference(&self, input: &'a str) -> Parsed<'a, Expr> {
        let (rest, name) = self.name(input)?;
        self.lookups(input, rest, ExprKind::Name(name.value))
    }

    fn lookups(&self, start: &'a str, input: &'a str, map: ExprKind) -> Parsed<'a, Expr> {
        let map = self.spanned(start, input, map);
        let (rest, keys) = self.further_keys(input)?;
        if keys.is_empty() {
            return Ok((rest, map));
        }
        Ok((rest, self.spanned(start, rest, ExprKind::Get(Box::new(map), keys))))
    }

    /// A bare word or a string.
    pub(super) fn key(&self, input: &'a str) -> Parsed<'a, Expr> {
        match word(input) {
            Ok((rest, key)) => {
                Ok((rest, self.spanned(input, rest, ExprKind::Constant(key.into()))))
            }
            Err(_) => self.string(input),
        }
    }

    fn further_keys(&self, input: &'a str) -> Parsed<'a, Vec<Expr>> {
        let key = |input| match self.key(input) {
            Err(nom::Err::Error(_)) => Err(fatal(self.expected(input, "a key"))),
            result => result,
        };
        let (rest, keys) = many0(preceded(char('.'), key)).parse(input)?;
        match keys.get(MAX_NESTING - 1) {
            Some(key) => {
                let message = format!("this path has more than {MAX_NESTING} keys");
                Err(fatal(Diagnostic::error(message).at(&key.span)))
            }
            None => Ok((rest, keys)),
        }
    }

    pub(super) fn path(&self, input: &'a str) -> Parsed<'a, Vec<Expr>> {
        let (rest, first) = self.key(input)?;
        let (rest, mut keys) = self.further_keys(rest)?;
        keys.insert(0, first);
        Ok((rest, keys))
    }

    pub(super) fn assignment(&self, input: &'a str) -> Parsed<'a, Assignment> {
        let (rest, path) = self.path(input)?;
        let (rest, sign) =
            self.require(rest, "`=`", |sign| alt((tag("="), tag("+="))).parse(sign))?;
        let (rest, value) = self.required_value(rest)?;
        let change = if sign == "=" { Change::Set(value) } else { Change::Append(value) };
        Ok((rest, Assignment { path, change, span: self.span(input, rest) }))
    }
}
