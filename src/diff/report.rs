//! The result of a diff, as `--json` prints it. Everything in it is already masked.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use tierup_lang::Value;

use crate::deployment::Place;
use crate::hazard::Hazard;
use crate::kube::ObjectId;

#[derive(Serialize)]
pub struct Report {
    pub old: String,
    pub new: String,
    pub targets: BTreeMap<String, TargetChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Change {
    Added,
    Changed,
    /// To another level, and otherwise the same.
    Moved,
    Removed,
    Unchanged,
}

#[derive(Serialize)]
pub struct TargetChange {
    pub change: Change,
    pub settings: Vec<Field>,
    /// The helmfiles that would apply something else.
    pub files: BTreeMap<String, Change>,
    pub releases: BTreeMap<String, ReleaseChange>,
    pub hazards: Vec<Hazard>,
}

#[derive(Serialize)]
pub struct ReleaseChange {
    pub change: Change,
    /// The block's old name, where only that changed and Helm sees the same release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    pub level: Sides<usize>,
    pub chart: Sides<ChartName>,
    pub edges: Vec<Edge>,
    pub inputs: Vec<Field>,
    pub objects: Arc<[ObjectChange]>,
    /// How many fields were left out because they differ between two renders of the same input.
    pub noise: usize,
    /// Its objects are unknown.
    pub unread: bool,
}

#[derive(Serialize)]
pub struct Sides<T> {
    pub old: Option<T>,
    pub new: Option<T>,
}

#[derive(PartialEq, Serialize)]
pub struct ChartName {
    pub name: String,
    pub version: String,
}

#[derive(Serialize)]
pub struct Edge {
    pub change: Change,
    pub release: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct ObjectChange {
    pub change: Change,
    #[serde(flatten)]
    pub id: ObjectId,
    pub place: Place,
    pub keep: bool,
    pub fields: Vec<Field>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schemas: Vec<SchemaSummary>,
}

#[derive(Clone, Default, Serialize)]
pub struct Field {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
    /// For text of several lines, those that differ and their neighbours, as in a unified diff.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    /// The line that sets an input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// For a label or an annotation at any depth, the end of `path` that names it.
    #[serde(skip)]
    pub tag: Option<String>,
}

/// What changes in the schema of one version of a CRD. Paths are those of its objects' fields.
#[derive(Default, Serialize)]
pub struct SchemaSummary {
    pub version: String,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// In type, default or validation.
    pub changed: Vec<String>,
    pub descriptions: usize,
}

impl Report {
    pub fn has_changes(&self) -> bool {
        self.targets.values().any(|target| target.change != Change::Unchanged)
    }

    pub fn is_blocked(&self) -> bool {
        self.targets.values().flat_map(|target| &target.hazards).any(Hazard::blocks)
    }
}

impl Change {
    pub fn of<T>(sides: [Option<T>; 2], is_same: bool) -> Self {
        match sides {
            [None, _] => Self::Added,
            [_, None] => Self::Removed,
            _ if is_same => Self::Unchanged,
            _ => Self::Changed,
        }
    }
}

impl<T> From<[Option<T>; 2]> for Sides<T> {
    fn from([old, new]: [Option<T>; 2]) -> Self {
        Self { old, new }
    }
}
