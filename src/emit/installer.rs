//! What the rest of tierup must know of the tool that installs a bundle.

use crate::bundle::{Entry, PlanFile};

pub struct Installer {
    pub name: &'static str,
    pub engine: Engine,
    /// Its name in an object's `managedFields`.
    pub field_manager: &'static str,
    /// `None` for a tool that the user runs.
    pub controller: Option<Controller>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    /// Installs, upgrades and uninstalls Helm releases.
    Helm,
    /// Applies what Helm renders for an install, whoever owns it, and prunes all else but CRDs.
    Apply,
}

/// A tool that runs on the cluster. It has an object for each block, so it takes down the Helm release
/// that a block no longer names.
pub struct Controller {
    /// It uninstalls a release before it installs a chart of another name.
    pub reinstalls_for_other_chart: bool,
    /// When a release moves, it uninstalls the old one with the new namespace as the default.
    pub uninstalls_in_new_namespace: bool,
    /// The command that shows how a bundle stands.
    pub status: fn(&PlanFile) -> String,
    /// How to remove a release that has left the plan. The flag says that all its objects may go.
    pub removal: fn(&PlanFile, &Entry, bool) -> String,
    /// How to make it let go of a bundle, and leave every object in place. It is given the kube
    /// context of the bundle's cluster.
    pub hand_over: fn(&PlanFile, Option<&str>) -> String,
}
