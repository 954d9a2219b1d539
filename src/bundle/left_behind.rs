//! `left-behind.json`: data that earlier bundles left on the cluster, and that the plan does not list.
//!
//! It depends on earlier builds, so it stands apart from `plan.json`, which must not.

use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tierup_base::is_default;
use tierup_lang::{Diagnostic, Result};

use crate::deployment::{HelmRelease, Listed};

pub const LEFT_BEHIND_FILE: &str = "left-behind.json";
const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LeftBehind {
    pub releases: Vec<LeftRelease>,
    pub objects: Vec<LeftObject>,
}

/// A release that left the bundle without being uninstalled, as the last bundle that read it had it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftRelease {
    /// The name that its block had.
    pub block: String,
    pub release: HelmRelease,
    pub holds: Vec<Listed>,
}

/// An object that its release dropped, and that Helm did not delete: it was kept, or a hook.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftObject {
    pub block: String,
    pub release: HelmRelease,
    pub object: Listed,
    /// `helmfile apply` may have skipped that upgrade, so that Helm's stored manifest still has it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_be_in_manifest: bool,
}

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: u64,
    #[serde(flatten)]
    content: T,
}

impl LeftBehind {
    /// That of the bundle in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(LEFT_BEHIND_FILE);
        let text = match fs_err::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text?,
        };
        let cause = match serde_json::from_str::<File<Self>>(&text) {
            Ok(File { format: FORMAT, content }) => return Ok(content),
            Ok(File { format, .. }) => format!("it has format {format}, from a newer tierup"),
            Err(error) => error.to_string(),
        };
        Err(Diagnostic::error(format!("cannot read {}: {cause}", path.display()))
            .help("restore it, or delete it if nothing in it is still on the cluster")
            .into())
    }

    /// Adds what `other` has of further releases and objects.
    pub fn merge(&mut self, Self { mut releases, mut objects }: Self) {
        releases.retain(|new| self.releases.iter().all(|own| own.release != new.release));
        objects.retain(|new| !self.objects.contains(new));
        self.releases.extend(releases);
        self.objects.extend(objects);
    }

    /// `None` where there is nothing to remember.
    pub(super) fn to_text(&self) -> Option<String> {
        let file = File { format: FORMAT, content: self };
        let text = || serde_json::to_string_pretty(&file).expect("lists have string keys") + "\n";
        (!is_default(self)).then(text)
    }
}
