//! What `import helmfile` carries over, and how the recipe reads.

mod untrusted;
mod values;

use serde_json::{Value, json};
use snapbox::str;

use crate::support::sources::git::GitRepository;
use crate::support::sources::registry::{ENCODED_LOGIN, Registry};
use crate::support::sources::repository::Repository;
use crate::support::sources::tools::write_chart;
use crate::support::yaml::{annotated, config_map, crd, custom, deployment, guarded, object};
use crate::support::{Run, Workspace};

pub const IMPORT: &str = "import helmfile old -o new";

/// A helmfile in old/, beside the chart `echo`, which renders its values.
pub fn with_helmfile(text: &str) -> Workspace {
    let workspace = Workspace::new();
    let echo = config_map("{{ .Release.Name }}", "values: {{ toJson .Values | quote }}");
    workspace.chart("echo", &[("templates/values.yaml", &echo)]);
    workspace.write("old/helmfile.yaml.gotmpl", text);
    workspace
}

#[track_caller]
pub fn import(workspace: &Workspace, flags: &str) -> Run {
    workspace.run(&format!("{IMPORT} {flags}"))
}

#[track_caller]
pub fn releases(workspace: &Workspace, target: &str) -> Value {
    workspace.run("eval new --json").ok().json()["targets"][target]["releases"].clone()
}

#[test]
fn environments_become_targets_that_amend_what_they_share() {
    let workspace = with_helmfile(
        r#"environments:
  dev: {values: [{size: 1, mail: {enabled: false}}]}
  test: {values: [{size: 1, mail: {enabled: true}}]}
  prod: {kubeContext: live, values: [{size: 3, mail: {enabled: true}}]}
---
helmDefaults: {atomic: true}
releases:
  - name: web
    namespace: shop
    chart: ../charts/echo
    labels: {tier: front}
    values: [web.yaml, "web-{{ .Environment.Name }}.yaml", size.yaml.gotmpl]
    missingFileHandler: Warn
    needs: [db]
  - {name: db, namespace: shop, chart: ../charts/echo, wait: true, timeout: 900}
  - {name: mail, namespace: mail, chart: ../charts/echo, condition: mail.enabled}
{{- if eq .Environment.Name "dev" }}
  - {name: debug, namespace: debug, chart: ../charts/echo}
{{- end }}
"#,
    );
    let plain = "\u{feff}# Kept as it is.\r\ntls: yes\r\nmode: 0755\r\n";
    workspace.write("old/web.yaml", plain).write("old/web-prod.yaml", "tls: no\n");
    workspace.write(
        "old/size.yaml.gotmpl",
        "size: {{ .Values.size }}\nhost: {{ .Release.Name }}.{{ .Release.Namespace }}\nlive: on\n",
    );
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: not in the recipe for `dev`, since their `condition` is false there
  mail
9 releases render the same

"#]],
        str![[r#"
rendered db
rendered debug
rendered mail
rendered web
rendered web
wrote new/recipe.tier: 4 releases for dev, test, prod

"#]],
    );
    assert_eq!(
        workspace.read("new/recipe.tier"),
        r#"# Imported from ../old/helmfile.yaml.gotmpl.

bundle {
  kubernetes = "1.34"
}

# helmfile's defaults, and those of its files.
component defaults {
  namespace = "shop"
  wait = false
  timeout = 300
  helmfile.atomic = true
}

release web from defaults {
  chart = "../charts/echo"
  needs = ["db"]
  values = yaml("values/web.yaml")
  values.host = "web.shop"
  values.live = true
  values.size = 1
  helmfile.labels.tier = "front"
}

release db from defaults {
  chart = "../charts/echo"
  wait = true
  timeout = 900
}

release mail from defaults {
  chart = "../charts/echo"
  namespace = "mail"
}

target dev {
  release debug from defaults {
    chart = "../charts/echo"
    namespace = "debug"
  }

  drop mail
}

target test {}

target prod {
  bundle {
    kube_context = "live"
  }

  amend web {
    values = yaml("values/web-prod.yaml")
    values.size = 3
  }
}
"#
    );
    assert_eq!(workspace.read("new/values/web.yaml"), plain);
    assert_eq!(
        Vec::from_iter(workspace.tree("new").into_keys()),
        ["recipe.tier", "values/web-prod.yaml", "values/web.yaml"]
    );
    workspace.run("fmt --check new").ok();
}

#[test]
fn nested_files_keep_their_order_and_one_name_may_be_in_two_namespaces() {
    let workspace = with_helmfile(
        "helmfiles: [{path: parts/*.yaml.gotmpl, values: [{colour: red}]}]
releases:
  - {name: a-last, chart: ../charts/echo}
  - {name: gone, namespace: red, chart: ../charts/echo, installed: false, values: [absent.yaml]}
",
    );
    workspace.write(
        "old/parts/1.yaml.gotmpl",
        "releases:
  - {name: web, namespace: red, chart: ../../charts/echo, needs: [blue/web]}
  - {name: web, namespace: blue, chart: ../../charts/echo}
",
    );
    workspace.write(
        "old/parts/2.yaml.gotmpl",
        "releases:\n  - {name: b, namespace: b, chart: ../../charts/echo, values: [v/b.gotmpl]}\n",
    );
    workspace.write(
        "old/parts/v/b.gotmpl",
        r#"text: {{ .Values.colour }} {{ readFile "../note.txt" }} {{ include "own" . }}"#,
    );
    workspace
        .write("old/parts/note.txt", "noted")
        .write("old/parts/v/_own.tpl", r#"{{ define "own" }}helped{{ end }}"#);
    let context = "apiVersion: v1\nkind: Config\ncurrent-context: c\ncontexts: [{name: c, context: {cluster: c, namespace: team}}]\nclusters: [{name: c, cluster: {server: \"https://127.0.0.1:1\"}}]\n";
    workspace.write("../kubeconfig", context);
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: no namespace is given, so the recipe names your kube context's, `team`
  a-last
4 releases render the same

"#]],
        str![[r#"
rendered a-last
rendered b
rendered web-blue
rendered web-red
wrote new/recipe.tier: 5 releases

"#]],
    );
    let all = releases(&workspace, "default");
    assert_eq!(
        (&all["web-red"]["name"], &all["web-red"]["needs"]),
        (&json!("web"), &json!(["web-blue"]))
    );
    assert_eq!(all["a-last"]["namespace"], "team");
    assert_eq!(all["b"]["values"]["text"], "red noted helped");
    assert_eq!(all["gone"]["helmfile"]["installed"], false);
    workspace.recipe("import \"new/recipe.tier\"");
    assert_eq!(workspace.levels(), "gone web-blue | web-red | b | a-last");
}

#[test]
fn a_folder_of_helmfiles_and_flags_for_helmfile_are_taken() {
    let workspace = with_helmfile("");
    for name in ["b", "a"] {
        let release =
            format!("releases: [{{name: {name}, chart: ../charts/echo, values: [v.gotmpl]}}]");
        workspace.write(&format!("helmfile.d/{name}.yaml"), release);
    }
    workspace.write("helmfile.d/v.gotmpl", "at: {{ .Namespace }}-{{ .Values.zone }}");
    let flags = "--namespace apps --state-values-set zone=eu";
    workspace.run(&format!("import helmfile . -o new -- {flags}")).ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
2 releases render the same

"#]],
        str![[r#"
rendered a
rendered b
wrote new/recipe.tier: 2 releases

"#]],
    );
    let all = releases(&workspace, "default");
    assert_eq!((&all["b"]["namespace"], &all["b"]["after"]), (&json!("apps"), &json!(["a"])));
    assert_eq!(all["a"]["values"]["at"], "apps-eu");
}

#[test]
fn remote_charts_keep_their_sources_and_the_versions_of_the_lock() {
    let (mut repository, mut registry) = (Repository::with(&[("web", "1.0.0")]), Registry::start());
    registry.publish("team", "db", "2.0.0", "first");
    let (url, host) = (repository.url(), registry.host.clone());
    let workspace = with_helmfile(&format!(
        "repositories: [{{name: shop, url: {url}, username: me, password: correct-horse}}]
helmfiles: [more.yaml]
releases: [{{name: web, namespace: web, chart: shop/web, version: ^1}}]
"
    ));
    workspace.write("old/more.yaml", "releases: []");
    workspace.helmfile("-f old/helmfile.yaml.gotmpl deps").ok();
    repository.publish("web", "1.1.0", "second");
    crate::remote::log_in(&workspace, &registry, ENCODED_LOGIN);
    let git = GitRepository::create(&workspace.outside("git"));
    write_chart(&git.folder.join("charts/portal"), "portal", "3.0.0", "first");
    git.commit();
    workspace.write(
        "old/more.yaml",
        format!(
            "repositories: [{{name: own, url: {host}/team, oci: true, plainHttp: true}}]
releases:
  - {{name: db, namespace: db, chart: own/db, version: 2.0.0, plainHttp: true}}
  - {{name: tagged, namespace: db, chart: \"oci://{host}/team/db:2.0.0\", plainHttp: true}}
  - {{name: portal, namespace: portal, chart: \"git::{}@charts/portal?ref=main\"}}
",
            git.url()
        ),
    );
    import(&workspace, "")
        .ok()
        .outputs(str![[r#"
not carried over: logins and certificates, which tierup takes from `helm repo add`, `helm registry login` or git
  shop
4 releases render the same

"#]], str![[r#"
fetched http://[HOST]/index.yaml
fetched oci://[HOST]/team/db 2.0.0
fetched the manifest of oci://[HOST]/team/db 2.0.0
fetched web 1.0.0 from http://[HOST]
rendered db
rendered portal
rendered tagged
rendered web
wrote new/recipe.tier: 4 releases

"#]])
        .never_says("correct-horse");
    let all = releases(&workspace, "default");
    assert_eq!((&all["web"]["repo"], &all["web"]["version"]), (&json!(url), &json!("1.0.0")));
    for name in ["db", "tagged"] {
        assert_eq!(
            (&all[name]["chart"], &all[name]["version"]),
            (&json!(format!("oci://{host}/team/db")), &json!("2.0.0"))
        );
    }
    assert_eq!((&all["portal"]["git"], &all["portal"]["rev"]), (&json!(git.url()), &json!("main")));
    let recipe = workspace.read("new/recipe.tier");
    assert!(!recipe.contains("correct-horse"));
    workspace.run("build new --locked --offline").ok();

    repository.server.stop();
    registry.stop();
    for folder in
        [git.folder.clone(), workspace.outside("helmfile_cache_home"), workspace.outside("cache")]
    {
        std::fs::remove_dir_all(folder).unwrap();
    }
    workspace.run("import helmfile old -o blind --no-check").ok();
    assert_eq!(workspace.read("blind/recipe.tier"), recipe);
    workspace
        .run("import helmfile old -o tried")
        .exits(1)
        .reports(&["4 releases could not be compared", "--no-check"]);
    assert_eq!(workspace.read("tried/recipe.tier"), recipe);
}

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
fn a_checksum_that_a_patch_changes_counts_as_the_same_with_a_note() {
    let sum = r#"{{ include "app/templates/config.yaml" . | sha256sum }}"#;
    for template in [
        format!(
            "{{metadata: {{annotations: {{checksum/config: {sum} }} }}, spec: {{containers: [{{name: c}}]}} }}"
        ),
        format!("{{spec: {{containers: [{{name: c, env: [{{name: SUM, value: {sum} }}] }}] }} }}"),
    ] {
        let workspace = with_helmfile(
            "releases:
  - name: app
    namespace: apps
    chart: ../charts/app
    strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: c}}]
",
        );
        let web =
            object("apps/v1", "Deployment", "web", &format!("spec: {{template: {template} }}"));
        let config = config_map("config", "a: b");
        workspace.chart("app", &[("templates/config.yaml", &config), ("templates/web.yaml", &web)]);
        import(&workspace, "").ok().outputs(
            str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/app
note: pods of these releases restart once, since a patch now changes the checksum of what it patches
  app
1 release renders the same

"#]],
            str![[r#"
rendered app
wrote new/recipe.tier: 1 release

"#]],
        );
    }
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

#[test]
fn the_check_sees_through_random_values_and_shows_no_data() {
    let workspace = with_helmfile(
        "releases:
  - {name: random, namespace: a, chart: ../charts/random}
  - {name: changed, namespace: b, chart: ../charts/random, values: [stamp.gotmpl], hooks: [{events: [prepare], command: sh, args: [./stamp.sh]}]}
  - {name: broken, namespace: c, chart: ../charts/random, values: [{fail: true}]}
",
    );
    let chart = object(
        "v1",
        "Secret",
        "s",
        "stringData: {a: {{ randAlpha 20 }}x, b: \"kept-{{ .Values.stamp }}\"}",
    ) + &annotated(&deployment("d", ""), "checksum: \"{{ randAlpha 12 }}\"")
        + &config_map("job-{{ randAlpha 9 | lower }}", "a: b")
        + "{{ if .Values.fail }}{{ fail \"told to\" }}{{ end }}";
    workspace.chart("random", &[("templates/all.yaml", &chart)]);
    workspace
        .write("old/stamp.gotmpl", "stamp: before")
        .write("old/stamp.sh", "echo stamp: after >stamp.gotmpl");
    import(&workspace, "--trust")
        .exits(2)
        .outputs(str![[r#"
note: hooks that name local files change to their old folder, which they find from bundle/ beside the recipe
  changed
note: local charts stay where they are, and the recipe refers to them
  ../charts/random
differs: changed
  Secret/b/s: stringData.b
1 release renders the same, 1 differs

"#]], str![[r#"
rendered broken
rendered changed
rendered random
wrote new/recipe.tier: 3 releases
error: cannot render release `broken`: helm failed (exit status: 1)
  --> new/recipe.tier:31:1
   |
31 | release broken from defaults {
   | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
   |
   = note: execution error at (random/templates/all.yaml:31:24): told to
error: 1 release could not be compared
 |
 = note: the recipe is written
 = help: where charts are out of reach, `--no-check` skips the comparison

"#]])
        .never_says("kept-");
}

#[test]
fn kinds_that_no_release_brings_are_the_clusters_and_guards_see_the_same_apis() {
    let workspace = with_helmfile(
        "releases:\n  - {name: base, namespace: a, chart: ../charts/base}\n  - {name: user, namespace: a, chart: ../charts/user}\n",
    );
    workspace.chart("base", &[("templates/crd.yaml", &crd("Widget"))]);
    let uses = custom("Route", "r") + &guarded("widget.test/v1", &custom("Widget", "w"));
    workspace.chart("user", &[("templates/uses.yaml", &uses)]);
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/base, ../charts/user
note: no imported release brings these kinds, so `cluster_apis` says that the cluster has them
  route.test/v1/Route
2 releases render the same

"#]],
        str![[r#"
rendered base
rendered user
wrote new/recipe.tier: 2 releases

"#]],
    );
    assert!(workspace.read("new/recipe.tier").contains("cluster_apis = [\"route.test/v1/Route\"]"));
    workspace.run("build new").ok();
}

#[test]
fn any_mix_of_files_and_inline_values_evaluates_to_what_helm_would_merge() {
    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    let leaf = prop::sample::select(vec![
        json!(null),
        json!(1),
        json!("on"),
        json!([1]),
        json!({}),
        json!("a\n${b}"),
    ]);
    let map = |inner| {
        prop::collection::btree_map(prop::sample::select(vec!["a", "b.c", "y"]), inner, 0..3)
            .prop_map(|it| json!(it))
    };
    let layer = map(leaf.prop_recursive(2, 8, 3, map).boxed());
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let mut next = || layer.new_tree(&mut runner).unwrap().current();

    let workspace = with_helmfile("");
    let mut text = String::from("environments: {a: {}, b: {}, c: {}}\n---\nreleases:\n");
    let mut expected = Vec::new();
    for number in 0..60 {
        let (first, inline, last) = (next(), next(), next());
        workspace
            .write(&format!("old/{number}.yaml"), first.to_string())
            .write(&format!("old/{number}-last.yaml"), last.to_string());
        text += &format!(
            "  - name: r{number}\n    namespace: r\n    chart: ../charts/echo\n    values:\n      - {number}.yaml\n      - {inline}\n      - {number}-{{{{ .Environment.Name }}}}.yaml\n      - {number}-last.yaml\n"
        );
        for environment in ["a", "b", "c"] {
            let own = next();
            workspace.write(&format!("old/{number}-{environment}.yaml"), own.to_string());
            let mut merged = tierup_lang::Value::from(first.clone());
            [&inline, &own, &last]
                .into_iter()
                .for_each(|layer| merged.merge(&layer.clone().into()));
            expected.push((environment, format!("r{number}"), json!(merged)));
        }
    }
    workspace.write("old/helmfile.yaml.gotmpl", text);
    import(&workspace, "--no-check").ok();
    let targets = workspace.run("eval new --json").ok().json()["targets"].clone();
    for (environment, release, values) in expected {
        assert_eq!(
            targets[environment]["releases"][&release]["values"], values,
            "{release} in {environment}"
        );
    }
}
