//! An object of the chart, in the forms that are compared with the text of a checksum.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use tierup_lang::Value;

use crate::kube::Document;
use crate::patch::patcher::{Patcher, Trace};
use crate::patch::step::{PatchStep, is_scalar, printed};

pub const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];

/// An object of the chart.
pub struct ChartObject {
    /// Its position among the objects of the render.
    pub position: usize,
    pub plain: Value,
    /// Null if a patch deletes it.
    pub patched: Value,
    /// The steps that ran on it, each with the position of its patch.
    pub steps: Vec<(usize, PatchStep)>,
    /// As the probe renders it. The fields below are read from this.
    pub probed: Value,
    pub words: Words,
    pub entries: BTreeMap<String, Words>,
}

impl ChartObject {
    /// The objects of a document, numbered from `first`. `twin` is the document in the probe's render.
    /// One that cannot be read or patched gives none, and is reported when the patches are matched.
    pub fn all_in(
        document: &Document,
        twin: &Document,
        first: usize,
        patcher: Patcher,
    ) -> Vec<Self> {
        let mut twins = twin.objects().unwrap_or_default().into_iter();
        let rendered = |(plain, position): (Value, _)| {
            let probed = twins.next().unwrap_or(plain.clone());
            let mut trace = Trace::default();
            let patched = patcher.document(plain.clone(), &mut trace).ok()?.unwrap_or_default();
            let steps = trace.hits.into_iter().flat_map(|hit| {
                hit.steps.into_iter().map(move |(general, _)| (hit.target.patch, general))
            });
            let entry =
                |(key, bytes): (_, Vec<_>)| (key, Words::of(&String::from_utf8_lossy(&bytes)));
            let entries = data(&probed).into_iter().map(entry).collect();
            let words = Words::of(&twin.text);
            Some(Self { position, plain, patched, steps: steps.collect(), probed, words, entries })
        };
        document
            .objects()
            .unwrap_or_default()
            .into_iter()
            .zip(first..)
            .filter_map(rendered)
            .collect()
    }
}

/// The entries of a ConfigMap or Secret as its pods read them.
pub fn data(object: &Value) -> BTreeMap<String, Vec<u8>> {
    let mut entries = BTreeMap::new();
    for field in DATA_FIELDS {
        let is_encoded = field == "binaryData" || (field == "data" && is_secret(object));
        for (key, value) in object[field].entries() {
            let text = printed(value);
            let decoded = is_encoded.then(|| BASE64_STANDARD.decode(&text).ok()).flatten();
            entries.insert(key.to_string(), decoded.unwrap_or(text.into()));
        }
    }
    entries
}

pub fn is_secret(object: &Value) -> bool {
    object["kind"].as_str() == Some("Secret")
}

/// Each scalar with the keys and positions that lead to it.
pub fn scalars(value: &Value) -> Vec<(Vec<String>, &Value)> {
    let mut found = Vec::new();
    let mut pending = vec![(Vec::new(), value)];
    while let Some((path, value)) = pending.pop() {
        let entries = value.entries().map(|(key, inner)| (key.to_string(), inner));
        let items = value.items().iter().enumerate().map(|(at, inner)| (at.to_string(), inner));
        pending
            .extend(entries.chain(items).map(|(key, inner)| ([&path[..], &[key]].concat(), inner)));
        if is_scalar(value) {
            found.push((path, value));
        }
    }
    found
}

/// The letters and digits of a text, word by word. Indenting or quoting it changes none of them.
#[derive(PartialEq, Eq, Hash)]
pub struct Words(String);

impl Words {
    pub fn of(text: &str) -> Self {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self(words.fold(" ".into(), |all, word| all + word + " "))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub fn is_empty(&self) -> bool {
        self.0 == " "
    }

    /// No text contains the empty one.
    pub fn contains(&self, part: &Self) -> bool {
        !part.is_empty() && self.0.contains(&part.0)
    }
}
