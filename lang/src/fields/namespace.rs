//! A `namespace` block, which becomes a release of one object.

use super::{Block, FieldReader};
use crate::eval::{Datum, ErrorLog};
use crate::{ChartSource, Error, FieldSources, Map, Release, Result, Spanned, Value};

/// Where Helm keeps the release's record. Every cluster has it, and none can delete it.
const HOME: &str = "default";

impl Block<'_> {
    /// The block's key is the namespace's name.
    pub fn namespace(&self, errors: &mut ErrorLog) -> Release {
        let fields = &mut FieldReader { map: &self.origins.datum, errors };
        let labels = fields.read("labels", texts).unwrap_or_default();
        let mut annotations = fields.read("annotations", texts).unwrap_or_default();
        annotations.insert("helm.sh/resource-policy".into(), "keep".into());
        let metadata = [
            ("name", self.key.into()),
            ("labels", labels.into()),
            ("annotations", annotations.into()),
        ];
        let object = Value::map([
            ("apiVersion", "v1".into()),
            ("kind", "Namespace".into()),
            ("metadata", Value::map(metadata)),
        ]);
        let (key, span) = (Release::key_of_namespace(self.key), self.head.clone());
        let mut objects = self.sources("labels");
        objects.extend(&self.sources("annotations"));
        Release {
            name: within_helms_limit(&key),
            key,
            namespace: HOME.into(),
            declared_namespace: Some(self.key.into()),
            chart: Spanned { value: ChartSource::Manifests(Vec::new()), span: span.clone() },
            objects: vec![Spanned { value: object, span: span.clone() }],
            values: Map::new().into(),
            values_from: Vec::new(),
            needs: Vec::new(),
            after: Vec::new(),
            before: Vec::new(),
            not_after: Vec::new(),
            roles: Vec::new(),
            makes: Vec::new(),
            provides: Vec::new(),
            patches: Vec::new(),
            ignore: Vec::new(),
            crds: Default::default(),
            self_ref_crds: false,
            wait: true,
            timeout: Release::DEFAULT_TIMEOUT,
            helmfile: Default::default(),
            helmfile_files: Vec::new(),
            sources: FieldSources {
                recipe_folder: self.recipe.start().folder().into(),
                objects,
                ..FieldSources::default()
            },
            origins: self.origins.clone(),
            span,
        }
    }
}

/// An entry that is `null` is left out.
fn texts(map: &Datum, what: &str) -> Result<Map> {
    map.as_map(what)?;
    let entry = |(key, datum): (std::sync::Arc<str>, Datum)| {
        if key.starts_with("helm.sh/") || key.starts_with("meta.helm.sh/") {
            let error = datum.error(format!("a namespace cannot have `{key}`"));
            return Err(error
                .help("remove it: tierup has Helm adopt and keep the namespace")
                .into());
        }
        let text = datum.as_text(&format!("`{key}`"))?.clone();
        Ok((key, Value::String(text)))
    };
    let entries = map.entries().filter(|(_, datum)| !datum.value.is_null());
    Ok(Error::gather(entries.map(entry))?.into_iter().collect())
}

/// A longer name loses its end to a hash of the whole.
fn within_helms_limit(name: &str) -> String {
    if name.len() <= Release::LONGEST_NAME {
        return name.into();
    }
    let hash = blake3::hash(name.as_bytes()).to_hex();
    format!("{}{}", &name[..Release::LONGEST_NAME - 8], &hash[..8])
}
