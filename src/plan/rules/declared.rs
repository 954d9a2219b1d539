//! The order that the recipe declares.

use foldhash::HashSet;

use super::draft::Draft;
use crate::kube;
use crate::plan::edge::{Reason, Strength};
use crate::plan::problem::Problem;

pub fn add(draft: &mut Draft) {
    let catalog = draft.catalog;
    for (user, release) in catalog.installed() {
        let declared = release.declared;
        for (keys, reason) in [(&declared.needs, Reason::Needs), (&declared.after, Reason::After)] {
            for provider in keys.iter().filter_map(|key| catalog.position(key)) {
                draft.add(user, provider, reason.clone(), Strength::Start);
            }
        }
        let followers = declared.before.iter().filter_map(|key| catalog.position(key));
        for follower in followers.filter(|it| catalog.releases[*it].installed) {
            draft.add(follower, user, Reason::Before, Strength::Start);
        }
    }
    report_unknown_kinds(draft);
}

/// A misspelt kind in `makes` would order nothing.
fn report_unknown_kinds(draft: &mut Draft) {
    let catalog = draft.catalog;
    let of_cluster = catalog.settings.cluster_apis.iter().map(|api| api.kind.as_str());
    let custom: HashSet<_> =
        catalog.kinds.keys().map(|(_, kind)| *kind).chain(of_cluster).collect();
    for (_, release) in catalog.installed() {
        for name in &release.declared.makes {
            if !custom.contains(name.kind.as_str()) && kube::groups_of(&name.kind).next().is_none()
            {
                let (release, name) = (release.declared.clone(), name.clone());
                draft.problems.push(Problem::MakesUnknownKind { release, name });
            }
        }
    }
}
