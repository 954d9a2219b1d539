//! The facts of a whole render.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use tierup_lang::{Api, Diagnostic, Result, Value};

use super::activity::Activity;
use super::crd::Crd;
use super::labels::Labels;
use super::object::{ClaimScale, Class, Object};
use super::operators::TABLE;
use super::readiness::Readiness;
use super::webhook::Webhook;
use crate::kube::{self, CRD, Data, Document, Hook, ObjectId, Origin, ResourcePolicy, open_list};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub objects: Vec<Object>,
    pub images: BTreeSet<String>,
    pub activity: Activity,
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

impl Facts {
    /// Loads the tables that [`Self::read`] needs, for a caller with a thread to spare.
    pub fn prepare() {
        LazyLock::force(&TABLE);
        Data::of("example.com", "Custom", &Value::Null);
    }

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
        let (metadata, ObjectId { namespace, name, .. }) =
            (&value["metadata"], ObjectId::of(value));
        if name.is_empty() && metadata["generateName"].as_str().is_none_or(str::is_empty) {
            return Err(Diagnostic::error(format!("{source} holds a {kind} with no name"))
                .help("set `metadata.name`, in quotes if it could pass for a number")
                .into());
        }
        let api = Api::new(api_version, kind);
        let data = Data::of(&api.group, kind, value);
        let mut object = Object {
            data,
            readiness: Readiness::of(&api, value, data).map(Box::new),
            claim_scale: ClaimScale::of(&api, value),
            api,
            name,
            namespace,
            source: source.clone(),
            origin,
            hook: Hook::of(root).filter(|_| origin == Origin::Template),
            hook_weight: kube::hook_weight(root),
            resource_policy: ResourcePolicy::of(root, value),
            is_list_item: root["kind"] != value["kind"],
            labels: Labels::read(&metadata["labels"]),
            classes: BTreeSet::new(),
            crd: None,
            webhooks: Vec::new(),
        };
        match (object.api.group.as_str(), kind) {
            _ if object.hook.as_ref().is_some_and(Hook::is_test) => return Ok(()),
            ("", "Secret" | "ConfigMap") => {}
            ("apiextensions.k8s.io", CRD) => object.crd = Some(Crd::read(value).into()),
            ("admissionregistration.k8s.io", _) => {
                object.webhooks =
                    value["webhooks"].items().iter().map(|it| Webhook::read(it, kind)).collect();
            }
            _ => find_classes(value, &mut object.classes),
        }
        if !object.is("", "Secret") && object.crd.is_none() {
            super::images::find(value, &mut self.images);
        }
        if object.moment().is_some() {
            self.activity.add(&object.api, value, object.hook.is_some(), self.objects.len());
        }
        self.objects.push(object);
        Ok(())
    }

    /// The objects that Helm upgrades and deletes.
    pub fn manifest(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|it| it.origin == Origin::Template && it.hook.is_none())
    }

    pub fn crds(&self) -> impl Iterator<Item = (&Object, &Crd)> {
        self.objects.iter().filter_map(|object| Some((object, object.crd.as_deref()?)))
    }

    pub fn webhooks(&self) -> impl Iterator<Item = &Webhook> {
        self.objects.iter().flat_map(|object| &object.webhooks)
    }
}

/// Looks at every depth, since custom resources embed pod templates where they like.
fn find_classes(value: &Value, classes: &mut BTreeSet<(Class, String)>) {
    value.items().iter().for_each(|item| find_classes(item, classes));
    for (key, inner) in value.entries() {
        let class = Class::ALL.into_iter().find(|it| it.names().2 == &**key);
        classes.extend(class.zip(inner.as_str().map(String::from)));
        find_classes(inner, classes);
    }
}
