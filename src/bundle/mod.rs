//! The helmfile bundle: what it holds, and how it gets to disk.

mod assemble;
mod changes;
mod commit;
mod helmfile;
mod inputs;
mod inventory;
mod left_behind;
mod modes;
mod plan_file;
mod readme;
pub mod tool_versions;
mod update;
mod values;
mod verify;

use std::collections::BTreeMap;
use std::sync::Arc;

use tierup_lang::{Diagnostic, KindPattern, Release};
use tierup_registry::{Access, ResolvedChart};

use crate::facts::Facts;
use crate::helm::Invocation;
pub use changes::{LevelChange, LevelState, describe_changes};
pub use inputs::{ChartId, Inputs, Link, Validation};
pub use inventory::{DataRules, DefinedKind, HelmRelease, Listed, Place, Renders};
pub use left_behind::{LEFT_BEHIND_FILE, LeftBehind, LeftObject, LeftRelease};
pub use modes::Readers;
pub use plan_file::{Entry, Level, PLAN_FILE, PlanFile};
pub use update::{Output, Update};
pub use values::{changed_paths, read_values};
pub use verify::{Problem, bundles_in, verify};

pub const ENTRY_POINT: &str = "helmfile.yaml";
const README: &str = "README.md";

/// One target's bundle, in memory.
pub struct Bundle {
    /// Its `files` are filled in when the bundle is written.
    pub plan: PlanFile,
    /// By key, companions included.
    pub releases: BTreeMap<String, Member>,
    pub warnings: Vec<Diagnostic>,
    files: BTreeMap<String, Content>,
}

/// What it takes to render a release of the bundle as helmfile will.
pub struct Member {
    /// `None` for a companion.
    pub release: Option<Arc<Release>>,
    /// As the bundle holds or links it, patches included. `None` if it is never fetched.
    pub chart: Option<Arc<ResolvedChart>>,
    /// Who may read its chart, where that is on this machine.
    pub access: Option<Access>,
    pub invocation: Invocation,
    pub facts: Arc<Facts>,
    /// `None` where an upgrade renders the same objects as an install.
    pub upgrade_facts: Option<Arc<Facts>>,
}

impl Bundle {
    /// Every object of a release, as the bundle's copy of its chart renders it.
    pub fn objects(&self, entry: &Entry, data_kinds: &[KindPattern]) -> Vec<Listed> {
        let member = &self.releases[&entry.name];
        member.renders(&entry.namespace).list(data_kinds, |it| entry.inputs.adjustments.retains(it))
    }
}

impl Member {
    fn renders<'a>(&'a self, namespace: &'a str) -> Renders<'a> {
        Renders { namespace, install: &self.facts, upgrade: self.upgrade_facts.as_deref() }
    }
}

enum Content {
    Bytes(Arc<[u8]>),
    /// Packed only if the bundle on disk lacks it. Its name tells its content.
    Archive(Arc<ResolvedChart>),
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Bytes(text.as_bytes().into())
    }
}
