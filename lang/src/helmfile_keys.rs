//! A release's `helmfile` field: keys of helmfile's own that go into the release's entry.

use serde::{Deserialize, Serialize};

use crate::{Map, Value};

/// Keys that only helmfile reads.
pub(crate) const PLAIN_KEYS: &str = "atomic cascade cleanupOnFail deleteTimeout deleteWait description \
    disableAutoDetectedKubeVersionForDiff disableOpenAPIValidation disableValidation \
    disableValidationOnInstall enableDNS force forceConflicts helmStuckGrace historyMax hooks insecureSkipTLSVerify \
    kubedogBurst kubedogQPS missingFileHandler plainHttp recreatePods reuseValues rollbackOnFailure \
    serverSide skipDeps skipKinds skipRefresh suppressDiff suppressOutputLineRegex syncReleaseLabels \
    trackFailOnError trackFailedLogs trackKinds trackLogs trackMode trackResources trackTimeout \
    updateStrategy waitForJobs waitRetries";
/// Keys whose shape is checked, since tierup reads them too.
const CHECKED_KEYS: &str = "apiVersions createNamespace installed kubeContext kubeVersion labels secrets set \
    setString skipSchemaValidation takeOwnership";

/// The keys as written, and typed fields for those that change a render, a plan or a hazard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Map", into = "Map")]
pub struct HelmfileKeys {
    pub written: Map,
    /// False where the release is to be uninstalled.
    pub installed: bool,
    pub create_namespace: Option<bool>,
    pub take_ownership: bool,
    /// `updateStrategy: reinstallIfForbidden`: it is uninstalled where a StatefulSet cannot be updated.
    pub may_reinstall: bool,
    pub kube_context: Option<String>,
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    pub skip_schema_validation: bool,
    /// The paths of values files that sops has encrypted.
    pub secrets: Vec<String>,
    /// Those of `set`, then those of `setString`.
    pub set: Vec<SetEntry>,
}

/// A value that helmfile gives Helm as a flag.
#[derive(Clone, Debug, PartialEq)]
pub struct SetEntry {
    pub name: String,
    /// From `setString`, so Helm reads no number or boolean in it.
    pub is_string: bool,
    pub value: Option<String>,
    pub values: Vec<String>,
    pub file: Option<String>,
}

impl HelmfileKeys {
    /// Every key that a recipe may hold.
    pub fn known() -> impl Iterator<Item = &'static str> {
        PLAIN_KEYS.split_whitespace().chain(CHECKED_KEYS.split_whitespace())
    }

    pub fn has_hooks(&self) -> bool {
        self.written.contains_key("hooks")
    }

    /// With each path replaced, in the order of [`Release::helmfile_files`](crate::Release).
    pub fn with_paths(&self, mut next_path: impl FnMut() -> String) -> Self {
        let mut written = self.written.clone();
        for key in ["secrets", "set", "setString"] {
            let Some(list) = written.get_mut(key) else { continue };
            *list = Value::list(list.items().iter().cloned().map(|mut item| {
                if item.as_str().is_some() {
                    item = next_path().into();
                } else if item.get("file").is_some() {
                    item.merge(&Value::map([("file", next_path().into())]));
                }
                item
            }));
        }
        written.into()
    }
}

impl Default for HelmfileKeys {
    fn default() -> Self {
        Map::new().into()
    }
}

impl From<Map> for HelmfileKeys {
    fn from(written: Map) -> Self {
        let keys = Value::from(written.clone());
        let text = |value: &Value| value.as_str().map(String::from);
        let texts = |list: &Value| Vec::from_iter(list.items().iter().filter_map(text));
        let entries = |(key, is_string): (&str, bool)| {
            keys[key].items().iter().map(move |entry| SetEntry {
                name: text(&entry["name"]).unwrap_or_default(),
                is_string,
                value: text(&entry["value"]),
                values: texts(&entry["values"]),
                file: text(&entry["file"]),
            })
        };
        Self {
            written,
            installed: keys["installed"].as_bool().unwrap_or(true),
            create_namespace: keys["createNamespace"].as_bool(),
            take_ownership: keys["takeOwnership"] == true.into(),
            may_reinstall: keys["updateStrategy"].as_str() == Some("reinstallIfForbidden"),
            kube_context: text(&keys["kubeContext"]),
            kube_version: text(&keys["kubeVersion"]),
            api_versions: texts(&keys["apiVersions"]),
            skip_schema_validation: keys["skipSchemaValidation"] == true.into(),
            secrets: texts(&keys["secrets"]),
            set: [("set", false), ("setString", true)].into_iter().flat_map(entries).collect(),
        }
    }
}

impl From<HelmfileKeys> for Map {
    fn from(keys: HelmfileKeys) -> Self {
        keys.written
    }
}
