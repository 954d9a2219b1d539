//! Values reach the chart exactly, through the bundle, helmfile and helm.

use base64::Engine;
use proptest::prelude::*;
use serde_json::{Value, json};
use snapbox::str;

use crate::support::yaml::config_map;
use crate::support::{Helm, Run, Workspace, seeded};

/// A release `app` whose chart reports its values.
fn mirror(helm: Helm, fields: &str) -> Workspace {
    let workspace = Workspace::with(helm);
    let template = config_map("values", "json: {{ toJson .Values | b64enc }}");
    workspace.release("app", fields, &[("templates/a.yaml", &template)]);
    workspace
}

fn reported(run: Run) -> Value {
    let encoded = run.stdout.lines().find_map(|line| line.strip_prefix("  json: ")).unwrap();
    serde_json::from_slice(&base64::prelude::BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

fn deployed(workspace: &Workspace) -> Value {
    workspace.build();
    let mut helmfile = workspace.program("helmfile");
    reported(
        Run::of(helmfile.args(["-f", "bundle/helmfile.yaml", "template"]).env("TOKEN", "resolved"))
            .ok(),
    )
}

#[test]
fn any_string_arrives_unchanged_as_key_or_value() {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "008", "1e3", "1.10", "on", "y", "No", "~", "null", "0x1F", "1_000", "2024-01-01", "1:30", "=", "<<",
        "{{ exec \"false\" }}", "ref+exec://false", "ref+", "${x}", "$ref", " ", "\n", "\r\n", "\t", "#", ": ", "- ",
        "---", "'", "\"", "\\", "é", "\u{85}", "\u{2028}", "\u{feff}", "\u{7f}", "😀", "*a", "&a", "!x", "|", "%", "word",
    ];
    let awkward =
        prop::collection::vec(prop::sample::select(PIECES), 1..4).prop_map(|it| it.concat());
    let mut strings = seeded(prop_oneof![3 => awkward, 1 => any::<String>()], 600);
    strings.extend(PIECES.iter().map(|piece| piece.to_string()));
    let expected: serde_json::Map<_, _> =
        strings.iter().map(|it| (it.clone(), json!([it]))).collect();
    let written = serde_json::from_value(Value::Object(expected.clone())).unwrap();
    let fields = format!(
        "values.all = {}\nvalues.token = \"ref+envsubst://$TOKEN\"",
        tierup_lang::syntax::value(&written)
    );
    for helm in Helm::BOTH {
        let arrived = deployed(&mirror(helm, &fields));
        assert_eq!(arrived["token"], "resolved");
        for (key, value) in &expected {
            assert_eq!(&arrived["all"][key], value, "{key:?} on {helm:?}");
        }
    }
}

#[test]
fn references_are_resolved_by_helmfile_alone_and_retype_nothing() {
    let fields = r#"values = yaml("values.yaml")
  values.db.password = "ref+envsubst://$TOKEN"
  values.env = ["yes", "1_000", "2024-01-01", "0755", "y", 1000000, "ref+envsubst://$TOKEN"]"#;
    let workspace = mirror(Helm::V4, fields);
    workspace.write("values.yaml", "db: {on: yes, port: '008'}\n");
    let env = json!(["yes", "1_000", "2024-01-01", "0755", "y", 1000000, "resolved"]);
    let expected = json!({"db": {"true": true, "port": "008", "password": "resolved"}, "env": env});
    assert_eq!(deployed(&workspace), expected);
    assert!(!workspace.read("bundle/releases/app/values.yaml").contains("ref+"));
    let rendered = reported(Run::of(workspace.command("render").env("TOKEN", "resolved")).ok());
    assert_eq!(rendered["db"]["password"], "ref+envsubst://$TOKEN");
}

#[test]
fn null_reaches_helm_and_deletes_a_default() {
    let workspace = mirror(Helm::V3, "values.sub.limits = null\nvalues.list = []");
    workspace.write("charts/app/values.yaml", "list: [a, b]\n");
    workspace.chart("app/charts/sub", &[("values.yaml", "limits: {cpu: 1}\nkept: true\n")]);
    assert_eq!(deployed(&workspace), json!({"list": [], "sub": {"global": {}, "kept": true}}));
}

#[test]
fn helmfile_keys_that_change_the_render_change_tierups_too() {
    let fields = r#"helmfile.set = [
    { name = "n", value = 3 }, { name = "text", value = "a,{b}" },
    { name = "list", values = ["x", 2] }, { name = "file", file = "notes [1].txt" },
  ]
  helmfile.setString = [{ name = "s", value = 4 }]
  helmfile.labels.team = "{{ exec \"false\" }}""#;
    let workspace = mirror(Helm::V4, fields);
    workspace.write("notes [1].txt", "from a file");
    let expected =
        json!({"n": 3, "text": "a,{b}", "list": ["x", 2], "file": "from a file", "s": "4"});
    assert_eq!(deployed(&workspace), expected);
    assert_eq!(reported(workspace.run("render").ok()), expected);
    workspace.helmfile("-f bundle/helmfile.yaml list").ok().prints(&["team:{{ exec \"false\" }}"]);
    workspace.write("notes [1].txt", "edited").build().outputs(
        "level-0  changed  app: helmfile_files\n",
        str![[r#"
rendered app
wrote 2 files in bundle

"#]],
    );
}

#[test]
fn files_as_people_save_them_give_the_same_bundle() {
    let workspace = mirror(Helm::V4, "values = yaml(\"välues.yaml\")");
    workspace.recipe(
        &(workspace.read("recipe.tier") + "release plain { manifests = [\"a b.yaml\"] }\n"),
    );
    workspace
        .write("välues.yaml", "name: Zoë\ntext: |\n  one\n  two\n")
        .write("a b.yaml", config_map("a", "a: ü"));
    workspace.build();
    for path in ["recipe.tier", "välues.yaml", "a b.yaml"] {
        workspace.write(path, format!("\u{feff}{}", workspace.read(path).replace('\n', "\r\n")));
    }
    workspace.edit("recipe.tier", "  chart", "\tchart").edit("recipe.tier", "{\r", "{  \r");
    workspace.run("build --check").ok();
}

#[test]
fn each_set_file_is_read_beside_the_line_that_names_it() {
    let workspace = Workspace::new();
    let template = config_map("c", "all: {{ .Values.a }} {{ .Values.b }} {{ .Values.c }}");
    let own = r#"helmfile.set = [{ name = "c", file = path }]"#;
    workspace.recipe("import \"a/x.tier\"\nimport \"b/x.tier\"\nimport \"c/x.tier\"\n").release(
        "app",
        own,
        &[("templates/c.yaml", &template)],
    );
    for name in ["a", "b", "c"] {
        let amend =
            format!(r#"amend app {{ helmfile.set += [{{ name = "{name}", file = "f" }}] }}"#);
        let text = if name == "c" { "let path = \"f\"" } else { &amend };
        workspace.write(&format!("{name}/x.tier"), text).write(&format!("{name}/f"), name);
    }
    workspace.run("render").ok().outputs(
        str![[r#"
---
# Source: app/templates/c.yaml
# Release: app/app
apiVersion: v1
kind: ConfigMap
metadata:
  name: c
data:
  all: a b c

"#]],
        str![[r#"
rendered app
rendered app

"#]],
    );
}
