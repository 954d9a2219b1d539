//! Patches on plain objects, with no Helm: tables of cases, and what holds for any object.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::json;
use tierup_lang::{Patch, PatchAction, Selector, SourceFile, Span, Spanned, Value, yaml};

use super::patcher::{PatchTarget, Patcher, Trace};
use super::run::Runner;
use super::select::Identity;
use crate::kube::Schema;

const NAMESPACE: &str = "home";

fn value(text: &str) -> Value {
    yaml::read_documents(&format!("value: {text}")).unwrap()[0]["value"].clone()
}

fn pod(spec: Value) -> Value {
    let mut pod = value("{apiVersion: v1, kind: Pod, metadata: {name: web}}");
    pod.merge(&Value::map([("spec", spec)]));
    pod
}

/// A patch for every object: a list is a JSON patch, and a map is a merge patch.
fn patch(body: Value) -> [Spanned<Patch>; 1] {
    let action = match &body {
        Value::List(operations) => PatchAction::Json(operations.to_vec()),
        _ => PatchAction::Merge(body),
    };
    let span = Span::rest_of_line(&SourceFile::new("recipe.tier", "patch"), 0);
    [Spanned { value: Patch { selector: Selector::default(), action }, span }]
}

/// The patched object, or the first message.
fn patched(object: &Value, body: Value) -> Result<Value, String> {
    let objects = super::apply_to_objects(vec![object.clone()], NAMESPACE, &patch(body));
    Ok(objects.map_err(|error| error.0[0].message.clone())?.pop().unwrap_or_default())
}

#[test]
fn a_selector_matches_where_each_of_its_parts_does() {
    let web = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {a: b}}}";
    let away = "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: away}}";
    let node = "{apiVersion: v1, kind: Node, metadata: {name: web}}";
    for (selector, expected) in [
        ("{name: web}", [true, true, true]),
        ("{name: we}", [false, false, false]),
        ("{kind: Pod, name: web}", [false, true, false]),
        ("{group: apps}", [true, false, false]),
        ("{group: ''}", [false, true, true]),
        ("{namespace: home}", [true, false, false]),
        ("{namespace: away}", [false, true, false]),
        ("{labels: {a: b}}", [true, false, false]),
        ("{labels: {a: c}}", [false, false, false]),
        ("{labels: {a: b, c: d}}", [false, false, false]),
    ] {
        let parts = value(selector);
        let [group, kind, name, namespace] =
            ["group", "kind", "name", "namespace"].map(|key| parts[key].as_str().map(String::from));
        let labels = serde_json::from_value(json!(parts["labels"])).unwrap_or_default();
        let parsed = Selector { group, kind, name, namespace, labels };
        let matches = |object| Identity::of(&value(object), NAMESPACE).matches(&parsed);
        assert_eq!([web, away, node].map(matches), expected, "{selector}");
    }
}

/// Wrappers hold this JSON, so a change to it changes every patched chart.
#[test]
fn a_patch_compiles_to_plain_steps() {
    for (body, expected) in [
        ("{$patch: delete}", "[{do: remove, path: []}]"),
        ("{kind: Pod, a: null}", "[{do: discard, path: [a]}]"),
        ("{a: [1]}", "[{do: set, path: [a], value: [1]}]"),
        (
            "{spec: {volumes: [{name: v}]}}",
            "[{do: ensure, path: [spec], value: {}}, {do: ensure, path: [spec, volumes], value: []},
              {do: raise, path: [spec, volumes, {item: {name: v}}], create: true, moves: true, unless: null},
              {do: set, path: [spec, volumes, {item: {name: v}}, name], value: v}]",
        ),
        ("[{op: test, path: /a~1b/~0, value: 1}]", "[{do: test, path: [a/b, '~'], value: 1}]"),
        (
            "[{op: move, from: /a, path: /b}]",
            "[{do: take, path: [a]}, {do: remove, path: [a]}, {do: add-taken, path: [b]}]",
        ),
        (
            "[{op: add, path: /metadata/annotations/a, value: b}]",
            "[{do: ensure, path: [metadata, annotations], value: {}},
              {do: add, path: [metadata, annotations, a], value: b}]",
        ),
    ] {
        let patches = patch(value(body));
        let target = PatchTarget { patch: 0, group: "".into(), kind: "Pod".into() };
        let steps = Patcher::new(NAMESPACE, &patches).unwrap().steps(&target).unwrap();
        assert_eq!(json!(steps), json!(value(expected)), "{body}");
    }
}

#[test]
fn steps_change_what_the_patch_names() {
    let before = pod(value("{volumes: [{name: a}, {name: b, x: 1}]}"));
    for (body, volumes) in [
        ("{spec: {volumes: [{name: c}]}}", "[{name: c}, {name: a}, {name: b, x: 1}]"),
        ("{spec: {volumes: [{name: b, z: 2}]}}", "[{name: b, x: 1, z: 2}, {name: a}]"),
        ("{spec: {volumes: [{name: b, $patch: replace}]}}", "[{name: b}, {name: a}]"),
        ("{spec: {volumes: [{name: b, $patch: delete}]}}", "[{name: a}]"),
        ("{spec: {volumes: [{$patch: replace}, {name: c}]}}", "[{name: c}]"),
        ("[{op: add, path: /spec/volumes/-, value: 1}]", "[{name: a}, {name: b, x: 1}, 1]"),
        ("[{op: replace, path: /spec/volumes/1, value: 1}]", "[{name: a}, 1]"),
        ("[{op: remove, path: /spec/volumes/1/x}]", "[{name: a}, {name: b}]"),
        ("[{op: copy, from: /kind, path: /spec/volumes/1/x}]", "[{name: a}, {name: b, x: Pod}]"),
    ] {
        let after = pod(Value::map([("volumes", value(volumes))]));
        assert_eq!(patched(&before, value(body)), Ok(after), "{body}");
    }
}

#[test]
fn a_patch_that_does_not_fit_is_refused() {
    let before = pod(value("{list: [a]}"));
    for (body, cause) in [
        ("{spec: {list: {a: 1}}}", "`spec.list` is a list, but the patch has a map"),
        ("{metadata: {name: other}}", "a merge patch cannot change `metadata.name`"),
        ("[{op: remove, path: /kind}]", "it would have no `kind`"),
        ("[{op: remove, path: /a}]", "step 1 (`remove /a`) fails: `a` does not exist"),
        ("[{op: replace, path: /a, value: 1}]", "step 1 (`replace /a`) fails: `a` does not exist"),
        (
            "[{op: test, path: /kind, value: Job}]",
            "step 1 (`test /kind`) fails: `kind` has another value",
        ),
    ] {
        assert_eq!(patched(&before, value(body)), Err(format!("cannot patch Pod `web`: {cause}")));
    }
}

/// A pod's spec whose containers have distinct names, in any order, and some fields each.
fn specs() -> impl Strategy<Value = Value> {
    let fields = btree_map("[xz]", 0..3_i64, 0..3);
    let containers = btree_map("[a-e]", fields, 1..5).prop_map(Vec::from_iter).prop_shuffle();
    containers.prop_map(|containers| {
        let container = |(name, fields)| {
            let mut container = json!(fields);
            container["name"] = json!(name);
            container
        };
        json!({ "containers": Vec::from_iter(containers.into_iter().map(container)) }).into()
    })
}

#[test]
fn a_merge_joins_items_by_name_and_changes_nothing_a_second_time() {
    let check = |(old, new): (Value, Value)| {
        let body = Value::map([("spec", new.clone())]);
        let once = patched(&pod(old.clone()), body.clone()).unwrap();

        let (mut rest, mut expected) = (old["containers"].items().to_vec(), Vec::new());
        for item in new["containers"].items() {
            let position = rest.iter().position(|other| other["name"] == item["name"]);
            let mut joined = position.map(|at| rest.remove(at)).unwrap_or_default();
            joined.merge(item);
            expected.push(joined);
        }
        prop_assert_eq!(once["spec"]["containers"].items(), [expected, rest].concat());
        prop_assert_eq!(patched(&once, body), Ok(once));
        Ok(())
    };
    TestRunner::deterministic().run(&(specs(), specs()), check).unwrap();
}

/// A wrapper runs the recorded steps on a render whose lists may be in another order.
#[test]
fn recorded_steps_find_their_items_in_any_order() {
    let reversed = |object: &Value| {
        let containers = object["spec"]["containers"].items().iter().rev().cloned();
        pod(Value::map([("containers", Value::list(containers))]))
    };
    let check = |(spec, picks): (Value, Vec<usize>)| {
        let operation = |(number, pick): (usize, &usize)| {
            let path = format!("/spec/containers/{}/x", pick % spec["containers"].items().len());
            json!({ "op": "add", "path": path, "value": 10 + number })
        };
        let patches = patch(Value::list(picks.iter().enumerate().map(operation)));
        let (before, mut trace) = (pod(spec), Trace::default());
        let patcher = Patcher::new(NAMESPACE, &patches).unwrap();
        let after = patcher.document(before.clone(), &mut trace).unwrap().unwrap();

        let mut runner = Runner::new(reversed(&before), Schema::of("", "Pod"));
        for (_, exact) in &trace.hits[0].steps {
            runner.run(exact).unwrap();
        }
        prop_assert_ne!(&after, &before);
        prop_assert_eq!(runner.finish(), Some(reversed(&after)));
        Ok(())
    };
    TestRunner::deterministic().run(&(specs(), vec(0..4_usize, 1..4)), check).unwrap();
}
