//! Recipes, bundles and git revisions as the sides of a diff, and sides that are at fault.

use snapbox::str;

use crate::diff::built;
use crate::support::sources::repository::Repository;
use crate::support::yaml::{config_map, crd};
use crate::support::{Run, Workspace};

const SIZE: &str = "size: {{ .Values.size | quote }}";

pub fn git(workspace: &Workspace, arguments: &str) -> String {
    let mut command = workspace.program("git");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").args([
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.test",
    ]);
    Run::of(command.args(arguments.split_whitespace())).ok().stdout
}

pub fn commit(workspace: &Workspace) {
    git(workspace, "add -A");
    git(workspace, "commit -m step");
}

/// The recipe sits in `platform/`, and its chart and values outside.
fn repository() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .chart("app", &[("templates/a.yaml", &config_map("app", SIZE))])
        .write("values.yaml", "size: 1\nspare: 1\n")
        .write(".gitattributes", "charts export-ignore\n*.yaml export-ignore\n")
        .write(
            "platform/recipe.tier",
            "release app { chart = \"../charts/app\", values = yaml(\"../values.yaml\") }\n",
        );
    git(&workspace, "init -b main");
    commit(&workspace);
    workspace
}

#[test]
fn a_revision_is_read_with_its_own_files_and_nothing_is_touched() {
    let workspace = repository();
    workspace.write("values.yaml", "size: 2\n").edit(
        "charts/app/templates/a.yaml",
        "size:",
        "width:",
    );
    let before = workspace.tree("");
    let expected = [
        "- values.spare: 1  (main:platform/../values.yaml:2)",
        "-   data.size: \"1\"",
        "+   data.width: \"2\"",
    ];
    workspace.run("diff main --recipe platform").ok().prints(&expected).never_says(".tierup-");
    workspace.run("diff main:platform platform").ok().prints(&expected);
    for arguments in ["diff main", "diff main:./recipe.tier ."] {
        Run::of(workspace.command(arguments).current_dir(workspace.path("platform")))
            .ok()
            .prints(&expected);
    }
    assert_eq!(workspace.tree(""), before);

    workspace.run("build platform").ok();
    commit(&workspace);
    workspace.run("diff HEAD~1 HEAD --recipe platform").ok().prints(&expected[1..]);
    workspace.run("diff HEAD:platform/bundle --recipe platform --exit-code").ok();
}

#[test]
fn a_submodule_is_read_at_its_own_commit() {
    let workspace = repository();
    git(&workspace, "rm -r --cached charts");
    for step in ["init -b main", "add -A", "commit -m one"] {
        git(&workspace, &format!("-C charts {step}"));
    }
    commit(&workspace);
    workspace.edit("charts/app/templates/a.yaml", "size:", "width:");
    git(&workspace, "-C charts commit -am two");
    workspace.run("diff main --recipe platform").ok().outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed
~ chart changed  (platform/recipe.tier:1)
~ ConfigMap app/app
-   data.size: "1"
+   data.width: "1"

main -> platform/recipe.tier: 1 release changed; no hazards

"#]],
        str![[r#"
rendered app
rendered app
rendered app
warning: on the new side (platform/recipe.tier): unread-value: the chart of release `app` never reads `values.spare`
 |
 = note: it comes from platform/../values.yaml:2
 = help: to accept it, give `app` `ignore = ["unread-value:values.spare"]`

"#]],
    );
}

#[test]
fn a_side_at_fault_is_named() {
    let workspace = repository();
    workspace.run("diff mian --recipe platform").exits(1).outputs(
        "",
        str![[r#"
error: `mian` is no recipe, no bundle and no git revision
 |
 = note: the repository at [ROOT]/my café does not know it
 = help: check its spelling; a shallow clone may need `git fetch` first

"#]],
    );
    workspace.run("diff --recipe platform -- --output=x").exits(1).outputs(
        "",
        str![[r#"
error: `--output=x` is no recipe, no bundle and no git revision
 |
 = note: the repository at [ROOT]/my café does not know it
 = help: check its spelling; a shallow clone may need `git fetch` first

"#]],
    );
    workspace.run("diff main").exits(1).outputs(
        "",
        str![[r#"
error: there is no recipe or bundle at main:recipe.tier
 |
 = help: if it was elsewhere then, name it as `main:PATH`

"#]],
    );

    workspace.edit("platform/recipe.tier", "chart =", "values.password = \"hunter2\", chrat =");
    workspace
        .run("diff main --recipe platform")
        .exits(1)
        .outputs(
            "",
            str![[r#"
rendered app
error: on the new side (platform/recipe.tier): unknown field `chrat`
 |
 = note: at platform/recipe.tier:1
 = help: did you mean `chart`?

"#]],
        )
        .never_says("hunter2");
    commit(&workspace);
    workspace
        .run("diff main HEAD~1 --recipe platform")
        .exits(1)
        .outputs(
            "",
            str![[r#"
error: on the old side (main): unknown field `chrat`
 |
 = note: at main:platform/recipe.tier:1
 = help: did you mean `chart`?

"#]],
        )
        .never_says(".tierup-");
}

#[test]
fn a_bundle_must_be_as_built_and_may_be_absent() {
    let workspace = built(&config_map("app", SIZE), "values.size = 1");
    workspace.write("bundle/releases/app/values.yaml", "size: 5\n");
    workspace
        .run("diff")
        .exits(1)
        .outputs("", str![[r#"
error: on the old side (bundle): the bundle fails `tierup verify`: bundle/releases/app/values.yaml differs from what tierup wrote
 |
 = help: restore it, or compare with the revision that it was built from

"#]]);
    std::fs::remove_dir_all(workspace.path("bundle")).unwrap();
    workspace.run("diff --exit-code").exits(2).outputs(str![[r#"
target added
+ helmfile.yaml

app  added, chart app 1.0.0, level-0
+ values.size: 1  (recipe.tier:3)
+ ConfigMap app/app

other  added, chart other 1.0.0, level-0
+ ConfigMap other/other

! unchecked
    bundle
  effect: there is no earlier bundle here, so what this deletes on a cluster that runs one is unknown
  safe way: if a cluster does, run `tierup diff REVISION` with the revision that it runs

bundle -> recipe.tier: 2 releases added; 1 hazard

"#]], str![[r#"
rendered app
rendered other

"#]]);
    assert!(!workspace.path("bundle").exists());
}

#[test]
fn a_bundle_renders_as_its_recipe_did() {
    let fields = r#"values = { size = 1, link = "ref+vault://a#/b", text = literal("ref+echo://x") }
  helmfile.set = [{ name = "flag", value = "on" }, { name = "file", file = "file.txt" }]
  patches = [{ kind = "ConfigMap", name = "app", merge = { data.patched = "yes" } }]
  crds = "managed""#;
    let data = "all: {{ omit .Values \"size\" | toJson | quote }}\n  sees: \"{{ .Capabilities.APIVersions.Has \"widget.test/v1\" }}\"";
    let workspace = Workspace::new();
    let files = [("templates/a.yaml", &*config_map("app", data)), ("crds/a.yaml", &crd("Widget"))];
    workspace.write("file.txt", "content").release("app", fields, &files).build();
    workspace.edit("recipe.tier", "size = 1", "size = 2");
    workspace.run("diff").ok().outputs(
        str![[r#"
plan
~ level-1.yaml

app  changed
~ values.size: 1 -> 2  (recipe.tier:3)
  no object changes

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        str![[r#"
rendered app
rendered app
rendered app

"#]],
    );
    workspace.run("build -o next").ok();
    workspace.run("diff bundle next").ok().outputs(
        str![[r#"
plan
~ level-1.yaml

app  changed
~ values.size: 1 -> 2
  no object changes

bundle -> next: 1 release changed; no hazards

"#]],
        "rendered app\n",
    );
    workspace
        .run("diff bundle next --set a=b")
        .exits(1)
        .outputs("", "error: `--set` needs a recipe, and both sides are bundles\n");
}

#[test]
fn linked_charts_are_fetched_and_checked_and_unread_ones_are_not() {
    let workspace = Workspace::new();
    let mut repository = Repository::with(&[("app", "1.0.0")]);
    repository.publish("app", "2.0.0", "second");
    let release = format!(
        "release app {{ repo = \"{}\", chart = \"app\", version = \"1.0.0\" }}",
        repository.url()
    );
    workspace.recipe(&format!("bundle {{ charts = \"linked\" }}\n{release}\n")).build();
    let before = workspace.edit("recipe.tier", "1.0.0", "2.0.0").tree("");
    workspace.run("diff").ok().outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed, chart 1.0.0 -> 2.0.0
~ ConfigMap app/app-app
~   data.text: "first" -> "second"

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        str![[r#"
fetched app 2.0.0 from http://[HOST]
fetched http://[HOST]/index.yaml
rendered app
rendered app

"#]],
    );
    assert_eq!(workspace.tree(""), before);

    repository.publish("app", "1.0.0", "other");
    std::fs::remove_file(workspace.path("tierup.lock")).unwrap();
    std::fs::remove_dir_all(workspace.outside("cache")).unwrap();
    workspace.run("diff").exits(1).reports(&["on the old side", "app 1.0.0 was published again"]);

    repository.server.stop();
    workspace.edit("recipe.tier", "linked", "unread").build();
    workspace.helm_calls();
    workspace.edit(
        "recipe.tier",
        "\"2.0.0\"",
        "\"3.0.0\", values = { size = 2, auth.blob = \"s3cr3t\" }",
    );
    workspace.run("diff").ok().outputs(str![[r#"
plan
~ helmfile.yaml

app  changed, chart 2.0.0 -> 3.0.0
+ values.auth.blob: (masked)  (recipe.tier:2)
+ values.size: 2  (recipe.tier:2)
  its chart is unread, so its objects and their hazards are unknown

! unchecked, release app
    app/app
  effect: its chart is unread, or could not be rendered as it was, so what Helm deletes or refuses is unknown
  safe way: run `helmfile diff` against the cluster before you apply

bundle -> recipe.tier: 1 release changed; 1 hazard

"#]], "rendered app\n");
    assert_eq!(workspace.helm_calls(), [""; 0]);
}
