//! CRDs, hooks and namespaces that another tool or release has a part in are met without a fault.

use snapbox::str;

use crate::support::yaml::{config_map, crd, custom, hook, object};
use crate::support::{Cluster, Helm, Workspace};

fn description(cluster: &Cluster) -> serde_json::Value {
    let crd = cluster.get("crd widgets.widget.test");
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"].clone()
}

#[test]
fn managed_crds_are_taken_over_from_any_field_manager() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::start(helm));
        let version = |name| crd("Widget").replace("first", name);
        workspace.release("op", "crds = \"managed\"", &[("crds/a.yaml", &version("first"))]);
        for (by_kubectl, by_chart) in [("second", "third"), ("fourth", "fifth")] {
            cluster.send("apply --server-side --force-conflicts", &version(by_kubectl)).ok();
            workspace.write("charts/op/crds/a.yaml", version(by_chart)).build();
            cluster.apply(&workspace).ok();
            assert_eq!(description(&cluster), by_chart);
        }
    }
}

#[test]
fn a_release_that_helm_3_installed_gains_a_primer_under_helm_4() {
    let (workspace, mut cluster) = (Workspace::new(), Cluster::start(Helm::V3));
    workspace.release("op", "", &[("templates/a.yaml", &crd("Widget"))]).build();
    cluster.apply(&workspace).ok();
    workspace.write(
        "charts/op/templates/a.yaml",
        crd("Widget").replace("first", "second") + &custom("Widget", "w"),
    );
    workspace.run("diff --exit-code").exits(2).outputs(
        str![[r#"
plan
+ level-0.yaml, level-1.yaml
- helmfile.yaml

op  changed, level-0 -> level-1
+ after op-crds  (its CRDs are primed there)
~ chart changed  (recipe.tier:2)
~ CustomResourceDefinition widgets.widget.test
~   spec.versions[v1].schema.openAPIV3Schema.description: "first" -> "second"
+ Widget w

op-crds  added, chart op-crds 0.0.0, level-0
+ ConfigMap op/op-crds-tierup
+ CustomResourceDefinition widgets.widget.test  (in crds/)

bundle -> recipe.tier: 1 release added, 1 release changed; no hazards

"#]],
        str![[r#"
rendered op
rendered op
rendered op-crds

"#]],
    );
    workspace.build();
    cluster.helm = Helm::V4;
    cluster.apply(&workspace).ok();
    assert_eq!(description(&cluster), "second");
}

#[test]
fn a_crd_that_the_cluster_has_is_not_written_over() {
    let (workspace, cluster) = (Workspace::new(), Cluster::start(Helm::V4));
    cluster.send("apply --server-side", &crd("Widget").replace("first", "theirs")).ok();
    let files = [
        ("crds/a.yaml", &*(crd("Widget") + &crd("Gadget"))),
        ("templates/a.yaml", &custom("Widget", "w")),
    ];
    workspace
        .recipe("bundle { cluster_apis = [\"widget.test/v1/Widget\"] }\n")
        .release("app", "", &files);
    workspace.build().never_says("warning");
    cluster.apply(&workspace).ok();
    assert_eq!(description(&cluster), "theirs");
    cluster.kubectl("get crd gadgets.gadget.test").ok();

    // A primer would take it from its owner.
    workspace
        .write("charts/app/crds/a.yaml", "")
        .write("charts/app/templates/b.yaml", crd("Widget"));
    workspace.build().outputs(
        "level-0  changed  app: chart, crds\n",
        str![[r#"
rendered app
warning: release `app` renders the CRD of Widget, which `cluster_apis` says the cluster has
 --> recipe.tier:2:1
  |
2 | release app {
  | ^^^^^^^^^^^
  |
  = note: it is in app/templates/b.yaml; Helm refuses to adopt a CRD that another has installed
  = help: switch it off through the chart's values, or adopt it with `helmfile.takeOwnership = true`
  = help: if `app` is what installed it, take it out of `cluster_apis`
wrote 3 files and removed 1 in bundle

"#]],
    );
    assert_eq!(workspace.levels(), "app");
}

#[test]
fn releases_that_share_a_hook_take_turns() {
    let account = |name| object("v1", "ServiceAccount", name, "");
    let hooks = hook(&account("setup"), "pre-install") + &hook(&account("cleanup"), "pre-delete");
    let workspace = Workspace::new();
    for name in ["one", "two"] {
        let objects = hooks.clone() + &config_map(name, "a: b");
        workspace.release(name, "namespace = \"shared\"", &[("templates/a.yaml", &objects)]);
    }
    workspace.run("plan").ok().outputs(
        str![[r#"
default  2 releases in 1 level  [HASH]
level-0  [HASH]
  one  shared  [HASH]
  two  shared  [HASH]
    after one: shares a hook's ServiceAccount

"#]],
        str![[r#"
rendered one
rendered two

"#]],
    );
    workspace.build();
    for helm in Helm::BOTH {
        Cluster::start(helm).apply(&workspace).ok();
    }
    for name in ["one", "two"] {
        workspace.write(
            &format!("charts/{name}/templates/b.yaml"),
            hook(&super::claim("data", "1Gi"), "pre-install"),
        );
    }
    workspace.run("plan").exits(1).reports(&["both render PersistentVolumeClaim `data`"]);
}

#[test]
fn only_a_release_that_creates_a_namespace_is_waited_for() {
    let guest = object("v1", "ConfigMap", "guest", "  namespace: storage");
    let own = |name| config_map(name, "a: b");
    let workspace = Workspace::new();
    let fields = "namespace = \"storage\", helmfile.createNamespace = false";
    workspace.release("guest", "", &[("templates/a.yaml", &guest)]).release(
        "lodger",
        &format!("{fields}, needs = [\"guest\"]"),
        &[("templates/a.yaml", &own("a"))],
    );
    assert_eq!(workspace.levels(), "guest | lodger");
    workspace
        .release("host", "namespace = \"storage\"", &[("templates/a.yaml", &own("b"))])
        .release("tenant", fields, &[("templates/a.yaml", &own("c"))]);
    assert_eq!(workspace.levels(), "host | guest tenant | lodger");
}

#[test]
fn a_chart_that_demands_an_api_sees_it_in_template_and_diff() {
    let demand = "{{ if not (.Capabilities.APIVersions.Has \"widget.test/v1\") }}{{ fail \"no operator\" }}{{ end }}\n";
    let workspace = Workspace::new();
    workspace
        .release("op", "", &[("templates/a.yaml", &crd("Widget"))])
        .release(
            "app",
            "",
            &[("templates/a.yaml", &(demand.to_string() + &config_map("a", "a: b")))],
        )
        .build();
    workspace.helmfile("-f bundle/helmfile.yaml template").ok();
    for helm in Helm::BOTH {
        crate::install::installs_at_once(&workspace, &Cluster::with_nodes(helm, ""));
    }
}
