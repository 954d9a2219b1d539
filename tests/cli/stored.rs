//! What users stored with a released format still opens, whole.

use std::path::PathBuf;

use serde_json::Value;
use snapbox::str;
use tierup::bundle::PlanFile;
use tierup_registry::Lock;

use crate::support::{Run, Workspace, repository};

fn stored(name: &str) -> PathBuf {
    repository().join("tests/stored/format-1").join(name)
}

/// Every key of `old` is in `new`, with its value. Hashes follow from the rest.
fn is_within(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(fields), _) => fields
            .iter()
            .all(|(key, value)| ["seal", "hash"].contains(&&**key) || is_within(value, &new[key])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_within(old, new))
        }
        _ => old == new,
    }
}

fn with_keys_of_format_2(entry: &mut Value) {
    let inputs = entry["inputs"].as_object_mut().unwrap();
    let [validation, adjustments, companion] = ["validation", "adjustments", "companion"]
        .map(|key| inputs.remove(key).unwrap_or_default());
    entry["inputs"]["crd_release"] = companion;
    if validation == "never" {
        entry["inputs"]["self_ref_crds"] = true.into();
    }
    if adjustments["marker"] == true {
        entry["marker"] = true.into();
    }
    if adjustments["removed_crds"].as_array().is_some_and(|crds| !crds.is_empty()) {
        entry["inputs"]["removed_crds"] = adjustments["removed_crds"].clone();
    }
}

#[test]
fn a_plan_loses_nothing_on_the_way_in() {
    for bundle in ["quick-start", "platform", "unread"].map(stored) {
        Run::of(Workspace::new().command("verify").arg(&bundle)).ok();
        let mut written: Value =
            serde_json::from_slice(&std::fs::read(bundle.join("plan.json")).unwrap()).unwrap();
        for level in written["levels"].as_array_mut().unwrap() {
            level["releases"].as_array_mut().unwrap().iter_mut().for_each(with_keys_of_format_2);
        }
        let read = serde_json::json!(PlanFile::read(&bundle).unwrap());
        assert!(is_within(&written, &read), "{bundle:?}");
    }
}

#[test]
fn a_bundle_can_be_compared_and_replaced() {
    let workspace = Workspace::new();
    Run::of(workspace.program("cp").arg("-R").arg(stored("quick-start")).arg("bundle")).ok();
    workspace.run("init").ok();
    workspace.run("diff").ok().outputs(
        str![[r#"
plan
~ level-1.yaml

hello  changed
~ values.message: "Stored" -> "Hello, platform"  (recipe.tier:11)
~ Greeting hello
~   spec.message: "Stored" -> "Hello, platform"

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        str![[r#"
rendered hello
rendered hello

"#]],
    );
    workspace.build().outputs(
        str![[r#"
level-0  unchanged
level-1  changed  hello: values.message

"#]],
        str![[r#"
rendered hello
wrote 4 files in bundle

"#]],
    );
}

#[test]
fn the_first_build_over_format_1_changes_no_release() {
    let workspace = Workspace::new();
    Run::of(workspace.program("cp").arg("-R").arg(stored("quick-start")).arg("bundle")).ok();
    workspace.run("init").ok();
    workspace.edit("recipe.tier", "Hello, platform", "Stored");
    let given_to_helm = || ["bundle/charts", "bundle/releases"].map(|it| workspace.tree(it));
    let before = given_to_helm();
    workspace.run("diff --exit-code").ok();
    assert_eq!(workspace.build().stdout, "level-0  unchanged\nlevel-1  unchanged\n");
    assert_eq!(given_to_helm(), before);
}

/// Fails if a field of the hashed inputs is renamed, or is added without being left out by default.
#[test]
fn format_2_opens_whole_and_its_hashes_still_hold() {
    for name in ["platform", "flux", "argocd"] {
        let bundle = repository().join("tests/stored/format-2").join(name);
        Run::of(Workspace::new().command("verify").arg(&bundle)).ok();
        let plan = PlanFile::read(&bundle).unwrap().unwrap();
        let written = serde_json::from_slice(&std::fs::read(bundle.join("plan.json")).unwrap());
        assert!(is_within(&written.unwrap(), &serde_json::json!(plan)));
        assert!(plan.entries().all(|entry| entry.inputs.hash() == entry.hash));
    }
}

#[test]
fn a_lock_loses_nothing_on_the_way_in() {
    for format in ["format-1", "format-2"] {
        let (workspace, lock) =
            (Workspace::new(), repository().join("tests/stored").join(format).join("tierup.lock"));
        Lock::read(&lock).unwrap().write(&workspace.path("copy")).unwrap();
        let (written, copy) = (std::fs::read_to_string(lock).unwrap(), workspace.read("copy"));
        assert!(written.lines().all(|line| copy.contains(line)), "{copy}");
    }
}
