//! The objects of a release, whether a chart renders them or they are plain manifests.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tierup_lang::{ChartSource, Release, Result, SourceFile, Value};

use crate::deployment::DeployedRelease;
use crate::derive::{manifest_objects, read_objects};
use crate::kube::{Document, Hook, ObjectId, Origin, open_list};

pub struct Rendered {
    pub value: Value,
    /// Its template, or its file of manifests.
    pub source: Arc<str>,
    pub origin: Origin,
    pub hook: Option<Hook>,
}

/// Those in the documents that `is_wanted` takes. A chart's CRDs lack their schemas.
pub fn objects(
    release: &DeployedRelease,
    is_wanted: impl Fn(&Document) -> bool,
) -> Result<Vec<Rendered>> {
    match (&release.rendering, release.declared.as_ref()) {
        (Some(rendering), _) => {
            of_documents(rendering.documents()?.iter().filter(|it| is_wanted(it)))
        }
        (None, Some(declared)) => of_manifests(declared),
        (None, None) => Ok(Vec::new()),
    }
}

pub fn of_documents<'a>(documents: impl Iterator<Item = &'a Document>) -> Result<Vec<Rendered>> {
    let mut objects = Vec::new();
    for document @ Document { source, origin, .. } in documents {
        for root in document.roots()? {
            let hook = Hook::of(&root).filter(|_| *origin == Origin::Template);
            let rendered = |value| Rendered {
                value,
                source: source.clone(),
                origin: *origin,
                hook: hook.clone(),
            };
            objects.extend(open_list(root).into_iter().map(rendered));
        }
    }
    Ok(objects)
}

fn of_manifests(release: &Release) -> Result<Vec<Rendered>> {
    let ChartSource::Manifests(files) = &*release.chart else { return Ok(Vec::new()) };
    Ok(manifest_objects(release, files)?.into_iter().map(written).collect())
}

pub fn unpatched_manifests(release: &Release, files: &[Arc<SourceFile>]) -> Result<Vec<Rendered>> {
    Ok(read_objects(release, files)?.into_iter().map(written).collect())
}

fn written((source, value): (Arc<str>, Value)) -> Rendered {
    Rendered { hook: Hook::of(&value), value, source, origin: Origin::Template }
}

/// Another render of a release, with other values. Names may differ, so its objects are paired with
/// the release's by template, kind and order.
pub struct Variant(Vec<Option<Value>>);

impl Variant {
    pub fn new(objects: &[Rendered], documents: &[Document]) -> Result<Self> {
        let key = |it: &Rendered| (it.source.clone(), ObjectId::of(&it.value).kind);
        let mut others = HashMap::<_, VecDeque<_>>::new();
        for other in of_documents(documents.iter())? {
            others.entry(key(&other)).or_default().push_back(other.value);
        }
        Ok(Self(objects.iter().map(|it| others.get_mut(&key(it))?.pop_front()).collect()))
    }

    pub fn twin(&self, position: usize) -> Option<&Value> {
        self.0[position].as_ref()
    }
}
