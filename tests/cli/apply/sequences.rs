//! After any sequence of edits and applies, the cluster is as after a fresh install of the last recipe.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;

use super::Platform;
use crate::support::{Helm, seeded, seeds};

const RELEASES: usize = 4;
const KINDS: &str = "configmaps,deployments,services,widgets";

#[derive(Clone, Debug)]
enum Edit {
    /// Adds the release, or takes it out of the recipe.
    Toggle(usize),
    SwitchOff(usize),
    Rename(usize),
    ChangeValue(usize),
    ToggleWorkload(usize),
    ToggleWidget(usize),
    /// Gives one ConfigMap of a fixed name to this release.
    MoveShared(usize),
    /// Applies the release with a pod that never starts, and takes that back.
    Fail(usize),
    RollBack(usize),
    Uninstall(usize),
}

#[derive(Clone, Default)]
struct Release {
    is_absent: bool,
    is_off: bool,
    name: usize,
    value: usize,
    has_workload: bool,
    has_widget: bool,
}

#[derive(Default)]
struct Recipe {
    releases: [Release; RELEASES],
    /// Who has the shared ConfigMap, and who had it at the last apply.
    holders: [usize; 2],
    failing: Option<usize>,
}

fn edits() -> impl Strategy<Value = Vec<Vec<Edit>>> {
    use Edit::*;
    let makers: [fn(usize) -> Edit; 10] = [
        Toggle,
        SwitchOff,
        Rename,
        ChangeValue,
        ToggleWorkload,
        ToggleWidget,
        MoveShared,
        Fail,
        RollBack,
        Uninstall,
    ];
    vec(
        vec(
            (0..makers.len(), 0..RELEASES).prop_map(move |(edit, release)| makers[edit](release)),
            1..5,
        ),
        4,
    )
}

impl Recipe {
    fn text(&self) -> String {
        let is_installed = |it: &&Release| !it.is_absent && !it.is_off;
        let mut text = String::from("release base from part { values.image = \"base\" }\n");
        if self.releases.iter().filter(is_installed).any(|release| release.has_widget) {
            text += "release api from part { values.crds = widgets }\n";
        }
        for (number, release) in self.releases.iter().enumerate().filter(|(_, it)| !it.is_absent) {
            let object = |api: &str, kind: &str| {
                format!(
                    r#"{{ apiVersion = "{api}", kind = "{kind}", metadata.name = "r{number}", data.a = "{}" }}"#,
                    release.value
                )
            };
            let mut objects = vec![object("v1", "ConfigMap")];
            objects.extend(release.has_widget.then(|| object("example.test/v1", "Widget")));
            let mut fields = vec![
                format!("name = \"{}\"", self.name(number)),
                format!("helmfile.installed = {}", !release.is_off),
            ];
            if self.holders[0] == number {
                objects.push("settings".into());
                // As the guard advises, the taker waits for the giver.
                fields.extend(
                    (self.holders[1] != number)
                        .then(|| format!("after = [\"r{}\"]", self.holders[1])),
                );
            }
            fields.extend(release.has_workload.then(|| "values.image = \"web\"".into()));
            fields.extend((self.failing == Some(number)).then(|| {
                "values.image = \"web\", values.container.envFrom = needs_db, timeout = 3".into()
            }));
            text += &format!(
                "release r{number} from part {{ namespace = \"shop\", values.objects = [{}], {} }}\n",
                objects.join(", "),
                fields.join(", ")
            );
        }
        text
    }

    fn name(&self, release: usize) -> String {
        format!("r{release}-{}", self.releases[release].name)
    }
}

/// By kind and name, each object's content and owner. Then the releases.
fn contents(platform: &Platform) -> (BTreeMap<String, Value>, String) {
    let kinds = if platform.has("crd widgets.example.test") {
        KINDS
    } else {
        KINDS.trim_end_matches(",widgets")
    };
    let listed = platform.cluster.get(&format!("{kinds} -A -l app.kubernetes.io/managed-by=Helm"));
    let content = |it: &Value| {
        let owner = &it["metadata"]["annotations"]["meta.helm.sh/release-name"];
        (
            format!("{} {}", it["kind"], it["metadata"]["name"]),
            serde_json::json!([owner, it["data"], it["spec"]["template"]]),
        )
    };
    (
        listed["items"].as_array().unwrap().iter().map(content).collect(),
        format!("{kinds} {}", platform.helm("list -A -q").ok().stdout),
    )
}

fn converges(seed: usize, helm: Helm) {
    const APPLY: &str = "apply --prune --allow crd-deleted";
    let steps = seeded(edits(), seed + 1).remove(seed);
    println!("seed {seed} on {helm:?}: {steps:?}");
    let (platform, mut recipe) = (Platform::new(helm), Recipe::default());
    recipe.releases[1].has_workload = true;
    recipe.releases[2].has_widget = true;
    platform.recipe(&recipe.text()).run(APPLY).ok();
    for step in steps {
        // These concern the recipe as it was applied.
        for edit in &step {
            match *edit {
                Edit::RollBack(at) => {
                    _ = platform.helm(&format!("rollback {} -n shop --wait", recipe.name(at)))
                }
                Edit::Uninstall(at) => {
                    _ = platform.helm(&format!("uninstall {} -n shop --wait", recipe.name(at)))
                }
                Edit::Fail(at) => {
                    recipe.failing = Some(at);
                    assert!(matches!(platform.recipe(&recipe.text()).run(APPLY).code, Some(0 | 1)));
                    recipe.failing = None;
                }
                _ => {}
            }
        }
        recipe.holders[1] = recipe.holders[0];
        for edit in step {
            match edit {
                Edit::Toggle(at) => recipe.releases[at].is_absent ^= true,
                Edit::SwitchOff(at) => recipe.releases[at].is_off ^= true,
                Edit::Rename(at) => recipe.releases[at].name += 1,
                Edit::ChangeValue(at) => recipe.releases[at].value += 1,
                Edit::ToggleWorkload(at) => recipe.releases[at].has_workload ^= true,
                Edit::ToggleWidget(at) => recipe.releases[at].has_widget ^= true,
                Edit::MoveShared(at) => recipe.holders[0] = at,
                Edit::Fail(_) | Edit::RollBack(_) | Edit::Uninstall(_) => {}
            }
        }
        platform.recipe(&recipe.text()).run(APPLY).ok();
        platform.run("status --exit-code").ok();
    }
    let fresh = Platform::new(helm);
    fresh.recipe(&recipe.text()).workspace.build();
    fresh.cluster.install(&fresh.workspace);
    assert_eq!(contents(&platform), contents(&fresh));
}

#[test]
fn on_helm_3() {
    seeds(0..4).filter(|seed| seed % 2 == 0).for_each(|seed| converges(seed, Helm::V3));
}

#[test]
fn on_helm_4() {
    seeds(0..4).filter(|seed| seed % 2 == 1).for_each(|seed| converges(seed, Helm::V4));
}
