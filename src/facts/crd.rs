//! What planning needs of a CustomResourceDefinition.

use serde::{Deserialize, Serialize};
use tierup_cache::Digest;
use tierup_lang::{Api, Value, yaml};

#[derive(Debug, Serialize, Deserialize)]
pub struct Crd {
    pub group: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub served: Vec<String>,
    pub unserved: Vec<String>,
    pub stored: Option<String>,
    pub has_conversion_webhook: bool,
    pub spec_digest: Digest,
    pub digest: Digest,
}

impl Crd {
    /// Its entry in `Scopes`.
    pub fn scope(&self) -> ((&str, &str), bool) {
        ((&self.group, &self.kind), self.namespaced)
    }

    pub(super) fn read(crd: &Value) -> Self {
        let spec = &crd["spec"];
        let versions = |flag: &'static str, wanted: bool| {
            let has_flag = move |version: &&Value| (version[flag] == true.into()) == wanted;
            let flagged = spec["versions"].items().iter().filter(has_flag);
            flagged.map(|version| text(&version["name"]))
        };
        Self {
            group: text(&spec["group"]),
            kind: text(&spec["names"]["kind"]),
            plural: text(&spec["names"]["plural"]),
            namespaced: spec["scope"].as_str() != Some("Cluster"),
            served: versions("served", true).collect(),
            unserved: versions("served", false).collect(),
            stored: versions("storage", true).next(),
            has_conversion_webhook: spec["conversion"]["strategy"].as_str() == Some("Webhook"),
            spec_digest: Digest::of(yaml::write(spec)),
            digest: Digest::of(yaml::write(crd)),
        }
    }

    pub fn apis(&self) -> impl Iterator<Item = Api> {
        let api = |version: &String| Api::new(&format!("{}/{version}", self.group), &self.kind);
        self.served.iter().map(api)
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
