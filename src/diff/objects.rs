//! Matches the objects of two renders, and compares those that differ.

use std::collections::{BTreeMap, HashMap, HashSet};

use tierup_lang::Result;

use super::fields::{self, Difference};
use super::manifest::{Manifest, Object, Slot};
use super::report::Change;
use crate::kube::{ObjectId, Schema, Scopes};

/// An object, and which of those with its name it is. One with a random name goes by its slot.
pub type Key = ((ObjectId, Option<Slot>), usize);

pub type Deltas = BTreeMap<Key, Delta>;

/// An object that is not the same on both sides.
#[derive(Clone)]
pub struct Delta {
    pub sides: [Option<Object>; 2],
    /// None for an object that is on one side only.
    pub differences: Vec<Difference>,
}

/// A render of each side.
pub struct Renders {
    pub sides: [Manifest; 2],
    /// To Helm they are two releases, so even an object with equal text changes hands.
    pub is_handed_over: bool,
    pub homes: [String; 2],
}

impl Renders {
    /// The objects of each side's documents that the other side lacks.
    pub fn touched(&self) -> Result<[Vec<&Object>; 2]> {
        let of = |side: usize| {
            let (ours, theirs) = (&self.sides[side], &self.sides[1 - side]);
            match self.is_handed_over {
                true => ours.objects(ours.parts()),
                false => ours.objects(ours.parts_unlike(theirs)),
            }
        };
        Ok([of(0)?, of(1)?])
    }

    /// Objects in `unnamed` slots are matched by slot.
    pub fn deltas(&self, unnamed: &HashSet<Slot>) -> Result<Deltas> {
        let mut matched = BTreeMap::<Key, [Option<Object>; 2]>::new();
        for (side, objects) in self.touched()?.into_iter().enumerate() {
            let mut seen = HashMap::<_, usize>::new();
            for object in objects {
                let id = Scopes::default().resolve(object.id.borrowed(), &self.homes[side]);
                let slot = unnamed.get(&object.slot);
                let name = if slot.is_some() { "" } else { id.name };
                let identity = (ObjectId { name, ..id }.owned(), slot.cloned());
                let number = *seen.entry(identity.clone()).and_modify(|it| *it += 1).or_default();
                matched.entry((identity, number)).or_default()[side] = Some(object.clone());
            }
        }
        let deltas = matched.into_iter().map(|(key, sides)| (key, Delta::of(sides)));
        Ok(deltas.filter(|(_, delta)| delta.change() != Change::Unchanged).collect())
    }
}

impl Delta {
    fn of(sides: [Option<Object>; 2]) -> Self {
        let differences = match &sides {
            [Some(old), Some(new)] => {
                fields::of_objects(&old.value, &new.value, Schema::of(&new.id.group, &new.id.kind))
            }
            _ => Vec::new(),
        };
        Self { sides, differences }
    }

    pub fn change(&self) -> Change {
        let places = self.sides.each_ref().map(|side| Some(side.as_ref()?.place));
        Change::of(places, self.differences.is_empty() && places[0] == places[1])
    }

    /// The new one, if there is one.
    pub fn object(&self) -> &Object {
        self.sides.iter().flatten().last().expect("an object is on some side")
    }

    /// The differences, or else the whole object as one.
    pub fn content(&self) -> Vec<Difference> {
        match self.sides.each_ref().map(|side| side.as_ref().map(|it| it.value.clone())) {
            [Some(_), Some(_)] => self.differences.clone(),
            [old, new] => vec![Difference { path: Vec::new(), old, new }],
        }
    }
}
