//! Evaluates values. Each is first tried without params: what succeeds serves every target.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::budget::{Budget, check_part};
use super::condition::{Arguments, Rank};
use super::scope::{Binding, Meaning, Scope};
use super::{Datum, Edit, ErrorLog, Globals, merge};
use crate::files::{self, Files};
use crate::syntax::ast::{Assignment, Change, Expr, ExprKind, Function, Name, Part};
use crate::value::holds_reference;
use crate::{Diagnostic, Error, SourceSet, Span, Value, syntax};

/// Why an expression has no value.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    /// The error is already recorded.
    Reported,
    /// It reads this param, and no target is being evaluated.
    Varies(Span),
}

pub(crate) type Evaluated<T> = Result<T, Stop>;

/// The values of `let`s, by the binding's id.
type Memo = HashMap<usize, Evaluated<Datum>>;

pub(crate) struct Evaluator<'a> {
    pub files: &'a Files,
    pub globals: &'a Globals,
    pub errors: ErrorLog,
    /// Counts every value that is computed.
    pub budget: Budget,
    arguments: Option<Arc<Arguments>>,
    shared: Memo,
    of_target: Memo,
    /// The ids of the bindings that are being evaluated.
    pending: Vec<usize>,
    depth: usize,
    /// The files that the innermost expression has taken text from so far.
    sources: SourceSet,
}

impl<'a> Evaluator<'a> {
    pub fn new(files: &'a Files, globals: &'a Globals, errors: ErrorLog) -> Self {
        let (arguments, shared, of_target, pending, depth, sources, budget) = Default::default();
        Self {
            files,
            globals,
            errors,
            budget,
            arguments,
            shared,
            of_target,
            pending,
            depth,
            sources,
        }
    }

    /// Another evaluator, whose errors go nowhere.
    pub fn alone(&self) -> Self {
        Self::new(self.files, self.globals, ErrorLog::default())
    }

    pub fn enter_target(&mut self, arguments: &Arc<Arguments>) {
        self.arguments = Some(arguments.clone());
        self.of_target.clear();
    }

    pub fn without_params<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let arguments = self.arguments.take();
        let result = work(self);
        self.arguments = arguments;
        result
    }

    pub fn report(&mut self, error: impl Into<Error>) -> Stop {
        self.errors.extend(error.into().0);
        Stop::Reported
    }

    pub fn checked<T>(&mut self, result: crate::Result<T>) -> Evaluated<T> {
        self.errors.keep(result).ok_or(Stop::Reported)
    }

    /// A value that may not depend on params; `what` names it in the error.
    pub fn constant(&mut self, expr: &Expr, scope: &Scope, what: &str) -> Option<Datum> {
        match self.without_params(|this| this.value(expr, scope)) {
            Ok(datum) => return Some(datum),
            Err(Stop::Reported) => self.errors.in_doubt = true,
            Err(Stop::Varies(param)) => {
                let error = Diagnostic::error(format!("{what} cannot depend on a param"));
                let error = if expr.span.contains(&param) { error } else { error.at(&expr.span) };
                self.errors.doubt(error.label(&param, "this param"));
            }
        }
        None
    }

    pub fn value(&mut self, expr: &Expr, scope: &Scope) -> Evaluated<Datum> {
        Ok(self.sized_value(expr, scope)?.0)
    }

    fn sized_value(&mut self, expr: &Expr, scope: &Scope) -> Evaluated<(Datum, usize)> {
        let datum = self.part(expr, scope)?;
        let Some(bytes) = datum.value.size() else {
            self.spend(Value::MAX_BYTES, &expr.span)?;
            return Err(self.too_large(&expr.span));
        };
        self.spend(bytes, &expr.span).map(|()| (datum, bytes))
    }

    fn spend(&mut self, bytes: usize, span: &Span) -> Evaluated<()> {
        let spent = self.budget.spend(bytes, "the values that the recipe computes", span);
        self.checked(spent)
    }

    fn too_large(&mut self, span: &Span) -> Stop {
        let (mebibytes, depth) = (Value::MAX_BYTES >> 20, Value::MAX_DEPTH);
        let message =
            format!("this value is larger than {mebibytes} MiB or deeper than {depth} levels");
        self.report(Diagnostic::error(message).at(span))
    }

    fn part(&mut self, expr: &Expr, scope: &Scope) -> Evaluated<Datum> {
        const MAX_DEPTH: usize = 128;
        let span = &expr.span;
        if self.budget.is_exhausted() {
            return Err(Stop::Reported);
        }
        if self.depth == MAX_DEPTH {
            let message = format!("values refer to each other more than {MAX_DEPTH} levels deep");
            return Err(self.report(Diagnostic::error(message).at(span)));
        }
        self.depth += 1;
        let outer = std::mem::take(&mut self.sources);
        let result = self.evaluate(expr, scope);
        let own = std::mem::replace(&mut self.sources, outer);
        self.depth -= 1;
        if self.depth > 0 {
            self.sources.extend(&own);
        }
        let mut datum = result?;
        datum.sources = own;
        Ok(datum)
    }

    fn evaluate(&mut self, expr: &Expr, scope: &Scope) -> Evaluated<Datum> {
        let span = &expr.span;
        match &expr.value {
            ExprKind::Constant(value) => Ok(Datum::new(value.clone(), span)),
            ExprKind::Template(parts) => self.template(parts, span, scope),
            ExprKind::Name(name) => self.name(name, span, scope).inspect(|datum| {
                self.sources.extend(&datum.sources);
                self.sources.insert(&datum.span.file);
            }),
            ExprKind::Get(map, keys) => self.get(map, keys, scope),
            ExprKind::List(items) => all(items.iter().map(|item| self.part(item, scope)))
                .map(|items| Datum::list(items, span)),
            ExprKind::Map(entries) => self.map(entries, span, scope),
            ExprKind::Call(function, argument) => self.call(*function, argument, span, scope),
        }
    }

    fn name(&mut self, name: &str, span: &Span, scope: &Scope) -> Evaluated<Datum> {
        // The checker has reported any name that is unknown.
        match scope.find(name, self.globals).ok_or(Stop::Reported)? {
            Meaning::LoopItem(item) => Ok(item.clone()),
            Meaning::Param(param) => match &self.arguments {
                Some(arguments) => arguments.values[*param].clone().ok_or(Stop::Reported),
                None => Err(Stop::Varies(span.clone())),
            },
            Meaning::Let(binding) => match self.without_params(|this| this.bound(binding, span)) {
                Err(Stop::Varies(_)) if self.arguments.is_some() => self.bound(binding, span),
                result => result,
            },
        }
    }

    fn memo(&mut self) -> &mut Memo {
        if self.arguments.is_some() { &mut self.of_target } else { &mut self.shared }
    }

    fn bound(&mut self, binding: &Binding, used_at: &Span) -> Evaluated<Datum> {
        if let Some(result) = self.memo().get(&binding.id) {
            return result.clone();
        }
        if self.pending.contains(&binding.id) {
            let message = format!("`{}` is defined in terms of itself", binding.name);
            return Err(self.report(Diagnostic::error(message).at(used_at)));
        }
        self.pending.push(binding.id);
        let result = self.value(&binding.value, &binding.scope);
        self.pending.pop();
        self.memo().insert(binding.id, result.clone());
        result
    }

    fn template(&mut self, parts: &[Part], span: &Span, scope: &Scope) -> Evaluated<Datum> {
        // `live` leaves out what `literal(...)` protects.
        let (mut text, mut live) = (String::new(), String::new());
        for part in parts {
            let (piece, is_literal) = match part {
                Part::Text(piece) => (piece.clone(), false),
                Part::Value(expr) => match self.part(expr, scope)?.value {
                    Value::String(piece) => (piece.to_string(), holds_reference(&piece)),
                    Value::SecretRef(piece) => (piece.to_string(), false),
                    value @ (Value::Null | Value::List(_) | Value::Map(_)) => {
                        let (name, kind) = (expr.span.text(), value.kind());
                        let message = format!("`{name}` is {kind}, which cannot go in a string");
                        return Err(self.report(Diagnostic::error(message).at(&expr.span)));
                    }
                    value => (syntax::inline(&value), false),
                },
            };
            live.push_str(if is_literal { " " } else { &piece });
            text.push_str(&piece);
            if text.len() > Value::MAX_BYTES {
                self.spend(text.len(), span)?;
                return Err(self.too_large(span));
            }
        }
        self.spend(text.len(), span)?;
        match (holds_reference(&live), live == text) {
            (false, _) => Ok(Datum::new(text.into(), span)),
            (true, true) => Ok(Datum::new(Value::SecretRef(text.into()), span)),
            (true, false) => {
                let message = "one string cannot hold both a secret reference and a `literal` one";
                Err(self.report(Diagnostic::error(message).at(span)))
            }
        }
    }

    /// A key or a block's name.
    pub fn key(&mut self, key: &Expr, scope: &Scope) -> Evaluated<Name> {
        Ok(key_text(self.part(key, scope)?.value))
    }

    fn get(&mut self, map: &Expr, keys: &[Expr], scope: &Scope) -> Evaluated<Datum> {
        let mut datum = self.part(map, scope)?;
        for key in keys {
            let name = self.key(key, scope)?;
            let Some(inner) = datum.get(&name) else {
                let owner = &map.span.file.text[map.span.range.start..key.span.range.start - 1];
                let message = match datum.value {
                    Value::Map(_) => format!("`{owner}` has no key `{name}`"),
                    _ => format!("`{owner}` is {}, so it has no keys", datum.value.kind()),
                };
                let known = datum.value.entries().map(|(key, _)| &**key);
                return Err(
                    self.report(Diagnostic::error(message).at(&key.span).suggest(&name, known))
                );
            };
            datum = inner;
        }
        Ok(datum)
    }

    fn map(&mut self, entries: &[Assignment], span: &Span, scope: &Scope) -> Evaluated<Datum> {
        let rank = Arc::new(Rank::default());
        let edits = all(entries.iter().map(|entry| self.edit(entry, scope, 0, &rank)))?;
        let bytes = edits.iter().map(|edit| edit.bytes).sum();
        self.checked(check_part(bytes, "the entries of this map", span))?;
        let merged = merge::merge(&edits, "", &mut self.errors);
        let mut datum = merged.unwrap_or_else(|| Datum::map(BTreeMap::new(), span));
        datum.span = span.clone();
        Ok(datum)
    }

    pub fn edit(
        &mut self,
        assignment: &Assignment,
        scope: &Scope,
        block: usize,
        rank: &Arc<Rank>,
    ) -> Evaluated<Edit> {
        let mut sources = SourceSet::default();
        let key = |key| {
            let key = self.part(key, scope)?;
            sources.extend(&key.sources);
            Ok(key_text(key.value))
        };
        let path = all(assignment.path.iter().map(key))?;
        let operand = assignment.change.operand().map(|value| self.sized_value(value, scope));
        let (change, bytes) = match (operand.transpose()?, &assignment.change) {
            (None, _) => (Change::Unset, 0),
            (Some((list, bytes)), Change::Append(_)) => {
                self.checked(list.as_list("what `+=` adds"))?;
                (Change::Append(list), bytes)
            }
            (Some((datum, bytes)), _) => (Change::Set(datum), bytes),
        };
        let bytes = bytes + path.iter().map(|key| Value::NODE_BYTES + key.len()).sum::<usize>();
        change.operand().iter().for_each(|datum| sources.extend(&datum.sources));
        let (rank, statement) = (rank.clone(), assignment.span.clone());
        Ok(Edit { block, rank, statement, path, change, sources, bytes })
    }

    fn call(
        &mut self,
        function: Function,
        argument: &Expr,
        span: &Span,
        scope: &Scope,
    ) -> Evaluated<Datum> {
        let argument = self.value(argument, scope)?;
        let mut open = || {
            let written = argument.written();
            let path = files::beside(&written, argument.as_text("a path")?);
            self.files.open(&path, &written).inspect(|file| self.sources.insert(&file.source))
        };
        let result = match function {
            Function::Literal => Ok(argument.literal()),
            Function::Replace => {
                argument.as_map("what `replace` takes").map(|_| argument.clone().replacing())
            }
            Function::File => open().map(|file| Datum::new(file.text(), span)),
            Function::Yaml => open().and_then(|file| Datum::yaml(file, span)),
        };
        self.checked(result)
    }
}

fn key_text(value: Value) -> Name {
    match value {
        Value::String(text) | Value::SecretRef(text) => text,
        other => syntax::inline(&other).into(),
    }
}

/// Collects values. It goes on past an error, so that the others are found too.
fn all<T>(results: impl Iterator<Item = Evaluated<T>>) -> Evaluated<Vec<T>> {
    let mut items = Some(Vec::new());
    for result in results {
        match (result, &mut items) {
            (Ok(item), Some(items)) => items.push(item),
            (Err(varies @ Stop::Varies(_)), _) => return Err(varies),
            _ => items = None,
        }
    }
    items.ok_or(Stop::Reported)
}
