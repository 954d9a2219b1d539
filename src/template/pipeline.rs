//! Reads the pipeline of one action. It takes any tokens, and skips those that make no sense.

use std::rc::Rc;

use super::actions::{Kind, Token};

/// The most that blocks, parentheses or pipes may nest.
pub(super) const MAX_NESTING: usize = 48;

/// A pipeline, or a part of one. `a | f b` is the call `f b a`.
pub enum Expression {
    Dot,
    /// With its `$`.
    Variable(Rc<str>),
    /// A string without its quotes, or a number.
    Literal(Rc<str>),
    Fields(Box<Expression>, Vec<Rc<str>>),
    /// A function and its arguments. The name is empty for a method, such as `.Files.Get`,
    /// which is then the first argument.
    Call(Rc<str>, Vec<Expression>),
    /// `$a := value` or `$a, $b := value`, or the same with `=`.
    Binding {
        variables: Vec<Rc<str>>,
        declares: bool,
        value: Box<Expression>,
    },
    /// Nested too deeply to be read.
    TooDeep,
}

impl Expression {
    pub(super) fn parse(mut tokens: &[Token]) -> Self {
        pipeline(&mut tokens, 0)
    }

    fn method(parts: Vec<Self>) -> Self {
        Self::Call("".into(), parts)
    }

    fn with_fields<'a>(self, names: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.filter(|name| !name.is_empty()).map(Rc::from).collect();
        if names.is_empty() { self } else { Self::Fields(self.into(), names) }
    }
}

/// Takes tokens up to and with the `)` that ends the pipeline.
fn pipeline(tokens: &mut &[Token], mut depth: usize) -> Expression {
    let binding = binding(tokens);
    let (mut piped, mut parts) = (None, Vec::new());
    while let Some(token) = tokens.split_off_first() {
        if depth > MAX_NESTING {
            *tokens = &[];
            return Expression::TooDeep;
        }
        match token.kind {
            Kind::Sign(b')') => break,
            Kind::Sign(b'|') => {
                piped = Some(command(std::mem::take(&mut parts), piped));
                depth += 1;
            }
            Kind::Sign(b'(') => parts.push(parenthesised(tokens, depth)),
            Kind::Sign(_) => {}
            Kind::Quoted => parts.push(Expression::Literal(unquoted(token))),
            Kind::Word => parts.push(word(token, tokens.first())),
        }
    }
    let value = command(parts, piped);
    match binding {
        Some((variables, declares)) => {
            Expression::Binding { variables, declares, value: value.into() }
        }
        None => value,
    }
}

/// Takes what follows a `(`, with the fields in `(...).a.b`.
fn parenthesised(tokens: &mut &[Token], depth: usize) -> Expression {
    let before = *tokens;
    let inner = pipeline(tokens, depth + 1);
    let end = before[..before.len() - tokens.len()].last().map(|closing| closing.range.end);
    match tokens.split_first() {
        Some((next, rest)) if Some(next.range.start) == end && next.text.starts_with(b".") => {
            *tokens = rest;
            inner.with_fields(text_of(next).split('.'))
        }
        _ => inner,
    }
}

/// Takes `$a, $b :=` or the like. Gives the variables, and whether it declares them.
fn binding(tokens: &mut &[Token]) -> Option<(Vec<Rc<str>>, bool)> {
    let is_variable = |token: &&Token| token.text.starts_with(b"$");
    let length = tokens.iter().take_while(|token| is_variable(token) || token.text == b",").count();
    let (declares, rest) = match &tokens[length..] {
        [colon, equals, rest @ ..] if colon.text == b":" && equals.text == b"=" => (true, rest),
        [equals, rest @ ..] if equals.text == b"=" => (false, rest),
        _ => return None,
    };
    let variables = tokens[..length].iter().filter(is_variable).map(|token| text_of(token).into());
    let variables = variables.collect();
    *tokens = rest;
    Some((variables, declares))
}

/// What stands between two pipes, given the pipeline before it.
fn command(mut parts: Vec<Expression>, piped: Option<Expression>) -> Expression {
    parts.extend(piped);
    match parts.as_slice() {
        [_] => parts.remove(0),
        [Expression::Call(name, arguments), ..] if arguments.is_empty() => {
            let name = name.clone();
            parts.remove(0);
            Expression::Call(name, parts)
        }
        _ => Expression::method(parts),
    }
}

fn word(token: &Token, next: Option<&Token>) -> Expression {
    let text = text_of(token);
    let mut names = text.split('.');
    let start = match names.next().unwrap_or_default() {
        "" => Expression::Dot,
        name if name.starts_with('$') => Expression::Variable(name.into()),
        name if name.starts_with(|c: char| c.is_ascii_digit()) => {
            return Expression::Literal(text.into());
        }
        name => Expression::Call(name.into(), Vec::new()),
    };
    // A name that goes on in other letters than ASCII's may be any field.
    let is_cut = next.is_some_and(|next| {
        next.range.start == token.range.end && matches!(next.kind, Kind::Sign(0 | 0x80..))
    });
    if is_cut {
        names.next_back();
        return Expression::method(vec![start.with_fields(names)]);
    }
    start.with_fields(names)
}

fn text_of<'a>(token: &Token<'a>) -> &'a str {
    str::from_utf8(token.text).unwrap_or_default()
}

pub(super) fn unquoted(token: &Token) -> Rc<str> {
    let text = text_of(token);
    let inner = text.get(1..text.len().saturating_sub(1)).unwrap_or_default();
    if text.starts_with('`') || !inner.contains(['\\', '"']) {
        return inner.into();
    }
    serde_json::from_str::<String>(text)
        .as_deref()
        .unwrap_or(inner.trim_matches(['\\', '"']))
        .into()
}
