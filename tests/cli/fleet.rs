//! One recipe, many targets.

use snapbox::str;

use crate::incremental::platform;
use crate::support::yaml::config_map;
use crate::support::{Run, Workspace};

fn fleet() -> Workspace {
    let workspace = platform();
    let targets = "param context = \"none\"
bundle { kube_context = context }
target dev { context = \"kind-dev\" }
target prod-eu { context = \"arn:aws:eks:eu/prod\", amend app { values.replicas = 5 } }
target prod-us { context = \"us\", amend app { values.replicas = 5 } }
";
    workspace.recipe(&(workspace.read("recipe.tier") + targets));
    workspace
}

#[test]
fn work_that_targets_share_is_done_once() {
    let workspace = fleet();
    workspace.build();
    let calls = ["template app", "template app", "template watcher", "template widgets"];
    assert_eq!(workspace.helm_calls(), calls);
    workspace.run("verify bundle").ok().outputs(
        "",
        str![[r#"
bundle/dev is as built: 10 files, plan [HASH]
bundle/prod-eu is as built: 10 files, plan [HASH]
bundle/prod-us is as built: 10 files, plan [HASH]

"#]],
    );
    for file in ["helmfile", "level-0", "level-1"] {
        assert!(
            workspace.read(&format!("bundle/dev/{file}.yaml")).contains("kubeContext: kind-dev")
        );
    }
}

#[test]
fn render_shares_all_but_what_is_random() {
    let workspace = fleet();
    workspace
        .write("charts/watcher/templates/b.yaml", config_map("b", "a: x{{ randAlpha 9 }}"))
        .build();
    workspace.helm_calls();
    assert_eq!(workspace.run("render").ok().stdout.matches("kind: Widget\nmetadata").count(), 3);
    let releases = ["app", "app", "watcher", "watcher", "watcher", "widgets"];
    assert_eq!(workspace.helm_calls(), releases.map(|name| format!("template {name}")));
}

#[test]
fn a_glob_builds_some_targets_and_only_a_full_build_removes_one() {
    let workspace = fleet();
    workspace.run("build -t prod-*").ok();
    assert!(workspace.path("bundle/prod-eu").exists() && !workspace.path("bundle/dev").exists());
    workspace.write("bundle/prod-eu/mine.txt", "").run("build -t dev -o bundle/other").ok();
    workspace.edit("recipe.tier", "target prod-eu", "# ").edit(
        "recipe.tier",
        "target prod-us",
        "# ",
    );
    workspace.run("build -t dev").ok();
    assert!(workspace.path("bundle/prod-us/helmfile.yaml").exists());
    workspace.build().outputs(
        str![[r#"
dev  unchanged
bundle/prod-eu  removed
bundle/prod-us  removed

"#]],
        "wrote 0 files and removed 22 in bundle\n",
    );
    assert!(
        !workspace.path("bundle/prod-us").exists() && workspace.path("bundle/other/dev").exists()
    );
    assert_eq!(Vec::from_iter(workspace.tree("bundle/prod-eu").into_keys()), ["mine.txt"]);
}

#[test]
fn a_fault_that_targets_share_is_shown_once_and_none_is_written() {
    let workspace = fleet();
    workspace.write(
        "charts/app/templates/b.yaml",
        "{{ if gt .Values.replicas 2.0 }}{{ fail \"too many\" }}{{ end }}",
    );
    let run = workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
rendered app
rendered app
rendered watcher
rendered widgets
error: cannot render release `app`: helm failed (exit status: 1)
 --> recipe.tier:5:1
  |
5 | release app {
  | ^^^^^^^^^^^
  |
  = note: execution error at (app/templates/b.yaml:1:35): too many
  = note: in targets prod-eu, prod-us

"#]],
    );
    assert_eq!(run.stderr.matches("too many").count(), 1);
    assert!(!workspace.path("bundle").exists());
}

#[test]
fn unread_charts_need_no_helm_and_no_repository() {
    let workspace = Workspace::new();
    workspace.recipe(
        r#"bundle { charts = "unread", kube_context = "team/prod", serial = true }
release base { repo = "http://127.0.0.1:9/charts", chart = "base", version = "1.2.3" }
release gpu { repo = "http://127.0.0.1:9/charts", chart = "gpu", version = "v2.0.0", self_ref_crds = true, needs = ["base"] }
release web { repo = "http://127.0.0.1:9/charts", chart = "web", version = "1.0.0", needs = ["base"] }
"#,
    );
    Run::of(workspace.command("build --offline").env("TIERUP_HELM", "no-such-helm")).ok();
    assert!(!workspace.path("tierup.lock").exists());
    workspace.run("plan --images").exits(1).outputs(
        "",
        str![[r#"
error: unread charts name no images
 |
 = help: set `charts` to "linked" or "vendored" in the `bundle` block

"#]],
    );
    let level = workspace.read("bundle/level-1.yaml");
    assert_eq!(level.matches("disableValidation: true").count(), 1, "{level}");
    workspace
        .helmfile("-f bundle/helmfile.yaml build")
        .ok()
        .prints(&["version: 1.2.3", "team/prod/gpu/gpu"]);
}
