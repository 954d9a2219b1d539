//! No command's errors or warnings quote a credential, and they still quote ordinary values.

use snapbox::str;

use super::secret;
use crate::support::yaml::{config_map, crd};
use crate::support::{Helm, Workspace};

fn app(helm: Helm, template: &str, fields: &str) -> Workspace {
    let workspace = Workspace::with(helm);
    workspace.release("app", fields, &[("templates/a.yaml", template)]);
    workspace
}

#[track_caller]
fn fails_without(workspace: &Workspace, secret: &str, parts: &[&str]) {
    for command in ["build", "plan", "render", "explain app", "diff"] {
        let stderr = workspace.run(command).exits(1).reports(parts).stderr;
        assert!(!stderr.contains(secret), "{command}:\n{stderr}");
    }
}

#[test]
fn errors_of_the_language() {
    let conflict = |field: &str| {
        let [a, b] = ["a", "b"].map(|side| field.replace('@', side));
        format!("}}\namend app {{ {a} }}\namend app {{ {b}")
    };
    for (fields, message) in [
        (conflict(r#"values.password = "@hidden""#), "this sets it to \"(masked)\""),
        (conflict(r#"values.root = "@X7hidden""#), "different values"),
        (conflict(r#"values.args = ["--token", "@hidden"]"#), "different values"),
        (
            conflict("values.password = @")
                + "}\nlet a = \"ahidden\"\nlet b = \"bhidden\"\namend app {",
            "different values",
        ),
        (r#"values.password = "a${hidden}""#.into(), "no param or `let` is named `(masked)`"),
        ("values.password = hidden".into(), "no param or `let`"),
        ("values.password = 1hidden".into(), "is not a number"),
        (r#"values.password = "a"hidden""#.into(), "expected a comma"),
        (r#"values.password = "hidden"#.into(), "never closed"),
        ("values.password = 'hidden too'".into(), "expected a value"),
        ("values.password = \"\"\"\n    a\\qhidden\n  \"\"\"".into(), "invalid escape"),
        (r#"values.db = { password = "hidden" }, wiat = true"#.into(), "did you mean `wait`"),
        (
            r#"helmfile.set = [{ name = "password", value = "hidden", vaule = 1 }]"#.into(),
            "takes a `name`",
        ),
        (
            r#"patches = [{ kind = "Secret", name = "x", merge = { stringData.a = "hidden" } }]"#
                .into(),
            "matches no object",
        ),
    ] {
        let workspace = app(Helm::V4, &config_map("c", "a: b"), &fields);
        fails_without(&workspace, "hidden", &[message, "recipe.tier:"]);
    }
}

#[test]
fn errors_in_yaml_files() {
    let manifests = "}\nrelease m { manifests = [\"v.yaml\"]";
    for (fields, text, hidden) in [
        ("values = yaml(\"v.yaml\")", "password: 83920174650192837465", "8392017"),
        ("values = yaml(\"v.yaml\")", "password: !!int hidden", "hidden"),
        ("values = yaml(\"v.yaml\")", "passwords:\n  alice: *hidden", "hidden"),
        ("values = yaml(\"v.yaml\")", "password: a: hidden", "hidden"),
        ("values = yaml(\"v.yaml\")", "secret:\n  data:\n    stripe: hidden: b", "hidden"),
        ("values = yaml(\"v.yaml\")", "secretEnv:\n  STRIPE: hidden: b", "hidden"),
        (manifests, &secret("stringData:\n  a: hidden: b"), "hidden"),
    ] {
        let workspace = app(Helm::V4, &config_map("c", "a: b"), fields);
        fails_without(workspace.write("v.yaml", text), hidden, &["v.yaml:"]);
    }
}

#[test]
fn errors_of_helm() {
    let template = secret("stringData:\n  a: {{ .Values.root }}")
        + &config_map("c", "a: {{ tpl (default \"\" .Values.token) . }}");
    let schema = r#"{"additionalProperties": {"not": {"const": "never"}, "pattern": "^[^!]*$"}}"#;
    for helm in Helm::BOTH {
        for (fields, message) in [
            (r#"values.password = "it's hidden!""#, "does not match pattern"),
            (r#"values.root = "hidden!""#, "does not match pattern"),
            (r#"helmfile.set = [{ name = "root", file = "p" }]"#, "does not match pattern"),
            (r#"values.root = "*hidden""#, "unknown anchor"),
            (r#"values.token = "a{{hidden}}""#, "not defined"),
        ] {
            let workspace = app(helm, &template, fields);
            workspace.write("charts/app/values.schema.json", schema).write("p", "hidden!");
            fails_without(&workspace, "hidden", &[message, "(masked)"]);
        }
    }
}

#[test]
fn an_error_of_helm_about_a_built_bundle() {
    let workspace = app(Helm::V4, &config_map("c", "a: b"), r#"values.password = "ahidden""#);
    workspace.build();
    workspace.edit("recipe.tier", "ahidden", "bhidden").run("build -o new").ok();
    workspace
        .replace_helm("[ $1 != template ] || { echo \"Error: cannot use $(cat)\" >&2; exit 1; }");
    workspace
        .run("diff bundle new")
        .exits(1)
        .outputs(
            "",
            str![[r#"
rendered app
error: on the old side (bundle): helm failed (exit status: 1)
 |
 = note: cannot use password: (masked)
 = note: in release `app`

"#]],
        )
        .never_says("hidden");
}

#[test]
fn ordinary_values_are_still_quoted() {
    let template = secret("stringData:\n  a: {{ .Values.root }}");
    let workspace = app(Helm::V4, &template, r#"values = { root = "hidden", policy = "Alwayz" }"#);
    workspace
        .write("charts/app/values.schema.json", r#"{"properties": {"policy": {"pattern": "s$"}}}"#);
    fails_without(&workspace, "hidden", &["'Alwayz' does not match pattern"]);
    let amend =
        |tag| format!("amend app {{ values.token = \"hidden\", values.tag = \"{tag}\" }}\n");
    workspace.recipe(&(workspace.read("recipe.tier") + &amend("1.2.3") + &amend("2.0.0")));
    let line = r#"5 | amend app { values.token = "(masked)", values.tag = "1.2.3" }"#;
    let mark = r#"  |                                        ^^^^^^^^^^^^^^^^^^^^ this sets it to "1.2.3""#;
    workspace.run("eval").exits(1).reports(&[line, mark]);
}

#[test]
fn a_warning_masks_the_line_that_it_quotes() {
    let workspace = Workspace::new();
    let template = secret("stringData:\n  a: {{ .Values.root }}");
    workspace
        .chart("a", &[("templates/a.yaml", &template), ("crds/a.yaml", &crd("Widget"))])
        .chart("b", &[("crds/a.yaml", &crd("Widget").replace("first", "second"))])
        .recipe(
            r#"release a { chart = "./charts/a", values = { root = "ahidden", size = "large" } }
release b { chart = "./charts/b", values.password = "bhidden" }"#,
        );
    let parts = ["warning:", r#"root = "(masked)", size = "large""#, r#"password = "(masked)""#];
    workspace.run("plan").ok().reports(&parts).never_says("hidden");
}

#[test]
fn errors_of_usage() {
    for arguments in ["--set password:hidden", "--set hidden", "recipe.tier password=hidden"] {
        let run = Workspace::new().run(&format!("build {arguments}"));
        run.exits(1).reports(&["(masked)"]).never_says("hidden");
    }
}
