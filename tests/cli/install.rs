//! Each planning rule, proved on an empty cluster with both Helms.

use snapbox::str;

use crate::support::yaml::{config_map, crd, custom, guarded, hook, object, webhook};
use crate::support::{Cluster, Helm, Workspace};

/// The diff passes on the empty cluster, one apply creates every object, and nothing is left to do.
#[track_caller]
pub fn installs_at_once(workspace: &Workspace, cluster: &Cluster) {
    cluster.diff(workspace).exits(2);
    cluster.install(workspace);
    let rendered = workspace.run("render").ok().stdout;
    let mut by_namespace = std::collections::BTreeMap::<&str, String>::new();
    for document in rendered.split("---\n# Source: ").skip(1) {
        let namespace = document.split_once("# Release: ").unwrap().1.split_once('/').unwrap().0;
        by_namespace.entry(namespace).or_default().extend(["---\n# ", document]);
    }
    assert!(!by_namespace.is_empty());
    for (namespace, manifests) in by_namespace {
        // Unlike `--namespace`, a context's own lets objects name another.
        cluster.kubectl(&format!("config set-context --current --namespace {namespace}")).ok();
        cluster.send("get", &manifests).ok();
    }
    cluster.kubectl("config set-context --current --namespace default").ok();
    cluster.diff(workspace).exits(0);
}

fn installs_on_both_helms(workspace: &Workspace, then: impl Fn(&Cluster)) {
    workspace.build();
    for helm in Helm::BOTH {
        let cluster = Cluster::with_nodes(helm, "");
        installs_at_once(workspace, &cluster);
        then(&cluster);
    }
}

fn kinds_and_guards() -> Workspace {
    let workspace = Workspace::new();
    let flag = "monitored: \"{{ .Capabilities.APIVersions.Has \"monitor.test/v1\" }}\"";
    let list = "apiVersion: v1\nkind: List\nitems:\n  - {apiVersion: widget.test/v1, kind: Widget, metadata: {name: listed}}\n";
    workspace
        .release("monitors", "", &[("crds/crd.yaml", &crd("Monitor"))])
        .release(
            "widgets",
            "",
            &[
                ("templates/crds/crd.yaml", &crd("Widget")),
                (
                    "templates/monitor.yaml",
                    &guarded("monitor.test/v1/Monitor", &custom("Monitor", "m")),
                ),
            ],
        )
        .release("app", "", &[("templates/list.yaml", list)])
        .release("flagged", "", &[("templates/config.yaml", &config_map("flags", flag))]);
    workspace
}

#[test]
fn users_of_a_kind_follow_its_provider() {
    let workspace = kinds_and_guards();
    assert_eq!(workspace.levels(), "monitors | flagged widgets | app");
    installs_on_both_helms(&workspace, |cluster| {
        assert_eq!(cluster.get("configmap flags -n flagged")["data"]["monitored"], "true");
    });
}

#[test]
fn the_crd_split_layout_installs_too() {
    let workspace = kinds_and_guards();
    workspace.edit("recipe.tier", "release", "bundle { layout = \"crd-split\" }\nrelease");
    installs_on_both_helms(&workspace, |_| {});
    assert!(workspace.read("bundle/crds.yaml").contains("needs:\n      - monitors/monitors"));
    assert!(!workspace.read("bundle/releases.yaml").contains("needs:"));
}

#[test]
fn the_same_releases_fail_as_one_helmfile_with_needs() {
    let workspace = kinds_and_guards();
    workspace.write(
        "control.yaml",
        "helmDefaults: {wait: true, skipDeps: true}
releases:
  - {name: monitors, namespace: monitors, chart: ./charts/monitors}
  - {name: widgets, namespace: widgets, chart: ./charts/widgets, needs: [monitors/monitors]}
  - {name: flagged, namespace: flagged, chart: ./charts/flagged, needs: [monitors/monitors]}
  - {name: app, namespace: app, chart: ./charts/app, needs: [widgets/widgets]}
",
    );
    for helm in Helm::BOTH {
        let cluster = Cluster::with_nodes(helm, "");
        cluster
            .helmfile(&workspace, "-f control.yaml apply")
            .exits(1)
            .reports(&["no matches for kind"]);
        assert_eq!(cluster.get("crds")["items"], serde_json::json!([]));
    }
}

#[test]
fn namespaces_and_classes_come_before_their_users() {
    let workspace = Workspace::new();
    let namespace = object("v1", "Namespace", "shared", "  labels: {tier: gold}");
    let classes = object("scheduling.k8s.io/v1", "PriorityClass", "urgent", "value: 9")
        + &object("node.k8s.io/v1", "RuntimeClass", "gpu", "handler: gpu");
    // A pod, since the API server refuses one whose classes do not exist.
    let pod = "spec: {priorityClassName: urgent, runtimeClassName: gpu, containers: [{name: a, image: a}]}";
    let guest = object("v1", "ConfigMap", "guest", "  namespace: host");
    workspace
        .release("base", "", &[("templates/all.yaml", &(namespace + &classes))])
        .release(
            "tenant",
            "namespace = \"shared\"",
            &[("templates/a.yaml", &config_map("a", "a: b"))],
        )
        .release("host", "wait = false", &[("templates/a.yaml", &object("v1", "Pod", "a", pod))])
        .release("guest", "", &[("templates/a.yaml", &guest)])
        .release(
            "lodger",
            "namespace = \"host\"\nneeds = [\"tenant\"]",
            &[("templates/a.yaml", &config_map("l", "a: b"))],
        );
    assert_eq!(workspace.levels(), "base | host tenant | guest lodger");
    installs_on_both_helms(&workspace, |cluster| {
        assert_eq!(cluster.get("namespace shared")["metadata"]["labels"]["tier"], "gold");
    });
}

#[test]
fn a_chart_may_use_its_own_crds_wherever_they_are() {
    let workspace = Workspace::new();
    let pair = |kind| [crd(kind), custom(kind, "own")];
    let ([folder, a], [late, b], [plain, c]) = (pair("Folder"), pair("Late"), pair("Plain"));
    let ([nested, d], [shown, e]) = (pair("Nested"), pair("Shown"));
    workspace
        .release("folder", "", &[("crds/crd.yaml", &folder), ("templates/use.yaml", &a)])
        .release(
            "late",
            "",
            &[("templates/crd.yaml", &late), ("templates/use.yaml", &hook(&b, "post-install"))],
        )
        .release(
            "plain",
            "",
            &[
                ("templates/all.yaml", &(plain + &c)),
                ("templates/crd.yaml", &shown),
                ("templates/use.yaml", &guarded("shown.test/v1", &e)),
            ],
        )
        .release("nested", "", &[("templates/use.yaml", &hook(&d, "pre-install"))])
        .chart("nested/charts/crds", &[("templates/crd.yaml", &nested)]);
    assert_eq!(workspace.levels(), "folder late nested-crds plain-crds | nested plain");
    installs_on_both_helms(&workspace, |_| {});
}

#[test]
fn one_companion_may_both_prime_and_manage() {
    let workspace = Workspace::new();
    let uses = crd("Primed") + &custom("Primed", "a") + &custom("Managed", "b");
    workspace.release(
        "app",
        "crds = \"managed\"",
        &[("crds/a.yaml", &crd("Managed")), ("templates/a.yaml", &uses)],
    );
    assert_eq!(workspace.levels(), "app-crds | app");
    installs_on_both_helms(&workspace, |_| {});
}

#[test]
fn a_chart_that_uses_a_crd_from_its_own_hook_installs_on_helm_4() {
    let workspace = Workspace::new();
    let objects = hook(&crd("Widget"), "pre-install") + &custom("Widget", "w");
    workspace
        .release("app", "", &[("templates/a.yaml", &objects)])
        .build()
        .outputs(str![[r#"
level-0  added    app-crds
level-1  added    app

"#]], str![[r#"
rendered app
warning: release `app` installs on Helm 4 only
 --> recipe.tier:1:1
  |
1 | release app {
  | ^^^^^^^^^^^
  |
  = note: it uses the CRD `widgets.widget.test`, which it brings as a hook
note: no earlier bundle in bundle, so nothing was checked for deletion; if a cluster runs one, see `tierup diff REVISION`
wrote 9 files in bundle

"#]]);
    installs_at_once(&workspace, &Cluster::with_nodes(Helm::V4, ""));
}

#[test]
fn a_primed_chart_upgrades_its_crds_gains_new_ones_and_is_destroyed() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::with_nodes(helm, ""));
        workspace.release(
            "app",
            "",
            &[("templates/a.yaml", &(crd("Widget") + &custom("Widget", "w")))],
        );
        workspace.build();
        cluster.apply(&workspace).ok();

        workspace.edit("charts/app/templates/a.yaml", "first", "second");
        workspace
            .write("charts/app/templates/b.yaml", crd("Gadget") + &custom("Gadget", "g"))
            .build();
        cluster.apply(&workspace).ok();
        let schema = &cluster.get("crd widgets.widget.test")["spec"]["versions"][0]["schema"];
        assert_eq!(schema["openAPIV3Schema"]["description"], "second");
        cluster.kubectl("get widget/w gadget/g -n app").ok();
        cluster.diff(&workspace).exits(0);

        cluster.helmfile(&workspace, "-f bundle/helmfile.yaml destroy").ok();
        assert_eq!(cluster.get("secrets -A -l owner=helm")["items"], serde_json::json!([]));
    }
}

#[test]
fn a_cycle_is_broken_where_no_webhook_guards_the_crd() {
    let workspace = Workspace::new();
    let only_later = "objectSelector: {matchExpressions: [{key: later, operator: Exists}]}";
    workspace
        .release(
            "certs",
            "",
            &[(
                "templates/all.yaml",
                &(crd("Cert")
                    + &custom("Monitor", "m")
                    + &webhook("certs", "cert.test", "certs", "failurePolicy: Ignore")),
            )],
        )
        .release(
            "monitoring",
            "",
            &[
                ("crds/crd.yaml", &crd("Monitor")),
                (
                    "templates/all.yaml",
                    &(custom("Cert", "c")
                        + &webhook("monitoring", "monitor.test", "monitors", only_later)),
                ),
            ],
        );
    assert_eq!(workspace.levels(), "monitoring-crds | certs | monitoring");
    installs_on_both_helms(&workspace, |_| {});
}

#[test]
fn a_webhook_waits_for_the_siblings_that_it_would_intercept() {
    let workspace = Workspace::new();
    let account = |name| object("v1", "ServiceAccount", name, "");
    workspace
        .release(
            "admission",
            "",
            &[("templates/a.yaml", &webhook("admission", "", "serviceaccounts", ""))],
        )
        .release("app", "", &[("templates/a.yaml", &account("app"))])
        .release("other", "", &[("templates/a.yaml", &config_map("other", "a: b"))]);
    assert_eq!(workspace.levels(), "admission app other");
    installs_on_both_helms(&workspace, |cluster| {
        cluster.send("create", &account("late")).exits(1).reports(&["failed calling webhook"]);
    });
    assert!(
        workspace
            .read("bundle/helmfile.yaml")
            .contains("    needs:\n      - app/app\n  - name: app")
    );
}

#[test]
fn a_kind_that_an_operator_registers_orders_its_users() {
    let workspace = Workspace::new();
    // This hook plays the operator.
    let operator = r#"provides = ["widget.test/v1/Widget"]
  helmfile.hooks = [{ events = ["postsync"], command = "sh", args = ["-c", "kubectl apply -f ../crd.yaml && kubectl wait --for condition=Established -f ../crd.yaml"] }]"#;
    workspace
        .write("crd.yaml", crd("Widget"))
        .release("operator", operator, &[("templates/a.yaml", &config_map("a", "a: b"))])
        .release("app", "", &[("templates/a.yaml", &custom("Widget", "w"))]);
    assert_eq!(workspace.levels(), "operator | app");
    installs_on_both_helms(&workspace, |_| {});
}

#[test]
fn two_charts_may_bring_one_crd_and_manifests_may_use_it() {
    let workspace = Workspace::new();
    let text = "text: \"{{ .Values.x }} <no value> ref+echo://x\"";
    workspace
        .write("objects.yaml", custom("Widget", "plain") + &config_map("verbatim", text))
        .recipe("release extras { manifests = [\"objects.yaml\"] }\n")
        .release("original", "", &[("crds/crd.yaml", &crd("Widget"))])
        .release("bundler", "", &[("templates/a.yaml", &custom("Widget", "w"))])
        .chart("bundler/charts/original", &[("crds/crd.yaml", &crd("Widget"))]);
    assert_eq!(workspace.levels(), "original | bundler extras");
    installs_on_both_helms(&workspace, |cluster| {
        let data = &cluster.get("configmap verbatim -n extras")["data"];
        assert_eq!(data["text"], "{{ .Values.x }} <no value> ref+echo://x");
    });
}
