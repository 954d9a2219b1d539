//! Patches that have Helm create an object before the webhook of its own chart that would refuse it.
//!
//! Helm creates objects in the order of their kinds, and custom kinds after webhook configurations.
//! The webhook's pod is not ready by then. An object in a list goes with the list's kind, and stays
//! in the release's manifest all the same, so that an installed release loses nothing.

use tierup_lang::{Patch, PatchAction, Selector, Value};

use crate::facts::{Facts, Object};
use crate::patch::enclosing;

/// One patch for each kind, since a name may be random. Where a kind's objects differ, one for each.
pub(super) fn patches(facts: &Facts, home: &str) -> Vec<Patch> {
    let refused = facts.refused_by_own_webhook(home);
    let mut patches = Vec::new();
    for object in &refused {
        let is_alike = |other: &Object| {
            other.hook.is_none() && other.resource_policy == object.resource_policy
        };
        let mut of_its_kind = facts.objects.iter().filter(|other| other.api == object.api);
        let selector = Selector {
            group: Some(object.api.group.clone()),
            kind: Some(object.api.kind.clone()),
            name: (!of_its_kind.all(is_alike)).then(|| object.name.clone()),
            ..Selector::default()
        };
        let patch =
            Patch { selector, action: PatchAction::Json(vec![enclosing(empty_list(object))]) };
        if !patches.contains(&patch) {
            patches.push(patch);
        }
    }
    patches
}

/// The list to put an object in. Its kind is the last list that Helm creates before any workload.
pub fn empty_list(object: &Object) -> Value {
    let purpose = "Has Helm create the items before the webhook that intercepts them.";
    // An uninstall reads the policy at the top of the document.
    let policy = object.resource_policy.at_uninstall.then_some(("helm.sh/resource-policy", "keep"));
    let annotations = [("tierup/purpose", purpose)].into_iter().chain(policy);
    let annotations = Value::map(annotations.map(|(key, text)| (key, text.into())));
    Value::map([
        ("apiVersion", "rbac.authorization.k8s.io/v1".into()),
        ("kind", "RoleBindingList".into()),
        ("metadata", Value::map([("annotations", annotations)])),
        ("items", Value::list::<Value>([])),
    ])
}
