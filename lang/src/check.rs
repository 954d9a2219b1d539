//! Errors that show without evaluating, so that they are found in every branch of a recipe.

use crate::eval::{ErrorLog, Globals};
use crate::fields::{BUNDLE_FIELDS, MAP_FIELDS, NAMESPACE_FIELDS, RELEASE_FIELDS};
use crate::syntax::ast::{
    Assignment, Body, Expr, ExprKind, Name, Part, Role, Statement, StatementKind,
};
use crate::{Diagnostic, Result};

const MAX_LOCALS: usize = 500;

/// What a statement stands in.
#[derive(Clone, Copy, PartialEq)]
enum Parent {
    File,
    /// In a `for` that is in no other statement.
    Loop,
    Target,
    /// Wherever else releases may be declared.
    Branch,
    Fields(&'static [&'static str]),
}

/// Reports to `errors`, and fails only if the statements cannot be evaluated at all.
pub(crate) fn check(statements: &Body, globals: &Globals, errors: &mut ErrorLog) -> Result<()> {
    Checker { globals, errors, locals: Vec::new() }.body(statements, Parent::File)
}

struct Checker<'a> {
    globals: &'a Globals,
    errors: &'a mut ErrorLog,
    locals: Vec<Name>,
}

impl Checker<'_> {
    fn body(&mut self, body: &Body, parent: Parent) -> Result<()> {
        let outer = self.locals.len();
        for statement in body {
            match misplaced(statement, parent) {
                Some(error) => self.errors.doubt(error),
                None => self.statement(statement, parent)?,
            }
            if self.locals.len() > MAX_LOCALS {
                let message = format!("more than {MAX_LOCALS} inner `let`s are in scope");
                return Err(Diagnostic::error(message).at(&statement.head).into());
            }
        }
        self.locals.truncate(outer);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, parent: Parent) -> Result<()> {
        let body = &statement.body;
        match &statement.kind {
            StatementKind::Import(_) => {}
            StatementKind::Param { choices, default, .. } => {
                self.all(choices.iter().chain(default))
            }
            StatementKind::Let { name, value } => {
                self.names_in(value);
                if parent != Parent::File {
                    self.locals.push(name.value.clone());
                }
            }
            StatementKind::Bundle => self.body(body, Parent::Fields(BUNDLE_FIELDS))?,
            StatementKind::Block { role, name, from } => {
                self.all(from.iter().chain([name]));
                let is_namespace = *role == Role::Namespace;
                let fields = if is_namespace { NAMESPACE_FIELDS } else { RELEASE_FIELDS };
                self.body(body, Parent::Fields(fields))?;
            }
            StatementKind::With { name } => {
                self.names_in(name);
                self.body(body, parent)?;
            }
            StatementKind::When { tests } => {
                self.all(tests.iter().flat_map(|test| [&test.subject, &test.constant]));
                let is_in_block = matches!(parent, Parent::Fields(_));
                self.body(body, if is_in_block { parent } else { Parent::Branch })?;
            }
            StatementKind::For { variable, list } => {
                self.names_in(list);
                self.locals.push(variable.clone());
                let is_outermost = matches!(parent, Parent::File | Parent::Loop);
                self.body(body, if is_outermost { Parent::Loop } else { Parent::Branch })?;
                self.locals.pop();
            }
            StatementKind::Target { name } => {
                self.names_in(name);
                self.body(body, Parent::Target)?;
            }
            StatementKind::Assign(assignment) => {
                self.all(expressions(assignment));
                if let Parent::Fields(fields) = parent {
                    self.errors.extend(field_error(assignment, fields));
                }
            }
        }
        Ok(())
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.names_in(expr));
    }

    fn names_in(&mut self, expr: &Expr) {
        match &expr.value {
            ExprKind::Constant(_) => {}
            ExprKind::Name(name) if self.globals.has(name) || self.locals.contains(name) => {}
            ExprKind::Name(name) => {
                let known = self.globals.names().chain(self.locals.iter().map(|name| &**name));
                let error = Diagnostic::error(format!("no param or `let` is named `{name}`"))
                    .at(&expr.span)
                    .suggest(name, known.chain(["true", "false", "null"]));
                let help = match expr.span.file.text[..expr.span.range.start].ends_with("${") {
                    true => format!("for the text itself, write `\\${{{name}}}`"),
                    false => format!("declare it or, if it is text, quote it: \"{name}\""),
                };
                self.errors.push(if error.help.is_empty() { error.help(help) } else { error });
            }
            ExprKind::Template(parts) => parts.iter().for_each(|part| {
                if let Part::Value(value) = part {
                    self.names_in(value);
                }
            }),
            ExprKind::Get(map, keys) => self.all(keys.iter().chain([&**map])),
            ExprKind::List(items) => self.all(items),
            ExprKind::Map(entries) => self.all(entries.iter().flat_map(expressions)),
            ExprKind::Call(_, argument) => self.names_in(argument),
        }
    }
}

fn expressions(assignment: &Assignment) -> impl Iterator<Item = &Expr> {
    assignment.path.iter().chain(assignment.change.operand())
}

fn misplaced(statement: &Statement, parent: Parent) -> Option<Diagnostic> {
    use StatementKind::*;
    let keyword = statement.head.text().split([' ', '\t', '"']).next().unwrap_or_default();
    let error = match (&statement.kind, parent) {
        (Import(_) | Param { .. }, Parent::File)
        | (Target { .. }, Parent::File | Parent::Loop)
        | (Assign(_), Parent::Target | Parent::Fields(_))
        | (With { .. }, Parent::Fields(RELEASE_FIELDS | NAMESPACE_FIELDS))
        | (Let { .. } | When { .. }, _) => return None,
        (With { .. }, _) => Diagnostic::error("`with` belongs among the fields of a release")
            .help("move it into a `component`, `release`, `amend` or `namespace` block"),
        (Bundle | Block { .. } | For { .. } | Target { .. }, Parent::Fields(_)) => {
            Diagnostic::error(format!("`{keyword}` cannot stand among a block's fields"))
                .help("move it out of the block, or close the block above with `}`")
        }
        (Bundle | Block { .. } | For { .. }, _) => return None,
        (Import(_) | Param { .. }, _) => {
            Diagnostic::error(format!("`{keyword}` belongs at the top level of a file"))
        }
        (Target { .. }, _) => Diagnostic::error("`target` belongs at the top level or in a `for`"),
        (Assign(_), _) => Diagnostic::error("this sets nothing here")
            .help("a field is set in a block such as `amend`, and a param directly in a `target`"),
    };
    Some(error.at(&statement.head))
}

pub(crate) fn field_error(assignment: &Assignment, fields: &[&str]) -> Option<Diagnostic> {
    let first = &assignment.path[0];
    let field = first.fixed_text().unwrap_or(first.span.text());
    if !fields.contains(&field) {
        let error = Diagnostic::error(format!("unknown field `{field}`"))
            .at(&first.span)
            .suggest(field, fields.iter().copied());
        let list = format!("the fields are {}", fields.join(", "));
        return Some(if error.help.is_empty() { error.note(list) } else { error });
    }
    let key = assignment.path.get(1).filter(|_| !MAP_FIELDS.contains(&field))?;
    Some(Diagnostic::error(format!("`{field}` is not a map, so it has no keys")).at(&key.span))
}
