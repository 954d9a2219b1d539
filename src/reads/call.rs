//! Tells when a call of a named template would do just what an earlier one did.

use super::data::{Data, Datum};
use super::memory::{Memory, Object};
use super::named::TemplateId;

/// All that a call depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    template: TemplateId,
    shared_changes: usize,
    argument: Argument,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Argument {
    /// Keys, texts and shared objects.
    Plain(Data),
    /// A `dict` or `list` of those, which each call makes anew.
    Object(Object),
}

impl Call {
    /// `None` if the argument is too intricate to compare.
    pub fn new(memory: &Memory, template: TemplateId, dot: &Data) -> Option<Self> {
        let is_plain = |data: &Data| data.objects().all(|id| memory.object(id).is_shared);
        let argument = match dot {
            _ if is_plain(dot) => Argument::Plain(dot.clone()),
            Data::One(Datum::Object(id)) => {
                let object = memory.object(*id);
                let mut held = object.entries.values().chain(object.unnamed());
                held.all(is_plain).then(|| Argument::Object(object.clone()))?
            }
            _ => return None,
        };
        Some(Self { template, shared_changes: memory.shared_changes, argument })
    }
}
