//! The order, and what is refused, without a cluster.

mod capabilities;
mod shortcuts;
mod upgrades;

use snapbox::str;

use crate::support::Workspace;
use crate::support::yaml::{
    claim, config_map, crd, custom, deployment, guarded, hook, object, webhook,
};

const A: &str = "templates/a.yaml";

#[test]
fn the_plan_gives_each_edge_its_reason() {
    let workspace = Workspace::new();
    let claim = claim("data", "storageClassName: fast");
    workspace
        .release("widgets", "", &[(A, &crd("Widget"))])
        .release(
            "disks",
            "",
            &[(A, &object("storage.k8s.io/v1", "StorageClass", "fast", "provisioner: disk.test"))],
        )
        .release("app", "after = [\"widgets\"]", &[(A, &(custom("Widget", "w") + &claim))]);
    let plan = workspace.run("plan --json").ok().json();
    let needs = &plan["targets"]["default"]["levels"][1]["releases"][0]["needs"];
    assert_eq!(needs[0]["release"], "disks");
    assert_eq!(needs[0]["reason"], "uses StorageClass fast");
    assert_eq!(needs[1]["reason"], "uses Widget (widget.test); declared in after");
    workspace.run("plan").ok().outputs(
        str![[r#"
default  3 releases in 2 levels  [HASH]
level-0  [HASH]
  disks    disks    [HASH]
  widgets  widgets  [HASH]
level-1  [HASH]
  app      app      [HASH]
    after disks: uses StorageClass fast
    after widgets: uses Widget (widget.test); declared in after

"#]],
        "",
    );
    workspace.run("plan --graph dot").ok().outputs(
        str![[r#"
digraph "default" {
  rankdir=LR
  node [shape=box]
  subgraph cluster_0 {
    label="level-0"
    "disks"
    "widgets"
  }
  subgraph cluster_1 {
    label="level-1"
    "app"
  }
  "disks" -> "app" [label="uses StorageClass fast"]
  "widgets" -> "app" [label="uses Widget (widget.test); declared in after"]
}

"#]],
        "",
    );
    workspace.run("plan --graph mermaid").ok().outputs(
        str![[r#"
flowchart LR
  subgraph l0_0 ["level-0"]
    r0_0["disks"]
    r0_1["widgets"]
  end
  subgraph l0_1 ["level-1"]
    r0_2["app"]
  end
  r0_0 -->|"uses StorageClass fast"| r0_2
  r0_1 -->|"uses Widget (widget.test); declared in after"| r0_2

"#]],
        "",
    );
    workspace.run("explain app").ok().outputs(
        str![[r#"
after = ["widgets"]
  recipe.tier:11  appended ["widgets"]
chart = "./charts/app"
  recipe.tier:10  set "./charts/app"

app is in level-1
  after disks (level-0): uses StorageClass fast
  after widgets (level-0): uses Widget (widget.test); declared in after
It waits for
  StorageClass fast, from disks (for PersistentVolumeClaim data)
  storage driver disk.test, from nothing in the bundle (for PersistentVolumeClaim data)

"#]],
        "",
    );
}

#[test]
fn kinds_are_told_apart_by_group_and_test_hooks_do_not_count() {
    let workspace = Workspace::new();
    let namesake = crd("Widget").replace("widget.test", "other.test");
    workspace
        .release("ours", "", &[(A, &crd("Widget"))])
        .release("theirs", "", &[(A, &namesake)])
        .release("tested", "", &[(A, &hook(&custom("Unknown", "u"), "test"))])
        .release("hooked", "", &[(A, &hook(&custom("Widget", "w"), "post-upgrade"))]);
    assert_eq!(workspace.levels(), "ours tested theirs | hooked");
    workspace
        .run("plan")
        .ok()
        .outputs(
            str![[r#"
default  4 releases in 2 levels  [HASH]
level-0  [HASH]
  ours    ours    [HASH]
  tested  tested  [HASH]
  theirs  theirs  [HASH]
level-1  [HASH]
  hooked  hooked  [HASH]
    after ours: uses Widget (widget.test)

"#]],
            "",
        )
        .never_says("after theirs");
}

#[test]
fn a_folder_named_crds_says_nothing_about_where_a_crd_is() {
    let workspace = Workspace::new();
    let pasted = crd("Pasted").replacen("---\n", "---\n# Source: app/templates/crd.yaml\n", 1);
    workspace
        .release(
            "templated",
            "",
            &[("templates/crds/x.yaml", &crd("One")), (A, &custom("One", "a"))],
        )
        .release("nested", "", &[(A, &custom("Two", "a"))])
        .chart("nested/charts/templates", &[("crds/x.yaml", &(crd("Other") + &crd("Two")))])
        .release("pasted", "", &[("crds/x.yaml", &pasted), (A, &custom("Pasted", "a"))]);
    assert_eq!(workspace.levels(), "nested pasted templated-crds | templated");
}

#[test]
fn a_crd_may_be_saved_as_json_or_on_windows() {
    let workspace = Workspace::new();
    let json: serde_json::Value = serde_yaml::from_str(&crd("One")).unwrap();
    let json = json.to_string().replace("first", "\\ud83d\\ude00");
    let windows = format!("\u{feff}{}", crd("Two").replace('\n', "\r\n"));
    workspace
        .release("json", "", &[("crds/a.json", &json)])
        .release("windows", "", &[("crds/a.yaml", &windows)])
        .release("app", "", &[(A, &(custom("One", "a") + &custom("Two", "a")))]);
    assert_eq!(workspace.levels(), "json windows | app");
}

#[test]
fn guards_are_followed_in_every_spelling_and_along_a_chain() {
    let workspace = Workspace::new();
    let monitor = custom("Monitor", "m");
    let computed = format!(
        "{{{{ if .Capabilities.APIVersions.Has (printf \"%s/v1\" \"monitor.test\") }}}}\n{monitor}{{{{ end }}}}"
    );
    let sprig = format!(
        "{{{{ if has \"monitor.test/v1\" .Capabilities.APIVersions }}}}\n{monitor}{{{{ end }}}}"
    );
    let demanding =
        "{{ if not (.Capabilities.APIVersions.Has \"late.test/v1\") }}{{ fail \"no\" }}{{ end }}";
    let hidden_crd = crd("Late").replace("late.test\n  names", "{{ \"late.test\" }}\n  names");
    let through_values = format!("values.extra = {:?}", guarded("monitor.test/v1", &monitor));
    workspace
        .release("monitors", "", &[(A, &crd("Monitor"))])
        .release("computed", "", &[(A, &computed)])
        .release("sprig", "", &[(A, &sprig)])
        .release("tpl", &through_values, &[(A, "{{ tpl .Values.extra . }}")])
        .release("late", "", &[(A, &guarded("monitor.test/v1", &hidden_crd))])
        .release("demanding", "", &[(A, demanding)])
        .release("openshift", "", &[(A, &guarded("route.openshift.io/v1", &custom("Route", "r")))]);
    assert_eq!(workspace.levels(), "monitors openshift | computed late sprig tpl | demanding");
}

#[test]
fn a_guard_that_changes_nothing_makes_no_edge_even_in_a_random_chart() {
    let workspace = Workspace::new();
    let off = format!(
        "{{{{ if .Values.on }}}}\n{}{{{{ end }}}}",
        guarded("monitor.test/v1", &custom("Monitor", "m"))
    );
    let random = config_map("random", "a: \"{{ randAlpha 9 }}\"\n  b: \"{{ now.UnixNano }}\"");
    workspace
        .release("monitors", "", &[(A, &crd("Monitor"))])
        .release("steady", "", &[(A, &off)])
        .release("random", "", &[(A, &off), ("templates/b.yaml", &random)]);
    assert_eq!(workspace.levels(), "monitors random steady");
}

#[test]
fn a_chart_that_brings_a_crd_only_where_it_is_missing_still_provides_it() {
    let workspace = Workspace::new();
    let shy = guarded("widget.test/v1", &crd("Widget"))
        .replace("if .C", "if not (.C")
        .replace("v1\" }}", "v1\") }}");
    workspace.release("shy", "", &[(A, &shy)]).release("app", "", &[(A, &custom("Widget", "w"))]);
    assert_eq!(workspace.levels(), "shy | app");
}

#[test]
fn charts_see_the_built_in_kinds_of_the_chosen_kubernetes() {
    let workspace = Workspace::new();
    let sees = "sees: \"{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has \"resource.k8s.io/v1/DeviceClass\" }}\"";
    workspace.recipe("param k = \"1.34\"\nbundle { kubernetes = k }\n").release(
        "app",
        "",
        &[(A, &config_map("a", sees))],
    );
    workspace.run("render").ok().outputs(
        str![[r#"
---
# Source: app/templates/a.yaml
# Release: app/app
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
data:
  sees: "v1.34.0 true"

"#]],
        str![[r#"
rendered app
rendered app

"#]],
    );
    workspace.run("render --set k=1.31").ok().outputs(
        str![[r#"
---
# Source: app/templates/a.yaml
# Release: app/app
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
data:
  sees: "v1.31.0 false"

"#]],
        str![[r#"
rendered app
rendered app

"#]],
    );
}

#[test]
fn a_kind_that_nothing_serves_is_refused_with_the_three_remedies() {
    let workspace = Workspace::new();
    workspace.release("app", "", &[("templates/widget.yaml", &custom("Widget", "w"))]);
    workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
rendered app
error: release `app` uses widget.test/v1/Widget, which nothing serves
 --> recipe.tier:1:1
  |
1 | release app {
  | ^^^^^^^^^^^
  |
  = note: it is in app/templates/widget.yaml
  = help: add the release whose chart brings its CRD
  = help: or, if an operator registers it, give that release `provides = ["widget.test/v1/Widget"]`
  = help: or, if the cluster has it, write `bundle { cluster_apis = ["widget.test/v1/Widget"] }`

"#]],
    );
    workspace.edit(
        "recipe.tier",
        "release",
        "bundle { cluster_apis = [\"widget.test/v1/Widget\"] }\nrelease",
    );
    workspace.build();
    assert!(!workspace.read("bundle/helmfile.yaml").contains("disableValidation"));
}

#[test]
fn a_misspelt_kind_or_version_in_manifests_stops_the_build() {
    let workspace = Workspace::new();
    workspace.recipe("release extras { manifests = [\"w.yaml\"] }\n").release(
        "widgets",
        "",
        &[(A, &crd("Widget"))],
    );
    let refusal =
        |text: String| workspace.write("w.yaml", text).run("build").exits(1).reports(&["w.yaml"]);
    refusal(custom("Widget", "w").replace("Widget", "Widgte")).outputs(
        "",
        str![[r#"
rendered widgets
error: release `extras` uses widget.test/v1/Widgte, which nothing serves
 --> recipe.tier:1:1
  |
1 | release extras { manifests = ["w.yaml"] }
  | ^^^^^^^^^^^^^^
  |
  = note: it is in w.yaml
  = help: did you mean the kind `Widget`?
  = help: add the release whose chart brings its CRD
  = help: or, if an operator registers it, give that release `provides = ["widget.test/v1/Widgte"]`
  = help: or, if the cluster has it, write `bundle { cluster_apis = ["widget.test/v1/Widgte"] }`

"#]],
    );
    refusal(custom("Widget", "w").replace("/v1", "/v2")).outputs(
        "",
        str![[r#"
error: release `extras` uses widget.test/v2/Widget, which nothing serves
 --> recipe.tier:1:1
  |
1 | release extras { manifests = ["w.yaml"] }
  | ^^^^^^^^^^^^^^
  |
  = note: it is in w.yaml
  = note: `widgets` serves Widget at: v1
  = help: add the release whose chart brings its CRD
  = help: or, if an operator registers it, give that release `provides = ["widget.test/v2/Widget"]`
  = help: or, if the cluster has it, write `bundle { cluster_apis = ["widget.test/v2/Widget"] }`

"#]],
    );
    refusal(deployment("d", "").replace("Deployment", "Deploymnet")).outputs(
        "",
        str![[r#"
error: release `extras` uses apps/v1/Deploymnet, which nothing serves
 --> recipe.tier:1:1
  |
1 | release extras { manifests = ["w.yaml"] }
  | ^^^^^^^^^^^^^^
  |
  = note: it is in w.yaml
  = help: did you mean the kind `Deployment`?
  = help: add the release whose chart brings its CRD
  = help: or, if an operator registers it, give that release `provides = ["apps/v1/Deploymnet"]`
  = help: or, if the cluster has it, write `bundle { cluster_apis = ["apps/v1/Deploymnet"] }`

"#]],
    );
    refusal(custom("Widget", "")).outputs(
        "",
        str![[r#"
error: w.yaml holds a Widget with no name
 --> recipe.tier:1:30
  |
1 | release extras { manifests = ["w.yaml"] }
  |                              ^^^^^^^^^^
  |
  = help: set `metadata.name`, in quotes if it could pass for a number

"#]],
    );
    refusal("just: text\n".into()).outputs(
        "",
        str![[r#"
error: w.yaml holds a document with no `apiVersion` or no `kind`
 --> recipe.tier:1:30
  |
1 | release extras { manifests = ["w.yaml"] }
  |                              ^^^^^^^^^^
  |
  = help: every document must be a Kubernetes object

"#]],
    );
    workspace.write("w.yaml", custom("Widget", "w"));
    assert_eq!(workspace.levels(), "widgets | extras");
}

#[test]
fn a_removed_built_in_version_is_only_a_warning() {
    let workspace = Workspace::new();
    workspace.release("app", "", &[(A, &object("policy/v1beta1", "PodDisruptionBudget", "p", ""))]);
    workspace.build().outputs("level-0  added    app\n", str![[r#"
rendered app
warning: release `app` uses policy/v1beta1/PodDisruptionBudget, which Kubernetes 1.34.0 does not serve by default
 --> recipe.tier:1:1
  |
1 | release app {
  | ^^^^^^^^^^^
  |
  = note: it is in app/templates/a.yaml
  = help: a chart that picks it through Capabilities may pick another on the cluster
  = help: if the cluster serves it, write `bundle { cluster_apis = ["policy/v1beta1/PodDisruptionBudget"] }`
note: no earlier bundle in bundle, so nothing was checked for deletion; if a cluster runs one, see `tierup diff REVISION`
wrote 5 files in bundle

"#]]);
}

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

#[test]
fn webhooks_order_siblings_by_their_selectors_and_then_by_name() {
    let workspace = Workspace::new();
    let spare = "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [spared]}]}";
    let guard = |name, rest| deployment(name, "") + &webhook(name, "apps", "deployments", rest);
    workspace
        .release("alpha", "", &[(A, &guard("alpha", spare))])
        .release("beta", "", &[(A, &guard("beta", spare))])
        .release(
            "lenient",
            "namespace = \"spared\"",
            &[(A, &guard("lenient", "failurePolicy: Ignore"))],
        )
        .release("web", "", &[(A, &deployment("web", ""))]);
    let waits = || {
        let plan = workspace.run("plan --json").ok().json();
        let releases =
            plan["targets"]["default"]["levels"][0]["releases"].as_array().unwrap().clone();
        let names = |it: &serde_json::Value| {
            let needs = it["needs"]
                .as_array()
                .unwrap()
                .iter()
                .map(|need| need["release"].as_str().unwrap());
            needs.collect::<Vec<_>>().join(" ")
        };
        releases.iter().map(names).collect::<Vec<_>>()
    };
    assert_eq!(waits(), ["web", "alpha web", "", ""]);
    workspace.edit("recipe.tier", "release", "bundle { serial = true }\nrelease");
    assert_eq!(waits(), ["web", "alpha web", "", "lenient"]);
}

#[test]
fn a_primer_takes_another_name_if_its_own_is_taken() {
    let workspace = Workspace::new();
    workspace.release("app", "", &[(A, &(crd("Widget") + &custom("Widget", "w")))]).release(
        "app-crds",
        "",
        &[],
    );
    assert_eq!(workspace.levels(), "app-crds app-crds-2 | app");
}

#[test]
fn a_patch_that_removes_a_custom_resource_removes_its_edge() {
    let workspace = Workspace::new();
    workspace.release("widgets", "", &[(A, &crd("Widget"))]).release(
        "app",
        "wait = true",
        &[(A, &(custom("Widget", "w") + &config_map("a", "a: b")))],
    );
    assert_eq!(workspace.levels(), "widgets | app");
    let patch =
        "patches = [{ kind = \"Widget\", name = \"w\", merge = { \"$patch\" = \"delete\" } }]";
    workspace.edit("recipe.tier", "wait = true", patch);
    assert_eq!(workspace.levels(), "app widgets");
}

#[test]
fn a_chart_that_reads_its_own_schemas_plans_as_with_a_plain_render() {
    let workspace = Workspace::new();
    let reader = "{{ $crd := .Files.Get \"crds/a.yaml\" | fromYaml }}\n{{ required \"no schema\" (first $crd.spec.versions).schema.openAPIV3Schema.type | substr 0 0 }}\n";
    workspace.release(
        "app",
        "",
        &[("crds/a.yaml", &crd("Widget")), (A, &(reader.to_string() + &custom("Widget", "w")))],
    );
    assert_eq!(workspace.levels(), "app");
}

#[test]
fn built_in_kinds_are_judged_only_up_to_the_newest_known_kubernetes() {
    let plan = |version: &str, api_version, kind| {
        let workspace = Workspace::new();
        workspace.release("a", "", &[(A, &object(api_version, kind, "a", ""))]);
        let settings = format!("bundle {{ kubernetes = \"{version}\" }}\nrelease");
        workspace.edit("recipe.tier", "release", &settings).run("plan")
    };
    let (admission, policy) = ("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy");
    plan("1.35", admission, policy).ok().outputs(str![[r#"
default  1 release in 1 level  [HASH]
level-0  [HASH]
  a  a  [HASH]

"#]], str![[r#"
rendered a
warning: release `a` uses admissionregistration.k8s.io/v1/MutatingAdmissionPolicy, which Kubernetes 1.35.0 does not serve by default
 --> recipe.tier:2:1
  |
2 | release a {
  | ^^^^^^^^^
  |
  = note: it is in a/templates/a.yaml
  = help: a chart that picks it through Capabilities may pick another on the cluster
  = help: if the cluster serves it, write `bundle { cluster_apis = ["admissionregistration.k8s.io/v1/MutatingAdmissionPolicy"] }`

"#]]);
    plan("1.36", admission, policy).ok().never_says("does not serve");
    plan("1.99", "apps/v2", "Deployment").ok().outputs(str![[r#"
default  1 release in 1 level  [HASH]
level-0  [HASH]
  a  a  [HASH]

"#]], str![[r#"
rendered a
warning: release `a` uses apps/v2/Deployment, which Kubernetes 1.37, the newest that tierup knows, does not serve by default
 --> recipe.tier:2:1
  |
2 | release a {
  | ^^^^^^^^^
  |
  = note: it is in a/templates/a.yaml
  = help: a chart that picks it through Capabilities may pick another on the cluster
  = help: if the cluster serves it, write `bundle { cluster_apis = ["apps/v2/Deployment"] }`

"#]]);
    plan("1.99", "apps/v1", "Future").exits(1).outputs("", str![[r#"
rendered a
error: release `a` uses apps/v1/Future, which nothing serves up to Kubernetes 1.37, the newest that tierup knows
 --> recipe.tier:2:1
  |
2 | release a {
  | ^^^^^^^^^
  |
  = note: it is in a/templates/a.yaml
  = help: add the release whose chart brings its CRD
  = help: or, if an operator registers it, give that release `provides = ["apps/v1/Future"]`
  = help: or, if the cluster has it, write `bundle { cluster_apis = ["apps/v1/Future"] }`

"#]]);
}
