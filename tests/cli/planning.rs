//! The order, and what is refused, without a cluster.

mod capabilities;
mod conflicts;
mod crds;
mod guards;
mod kinds;
mod shortcuts;
mod upgrades;

use snapbox::str;

use crate::support::Workspace;
use crate::support::yaml::{claim, crd, custom, deployment, object, webhook};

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
