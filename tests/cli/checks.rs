//! What a build finds that the cluster would refuse or ignore.

mod causes;
mod server;
mod sizes;

use snapbox::str;

use crate::support::yaml::{annotated, config_map, crd, deployment, hook, object, webhook};
use crate::support::{Cluster, Helm, Run, Workspace};

/// Its spec has `replicas`, a required `mode`, and a `description`.
fn widget_crd() -> String {
    let properties = "properties:
            spec:
              type: object
              required: [mode]
              properties:
                replicas:
                  description: |-
                    How many.

                    type: string
                  type: integer
                mode:
                  type: string
                  enum: [fast, slow]
                description:
                  type: string";
    crd("Widget").replace("x-kubernetes-preserve-unknown-fields: true", properties)
}

fn widget(name: &str, spec: &str) -> String {
    object("widget.test/v1", "Widget", name, &format!("spec:\n  {spec}"))
}

/// The first line of each error and warning.
fn findings(run: &Run) -> Vec<&str> {
    run.stderr
        .lines()
        .filter(|line| line.starts_with("error: ") || line.starts_with("warning: "))
        .collect()
}

#[test]
fn each_finding_points_at_the_line_that_caused_it_and_all_come_at_once() {
    let workspace = Workspace::new();
    let template = widget(
        "web",
        "mode: {{ .Values.mode }}\n  replicas: {{ .Values.count }}\n  description: x",
    ) + &config_map("Bad_Name", "a: b");
    workspace
        .release("api", "", &[("crds/widget.yaml", &widget_crd())])
        .release(
            "web",
            "values = yaml(\"web.yaml\")\n  values.count = \"three\"\n  values.cuont = 3\n  patches = [{ kind = \"Widget\", merge.spec.replica = 2 }]",
            &[("templates/all.yaml", &template), ("values.yaml", "count: 1\nmode: fast\n")],
        )
        .write("web.yaml", "mode: quick\n")
        .write("plain.yaml", widget("plain", "replicas: 1") + &object("v1", "Secret", "login", "data:\n  url: not-base64-hunter2"))
        .edit("recipe.tier", "release api", "release plain { manifests = [\"plain.yaml\"] }\nrelease api");
    let first = workspace.run("build").exits(1);
    assert!(!workspace.path("bundle").exists());
    workspace.helm_calls();
    for command in ["plan", "diff", "apply"] {
        assert_eq!(
            findings(&workspace.run(command).exits(1).never_says("hunter2")).len(),
            findings(&first).len(),
            "{command}"
        );
    }
    workspace.helm_calls();
    workspace.run("build").exits(1).outputs("", str![[r#"
error: missing-field: Widget `plain` of release `plain`: `spec.mode` is required
 --> plain.yaml:6:1
  |
6 | spec:
  | ^^^^^
  |
  = help: to accept it, give `plain` `ignore = ["missing-field:spec.mode"]`
error: invalid-value: Secret `login` of release `plain`: `data.url` must be in base64
 |
 = note: it comes from plain.yaml:14
 = help: to accept it, give `plain` `ignore = ["invalid-value:data.url"]`
error: invalid-name: ConfigMap `Bad_Name` of release `web`: `metadata.name` must be at most 253 lower-case letters and digits, with `-` or `.` between them
 --> recipe.tier:6:1
  |
6 | release web {
  | ^^^^^^^^^^^
  |
  = note: it is in web/templates/all.yaml
  = help: mend the template, or change the field through the chart's values or `patches`
  = help: to accept it, give `web` `ignore = ["invalid-name:metadata.name"]`
error: unknown-field: Widget `web` of release `web`: `spec.replica` is not a known field
  --> recipe.tier:11:14
   |
11 |   patches = [{ kind = "Widget", merge.spec.replica = 2 }]
   |              ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
   |
   = note: Helm 4 cannot install that
   = help: did you mean `replicas`?
   = help: to accept it, give `web` `ignore = ["unknown-field:spec.replica"]`
error: wrong-type: Widget `web` of release `web`: `spec.replicas` must be an integer, and is a string
 --> recipe.tier:9:3
  |
9 |   values.count = "three"
  |   ^^^^^^^^^^^^^^^^^^^^^^
  |
  = note: web/templates/all.yaml gets it from `values.count`
  = help: to accept it, give `web` `ignore = ["wrong-type:spec.replicas"]`
error: invalid-value: Widget `web` of release `web`: `spec.mode` must be one of "fast", "slow"
 --> web.yaml:1:1
  |
1 | mode: quick
  | ^^^^^^^^^^^
  |
  = note: web/templates/all.yaml gets it from `values.mode`
  = help: to accept it, give `web` `ignore = ["invalid-value:spec.mode"]`
warning: unread-value: the chart of release `web` never reads `values.cuont`
 |
 = note: it comes from recipe.tier:10
 = help: did you mean `values.count`?
 = help: to accept it, give `web` `ignore = ["unread-value:values.cuont"]`

"#]]);
    assert_eq!(workspace.helm_calls(), [""; 0]);
    workspace.run("render").ok();
}

#[test]
fn an_error_is_what_the_helm_in_use_cannot_install() {
    let twice = "initContainers: [{name: a, image: a, env: [{name: A, value: '1'}, {name: A, value: '2'}]}]";
    let cases = [
        (deployment("a", twice), "duplicate-key", Helm::V4),
        (deployment("a", "hostNetwrk: true"), "unknown-field", Helm::V4),
        (widget("a", "mode: fast\n  replica: 1"), "unknown-field", Helm::V4),
        (widget("a", "mode: fast\n  replicas: null"), "wrong-type", Helm::V4),
        (config_map("a", "a: b").repeat(2), "duplicate-object", Helm::V3),
    ];
    for helm in Helm::BOTH {
        let cluster = Cluster::start(helm);
        cluster.send("create", &widget_crd()).ok();
        for (number, (template, code, refusing)) in cases.iter().enumerate() {
            let workspace = Workspace::with(helm);
            workspace.recipe("bundle { cluster_apis = [\"widget.test/v1/Widget\"], cluster_crds = [\"crds/*.yaml\"] }\n");
            workspace.write("crds/widget.yaml", widget_crd()).release(
                "a",
                "",
                &[("templates/a.yaml", template)],
            );
            let mut install = cluster.program("helm");
            install
                .args(["install", "a", "--create-namespace", "-n", &format!("case-{number}")])
                .arg(workspace.path("charts/a"));
            let (exit, level) = if *refusing == helm { (1, "error") } else { (0, "warning") };
            Run::of(&mut install).exits(exit);
            workspace.run("build").exits(exit).reports(&[&format!("{level}: {code}: ")]);
            workspace.run("build --strict").exits(1).reports(&[&format!("error: {code}: ")]);
            workspace.edit("recipe.tier", "chart =", &format!("ignore = [\"{code}\"], chart ="));
            assert_eq!(findings(&workspace.run("build --strict").ok()), [""; 0]);
        }
    }
}

#[test]
fn what_may_yet_install_is_a_warning() {
    let lacking = widget("a", "replicas: 1");
    let mender = webhook("mender", "widget.test", "widgets", "failurePolicy: Ignore")
        .replace("Validating", "Mutating");
    let looked_up =
        widget("a", "mode: {{ (lookup \"v1\" \"ConfigMap\" \"a\" \"b\").mode }}\n  replicas: 1");
    let placeholder = looked_up.replace(".mode }}", ".mode | default \"TBD\" }}");
    for (template, fields, note) in [
        (lacking.clone() + &mender, "", "a mutating webhook of `a` mends it"),
        (hook(&lacking, "pre-delete"), "", "a hook that fails when it is run"),
        (looked_up, "", "through `lookup`"),
        (placeholder, "", "through `lookup`"),
        (
            widget("a", "mode: fast\n  replica: 1"),
            "helmfile.serverSide = \"false\"",
            "the API server drops it",
        ),
    ] {
        let workspace = Workspace::new();
        workspace.release("api", "", &[("templates/crd.yaml", &widget_crd())]).release(
            "a",
            fields,
            &[("templates/a.yaml", &template)],
        );
        workspace.build().reports(&["warning: ", note]);
    }
}

#[test]
fn a_verdict_follows_a_change_to_the_crd_or_to_a_patch_of_it() {
    let workspace = Workspace::new();
    let templated = annotated(&widget_crd(), "a: {{ .Release.Name }}");
    workspace.release("api", "", &[("templates/crd.yaml", &templated)]).release(
        "a",
        "",
        &[("templates/a.yaml", &widget("a", "mode: fast"))],
    );
    workspace.build();
    workspace
        .edit("charts/api/templates/crd.yaml", "[fast, slow]", "[slow]")
        .run("plan")
        .exits(1)
        .reports(&["must be one of \"slow\""]);
    let pointer = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/mode/enum";
    let patch = format!(
        "patches = [{{ kind = \"CustomResourceDefinition\", json = [{{ op = \"remove\", path = \"{pointer}\" }}] }}]"
    );
    workspace.edit("recipe.tier", "chart =", &format!("{patch}, chart =")).run("plan").ok();

    workspace.recipe("").release(
        "managed",
        "crds = \"managed\"",
        &[("crds/crd.yaml", &widget_crd()), ("templates/a.yaml", &widget("a", "mode: 1"))],
    );
    workspace.run("plan").exits(1).reports(&["`spec.mode` must be a string"]);
}

#[test]
fn a_harmless_fault_of_anothers_chart_is_told_once() {
    let workspace = Workspace::with(Helm::V3);
    workspace.chart(
        "../../theirs",
        &[(
            "templates/a.yaml",
            &deployment("a", "hostNetwrk: true\n      {{ toYaml .Values.pod }}"),
        )],
    );
    workspace.recipe("release a { chart = \"../theirs\", values.pod.hostPIDs = true }");
    assert_eq!(findings(&workspace.build()).len(), 2);
    assert_eq!([(); 2].map(|()| findings(&workspace.build()).len()), [1, 1]);
    workspace
        .edit("recipe.tier", "= true", "= false")
        .build()
        .reports(&["hostPIDs"])
        .never_says("hostNetwrk");
    workspace.run("build --strict").exits(1).reports(&["hostNetwrk"]);
    let ignore =
        "ignore = [\"unknown-field:spec.template.spec.hostPIDs\", \"unknown-feild\"], chart =";
    workspace
        .edit("recipe.tier", "chart =", ignore)
        .run("build")
        .exits(1)
        .reports(&["did you mean `unknown-field`?"]);
    workspace
        .edit("recipe.tier", ", \"unknown-feild\"", "")
        .run("build --strict")
        .exits(1)
        .never_says("hostPIDs`");
}
