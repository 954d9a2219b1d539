//! What a build for a controller writes, says and refuses. None of it needs a cluster.

use snapbox::str;

use super::{ArgoCd, Controller, Flux, build_for};
use crate::support::yaml::{annotated, claim, config_map, crd, hook, object};
use crate::support::{Run, Workspace};

fn is_reproducible_and_incremental<C: Controller>(rewritten: usize) {
    let workspace = crate::examples::copy("gpu-platform");
    let random = object(
        "v1",
        "Secret",
        "a",
        "stringData: {a: {{ randNumeric 1 | quote }}, b: {{ now | date \"2006\" | quote }}, c: {{ .Values.c }} }",
    );
    workspace.release("random", "values.c = \"one\"", &[("templates/a.yaml", &random)]);
    build_for::<C>(&workspace, "recipe.tier", "--strict").ok();
    let first = workspace.tree("gitops");
    std::fs::remove_dir_all(workspace.outside("cache")).unwrap();
    workspace.run("build gitops.tier -o again").ok();
    assert!(workspace.tree("again") == first);
    workspace.helm_calls();
    workspace.run("build gitops.tier -o gitops --check").ok();
    workspace.run("diff gitops gitops.tier --exit-code").ok();
    assert_eq!(workspace.helm_calls(), [""; 0]);

    workspace
        .edit("recipe.tier", "one", "two")
        .run("diff gitops gitops.tier")
        .ok()
        .prints(&["random  changed", "Secret random/a"]);
    workspace
        .run("build gitops.tier -o gitops")
        .ok()
        .reports(&[&format!("wrote {rewritten} files")]);
    workspace.run("diff again gitops --exit-code").exits(2).prints(&["1 release changed"]);
    workspace.run("verify gitops").ok();
    workspace.write("gitops/releases/random/values.yaml", "").run("verify gitops").exits(2);
}

#[test]
fn a_bundle_has_the_same_bytes_each_time_and_an_edit_rewrites_little() {
    is_reproducible_and_incremental::<Flux>(3);
    is_reproducible_and_incremental::<ArgoCd>(2);
}

#[test]
fn the_files_of_one_release() {
    let workspace = Workspace::new();
    workspace.release(
        "web",
        "values.a = 1",
        &[("templates/a.yaml", &config_map("a", "a: a{{ .Values.a }}"))],
    );
    let text = |path: &str| Run { code: None, stdout: workspace.read(path), stderr: String::new() };
    build_for::<Flux>(&workspace, "recipe.tier", "").ok();
    text("gitops/levels.yaml").outputs(
        str![[r##"
# Written by tierup. Edit the recipe, not this file.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: tierup-level-0
  namespace: flux-system
spec:
  interval: "10m"
  path: "./gitops/level-0"
  prune: true
  retryInterval: "30s"
  sourceRef:
    kind: GitRepository
    name: flux-system
  timeout: "660s"
  wait: true

"##]],
        "",
    );
    text("gitops/level-0/web.yaml").outputs(
        str![[r##"
# Written by tierup. Edit the recipe, not this file.
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: web-[HASH]
  namespace: flux-system
spec:
  chart: "./gitops/charts/web-1.0.0-[HASH].tgz"
  interval: "10m"
  reconcileStrategy: ChartVersion
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: v1
data:
  values.yaml: |
    a: 1
kind: ConfigMap
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: web-values-[HASH]
  namespace: flux-system
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: web
  namespace: flux-system
spec:
  chartRef:
    kind: HelmChart
    name: web-[HASH]
  commonMetadata:
    annotations:
      tierup/hash: "[HASH]"
  install:
    crds: Create
    createNamespace: true
    disableTakeOwnership: true
    disableWaitForJobs: true
    strategy:
      name: RetryOnFailure
      retryInterval: "30s"
  interval: "10m"
  maxHistory: 10
  releaseName: web
  storageNamespace: web
  targetNamespace: web
  timeout: "600s"
  upgrade:
    crds: Skip
    disableTakeOwnership: true
    disableWaitForJobs: true
    strategy:
      name: RetryOnFailure
      retryInterval: "30s"
  values:
    tierupHash: "[HASH]"
  valuesFrom:
    - kind: ConfigMap
      name: web-values-[HASH]

"##]],
        "",
    );
    build_for::<ArgoCd>(&workspace, "recipe.tier", "").ok().outputs(str![[r#"
level-0  changed  output

"#]], str![[r#"
warning: output-changed: Flux to Argo CD
 |
 = note: the two must not both work on the cluster
 = help: before Argo CD gets this bundle, suspend or delete the Kustomization that applies the bundle; run `kubectl --namespace flux-system delete kustomization tierup-level-0 --ignore-not-found`, then `kubectl --namespace flux-system patch helmrelease web --type merge -p '{"spec":{"suspend":true}}'`, then `kubectl --namespace flux-system delete helmrelease web`; before Argo CD starts, give it the objects' fields: run `tierup render -o rendered`, then `kubectl get -R -f rendered/default --ignore-not-found --show-managed-fields -o json | jq '.items // [.] | unique_by(.metadata.uid)[] | (.metadata.managedFields[]? | select(.manager == "helm-controller")) += {manager: "argocd-controller", operation: "Apply"}' | kubectl replace -f -`; once it is synced, delete Helm's records, which are Secrets of type `helm.sh/release.v1`, and never run `helm uninstall`
wrote 7 files and removed 5 in gitops

"#]]);
    text("gitops/apps/web.yaml").outputs(
        str![[r##"
# Written by tierup. Edit the recipe, not this file.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
    argocd.argoproj.io/sync-wave: "0"
  name: web
  namespace: argocd
spec:
  destination:
    namespace: web
    server: https://kubernetes.default.svc
  project: default
  source:
    helm:
      releaseName: web
      skipTests: true
      valueFiles:
        - "../values.yaml"
    path: gitops/releases/web/chart
    repoURL: https://git.example.com/a.git
    targetRevision: HEAD
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    retry:
      backoff:
        duration: "5s"
        factor: 2
        maxDuration: "1m"
      limit: -1
      refresh: true
    syncOptions:
      - ServerSideApply=true
      - SkipDryRunOnMissingResource=true
      - CreateNamespace=true

"##]],
        "",
    );
    assert!(!workspace.path("gitops/level-0").exists());
}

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
fn a_charts_own_sync_options_stay_beside_those_that_keep_an_object() {
    let workspace = Workspace::new();
    let own = "helm.sh/resource-policy: keep\n    argocd.argoproj.io/sync-options: Validate=false";
    workspace
        .write("a.yaml", annotated(&claim("a", ""), own))
        .recipe("release a { manifests = [\"a.yaml\"] }");
    build_for::<ArgoCd>(&workspace, "recipe.tier", "").ok();
    workspace
        .run("render gitops.tier")
        .ok()
        .prints(&["Validate=false,Prune=false", "IgnoreExtraneous"]);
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
fn removal_and_renaming_are_advised_in_the_tools_own_terms() {
    let workspace = Workspace::new();
    let recipe = |releases: &str| {
        workspace.recipe(&format!("bundle {{ flux.namespace = \"gitops\" }}\n{releases}"))
    };
    workspace
        .write("a.yaml", config_map("a", "a: b"))
        .write("b.yaml", claim("b", "") + &config_map("b", "a: b"));
    let three = "release a { manifests = [\"a.yaml\"] }\nrelease b { manifests = [\"b.yaml\"] }\nrelease c { manifests = [\"a.yaml\"] }";
    let renamed = "release d { manifests = [\"a.yaml\"], name = \"c\", namespace = \"c\" }";
    build_for::<Flux>(recipe(three), "recipe.tier", "").ok();
    recipe(renamed).run("diff gitops gitops.tier").ok().outputs(str![[r#"
plan
~ level-0

a  removed, chart manifests 0.0.0

b  removed, chart manifests 0.0.0

d  changed, was named c

! release-left-behind, release a
    a/a
  effect: the bundle no longer has this Helm release, so it stays behind on the cluster
  safe way: to remove it, run `kubectl --namespace gitops delete helmrelease a`

! release-left-behind, release b
    b/b
  effect: the bundle no longer has this Helm release, so it stays behind on the cluster
  safe way: first have Flux let go of it, with `kubectl --namespace gitops patch helmrelease b --type merge -p '{"spec":{"suspend":true}}'`, then `kubectl --namespace gitops delete helmrelease b`; do not uninstall it, since Helm would delete PersistentVolumeClaim/b/b; to remove all else, and Helm's record of it, run `kubectl delete --namespace b --ignore-not-found configmap/b`, then `kubectl delete --namespace b --ignore-not-found secret --selector owner=helm,name=b`

! release-left-behind, release d
    c/c
  effect: Flux keeps its object for `c`, and would uninstall this release if that were deleted
  safe way: once this is applied, have Flux let go of it, with `kubectl --namespace gitops patch helmrelease c --type merge -p '{"spec":{"suspend":true}}'`, then `kubectl --namespace gitops delete helmrelease c`

gitops -> gitops.tier: 1 release changed, 2 releases removed; 3 hazards

"#]], str![[r#"
rendered a
rendered b

"#]]);
    build_for::<ArgoCd>(recipe(three), "recipe.tier", "").ok();
    recipe(renamed)
        .run("diff gitops gitops.tier")
        .ok()
        .prints(&["let Argo CD prune the Application `b`"])
        .never_says("helm uninstall");
}

#[test]
fn a_stray_file_in_an_unpacked_chart_is_found() {
    let workspace = Workspace::new();
    workspace.release("a", "", &[("templates/a.yaml", &config_map("a", "a: b"))]);
    build_for::<ArgoCd>(&workspace, "recipe.tier", "").ok();
    workspace.write("gitops/releases/a/chart/templates/b.yaml", config_map("b", "a: b"));
    workspace.run("verify gitops").exits(2);
    build_for::<ArgoCd>(&workspace, "recipe.tier", "").exits(1).reports(&["b.yaml is in the way"]);
    build_for::<ArgoCd>(&workspace, "recipe.tier", "--force").ok();
    workspace.run("verify gitops").ok();
}
