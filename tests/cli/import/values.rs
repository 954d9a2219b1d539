//! Imported values are the helmfile's, can be edited in their files, and stay as private as they were.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use snapbox::str;

use super::{IMPORT, import, releases, with_helmfile};
use crate::support::{Run, Workspace};

fn with_values(list: &str) -> Workspace {
    with_helmfile(&format!(
        "environments: {{prod: {{}}, stage: {{}}, dev: {{}}}}\n---\nreleases:\n- {{name: web, namespace: web, chart: ../charts/echo, values: [{list}]}}\n"
    ))
}

#[test]
fn editing_a_values_file_has_the_effect_that_it_had_in_the_helmfile() {
    let own = r#""{{ .Environment.Name }}.yaml""#;
    // The values, the file to edit, and what `max` then is in prod, stage and dev.
    let cases = [
        (format!("prod.yaml, {own}"), "prod", [9, 2, 2]),
        (own.into(), "stage", [5, 9, 2]),
        (format!("{own}, last.yaml"), "last", [9, 9, 9]),
        ("{max: 1}, empty.yaml".into(), "empty", [9, 9, 9]),
        ("varying.gotmpl, empty.yaml".into(), "empty", [9, 9, 9]),
        ("last.yaml, {max: 1}".into(), "last", [1, 1, 1]),
    ];
    for (list, edited, expected) in cases {
        let workspace = with_values(&list);
        for (name, max) in [("prod", 5), ("stage", 2), ("dev", 2), ("last", 3)] {
            workspace.write(&format!("old/{name}.yaml"), format!("max: {max}\n"));
        }
        workspace.write("old/empty.yaml", "other: 1\n");
        workspace.write("old/varying.gotmpl", "max: {{ len .Environment.Name }}\n");
        import(&workspace, "--no-check").ok();
        workspace.write(&format!("new/values/{edited}.yaml"), "max: 9\n");
        let max = |target| releases(&workspace, target)["web"]["values"]["max"].clone();
        assert_eq!(["prod", "stage", "dev"].map(max), expected.map(|it| json!(it)), "{list}");
    }
}

#[test]
fn a_file_whose_references_were_moved_can_be_edited_too() {
    let workspace = with_values("v.yaml");
    workspace.write("old/v.yaml", "a: ref+file://token\nb: yes\n");
    import(&workspace, "--no-check").ok();
    workspace.write("new/values/v.yaml", "a: 1\nb: 2\n");
    assert_eq!(releases(&workspace, "dev")["web"]["values"], json!({"a": 1, "b": 2}));
}

#[test]
fn templates_of_a_release_that_is_not_installed_are_not_rendered() {
    let workspace = with_helmfile(
        r#"environments: {dev: {}, prod: {values: [{size: 3}]}}
---
releases:
- {name: web, namespace: web, chart: ../charts/echo}
- name: extra
  namespace: web
  chart: ../charts/echo
  installed: {{ eq .Environment.Name "prod" }}
  values: [extra.yaml.gotmpl]
  strategicMergePatches: [patch.gotmpl]
"#,
    );
    workspace.write("old/extra.yaml.gotmpl", "size: {{ .Values.size }}");
    let patch = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {a: "{{ .Values.size }}"}}"#;
    workspace.write("old/patch.gotmpl", patch);
    import(&workspace, "").ok().outputs(
        str![[r#"
not carried over: templates of releases that are not installed, which helmfile never renders
  extra
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
3 releases render the same

"#]],
        str![[r#"
rendered extra
rendered web
wrote new/recipe.tier: 2 releases for dev, prod

"#]],
    );
    assert_eq!(releases(&workspace, "prod")["extra"]["values"]["size"], 3);
    assert_eq!(releases(&workspace, "dev")["extra"]["helmfile"]["installed"], false);
    workspace.run("build new").ok();
}

#[test]
fn no_stand_in_is_written_whatever_the_encoding_or_the_name_of_a_file() {
    let workspace = with_values("latin1.gotmpl, reader.gotmpl");
    let latin1 =
        b"# f\xfcr\na: {{ requiredEnv \"TOKEN\" }}\nb: {{ exec \"echo\" (list) | quote }}\n";
    workspace.write("old/latin1.gotmpl", latin1);
    workspace.write("old/reader.gotmpl", r#"{{ tpl (readFile (print "x" "y")) . }}"#);
    workspace.write(
        "old/xy",
        b"{{/* \xff */}}c: {{ env \"TOKEN\" }}\nd: {{ fetchSecretValue \"ref+echo://e\" }}",
    );
    let mut command = workspace.command(&format!("{IMPORT} --trust --no-check"));
    Run::of(command.env("TOKEN", "opensesame")).ok();
    let token = "ref+envsubst://$TOKEN";
    assert_eq!(
        releases(&workspace, "dev")["web"]["values"],
        json!({"a": token, "b": "ref+envsubst://$WEB_B", "c": token, "d": "ref+echo://e"})
    );
}

#[test]
fn a_stand_in_in_a_name_stops_the_import() {
    let workspace = with_helmfile(
        r#"repositories: [{name: {{ env "ALIAS" }}, url: "http://127.0.0.1:1"}]
releases:
- {name: a, namespace: a, chart: {{ env "ALIAS" }}/a, version: 1.0.0}
- {name: b, namespace: a, chart: {{ env "ALIAS" }}/b, version: 1.0.0}
"#,
    );
    let mut command = workspace.command(&format!("{IMPORT} --no-check"));
    Run::of(command.env("ALIAS", "shop")).exits(1).outputs(
        "",
        str![[r#"
error: recipe.tier would hold a stand-in for a hidden value
 |
 = help: to have the value written, pass `--trust` with `--write-all`, or `--write-env` for ALIAS

"#]],
    );
    assert!(!workspace.path("new").exists());
}

#[test]
fn the_clock_and_random_values_are_not_frozen() {
    let workspace = with_values("v.gotmpl");
    let template = r#"year: "{{ now.Year }}"
day: {{ now | date "Jan 2" }}
key: k{{ randAlphaNum 20 }}
later: {{ "{{ now }}" | quote }}
"#;
    workspace.write("old/v.gotmpl", template);
    import(&workspace, "--no-check").ok();
    let variable = |name| format!("ref+envsubst://$WEB_{name}");
    assert_eq!(
        releases(&workspace, "dev")["web"]["values"],
        json!({"year": variable("YEAR"), "day": variable("DAY"), "key": variable("KEY"), "later": "{{ now }}"})
    );
}

#[test]
fn the_random_order_of_keys_is_no_difference() {
    let workspace = with_helmfile(
        r#"{{ $names := keys (dict "a" 1 "b" 1 "c" 1 "d" 1 "e" 1 "f" 1 "g" 1 "h" 1 "i" 1 "j" 1) }}
releases:
{{- range $names }}
- {name: {{ . }}, namespace: a, chart: ../charts/echo, values: [{all: {{ toJson $names }}}]}
{{- end }}
"#,
    );
    import(&workspace, "--no-check")
        .ok()
        .outputs(
            str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo

"#]],
            "wrote new/recipe.tier: 10 releases\n",
        )
        .never_says("variable");
}

#[test]
fn nothing_is_more_readable_than_its_source() {
    // What is closed, its mode, and the written files that others then cannot read.
    let cases = [
        ("old/v.yaml", 0o644, ""),
        ("old/v.yaml", 0o600, "recipe.tier values/t values/v.yaml"),
        ("old/token", 0o640, "recipe.tier values/t"),
        ("old/keys", 0o700, "recipe.tier secrets/keys/s.yaml values/t"),
    ];
    for (path, mode, expected) in cases {
        let workspace = with_helmfile(
            "releases: [{name: web, chart: ../charts/echo, values: [v.yaml, t.gotmpl], secrets: [keys/s.yaml]}]",
        );
        workspace.write("old/v.yaml", "a: 1").write("old/keys/s.yaml", "a: ENC[b]");
        workspace
            .write("old/token", "c")
            .write("old/t.gotmpl", r#"b: {{ readFile (print "to" "ken") }}"#);
        Run::of(workspace.program("chmod").args(["-R", "go+rX", "old"])).ok();
        fs::set_permissions(workspace.path(path), PermissionsExt::from_mode(mode)).unwrap();
        let script = format!("umask 022 && exec \"$0\" {IMPORT} --no-check");
        Run::of(workspace.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_tierup")])).ok();
        let mode =
            |path: &str| workspace.path("new").join(path).metadata().unwrap().permissions().mode();
        let private = workspace.tree("new").into_keys().filter(|path| mode(path) & 0o077 == 0);
        assert_eq!(Vec::from_iter(private).join(" "), expected, "{path}");
    }
}

#[test]
fn any_mix_of_files_and_inline_values_evaluates_to_what_helm_would_merge() {
    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    let leaf = prop::sample::select(vec![
        json!(null),
        json!(1),
        json!("on"),
        json!([1]),
        json!({}),
        json!("a\n${b}"),
    ]);
    let map = |inner| {
        prop::collection::btree_map(prop::sample::select(vec!["a", "b.c", "y"]), inner, 0..3)
            .prop_map(|it| json!(it))
    };
    let layer = map(leaf.prop_recursive(2, 8, 3, map).boxed());
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let mut next = || layer.new_tree(&mut runner).unwrap().current();

    let workspace = with_helmfile("");
    let mut text = String::from("environments: {a: {}, b: {}, c: {}}\n---\nreleases:\n");
    let mut expected = Vec::new();
    for number in 0..60 {
        let (first, inline, last) = (next(), next(), next());
        workspace
            .write(&format!("old/{number}.yaml"), first.to_string())
            .write(&format!("old/{number}-last.yaml"), last.to_string());
        text += &format!(
            "  - name: r{number}\n    namespace: r\n    chart: ../charts/echo\n    values:\n      - {number}.yaml\n      - {inline}\n      - {number}-{{{{ .Environment.Name }}}}.yaml\n      - {number}-last.yaml\n"
        );
        for environment in ["a", "b", "c"] {
            let own = next();
            workspace.write(&format!("old/{number}-{environment}.yaml"), own.to_string());
            let mut merged = tierup_lang::Value::from(first.clone());
            [&inline, &own, &last]
                .into_iter()
                .for_each(|layer| merged.merge(&layer.clone().into()));
            expected.push((environment, format!("r{number}"), json!(merged)));
        }
    }
    workspace.write("old/helmfile.yaml.gotmpl", text);
    import(&workspace, "--no-check").ok();
    let targets = workspace.run("eval new --json").ok().json()["targets"].clone();
    for (environment, release, values) in expected {
        assert_eq!(
            targets[environment]["releases"][&release]["values"], values,
            "{release} in {environment}"
        );
    }
}
