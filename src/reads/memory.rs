//! The maps and lists that templates work on, and the marks that using them leaves on keys.
//!
//! Nothing is ever taken out of a map, so each holds all that it may have held so far.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::data::{Data, Datum, GAP, ObjectId, may_be};
use super::keys::{ANY, KeyId, Keys, Mark};

/// The work after which a chart is taken to read everything.
const MAX_STEPS: usize = 4_000_000;

/// A map or a list.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object {
    pub entries: BTreeMap<Rc<str>, Data>,
    /// The items of a list whose order is known.
    pub items: Option<Vec<Data>>,
    /// What it holds under unknown keys, or in unknown places.
    pub others: Data,
    /// The maps and lists whose contents it has too.
    pub merged: Data,
    /// Whether it outlasts a file, as the top-level object does.
    pub is_shared: bool,
}

impl Object {
    /// All that it holds but its entries.
    pub fn unnamed(&self) -> impl Iterator<Item = &Data> {
        self.items.iter().flatten().chain([&self.others, &self.merged])
    }
}

#[derive(Default)]
pub struct Memory {
    pub keys: Keys,
    objects: Vec<Object>,
    /// What was written into each key of the values, by a template or by Helm.
    pub copies: BTreeMap<KeyId, Data>,
    /// The object of each change so far.
    changed: Vec<ObjectId>,
    /// How many of those changes were to shared objects.
    pub shared_changes: usize,
    steps: usize,
    /// Empty between calls. It saves an allocation for each field that is read.
    scratch: Vec<Datum>,
}

impl Memory {
    /// Counts work, and tells whether it may go on.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        self.steps < MAX_STEPS
    }

    /// Takes every key as read, and stops all work.
    pub fn give_up(&mut self) {
        self.steps = MAX_STEPS;
    }

    pub fn create(&mut self, object: Object) -> ObjectId {
        self.objects.push(object);
        ObjectId(self.objects.len() - 1)
    }

    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.0]
    }

    /// Whether no object older than `first_new` has changed since there were `changes`.
    pub fn is_unchanged(&self, (changes, first_new): (usize, ObjectId)) -> bool {
        self.changed[changes..].iter().all(|id| *id >= first_new)
    }

    /// What [`Self::is_unchanged`] compares with.
    pub fn now(&self) -> (usize, ObjectId) {
        (self.changed.len(), ObjectId(self.objects.len()))
    }

    /// `data`, and all that `inner` leads to from its objects, again and again.
    fn reach<'a>(
        &mut self,
        data: &'a Data,
        inner: impl Fn(&Keys, &Object, &mut Vec<Datum>),
    ) -> Cow<'a, [Datum]> {
        let mut found = Vec::new();
        data.objects().for_each(|id| inner(&self.keys, self.object(id), &mut found));
        if found.is_empty() {
            return Cow::Borrowed(if self.spend(data.len()) { data } else { &[] });
        }
        let (mut seen, mut next) = (BTreeSet::from_iter(data.objects()), 0);
        while let Some(datum) = found.get(next) {
            if let Datum::Object(id) = *datum
                && seen.insert(id)
            {
                inner(&self.keys, &self.objects[id.0], &mut found);
            }
            next += 1;
        }
        found.extend_from_slice(data);
        Cow::Owned(if self.spend(found.len()) { found } else { Vec::new() })
    }

    /// `data`, and what is merged into it.
    fn layers<'a>(&mut self, data: &'a Data) -> Cow<'a, [Datum]> {
        self.reach(data, |_, object, found| found.extend_from_slice(&object.merged))
    }

    /// `data` and all that it holds. A chart's own `.Values` is left out unless `with_values`.
    fn contents<'a>(&mut self, data: &'a Data, with_values: bool) -> Cow<'a, [Datum]> {
        self.reach(data, |keys, object, found| {
            let is_values = |datum: &Datum| matches!(datum, Datum::Key(key) if keys.has(*key, Mark::ChartValues));
            for (name, data) in &object.entries {
                let is_wanted = |datum: &&Datum| with_values || &**name != "Values" || !is_values(datum);
                found.extend(data.iter().filter(is_wanted).cloned());
            }
            found.extend(object.unnamed().flat_map(|data| data.iter().cloned()));
        })
    }

    /// Marks the keys in `data`. A test looks at a map itself, and any other use at all it holds.
    pub fn mark(&mut self, data: &Data, mark: Mark) {
        let found = match mark {
            Mark::Tested => self.layers(data),
            _ => self.contents(data, mark != Mark::InTplContext),
        };
        for datum in found.iter() {
            if let Datum::Key(key) = *datum {
                self.keys.mark(key, mark);
            }
        }
    }

    /// Reads an entry of a map or an item of a list. `name` may have gaps.
    pub fn field(&mut self, data: &Data, name: &str) -> Data {
        let (mut found, is_known) = (std::mem::take(&mut self.scratch), !name.contains(GAP));
        for layer in self.layers(data).iter() {
            match *layer {
                Datum::Key(key) => {
                    found.push(self.field_of_key(key, if is_known { name } else { ANY }))
                }
                Datum::Object(id) => {
                    let Object { entries, items, others, .. } = self.object(id);
                    let mut add = |data: &Data| found.extend_from_slice(data);
                    add(others);
                    let items = items.as_deref().unwrap_or_default();
                    if is_known {
                        let item = name.parse().ok().and_then(|index: usize| items.get(index));
                        entries.get(name).into_iter().chain(item).for_each(add);
                    } else {
                        let entries = entries.iter().filter(|(key, _)| may_be(name, key));
                        entries.map(|(_, data)| data).chain(items).for_each(add);
                    }
                }
                Datum::Text(_) | Datum::Unknown => found.push(Datum::Unknown),
            }
        }
        self.spend(found.len());
        let field = found.drain(..).collect();
        self.scratch = found;
        field
    }

    fn field_of_key(&mut self, key: KeyId, name: &str) -> Datum {
        // `.Values` has methods.
        match name {
            "AsMap" => Datum::Key(key),
            "YAML" | "Table" | "PathValue" if self.keys.has(key, Mark::ChartValues) => {
                self.keys.mark(key, Mark::Whole);
                Datum::Unknown
            }
            _ => Datum::Key(self.keys.child(key, name, Mark::Read)),
        }
    }

    /// What the keys of a map, or the indexes of a list, may be.
    pub fn names(&mut self, data: &Data) -> Data {
        let mut names = Vec::new();
        for layer in self.layers(data).iter() {
            if let Datum::Object(id) = *layer {
                let Object { entries, items, others, .. } = self.object(id);
                names.extend(entries.keys().cloned().map(Datum::Text));
                if items.is_none() && others.is_empty() {
                    continue;
                }
            }
            names.push(Datum::Unknown);
        }
        names.into_iter().collect()
    }

    /// Reads the field of each name that `names` may be.
    pub fn index(&mut self, data: &Data, names: &Data) -> Data {
        self.mark(names, Mark::Whole);
        let fields: Vec<_> = names.texts().map(|name| self.field(data, name)).collect();
        Data::any_of(&fields)
    }

    /// Sets the field of each name that `names` may be.
    pub fn set(&mut self, map: &Data, names: &Data, value: &Data) {
        self.mark(names, Mark::Whole);
        for name in names.texts() {
            let name = Some(name).filter(|name| !name.contains(GAP));
            for datum in map.iter() {
                match (datum, name) {
                    (Datum::Key(key), _) => {
                        let key = self.keys.child(*key, name.unwrap_or(ANY), Mark::Read);
                        self.merge(&key.into(), value);
                    }
                    (Datum::Object(id), Some(name)) => {
                        self.write(*id, value, |map| map.entries.entry(name.into()).or_default());
                    }
                    (Datum::Object(id), None) => self.write(*id, value, |map| &mut map.others),
                    _ => self.mark(value, Mark::Whole),
                }
            }
        }
    }

    /// From now on, to read from `map` is to read from `source` too.
    pub fn merge(&mut self, map: &Data, source: &Data) {
        for datum in map.iter() {
            match datum {
                Datum::Key(key) => {
                    let copies = self.copies.entry(*key).or_default();
                    copies.add(source);
                    let size = copies.len();
                    self.spend(size);
                }
                Datum::Object(id) => self.write(*id, source, |map| &mut map.merged),
                Datum::Unknown => self.mark(source, Mark::Whole),
                Datum::Text(_) => {}
            }
        }
    }

    /// Adds what `map` holds now to `all`. The maps that templates made become one, to keep it small.
    pub fn gather(&mut self, all: &mut Data, map: &Data) {
        for layer in self.layers(map).iter().cloned() {
            let (id, is_shared) = match layer {
                Datum::Object(id) => (id, self.object(id).is_shared),
                other => {
                    all.add(&other.into());
                    continue;
                }
            };
            let first = all.objects().find(|id| !self.object(*id).is_shared);
            let one = if is_shared {
                id
            } else {
                first.unwrap_or_else(|| self.create(Object::default()))
            };
            all.add(&one.into());
            if one != id {
                let Object { entries, items, others, .. } = self.object(id);
                let others = Data::any_of(items.iter().flatten().chain([others]));
                for (name, value) in entries.clone() {
                    self.write(one, &value, |map| map.entries.entry(name.clone()).or_default());
                }
                self.write(one, &others, |map| &mut map.others);
            }
        }
    }

    fn write(&mut self, id: ObjectId, value: &Data, place: impl Fn(&mut Object) -> &mut Data) {
        let place = place(&mut self.objects[id.0]);
        let (is_new, size) = (place.add(value), place.len());
        if self.spend(size) && is_new {
            self.changed.push(id);
            if self.object(id).is_shared {
                self.shared_changes += 1;
                for held in Data::from_iter(self.contents(value, true).into_owned()).objects() {
                    self.objects[held.0].is_shared = true;
                }
            }
        }
    }
}
