//! Unrolls loops and files each block's assignments under their conditions.

use std::collections::HashMap;
use std::sync::Arc;

use super::condition::{Allowed, Arguments, Condition, Rank, Tier, Verb, constant};
use super::expression::{Evaluated, Stop};
use super::params::Given;
use super::program::{Context, Deferred, Head, Owner, Program, Section};
use super::scope::{Meaning, Scope, unique_id};
use super::{Evaluator, Expansion, Params};
use crate::fields::names;
use crate::files::is_glob;
use crate::syntax::ast::{
    Assignment, Body, Change, Comparison, Expr, ExprKind, Name, Role, Statement, StatementKind,
    Test,
};
use crate::{Diagnostic, Error, Spanned};

const MAX_LOOP_STATEMENTS: usize = 200_000;

#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// Params are unknown: what depends on them is deferred.
    Recipe,
    /// Deferred statements, as far as they apply to one target.
    Target(&'a Arguments),
    /// Deferred statements whatever their conditions, to learn the names that they declare.
    Survey,
}

pub(crate) struct Expander<'a, 'e> {
    evaluator: &'a mut Evaluator<'e>,
    params: &'a Params,
    mode: Mode<'a>,
    expansion: Expansion,
    loop_statements: usize,
    targets_by_folder: HashMap<String, Spanned<Name>>,
}

impl<'a, 'e> Expander<'a, 'e> {
    pub fn new(evaluator: &'a mut Evaluator<'e>, params: &'a Params, mode: Mode<'a>) -> Self {
        let (expansion, loop_statements, targets_by_folder) = Default::default();
        Self { evaluator, params, mode, expansion, loop_statements, targets_by_folder }
    }

    /// Expands a recipe, and the built-in components that it does not declare itself.
    pub fn recipe(mut self, statements: &Body, mut builtins: Body) -> Option<Expansion> {
        // Top-level `let`s are global, so they stay out of the scope.
        let top_level = Context::default();
        statements.iter().for_each(|statement| self.statement(statement, &top_level));
        let own = &self.expansion.components;
        builtins.retain(|block| block.component_name().is_some_and(|name| !own.contains(name)));
        builtins.iter().for_each(|statement| self.statement(statement, &top_level));
        self.finish()
    }

    /// Expands statements that `recipe` has deferred.
    pub fn deferred(mut self, recipe: &Expansion, deferred: &[&Deferred]) -> Option<Expansion> {
        self.expansion.blocks = recipe.blocks;
        deferred.iter().for_each(|(statement, context)| self.statement(statement, context));
        self.finish()
    }

    /// The expansion, unless the loops went past their limit.
    fn finish(self) -> Option<Expansion> {
        self.evaluator.errors.in_doubt |= self.expansion.is_partial;
        (self.loop_statements <= MAX_LOOP_STATEMENTS).then_some(self.expansion)
    }

    fn statement(&mut self, statement: &Arc<Statement>, context: &Context) {
        let result = match &statement.kind {
            StatementKind::Bundle => {
                let sections = self.sections(&statement.body, Standing::default(), context);
                self.file(Owner::Bundle, sections, context);
                Ok(())
            }
            StatementKind::Block { role, name, from } => {
                self.named_block(*role, name, from.as_ref(), statement, context)
            }
            StatementKind::When { tests } => {
                if let Some(context) = self.under(tests, context) {
                    self.each(&statement.body, &context, Self::statement);
                }
                Ok(())
            }
            StatementKind::For { variable, list } => {
                self.unroll(variable, list, statement, context)
            }
            StatementKind::Target { name } => self.target(name, statement, context),
            _ => Ok(()),
        };
        match result {
            Ok(()) => {}
            Err(Stop::Reported) => self.expansion.is_partial = true,
            Err(Stop::Varies(_)) => {
                let deferred = (statement.clone(), context.clone());
                self.program(context).deferred.insert(&context.condition, deferred);
            }
        }
    }

    /// Visits each statement with the `let`s before it in scope.
    fn each(
        &mut self,
        body: &Body,
        context: &Context,
        mut visit: impl FnMut(&mut Self, &Arc<Statement>, &Context),
    ) {
        let mut context = context.clone();
        if !self.has_room_for(body, &context) {
            return;
        }
        for statement in body {
            match &statement.kind {
                StatementKind::Let { name, value } => {
                    context.scope = context.scope.with(name, context.scope.binding(name, value));
                }
                _ => visit(self, statement, &context),
            }
        }
    }

    fn program(&mut self, context: &Context) -> &mut Program {
        match &context.target {
            Some(name) => &mut self.expansion.targets.entry(name.clone()).or_default().program,
            None => &mut self.expansion.shared,
        }
    }

    /// The context inside a `when`, unless its tests rule that out.
    fn under(&mut self, tests: &[Test], context: &Context) -> Option<Context> {
        let mut condition = Condition::clone(&context.condition);
        for test in tests {
            if self.narrow(&mut condition, test, &context.scope).is_none() {
                condition.never = true;
                self.evaluator.errors.in_doubt = true;
            }
        }
        let applies = match self.mode {
            Mode::Target(arguments) => condition.holds(arguments),
            _ => !condition.never,
        };
        self.expansion.is_partial |= condition.never && self.evaluator.errors.in_doubt;
        applies.then(|| Context { condition: Arc::new(condition), ..context.clone() })
    }

    /// The context inside a `with`, unless its name has an error.
    fn with(&mut self, name: &Expr, context: &Context) -> Option<Context> {
        let companion = self.evaluator.constant(name, &context.scope, "the name after `with`")?;
        let companion = Spanned {
            value: self.evaluator.errors.keep(companion.as_text("a name"))?.clone(),
            span: name.span.clone(),
        };
        self.evaluator.errors.keep(names::check_folder(&companion, "a release"))?;
        let mut condition = Condition::clone(&context.condition);
        condition.companions.insert(companion.value.clone());
        self.expansion.companions.insert(companion.value.clone());
        self.expansion.changed.push(companion);
        Some(Context { condition: Arc::new(condition), ..context.clone() })
    }

    /// Adds a test to a condition. `None` if the test has an error.
    fn narrow(&mut self, condition: &mut Condition, test: &Test, scope: &Scope) -> Option<()> {
        let evaluator = &mut *self.evaluator;
        let operand = evaluator.constant(&test.constant, scope, "what a param is compared with")?;
        let operands = match test.comparison {
            Comparison::In => evaluator.errors.keep(operand.as_list("what follows `in`"))?,
            _ => vec![operand],
        };
        let values = operands.iter().map(|operand| constant(&operand.value)).collect();
        let mut allowed = match test.comparison {
            Comparison::Unequal => Allowed::Except(values),
            _ => Allowed::Only(values),
        };
        let meaning = match &test.subject.value {
            ExprKind::Name(name) => scope.find(name, evaluator.globals),
            _ => None,
        };
        let Some(&Meaning::Param(position)) = meaning else {
            let subject =
                evaluator.constant(&test.subject, scope, "a `let` or a key in a condition")?;
            condition.never |= !allowed.has(&constant(&subject.value));
            return Some(());
        };
        let param = &self.params.list[position];
        evaluator.errors.keep(Error::gather(operands.iter().map(|value| param.accepts(value))))?;
        if let (Allowed::Except(_), Some(choices)) = (&allowed, &param.choices) {
            allowed = allowed.and(&Allowed::Only(choices.keys().cloned().collect()));
        }
        let entry = condition.params.entry(position);
        entry.and_modify(|outer| *outer = outer.and(&allowed)).or_insert(allowed);
        Some(())
    }

    fn unroll(
        &mut self,
        variable: &Name,
        list: &Expr,
        Statement { body, head, .. }: &Statement,
        context: &Context,
    ) -> Evaluated<()> {
        let list = self.evaluator.value(list, &context.scope)?;
        for item in self.evaluator.checked(list.as_list("what `for` goes through"))? {
            if self.loop_statements > MAX_LOOP_STATEMENTS {
                break;
            }
            let scope = context.scope.with(variable, Meaning::LoopItem(item));
            let context = Context { scope, in_loop: Some(head.clone()), ..context.clone() };
            self.each(body, &context, Self::statement);
        }
        Ok(())
    }

    fn has_room_for(&mut self, body: &Body, context: &Context) -> bool {
        if let (Some(head), 0..=MAX_LOOP_STATEMENTS) = (&context.in_loop, self.loop_statements) {
            self.loop_statements += body.len().max(1);
            if self.loop_statements > MAX_LOOP_STATEMENTS {
                let message = format!("loops expand to more than {MAX_LOOP_STATEMENTS} statements");
                self.evaluator.report(Diagnostic::error(message).at(head));
            }
        }
        self.loop_statements <= MAX_LOOP_STATEMENTS
    }

    fn name(&mut self, name: &Expr, context: &Context) -> Evaluated<Spanned<Name>> {
        Ok(Spanned { value: self.evaluator.key(name, &context.scope)?, span: name.span.clone() })
    }

    fn named_block(
        &mut self,
        role: Role,
        name: &Expr,
        from: Option<&Expr>,
        Statement { body, head, .. }: &Statement,
        context: &Context,
    ) -> Evaluated<()> {
        let name = self.name(name, context)?;
        let from = from.map(|from| self.name(from, context)).transpose()?;
        let key = name.value.clone();
        self.expansion.bases.extend(from.clone());
        let rank = rank(Standing::of(role, &key), context);
        let head = Head { name: key.clone(), from, rank, span: head.clone() };
        let owner = match role {
            Role::Component => Owner::Component(key.clone()),
            Role::Namespace => Owner::Namespace(key.clone()),
            _ => Owner::Release(key.clone()),
        };
        let sections = self.sections(body, Standing::of(role, &key), context);
        match role {
            Role::Component => _ = self.expansion.components.insert(key),
            Role::Namespace => {
                self.evaluator.checked(names::check_namespace(&name))?;
                self.program(context).namespaces.insert(&context.condition, head);
            }
            Role::Release => {
                self.evaluator.checked(names::check_folder(&name, "a release"))?;
                self.expansion.releases.entry(key).or_insert_with(|| head.span.clone());
                self.program(context).releases.insert(&context.condition, head);
            }
            Role::Amend if is_glob(&key) => {
                let pattern = self.evaluator.checked(names::glob(&name))?;
                self.expansion.changed.push(name);
                let index = &mut self.program(context).matching;
                for section in sections {
                    index.insert(
                        &section.rank.condition.clone(),
                        (pattern.clone(), Arc::new(section)),
                    );
                }
                return Ok(());
            }
            Role::Amend => self.expansion.changed.push(name),
            Role::Drop if is_glob(&key) => {
                let error = Diagnostic::error("`drop` takes no glob").at(&name.span);
                return Err(self.evaluator.report(error.help("drop each release by its name")));
            }
            Role::Drop => {
                self.expansion.changed.push(name);
                let drops = self.program(context).drops.entry(key).or_default();
                drops.insert(&context.condition, head);
            }
        }
        self.file(owner, sections, context);
        Ok(())
    }

    fn file(&mut self, owner: Owner, sections: Vec<Section>, context: &Context) {
        let index = self.program(context).sections.entry(owner).or_default();
        for section in sections {
            index.insert(&section.rank.condition.clone(), Arc::new(section));
        }
    }

    fn sections(&mut self, body: &Body, standing: Standing, context: &Context) -> Vec<Section> {
        self.expansion.blocks += 1;
        let mut sections = Vec::new();
        self.fields(body, standing, context, &mut sections);
        sections
    }

    fn fields(
        &mut self,
        body: &Body,
        standing: Standing,
        context: &Context,
        sections: &mut Vec<Section>,
    ) {
        self.each(body, context, |this, statement, context| match &statement.kind {
            StatementKind::Assign(assignment) => {
                let item = (assignment.clone(), context.scope.clone());
                match sections.last_mut() {
                    Some(last) if last.rank.condition == context.condition => {
                        last.assignments.push(item)
                    }
                    _ => sections.push(Section {
                        id: unique_id(),
                        block: this.expansion.blocks - 1,
                        rank: Arc::new(rank(standing, context)),
                        assignments: vec![item],
                    }),
                }
            }
            StatementKind::When { tests } => {
                if let Some(context) = this.under(tests, context) {
                    this.fields(&statement.body, standing, &context, sections);
                }
            }
            StatementKind::With { name } => {
                if let Some(context) = this.with(name, context) {
                    this.fields(&statement.body, standing, &context, sections);
                }
            }
            // A block whose `}` is missing holds the statements after it.
            _ => this.expansion.is_partial = true,
        });
    }

    fn target(&mut self, name: &Expr, statement: &Statement, context: &Context) -> Evaluated<()> {
        let Statement { body, head, .. } = statement;
        let name = match (self.name(name, context), self.mode) {
            (Err(Stop::Varies(_)), _) | (_, Mode::Target(_) | Mode::Survey) => {
                let error = Diagnostic::error("which targets there are cannot depend on a param");
                return Err(self.evaluator.report(error.at(head).help("use a `let` in its place")));
            }
            (name, Mode::Recipe) => name?,
        };
        self.evaluator.checked(names::check_folder(&name, "a target"))?;
        self.evaluator.checked(names::reserve_folder(&mut self.targets_by_folder, &name))?;
        let mut given = Given::new();
        let context = Context { target: Some(name.value.clone()), ..context.clone() };
        self.each(body, &context, |this, statement, context| match &statement.kind {
            StatementKind::Assign(assignment) => {
                let is_given = this.give(assignment, context, &mut given).is_some();
                this.evaluator.errors.in_doubt |= !is_given;
            }
            _ => this.statement(statement, context),
        });
        let target = self.expansion.targets.entry(name.value.clone()).or_default();
        for (position, datum) in given {
            if let Some(other) = target.given.insert(position, datum.clone())
                && other.value != datum.value
            {
                let param = &self.params.list[position].name.value;
                let message = format!("target `{}` gives `{param}` two values", name.value);
                self.evaluator.errors.doubt(datum.error(message).at(&other.span));
            }
        }
        Ok(())
    }

    fn give(
        &mut self,
        assignment: &Assignment,
        context: &Context,
        given: &mut Given,
    ) -> Option<()> {
        let ([key], Change::Set(value)) = (assignment.path.as_slice(), &assignment.change) else {
            let error = Diagnostic::error("a target sets a param as a whole, with `name = value`");
            self.evaluator
                .report(error.at(&assignment.span).help("to change a release, use `amend`"));
            return None;
        };
        let position = self.params.position(key.fixed_text().unwrap_or(key.span.text()));
        let position = position.map_err(|error| self.evaluator.report(error.at(&key.span))).ok()?;
        let datum =
            self.evaluator.constant(value, &context.scope, "what a target gives a param")?;
        given.insert(position, datum.clone());
        self.evaluator.errors.keep(self.params.list[position].accepts(&datum))
    }
}

/// What a block's head adds to the rank of its statements.
#[derive(Clone, Copy, Default)]
struct Standing {
    is_component: bool,
    verb: Verb,
}

impl Standing {
    fn of(role: Role, name: &str) -> Self {
        let verb = match role {
            Role::Amend if is_glob(name) => Verb::AmendsByGlob,
            Role::Amend | Role::Drop => Verb::AmendsByName,
            _ => Verb::Declares,
        };
        Self { is_component: role == Role::Component, verb }
    }
}

fn rank(Standing { is_component, verb }: Standing, context: &Context) -> Rank {
    let tier = match context.target {
        _ if is_component => Tier::Component,
        Some(_) => Tier::Target,
        None => Tier::Recipe,
    };
    Rank { tier, condition: context.condition.clone(), verb }
}
