//! The guard, with the cluster as its baseline.

use snapbox::str;

use super::{Platform, on_both_helms};
use crate::support::Helm;

on_both_helms!(
    what_would_lose_data_stops_until_it_is_allowed,
    an_object_that_moves_is_followed_to_its_live_owner
);

fn what_would_lose_data_stops_until_it_is_allowed(platform: &Platform) {
    platform.with_volume().recipe(
        "release api from part { values.crds = [] }\nrelease db from part { values.objects = [] }",
    );
    platform.workspace.run("build -o old").ok();
    platform
        .edit("crds = []", "crds = widgets")
        .edit("objects = []", "objects = [claim]")
        .run("apply")
        .ok();
    let widget = |number| {
        format!(
            "---\n{{apiVersion: example.test/v1, kind: Widget, metadata: {{name: w{number}}}}}\n"
        )
    };
    platform.cluster.send("create", &String::from_iter((0..3).map(widget))).ok();

    // No bundle on disk knows that the cluster has moved on from this one.
    for dry_run in ["--dry-run", ""] {
        platform.run(&format!("apply old {dry_run}")).exits(3).outputs(str![[r#"
default  [HASH]  on context `test` ([HOST])
  upgrade    api  values
  upgrade    db   values

"#]], str![[r#"
error: crd-deleted: CustomResourceDefinition/widgets.example.test
 |
 = note: it leaves the manifest of `api`, so Helm deletes it with every object of its kind
 = note: this deletes CustomResourceDefinition/widgets.example.test and its 3 objects
 = help: run `kubectl --context test annotate customresourcedefinition.apiextensions.k8s.io/widgets.example.test helm.sh/resource-policy=keep`
 = help: if you mean it, apply with --allow crd-deleted:CustomResourceDefinition/widgets.example.test
error: data-deleted: PersistentVolumeClaim/db/data
 |
 = note: it leaves the manifest of `db`, so Helm deletes it, and with it maybe the volume's data
 = note: this deletes PersistentVolumeClaim/db/data and may delete its volume of 3Gi
 = help: run `kubectl --context test annotate persistentvolumeclaim/data --namespace db helm.sh/resource-policy=keep`
 = help: if you mean it, apply with --allow data-deleted:PersistentVolumeClaim/db/data
nothing was changed

"#]]);
    }
    platform
        .run("destroy --yes")
        .exits(3)
        .reports(&["and its 3 objects", "destroy with --allow crd-deleted"]);
    platform.recipe("release other from part {}");
    platform.run("apply --prune").exits(3).reports(&["and its 3 objects", "its volume of 3Gi"]);
    assert_eq!(platform.revisions(), "api:1 db:1");
    assert!(!platform.workspace.read("bundle/plan.json").contains("other"));

    platform
        .cluster
        .kubectl("annotate persistentvolumeclaim data -n db helm.sh/resource-policy=keep")
        .ok();
    platform.run("apply old").exits(3).never_says("data-deleted");
    platform
        .run("apply old --allow crd-deleted:widgets.example.test")
        .ok()
        .reports(&["warning: crd-deleted", "and its 3 objects"])
        .never_says("help:");
    assert!(platform.has("pvc data -n db") && !platform.has("crd widgets.example.test"));
}

fn an_object_that_moves_is_followed_to_its_live_owner(platform: &Platform) {
    let old = r#"release old from part { namespace = "db", values.objects = [claim, settings] }"#;
    platform.with_volume().recipe(old).run("apply").ok();
    platform
        .edit("release old", "release new")
        .run("apply")
        .exits(3)
        .reports(&["owner-changed: PersistentVolumeClaim/db/data"]);
    platform.edit("namespace =", "helmfile.takeOwnership = true, namespace =").run("apply").ok();
    // The manifest that Helm stored for `old` still has both.
    platform
        .run("apply --prune")
        .exits(3)
        .reports(&["PersistentVolumeClaim/db/data", "ConfigMap/db/settings"]);
    assert_eq!(platform.states(""), "new:current old:left-behind");
}

#[test]
fn it_stops_at_what_the_cluster_would_refuse_and_at_nothing_that_is_gone() {
    let platform = Platform::new(Helm::V4);
    let frozen = r#"{ apiVersion = "v1", kind = "ConfigMap", metadata.name = "frozen", immutable = true, data.a = "1" }"#;
    platform
        .with_volume()
        .recipe(&format!("release db from part {{ values.objects = [claim, {frozen}] }}"))
        .run("apply")
        .ok();
    platform.edit("[claim, ", "[").edit("data.a = \"1\"", "data.a = \"2\"");
    platform
        .run("apply")
        .exits(3)
        .reports(&["data-deleted", "immutable-field: ConfigMap/db/frozen"]);
    platform.cluster.kubectl("delete pvc/data configmap/frozen -n db").ok();
    platform.run("apply").ok().never_says("warning");

    // A hook of a new release would delete a claim that no release owns.
    platform
        .cluster
        .send(
            "create -n default",
            "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
        )
        .ok();
    let hook = r#"patches = [{ kind = "PersistentVolumeClaim", merge.metadata.annotations."helm.sh/hook" = "pre-install" }]"#;
    platform.recipe(&format!(
        "release hooked from part {{ namespace = \"default\", values.objects = [claim], {hook} }}"
    ));
    platform.run("apply").exits(3).reports(&["data-deleted: PersistentVolumeClaim/default/data"]);
}

#[test]
fn a_stateful_set_is_scaled_down_from_its_live_replicas() {
    let platform = Platform::new(Helm::V3);
    let set = |name: &str, replicas: &str| {
        format!(
            r#"{{ apiVersion = "apps/v1", kind = "StatefulSet", metadata.name = "{name}", spec = {{
              {replicas}
              selector.matchLabels.app = "{name}"
              persistentVolumeClaimRetentionPolicy.whenScaled = "Delete"
              template = {{ metadata.labels.app = "{name}", spec.containers = [{{ name = "main", image = "db" }}] }}
              volumeClaimTemplates = [{{ metadata.name = "data", spec = claim.spec }}]
            }} }}"#
        )
    };
    let sets = [set("fixed", "replicas = 1"), set("autoscaled", "")].join(", ");
    platform.recipe(&format!("release db from part {{ wait = false, values.objects = [{sets}] }}"));
    platform.run("apply").ok();
    platform.cluster.kubectl("scale statefulset fixed autoscaled -n db --replicas 3").ok();
    let refuses = |arguments| {
        let run = platform.run(arguments).exits(3);
        run.reports(&["data-deleted: StatefulSet/db/fixed"]).never_says("autoscaled");
    };
    refuses("apply --all");
    platform.edit("replicas = 1", "replicas = 2");
    refuses("apply");
    platform.edit("replicas = 2", "replicas = 3").run("apply").ok();
}
