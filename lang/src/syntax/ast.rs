//! A recipe file as it was written.

use std::sync::Arc;

use crate::{Span, Spanned, Value};

pub(crate) type Name = Arc<str>;
pub(crate) type Body = Vec<Arc<Statement>>;

#[derive(Debug)]
pub(crate) struct Statement {
    pub kind: StatementKind,
    /// What stands between its braces. Empty if it has none.
    pub body: Body,
    /// Up to its `{`, if it has a body.
    pub head: Span,
    pub span: Span,
}

impl Statement {
    pub fn component_name(&self) -> Option<&str> {
        match &self.kind {
            StatementKind::Block { role: Role::Component, name, .. } => name.fixed_text(),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(crate) enum StatementKind {
    Import(Spanned<Name>),
    Param { name: Spanned<Name>, choices: Option<Expr>, default: Option<Expr>, is_required: bool },
    Let { name: Spanned<Name>, value: Arc<Expr> },
    Bundle,
    Block { role: Role, name: Expr, from: Option<Expr> },
    When { tests: Vec<Test> },
    With { name: Expr },
    For { variable: Name, list: Expr },
    Target { name: Expr },
    Assign(Arc<Assignment>),
}

/// The keyword of a named block. A `drop` is a block without a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Component,
    Release,
    Amend,
    Drop,
    Namespace,
}

#[derive(Debug)]
pub(crate) struct Test {
    pub subject: Expr,
    pub comparison: Comparison,
    pub constant: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    In,
}

#[derive(Debug)]
pub(crate) struct Assignment {
    /// Never empty.
    pub path: Vec<Expr>,
    pub change: Change<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Change<T> {
    Set(T),
    Append(T),
    Unset,
}

impl<T> Change<T> {
    pub fn operand(&self) -> Option<&T> {
        match self {
            Self::Set(operand) | Self::Append(operand) => Some(operand),
            Self::Unset => None,
        }
    }
}

pub(crate) type Expr = Spanned<ExprKind>;

#[derive(Debug)]
pub(crate) enum ExprKind {
    Constant(Value),
    Template(Vec<Part>),
    Name(Name),
    Get(Box<Expr>, Vec<Expr>),
    List(Vec<Expr>),
    Map(Vec<Assignment>),
    Call(Function, Box<Expr>),
}

impl ExprKind {
    /// A string or a bare key that has no `${...}`.
    pub fn fixed_text(&self) -> Option<&str> {
        match self {
            Self::Constant(value) => value.as_str(),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Part {
    Text(String),
    Value(Expr),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Function {
    Yaml,
    File,
    Literal,
    Replace,
}
