//! Helm's records of releases, read as metadata alone, and the marks that tierup leaves on them.
//!
//! Helm copies a record's labels to the next revision, and never its annotations. So labels say
//! whose a release is, and an annotation says what tierup put into this very revision.

use std::collections::BTreeMap;
use std::env;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube_client::Api;
use kube_client::api::{
    ApiResource, DeleteParams, DynamicObject, ListParams, ObjectMeta, Patch, PatchParams,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tierup_cache::Digest;
use tierup_lang::{Diagnostic, Result};

use super::connection::{Cluster, NOT_FOUND};
use crate::deployment::HelmRelease;

const BUNDLE: &str = "tierup/bundle";
const TARGET: &str = "tierup/target";
const GUEST: &str = "tierup/guest";
const INPUTS: &str = "tierup/inputs";
const INSTALLING: &str = "tierup/installing";
const STAMP: &str = "tierup/applied";
const LONGEST_LABEL: usize = 63;

/// The latest revision of a release.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub revision: u32,
    pub status: Status,
    /// The revision that last succeeded.
    pub deployed: Option<u32>,
    /// `None` where tierup has never applied the release.
    pub labels: Option<Labels>,
    /// `None` unless tierup made this revision, and all went well.
    pub stamp: Option<Stamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Deployed,
    Failed,
    PendingInstall,
    PendingUpgrade,
    PendingRollback,
    Uninstalling,
    /// Gone, but for its history.
    Uninstalled,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Labels {
    pub owner: Owner,
    /// The start of the hash that tierup last tried to apply.
    pub inputs: String,
    /// tierup began to install it, and no apply has succeeded since.
    pub is_installing: bool,
}

/// Whose a release is.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub bundle: Option<String>,
    /// Shortened to fit a label.
    pub target: Option<String>,
    /// Its `helmfile.kubeContext` sent it here, so it says nothing of whose cluster this is.
    pub is_guest: bool,
}

/// What an apply put into a revision. Later releases of tierup read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub block: String,
    pub hash: Digest,
    pub plan: Digest,
    /// In RFC 3339.
    pub time: String,
    pub chart_version: String,
    /// The start of each input's digest, by which to say what changed.
    pub inputs: BTreeMap<String, String>,
    /// Of its secrets as they resolved.
    pub secrets: Option<Digest>,
    /// For its removal once it has left the recipe.
    pub needs: Vec<HelmRelease>,
    pub timeout: u32,
}

impl Owner {
    pub fn new(bundle: Option<&str>, target: Option<&str>, is_guest: bool) -> Self {
        let fitted = |name: &str| match name.len() > LONGEST_LABEL {
            true => {
                format!("{}-{}", String::from_iter(name.chars().take(50)), Digest::of(name).short())
            }
            false => name.into(),
        };
        Self { bundle: bundle.map(Into::into), target: target.map(fitted), is_guest }
    }
}

impl Labels {
    /// Every key, since Helm keeps the last revision's value for one that is left out.
    pub fn pairs(&self) -> BTreeMap<&'static str, &str> {
        let flag = |is_on| if is_on { "true" } else { "" };
        BTreeMap::from([
            (BUNDLE, self.owner.bundle.as_deref().unwrap_or_default()),
            (TARGET, self.owner.target.as_deref().unwrap_or_default()),
            (GUEST, flag(self.owner.is_guest)),
            (INPUTS, &self.inputs),
            (INSTALLING, flag(self.is_installing)),
        ])
    }

    fn read(labels: &BTreeMap<String, String>) -> Option<Self> {
        let text = |key| labels.get(key).filter(|value| !value.is_empty()).cloned();
        let owner =
            Owner { bundle: text(BUNDLE), target: text(TARGET), is_guest: text(GUEST).is_some() };
        labels.contains_key(BUNDLE).then(|| Self {
            owner,
            inputs: text(INPUTS).unwrap_or_default(),
            is_installing: text(INSTALLING).is_some(),
        })
    }
}

impl Record {
    pub fn owner(&self) -> Option<&Owner> {
        self.labels.as_ref().map(|labels| &labels.owner)
    }

    /// The revision that Helm upgrades from.
    pub fn baseline(&self) -> u32 {
        self.deployed.unwrap_or(self.revision)
    }

    /// Of the objects that hold revisions, as kubectl takes it.
    pub fn object_kind() -> Result<String> {
        Ok(storage()?.kind.to_lowercase())
    }

    /// The name of the object that holds a revision.
    pub fn object_name(release: &HelmRelease, revision: u32) -> String {
        format!("sh.helm.release.v1.{}.v{revision}", release.name)
    }

    fn read(metadata: ObjectMeta) -> Option<(HelmRelease, Self)> {
        let labels = metadata.labels?;
        let release =
            HelmRelease { namespace: metadata.namespace?, name: labels.get("name")?.clone() };
        let revision = labels.get("version")?.parse().ok()?;
        let status = labels.get("status")?.parse().unwrap_or(Status::Unknown);
        let stamp = metadata.annotations.unwrap_or_default().remove(STAMP);
        let record = Self {
            revision,
            status,
            deployed: (status == Status::Deployed).then_some(revision),
            labels: Labels::read(&labels),
            stamp: stamp.and_then(|text| serde_json::from_str(&text).ok()),
        };
        Some((release, record))
    }
}

/// The kind of object in which Helm keeps its records.
pub(super) fn storage() -> Result<ApiResource> {
    match env::var("HELM_DRIVER").unwrap_or_default().as_str() {
        "" | "secret" | "secrets" => Ok(ApiResource::erase::<Secret>(&())),
        "configmap" | "configmaps" => Ok(ApiResource::erase::<ConfigMap>(&())),
        other => Err(Diagnostic::error(format!(
            "tierup cannot read Helm's records from HELM_DRIVER `{other}`"
        ))
        .help("use `secret` or `configmap`, or apply the bundle with helmfile")
        .into()),
    }
}

impl Cluster {
    /// Those of every release, in one request.
    pub fn records(&self) -> Result<BTreeMap<HelmRelease, Record>> {
        self.latest(&Api::all_with(self.client.clone(), &storage()?), "")
    }

    pub fn record(&self, release: &HelmRelease) -> Result<Option<Record>> {
        let selector = format!(",name={}", release.name);
        Ok(self.latest(&self.records_of(release)?, &selector)?.remove(release))
    }

    /// Labels a revision, and stamps it if given a stamp.
    pub fn mark(
        &self,
        release: &HelmRelease,
        revision: u32,
        labels: &Labels,
        stamp: Option<&Stamp>,
    ) -> Result<()> {
        let annotations = BTreeMap::from_iter(stamp.map(|it| (STAMP, json!(it).to_string())));
        let patch = Patch::Merge(
            json!({"metadata": {"labels": labels.pairs(), "annotations": annotations}}),
        );
        let (records, name) = (self.records_of(release)?, Record::object_name(release, revision));
        self.send(records.patch_metadata(&name, &PatchParams::default(), &patch)).map(drop)
    }

    /// Deletes the record of a revision, and none of its objects.
    pub fn forget(&self, release: &HelmRelease, revision: u32) -> Result<()> {
        let (records, name) = (self.records_of(release)?, Record::object_name(release, revision));
        self.send_unless(NOT_FOUND, records.delete(&name, &DeleteParams::default())).map(drop)
    }

    pub(super) fn records_of(&self, release: &HelmRelease) -> Result<Api<DynamicObject>> {
        Ok(Api::namespaced_with(self.client.clone(), &release.namespace, &storage()?))
    }

    fn latest(
        &self,
        records: &Api<DynamicObject>,
        selector: &str,
    ) -> Result<BTreeMap<HelmRelease, Record>> {
        let wanted =
            ListParams::default().labels(&format!("owner=helm,status!=superseded{selector}"));
        let listed = self.send(records.list_metadata(&wanted))?.items.into_iter();
        let mut revisions = Vec::from_iter(listed.filter_map(|it| Record::read(it.metadata)));
        revisions.sort_by_key(|(_, record)| record.revision);
        let mut latest = BTreeMap::<HelmRelease, Record>::new();
        for (release, record) in revisions {
            let deployed = record.deployed.or(latest.get(&release).and_then(|it| it.deployed));
            latest.insert(release, Record { deployed, ..record });
        }
        latest.retain(|_, record| record.status != Status::Uninstalled);
        Ok(latest)
    }
}
