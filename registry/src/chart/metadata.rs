//! `Chart.yaml` and `Chart.lock`, and the `requirements` files that stood for them in older charts.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use tierup_lang::{Diagnostic, Result};

use super::Chart;

/// What tierup reads of a `Chart.yaml`. An absent field is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// Safe in a file name.
    pub name: String,
    /// Safe in a file name.
    pub version: String,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    pub name: String,
    pub version: Option<String>,
    pub repository: Option<String>,
    pub alias: Option<String>,
    /// Paths of values, with commas between them. The first that holds a boolean switches it on or off.
    pub condition: Option<String>,
}

impl Chart {
    pub fn metadata(&self) -> Result<Metadata> {
        self.metadata_in("")
    }

    /// The metadata of the subchart in `folder`, written as `charts/NAME/`.
    pub fn metadata_in(&self, folder: &str) -> Result<Metadata> {
        let path = format!("{folder}Chart.yaml");
        let mut metadata = self.parse(&path)?.ok_or_else(|| {
            Diagnostic::error(format!("the chart has no `{path}`"))
                .help("every chart needs one, and `.helmignore` must not match it")
        })?;
        if let Some(older) = self.parse(&format!("{folder}requirements.yaml"))?
            && !older.dependencies.is_empty()
        {
            metadata.dependencies = older.dependencies;
        }
        for (field, text) in [("name", &metadata.name), ("version", &metadata.version)] {
            if ["", ".", ".."].contains(&text.as_str())
                || text.contains(|c: char| c.is_control() || "/\\".contains(c))
            {
                return Err(Diagnostic::error(format!("`{path}` has no usable `{field}`"))
                    .help("a chart needs a name without `/`, and a version such as `0.1.0`")
                    .into());
            }
        }
        Ok(metadata)
    }

    /// The exact versions that `helm dependency update` chose.
    pub(crate) fn locked_dependencies(&self) -> Result<Vec<Dependency>> {
        let lock = self.parse("Chart.lock")?.or(self.parse("requirements.lock")?);
        Ok(lock.unwrap_or_default().dependencies)
    }

    pub(super) fn parse(&self, path: &str) -> Result<Option<Metadata>> {
        let Some(bytes) = self.files.get(path) else { return Ok(None) };
        let first_document = serde_yaml::Deserializer::from_slice(bytes).next();
        let metadata = first_document.map(|yaml| yaml.deserialize_map(MetadataReader));
        metadata.transpose().map_err(|error| {
            let remedy = "`helm lint` checks a chart's files";
            Diagnostic::error(format!("cannot read `{path}`: {error}")).help(remedy).into()
        })
    }
}

/// Reads `Metadata`. A derived reader would refuse a repeated key, of which Helm takes the last.
struct MetadataReader;

impl<'de> Visitor<'de> for MetadataReader {
    type Value = Metadata;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Metadata, A::Error> {
        let mut metadata = Metadata::default();
        let text = |map: &mut A| map.next_value().map(Option::<String>::unwrap_or_default);
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "name" => metadata.name = text(&mut map)?,
                "version" => metadata.version = text(&mut map)?,
                "dependencies" => {
                    metadata.dependencies = map.next_value::<Option<_>>()?.unwrap_or_default();
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(metadata)
    }
}
