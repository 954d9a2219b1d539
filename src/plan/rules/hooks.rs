//! Hooks that several releases render under one name. A hook has no owner, so Helm allows that.

use crate::facts::Object;
use crate::kube::{DeletePolicy, Hook, ObjectId};
use crate::plan::catalog::Catalog;
use crate::plan::output::NodeId;

/// Whether two releases can both run these hooks of one name, and neither fail nor lose data.
pub fn may_share(one: &Object, other: &Object) -> bool {
    let (Some(ours), Some(theirs)) = (&one.hook, &other.hook) else { return false };
    let has = |hook: &Hook, policy| hook.delete_policies.contains(&policy);
    // Helm 3 fails on a hook that exists already.
    let finds_way_clear = |later: &Hook, earlier: &Hook| {
        has(later, DeletePolicy::BeforeHookCreation) || has(earlier, DeletePolicy::HookSucceeded)
    };
    !(ours.runs_on_apply() || theirs.runs_on_apply())
        || (one.data.or(other.data).is_none()
            && finds_way_clear(ours, theirs)
            && finds_way_clear(theirs, ours))
}

/// The named hooks that a node runs at an install or an upgrade.
pub fn run_by(catalog: &Catalog, node: NodeId) -> Vec<ObjectId> {
    let objects = catalog.releases.get(node).into_iter().flat_map(|it| &it.facts.objects);
    let hooks = objects.filter(|it| it.hook.as_ref().is_some_and(Hook::runs_on_apply));
    hooks
        .filter(|hook| !hook.name.is_empty())
        .map(|hook| catalog.id_of(node, hook).owned())
        .collect()
}
