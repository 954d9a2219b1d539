//! The facts of a whole render.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_lang::{Api, Diagnostic, Result, Value};

use super::activity::Activity;
use super::crd::Crd;
use super::labels::Labels;
use super::object::{ClaimScale, Class, Moment, Object};
use super::readiness::Readiness;
use super::webhook::{Admission, Webhook};
use crate::kube::{
    self, CRD, Data, Document, Hook, ObjectId, Origin, ResourcePolicy, Scopes, open_list,
};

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

    /// Each configuration of a fail-closed webhook, with an object of the same chart that Helm would
    /// create after it and before its pod can be ready. `home` is the release's namespace.
    pub fn refused_by_own_webhook(&self, home: &str) -> Vec<(&Object, &Object)> {
        let later = self.manifest().filter(|it| !kube::precedes_webhooks(&it.api.kind));
        self.refusals(home, self.manifest(), later)
    }

    /// The same for configurations that are pre-install hooks, and so come before every object.
    pub fn refused_by_own_hook(&self, home: &str) -> Vec<(&Object, &Object)> {
        let is_early = |it: &&Object| matches!(it.moment(), Some(Moment::PreInstall(..)));
        self.refusals(home, self.objects.iter().filter(is_early), self.manifest())
    }

    fn refusals<'a>(
        &'a self,
        home: &str,
        configurations: impl Iterator<Item = &'a Object>,
        objects: impl Iterator<Item = &'a Object>,
    ) -> Vec<(&'a Object, &'a Object)> {
        let is_served_here = |webhook: &Webhook| {
            let mut services = self.manifest().filter(|object| object.is("", "Service"));
            services.any(|it| webhook.service.as_ref().is_some_and(|name| name.name == it.name))
        };
        let all = configurations.flat_map(|owner| owner.webhooks.iter().map(move |it| (owner, it)));
        let webhooks = Vec::from_iter(all.filter(|(_, it)| it.fail_closed && is_served_here(it)));
        if webhooks.is_empty() {
            return Vec::new();
        }
        let scopes = Scopes(self.crds().map(|(_, it)| it.scope()).collect());
        let mut refusals = Vec::new();
        for object in objects {
            let crd = self.crds().map(|(_, crd)| crd).find(|crd| object.is(&crd.group, &crd.kind));
            let resource =
                &crd.map_or_else(|| kube::likely_resource(&object.api), |crd| crd.plural.clone());
            let labels = scopes.resolve(object.id(), home).namespace.map(|name| {
                let rendered =
                    self.objects.iter().find(|it| it.is("", "Namespace") && it.name == name);
                Labels::of_namespace(name, rendered.map(|it| &it.labels))
            });
            let admission = Admission {
                api: &object.api,
                resource,
                labels: &object.labels,
                namespace_labels: labels.as_ref(),
            };
            let refusing =
                webhooks.iter().filter(|(_, it)| it.covers(&admission) && it.selects(&admission));
            refusals.extend(refusing.map(|(configuration, _)| (*configuration, object)));
        }
        refusals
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
