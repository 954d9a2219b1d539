//! What the planner refuses or warns about, as data. `wording` has the words.

use std::collections::BTreeSet;
use std::sync::Arc;

use tierup_lang::{Api, KubeVersion, Release};

use super::edge::Reason;
use super::input::ReleaseFacts;
use crate::facts::Object;

#[derive(Debug)]
pub enum Problem {
    /// Nothing serves the object's kind.
    UnknownKind {
        object: Culprit,
        kubernetes: KubeVersion,
        near_miss: Option<NearMiss>,
    },
    /// The cluster's version does not serve the object's built-in kind by default.
    UnservedBuiltin {
        object: Culprit,
        kubernetes: KubeVersion,
    },
    /// Only the operator of the object's own release registers its kind.
    UsesWhatItProvides(Culprit),
    /// The object is the Namespace that its release is installed in.
    RendersOwnNamespace(Culprit),
    UnknownNamespace {
        object: Culprit,
        namespace: String,
    },
    /// Each object as the first release renders it, and as the second does.
    TwoOwners(Vec<[Culprit; 2]>),
    /// A template renders a CRD that `cluster_apis` says the cluster has.
    ClusterHasCrd {
        object: Culprit,
        kind: String,
    },
    /// The provider's copy of a CRD, and another release's.
    CopiesDiffer([Culprit; 2]),
    Cycle(Vec<CycleEdge>),
    /// Others use the APIs of a release that has `wait = false`.
    ProviderDoesNotWait(Arc<Release>),
    /// A release uses a CRD that it brings as a hook.
    PrimedHook(Culprit),
}

/// The object that a problem is about.
#[derive(Debug)]
pub struct Culprit {
    pub release: Arc<Release>,
    pub api: Api,
    pub name: String,
    /// Its template.
    pub source: Arc<str>,
}

/// What the bundle has in place of an unknown kind.
#[derive(Debug)]
pub enum NearMiss {
    Versions { provider: String, versions: Vec<String> },
    Kind(String),
    Group(String),
}

#[derive(Debug)]
pub struct CycleEdge {
    /// The release of the recipe behind `user`.
    pub release: Arc<Release>,
    pub user: String,
    pub provider: String,
    pub reasons: BTreeSet<Reason>,
}

impl Problem {
    pub fn is_warning(&self) -> bool {
        !matches!(
            self,
            Self::UnknownKind { .. }
                | Self::UsesWhatItProvides(_)
                | Self::RendersOwnNamespace(_)
                | Self::TwoOwners(_)
                | Self::Cycle(_)
        )
    }
}

impl Culprit {
    pub fn new(release: &ReleaseFacts, Object { api, name, source, .. }: &Object) -> Self {
        let release = release.declared.clone();
        Self { release, api: api.clone(), name: name.clone(), source: source.clone() }
    }
}
