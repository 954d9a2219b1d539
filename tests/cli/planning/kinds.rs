//! Which kinds the cluster and the bundle serve, and what is said of the others.

use snapbox::str;

use super::A;
use crate::support::Workspace;
use crate::support::yaml::{config_map, crd, custom, deployment, object};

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
