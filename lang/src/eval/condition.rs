//! Conditions as sets of param values, and the ranking of blocks that follows from them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Datum;
use crate::syntax::ast::Name;
use crate::{Value, syntax};

/// A value as recipe text, by which conditions compare and index it.
pub(crate) type Constant = Arc<str>;

pub(crate) fn constant(value: &Value) -> Constant {
    syntax::inline(value).into()
}

/// Every param's value in one target.
#[derive(Debug)]
pub(crate) struct Arguments {
    pub values: Vec<Option<Datum>>,
    pub constants: Vec<Constant>,
}

/// The values that a condition allows one param.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Allowed {
    Only(BTreeSet<Constant>),
    Except(BTreeSet<Constant>),
}

impl Allowed {
    pub fn has(&self, value: &Constant) -> bool {
        match self {
            Self::Only(values) => values.contains(value),
            Self::Except(values) => !values.contains(value),
        }
    }

    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Except(these), Self::Except(those)) => Self::Except(these | those),
            (Self::Only(values), other) | (other, Self::Only(values)) => {
                Self::Only(values.iter().filter(|value| other.has(value)).cloned().collect())
            }
        }
    }

    fn is_within(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Only(values), other) => values.iter().all(|value| other.has(value)),
            (Self::Except(these), Self::Except(those)) => these.is_superset(those),
            (Self::Except(_), Self::Only(_)) => false,
        }
    }
}

/// What the `when`s and `with`s around a statement ask of a target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Condition {
    /// What each tested param must be, by the param's position.
    pub(super) params: BTreeMap<usize, Allowed>,
    /// The releases that the `with`s ask for. [`Self::holds`] leaves those to its caller.
    pub companions: BTreeSet<Name>,
    /// A test on a loop variable failed, or a test has an error.
    pub never: bool,
}

impl Condition {
    pub fn holds(&self, arguments: &Arguments) -> bool {
        !self.never
            && self.params.iter().all(|(param, allowed)| allowed.has(&arguments.constants[*param]))
    }

    fn is_within(&self, other: &Self) -> bool {
        self.companions.is_superset(&other.companions)
            && other.params.iter().all(|(param, wide)| {
                self.params.get(param).is_some_and(|narrow| narrow.is_within(wide))
            })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    Component,
    #[default]
    Recipe,
    Target,
}

/// Under one condition, a later one wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verb {
    #[default]
    Declares,
    AmendsByGlob,
    AmendsByName,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Rank {
    pub tier: Tier,
    pub condition: Arc<Condition>,
    pub verb: Verb,
}

/// A total order that agrees with [`Rank::beats`] and owes nothing to where a block was written.
pub(crate) type Strength = (Tier, usize, usize, Reverse<usize>, usize, Verb);

impl Rank {
    pub fn beats(&self, other: &Self) -> bool {
        if self.tier != other.tier {
            self.tier > other.tier
        } else if self.condition == other.condition {
            self.verb > other.verb
        } else {
            self.condition.is_within(&other.condition)
        }
    }

    pub fn strength(&self) -> Strength {
        let (mut closed, mut allowed, mut excluded) = (0, 0, 0);
        for constraint in self.condition.params.values() {
            match constraint {
                Allowed::Only(values) => (closed, allowed) = (closed + 1, allowed + values.len()),
                Allowed::Except(values) => excluded += values.len(),
            }
        }
        let tests = self.condition.params.len() + self.condition.companions.len();
        (self.tier, tests, closed, Reverse(allowed), excluded, self.verb)
    }
}
