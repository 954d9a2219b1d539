//! Releases that bring the same object, or that cannot follow one another.

use snapbox::str;

use super::A;
use crate::support::Workspace;
use crate::support::yaml::{config_map, crd, custom, object, webhook};

#[test]
fn an_object_has_one_owner() {
    let workspace = Workspace::new();
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        "reader",
        "  namespace: {{ .Release.Namespace }}",
    );
    let both = config_map("each-in-its-namespace", "a: b") + &role;
    workspace.release("one", "", &[(A, &both)]).release("two", "", &[(A, &both)]);
    let run = workspace.run("build").exits(1);
    run.reports(&[
        "releases `one` and `two` both render ClusterRole `reader`\n",
        "two/templates/a.yaml",
    ]);

    let workspace = Workspace::new();
    workspace.release("one", "", &[(A, &crd("Widget"))]).release(
        "two",
        "",
        &[("crds/a.yaml", &crd("Widget"))],
    );
    workspace.run("build").exits(1).reports(&["both render CustomResourceDefinition"]);
}

#[test]
fn copies_of_a_crd_get_a_warning_only_if_they_differ() {
    let workspace = Workspace::new();
    let commented = format!("# a copy\n{}", crd("Widget"));
    workspace.release("one", "", &[("crds/a.yaml", &crd("Widget"))]).release(
        "two",
        "",
        &[("crds/b.yaml", &commented)],
    );
    workspace.build().never_says("warning");
    workspace.edit("charts/two/crds/b.yaml", "first", "second");
    workspace.build().reports(&["different copies of the CRD `widgets.widget.test`"]);
}

#[test]
fn a_chart_that_renders_its_own_namespace_is_refused_and_the_remedy_works() {
    let workspace = Workspace::new();
    workspace.release("app", "wait = true", &[(A, &object("v1", "Namespace", "app", ""))]);
    workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
rendered app
error: release `app` renders the Namespace `app` that it is installed in
 --> recipe.tier:1:1
  |
1 | release app {
  | ^^^^^^^^^^^
  |
  = note: it is in app/templates/a.yaml; Helm 3 cannot install that
  = help: keep the release's record elsewhere, with `namespace = "kube-system"`
  = help: or switch the object off through the chart's values; helmfile creates the namespace

"#]],
    );
    workspace.edit("recipe.tier", "wait = true", "namespace = \"kube-system\"").build();
}

#[test]
fn a_cycle_that_cannot_be_broken_shows_its_path_and_reasons() {
    let workspace = Workspace::new();
    let side = |own: &str, other| {
        let name = own.to_lowercase();
        crd(own)
            + &custom(other, "x")
            + &webhook(&name, &format!("{name}.test"), &format!("{name}s"), "")
    };
    workspace.release("hen", "", &[(A, &side("Hen", "Egg"))]).release(
        "egg",
        "",
        &[(A, &side("Egg", "Hen"))],
    );
    workspace.run("build").exits(1).reports(&[
        "cycle: egg -> hen -> egg",
        "`egg` needs `hen`: uses Hen (hen.test)",
        "`hen` needs `egg`: uses Egg (egg.test)",
    ]);
}

#[test]
fn of_three_faults_in_needs_only_one_is_called_a_cycle() {
    let workspace = Workspace::new();
    workspace.release("a", "needs = [\"b\"]", &[]).release("b", "needs = [\"a\"]", &[]);
    workspace.run("plan").exits(1).reports(&[
        "cycle: a -> b -> a",
        "declared in needs",
        "recipe.tier:3",
    ]);
    workspace
        .edit("recipe.tier", "[\"a\"]", "[\"nobody\"]")
        .run("plan")
        .exits(1)
        .outputs(
            "",
            str![[r#"
error: no release is named `nobody`
 --> recipe.tier:7:12
  |
7 |   needs = ["nobody"]
  |            ^^^^^^^^

"#]],
        )
        .never_says("cycle");
    workspace
        .edit("recipe.tier", "[\"nobody\"]\n}", "[]\n}\ndrop b")
        .run("plan")
        .exits(1)
        .reports(&["drop b"])
        .never_says("cycle");
}
