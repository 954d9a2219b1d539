//! The objects of a chart that one of its own webhooks would refuse.

use super::labels::Labels;
use super::object::{Moment, Object};
use super::render::Facts;
use super::webhook::{Admission, Webhook};
use crate::kube::{self, Scopes};

impl Facts {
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
}
