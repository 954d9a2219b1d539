//! What is wrong with one field, and what comes of it. It holds no value of the object.

use std::fmt;

use serde::{Deserialize, Serialize};
use tierup_lang::{Value, syntax};

use super::format::Format;
use super::model::{Comparison, Measure, Type};
use crate::text::first_few;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub path: FieldPath,
    pub problem: Problem,
    /// Where the object is created or patched, as Helm 3 does.
    pub plain: Outcome,
    /// Under server-side apply, as Helm 4 does.
    pub applied: Outcome,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldPath(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// The mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Outcome {
    Accepted,
    /// The object is stored without the field.
    Dropped,
    /// Refused by validation, which follows the mutating webhooks.
    Invalid,
    /// Refused before any webhook sees it.
    Undecodable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Problem {
    /// With the nearest field that the schema has.
    Unknown(Option<String>),
    /// `found` is `None` for null.
    Type {
        wanted: Type,
        found: Option<Type>,
    },
    Missing,
    /// It has none of these fields.
    MissingAll(Vec<String>),
    /// It does not fit in 32 bits.
    Overflow,
    NotAmong(Vec<Value>),
    Pattern(String),
    Format(Format),
    /// It is the key that has the wrong form.
    KeyFormat(Format),
    Bound(Measure, Comparison, f64),
    NotMultiple(f64),
    /// Of an earlier item at this position, it repeats these fields, or else the whole.
    Repeats(usize, Vec<String>),
    /// It fits too few or too many of the schema's alternatives.
    Alternatives,
    /// The path is that of the object's data, and this the most bytes that it may hold.
    TooLarge(usize),
}

impl Problem {
    /// Whether it is about the form of a label or an annotation.
    pub fn is_about_label(&self) -> bool {
        use Format::{AnnotationKey, LabelKey, LabelValue};
        matches!(
            self,
            Self::Format(LabelKey | LabelValue) | Self::KeyFormat(LabelKey | AnnotationKey)
        )
    }
}

/// Follows the field's path.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(_) => write!(f, "is not a known field"),
            Self::Type { wanted, found: None } => write!(f, "must be {wanted}, and is null"),
            Self::Type { wanted, found: Some(found) } => {
                write!(f, "must be {wanted}, and is {found}")
            }
            Self::MissingAll(fields) => write!(f, "needs one of {}", first_few(fields, 12)),
            Self::Overflow => write!(f, "must be less than 2^31"),
            Self::Missing => write!(f, "is required"),
            Self::NotAmong(values) => {
                write!(f, "must be one of {}", first_few(values.iter().map(syntax::inline), 12))
            }
            Self::Pattern(pattern) => write!(f, "must match `{pattern}`"),
            Self::Format(format) => write!(f, "must be {}", format.description()),
            Self::KeyFormat(format) => write!(f, "has a key that must be {}", format.description()),
            Self::Bound(Measure::Value, comparison, bound) => {
                write!(f, "must be {comparison} {bound}")
            }
            Self::Bound(Measure::Characters, comparison, bound) => {
                write!(f, "must have {comparison} {bound} characters")
            }
            Self::Bound(Measure::Items, comparison, bound) => {
                write!(f, "must have {comparison} {bound} items")
            }
            Self::Bound(Measure::Keys, comparison, bound) => {
                write!(f, "must have {comparison} {bound} keys")
            }
            Self::NotMultiple(factor) => write!(f, "must be a multiple of {factor}"),
            Self::Repeats(first, keys) if keys.is_empty() => write!(f, "repeats item {first}"),
            Self::Repeats(first, keys) => {
                write!(f, "has the same {} as item {first}", keys.join(" and "))
            }
            Self::Alternatives => write!(f, "does not fit the alternatives of its schema"),
            Self::TooLarge(bytes) => write!(f, "is too large: the limit is {} KiB", bytes >> 10),
        }
    }
}

impl FieldPath {
    /// The deepest value of `object` on this path, and how many steps lead to it.
    pub fn follow<'a>(&self, object: &'a Value) -> (&'a Value, usize) {
        let mut reached = (object, 0);
        for step in &self.0 {
            let next = match step {
                Step::Key(key) => reached.0.get(key),
                Step::Index(index) => reached.0.items().get(*index),
            };
            let Some(next) = next else { break };
            reached = (next, reached.1 + 1);
        }
        reached
    }

    pub fn get<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        let (value, depth) = self.follow(object);
        (depth == self.0.len()).then_some(value)
    }

    /// With a list's positions as text.
    pub fn steps(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|step| match step {
            Step::Key(key) => key.clone(),
            Step::Index(index) => index.to_string(),
        })
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
    }
}

/// Such as `spec.ports[0].name`.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) => {
                write!(f, "{}{}", if position > 0 { "." } else { "" }, syntax::key(key))
            }
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// The faults of one object, and the place that is being looked at.
#[derive(Default)]
pub(super) struct Log {
    pub faults: Vec<Fault>,
    path: Vec<Step>,
}

impl Log {
    pub fn add(&mut self, problem: Problem, plain: Outcome, applied: Outcome) {
        self.faults.push(Fault { path: FieldPath(self.path.clone()), problem, plain, applied });
    }

    pub fn invalid(&mut self, problem: Problem) {
        self.add(problem, Outcome::Invalid, Outcome::Invalid);
    }

    pub fn at<T>(&mut self, step: impl Into<Step>, look: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step.into());
        let result = look(self);
        self.path.pop();
        result
    }
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}
