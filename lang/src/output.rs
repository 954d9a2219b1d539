//! Which tool a bundle is written for, and what that tool must be told.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    #[default]
    Helmfile,
    Flux,
    ArgoCd,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(tag = "output", rename_all = "lowercase")]
pub enum Output {
    #[default]
    Helmfile,
    Flux {
        flux: FluxSettings,
    },
    ArgoCd {
        argocd: ArgoCdSettings,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct FluxSettings {
    /// The bundle's folder, from the top of the source. `.` for the top itself.
    pub path: String,
    pub namespace: String,
    pub source: String,
    pub source_kind: String,
    pub interval: String,
    /// What else in the bundle's folder Flux is to apply.
    pub resources: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ArgoCdSettings {
    pub repo: String,
    /// The bundle's folder, from the top of the repository. `.` for the top itself.
    pub path: String,
    pub revision: String,
    pub project: String,
    /// The URL or the name of a cluster.
    pub destination: String,
    pub namespace: String,
}

/// A key of a Secret that holds further values, which the controller reads on the cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValuesSecret {
    pub name: String,
    pub key: String,
}

impl Output {
    pub fn tool(&self) -> Tool {
        match self {
            Self::Helmfile => Tool::Helmfile,
            Self::Flux { .. } => Tool::Flux,
            Self::ArgoCd { .. } => Tool::ArgoCd,
        }
    }

    /// Where in its repository the bundle must lie, if a controller reads it from there.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Helmfile => None,
            Self::Flux { flux } => Some(&flux.path),
            Self::ArgoCd { argocd } => Some(&argocd.path),
        }
    }
}

impl ArgoCdSettings {
    /// The cluster that Argo CD itself runs on.
    pub const OWN_CLUSTER: &str = "https://kubernetes.default.svc";
}
