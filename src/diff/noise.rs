//! Tells changes from noise: fields that differ between two renders of the same input.
//!
//! Each round renders both sides after the last round has ended. So if a clock ticks between the two
//! renders of one round, the next round gives the earlier side another time as well.

use std::collections::{BTreeSet, HashMap, HashSet};

use tierup_lang::{Result, Value, syntax};

use super::fields::{Difference, Step, leaves};
use super::manifest::Slot;
use super::objects::{Deltas, Renders};
use super::report::Change;
use super::secrets::decoded;
use crate::text::regex;

/// Go often walks a small map in the same order, so a reordering needs this many to be believed.
const MOST_ROUNDS: usize = 8;

enum Verdict {
    Real,
    Noise,
    /// Only one side has varied so far. If a clock is why, a third round shows it.
    Doubtful,
}

/// The deltas of `first` without their noise, and the number of fields left out.
pub fn remove(first: &Renders, render: impl Fn() -> Result<Renders>) -> Result<(Deltas, usize)> {
    let second = render()?;
    let unnamed = randomly_named(first, &second)?;
    let (mut deltas, mut left_out) = (first.deltas(&unnamed)?, 0);
    let mut later = vec![second.deltas(&unnamed)?];
    loop {
        let mut rounds_wanted = 0;
        deltas.retain(|key, delta| {
            let again: Vec<_> = later.iter().map(|round| round.get(key)).collect();
            if delta.differences.is_empty() {
                let recurs = again.iter().all(Option::is_some);
                left_out += usize::from(!recurs);
                return recurs;
            }
            let again = again.iter().map(|it| it.map_or(&[][..], |it| &it.differences));
            let again: Vec<_> = again.map(Sightings::of).collect();
            delta.differences.retain(|difference| {
                let samples = again.iter().map(|round| round.find(difference));
                let samples = samples.chain([Some(difference)]).collect::<Option<Vec<_>>>();
                match samples.map_or(Verdict::Noise, |samples| judge(&samples)) {
                    Verdict::Real => {}
                    Verdict::Doubtful => rounds_wanted = rounds_wanted.max(3),
                    Verdict::Noise => {
                        left_out += 1;
                        return false;
                    }
                }
                true
            });
            if holds_reordering(&delta.differences) {
                rounds_wanted = MOST_ROUNDS;
            }
            delta.change() != Change::Unchanged
        });
        if later.len() + 1 >= rounds_wanted {
            return Ok((deltas, left_out));
        }
        later.push(render()?.deltas(&unnamed)?);
    }
}

/// The keys that lead to a difference, and the text of each side.
type Content<'a> = (Vec<&'a str>, [Option<String>; 2]);

/// The differences of one object in a later round.
struct Sightings<'a> {
    by_path: HashMap<&'a [Step], Vec<&'a Difference>>,
    /// Those in lists, by their keys and their content.
    by_content: HashMap<Content<'a>, &'a Difference>,
}

impl<'a> Sightings<'a> {
    fn of(differences: &'a [Difference]) -> Self {
        let mut by_path = HashMap::<_, Vec<_>>::new();
        differences.iter().for_each(|it| by_path.entry(&it.path[..]).or_default().push(it));
        let by_content = differences.iter().filter_map(|it| Some((content_in_list(it)?, it)));
        Self { by_path, by_content: by_content.collect() }
    }

    fn find(&self, wanted: &'a Difference) -> Option<&'a Difference> {
        let shape = |it: &Difference| (it.old.is_some(), it.new.is_some());
        let mut there = self.by_path.get(&wanted.path[..]).into_iter().flatten().copied();
        let is_equal = |it: &&Difference| it.old == wanted.old && it.new == wanted.new;
        let in_place = there.find(|it| shape(it) == shape(wanted));
        // Noise in a list may move a real change to another position.
        let moved = || self.by_content.get(&content_in_list(wanted)?).copied();
        in_place.filter(is_equal).or_else(moved).or(in_place)
    }
}

/// `None` for a difference that no list position leads to.
fn content_in_list(difference: &Difference) -> Option<Content<'_>> {
    let content = || {
        (
            difference.keys().collect(),
            [&difference.old, &difference.new].map(|side| side.as_ref().map(syntax::inline)),
        )
    };
    difference.path.iter().any(|step| matches!(step, Step::Position(_))).then(content)
}

/// The slots whose object has another name at each render.
fn randomly_named(first: &Renders, second: &Renders) -> Result<HashSet<Slot>> {
    let mut slots = HashSet::new();
    for delta in first.deltas(&HashSet::new())?.values() {
        let side = match &delta.sides {
            [Some(_), None] => 0,
            [None, Some(_)] => 1,
            _ => continue,
        };
        let object = delta.object();
        if second.sides[side].at(&object.slot)?.is_some_and(|again| again.id != object.id) {
            slots.insert(object.slot.clone());
        }
    }
    Ok(slots)
}

/// `samples` are one field's difference in each round.
fn judge(samples: &[&Difference]) -> Verdict {
    let old: Vec<_> = samples.iter().map(|it| it.old.as_ref()).collect();
    let new: Vec<_> = samples.iter().map(|it| it.new.as_ref()).collect();
    if old.iter().any(|value| new.contains(value)) {
        return Verdict::Noise;
    }
    let varies = |side: &[Option<&Value>]| side.iter().any(|value| *value != side[0]);
    let [old_words, new_words] =
        [&old, &new].map(|it| Vec::from_iter(it.iter().map(|it| words(*it))));
    if old[0].is_none() || new[0].is_none() {
        return Verdict::Real;
    }
    match (varies(&old), varies(&new)) {
        (true, true) if !outlasts(&old_words, &new_words) && !outlasts(&new_words, &old_words) => {
            Verdict::Noise
        }
        (true, true) | (false, false) => Verdict::Real,
        _ => Verdict::Doubtful,
    }
}

/// Whether, within some field, both sides have the same characters in another order.
fn holds_reordering(differences: &[Difference]) -> bool {
    let mut fields = HashMap::<Vec<&str>, [Vec<u8>; 2]>::new();
    for difference in differences {
        let sides = fields.entry(difference.keys().collect()).or_default();
        for (bytes, value) in sides.iter_mut().zip([&difference.old, &difference.new]) {
            bytes.extend(value.iter().flat_map(leaves).flat_map(String::into_bytes));
        }
    }
    fields.into_values().any(|[mut old, mut new]| {
        old.sort_unstable();
        new.sort_unstable();
        !old.is_empty() && old == new
    })
}

/// Whether some word is in every render of one side and in none of the other: a real change beside
/// the noise, in the same text.
fn outlasts(ours: &[BTreeSet<String>], theirs: &[BTreeSet<String>]) -> bool {
    let lasts = |word: &&String| ours.iter().all(|words| words.contains(*word));
    ours[0].iter().filter(lasts).any(|word| !theirs.iter().any(|words| words.contains(word)))
}

fn words(value: Option<&Value>) -> BTreeSet<String> {
    // Parts of two generated certificates agree by chance.
    let pem = regex!("(?s)-----BEGIN.*?-----END");
    let mut words = BTreeSet::new();
    for leaf in value.into_iter().flat_map(leaves) {
        let text = decoded(&leaf).unwrap_or(leaf);
        let text = pem.replace_all(&text, " ");
        let parts = text.split(|c: char| c.is_whitespace() || ",;&?\"'@".contains(c));
        words.extend(parts.filter(|word| !word.is_empty()).map(String::from));
    }
    words
}
