//! The model on small plans. `tests/cli/hazards` checks it against Helm itself.

use serde_json::{Value, json};

use super::{Change, Coverage, Inventory, PlanObjects};
use crate::bundle::{LeftBehind, PlanFile};
use crate::deployment::Listed;
use crate::kube::DATA_RULES;

/// A release with one claim or none: its name, its file's number, its helmfile keys, the sibling that
/// it needs, and what sets its copy apart.
type Release<'a> = (&'a str, usize, Value, Option<&'a str>, Option<Value>);

fn plan(version: &str, releases: &[Release]) -> PlanFile {
    let digest = tierup_cache::Digest::of(version);
    let entry = |(name, file, helmfile, needs, copy): &Release| {
        let claim = copy.iter().map(|copy| {
            let mut claim = json!({"kind": "PersistentVolumeClaim", "name": "data", "namespace": "ns",
                "version": "v1", "place": "manifest", "data": "volume"});
            claim.as_object_mut().unwrap().extend(copy.as_object().unwrap().clone());
            claim
        });
        let needs = needs.iter().map(|it| json!({"release": it, "reason": "", "causes": []}));
        json!({"name": name, "namespace": "ns", "hash": digest, "file": file.to_string(), "archive": null,
            "needs": Vec::from_iter(needs), "holds": Vec::from_iter(claim),
            "inputs": {"name": name, "namespace": "ns", "chart": {"name": "a", "version": "1", "digest": null},
                "values": digest, "kubernetes": "1.34.0", "apis": [], "wait": true, "timeout": 1,
                "create_namespace": true, "helmfile": helmfile}})
    };
    let levels = [json!({"hash": digest, "releases": Vec::from_iter(releases.iter().map(entry))})];
    serde_json::from_value(
        json!({"format": 2, "entry_point": "", "target": null, "hash": digest, "kubernetes": "1.34",
        "charts": "vendored", "kube_context": null, "data_rules": {"version": DATA_RULES},
        "helmfiles": ["0", "1"], "levels": levels, "files": {}}),
    )
    .unwrap()
}

fn side(plan: &PlanFile) -> PlanObjects<'_> {
    let whole = |objects: &std::sync::Arc<[Listed]>| Inventory {
        objects: objects.clone(),
        coverage: Coverage::All,
    };
    let inventories = plan.entries().map(|entry| (entry.name.as_str(), whole(&entry.holds)));
    PlanObjects { inventories: inventories.collect(), ..PlanObjects::new(plan) }
}

/// Each hazard's code, with `!` if it deletes data, and the first word of each step of its advice.
fn verdict(old: &[Release], new: &[Release]) -> Vec<String> {
    let (old, new) = (plan("old", old), plan("new", new));
    let hazards = Change::new(&side(&old), &LeftBehind::default(), Some(&side(&new))).hazards(&[]);
    let describe = |hazard: super::Hazard| {
        let steps = hazard.advice.split("; ").filter_map(|step| step.split(' ').next());
        let mark = if hazard.deletes_data { "!" } else { "" };
        format!("{}{mark}: {}", hazard.code, Vec::from_iter(steps).join(" "))
    };
    hazards.into_iter().map(describe).collect()
}

fn plain() -> Option<Value> {
    Some(json!({}))
}

fn kept() -> Option<Value> {
    Some(json!({"keep": true, "keep_at_uninstall": true}))
}

fn hook(event: &str, policy: &str) -> Option<Value> {
    Some(json!({"place": "hook", "hook": {"events": [event], "delete_policies": [policy]}}))
}

#[test]
fn within_one_release() {
    let before = "before-hook-creation";
    for (old, new, expected) in [
        (plain(), plain(), &[][..]),
        (None, plain(), &[]),
        (kept(), None, &[]),
        (plain(), None, &["data-deleted!: first then"]),
        (plain(), hook("pre-install", before), &["data-deleted!: first then"]),
        (kept(), hook("pre-install", before), &[]),
        (kept(), hook("pre-upgrade", before), &["data-deleted!: make"]),
        (None, hook("pre-upgrade", before), &["hook-deleted: make"]),
        (None, hook("pre-upgrade", "hook-succeeded"), &[]),
        (hook("pre-install", before), plain(), &["owner-changed: set"]),
        (hook("pre-install", "hook-succeeded"), plain(), &[]),
        (hook("pre-delete", before), plain(), &[]),
        (
            hook("pre-install", before),
            hook("pre-upgrade", "hook-failed"),
            &["hook-exists: make set"],
        ),
        (
            Some(json!({"only_on": "install"})),
            Some(json!({"only_on": "install"})),
            &["data-deleted!: run"],
        ),
    ] {
        let case = format!("{old:?} to {new:?}");
        let found = verdict(&[("a", 0, json!({}), None, old)], &[("a", 0, json!({}), None, new)]);
        assert_eq!(found, expected, "{case}");
    }
}

#[test]
fn from_one_release_to_another() {
    let (take, gone) = (|| json!({"takeOwnership": true}), || json!({"installed": false}));
    let none = || json!({});
    for (old, giver, taker, expected) in [
        // Siblings may run in either order, unless one needs the other.
        (
            plain(),
            ("a", 0, none(), None, None),
            ("b", 0, take(), None, kept()),
            &["owner-changed!: add"][..],
        ),
        (plain(), ("a", 0, none(), Some("b"), None), ("b", 0, take(), None, kept()), &[]),
        (plain(), ("a", 1, none(), None, None), ("b", 0, take(), None, kept()), &[]),
        (
            plain(),
            ("a", 1, none(), None, None),
            ("b", 0, none(), None, plain()),
            &["owner-changed!: set keep"],
        ),
        // The giver cannot be made to wait for a release that needs it.
        (
            plain(),
            ("a", 0, none(), None, None),
            ("b", 1, take(), Some("a"), kept()),
            &["owner-changed!: first then"],
        ),
        // The giver's upgrade may be put off until Helm 4 has stripped `keep`.
        (
            kept(),
            ("a", 0, none(), None, None),
            ("b", 1, take(), None, plain()),
            &["owner-changed!: keep"],
        ),
        // An uninstall comes first, and goes by the stored manifest.
        (
            plain(),
            ("a", 0, gone(), None, None),
            ("b", 0, take(), None, kept()),
            &["owner-changed!: first then"],
        ),
        (kept(), ("a", 0, gone(), None, None), ("b", 0, take(), None, plain()), &[]),
        (
            kept(),
            ("a", 0, gone(), None, None),
            ("b", 0, none(), None, plain()),
            &["owner-changed: set"],
        ),
    ] {
        let case = format!("{old:?} to {giver:?} and {taker:?}");
        assert_eq!(verdict(&[("a", 0, none(), None, old)], &[giver, taker]), expected, "{case}");
    }
}
