//! A deployment to files in memory. All that is particular to one tool is in its folder.

mod argocd;
mod assemble;
mod chains;
mod flux;
mod gitops;
pub mod helmfile;
mod installer;
mod readme;
mod shared;

use tierup_lang::{Output, Result, Tool};

use crate::bundle::Bundle;
use crate::deployment::Deployment;
use crate::derive::Deriver;
pub use installer::{Controller, Engine, Installer};

pub fn emit(deployment: Deployment, deriver: &Deriver) -> Result<Bundle> {
    match deployment.settings.output.clone() {
        Output::Helmfile => helmfile::emit(deployment, deriver),
        Output::Flux { flux } => flux::emit(deployment, &flux, deriver),
        Output::ArgoCd { argocd } => argocd::emit(deployment, &argocd, deriver),
    }
}

pub fn installer(tool: Tool) -> &'static Installer {
    match tool {
        Tool::Helmfile => &helmfile::INSTALLER,
        Tool::Flux => &flux::INSTALLER,
        Tool::ArgoCd => &argocd::INSTALLER,
    }
}
