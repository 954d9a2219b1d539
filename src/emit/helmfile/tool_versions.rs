//! Which versions of helmfile and Helm the keys of a release need.

use std::fmt;

use tierup_lang::{Map, Value};

/// The oldest helmfile that reads a bundle.
const OLDEST_HELMFILE: HelmfileVersion = HelmfileVersion(1, 5, 0);
/// The keys that came later, each with the first release of helmfile whose `ReleaseSpec` has it.
const LATER_KEYS: [(&str, HelmfileVersion); 5] = [
    ("helmStuckGrace", HelmfileVersion(1, 6, 0)),
    ("rollbackOnFailure", HelmfileVersion(1, 7, 2)),
    ("serverSide", HelmfileVersion(1, 5, 4)),
    ("trackFailOnError", HelmfileVersion(1, 5, 1)),
    ("trackFailedLogs", HelmfileVersion(1, 6, 0)),
];
/// helmfile refuses these with Helm 3.
const HELM_4_KEYS: [&str; 3] = ["forceConflicts", "rollbackOnFailure", "serverSide"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HelmfileVersion(pub u32, pub u32, pub u32);

impl fmt::Display for HelmfileVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(major, minor, 0) => write!(f, "{major}.{minor}"),
            Self(major, minor, patch) => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

/// The oldest helmfile that reads releases with these keys.
pub fn oldest_helmfile<'a>(releases: impl Iterator<Item = &'a Map>) -> HelmfileVersion {
    let later =
        releases.flat_map(|keys| LATER_KEYS.iter().filter(|(key, _)| keys.contains_key(*key)));
    later.map(|(_, version)| *version).max().unwrap_or(OLDEST_HELMFILE)
}

/// Whether a release with these keys cannot be installed with Helm 3.
pub fn needs_helm_4(keys: &Map) -> bool {
    let is_on = |value: &Value| !matches!(value, Value::Null | Value::Bool(false));
    HELM_4_KEYS.iter().any(|key| keys.get(*key).is_some_and(is_on))
}
