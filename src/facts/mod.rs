//! What planning needs to know about a render. Facts are cached, so they hold no object's data.

mod webhook;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_cache::Digest;
use tierup_lang::{Api, BundleSettings, Diagnostic, KindPattern, Result, Value, yaml};

use crate::kube::{CRD, Data, Document, Hook, ObjectId, Origin, ResourcePolicy, open_list};
use webhook::read_labels;
pub use webhook::{Admission, Labels, Webhook};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub objects: Vec<Object>,
    pub images: BTreeSet<String>,
}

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
    pub resource_policy: ResourcePolicy,
    pub is_list_item: bool,
    /// What is lost with it, as far as its own fields tell.
    pub data: Option<Data>,
    /// For a StatefulSet with claim templates.
    pub claim_scale: Option<ClaimScale>,
    pub labels: Labels,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub classes: BTreeSet<(Class, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crd: Option<Crd>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<Webhook>,
}

/// Why a release's facts do not tell all that an upgrade does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    /// Its chart fails as an upgrade, and looks nothing up that could change that.
    RefusesUpgrade,
    /// Its chart has an object with data that only a cluster could bring out, through `lookup`.
    HidesData,
}

/// Which sets of claims a StatefulSet has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClaimScale {
    pub first_ordinal: i64,
    pub replicas: i64,
    /// `whenScaled: Delete`: a replica that goes takes its claims with it.
    pub deletes_when_scaled: bool,
}

/// A cluster-wide object that others refer to by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Class {
    Priority,
    Runtime,
    Storage,
}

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

impl Facts {
    pub fn read(documents: &[Document]) -> Result<Self> {
        let mut facts = Self::default();
        for document in documents {
            for root in document.roots()? {
                for object in open_list(root.clone()) {
                    facts.add(&root, &object, &document.source, document.origin)?;
                }
            }
        }
        Ok(facts)
    }

    /// `root` is the top of the object's document: the object itself, or a `List` that holds it.
    pub fn add(
        &mut self,
        root: &Value,
        value: &Value,
        source: &Arc<str>,
        origin: Origin,
    ) -> Result<()> {
        let (Some(api_version), Some(kind)) =
            (value["apiVersion"].as_str(), value["kind"].as_str())
        else {
            return Err(Diagnostic::error(format!(
                "{source} holds a document with no `apiVersion` or no `kind`"
            ))
            .help("every document must be a Kubernetes object")
            .into());
        };
        let metadata = &value["metadata"];
        if text(&metadata["name"]).is_empty() && text(&metadata["generateName"]).is_empty() {
            return Err(Diagnostic::error(format!("{source} holds a {kind} with no name"))
                .help("set `metadata.name`, in quotes if it could pass for a number")
                .into());
        }
        let api = Api::new(api_version, kind);
        let mut object = Object {
            data: Data::of(&api.group, kind, value),
            claim_scale: ClaimScale::of(&api, value),
            api,
            name: text(&metadata["name"]),
            namespace: Some(text(&metadata["namespace"])).filter(|name| !name.is_empty()),
            source: source.clone(),
            origin,
            hook: Hook::of(root).filter(|_| origin == Origin::Template),
            resource_policy: ResourcePolicy::of(root, value),
            is_list_item: root["kind"] != value["kind"],
            labels: read_labels(&metadata["labels"]),
            classes: BTreeSet::new(),
            crd: None,
            webhooks: Vec::new(),
        };
        match (object.api.group.as_str(), kind) {
            _ if object.hook.as_ref().is_some_and(Hook::is_test) => return Ok(()),
            ("", "Secret" | "ConfigMap") => {}
            ("apiextensions.k8s.io", CRD) => object.crd = Some(Crd::read(value)),
            ("admissionregistration.k8s.io", _) => {
                object.webhooks = value["webhooks"].items().iter().map(Webhook::read).collect();
            }
            _ => find_references(value, false, &mut object.classes, &mut self.images),
        }
        self.objects.push(object);
        Ok(())
    }

    /// The objects that Helm upgrades and deletes.
    pub fn manifest(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|it| it.origin == Origin::Template && it.hook.is_none())
    }

    pub fn crds(&self) -> impl Iterator<Item = (&Object, &Crd)> {
        self.objects.iter().filter_map(|object| Some((object, object.crd.as_ref()?)))
    }

    pub fn webhooks(&self) -> impl Iterator<Item = &Webhook> {
        self.objects.iter().flat_map(|object| &object.webhooks)
    }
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

    fn of(api: &Api, object: &Value) -> Option<Self> {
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
    pub const ALL: [Self; 3] = [Self::Priority, Self::Runtime, Self::Storage];

    /// Its group, its kind, and the field that refers to one.
    pub fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Priority => ("scheduling.k8s.io", "PriorityClass", "priorityClassName"),
            Self::Runtime => ("node.k8s.io", "RuntimeClass", "runtimeClassName"),
            Self::Storage => ("storage.k8s.io", "StorageClass", "storageClassName"),
        }
    }
}

impl Crd {
    fn read(crd: &Value) -> Self {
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

/// Looks at every depth, since custom resources embed pod and claim templates where they like.
fn find_references(
    value: &Value,
    in_containers: bool,
    classes: &mut BTreeSet<(Class, String)>,
    images: &mut BTreeSet<String>,
) {
    for item in value.items() {
        find_references(item, in_containers, classes, images);
    }
    for (key, inner) in value.entries() {
        let Some(name) = inner.as_str() else {
            let holds_containers = matches!(&**key, "containers" | "initContainers");
            find_references(inner, holds_containers, classes, images);
            continue;
        };
        if &**key == "image" && (in_containers || name.contains(':')) {
            images.insert(name.into());
        } else if let Some(class) = Class::ALL.into_iter().find(|it| it.names().2 == &**key) {
            classes.insert((class, name.into()));
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
