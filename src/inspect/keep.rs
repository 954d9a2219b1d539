//! Patches that save the data which a chart installs and then leaves out of its first upgrade.

use tierup_lang::{BundleSettings, Patch, PatchAction, Selector, Value};

use crate::facts::{Facts, Object};

/// The objects that hold data, and that Helm deletes once the manifest lacks them.
fn deletable_data<'a>(
    facts: &'a Facts,
    settings: &'a BundleSettings,
) -> impl Iterator<Item = &'a Object> {
    facts.manifest().filter(|it| it.holds_data(settings) && !it.resource_policy.at_upgrade)
}

/// A patch that adds `helm.sh/resource-policy: keep` to each such object that `upgrade` lacks.
pub(super) fn patches(install: &Facts, upgrade: &Facts, settings: &BundleSettings) -> Vec<Patch> {
    let is_among =
        |object: &Object, facts: &Facts| facts.manifest().any(|other| object.id() == other.id());
    let added: Vec<_> = upgrade.manifest().filter(|object| !is_among(object, install)).collect();
    let mut selectors = Vec::new();
    for dropped in deletable_data(install, settings).filter(|object| !is_among(object, upgrade)) {
        // A name that is random, or holds the revision, would select nothing in the next render.
        let replaces = |it: &&Object| it.source == dropped.source && it.api == dropped.api;
        let has_steady_name = !added.iter().any(replaces);
        let selector = Selector {
            group: Some(dropped.api.group.clone()),
            kind: Some(dropped.api.kind.clone()),
            name: has_steady_name.then(|| dropped.name.clone()),
            ..Selector::default()
        };
        if !selectors.contains(&selector) {
            selectors.push(selector);
        }
    }
    let path = ["helm.sh/resource-policy", "annotations", "metadata"];
    let keep = path.into_iter().fold("keep".into(), |inner, key| Value::map([(key, inner)]));
    let patch = |selector| Patch { selector, action: PatchAction::Merge(keep.clone()) };
    selectors.into_iter().map(patch).collect()
}
