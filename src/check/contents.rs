//! The objects of a release, whether a chart renders them or they are plain manifests.

use std::sync::Arc;

use tierup_lang::{ChartSource, Release, Result, Value};

use crate::deployment::DeployedRelease;
use crate::derive::manifest_objects;
use crate::kube::{Document, Hook, Origin, open_list};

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
    let rendered = |(source, value): (_, Value)| Rendered {
        hook: Hook::of(&value),
        value,
        source,
        origin: Origin::Template,
    };
    Ok(manifest_objects(release, files)?.into_iter().map(rendered).collect())
}
