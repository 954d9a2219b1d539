//! The actions of a Go template as a tree. It takes any text, and closes what is left open.

use std::rc::Rc;

use super::actions::{Action, Token, actions, head_of};
use super::pipeline::{Expression, MAX_NESTING, unquoted};

pub struct Template {
    pub body: Rc<[Statement]>,
    pub definitions: Vec<Definition>,
}

/// A named template.
pub struct Definition {
    pub name: Rc<str>,
    pub body: Rc<[Statement]>,
    /// Whether it names `.Values` or `$.Values`, and so expects a chart's top-level object.
    pub names_values: bool,
}

pub enum Statement {
    /// Text between actions that is not trimmed away.
    Text,
    /// Prints its value, unless it is a binding. `template` stands as a call of that name.
    Pipeline(Expression),
    /// An `if`, `with` or `range`, and each `else` of it.
    Block(Vec<Branch>),
    /// `break` or `continue`.
    Jump,
}

pub struct Branch {
    pub head: Head,
    pub body: Vec<Statement>,
}

pub enum Head {
    If(Expression),
    With(Expression),
    Range(Expression),
    Else,
}

impl Template {
    pub fn parse(text: &[u8]) -> Self {
        let mut parser =
            Parser { text, actions: actions(text), end: 0, definitions: Vec::new(), values: 0 };
        let mut body = Vec::new();
        while parser.statements(&mut body, 0).is_some() {}
        Self { body: body.into(), definitions: parser.definitions }
    }
}

impl Head {
    fn parse(tokens: &[Token]) -> Option<Self> {
        let (keyword, rest) = tokens.split_first()?;
        let name = head_of(keyword.text);
        let head = match name {
            b"if" => Self::If,
            b"with" => Self::With,
            b"range" => Self::Range,
            _ => return None,
        };
        // Go takes `with.Values.name` too.
        let (range, text) = (keyword.range.clone(), &keyword.text[name.len()..]);
        let fields = (!text.is_empty()).then_some(Token { kind: keyword.kind, range, text });
        Some(head(Expression::parse(&Vec::from_iter(
            fields.into_iter().chain(rest.iter().cloned()),
        ))))
    }
}

struct Parser<'a, I> {
    text: &'a [u8],
    actions: I,
    /// Where the last action ended.
    end: usize,
    definitions: Vec<Definition>,
    /// How many actions so far name `.Values`.
    values: usize,
}

impl<'a, I: Iterator<Item = Action<'a>>> Parser<'a, I> {
    /// Whether anything is printed between the last action and `next`.
    fn prints_up_to(&self, next: usize) -> bool {
        let is_trimmed =
            self.text[..self.end].ends_with(b"-}}") || self.text[next..].starts_with(b"{{-");
        !self.text[self.end..next].iter().all(|byte| is_trimmed && byte.is_ascii_whitespace())
    }

    /// Adds statements to `body` up to an `end` or `else`, which it returns.
    fn statements(&mut self, body: &mut Vec<Statement>, depth: usize) -> Option<Action<'a>> {
        while let Some(action) = self.actions.next() {
            body.extend(self.prints_up_to(action.range.start).then_some(Statement::Text));
            self.end = action.range.end;
            let Some((keyword, rest)) = action.tokens.split_first() else { continue };
            let is_values =
                |word: &[u8]| word.starts_with(b".Values") || word.starts_with(b"$.Values");
            self.values += usize::from(action.words().any(is_values));
            let statement = match keyword.text {
                b"end" | b"else" => return Some(action),
                b"break" | b"continue" => Statement::Jump,
                _ if depth > MAX_NESTING => Statement::Pipeline(Expression::TooDeep),
                b"define" => {
                    self.define(rest, depth);
                    continue;
                }
                b"block" => {
                    self.define(rest, depth);
                    template_call(rest)
                }
                b"template" => template_call(rest),
                _ => match Head::parse(&action.tokens) {
                    Some(head) => self.block(head, depth),
                    None => Statement::Pipeline(Expression::parse(&action.tokens)),
                },
            };
            body.push(statement);
        }
        body.extend(self.prints_up_to(self.text.len()).then_some(Statement::Text));
        None
    }

    fn block(&mut self, first: Head, depth: usize) -> Statement {
        let (mut branches, mut next) = (Vec::new(), Some(first));
        while let Some(head) = next {
            let mut body = Vec::new();
            let closing = self.statements(&mut body, depth + 1);
            branches.push(Branch { head, body });
            next = closing
                .filter(|action| action.nesting() == 0)
                .map(|action| Head::parse(&action.tokens[1..]).unwrap_or(Head::Else));
        }
        Statement::Block(branches)
    }

    fn define(&mut self, tokens: &[Token], depth: usize) {
        let (mut body, before) = (Vec::new(), self.values);
        self.statements(&mut body, depth + 1);
        let name = tokens.first().map(unquoted).unwrap_or_default();
        let names_values = self.values > before;
        self.definitions.push(Definition { name, body: body.into(), names_values });
    }
}

/// `template "name" pipeline`, given what follows the keyword.
fn template_call(tokens: &[Token]) -> Statement {
    let (name, argument) = tokens.split_at(tokens.len().min(1));
    let arguments = vec![Expression::parse(name), Expression::parse(argument)];
    Statement::Pipeline(Expression::Call("template".into(), arguments))
}
