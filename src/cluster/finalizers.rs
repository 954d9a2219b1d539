//! Lets an operator finalize its objects before it is uninstalled.

use std::collections::{BTreeSet, HashSet};

use kube_client::api::{ApiResource, ListParams};
use tierup_lang::Result;

use super::connection::{Cluster, NOT_FOUND, unless};
use super::objects::owner_of;
use super::obstacles::deletion_obstacle;
use super::waits::Pause;
use crate::deployment::{HelmRelease, Listed};
use crate::facts::Facts;
use crate::kube::{self, HookEvent, ObjectId};

/// The custom kinds whose objects may need a release in order to go: it defines them, or its pods
/// may watch them.
#[derive(Default)]
pub struct OperatedKinds {
    /// Each is a group, and a resource or `*`.
    resources: BTreeSet<(String, String)>,
}

impl OperatedKinds {
    /// `planned` adds the CRDs of `crds/`, which Helm does not store.
    pub fn of(stored: &Facts, planned: &[Listed]) -> Self {
        let activity = &stored.activity;
        let watched = activity.watches.iter().filter(|_| activity.has_lasting_pods).cloned();
        let planned = planned.iter().filter(|it| it.defines.is_some()).map(|it| &it.name);
        let names = stored.crds().map(|(object, _)| &object.name).chain(planned);
        let defined = names
            .filter_map(|name| name.split_once('.'))
            .map(|(plural, group)| (group.into(), plural.into()));
        Self { resources: watched.chain(defined).collect() }
    }

    pub fn groups(&self) -> BTreeSet<&str> {
        self.resources.iter().map(|(group, _)| group.as_str()).collect()
    }

    fn has(&self, resource: &ApiResource) -> bool {
        let is_named = |name: &str| self.resources.contains(&(resource.group.clone(), name.into()));
        is_named(&resource.plural) || is_named("*")
    }
}

impl Cluster {
    /// Waits until no release of `bundle` has such an object that is still being deleted. Those
    /// of `own`, which Helm would delete at the same time as the operator, are deleted first.
    pub fn finalize(
        &self,
        own: Option<(&HelmRelease, &Facts)>,
        kinds: &OperatedKinds,
        bundle: &HashSet<&HelmRelease>,
        pause: &mut Pause,
    ) -> Result<()> {
        let resources = self.resources_of(kinds)?;
        if let Some((release, stored)) = own {
            self.delete_own(release, stored, &resources)?;
        }
        loop {
            let lists = self.send_all(resources.iter().map(|resource| async {
                unless(NOT_FOUND, self.api(resource, None).list_metadata(&ListParams::default()))
                    .await
            }))?;
            let objects = resources.iter().zip(&lists).flat_map(|(resource, list)| {
                list.iter().flatten().map(|object| (&resource.kind, &object.metadata))
            });
            let ours =
                objects.filter(|(_, it)| owner_of(it).is_some_and(|owner| bundle.contains(&owner)));
            match Vec::from_iter(ours.filter_map(|(kind, it)| deletion_obstacle(kind, it))) {
                reasons if reasons.is_empty() => return Ok(()),
                reasons => pause(reasons)?,
            }
        }
    }

    fn delete_own(
        &self,
        release: &HelmRelease,
        stored: &Facts,
        resources: &[ApiResource],
    ) -> Result<()> {
        // A pre-delete hook is the chart's own way to do this, and may need the objects.
        let has_hook = stored
            .objects
            .iter()
            .flat_map(|it| &it.hook)
            .any(|it| it.runs_on(HookEvent::PreDelete));
        let own = stored.manifest().filter(|it| !has_hook && !it.resource_policy.at_uninstall);
        let own = own.filter(|object| resources.iter().any(|it| object.is(&it.group, &it.kind)));
        for id in own.map(|object| object.id()) {
            let live = self.get(id, &release.namespace)?;
            if live.is_some_and(|it| it.metadata.finalizers.is_some_and(|it| !it.is_empty())) {
                self.delete(id, &release.namespace)?;
            }
        }
        Ok(())
    }

    /// Those that a CRD defines, each in one version. An aggregated API has no finalizers to wait
    /// for, and its server may be gone.
    fn resources_of(&self, kinds: &OperatedKinds) -> Result<Vec<ApiResource>> {
        let crd =
            ObjectId { kind: kube::CRD, group: "apiextensions.k8s.io", namespace: None, name: "" };
        let Some(crds) = self.api_at(crd, "", "")?.filter(|_| !kinds.resources.is_empty()) else {
            return Ok(Vec::new());
        };
        let crds = self.send(crds.list_metadata(&ListParams::default()))?;
        let groups =
            crds.iter().filter_map(|it| Some(it.metadata.name.as_ref()?.split_once('.')?.1));
        let (mut resources, mut seen) = (Vec::new(), HashSet::new());
        for group in BTreeSet::from_iter(groups).intersection(&kinds.groups()) {
            let served = self.discover(group)?;
            let wanted = served.iter().map(|(resource, _)| resource).filter(|it| kinds.has(it));
            resources.extend(wanted.filter(|it| seen.insert((*group, it.kind.clone()))).cloned());
        }
        Ok(resources)
    }
}
