//! A recipe with its loops unrolled and its conditions worked out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use glob::Pattern;

use super::condition::{Arguments, Condition, Rank};
use super::index::ByCondition;
use super::params::Given;
use super::scope::Scope;
use crate::syntax::ast::{Assignment, Name, Statement};
use crate::{Span, Spanned};

#[derive(Debug, Default)]
pub(crate) struct Expansion {
    pub shared: Program,
    pub targets: BTreeMap<Name, DeclaredTarget>,
    /// Every release, whatever its condition, with the first statement that declares it.
    pub releases: BTreeMap<Name, Span>,
    pub components: BTreeSet<Name>,
    /// The names in `amend`, `drop` and `with`, and the globs in `amend`.
    pub changed: Vec<Spanned<Name>>,
    /// The names after `with`.
    pub companions: BTreeSet<Name>,
    /// The names after `from`.
    pub bases: Vec<Spanned<Name>>,
    /// The next number that no block has.
    pub blocks: usize,
    /// An error hid some statements, which may declare any name.
    pub is_partial: bool,
}

impl Expansion {
    pub fn programs<'a>(&'a self, target: &str) -> impl Iterator<Item = &'a Program> + use<'a> {
        [&self.shared].into_iter().chain(self.targets.get(target).map(|own| &own.program))
    }

    pub fn may_declare(&self, name: &str) -> bool {
        self.is_partial || self.releases.contains_key(name) || self.components.contains(name)
    }

    /// The deferred statements that apply to a target.
    pub fn deferred(&self, target: &str, arguments: &Arguments) -> Vec<&Deferred> {
        self.programs(target).flat_map(|program| program.deferred.active(arguments)).collect()
    }
}

#[derive(Debug, Default)]
pub(crate) struct DeclaredTarget {
    pub given: Given,
    pub program: Program,
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub releases: ByCondition<Head>,
    pub namespaces: ByCondition<Head>,
    pub drops: HashMap<Name, ByCondition<Head>>,
    pub sections: HashMap<Owner, ByCondition<Arc<Section>>>,
    /// Those of each `amend` with a glob.
    pub matching: ByCondition<(Pattern, Arc<Section>)>,
    pub deferred: ByCondition<Deferred>,
}

/// A statement whose name or list depends on a param, so that each target expands it anew.
pub(crate) type Deferred = (Arc<Statement>, Context);

/// What surrounds a statement.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub scope: Scope,
    pub condition: Arc<Condition>,
    pub target: Option<Name>,
    /// The head of the innermost `for`.
    pub in_loop: Option<Span>,
}

/// A `release`, `drop` or `namespace` statement.
#[derive(Debug)]
pub(crate) struct Head {
    pub name: Name,
    pub from: Option<Spanned<Name>>,
    pub rank: Rank,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Bundle,
    Component(Name),
    Release(Name),
    Namespace(Name),
}

/// Consecutive assignments of one block under one condition.
#[derive(Debug)]
pub(crate) struct Section {
    pub id: usize,
    pub block: usize,
    pub rank: Arc<Rank>,
    pub assignments: Vec<(Arc<Assignment>, Scope)>,
}
