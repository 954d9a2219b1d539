//! Parses statements. Which may stand where is checked later, so that all such errors are found.

use std::sync::Arc;

use nom::Parser as _;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::char;
use nom::combinator::value;

use super::ast::{
    Assignment, Body, Change, Comparison, Expr, Role, Statement, StatementKind, Test,
};
use super::parser::{Parsed, Parser, Rejection, after_keyword, fatal, gap, spaces, word};
use crate::fields::RELEASE_FIELDS;
use crate::{Diagnostic, Error, Result, Spanned, nearest};

const KEYWORDS: [&str; 15] = [
    "amend",
    "bundle",
    "component",
    "drop",
    "for",
    "import",
    "let",
    "namespace",
    "param",
    "release",
    "required",
    "target",
    "unset",
    "when",
    "with",
];

impl<'a> Parser<'a> {
    pub(super) fn statements(&self) -> Result<Body> {
        if let Some(at) = self.file.text.find('\r') {
            let error = Diagnostic::error("this carriage return has no line feed after it");
            let span = self.span(&self.file.text[at..], &self.file.text[at..]);
            return Err(error.at(&span).help("save the file with LF or CRLF line endings").into());
        }
        let (mut body, mut errors) = (Vec::new(), Vec::new());
        let mut rest = gap(&self.file.text);
        // After an error, a `}` may close a block whose start was skipped.
        while !rest.is_empty() && (errors.is_empty() || !rest.starts_with('}')) {
            let parsed = self.require(rest, "a statement", |input| self.statement(input));
            let parsed =
                parsed.and_then(|(after, item)| Ok((self.separator(after, None)?.0, item)));
            match parsed {
                Ok((after, statement)) => {
                    body.push(statement);
                    rest = after;
                }
                Err(rejection) => {
                    let is_unclosed =
                        matches!(rejection, nom::Err::Failure(Rejection::Unclosed(_)));
                    let error = self.diagnose(rest, rejection);
                    let tail = &self.file.text[error.labels[0].0.range.start..];
                    rest = if is_unclosed { "" } else { next_unindented_statement(tail) };
                    errors.push(error);
                }
            }
        }
        Error::unless_empty(errors).map(|()| body)
    }

    fn statement(&self, input: &'a str) -> Parsed<'a, Arc<Statement>> {
        use StatementKind::{Assign, Block, Import, Let, Param};
        let (after_head, kind) = match word(input) {
            Ok((rest, keyword)) if is_keyword(keyword, rest) => self.head(input, keyword, rest)?,
            _ => self.assignment(input).map(|(rest, parsed)| (rest, Assign(Arc::new(parsed))))?,
        };
        let (rest, body) = match kind {
            Import(_) | Param { .. } | Let { .. } | Assign(_) | Block { role: Role::Drop, .. } => {
                (after_head, Body::new())
            }
            _ => self.body(after_head)?,
        };
        let (head, span) = (self.span(input, after_head), self.span(input, rest));
        Ok((rest, Arc::new(Statement { kind, body, head, span })))
    }

    /// Parses a statement from after its keyword up to its body.
    fn head(&self, start: &'a str, keyword: &str, input: &'a str) -> Parsed<'a, StatementKind> {
        match keyword {
            "import" => self.import(input),
            "param" => self.param(input, false),
            "required" => match after_keyword(input, "param") {
                Some(rest) => self.param(rest, true),
                None => Err(fatal(self.expected(spaces(input), "`param`"))),
            },
            "let" => {
                let (rest, name) = self.require(input, "a name", |input| self.name(input))?;
                let (rest, _) = self.require(rest, "`=`", char('='))?;
                let (rest, value) = self.required_value(rest)?;
                Ok((rest, StatementKind::Let { name, value: Arc::new(value) }))
            }
            "unset" => {
                let (rest, path) = self.require(input, "a path", |input| self.path(input))?;
                let (change, span) = (Change::Unset, self.span(start, rest));
                Ok((rest, StatementKind::Assign(Arc::new(Assignment { path, change, span }))))
            }
            "bundle" => Ok((input, StatementKind::Bundle)),
            "target" => {
                self.block_name(input).map(|(rest, name)| (rest, StatementKind::Target { name }))
            }
            "when" => self.when(input),
            "with" => {
                self.block_name(input).map(|(rest, name)| (rest, StatementKind::With { name }))
            }
            "for" => {
                let (rest, name) = self.require(input, "a name", |input| self.name(input))?;
                let rest = after_keyword(rest, "in")
                    .ok_or_else(|| fatal(self.expected(spaces(rest), "`in`")))?;
                let (rest, list) = self.required_value(rest)?;
                Ok((rest, StatementKind::For { variable: name.value, list }))
            }
            "component" => self.block(Role::Component, input),
            "release" => self.block(Role::Release, input),
            "amend" => self.block(Role::Amend, input),
            "namespace" => self.block(Role::Namespace, input),
            "drop" => self.block(Role::Drop, input),
            _ => {
                let error = Diagnostic::error(format!("unknown statement `{keyword}`"));
                Err(fatal(error.at(&self.span(start, input)).suggest(keyword, KEYWORDS)))
            }
        }
    }

    fn block(&self, role: Role, input: &'a str) -> Parsed<'a, StatementKind> {
        let (rest, name) = self.block_name(input)?;
        if role == Role::Amend && rest.starts_with(['*', '?']) {
            let error = Diagnostic::error("a glob must be quoted")
                .at(&self.span(spaces(input), &rest[1..]));
            return Err(fatal(error.help("write it as in `amend \"app-*\"`")));
        }
        let (rest, from) = match after_keyword(rest, "from").filter(|_| role == Role::Release) {
            Some(rest) => self.block_name(rest).map(|(rest, from)| (rest, Some(from)))?,
            None => (rest, None),
        };
        Ok((rest, StatementKind::Block { role, name, from }))
    }

    fn body(&self, input: &'a str) -> Parsed<'a, Body> {
        self.require(input, "`{`", |input| {
            self.bracketed(input, ['{', '}'], "a statement or `}`", |item| self.statement(item))
        })
    }

    fn block_name(&self, input: &'a str) -> Parsed<'a, Expr> {
        self.require(input, "a name", |input| self.key(input))
    }

    fn import(&self, input: &'a str) -> Parsed<'a, StatementKind> {
        let (rest, path) = self.require(input, "a quoted path", |input| self.string(input))?;
        let Some(text) = path.fixed_text() else {
            let error = Diagnostic::error("an import cannot hold `${...}`").at(&path.span);
            return Err(fatal(error.help("import every file, and use `when` inside them")));
        };
        Ok((rest, StatementKind::Import(Spanned { value: text.into(), span: path.span.clone() })))
    }

    fn param(&self, input: &'a str, is_required: bool) -> Parsed<'a, StatementKind> {
        let value_after = |marker: Option<&'a str>, rest| match marker {
            Some(rest) => self.required_value(rest).map(|(rest, value)| (rest, Some(value))),
            None => Ok((rest, None)),
        };
        let (rest, name) = self.require(input, "a name", |input| self.name(input))?;
        let (rest, choices) = value_after(after_keyword(rest, "in"), rest)?;
        let (rest, default) = value_after(spaces(rest).strip_prefix('='), rest)?;
        if let Some(default) = default.as_ref().filter(|_| is_required) {
            let error = Diagnostic::error("a required param has no default").at(&default.span);
            return Err(fatal(error.help("remove the default, or the word `required`")));
        }
        Ok((rest, StatementKind::Param { name, choices, default, is_required }))
    }

    fn when(&self, mut input: &'a str) -> Parsed<'a, StatementKind> {
        let mut tests = Vec::new();
        loop {
            let (rest, subject) = self.require(input, "a param", |input| self.reference(input))?;
            let (rest, comparison) = self.require(rest, "`==`, `!=` or `in`", comparison)?;
            let (rest, constant) = self.required_value(rest)?;
            tests.push(Test { subject, comparison, constant });
            match gap(rest).strip_prefix("&&") {
                Some(more) => input = gap(more),
                None => return Ok((rest, StatementKind::When { tests })),
            }
        }
    }
}

fn comparison(input: &str) -> Parsed<'_, Comparison> {
    if let Some(rest) = after_keyword(input, "in") {
        return Ok((rest, Comparison::In));
    }
    alt((value(Comparison::Equal, tag("==")), value(Comparison::Unequal, tag("!=")))).parse(input)
}

/// A keyword or a misspelt one. Before `=` or `.`, any word is a key.
fn is_keyword(first: &str, rest: &str) -> bool {
    !spaces(rest).starts_with(['=', '+', '.', ':'])
        && (KEYWORDS.contains(&first)
            || !RELEASE_FIELDS.contains(&first) && nearest(first, KEYWORDS).is_some())
}

fn next_unindented_statement(text: &str) -> &str {
    let mut lines = text.match_indices('\n').map(|(at, _)| &text[at + 1..]);
    lines.find(|line| word(line).is_ok_and(|(_, first)| KEYWORDS.contains(&first))).unwrap_or("")
}
