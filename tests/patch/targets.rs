//! A patch reaches its targets wherever they are, and nothing else.

use std::sync::atomic::{AtomicUsize, Ordering};

use tierup::patch::{apply, apply_to_objects};
use tierup_lang::Value;

use crate::support::*;

const SET: &str = "merge: {data: {patched: 'yes'}}";

#[test]
fn a_merge_and_a_json_patch_take_one_more_render() {
    let plain = chart(&[("templates/web.yaml", deployment("web", "{}"))]);
    let patches = patches(&[
        "{kind: Deployment, name: web, merge: {spec: {replicas: 2}}}",
        "{kind: Deployment, name: web, json: [{op: copy, from: /spec/replicas, path: /spec/minReadySeconds}]}",
    ]);
    for helm in helms() {
        let calls = AtomicUsize::new(0);
        let documents = expect(helm.render(&plain, &[]));
        let patched = expect(apply(&plain, documents, NAMESPACE, &patches, &|chart| {
            calls.fetch_add(1, Ordering::Relaxed);
            helm.render(chart, &[])
        }));
        assert_eq!(calls.into_inner(), 1);
        assert_eq!(objects(&patched.documents)[0]["spec"]["minReadySeconds"], Value::Int(2));
        let afresh = expect(helm.render(&patched.chart, &[]));
        assert_eq!(patched.documents[0].text.trim(), afresh[0].text.trim());
    }
}

#[test]
fn neighbours_in_a_file_keep_their_text() {
    let documents = [
        config_map("first", "{a: 'b'} # a comment"),
        config_map("target", "{}"),
        "# only a comment\n".into(),
        config_map("gone", "{}"),
        config_map("last", "\n  kept: |+\n    ---\n    text\n"),
    ];
    let file = format!("\n\n---\n{}", documents.join("--- # next\n---\n"));
    let plain =
        chart(&[("templates/all.yaml", file), ("templates/alone.yaml", config_map("alone", "{}"))]);
    let patches = [
        &format!("{{name: target, {SET}}}"),
        "{name: gone, merge: {$patch: delete}}",
        "{name: alone, merge: {$patch: delete}}",
    ];
    for outcome in on_both_helms(&plain, &patches) {
        assert_eq!(outcome.changed(), ["alone", "gone", "target"]);
        assert_eq!(
            outcome.objects.iter().map(name).collect::<Vec<_>>(),
            ["first", "target", "last"]
        );
        assert_eq!(named(&outcome.objects, "last"), named(&objects(&outcome.before), "last"));
    }
}

#[test]
fn selectors_narrow_by_group_namespace_and_labels() {
    let object = |api: &str, kind: &str, metadata: &str| {
        format!("apiVersion: {api}\nkind: {kind}\nmetadata: {{{metadata}}}\n---\n")
    };
    let file = [
        object("v1", "Service", "name: a"),
        object("serving.example.com/v1", "Service", "name: b, labels: {x: '1'}"),
        object("v1", "Service", "name: c, namespace: home, labels: {x: '1', z: '2'}"),
        object("v1", "Service", "name: d, namespace: away, labels: {x: '2', z: '2'}"),
        object("v1", "Namespace", "name: e, labels: {x: '1', z: '2'}"),
    ];
    let rows = [
        ("group: '', kind: Service", "acd"),
        ("group: serving.example.com", "b"),
        ("namespace: home", "abc"),
        ("namespace: away", "d"),
        ("labels: {x: '1', z: '2'}", "ce"),
    ];
    let patches: Vec<_> = (0..)
        .zip(rows)
        .map(|(row, (selector, _))| format!("{{{selector}, merge: {{spec: {{row{row}: true}}}}}}"))
        .collect();
    let patches: Vec<_> = patches.iter().map(String::as_str).collect();
    for outcome in on_both_helms(&chart(&[("templates/all.yaml", file.concat())]), &patches) {
        for (row, (selector, expected)) in rows.iter().enumerate() {
            let is_hit = |object: &&Value| !object["spec"][&format!("row{row}")].is_null();
            let mut hit: Vec<_> = outcome.objects.iter().filter(is_hit).map(name).collect();
            hit.sort_unstable();
            assert_eq!(hit.concat(), *expected, "{selector}");
        }
    }
}

#[test]
fn a_later_patch_selects_what_an_earlier_one_left() {
    let plain = chart(&[("templates/a.yaml", config_map("old", "{a: b}"))]);
    let patches = [
        "{name: old, json: [{op: replace, path: /metadata/name, value: new}]}",
        "{name: new, merge: {$patch: replace, metadata: {labels: {x: z}}, binaryData: {}}}",
        "{labels: {x: z}, merge: {immutable: true}}",
    ];
    let expected = "{apiVersion: v1, kind: ConfigMap, metadata: {name: new, labels: {x: z}}, binaryData: {}, immutable: true}";
    for outcome in on_both_helms(&plain, &patches) {
        assert_eq!(outcome.objects, [value(expected)]);
    }
}

#[test]
fn one_subchart_under_two_aliases_is_patched_where_selected() {
    let aliases = "dependencies:\n- {name: db, version: 1.0.0, alias: red}\n- {name: db, version: 1.0.0, alias: blue}\n";
    let plain = chart(&[
        ("Chart.yaml", metadata("top", aliases)),
        ("charts/any-folder/Chart.yaml", metadata("db", "")),
        (
            "charts/any-folder/templates/a.yaml",
            config_map("{{ .Chart.Name }}", "{from: '{{ .Template.Name }}'}"),
        ),
        ("charts/other/Chart.yaml", metadata("other", "")),
        ("charts/other/charts/deep/Chart.yaml", metadata("deep", "")),
        ("charts/other/charts/deep/templates/crds/a.yaml", config_map("deep", "{}")),
    ]);
    let patches = [format!("{{name: red, {SET}}}"), format!("{{name: deep, {SET}}}")];
    for outcome in on_both_helms(&plain, &patches.each_ref().map(String::as_str)) {
        assert_eq!(outcome.changed(), ["deep", "red"]);
        let expected = value("{from: top/charts/red/templates/a.yaml, patched: 'yes'}");
        assert_eq!(named(&outcome.objects, "red")["data"], expected);
    }
}

#[test]
fn two_versions_of_a_subchart_are_told_apart() {
    let plain = |version: &str| {
        let aliases = format!(
            "dependencies:\n- {{name: db, version: 1.0.0, alias: old}}\n- {{name: db, version: '{version}', alias: new}}\n"
        );
        chart(&[
            ("Chart.yaml", metadata("top", &aliases)),
            ("charts/one/Chart.yaml", metadata("db", "")),
            ("charts/one/templates/a.yaml", config_map("old", "{}")),
            ("charts/two/Chart.yaml", metadata("db", "").replace("1.0.0", "2.0.0")),
            ("charts/two/templates/a.yaml", config_map("new", "{}")),
        ])
    };
    let text = format!("{{name: new, {SET}}}");
    for outcome in on_both_helms(&plain("^2"), &[&text]) {
        assert_eq!(outcome.changed(), ["new"]);
    }
    let patches = patches(&["{kind: ConfigMap, merge: {immutable: true}}"]);
    let error = helms()[0].apply(&plain(">=1"), &patches).unwrap_err().to_string();
    assert!(
        error.contains("cannot tell which copy of `db`") && error.contains("recipe.tier:1"),
        "{error}"
    );
}

#[test]
fn a_hook_stays_a_hook() {
    let hook =
        config_map("hook\n  annotations: {helm.sh/hook: pre-install}", "\n  script: |\n    run");
    let plain = chart(&[("templates/a.yaml", format!("{hook}---\n{}", config_map("plain", "{}")))]);
    for outcome in on_both_helms(&plain, &[&format!("{{name: hook, {SET}}}")]) {
        assert_eq!(
            named(&outcome.objects, "hook")["data"],
            value(r#"{patched: 'yes', script: "run\n"}"#)
        );
        let without_hooks = outcome.helm.objects(&outcome.chart, &["--no-hooks"]);
        assert_eq!(without_hooks.iter().map(name).collect::<Vec<_>>(), ["plain"]);
    }
}

#[test]
fn lists_are_opened_with_and_without_a_chart() {
    let item = |name: &str, more: &str| {
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}{more}}}")
    };
    let list =
        |items: &[String]| format!("{{apiVersion: v1, kind: List, items: [{}]}}", items.join(", "));
    let before = list(&[item("a", ""), item("gone", ""), list(&[item("b", "")])]);
    let after = [value(&list(&[item("a", ""), list(&[item("b", ", data: {patched: 'yes'}")])]))];
    let texts =
        [&format!("{{kind: ConfigMap, name: b, {SET}}}"), "{name: gone, merge: {$patch: delete}}"];
    for outcome in on_both_helms(&chart(&[("templates/list.yaml", &before)]), &texts) {
        assert_eq!(outcome.objects, after);
    }
    assert_eq!(expect(apply_to_objects(vec![value(&before)], NAMESPACE, &patches(&texts))), after);
}

#[test]
fn templates_that_use_the_target_see_no_change() {
    let own = r#"{{- define "shared" }}from a{{ end -}}"#.to_owned()
        + "\n"
        + &config_map("a", "{x: '{{ .Values.missing }}'}");
    let user = config_map(
        "user",
        r#"
  sum: {{ include (print $.Template.BasePath "/a.yaml") . | sha256sum | quote }}
  bare: {{ include "top/templates/a.yaml" (dict "Values" dict) | sha256sum | quote }}
  defined: {{ include "shared" . }}"#,
    );
    let plain = chart(&[
        ("templates/a.yaml", own.as_str()),
        ("templates/_a.yaml.tpl", r#"{{ define "taken" }}{{ end }}"#),
        ("templates/user.yaml", &(user + r#"{{ include "taken" . }}"#)),
    ]);
    for outcome in on_both_helms(&plain, &[&format!("{{name: a, {SET}}}")]) {
        assert_eq!(outcome.changed(), ["a"]);
        assert_eq!(named(&outcome.objects, "a")["data"], value("{patched: 'yes', x: ''}"));
    }
}
