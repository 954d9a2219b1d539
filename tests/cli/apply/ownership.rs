//! The right cluster, and the right bundle on it.

use super::Platform;
use crate::support::{Cluster, Helm, Run};

#[test]
fn two_bundles_on_one_cluster_leave_each_other_alone() {
    let platform = Platform::new(Helm::V4);
    platform.recipe("release ours from part {}").run("apply").ok();
    platform.helm("install by-hand common/part").ok();
    platform
        .recipe("release theirs from part {}")
        .edit("\"shop\"", "\"bank\"")
        .run("apply --prune")
        .ok();
    assert_eq!(platform.states(""), "theirs:current");

    platform.edit("release theirs", "release ours from part {}\nrelease theirs");
    platform.run("apply").exits(1).reports(&["ours/ours belongs to bundle `shop`"]);
    platform.run("destroy --yes").ok().reports(&["left to another bundle: ours"]);
    assert_eq!(platform.revisions(), "by-hand:1 ours:1");
    platform.run("apply --take-over").ok();
    assert_eq!(
        (platform.states(""), platform.revisions()),
        ("ours:current theirs:current".into(), "by-hand:1 ours:1 theirs:1".into())
    );

    platform
        .edit("name = \"bank\"", "")
        .run("apply --prune --take-over")
        .exits(1)
        .reports(&["it has no name"]);
}

#[test]
fn each_target_reaches_its_own_cluster() {
    let (platform, second) = (Platform::new(Helm::V4), Cluster::start(Helm::V4));
    let renamed = std::fs::read_to_string(second.kubeconfig())
        .unwrap()
        .replace("test", "second")
        .replace("admin", "root");
    platform.workspace.write("second", renamed);
    let run = |arguments: &str| {
        let files = format!("absent:{}:second", platform.cluster.kubeconfig().display());
        Run::of(
            platform.command(arguments).env("KUBECONFIG", files).env("HELM_KUBECONTEXT", "second"),
        )
    };
    let releases_of_second =
        || Run::of(second.program("helm").args(["list", "-A", "-q"])).ok().stdout;
    platform.recipe(
        r#"release app from part {}
        target dev { release agent from part { helmfile.kubeContext = "second" } }
        target prod { bundle { kube_context = "second" } }
        target staging {}"#,
    );
    for command in ["status", "apply", "destroy --yes"] {
        run(command).exits(1).reports(&["several targets: dev, prod, staging", "`-t`"]);
    }
    run("apply -t dev").ok().prints(&["on context `test`", "and context `second`"]);
    assert_eq!((platform.revisions(), releases_of_second()), ("app:1".into(), "agent\n".into()));

    run("apply -t staging -t prod")
        .exits(1)
        .reports(&["holds target `dev` of this bundle, not `staging`"]);
    run("destroy --yes -t staging").exits(1);
    assert_eq!(releases_of_second(), "agent\n");
    run("apply -t prod --prune --context test").ok().reports(&["`--context` does not count"]);
    assert_eq!(releases_of_second(), "agent\napp\n");
    run("apply bundle/dev --context second").exits(1).reports(&["holds target `prod`"]);
    run("status bundle -t prod -t dev --exit-code").ok();

    run("apply -t staging --take-over").ok();
    run("status -t staging --exit-code").ok();
    assert_eq!(platform.revisions(), "app:1");
}
