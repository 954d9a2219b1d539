//! Which parts of which objects a checksum is taken of.

use base64::prelude::{BASE64_STANDARD, Engine};
use tierup_lang::{Value, yaml};

use super::index::{Clue, ClueIndex};
use super::object::{ChartObject, DATA_FIELDS, Words, data, is_secret, scalars};
use crate::patch::step::{PatchStep, Segment, printed};

/// What of an object a checksum is taken of.
pub enum Portion {
    Object,
    /// A field at the top of the object.
    Field(String),
    /// The entries of a ConfigMap or Secret, in whichever of its fields they are.
    Data,
    Entry(String),
}

impl Portion {
    pub fn differs(&self, before: &Value, after: &Value) -> bool {
        match self {
            Self::Object => before != after,
            Self::Field(name) => before[name] != after[name],
            Self::Data => data(before) != data(after),
            Self::Entry(key) => data(before).get(key) != data(after).get(key),
        }
    }

    pub fn is_touched_by(&self, step: &PatchStep) -> bool {
        let leads_to = |depth: usize, name: &str| {
            step.path.get(depth).is_none_or(|segment| *segment == Segment::from(name))
        };
        let in_data = DATA_FIELDS.iter().any(|field| leads_to(0, field));
        match self {
            Self::Object => true,
            Self::Field(name) => leads_to(0, name),
            Self::Data => in_data,
            Self::Entry(key) => in_data && leads_to(1, key),
        }
    }
}

/// Parts of objects.
pub type Covered<'a> = Vec<(&'a ChartObject, Portion)>;

/// What a checksum of `text` covers, in pods that use the objects `used`. Empty if the text matches nothing.
pub fn covered<'a>(text: &str, used: &[&'a ChartObject], index: &ClueIndex<'a>) -> Covered<'a> {
    let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let readings = [text].into_iter().chain(decoded.as_deref());
    let mut found = readings.map(|text| Hashed::new(text).covered(used, index));
    found.find(|parts| !parts.is_empty()).unwrap_or_default()
}

/// The text that a checksum is taken of.
struct Hashed {
    words: Words,
    /// The text read as YAML, where it is that.
    documents: Vec<Value>,
    /// The scalars of those documents, or else the text itself.
    scalars: Vec<Words>,
}

impl Hashed {
    fn new(text: &str) -> Self {
        let documents = yaml::read_documents(text).unwrap_or_default();
        let texts = documents.iter().flat_map(scalars).map(|(_, it)| Words::of(&printed(it)));
        let scalars = texts.chain(documents.is_empty().then(|| Words::of(text))).collect();
        Self { words: Words::of(text), documents, scalars }
    }

    /// The parts that fit the text best. Of objects with equal data, the pods' own come first.
    fn covered<'a>(&self, used: &[&'a ChartObject], index: &ClueIndex<'a>) -> Covered<'a> {
        let among = |objects: &[&'a ChartObject],
                     parts: fn(&Self, &ChartObject) -> Vec<Portion>| {
            let of = |object: &&'a ChartObject| std::iter::repeat(*object).zip(parts(self, object));
            Some(objects.iter().flat_map(of).collect::<Covered>()).filter(|it| !it.is_empty())
        };
        let words = self.scalars.iter().chain([&self.words]).flat_map(Words::iter);
        let wholes = words.map(Clue::RarestWord).chain(self.documents.iter().map(Clue::name_of));
        let map = self.map();
        let sources = || {
            let entry = Some(Clue::Entry(&self.words)).filter(|_| !self.words.is_empty());
            let excerpt = map.and_then(|map| index.rarest(Clue::scalars_of(map)));
            index.with_any(entry.into_iter().chain(excerpt))
        };
        let secrets =
            || Some(index.with_any(index.rarest(map?.entries().map(|it| Clue::SecretKey(it.0)))));
        among(&index.with_any(wholes), Self::whole)
            .or_else(|| among(used, Self::repeated))
            .or_else(|| among(&sources(), Self::repeated))
            .or_else(|| among(used, Self::with_same_keys))
            .or_else(|| among(&secrets()?, Self::with_same_keys))
            .or_else(|| among(used, Self::fed_entries))
            .unwrap_or_default()
    }

    /// The text as a map, where it is one and has entries.
    fn map(&self) -> Option<&Value> {
        let [document] = &self.documents[..] else { return None };
        document.entries().next().map(|_| document)
    }

    /// The object, if the text holds all of it.
    fn whole(&self, rendered: &ChartObject) -> Vec<Portion> {
        let object = &rendered.probed;
        let is_it = |document: &Value| {
            document["kind"] == object["kind"]
                && document["metadata"]["name"] == object["metadata"]["name"]
        };
        let mut texts = self.scalars.iter().chain([&self.words]);
        let holds_it =
            self.documents.iter().any(is_it) || texts.any(|text| text.contains(&rendered.words));
        Vec::from_iter(holds_it.then_some(Portion::Object))
    }

    /// The entries or fields of the object that the text repeats.
    fn repeated(&self, rendered: &ChartObject) -> Vec<Portion> {
        let entries =
            rendered.entries.iter().filter(|(_, words)| **words == self.words && !words.is_empty());
        let entries: Vec<_> = entries.map(|(key, _)| Portion::Entry(key.clone())).collect();
        if !entries.is_empty() {
            return entries;
        }
        self.excerpt(&rendered.probed, Value::eq).unwrap_or_default()
    }

    /// The fields of a Secret that the text repeats with other values, as where they are random in each `include`.
    fn with_same_keys(&self, rendered: &ChartObject) -> Vec<Portion> {
        let same_keys = |a: &Value, b: &Value| {
            a == b || a.as_map().zip(b.as_map()).is_some_and(|(a, b)| a.keys().eq(b.keys()))
        };
        let secret = Some(&rendered.probed).filter(|object| is_secret(object));
        secret.and_then(|secret| self.excerpt(secret, same_keys)).unwrap_or_default()
    }

    /// The portions that the text repeats: the object's data, or some of its fields as `pick` and `omit` give them.
    fn excerpt(&self, object: &Value, same: fn(&Value, &Value) -> bool) -> Option<Vec<Portion>> {
        let document = self.map()?;
        let fields = document.as_map()?;
        if DATA_FIELDS.iter().any(|field| same(document, &object[field])) {
            return Some(vec![Portion::Data]);
        }
        if let Some((name, _)) = object.entries().find(|(_, value)| *value == document) {
            return Some(vec![Portion::Field(name.to_string())]);
        }
        let part = |name: &str| {
            if DATA_FIELDS.contains(&name) { Portion::Data } else { Portion::Field(name.into()) }
        };
        let is_picked =
            fields.iter().all(|(name, value)| object.get(name).is_some_and(|it| same(value, it)));
        is_picked.then(|| fields.keys().map(|name| part(name)).collect())
    }

    /// For a checksum of values that no object repeats: the entries that they name or appear in.
    /// Where there is one, a new entry might have come from those values too.
    fn fed_entries(&self, object: &ChartObject) -> Vec<Portion> {
        let is_fed = |(key, words): &(&String, &Words)| {
            self.documents.iter().any(|document| document.get(key).is_some())
                || self.scalars.iter().any(|scalar| words.contains(scalar))
        };
        let mut keys: Vec<_> =
            object.entries.iter().filter(is_fed).map(|it| it.0.clone()).collect();
        if !keys.is_empty() {
            let patched = data(&object.patched).into_keys();
            keys.extend(patched.filter(|key| !object.entries.contains_key(key)));
        }
        keys.into_iter().map(Portion::Entry).collect()
    }
}
