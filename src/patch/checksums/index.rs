//! Finds the few objects that a checksum may be taken of, so that none is compared with them all.

use std::collections::{BTreeSet, HashMap};

use tierup_lang::Value;

use super::object::{ChartObject, Words, is_secret, scalars};
use crate::patch::step::printed;

/// Something that an object has, and that a text which fits it has too.
#[derive(PartialEq, Eq, Hash)]
pub enum Clue<'a> {
    Name(String),
    /// The word of its text that the fewest objects share.
    RarestWord(&'a str),
    Entry(&'a Words),
    Scalar(String),
    /// A field of a Secret, or a key of its data.
    SecretKey(&'a str),
}

pub struct ClueIndex<'a> {
    objects: &'a [ChartObject],
    positions: HashMap<Clue<'a>, BTreeSet<usize>>,
}

impl<'a> ClueIndex<'a> {
    pub fn new(objects: &'a [ChartObject]) -> Self {
        let mut counts = HashMap::<_, usize>::new();
        for word in objects.iter().flat_map(|object| object.words.iter()) {
            *counts.entry(word).or_default() += 1;
        }
        let mut positions = HashMap::<_, BTreeSet<_>>::new();
        for (position, object) in objects.iter().enumerate() {
            let ChartObject { plain, probed, words, entries, .. } = object;
            let mut clues = Vec::from([plain, probed].map(Clue::name_of));
            clues.extend(words.iter().min_by_key(|word| counts.get(word)).map(Clue::RarestWord));
            clues.extend(entries.values().map(Clue::Entry));
            clues.extend(Clue::scalars_of(probed));
            if is_secret(probed) {
                let fields = probed.entries().map(|(key, _)| &**key);
                clues.extend(fields.chain(entries.keys().map(String::as_str)).map(Clue::SecretKey));
            }
            for clue in clues {
                positions.entry(clue).or_default().insert(position);
            }
        }
        Self { objects, positions }
    }

    /// The objects that have any of the clues, in the order of the render.
    pub fn with_any<'b>(&self, clues: impl IntoIterator<Item = Clue<'b>>) -> Vec<&'a ChartObject> {
        let found = clues.into_iter().filter_map(|clue| self.positions.get(&clue));
        let found: BTreeSet<_> = found.flatten().collect();
        found.into_iter().map(|position| &self.objects[*position]).collect()
    }

    /// The clue that the fewest objects have. It finds every object that has them all.
    pub fn rarest<'b>(&self, clues: impl IntoIterator<Item = Clue<'b>>) -> Option<Clue<'b>> {
        clues.into_iter().min_by_key(|clue| self.positions.get(clue).map_or(0, BTreeSet::len))
    }

    /// The objects that `holder` names under a field such as `configMap`, `secretName` or `secretKeyRef`.
    pub fn used_by(&self, holder: &ChartObject) -> Vec<&'a ChartObject> {
        let mut used = BTreeSet::new();
        for (path, name) in scalars(&holder.plain["spec"]) {
            let is_meant = |position: &&usize| {
                let object = &self.objects[**position].plain;
                let kind = printed(&object["kind"]).to_lowercase();
                *name == object["metadata"]["name"]
                    && path.iter().any(|key| key.to_lowercase().contains(&kind))
            };
            let named = self.positions.get(&Clue::Name(printed(name)));
            used.extend(named.into_iter().flatten().filter(is_meant));
        }
        used.into_iter().map(|position: &usize| &self.objects[*position]).collect()
    }
}

impl Clue<'_> {
    pub fn name_of(object: &Value) -> Self {
        Self::Name(printed(&object["metadata"]["name"]))
    }

    pub fn scalars_of(value: &Value) -> Vec<Self> {
        scalars(value).into_iter().map(|(_, scalar)| Self::Scalar(printed(scalar))).collect()
    }
}
