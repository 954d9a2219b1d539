//! Why one release comes after another.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tierup_lang::{Api, Role};

use super::output::NodeId;
use crate::facts::{Class, Resource};
use crate::text::first_few;

/// `user` follows `provider`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub user: NodeId,
    pub provider: NodeId,
    pub reason: Reason,
    pub strength: Strength,
}

/// What happens to an edge that closes a cycle. The weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strength {
    /// It gives way.
    Preferred,
    /// As `Ready`, but where that would be an error it gives way with a warning.
    Likely,
    /// The user cannot become ready without it. Releases that only need each other so go side by
    /// side; any other cycle is broken by priming CRDs, or is an error.
    Ready,
    /// The user cannot start without it. The cycle is broken by priming CRDs, or is an error.
    Start,
}

/// Why an edge exists. It names an object only if another release has that name too, since a name
/// may be random.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// `crd` is the CRD's name; `None` where the kind is in `provides`.
    Uses {
        api: Api,
        crd: Option<String>,
    },
    Observes {
        api: Api,
        crd: Option<String>,
    },
    Primer,
    Managed,
    RenderedNamespace(String),
    HomeNamespace(String),
    Class(Class, String),
    WaitsFor(Resource),
    /// A mutating webhook changes these objects of the user, in the plural.
    Mutated(&'static str),
    /// The webhook of the operator of this kind checks the user's objects.
    Admitted(String),
    /// The user's webhook is answered by a Service of the provider.
    WebhookServer,
    /// The user names this Service.
    Calls(String),
    Watches {
        api: Api,
        crd: Option<String>,
    },
    Needs,
    After,
    Before,
    Webhook(String),
    /// Both run a hook of this kind under one name.
    SharedHook(String),
    Serial,
}

/// The sort of a reason, for programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Crd,
    Capability,
    Primer,
    ManagedCrds,
    Namespace,
    Class,
    Readiness,
    Admission,
    Service,
    Rbac,
    Declared,
    Webhook,
    Hook,
    Serial,
}

/// An edge as `plan.json` stores it, under the release that follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub release: String,
    pub reason: String,
    pub causes: BTreeSet<Cause>,
}

impl Reason {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Uses { .. } => Cause::Crd,
            Self::Observes { .. } => Cause::Capability,
            Self::Primer => Cause::Primer,
            Self::Managed => Cause::ManagedCrds,
            Self::RenderedNamespace(_) | Self::HomeNamespace(_) => Cause::Namespace,
            Self::Class(..) => Cause::Class,
            Self::WaitsFor(resource) if resource.is_a("StorageClass") => Cause::Class,
            Self::WaitsFor(_) => Cause::Readiness,
            Self::Mutated(_) | Self::Admitted(_) | Self::WebhookServer => Cause::Admission,
            Self::Calls(_) => Cause::Service,
            Self::Watches { .. } => Cause::Rbac,
            Self::Needs | Self::After | Self::Before => Cause::Declared,
            Self::Webhook(_) => Cause::Webhook,
            Self::SharedHook(_) => Cause::Hook,
            Self::Serial => Cause::Serial,
        }
    }

    /// Whether the provider must be done before the user starts, rather than before it is ready.
    pub fn blocks_start(&self) -> bool {
        !matches!(self, Self::WaitsFor(_))
    }

    pub fn is_inferred(&self) -> bool {
        !matches!(self.cause(), Cause::Declared | Cause::Serial)
    }

    /// The CRD that is all the user needs for this reason.
    pub fn crd(&self) -> Option<&str> {
        match self {
            Self::Uses { crd, .. } | Self::Observes { crd, .. } | Self::Watches { crd, .. } => {
                crd.as_deref()
            }
            _ => None,
        }
    }

    /// A verb, its object and an aside. Reasons that differ only in the object share one phrase.
    fn words(&self) -> (&'static str, String, String) {
        let none = String::new;
        match self {
            Self::Uses { api, crd: Some(_) } => {
                ("uses", api.kind.clone(), format!("({})", api.group))
            }
            Self::Uses { api, crd: None } => {
                ("uses", api.kind.clone(), format!("({}, registered at run time)", api.group))
            }
            Self::Observes { api, .. } => ("checks Capabilities for", api.api_version(), none()),
            Self::Primer => ("its CRDs are primed there", none(), none()),
            Self::Managed => ("its CRDs are managed there", none(), none()),
            Self::RenderedNamespace(name) => ("uses Namespace", name.clone(), none()),
            Self::HomeNamespace(name) => ("puts objects in namespace", name.clone(), none()),
            Self::Class(class, name) => ("uses", format!("{} {name}", class.names().1), none()),
            Self::WaitsFor(class) if class.is_a("StorageClass") => ("uses", name_of(class), none()),
            Self::WaitsFor(resource) => ("waits for", name_of(resource), none()),
            Self::Mutated(objects) => ("that release mutates its", objects.to_string(), none()),
            Self::Admitted(kind) => ("that release admits its", kind.clone(), none()),
            Self::WebhookServer => ("that release answers for its webhook", none(), none()),
            Self::Calls(service) => ("names Service", service.clone(), none()),
            Self::Watches { api, .. } => {
                ("may watch", api.kind.clone(), format!("({})", api.group))
            }
            Self::Before => ("declared in that release's before", none(), none()),
            Self::Needs => ("declared in needs", none(), none()),
            Self::After => ("declared in after", none(), none()),
            Self::Webhook(kind) => {
                ("its webhook would intercept that release's", kind.clone(), none())
            }
            Self::SharedHook(kind) => ("shares a hook's", kind.clone(), none()),
            Self::Serial => ("the bundle is serial", none(), none()),
        }
    }
}

/// Such as `Secret db`.
pub fn name_of(resource: &Resource) -> String {
    match resource {
        Resource::Object(object) => format!("{} {}", object.kind, object.name),
        Resource::Consumer(claim) => format!("a pod that mounts claim {claim}"),
        Resource::Operator(group) => format!("the operator of {group}"),
        Resource::Driver(name) => format!("storage driver {name}"),
        Resource::NodeLabels(domain) => format!("node labels of {domain}"),
        Resource::Volumes(_) => "a PersistentVolume for its claim".into(),
        Resource::Role(Role::Network) => "the pod network".into(),
        Resource::Role(Role::LoadBalancer) => "a load balancer".into(),
        Resource::Role(Role::DefaultStorage) => "the default StorageClass".into(),
    }
}

pub fn describe(reasons: &BTreeSet<Reason>) -> String {
    let words: Vec<_> = reasons.iter().map(Reason::words).collect();
    let phrases = words.chunk_by(|a, b| (a.0, &a.2) == (b.0, &b.2)).map(|alike| {
        let objects: BTreeSet<_> = alike.iter().map(|(_, object, _)| object).collect();
        format!("{} {} {}", alike[0].0, first_few(objects, 6), alike[0].2).trim_end().to_string()
    });
    phrases.collect::<Vec<_>>().join("; ")
}
