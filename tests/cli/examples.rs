//! The examples do what their comments say.

mod three_clusters;

use snapbox::str;

use crate::gitops::ends_the_same_under_each_controller;
use crate::install::installs_at_once;
use crate::support::{Cluster, Helm, Run, Workspace, repository};

pub fn copy(name: &str) -> Workspace {
    let workspace = Workspace::new();
    let examples = repository().join("examples");
    Run::of(workspace.program("cp").arg("-R").arg(examples.join(name).join(".")).arg(".")).ok();
    Run::of(workspace.program("cp").arg("-R").arg(examples.join("gpu-platform")).arg("..")).ok();
    Run::of(workspace.program("rm").args(["-rf", "bundle"])).ok();
    workspace.run("fmt --check").ok();
    workspace
}

fn example(name: &str) -> Workspace {
    let workspace = copy(name);
    workspace.build().never_says("warning");
    workspace
}

#[test]
fn the_quick_start_installs() {
    installs_at_once(&example("quick-start"), &Cluster::with_nodes(Helm::V3, ""));
}

#[test]
fn the_gpu_platform_shows_each_rule_and_installs() {
    let workspace = example("gpu-platform");
    let first = "basics monitoring-crds node-features scheduler-crds";
    assert_eq!(
        workspace.levels(),
        format!("{first} | certificates gpu-operator scheduler | monitoring | dashboards")
    );
    workspace.run("plan").ok().outputs(
        str![[r#"
default  9 releases in 4 levels  [HASH]
level-0  [HASH]
  basics           kube-system    [HASH]
  monitoring-crds  monitoring     [HASH]
  node-features    node-features  [HASH]
  scheduler-crds   scheduler      [HASH]
level-1  [HASH]
  certificates     certificates   [HASH]
    after monitoring-crds: uses Monitor (monitoring.example.com)
  gpu-operator     gpu-system     [HASH]
    after basics: uses Namespace gpu-system; uses PriorityClass gpu-critical
    after node-features: uses FeatureRule (features.example.com)
  scheduler        scheduler      [HASH]
    after certificates: its webhook would intercept that release's Deployment
    after gpu-operator: its webhook would intercept that release's Deployment
    after scheduler-crds: its CRDs are primed there
level-2  [HASH]
  monitoring       monitoring     [HASH]
    after certificates: uses Certificate (certificates.example.com)
    after monitoring-crds: its CRDs are primed there
level-3  [HASH]
  dashboards       dashboards     [HASH]
    after monitoring: puts objects in namespace monitoring

"#]],
        "",
    );
    let cluster = Cluster::with_nodes(Helm::V4, "");
    installs_at_once(&workspace, &cluster);
    ends_the_same_under_each_controller(&workspace, "recipe.tier", cluster, "");
}

#[test]
fn the_fleet_gives_each_cluster_its_own_values() {
    let workspace = example("fleet");
    for (target, gpus) in [("laptop", 8), ("staging", 8), ("prod-us", 64), ("prod-eu", 128)] {
        let run = workspace.helmfile(&format!("-f bundle/{target}/helmfile.yaml template")).ok();
        assert_eq!(
            run.prints(&[&format!("gpus: {gpus}\n")]).stdout.contains("kind: GpuPolicy\n"),
            target != "laptop"
        );
    }
}
