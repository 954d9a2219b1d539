//! Faults that show without evaluating, so that they are found in every branch of a recipe.

use crate::eval::{Faults, Globals};
use crate::fields::{BUNDLE_FIELDS, MAP_FIELDS, RELEASE_FIELDS};
use crate::syntax::ast::{Assignment, Body, Expr, ExprKind, Name, Part, Statement, StatementKind};
use crate::{Diagnostic, Result};

const MAX_LOCALS: usize = 500;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    File,
    /// In a `for` that is in no other statement.
    Loop,
    Target,
    /// Wherever else releases may be declared.
    Branch,
    Fields(&'static [&'static str]),
}

/// Fails only if the statements cannot be evaluated at all; other faults go to `faults`.
pub(crate) fn check(statements: &Body, globals: &Globals, faults: &mut Faults) -> Result<()> {
    Checker { globals, faults, locals: Vec::new() }.body(statements, Place::File)
}

struct Checker<'a> {
    globals: &'a Globals,
    faults: &'a mut Faults,
    locals: Vec<Name>,
}

impl Checker<'_> {
    fn body(&mut self, body: &Body, place: Place) -> Result<()> {
        let outer = self.locals.len();
        for statement in body {
            match misplaced(statement, place) {
                Some(fault) => self.faults.doubt(fault),
                None => self.statement(statement, place)?,
            }
            if self.locals.len() > MAX_LOCALS {
                let message = format!("more than {MAX_LOCALS} inner `let`s are in scope");
                return Err(Diagnostic::error(message).at(&statement.head).into());
            }
        }
        self.locals.truncate(outer);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, place: Place) -> Result<()> {
        let body = &statement.body;
        match &statement.kind {
            StatementKind::Import(_) => {}
            StatementKind::Param { choices, default, .. } => {
                choices.iter().chain(default).for_each(|value| self.names_in(value));
            }
            StatementKind::Let { name, value } => {
                self.names_in(value);
                if place != Place::File {
                    self.locals.push(name.value.clone());
                }
            }
            StatementKind::Bundle => self.body(body, Place::Fields(BUNDLE_FIELDS))?,
            StatementKind::Block { name, from, .. } => {
                from.iter().chain([name]).for_each(|name| self.names_in(name));
                self.body(body, Place::Fields(RELEASE_FIELDS))?;
            }
            StatementKind::When { tests } => {
                for test in tests {
                    self.names_in(&test.subject);
                    self.names_in(&test.constant);
                }
                self.body(body, if let Place::Fields(_) = place { place } else { Place::Branch })?;
            }
            StatementKind::For { variable, list } => {
                self.names_in(list);
                self.locals.push(variable.clone());
                let is_outermost = matches!(place, Place::File | Place::Loop);
                self.body(body, if is_outermost { Place::Loop } else { Place::Branch })?;
                self.locals.pop();
            }
            StatementKind::Target { name } => {
                self.names_in(name);
                self.body(body, Place::Target)?;
            }
            StatementKind::Assign(assignment) => {
                self.names_in_assignment(assignment);
                if let Place::Fields(fields) = place {
                    self.faults.extend(field_fault(assignment, fields));
                }
            }
        }
        Ok(())
    }

    fn names_in_assignment(&mut self, assignment: &Assignment) {
        assignment.path.iter().chain(assignment.change.operand()).for_each(|it| self.names_in(it));
    }

    fn names_in(&mut self, expr: &Expr) {
        match &expr.value {
            ExprKind::Constant(_) => {}
            ExprKind::Name(name) if self.globals.has(name) || self.locals.contains(name) => {}
            ExprKind::Name(name) => {
                let known = self.globals.names().chain(self.locals.iter().map(|name| &**name));
                let fault = Diagnostic::error(format!("no param or `let` is named `{name}`"))
                    .at(&expr.span)
                    .suggest(name, known.chain(["true", "false", "null"]));
                let help = match expr.span.file.text[..expr.span.range.start].ends_with("${") {
                    true => format!("for the text itself, write `\\${{{name}}}`"),
                    false => format!("declare it or, if it is text, quote it: \"{name}\""),
                };
                self.faults.push(if fault.help.is_empty() { fault.help(help) } else { fault });
            }
            ExprKind::Template(parts) => parts.iter().for_each(|part| {
                if let Part::Value(value) = part {
                    self.names_in(value);
                }
            }),
            ExprKind::Get(map, keys) => {
                keys.iter().chain([&**map]).for_each(|it| self.names_in(it))
            }
            ExprKind::List(items) => items.iter().for_each(|item| self.names_in(item)),
            ExprKind::Map(entries) => entries.iter().for_each(|it| self.names_in_assignment(it)),
            ExprKind::Call(_, argument) => self.names_in(argument),
        }
    }
}

fn misplaced(statement: &Statement, place: Place) -> Option<Diagnostic> {
    use StatementKind::*;
    let keyword = statement.head.text().split([' ', '\t', '"']).next().unwrap_or_default();
    let fault = match (&statement.kind, place) {
        (Import(_) | Param { .. }, Place::File)
        | (Target { .. }, Place::File | Place::Loop)
        | (Assign(_), Place::Target | Place::Fields(_))
        | (Let { .. } | When { .. }, _) => return None,
        (Bundle | Block { .. } | For { .. } | Target { .. }, Place::Fields(_)) => {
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
    Some(fault.at(&statement.head))
}

pub(crate) fn field_fault(assignment: &Assignment, fields: &[&str]) -> Option<Diagnostic> {
    let first = &assignment.path[0];
    let field = first.fixed_text().unwrap_or(first.span.text());
    if !fields.contains(&field) {
        let fault = Diagnostic::error(format!("unknown field `{field}`"))
            .at(&first.span)
            .suggest(field, fields.iter().copied());
        let list = format!("the fields are {}", fields.join(", "));
        return Some(if fault.help.is_empty() { fault.note(list) } else { fault });
    }
    let key = assignment.path.get(1).filter(|_| !MAP_FIELDS.contains(&field))?;
    Some(Diagnostic::error(format!("`{field}` is not a map, so it has no keys")).at(&key.span))
}
