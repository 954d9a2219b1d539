//! What is carried over of a release, and what holds it back.

use snapbox::str;

use super::{import, releases, with_helmfile};
use crate::support::yaml::{config_map, deployment, object};

#[test]
fn set_patches_and_folders_of_manifests_render_the_same() {
    let workspace = with_helmfile(
        r#"releases:
  - name: set
    namespace: apps
    chart: ../charts/echo
    values: [{big: 1000000, word: "on", text: "${HOME} {{ "{{" }} a }}"}]
    set: [{name: count, value: 1000000}, {name: list, values: [a, "b,c"]}, {name: note, file: note.txt}]
    setString: [{name: tag, value: "1.10"}]
  - name: patched
    namespace: apps
    chart: ../charts/app
    strategicMergePatches:
      - replicas.yaml
      - labels.yaml.gotmpl
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {paused: true}}
    jsonPatches:
      - target: {group: apps, version: v1, kind: Deployment, name: app}
        patch: [{op: add, path: /spec/replicas, value: 7}, {op: add, path: /spec/minReadySeconds, value: 5}]
  - {name: plain, namespace: apps, chart: ./plain}
"#,
    );
    workspace.chart("app", &[("templates/app.yaml", &deployment("app", ""))]);
    workspace
        .write("old/note.txt", "noted\n")
        .write("old/plain/a.yaml", config_map("plain", "a: b"));
    workspace
        .write("old/replicas.yaml", object("apps/v1", "Deployment", "app", "spec: {replicas: 2}"));
    workspace.write(
        "old/labels.yaml.gotmpl",
        object("apps/v1", "Deployment", "app", "  labels: {of: {{ .Release.Name }}}"),
    );
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/app, ../charts/echo
3 releases render the same

"#]],
        str![[r#"
rendered patched
rendered set
wrote new/recipe.tier: 3 releases

"#]],
    );
    workspace.run("render new -r patched").ok().outputs(
        str![[r#"
---
# Source: app/templates/app.yaml
# Release: apps/patched
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    of: patched
  name: app
spec:
  minReadySeconds: 5
  paused: true
  replicas: 2
  selector:
    matchLabels:
      app: app
  template:
    metadata:
      labels:
        app: app
    spec:
      containers:
      - image: example.test/app:1
        name: main
# patched by tierup

"#]],
        "rendered patched\n",
    );
    assert!(!workspace.read("new/recipe.tier").contains("takeOwnership"));
    assert_eq!(workspace.read("new/files/note.txt"), "noted\n");
}

#[test]
fn hooks_still_find_their_scripts_and_values() {
    let workspace = with_helmfile("");
    std::fs::remove_file(workspace.path("old/helmfile.yaml.gotmpl")).unwrap();
    workspace.write(
        "old/helmfile.yaml",
        r#"environments: {dev: {values: [{team: red}]}}
---
hooks: [{name: announce, events: [presync], command: echo}]
releases:
  - name: web
    namespace: web
    chart: ../charts/echo
    hooks:
      - events: [prepare]
        command: sh
        args: [./log.sh, "{{ .Environment.Name }} {{ .Values.team }} {{ .Release.Name }} {{ exec `echo` (list `x`) }}"]
"#,
    );
    workspace.write("old/log.sh", "printf %s \"$1\" >>log\n");
    import(&workspace, "--trust --no-check")
        .ok()
        .outputs(str![[r#"
not carried over: hooks of a whole file: move them to a release, or run them around helmfile
  `announce` in old/helmfile.yaml
note: hooks that name local files change to their old folder, which they find from bundle/ beside the recipe
  web
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo

"#]], "wrote new/recipe.tier: 1 release for dev\n");
    assert!(!workspace.path("old/log").exists());
    workspace.run("build new").ok();
    workspace.helmfile("-f new/bundle/dev/helmfile.yaml template").ok();
    assert_eq!(workspace.read("old/log"), "dev red web x\n");
}

#[test]
fn what_cannot_be_carried_over_is_named_and_its_release_is_not_applied() {
    let workspace = with_helmfile(
        r#"helmDefaults: {diffArgs: [--context=1]}
repositories: [{name: far, url: "http://127.0.0.1:1"}, {name: bucket, url: "s3://127.0.0.1:1/charts"}]
releases:
  - {name: fine, namespace: a, chart: ../charts/echo, needs: [post]}
  - {name: post, namespace: a, chart: ../charts/echo, postRenderer: ./edit.sh}
  - {name: grown, namespace: a, chart: ../charts/echo, dependencies: [{chart: far/extra}]}
  - {name: turned, namespace: a, chart: ../charts/echo, transformers: [{kind: LabelTransformer}]}
  - {name: locked, namespace: a, chart: ../charts/echo, secrets: [absent.yaml]}
  - {name: remote, namespace: a, chart: ../charts/echo, values: ["http://127.0.0.1:1/v.yaml"]}
  - {name: kustomized, namespace: a, chart: ./overlay}
  - {name: linked, namespace: a, chart: "http://127.0.0.1:1/a-1.0.0.tgz"}
  - {name: stored, namespace: a, chart: bucket/a}
  - name: hooked
    namespace: a
    chart: ../charts/echo
    hooks: [{events: [presync], command: echo, args: ["{{ `{{ toJson .Values }}` }}"]}]
  - name: picked
    namespace: a
    chart: ../charts/echo
    jsonPatches: [{target: {name: "a.*"}, patch: [{op: remove, path: /data}]}]
"#,
    );
    workspace.write("old/overlay/kustomization.yaml", "resources: []");
    import(&workspace, "--no-check").exits(2).outputs(str![[r#"
left out: a bundle cannot hold its `dependencies`; use `values`, `patches` or a release of its own
  grown
left out: a bundle cannot hold its `postRenderer`; use `values`, `patches` or a release of its own
  post
left out: a bundle cannot hold its `transformers`; use `values`, `patches` or a release of its own
  turned
left out: a hook reads `.Values`, which a bundle lacks
  hooked
left out: its chart is a kustomization or a folder of templates: add their output as `manifests`
  kustomized
left out: its chart is a plain URL: download it, and name the file in `chart`
  linked
left out: one of its `jsonPatches` selects by a pattern or an annotation; select by name or labels
  picked
left out: one of its `secrets` files is missing
  locked
left out: one of its `values` is remote; add a local copy to the recipe
  remote
left out: the repository `bucket` needs a Helm plugin: download the chart, and name the file in `chart`
  stored
not carried over: `diffArgs`, which a bundle cannot hold
  fine, grown, hooked, kustomized, linked, locked, picked, post, remote, stored, turned
note: `secrets` files that sops did not encrypt stay where they are, but a build copies them
  old/absent.yaml
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo

"#]], "wrote new/recipe.tier: 1 release\n");
    assert_eq!(
        Vec::from_iter(releases(&workspace, "default").as_object().unwrap().keys()),
        ["fine"]
    );
    assert!(workspace.read("new/recipe.tier").contains("release of its own.\ndrop post\n"));
}
