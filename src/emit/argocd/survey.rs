//! What Argo CD must be told of a release, beyond its facts. It is cached, and so holds no data.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_cache::Cache;
use tierup_lang::{ChartSource, Result};

use crate::deployment::DeployedRelease;
use crate::derive::manifest_objects;
use crate::inspect::{Variation, cache_key};
use crate::kube::ObjectId;

pub const OPTIONS: &str = "argocd.argoproj.io/";

#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    pub variations: Vec<Variation>,
    /// The templates of its objects that call `lookup`.
    pub looking_up: BTreeSet<Arc<str>>,
    /// The objects that have options for Argo CD of their own: each annotation's name and text.
    pub options: Vec<(ObjectId, String, String)>,
}

impl Survey {
    pub fn of(release: &DeployedRelease, cache: &Cache) -> Result<Self> {
        let Some((declared, chart)) = release.declared.as_ref().zip(release.chart.as_ref()) else {
            return Ok(Self::default());
        };
        let key = release.rendering.as_ref().map_or(chart.digest, |it| it.key);
        cache.remember(&cache_key("argo cd survey").with(key).finish(), || {
            let (mut survey, mut objects) = (Self::default(), Vec::new());
            if let ChartSource::Manifests(files) = &*declared.chart {
                objects.extend(manifest_objects(declared, files)?.into_iter().map(|it| it.1));
            }
            if let Some(rendering) = &release.rendering {
                let sources =
                    BTreeSet::from_iter(release.facts.manifest().map(|it| it.source.clone()));
                survey.looking_up = rendering.calling_lookup(sources)?;
                survey.variations = rendering.variations()?;
                for document in rendering.documents()?.iter().filter(|it| it.text.contains(OPTIONS))
                {
                    objects.extend(document.objects()?);
                }
            }
            for object in &objects {
                for (key, text) in object["metadata"]["annotations"].entries() {
                    let name = key.strip_prefix(OPTIONS).filter(|name| name.ends_with("-options"));
                    let option = name
                        .zip(text.as_str())
                        .map(|(name, text)| (ObjectId::of(object), name.into(), text.into()));
                    survey.options.extend(option);
                }
            }
            Ok(survey)
        })
    }

    /// Whether a template names an object of this kind at random.
    pub fn names_at_random(&self, source: &str, kind: &str) -> bool {
        self.variations
            .iter()
            .any(|it| &*it.source == source && it.id.kind == kind && has_random_name(it))
    }
}

pub fn has_random_name(variation: &Variation) -> bool {
    variation.fields.iter().any(|field| field == "/metadata/name")
}
