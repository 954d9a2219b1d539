//! What a build for a controller writes and advises. None of it needs a cluster.

use snapbox::str;

use super::{ArgoCd, Controller, Flux, build_for};
use crate::support::yaml::{annotated, claim, config_map, object};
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
fn every_advised_command_names_the_context_of_the_target() {
    let workspace = Workspace::new();
    workspace.write("a.yaml", claim("a", "") + &config_map("a", "a: b"));
    let recipe = |releases: &str| {
        let settings = "bundle { kube_context = \"my cluster\" }";
        let release = |name| format!("release {name} {{ manifests = [\"a.yaml\"] }}\n");
        workspace
            .recipe(&format!("{settings}\n{}", String::from_iter(releases.split(' ').map(release))))
    };
    let command = regex::Regex::new(r"(?m)(`|\| |^    )(kubectl|flux) [^`|\n]*").unwrap();
    let assert_commands = |text: &str, expected: usize| {
        let found = Vec::from_iter(command.find_iter(text).map(|it| it.as_str()));
        assert_eq!(found.len(), expected, "{text}");
        assert!(found.iter().all(|it| it.contains(" --context 'my cluster'")), "{found:#?}");
    };
    recipe("a b").run("build -o gitops").ok();
    assert_commands(&build_for::<Flux>(&workspace, "recipe.tier", "").ok().stderr, 2);
    assert_commands(&workspace.read("gitops/README.md"), 1);
    assert_commands(&workspace.run("status gitops").exits(1).stderr, 1);
    assert_commands(&recipe("a").run("diff gitops gitops.tier").ok().stdout, 4);
    assert_commands(&build_for::<ArgoCd>(&workspace, "recipe.tier", "").ok().stderr, 5);
    assert_commands(&workspace.read("gitops/README.md"), 3);
    assert_commands(&workspace.run("status gitops").exits(1).stderr, 1);
    assert_commands(&workspace.run("build -o gitops").ok().stderr, 3);

    // The Applications are on Argo CD's cluster, which is not this target's.
    workspace.edit("gitops.tier", "path =", "destination = \"edge\", path =");
    workspace.run("build gitops.tier -o gitops").ok();
    assert!(!workspace.read("gitops/README.md").contains("--context"));
    workspace.run("build -o gitops").ok().reports(&[
        "`kubectl --namespace argocd delete application tierup.root a` with Argo CD's own cluster",
        "`kubectl --context 'my cluster' get -R",
    ]);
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
