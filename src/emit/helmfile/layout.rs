//! Divides the releases among helmfiles, which run one after another.

use std::collections::{BTreeSet, HashMap};

use tierup_lang::{ChartMode, Layout};

use crate::deployment::Deployment;
use crate::plan::{Cause, NodeId};

pub const ENTRY_POINT: &str = "helmfile.yaml";

pub struct Assignment {
    /// In the order that they run.
    pub files: Vec<String>,
    pub file_of: HashMap<NodeId, String>,
}

/// Also has the releases of each file take turns where they must.
pub fn assign(deployment: &mut Deployment) -> Assignment {
    let releases = deployment.levels.iter().flatten();
    let uninstalled =
        BTreeSet::from_iter(releases.filter(|it| !it.inputs.installed()).map(|it| it.id));
    let levels = deployment.levels.iter().map(|level| Vec::from_iter(level.iter().map(|it| it.id)));
    let mut files: Vec<(String, Vec<NodeId>)> = match deployment.settings.layout {
        Layout::Levels => (0..).map(|number| format!("level-{number}.yaml")).zip(levels).collect(),
        Layout::CrdSplit => {
            let all = Vec::from_iter(levels.flatten());
            let users = Vec::from_iter(all.iter().copied().filter(|id| !uninstalled.contains(id)));
            // With unread charts, any declared edge may be about CRDs.
            let early = deployment.order.providers(&users, |cause| {
                use Cause::{Capability, Crd, ManagedCrds, Primer};
                deployment.settings.charts == ChartMode::Unread
                    || matches!(cause, Crd | Capability | Primer | ManagedCrds)
            });
            let (crds, others) = all.into_iter().partition(|id| early.contains(id));
            vec![("crds.yaml".into(), crds), ("releases.yaml".into(), others)]
        }
    };
    files.retain(|(_, releases)| !releases.is_empty());
    if let [(only, _)] = files.as_mut_slice() {
        *only = ENTRY_POINT.into();
    }
    files.iter_mut().for_each(|(_, releases)| releases.retain(|id| !uninstalled.contains(id)));
    deployment
        .order
        .take_turns(&Vec::from_iter(files.iter().map(|(_, releases)| releases.clone())));
    // Uninstalls go before anything else changes. helmfile reverses their needs.
    if let Some((_, first)) = files.first_mut() {
        first.extend(uninstalled);
    }
    files.retain(|(_, releases)| !releases.is_empty());
    let places = files.iter().flat_map(|(name, ids)| ids.iter().map(move |id| (*id, name.clone())));
    Assignment {
        file_of: places.collect(),
        files: files.into_iter().map(|(name, _)| name).collect(),
    }
}
