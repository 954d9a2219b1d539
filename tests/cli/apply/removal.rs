//! `--prune`, `installed = false` and `destroy`.

use super::{Platform, finish, on_both_helms, wait_until};
use crate::support::Helm;

on_both_helms!(
    prune_goes_last_unless_a_release_takes_its_objects,
    an_operator_outlives_the_finalizers_of_its_objects
);

fn prune_goes_last_unless_a_release_takes_its_objects(platform: &Platform) {
    platform.recipe(
        r#"release api from part { values.crds = widgets }
        release user from part { values.objects = [widget] }
        release old from part { namespace = "shop", values.objects = [settings] }
        release off from part {}"#,
    );
    platform.run("apply").ok();
    platform.recipe(
        r#"release user from part { values.objects = [] }
        release new from part { namespace = "shop", values.objects = [settings] }
        release off from part { helmfile.installed = false }"#,
    );
    assert_eq!(
        platform.states(""),
        "api:left-behind new:missing off:changed old:left-behind user:changed"
    );
    platform.run("apply --prune --allow crd-deleted").ok();
    assert_eq!(platform.revisions(), "new:1 user:2");
    assert!(platform.has("configmap settings -n shop"));
    platform.run("status --exit-code").ok();

    platform
        .edit("release user", "release other")
        .run("apply")
        .ok()
        .reports(&["left behind, until `--prune`: user"]);
    platform.workspace.run("build --only new -o part").ok();
    platform.run("apply part --prune").exits(1).reports(&["built with `--only`"]);
    platform.run("destroy").exits(1).reports(&["pass `--yes`"]);
    platform.run("destroy --yes --dry-run").ok().prints(&["uninstall  user"]);
    platform.run("destroy part --yes").ok();
    assert_eq!(platform.revisions(), "other:1 user:2");
    platform.run("destroy --yes").ok();
    platform.run("destroy --yes").ok().prints(&["nothing is installed"]);
}

fn an_operator_outlives_the_finalizers_of_its_objects(platform: &Platform) {
    let held = |name| {
        format!(
            r#"{{ apiVersion = "example.test/v1", kind = "Widget", metadata = {{ name = "{name}", finalizers = ["example.test/hold"] }} }}"#
        )
    };
    let role = r#"{ apiVersion = "rbac.authorization.k8s.io/v1", kind = "ClusterRole", metadata.name = "operator"
        rules = [{ apiGroups = ["example.test"], resources = ["widgets"], verbs = ["watch"] }] }"#;
    platform.recipe(&format!(
        r#"release api from part {{ values.crds = widgets }}
        release operator from web {{ values.objects = [{role}, {}], timeout = 90 }}
        release user from part {{ namespace = "shop", wait = false, values.objects = [{}] }}"#,
        held("own"),
        held("users"),
    ));
    assert_eq!(platform.workspace.levels(), "api | operator user");
    platform.run("apply").ok();
    let destroy = platform.spawn("destroy --yes --allow crd-deleted");
    for name in ["users", "own"] {
        let widget = format!("widget {name} -n shop");
        wait_until("it is being deleted", || {
            !platform.cluster.get(&widget)["metadata"]["deletionTimestamp"].is_null()
        });
        std::thread::sleep(std::time::Duration::from_secs(2));
        assert!(platform.has("deployment operator -n shop"));
        platform
            .cluster
            .kubectl(&format!(
                "patch {widget} --type merge -p {{\"metadata\":{{\"finalizers\":null}}}}"
            ))
            .ok();
    }
    finish(destroy).ok().reports(&["operator  waits for Widget own: finalizer example.test/hold"]);
    assert_eq!(platform.revisions(), "");
}

#[test]
fn nothing_is_deleted_ahead_of_a_preuninstall_hook() {
    let platform = Platform::new(Helm::V4);
    platform.recipe(
        r#"release api from part { values.crds = widgets }
        release operator from web {
          values.objects = [
            { apiVersion = "rbac.authorization.k8s.io/v1", kind = "ClusterRole", metadata.name = "operator"
              rules = [{ apiGroups = ["example.test"], resources = ["widgets"], verbs = ["watch"] }] },
            { apiVersion = "example.test/v1", kind = "Widget", metadata = { name = "own", finalizers = ["example.test/hold"] } },
          ]
          helmfile.hooks = [{ events = ["preuninstall"], command = "sh", args = ["-c", "echo the backup failed >&2; exit 1"] }]
        }"#,
    );
    platform.run("apply").ok();
    platform.run("destroy --yes --allow crd-deleted").exits(1).reports(&["the backup failed"]);
    assert!(platform.cluster.get("widget own -n shop")["metadata"]["deletionTimestamp"].is_null());

    platform.helm("install other common/part --namespace shop").ok();
    platform.recipe("release other from web {}");
    platform.run("destroy --dry-run").exits(3).prints(&["installed without tierup"]);
}

#[test]
fn an_object_that_comes_back_during_an_uninstall_is_deleted_or_named() {
    let platform = Platform::new(Helm::V4);
    platform.recipe(
        r#"release queue from web { timeout = 90, values.objects = [
          settings,
          { apiVersion = "rbac.authorization.k8s.io/v1", kind = "ClusterRole", metadata.name = "queue-admin" },
          { apiVersion = "batch/v1", kind = "Job", metadata = { name = "last", annotations."helm.sh/hook" = "pre-delete" }
            spec.template.spec = { restartPolicy = "Never", containers = [{ name = "main", image = "job", envFrom = needs_db }] } },
        ] }"#,
    );
    platform.run("apply").ok();
    // The race cannot be timed, so its result is put in place while the hook holds Helm back.
    let cluster = &platform.cluster;
    cluster.kubectl("delete clusterrole/queue-admin configmap/settings -n shop").ok();
    cluster.kubectl("create configmap settings -n shop").ok();
    cluster
        .send(
            "apply --server-side --field-manager clusterrole-aggregation-controller",
            "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: queue-admin}, rules: []}",
        )
        .ok();
    let destroy = platform.spawn("destroy --yes");
    wait_until("the role is gone", || !platform.has("clusterrole queue-admin"));
    cluster.kubectl("create secret generic db -n shop").ok();
    finish(destroy).ok().reports(&["ConfigMap settings: something has created it again"]);
}
