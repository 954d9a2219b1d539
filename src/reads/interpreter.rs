//! Runs templates on unknown values. It takes every branch, so it finds all that any render reads.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::call::Call;
use super::data::{Data, Datum, GAP};
use super::functions;
use super::keys::Mark;
use super::memory::Memory;
use super::named::{NamedTemplates, TemplateId};
use super::variables::Variables;
use crate::template::{Branch, Expression, Head, Statement, Template};

/// The most that blocks, calls and templates may nest in all.
const MAX_DEPTH: usize = 160;

/// How often a template may be running at once, before its argument is taken as read whole.
const MAX_RECURSION: usize = 2;

/// How often a loop runs, before the variables that still change are taken as read whole.
const LOOP_ROUNDS: usize = 2;

#[derive(Default)]
pub struct Interpreter {
    pub memory: Memory,
    pub templates: NamedTemplates,
    /// What `tpl` was given to run unknown texts on.
    pub tpl_contexts: Data,
    /// The string literals that may be printed, and then be given to `tpl`.
    pub quoted_templates: BTreeSet<Rc<str>>,
    pub called: BTreeSet<TemplateId>,
    /// The calls that need no second run, and what they print.
    done: BTreeMap<Call, Data>,
    running: Vec<(TemplateId, Option<Call>)>,
    depth: usize,
}

/// The state of one running template.
struct Frame {
    variables: Variables,
    /// How many times it has come to a `break` or `continue`.
    jumps: usize,
    /// What it has printed. Only the text of a single action, outside any block, is known.
    output: Option<Data>,
}

impl Frame {
    fn print(&mut self, text: Data) {
        self.output = Some(if self.output.is_none() { text } else { Data::unknown() });
    }
}

/// A `range` block.
struct Loop<'a> {
    /// The variables for the item, or for the key and the item.
    variables: &'a [Rc<str>],
    declares: bool,
    body: &'a [Statement],
}

impl Interpreter {
    /// Parses a text and takes its definitions. Gives those that expect a top-level object too.
    pub fn load(&mut self, text: &[u8]) -> (Rc<[Statement]>, Vec<TemplateId>) {
        let Template { body, definitions } = Template::parse(text);
        let helpers = definitions.into_iter().filter_map(|definition| {
            let id = self.templates.add(definition.name, definition.body);
            definition.names_values.then_some(id)
        });
        (body, helpers.collect())
    }

    /// Gives what the template prints.
    pub fn run(&mut self, body: &[Statement], dot: &Data) -> Data {
        let mut frame = Frame { variables: Variables::new(dot), jumps: 0, output: None };
        self.statements(body, dot, &mut frame);
        let output = frame.output.unwrap_or_else(|| Data::text(""));
        output.texts().map(|text| Datum::Text(text.into())).collect()
    }

    /// As [`Self::run`], for a named template.
    pub fn call_template(&mut self, id: TemplateId, dot: &Data) -> Data {
        self.called.insert(id);
        let call = Call::new(&self.memory, id, dot);
        if let Some(output) = call.as_ref().and_then(|call| self.done.get(call)) {
            return output.clone();
        }
        if self.running.iter().any(|(_, running)| call.is_some() && *running == call) {
            return Data::unknown();
        }
        if self.running.iter().filter(|(running, _)| *running == id).count() >= MAX_RECURSION {
            self.memory.mark(dot, Mark::Whole);
            return Data::unknown();
        }
        self.running.push((id, call));
        let before = self.memory.now();
        let output = self.run(&self.templates.body(id), dot);
        let call = self
            .running
            .pop()
            .and_then(|(_, call)| call)
            .filter(|_| self.memory.is_unchanged(before));
        self.done.extend(call.map(|call| (call, output.clone())));
        output
    }

    /// Does `work` one level deeper, if the limits allow it.
    fn nested<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == MAX_DEPTH {
            self.memory.give_up();
        }
        if !self.memory.spend(1) {
            return T::default();
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn statements(&mut self, body: &[Statement], dot: &Data, frame: &mut Frame) {
        for statement in body {
            self.nested(|this| match statement {
                Statement::Pipeline(pipeline) => {
                    let value = this.evaluate(pipeline, dot, frame);
                    if !matches!(pipeline, Expression::Binding { .. }) {
                        this.memory.mark(&value, Mark::Whole);
                        frame.print(value);
                    }
                }
                Statement::Text => frame.print(Data::unknown()),
                Statement::Block(branches) => {
                    let before = frame.output.take();
                    this.block(branches, dot, frame);
                    frame.output = frame.output.take().map(|_| Data::unknown()).or(before);
                }
                Statement::Jump => frame.jumps += 1,
            });
        }
    }

    fn block(&mut self, branches: &[Branch], dot: &Data, frame: &mut Frame) {
        let start = frame.variables.now();
        for Branch { head, body } in branches {
            let mut inner = None;
            match head {
                Head::Range(pipeline) => {
                    self.range(pipeline, body, dot, frame);
                    continue;
                }
                Head::If(condition) | Head::With(condition) => {
                    let value = self.evaluate(condition, dot, frame);
                    self.memory.mark(&value, Mark::Tested);
                    inner = matches!(head, Head::With(_)).then_some(value);
                }
                Head::Else => {}
            }
            let before = frame.variables.now();
            self.statements(body, inner.as_ref().unwrap_or(dot), frame);
            frame.variables.leave_branch(before);
        }
        frame.variables.leave(start);
    }

    fn range(&mut self, pipeline: &Expression, body: &[Statement], dot: &Data, frame: &mut Frame) {
        let (variables, declares, collection) = match pipeline {
            Expression::Binding { variables, declares, value } => {
                (&variables[..], *declares, &**value)
            }
            _ => (&[][..], true, pipeline),
        };
        let (block, collection) =
            (Loop { variables, declares, body }, self.evaluate(collection, dot, frame));
        let lists = collection.objects().filter_map(|list| self.memory.object(list).items.clone());
        let lists = Vec::from_iter(lists);
        let key = self.memory.names(&collection);
        if lists.is_empty() || lists.len() < collection.len() {
            let item = self.memory.field(&collection, GAP);
            return self.range_in_any_order(&block, &key, &item, frame);
        }
        let before = frame.variables.values();
        let mut after = vec![Data::default(); before.len()];
        for items in lists {
            frame.variables.assign_all(&before);
            self.range_in_order(&block, &key, &items, frame);
            self.memory.spend(before.len());
            for (all, value) in after.iter_mut().zip(frame.variables.values()) {
                all.add(&value);
            }
        }
        frame.variables.assign_all(&after);
    }

    fn range_in_order(&mut self, block: &Loop, key: &Data, items: &[Data], frame: &mut Frame) {
        let (start, jumps) = (frame.variables.now(), frame.jumps);
        for item in items {
            self.turn(block, key, item, frame);
            if frame.jumps == jumps {
                frame.variables.leave(start);
            } else {
                frame.variables.leave_branch(start);
            }
        }
    }

    /// Runs the body until it changes nothing.
    fn range_in_any_order(&mut self, block: &Loop, key: &Data, item: &Data, frame: &mut Frame) {
        for round in 1..=LOOP_ROUNDS + 1 {
            let start = frame.variables.now();
            let before = self.memory.now();
            self.turn(block, key, item, frame);
            let grown = frame.variables.leave_branch(start);
            if grown.is_empty() && self.memory.is_unchanged(before) {
                break;
            }
            for place in grown.into_iter().filter(|_| round >= LOOP_ROUNDS) {
                self.memory.mark(frame.variables.blur(place), Mark::Whole);
            }
        }
    }

    fn turn(&mut self, block: &Loop, key: &Data, item: &Data, frame: &mut Frame) {
        for (name, value) in block.variables.iter().rev().zip([item, key]) {
            frame.variables.bind(name, value.clone(), block.declares);
        }
        self.nested(|this| this.statements(block.body, item, frame));
    }

    fn evaluate(&mut self, expression: &Expression, dot: &Data, frame: &mut Frame) -> Data {
        let value = match expression {
            Expression::Dot => dot.clone(),
            Expression::Variable(name) => {
                self.memory.spend(frame.variables.count() / 16);
                frame.variables.get(name)
            }
            Expression::Literal(text) => {
                if text.contains("{{") && text.contains("Values") {
                    self.quoted_templates.insert(text.clone());
                }
                Datum::Text(text.clone()).into()
            }
            Expression::Fields(start, names) => {
                let start = self.nested(|this| this.evaluate(start, dot, frame));
                names.iter().fold(start, |data, name| self.memory.field(&data, name))
            }
            Expression::Call(name, arguments) => self.nested(|this| {
                let arguments =
                    arguments.iter().map(|argument| this.evaluate(argument, dot, frame));
                let arguments = Vec::from_iter(arguments);
                this.call(name, &arguments)
            }),
            Expression::Binding { variables, declares, value } => {
                let value = self.nested(|this| this.evaluate(value, dot, frame));
                variables
                    .iter()
                    .for_each(|name| frame.variables.bind(name, value.clone(), *declares));
                value
            }
            Expression::TooDeep => {
                self.memory.give_up();
                Data::default()
            }
        };
        if self.memory.spend(value.len()) { value } else { Data::default() }
    }

    fn call(&mut self, function: &str, arguments: &[Data]) -> Data {
        match (function, arguments) {
            ("include" | "template", [names, dot]) => {
                self.memory.mark(names, Mark::Whole);
                Data::any_of(&Vec::from_iter(names.texts().map(|name| self.include(name, dot))))
            }
            ("tpl", [texts, dot]) => {
                self.memory.mark(texts, Mark::Whole);
                texts.texts().for_each(|text| self.tpl(text, dot));
                Data::unknown()
            }
            _ => functions::call(&mut self.memory, function, arguments),
        }
    }

    fn include(&mut self, name: &str, dot: &Data) -> Data {
        let found = self.templates.exactly(name).unwrap_or_else(|| {
            self.memory.spend(self.templates.count() / 4);
            self.templates.like(name)
        });
        if found.is_empty() {
            // In a user's text it is one of the chart's, which have all been run on `$`.
            let is_top = |datum: &&Datum| matches!(datum, Datum::Object(id) if self.memory.object(*id).is_shared);
            let others = dot.iter().filter(|datum| !is_top(datum)).cloned().collect();
            self.memory.mark(&others, Mark::Whole);
            return Data::unknown();
        }
        let outputs = found.into_iter().map(|id| self.nested(|this| this.call_template(id, dot)));
        Data::any_of(&Vec::from_iter(outputs))
    }

    fn tpl(&mut self, text: &str, dot: &Data) {
        if text.contains(GAP) {
            self.memory.gather(&mut self.tpl_contexts, dot);
        }
        if text.contains("{{") && self.memory.spend(text.len()) {
            let (body, _) = self.load(text.as_bytes());
            self.run(&body, dot);
        }
    }
}
