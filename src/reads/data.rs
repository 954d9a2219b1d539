//! What a pipeline may yield while the values are unknown.

use std::ops::Deref;
use std::rc::Rc;

use super::keys::KeyId;

/// In a text, a stretch that is not known.
pub const GAP: &str = "\0";

/// More texts than these, or a longer one, count as unknown.
pub const MAX_TEXTS: usize = 64;
const MAX_TEXT_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId(pub usize);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Datum {
    /// Whatever the values hold at this key.
    Key(KeyId),
    /// A `dict` or a `list` that a template made, or a built-in object.
    Object(ObjectId),
    /// A string or a number, which may have gaps.
    Text(Rc<str>),
    /// Anything that holds no key but those already read whole.
    Unknown,
}

/// Each thing that a pipeline may yield. With none, it is `nil`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Data {
    #[default]
    Nil,
    One(Datum),
    /// At least two, in order.
    Many(Rc<[Datum]>),
}

impl Deref for Data {
    type Target = [Datum];

    fn deref(&self) -> &[Datum] {
        match self {
            Self::Nil => &[],
            Self::One(datum) => std::slice::from_ref(datum),
            Self::Many(choices) => choices,
        }
    }
}

impl Data {
    pub fn unknown() -> Self {
        Datum::Unknown.into()
    }

    pub fn text(text: &str) -> Self {
        if text.len() > MAX_TEXT_BYTES { Self::unknown() } else { Datum::Text(text.into()).into() }
    }

    pub fn any_of<'a>(choices: impl IntoIterator<Item = &'a Self>) -> Self {
        choices.into_iter().flat_map(|data| data.iter().cloned()).collect()
    }

    /// Adds the other's choices. Whether any was new.
    pub fn add(&mut self, other: &Self) -> bool {
        if other.iter().all(|datum| self.binary_search(datum).is_ok()) {
            return false;
        }
        let all = Self::any_of([&*self, other]);
        std::mem::replace(self, all) != *self
    }

    /// Each choice as a text.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|datum| match datum {
            Datum::Text(text) => text,
            _ => GAP,
        })
    }

    pub fn objects(&self) -> impl Iterator<Item = ObjectId> {
        self.iter().filter_map(|datum| match datum {
            Datum::Object(object) => Some(*object),
            _ => None,
        })
    }
}

impl From<Datum> for Data {
    fn from(datum: Datum) -> Self {
        Self::One(datum)
    }
}

impl From<KeyId> for Data {
    fn from(key: KeyId) -> Self {
        Datum::Key(key).into()
    }
}

impl From<ObjectId> for Data {
    fn from(object: ObjectId) -> Self {
        Datum::Object(object).into()
    }
}

impl FromIterator<Datum> for Data {
    fn from_iter<I: IntoIterator<Item = Datum>>(choices: I) -> Self {
        let mut choices = choices.into_iter();
        let Some(first) = choices.next() else { return Self::Nil };
        let Some(second) = choices.find(|datum| *datum != first) else { return Self::One(first) };
        let mut choices = Vec::from_iter([first, second].into_iter().chain(choices));
        choices.sort();
        choices.dedup();
        let is_text = |datum: &Datum| matches!(datum, Datum::Text(_));
        if choices.iter().filter(|datum| is_text(datum)).count() > MAX_TEXTS {
            choices.retain(|datum| !is_text(datum) && *datum != Datum::Unknown);
            choices.push(Datum::Unknown);
        }
        if choices.len() == 1 { Self::One(choices.remove(0)) } else { Self::Many(choices.into()) }
    }
}

/// Whether `pattern` can be `text`, once its gaps are filled.
pub fn may_be(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(GAP) else { return pattern == text };
    let (middle, end) = rest.rsplit_once(GAP).unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    middle.split(GAP).fold(inner, |text, part| Some(text?.split_once(part)?.1)).is_some()
}
