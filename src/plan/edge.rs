//! Why one release comes after another.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tierup_lang::Api;

use super::output::NodeId;
use crate::facts::Class;
use crate::text::first_few;

/// `user` follows `provider`.
pub struct Edge {
    pub user: NodeId,
    pub provider: NodeId,
    pub reason: Reason,
}

/// What happens to an edge that closes a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It gives way.
    Preferred,
    /// The cycle is broken by priming CRDs, or is an error.
    Required,
}

/// Why an edge exists. It names kinds and never objects, whose names may be random.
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
    Needs,
    After,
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
            Self::Needs | Self::After => Cause::Declared,
            Self::Webhook(_) => Cause::Webhook,
            Self::SharedHook(_) => Cause::Hook,
            Self::Serial => Cause::Serial,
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

pub fn describe(reasons: &BTreeSet<Reason>) -> String {
    let words: Vec<_> = reasons.iter().map(Reason::words).collect();
    let phrases = words.chunk_by(|a, b| (a.0, &a.2) == (b.0, &b.2)).map(|alike| {
        let objects: BTreeSet<_> = alike.iter().map(|(_, object, _)| object).collect();
        format!("{} {} {}", alike[0].0, first_few(objects, 6), alike[0].2).trim_end().to_string()
    });
    phrases.collect::<Vec<_>>().join("; ")
}
