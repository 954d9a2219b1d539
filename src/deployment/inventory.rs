//! A release's objects, each with what decides how Helm treats it. None holds an object's content.

use std::collections::{BTreeSet, HashSet};

use derive_more::Display;
use serde::{Deserialize, Serialize};
use tierup_base::is_default;
use tierup_lang::KindPattern;

use crate::facts::{ClaimScale, Facts, Object};
use crate::kube::{DATA_RULES, Data, Hook, ObjectId, Origin, Phase};

/// One object that a release renders. `plan.json` lists those that hold data.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Listed {
    pub kind: String,
    pub name: String,
    /// `None` for a cluster-scoped kind, and for a custom object that names none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
    #[serde(default)]
    pub version: String,
    pub place: Place,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hook: Option<Hook>,
    /// Set where the chart renders it in this form for one operation alone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub only_on: Option<Phase>,
    /// Its `helm.sh/resource-policy` spares it when it leaves the manifest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep_at_uninstall: bool,
    /// It stands in a `List`, where an uninstall does not see its annotations.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_list_item: bool,
    /// For a primer's copy of a CRD, the release that it is marked as belonging to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub primed_for: Option<HelmRelease>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: Option<Data>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub claim_scale: Option<ClaimScale>,
    /// The kind that a CRD defines.
    #[serde(default, skip_serializing_if = "is_default")]
    pub defines: Option<DefinedKind>,
    /// The versions that a CRD serves.
    #[serde(default, skip_serializing_if = "is_default")]
    pub versions: Vec<String>,
    /// Its other versions, in which objects may still be stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unserved_versions: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub storage_version: Option<String>,
}

/// Where in a release an object stands. Helm upgrades and deletes only what is in the manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Manifest,
    Hook,
    CrdsFolder,
}

/// What Helm knows a release by, whatever its block is called.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[display("{namespace}/{name}")]
pub struct HelmRelease {
    pub namespace: String,
    pub name: String,
}

/// What Helm reads of an object that a cluster has.
#[derive(Clone, Debug)]
pub struct Observed {
    pub owner: Option<HelmRelease>,
    /// It has exactly `helm.sh/resource-policy: keep`.
    pub keep: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DefinedKind {
    pub group: String,
    pub kind: String,
    pub namespaced: bool,
}

/// The rules by which a plan chose the objects that it lists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DataRules {
    /// Of tierup's own rules. Empty in a plan that listed only CRDs, namespaces and volumes.
    pub version: String,
    /// The recipe's `data_kinds`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kinds: Vec<KindPattern>,
}

/// What a release renders.
#[derive(Clone, Copy)]
pub struct RenderedObjects<'a> {
    pub namespace: &'a str,
    pub install: &'a Facts,
    /// `None` where an upgrade renders the same objects.
    pub upgrade: Option<&'a Facts>,
}

impl DataRules {
    pub fn new(kinds: &[KindPattern]) -> Self {
        Self { version: DATA_RULES.into(), kinds: kinds.to_vec() }
    }

    /// Whether a list made by these rules has all that today's rules and `kinds` would list.
    pub fn cover(&self, kinds: &[KindPattern]) -> bool {
        self.version == DATA_RULES && kinds.iter().all(|kind| self.kinds.contains(kind))
    }
}

impl<'a> RenderedObjects<'a> {
    /// The objects for which `wanted` is true, sorted. Those without a steady name are left out:
    /// they never meet an earlier object, and would make a plan differ from one build to the next.
    pub fn list(self, kinds: &[KindPattern], wanted: impl Fn(&Object) -> bool) -> Vec<Listed> {
        let named =
            |facts: &'a Facts| facts.objects.iter().filter(|it| !it.name.is_empty() && wanted(it));
        let install: Vec<_> = named(self.install).collect();
        let listed = |object: &Object| Listed::of(object, self.namespace, kinds);
        let Some(upgrade) = self.upgrade.map(|facts| Vec::from_iter(named(facts))) else {
            return Vec::from_iter(BTreeSet::from_iter(install.into_iter().map(listed)));
        };
        let [install, upgrade] = [(&install, &upgrade), (&upgrade, &install)]
            .map(|(ours, theirs)| BTreeSet::from_iter(steadily_named(ours, theirs).map(listed)));
        let with_phase = |object: &Listed| {
            let only_on = match (install.contains(object), upgrade.contains(object)) {
                (true, true) => None,
                (true, false) => Some(Phase::Install),
                (false, _) => Some(Phase::Upgrade),
            };
            Listed { only_on, ..object.clone() }
        };
        install.union(&upgrade).map(with_phase).collect()
    }
}

/// Of `ours`, all but those in whose place the other render's template gives another name: one that
/// is random, or holds the revision. A CRD's name follows from its kind.
fn steadily_named<'a>(
    ours: &[&'a Object],
    theirs: &[&'a Object],
) -> impl Iterator<Item = &'a Object> {
    let name = |object: &&'a Object| (&object.api.kind, &object.name);
    let [our_names, their_names] =
        [ours, theirs].map(|it| HashSet::<_>::from_iter(it.iter().map(name)));
    let only_theirs = theirs.iter().filter(|it| it.crd.is_none() && !our_names.contains(&name(it)));
    let renaming: HashSet<_> = only_theirs.map(|it| (&it.source, &it.api)).collect();
    let is_steady = move |it: &&'a Object| {
        their_names.contains(&name(it)) || !renaming.contains(&(&it.source, &it.api))
    };
    ours.iter().copied().filter(is_steady)
}

impl Listed {
    fn of(object: &Object, home: &str, kinds: &[KindPattern]) -> Self {
        let (api, crd) = (&object.api, object.crd.as_deref());
        let ObjectId { kind, group, namespace, name } = object.id().resolved_if_builtin(home);
        Self {
            kind,
            name,
            namespace,
            group,
            version: api.version.clone(),
            place: Place::of(object.origin, object.hook.is_some()),
            hook: object.hook.clone(),
            only_on: None,
            keep: object.resource_policy.at_upgrade,
            keep_at_uninstall: object.resource_policy.at_uninstall,
            is_list_item: object.is_list_item,
            primed_for: None,
            data: object.data(kinds),
            claim_scale: object.claim_scale,
            defines: crd.map(|crd| DefinedKind {
                group: crd.group.clone(),
                kind: crd.kind.clone(),
                namespaced: crd.namespaced,
            }),
            versions: crd.map(|crd| crd.served.clone()).unwrap_or_default(),
            unserved_versions: crd.map(|crd| crd.unserved.clone()).unwrap_or_default(),
            storage_version: crd.and_then(|crd| crd.stored.clone()),
        }
    }

    pub fn id(&self) -> ObjectId<&str> {
        let Self { kind, group, namespace, name, .. } = self;
        ObjectId { kind, group, namespace: namespace.as_deref(), name }
    }

    /// Whether it belongs in a plan's `holds`.
    pub fn is_guarded(&self) -> bool {
        self.data.is_some() || self.claim_scale.is_some()
    }

    pub fn is_rendered_on(&self, phase: Phase) -> bool {
        self.only_on.is_none_or(|only| only == phase)
    }
}

impl Place {
    pub fn of(origin: Origin, is_hook: bool) -> Self {
        match origin {
            Origin::CrdsFolder => Self::CrdsFolder,
            Origin::Template if is_hook => Self::Hook,
            Origin::Template => Self::Manifest,
        }
    }
}
