//! One render of a release. A document is parsed only when someone asks for its objects.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use tierup_lang::{Result, Value};

use crate::deployment::Place;
use crate::kube::{Document, Hook, ObjectId, ResourcePolicy};

/// A template, and a position among the objects that it gives.
pub type Slot = (Arc<str>, usize, usize);

#[derive(Clone)]
pub struct Object {
    pub id: ObjectId,
    pub slot: Slot,
    pub place: Place,
    pub keep: bool,
    pub value: Value,
}

#[derive(Default)]
pub struct Manifest {
    namespace: String,
    parts: Vec<Part>,
    /// The positions in `parts` of each template's documents.
    by_source: HashMap<Arc<str>, Vec<usize>>,
}

pub struct Part {
    pub document: Document,
    /// Among the documents of its template.
    position: usize,
    objects: OnceLock<Result<Vec<Object>>>,
}

impl Manifest {
    pub fn new(namespace: &str, documents: Vec<Document>) -> Self {
        let mut by_source = HashMap::<_, Vec<_>>::new();
        let part = |(at, document): (usize, Document)| {
            let siblings = by_source.entry(document.source.clone()).or_default();
            siblings.push(at);
            Part { document, position: siblings.len() - 1, objects: OnceLock::new() }
        };
        let parts = documents.into_iter().enumerate().map(part).collect();
        Self { namespace: namespace.into(), parts, by_source }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter()
    }

    /// Those whose text `other` does not have.
    pub fn parts_unlike<'a>(&'a self, other: &'a Self) -> Vec<&'a Part> {
        fn content(part: &Part) -> (&str, u8) {
            (&part.document.text, part.document.origin as u8)
        }
        let mut theirs = HashMap::<_, isize>::new();
        other.parts().for_each(|part| *theirs.entry(content(part)).or_default() += 1);
        let is_own = |part: &&'a Part| {
            let left = theirs.entry(content(part)).or_default();
            *left -= 1;
            *left < 0
        };
        self.parts().filter(is_own).collect()
    }

    pub fn objects<'a>(
        &self,
        parts: impl IntoIterator<Item = &'a Part>,
    ) -> Result<Vec<&'a Object>> {
        let mut objects = Vec::new();
        for part in parts {
            let read = part.objects.get_or_init(|| part.read(&self.namespace));
            objects.extend(read.as_ref().map_err(Clone::clone)?);
        }
        Ok(objects)
    }

    pub fn at(&self, slot: &Slot) -> Result<Option<&Object>> {
        let at = self.by_source.get(&slot.0).and_then(|siblings| siblings.get(slot.1));
        Ok(self.objects(at.map(|at| &self.parts[*at]))?.get(slot.2).copied())
    }
}

impl Part {
    fn read(&self, home: &str) -> Result<Vec<Object>> {
        let object = |(position, value): (usize, Value)| Object {
            id: id_of(&value, home),
            slot: (self.document.source.clone(), self.position, position),
            place: Place::of(self.document.origin, Hook::of(&value).is_some()),
            keep: ResourcePolicy::of(&value, &value).at_upgrade,
            value,
        };
        Ok(self.document.objects()?.into_iter().enumerate().map(object).collect())
    }
}

/// One that the server names goes by the start of its name.
fn id_of(object: &Value, home: &str) -> ObjectId {
    let mut id = ObjectId::of(object).resolved_if_builtin(home);
    if id.name.is_empty() {
        id.name = object["metadata"]["generateName"].as_str().unwrap_or_default().into();
    }
    id
}
