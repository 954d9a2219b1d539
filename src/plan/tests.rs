//! The planner on facts alone, with no Helm: a table of platforms, and what holds for any platform.

mod any_platform;
mod readiness;

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use tierup_lang::{Error, Recipe, Request, Result, yaml};

use super::{Plan, PlannedRelease, ReleaseFacts, plan};
use crate::facts::Facts;
use crate::kube::Origin;

/// A release: its key, further fields of its block, and the objects that its templates render.
type Rendered = (String, String, Vec<String>);

fn release(key: &str, fields: &str, objects: &[String]) -> Rendered {
    (key.into(), fields.into(), objects.into())
}

fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}}}, {rest}}}")
}

fn crd(kind: &str) -> String {
    let plural = kind.to_lowercase() + "s";
    let names = format!("names: {{kind: {kind}, plural: {plural}}}");
    let version = "{name: v1, served: true, storage: true}";
    let spec = format!("spec: {{group: example.test, {names}, versions: [{version}]}}");
    let name = plural + ".example.test";
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name, &spec)
}

fn custom(kind: &str) -> String {
    object("example.test/v1", kind, "one", "")
}

fn webhook(group: &str, resource: &str) -> String {
    let rule = format!("{{apiGroups: ['{group}'], operations: [CREATE], resources: [{resource}]}}");
    let kind = "ValidatingWebhookConfiguration";
    object(
        "admissionregistration.k8s.io/v1",
        kind,
        resource,
        &format!("webhooks: [{{rules: [{rule}]}}]"),
    )
}

/// `releases` are sorted by key.
fn plan_of(settings: &str, releases: &[Rendered], only: &[String]) -> Result<Plan> {
    let block = |(key, fields, _): &Rendered| {
        format!("release {key} {{\nchart = \"oci://example.test/chart\"\n{fields}\n}}\n")
    };
    let recipe = tempfile::NamedTempFile::new()?;
    fs_err::write(
        recipe.path(),
        format!("bundle {{ {settings} }}\n{}", String::from_iter(releases.iter().map(block))),
    )?;
    let target = Recipe::load(recipe.path(), &[]).unwrap().evaluate(&Request::default())?.remove(0);
    let read = |(_, _, objects): &Rendered| {
        let mut facts = Facts::default();
        for object in objects.iter().flat_map(|text| yaml::read_documents(text).unwrap()) {
            facts
                .add(&object, &object, &"chart/templates/all.yaml".into(), Origin::Template)
                .unwrap();
        }
        facts
    };
    let (facts, no_apis) = (Vec::from_iter(releases.iter().map(read)), BTreeSet::new());
    let releases = target.releases.values().zip(&facts).map(|(release, facts)| ReleaseFacts {
        declared: release,
        facts,
        capability_deps: &no_apis,
        crd_sizes: BTreeMap::new(),
        installed: true,
        former_facts: None,
    });
    let planned = plan(&Vec::from_iter(releases), &target.bundle, only);
    let mut plan =
        planned.map_err(|found| Error(found.iter().map(|it| it.diagnostic()).collect()))?;
    let ids = |level: &Vec<PlannedRelease>| level.iter().map(|release| release.id).collect();
    plan.order.take_turns(&Vec::from_iter(plan.levels.iter().map(ids)));
    Ok(plan)
}

/// Levels are parted by `|`, and each release is followed by those that it needs.
fn outline(plan: &Plan) -> String {
    let step = |step: &PlannedRelease| {
        let needs =
            plan.order.needs_of(step.id).into_iter().map(|need| format!("<{}", need.release));
        step.key.clone() + &String::from_iter(needs)
    };
    let level = |steps: &Vec<PlannedRelease>| Vec::from_iter(steps.iter().map(step)).join(" ");
    Vec::from_iter(plan.levels.iter().map(level)).join(" | ")
}

#[test]
fn each_rule_gives_its_order_or_its_refusal() {
    let class = object("scheduling.k8s.io/v1", "PriorityClass", "high", "");
    let pod = object("v1", "Pod", "one", "spec: {priorityClassName: high}");
    let namespace = object("v1", "Namespace", "a", "");
    let guard = |plural| webhook("example.test", plural);
    let cases = [
        (("", vec![]), ("", vec![]), "a b"),
        (("needs = [\"b\"]", vec![]), ("", vec![]), "b | a<b"),
        (("", vec![custom("B")]), ("", vec![crd("B")]), "b | a<b"),
        (("", vec![custom("B")]), ("provides = [\"example.test/v1/B\"]", vec![]), "b | a<b"),
        (("", vec![pod.clone()]), ("", vec![class.clone()]), "b | a<b"),
        (("", vec![]), ("", vec![namespace.clone()]), "b | a<b"),
        (("", vec![webhook("", "pods")]), ("", vec![pod]), "a<b b"),
        (("", vec![crd("A"), custom("A")]), ("", vec![]), "a-crds b | a<a-crds"),
        (
            ("", vec![crd("A"), custom("B")]),
            ("", vec![crd("B"), custom("A")]),
            "a-crds | b<a-crds | a<a-crds<b",
        ),
        (
            ("", vec![crd("A"), custom("B"), guard("as")]),
            ("", vec![crd("B"), custom("A")]),
            "b-crds | a<b-crds | b<a<b-crds",
        ),
        (
            ("", vec![crd("A"), custom("B"), guard("as")]),
            ("", vec![crd("B"), custom("A"), guard("bs")]),
            "these releases form a cycle: a -> b -> a",
        ),
        (
            ("", vec![custom("B")]),
            ("", vec![]),
            "release `a` uses example.test/v1/B, which nothing serves",
        ),
        (
            ("provides = [\"example.test/v1/A\"]", vec![custom("A")]),
            ("", vec![]),
            "release `a` uses example.test/v1/A, which only its own operator registers",
        ),
        (
            ("", vec![namespace]),
            ("", vec![]),
            "release `a` renders the Namespace `a` that it is installed in",
        ),
        (
            ("", vec![class.clone()]),
            ("", vec![class]),
            "releases `a` and `b` both render PriorityClass `high`",
        ),
    ];
    for (a, b, expected) in cases {
        let found = match plan_of("", &[release("a", a.0, &a.1), release("b", b.0, &b.1)], &[]) {
            Ok(plan) => outline(&plan),
            Err(error) => String::from_iter(error.0.into_iter().map(|it| it.message)),
        };
        assert_eq!(found, expected, "{a:?} and {b:?}");
    }
}

/// Release `rN` brings the kind `KN`, uses the kinds in its set, and may guard every ConfigMap.
fn platform(releases: &[(BTreeSet<usize>, bool)]) -> Vec<Rendered> {
    let one = |(number, (uses, has_webhook)): (usize, &(BTreeSet<usize>, bool))| {
        let mut objects = vec![crd(&format!("K{number}")), object("v1", "ConfigMap", "one", "")];
        objects.extend(uses.iter().map(|used| custom(&format!("K{used}"))));
        let name = format!("name: r{number}");
        objects.extend(
            has_webhook.then(|| webhook("", "configmaps").replace("name: configmaps", &name)),
        );
        release(&format!("r{number}"), "", &objects)
    };
    releases.iter().enumerate().map(one).collect()
}

/// For each release, all that it waits for: earlier levels, and its needs with theirs.
fn predecessors(plan: &Plan) -> BTreeMap<&str, BTreeSet<&str>> {
    let steps = BTreeMap::from_iter(plan.levels.iter().flatten().map(|step| (&*step.key, step)));
    let mut found = BTreeMap::new();
    for (number, level) in plan.levels.iter().enumerate() {
        for step in level {
            let earlier = plan.levels[..number].iter().flatten().map(|it| &*it.key);
            let (mut needed, mut open) = (BTreeSet::new(), vec![step]);
            while let Some(user) = open.pop() {
                let needs =
                    plan.order.needs_of(user.id).into_iter().map(|need| steps[&*need.release]);
                open.extend(needs.filter(|need| needed.insert(&*need.key)));
            }
            let is_later =
                |key: &&str| plan.levels[number + 1..].iter().flatten().any(|it| it.key == *key);
            assert!(!needed.iter().any(is_later), "`{}` needs a later level", step.key);
            assert!(!needed.contains(&*step.key), "`{}` waits for itself", step.key);
            found.insert(&*step.key, needed.into_iter().chain(earlier).collect());
        }
    }
    found
}

#[test]
fn every_kind_is_served_before_it_is_used_whatever_the_cycles() {
    let platforms = (2..8_usize)
        .prop_flat_map(|size| vec((btree_set(0..size, 0..3), prop::bool::weighted(0.3)), size));
    let check = |shape: Vec<(BTreeSet<usize>, bool)>| {
        let mut releases = platform(&shape);
        let (whole, part) =
            (plan_of("", &releases, &[]).unwrap(), plan_of("", &releases, &["r0".into()]).unwrap());
        for plan in [&whole, &part] {
            let waits_for = predecessors(plan);
            let steps = || plan.levels.iter().flatten();
            for user in steps().filter(|step| step.crd_release.is_none()) {
                for used in &shape[user.owner].0 {
                    let crd = format!("k{used}s.example.test");
                    let brings_it = |step: &&PlannedRelease| {
                        step.owner == *used
                            && step.crd_release.iter().all(|it| it.primed.contains(&crd))
                    };
                    let mut providers = steps().filter(brings_it);
                    prop_assert!(providers.any(|it| waits_for[&*user.key].contains(&*it.key)));
                }
            }
        }
        releases.iter_mut().for_each(|(_, _, objects)| objects.reverse());
        prop_assert_eq!(outline(&plan_of("", &releases, &[]).unwrap()), outline(&whole));
        Ok(())
    };
    TestRunner::deterministic().run(&platforms, check).unwrap();
}
