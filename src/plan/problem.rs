//! What the planner refuses or warns about, as data. `wording` has the words.

use std::collections::BTreeSet;
use std::sync::Arc;

use tierup_lang::{Api, KubeVersion, ObjectName, Release};

use super::edge::Reason;
use super::input::ReleaseFacts;
use crate::facts::{Moment, Object, Resource};
use crate::kube::HookEvent;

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
    /// The first edge was left out, though the install probably needs it.
    LikelyCycle(Vec<CycleEdge>),
    /// Helm creates what an object waits for only once that wait is over.
    Stall {
        waiter: Culprit,
        resource: Resource,
        supplier: Option<Culprit>,
        is_certain: bool,
    },
    /// An object waits for a hook of its release that Helm deletes once the hooks have run.
    DeletedHook {
        waiter: Culprit,
        hook: Culprit,
        is_certain: bool,
    },
    /// `makes` names a kind that is not built in, and that neither the bundle nor the cluster has.
    MakesUnknownKind {
        release: Arc<Release>,
        name: ObjectName,
    },
    /// Nothing supplies the issuer or secret store that an object names.
    MissingObject {
        object: Culprit,
        name: ObjectName,
    },
    /// A claim is bound only once a pod mounts it, and none does.
    ClaimWithoutConsumer(Culprit),
    /// The object is created while the webhook of a peer, which intercepts it, may be starting.
    WebhookRace {
        object: Culprit,
        owner: Arc<Release>,
    },
    /// A fail-closed webhook is a pre-install hook, and intercepts an object of its own release.
    EarlyWebhook {
        hook: Culprit,
        object: Culprit,
    },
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
    /// The event for which an install runs it, if it is a hook.
    pub hook: Option<HookEvent>,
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
                | Self::Stall { is_certain: true, .. }
                | Self::DeletedHook { is_certain: true, .. }
        )
    }
}

impl Culprit {
    pub fn new(release: &ReleaseFacts, object: &Object) -> Self {
        let hook = match object.moment() {
            Some(Moment::PreInstall(..)) => Some(HookEvent::PreInstall),
            Some(Moment::PostInstall(..)) => Some(HookEvent::PostInstall),
            _ => None,
        };
        let (release, Object { api, name, source, .. }) = (release.declared.clone(), object);
        Self { release, api: api.clone(), name: name.clone(), source: source.clone(), hook }
    }
}
