//! What a release's hash covers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tierup_base::is_default;
use tierup_cache::{Digest, Key};
use tierup_lang::{Api, HelmfileKeys, RemoteChart, ValuesSecret};

use crate::plan::CrdRelease;

/// What a release is made from. It has nothing of the render, which may be random, and no path or
/// version of Helm. The names of its fields are hashed and stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub name: String,
    pub namespace: String,
    pub chart: ChartId,
    pub values: Digest,
    #[serde(default, skip_serializing_if = "is_default")]
    pub values_from: Vec<ValuesSecret>,
    pub kubernetes: String,
    /// Those that its chart can observe.
    pub apis: Vec<String>,
    pub wait: bool,
    pub timeout: u32,
    pub create_namespace: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub self_ref_crds: bool,
    /// Where the chart is published, if the recipe has it linked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub link: Option<RemoteChart>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub patches: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub removed_crds: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip_crds: bool,
    /// It stands for a `namespace` block.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_namespace: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub crd_release: Option<CrdRelease>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub needs: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub provides: Vec<Api>,
    /// The recipe's `helmfile` field, with paths relative to the bundle.
    #[serde(default, skip_serializing_if = "is_default")]
    pub helmfile: HelmfileKeys,
    #[serde(default, skip_serializing_if = "is_default")]
    pub helmfile_files: BTreeMap<String, Digest>,
}

/// The chart as its author made it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChartId {
    pub name: String,
    pub version: String,
    /// `None` for a chart that is never fetched.
    pub digest: Option<Digest>,
}

impl Inputs {
    /// The one list behind both the hash and the reason for a change, so that they cannot disagree.
    pub fn list(&self) -> serde_json::Map<String, serde_json::Value> {
        match serde_json::json!(self) {
            serde_json::Value::Object(fields) => fields,
            _ => unreachable!("a struct is an object"),
        }
    }

    pub fn hash(&self) -> Digest {
        let mut key = Key::new("release");
        for (name, input) in self.list() {
            key.add(name);
            key.add(input.to_string());
        }
        key.finish()
    }

    /// The names of the inputs that differ.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let (ours, theirs) = (self.list(), other.list());
        let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
        names.into_iter().filter(|name| ours.get(*name) != theirs.get(*name)).cloned().collect()
    }

    /// What a report calls the input of this name.
    pub fn describe(name: &str) -> String {
        match name {
            "apis" => "the APIs that it sees".into(),
            "removed_crds" | "skip_crds" | "crd_release" => "crds".into(),
            _ => name.into(),
        }
    }

    /// False where the release is to be uninstalled.
    pub fn installed(&self) -> bool {
        self.helmfile.installed
    }

    /// Whether it adopts objects that exist already, whoever owns them.
    pub fn takes_ownership(&self) -> bool {
        self.crd_release.as_ref().is_some_and(|crds| !crds.managed.is_empty())
            || self.is_namespace
            || self.helmfile.take_ownership
    }

    /// The recipe's `createNamespace` wins over the plan.
    pub fn creates_namespace(&self) -> bool {
        self.helmfile.create_namespace.unwrap_or(self.create_namespace)
    }

    /// tierup's own releases write their objects whichever field manager wrote them before.
    pub fn forces_conflicts(&self) -> bool {
        self.crd_release.is_some() || self.is_namespace
    }
}
