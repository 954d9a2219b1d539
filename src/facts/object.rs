//! What planning needs of one object. It holds none of the object's data.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_base::is_default;
use tierup_lang::{Api, BundleSettings, KindPattern, Value};

use super::crd::Crd;
use super::labels::Labels;
use super::pods::Pods;
use super::readiness::Readiness;
use super::resource::Requirement;
use super::webhook::Webhook;
use crate::kube::{Data, Hook, HookEvent, ObjectId, Origin, ResourcePolicy};

#[derive(Debug, Serialize, Deserialize)]
pub struct Object {
    pub api: Api,
    /// Empty where the server generates it.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub source: Arc<str>,
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<Hook>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hook_weight: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resource_policy: ResourcePolicy,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_list_item: bool,
    /// What is lost with it, as far as its own fields tell.
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: Option<Data>,
    /// For a StatefulSet with claim templates.
    #[serde(default, skip_serializing_if = "is_default")]
    pub claim_scale: Option<ClaimScale>,
    pub labels: Labels,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub classes: BTreeSet<(Class, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crd: Option<Box<Crd>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<Webhook>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub readiness: Option<Box<Readiness>>,
}

/// When in the install of its release Helm creates an object, earliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment<'a> {
    CrdsFolder,
    /// With the hook's weight and name.
    PreInstall(i64, &'a str),
    Manifest,
    PostInstall(i64, &'a str),
}

/// Which sets of claims a StatefulSet has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClaimScale {
    pub first_ordinal: i64,
    pub replicas: i64,
    /// `whenScaled: Delete`: a replica that goes takes its claims with it.
    pub deletes_when_scaled: bool,
}

/// A cluster-wide object without which the API server refuses a pod that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Class {
    Priority,
    Runtime,
}

impl Object {
    /// As the chart spells it.
    pub fn id(&self) -> ObjectId<&str> {
        let Self { api: Api { group, kind, .. }, name, namespace, .. } = self;
        ObjectId { kind, group, namespace: namespace.as_deref(), name }
    }

    /// Whether it is a CRD in a chart's `crds/`.
    pub fn is_in_crds_folder(&self) -> bool {
        self.crd.is_some() && self.origin == Origin::CrdsFolder
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.id().is(group, kind)
    }

    /// `None` for a hook that an install does not run.
    pub fn moment(&self) -> Option<Moment<'_>> {
        let runs_on = |event| self.hook.as_ref().is_some_and(|hook| hook.runs_on(event));
        match self.origin {
            Origin::CrdsFolder => Some(Moment::CrdsFolder),
            _ if runs_on(HookEvent::PreInstall) => {
                Some(Moment::PreInstall(self.hook_weight, &self.name))
            }
            _ if runs_on(HookEvent::PostInstall) => {
                Some(Moment::PostInstall(self.hook_weight, &self.name))
            }
            _ => self.hook.is_none().then_some(Moment::Manifest),
        }
    }

    pub fn requirements(&self) -> &[Requirement] {
        self.readiness.as_ref().map_or(&[], |readiness| &readiness.requires)
    }

    pub fn pods(&self) -> Option<&Pods> {
        self.readiness.as_ref()?.pods.as_ref()
    }

    /// What is lost with it, by its own fields or by the recipe's `data_kinds`.
    pub fn data(&self, kinds: &[KindPattern]) -> Option<Data> {
        let is_named = || kinds.iter().any(|pattern| pattern.matches(&self.api));
        self.data.or_else(|| is_named().then_some(Data::Declared))
    }

    pub fn holds_data(&self, settings: &BundleSettings) -> bool {
        self.data(&settings.data_kinds).is_some()
    }

    /// Whether a change to it could delete data. A StatefulSet may do so by scaling down.
    pub fn is_guarded(&self, settings: &BundleSettings) -> bool {
        self.holds_data(settings) || self.claim_scale.is_some()
    }
}

impl ClaimScale {
    /// Whether going from `old` to this deletes the claims of some replica.
    pub fn deletes_claims_of(self, old: Self) -> bool {
        let end = |scale: Self| scale.first_ordinal.saturating_add(scale.replicas);
        self.deletes_when_scaled
            && old.replicas > 0
            && (old.first_ordinal < self.first_ordinal || end(self) < end(old))
    }

    pub(super) fn of(api: &Api, object: &Value) -> Option<Self> {
        let spec = &object["spec"];
        let has_claims = !spec["volumeClaimTemplates"].items().is_empty();
        let when_scaled = &spec["persistentVolumeClaimRetentionPolicy"]["whenScaled"];
        let number =
            |value: &Value, default| if let Value::Int(it) = value { *it } else { default };
        (api.kind == "StatefulSet" && has_claims).then(|| Self {
            first_ordinal: number(&spec["ordinals"]["start"], 0),
            replicas: number(&spec["replicas"], 1),
            deletes_when_scaled: when_scaled.as_str() == Some("Delete"),
        })
    }
}

impl Class {
    pub const ALL: [Self; 2] = [Self::Priority, Self::Runtime];

    /// Its group, its kind, and the field that refers to one.
    pub fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Priority => ("scheduling.k8s.io", "PriorityClass", "priorityClassName"),
            Self::Runtime => ("node.k8s.io", "RuntimeClass", "runtimeClassName"),
        }
    }
}
