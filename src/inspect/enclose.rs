//! Patches that have Helm create an object before the webhook of its own chart that would refuse it.
//!
//! Helm creates the kinds that it knows first, webhook configurations among them on Helm 4, and
//! then the others by the name of their kind. The webhook's pod is not ready by then. An item of a
//! list goes with the list's kind, and `List` sorts before `ValidatingWebhookConfigurationList`. All
//! stay in the release's manifest, so an installed release loses nothing.

use tierup_lang::{Patch, PatchAction, Selector, Value};

use crate::facts::{Facts, Object};
use crate::patch::enclosing;

/// One patch for each kind, since a name may be random. Where a kind's objects differ, one for each.
pub(super) fn patches(facts: &Facts, home: &str) -> Vec<Patch> {
    let mut patches = Vec::new();
    for object in to_enclose(facts, home) {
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

/// The webhook configurations that would refuse an object, and those objects that still sort after them.
pub fn to_enclose<'a>(facts: &'a Facts, home: &str) -> Vec<&'a Object> {
    let refusals = facts.refused_by_own_webhook(home).into_iter();
    let both = refusals.flat_map(|(configuration, object)| [configuration, object]);
    // The names of both kinds of configuration sort after `List` too.
    both.filter(|object| object.api.kind.as_str() > "List" && !object.is_list_item).collect()
}

/// The list to put an object in.
pub fn empty_list(object: &Object) -> Value {
    let mut list = match object.webhooks.is_empty() {
        true => vec![("apiVersion", "v1".into()), ("kind", "List".into())],
        false => vec![
            ("apiVersion", object.api.api_version().into()),
            ("kind", format!("{}List", object.api.kind).into()),
        ],
    };
    if object.resource_policy.at_uninstall && object.webhooks.is_empty() {
        // An uninstall reads the policy at the top of the document.
        let policy = Value::map([("helm.sh/resource-policy", "keep".into())]);
        list.push(("metadata", Value::map([("annotations", policy)])));
    }
    Value::map(list.into_iter().chain([("items", Value::list::<Value>([]))]))
}
