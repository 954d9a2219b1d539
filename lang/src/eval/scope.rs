//! What names stand for.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Datum, ErrorLog};
use crate::syntax::ast::{Body, Expr, Name, StatementKind};
use crate::{Diagnostic, Span};

#[derive(Clone, Debug)]
pub(crate) enum Meaning {
    /// A param, by its position.
    Param(usize),
    Let(Arc<Binding>),
    LoopItem(Datum),
}

/// A number that nothing else has. One statement in a loop makes many bindings and sections, so
/// its span cannot key what is remembered of them.
pub(super) fn unique_id() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A `let`, with the scope that its value is evaluated in.
#[derive(Debug)]
pub(crate) struct Binding {
    pub id: usize,
    pub name: Name,
    pub value: Arc<Expr>,
    pub scope: Scope,
}

/// The params and top-level `let`s of all files.
#[derive(Debug, Default)]
pub(crate) struct Globals(HashMap<Name, (Meaning, Span)>);

impl Globals {
    pub fn collect(statements: &Body, errors: &mut ErrorLog) -> Self {
        let (mut globals, mut params) = (Self::default(), 0);
        for statement in statements {
            let (name, meaning) = match &statement.kind {
                StatementKind::Param { name, .. } => {
                    params += 1;
                    (name, Meaning::Param(params - 1))
                }
                StatementKind::Let { name, value } => (name, Scope::default().binding(name, value)),
                _ => continue,
            };
            match globals.0.entry(name.value.clone()) {
                Entry::Vacant(entry) => _ = entry.insert((meaning, name.span.clone())),
                Entry::Occupied(first) => errors.doubt(
                    Diagnostic::error(format!("`{}` is declared twice", name.value))
                        .at(&name.span)
                        .label(&first.get().1, "also here")
                        .help("params and top-level `let`s are shared by all files: rename one"),
                ),
            }
        }
        globals
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }
}

/// Loop variables and inner `let`s, innermost first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope(Option<Arc<Frame>>);

#[derive(Debug)]
struct Frame {
    name: Name,
    meaning: Meaning,
    outer: Scope,
}

impl Scope {
    pub fn with(&self, name: &Name, meaning: Meaning) -> Self {
        Self(Some(Arc::new(Frame { name: name.clone(), meaning, outer: self.clone() })))
    }

    pub fn binding(&self, name: &Name, value: &Arc<Expr>) -> Meaning {
        let (name, value) = (name.clone(), value.clone());
        Meaning::Let(Arc::new(Binding { id: unique_id(), name, value, scope: self.clone() }))
    }

    pub fn find<'a>(&'a self, name: &str, globals: &'a Globals) -> Option<&'a Meaning> {
        let mut frames = std::iter::successors(self.0.as_ref(), |frame| frame.outer.0.as_ref());
        let local = frames.find(|frame| &*frame.name == name).map(|frame| &frame.meaning);
        local.or_else(|| globals.0.get(name).map(|(meaning, _)| meaning))
    }
}
