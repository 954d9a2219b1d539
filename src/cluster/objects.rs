//! Finds and counts the objects of any kind.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup;
use kube_client::api::{ApiResource, DeleteParams, DynamicObject, ListParams, ObjectMeta};
use kube_client::core::GroupVersion;
use kube_client::discovery::{self, Scope};
use kube_client::{Api, Error};
use tierup_cache::locked;
use tierup_lang::Result;

use super::connection::{Cluster, NOT_FOUND, ServedKinds, unless};
use crate::deployment::{HelmRelease, Observed};
use crate::kube::ObjectId;

impl Cluster {
    /// For each object, `None` where the cluster does not have it.
    pub fn observe(&self, ids: &[ObjectId]) -> Result<Vec<Option<Observed>>> {
        let mut kinds = BTreeMap::new();
        let mut requests = Vec::new();
        for id in ids {
            // An absent kind is asked for once, since that answer is not remembered.
            let is_served = kinds.entry((&id.group, &id.kind)).or_insert(true);
            let api = if *is_served { self.api_of(id.borrowed(), "")? } else { None };
            *is_served = api.is_some();
            requests.push(async move {
                let Some(api) = api else { return Ok(None) };
                unless(NOT_FOUND, api.get_metadata(&id.name)).await
            });
        }
        let observed = |metadata: ObjectMeta| Observed {
            owner: owner_of(&metadata),
            keep: annotation(&metadata, "helm.sh/resource-policy") == Some("keep"),
        };
        Ok(self.send_all(requests)?.into_iter().map(|it| Some(observed(it?.metadata))).collect())
    }

    /// How many objects of a kind there are, in one namespace or in all.
    pub fn count(&self, group: &str, kind: &str, namespace: Option<&str>) -> Result<usize> {
        let Some((resource, _)) = self.kind(group, kind, "")? else { return Ok(0) };
        let first = self.send(
            self.api(&resource, namespace).list_metadata(&ListParams::default().limit(500)),
        )?;
        let remaining = first.metadata.remaining_item_count.unwrap_or(0);
        Ok(first.items.len() + usize::try_from(remaining).unwrap_or(0))
    }

    /// The size of the volume that a claim is bound to.
    pub fn capacity(&self, namespace: &str, claim: &str) -> Result<Option<String>> {
        let claims = Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), namespace);
        let claim = self.send_unless(NOT_FOUND, claims.get(claim))?;
        Ok(claim.and_then(|it| Some(it.status?.capacity?.remove("storage")?.0)))
    }

    /// Those that a workload is scaled to.
    pub fn replicas(&self, workload: ObjectId<&str>) -> Result<Option<i64>> {
        Ok(self.get(workload, "")?.and_then(|it| it.data["spec"]["replicas"].as_i64()))
    }

    /// The versions in which objects of a CRD may be stored.
    pub fn stored_versions(&self, crd: ObjectId<&str>) -> Result<Vec<String>> {
        let versions = self.get(crd, "")?.map(|crd| crd.data["status"]["storedVersions"].clone());
        Ok(versions.and_then(|it| serde_json::from_value(it).ok()).unwrap_or_default())
    }

    /// `home` is the namespace of an object that needs one and names none.
    pub(super) fn get(&self, id: ObjectId<&str>, home: &str) -> Result<Option<DynamicObject>> {
        let Some(api) = self.api_of(id, home)? else { return Ok(None) };
        self.send_unless(NOT_FOUND, api.get(id.name))
    }

    /// Does not wait until it is gone.
    pub(super) fn delete(&self, id: ObjectId<&str>, home: &str) -> Result<()> {
        let Some(api) = self.api_of(id, home)? else { return Ok(()) };
        self.send_unless(NOT_FOUND, api.delete(id.name, &DeleteParams::background())).map(drop)
    }

    fn api_of(&self, id: ObjectId<&str>, home: &str) -> Result<Option<Api<DynamicObject>>> {
        self.api_at(id, "", home)
    }

    /// `None` where the cluster does not serve the object's kind. An empty `version` is any.
    pub(super) fn api_at(
        &self,
        id: ObjectId<&str>,
        version: &str,
        home: &str,
    ) -> Result<Option<Api<DynamicObject>>> {
        let api = |(resource, scope): (ApiResource, Scope)| {
            self.api(&resource, (scope == Scope::Namespaced).then(|| id.namespace.unwrap_or(home)))
        };
        Ok(self.kind(id.group, id.kind, version)?.map(api))
    }

    pub(super) fn api(
        &self,
        resource: &ApiResource,
        namespace: Option<&str>,
    ) -> Api<DynamicObject> {
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        }
    }

    /// A kind that is not yet known is asked for again, since an apply adds kinds.
    fn kind(&self, group: &str, kind: &str, version: &str) -> Result<Option<(ApiResource, Scope)>> {
        let find = |kinds: ServedKinds| {
            let mut matches = kinds.iter().filter(|(it, _)| it.kind == kind);
            let (resource, abilities) =
                matches.find(|(it, _)| version.is_empty() || it.version == version)?;
            Some((resource.clone(), abilities.scope.clone()))
        };
        let known = locked(&self.served).get(group).cloned();
        known.and_then(find).map_or_else(|| self.discover(group).map(find), |it| Ok(Some(it)))
    }

    pub(super) fn discover(&self, group: &str) -> Result<ServedKinds> {
        let kinds: ServedKinds = self.send(async {
            let versions = match group {
                "" => vec!["v1".to_string()],
                _ => {
                    let request = http::Request::get(format!("/apis/{group}")).body(Vec::new());
                    let listed =
                        self.client.request::<APIGroup>(request.map_err(Error::HttpError)?);
                    let listed = unless(NOT_FOUND, listed).await?.unwrap_or_default();
                    listed.versions.into_iter().map(|it| it.version).collect()
                }
            };
            let mut kinds = Vec::new();
            for version in versions {
                let name = GroupVersion::gv(group, &version);
                let served =
                    unless(NOT_FOUND, discovery::pinned_group(&self.client, &name)).await?;
                kinds.extend(served.iter().flat_map(|it| it.versioned_resources(&version)));
            }
            Ok(kinds.into())
        })?;
        locked(&self.served).insert(group.into(), kinds.clone());
        Ok(kinds)
    }
}

/// The release that Helm takes to own the object.
pub(super) fn owner_of(metadata: &ObjectMeta) -> Option<HelmRelease> {
    let manager = metadata.labels.as_ref()?.get("app.kubernetes.io/managed-by")?;
    let name = annotation(metadata, "meta.helm.sh/release-name")?.into();
    let namespace = annotation(metadata, "meta.helm.sh/release-namespace")?.into();
    (manager == "Helm").then_some(HelmRelease { namespace, name })
}

fn annotation<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.annotations.as_ref()?.get(key).map(String::as_str)
}
