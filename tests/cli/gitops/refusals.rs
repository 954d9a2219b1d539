//! What a build for a controller refuses or warns of. None of it needs a cluster.

use snapbox::str;

use super::{ArgoCd, Flux, build_for};
use crate::support::yaml::{claim, config_map, crd, hook, object};
use crate::support::{Run, Workspace};

#[test]
fn settings_that_cannot_be() {
    let workspace = Workspace::new();
    workspace.recipe(
        r#"target a { bundle { output = "flux" } }
target b { bundle { output = "argocd", argocd = { repo = "https://me:word@git.test/a", path = "../a" } } }
target c { bundle { output = "flux", flux = { path = "a", interval = "often" }, charts = "linked" } }
target d { bundle { output = "argo", flux.pth = "a" } }
"#,
    );
    workspace.run("eval").exits(1).never_says("me:word").outputs("", str![[r#"
error: `repo` at recipe.tier:2 holds a login, and the bundle or the lock would record it
 |
 = note: in target b
 = help: take it out, and give Argo CD the login with `argocd repo add`
error: this output needs `flux.path`
 --> recipe.tier:1:30
  |
1 | target a { bundle { output = "flux" } }
  |                              ^^^^^^
  |
  = note: in target a
  = help: say where you commit the bundle, such as `flux.path = "clusters/prod"`
error: `path` must be a relative path, without `..` or `:`
 --> recipe.tier:2:99
  |
2 | target b { bundle { output = "argocd", argocd = { repo = "https://me:(masked)@git.test/a", path = "../a" } } }
  |                                                                                                   ^^^^^^
  |
  = note: in target b
error: `interval` must be a time such as "30s", "10m" or "1h"
 --> recipe.tier:3:70
  |
3 | target c { bundle { output = "flux", flux = { path = "a", interval = "often" }, charts = "linked" } }
  |                                                                      ^^^^^^^
  |
  = note: in target c
error: the output `flux` takes its charts from the bundle
 --> recipe.tier:3:90
  |
3 | target c { bundle { output = "flux", flux = { path = "a", interval = "often" }, charts = "linked" } }
  |                                                                                          ^^^^^^^^
  |
  = note: in target c
  = help: remove this line, or use `charts = "vendored"`
error: `output` must be one of "helmfile", "flux", "argocd"
 --> recipe.tier:4:30
  |
4 | target d { bundle { output = "argo", flux.pth = "a" } }
  |                              ^^^^^^
  |
  = note: in target d
error: `flux` has no key `pth`
 --> recipe.tier:4:49
  |
4 | target d { bundle { output = "argo", flux.pth = "a" } }
  |                                                 ^^^
  |
  = note: in target d
  = help: did you mean `path`?

"#]]);
}

#[test]
fn what_only_helmfile_can_do_is_refused() {
    let workspace = Workspace::new();
    let fields = r#"values.db.password = "ref+vault://a#/b"
  helmfile.hooks = [{ events = ["presync"], command = "true" }]
  helmfile.labels.team = "a"
  values_from = ["logins"]"#;
    let files = [
        ("templates/a.yaml", &*config_map("a", "a: {{ .Values.db.password }}")),
        ("crds/a.yaml", &config_map("b", "a: b")),
    ];
    workspace.release("a", fields, &files);
    build_for::<Flux>(&workspace, "recipe.tier", "").exits(1).outputs("", str![[r#"
rendered a
error: Flux does not resolve the secret reference in the values of `a`
 --> recipe.tier:3:3
  |
3 |   values.db.password = "(masked)"
  |   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  |
  = help: put such values into a Secret in Flux's namespace, and name it in `values_from`
error: Flux has nothing like `helmfile.hooks`, which `a` sets
 --> recipe.tier:4:3
  |
4 |   helmfile.hooks = [{ events = ["presync"], command = "true" }]
  |   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  |
  = help: make it a Job with a Helm hook, in the chart or in a release of `objects`
error: Flux would drop ConfigMap `b` of `a`, since it is in `crds/` and is no CRD
 --> recipe.tier:1:1
  |
1 | release a {
  | ^^^^^^^^^
  |
  = note: it is in a/crds/a.yaml
  = help: leave it out with the patch `{ kind = "ConfigMap", name = "b", merge."$patch" = "delete" }`, and put it in a release of `manifests`

"#]]);
    build_for::<ArgoCd>(&workspace, "recipe.tier", "").exits(1).reports(&[
        "secret reference",
        "`helmfile.hooks`",
        "from a Secret",
    ]);
    workspace
        .run("build")
        .exits(1)
        .reports(&["helmfile cannot take the values of `a` from a Secret"]);
}

#[test]
fn hooks_that_argo_cd_cannot_run_are_refused_and_the_advice_mends_them() {
    let pod = "spec: {template: {spec: {serviceAccountName: a, restartPolicy: Never, containers: [{name: a, image: a}]}}}";
    let job = |name, events| hook(&object("batch/v1", "Job", name, pod), events);
    let generated = object("v1", "Secret", "a", "stringData: {a: a{{ randAlpha 9 }} }");
    let template = [
        object("v1", "ServiceAccount", "a", ""),
        job("migrate", "pre-upgrade"),
        job("wipe", "pre-delete"),
        hook(&claim("data", ""), "pre-install"),
        hook(&generated, "pre-install"),
    ];
    let workspace = Workspace::new();
    workspace.release("a", "", &[("templates/a.yaml", &template.concat())]);
    let refused =
        build_for::<ArgoCd>(&workspace, "recipe.tier", "").exits(1).outputs("", str![[r#"
rendered a
rendered a
error: Argo CD cannot sync `a`: PersistentVolumeClaim `data` holds data and is a hook, so every sync would delete it
 --> recipe.tier:1:1
  |
1 | release a {
  | ^^^^^^^^^
  |
  = help: change that through the chart's values, or with the patch `{ kind = "PersistentVolumeClaim", name = "data", merge.metadata.annotations."helm.sh/hook" = null }`
error: Argo CD cannot sync `a`: Job `migrate` is an upgrade hook, which it also runs before the first install has made ServiceAccount `a`
 --> recipe.tier:1:1
  |
1 | release a {
  | ^^^^^^^^^
  |
  = help: change that through the chart's values, or with the patch `{ kind = "Job", name = "migrate", merge."$patch" = "delete" }`
error: Argo CD cannot sync `a`: Secret `a` is generated and is a hook, so every sync would replace it
 --> recipe.tier:1:1
  |
1 | release a {
  | ^^^^^^^^^
  |
  = help: change that through the chart's values, or with the patch `{ kind = "Secret", name = "a", merge.metadata.annotations."helm.sh/hook" = null }`

"#]]).stderr;
    let patches = Vec::from_iter(
        refused.split("the patch `").skip(1).map(|it| it.split_once("`\n").unwrap().0),
    );
    workspace.edit(
        "recipe.tier",
        "chart =",
        &format!("patches = [{}], chart =", patches.join(", ")),
    );
    build_for::<ArgoCd>(&workspace, "recipe.tier", "--strict").ok();
    workspace.run("render gitops.tier").ok().never_says("name: wipe");
}

#[test]
fn what_argo_cd_does_otherwise_gets_a_warning_that_a_release_can_accept() {
    let workspace = Workspace::new();
    let listed = object("widget.test/v1", "Widget", "a", "spec: {keys: [a{{ randAlpha 9 }}]}");
    let files = [
        ("templates/a.yaml", &*config_map("a", "a: a{{ len (lookup \"v1\" \"Node\" \"\" \"\") }}")),
        (
            "templates/b.yaml",
            &(config_map("b-{{ randAlpha 5 | lower }}", "a: b")
                + &listed
                + &object("v1", "Endpoints", "a", "")),
        ),
        ("crds/a.yaml", &crd("Widget")),
    ];
    workspace.release("a", "", &files);
    let codes = ["excluded-kind", "frozen-list", "lookup", "random-name"];
    build_for::<ArgoCd>(&workspace, "recipe.tier", "").ok().reports(&codes);
    workspace.edit("recipe.tier", "chart =", &format!("ignore = {codes:?}, chart ="));
    build_for::<ArgoCd>(&workspace, "recipe.tier", "--strict").ok();
}

#[test]
fn flux_is_not_made_to_prune_itself() {
    let workspace = Workspace::new();
    workspace
        .release("a", "", &[("templates/a.yaml", &config_map("a", "a: b"))])
        .write("gitops/flux-system/gotk-sync.yaml", "");
    build_for::<Flux>(&workspace, "recipe.tier", "--force").exits(1).outputs(
        "",
        str![[r#"
rendered a
error: Flux would prune what it has applied from `flux-system` in gitops
 |
 = note: it applies only what the bundle's `kustomization.yaml` lists
 = help: to go on applying that, set `flux.resources = ["flux-system"]` in the `bundle` block

"#]],
    );
    workspace.edit(
        "recipe.tier",
        "release",
        "bundle { flux.resources = [\"flux-system\"] }\nrelease",
    );
    build_for::<Flux>(&workspace, "recipe.tier", "").ok();
    assert!(workspace.read("gitops/kustomization.yaml").contains("- flux-system\n"));
}

#[test]
fn a_bundle_that_the_controller_would_not_find_whole_gets_a_warning() {
    let workspace = Workspace::new();
    workspace
        .release("a", "", &[("templates/a.yaml", &config_map("a", "a: b"))])
        .write(".gitignore", "*.tgz\n");
    Run::of(workspace.program("git").arg("init")).ok();
    build_for::<Flux>(&workspace, "recipe.tier", "")
        .ok()
        .reports(&["git ignores 1 file of the bundle", "`!/gitops/**`"]);
    workspace
        .run("build gitops.tier")
        .ok()
        .reports(&["is at `bundle` of its git repository, and `flux.path` says `gitops`"]);
}

#[test]
fn targets_share_the_runs_of_git_unless_one_has_its_own_repository() {
    let workspace = Workspace::new();
    let target = |(name, path): (&str, &str)| {
        format!("target {name} {{ bundle {{ output = \"flux\", flux.path = \"{path}\" }} }}\n")
    };
    let paths = [("a", "bundle/a"), ("b", "bundle/b"), ("c", "elsewhere"), ("own", ".")];
    workspace
        .chart("app", &[("templates/a.yaml", &config_map("a", "a: b"))])
        .write(".gitignore", "/bundle/b/**/*.tgz\n/bundle/own/\n")
        .recipe(
            &("release app { chart = \"./charts/app\" }\n".to_owned()
                + &paths.map(target).concat()),
        );
    for folder in [".", "bundle/own"] {
        Run::of(workspace.program("git").args(["init", folder])).ok();
    }
    let trace = workspace.outside("git-trace");
    Run::of(workspace.command("build").env("GIT_TRACE", &trace))
        .ok()
        .reports(&["git ignores 1 file of the bundle", "`!/bundle/b/**`"])
        .reports(&["is at `bundle/c` of its git repository, and `flux.path` says `elsewhere`"])
        .never_says("/bundle/a/")
        .never_says("`bundle/a`")
        .never_says("bundle/own`");
    assert_eq!(std::fs::read_to_string(trace).unwrap().matches("git ls-files").count(), 2);
}
