//! Changes that neither delete nor fail, but do less than they seem to.

use snapbox::str;

use super::{assert_hazards, describe, living, sync};
use crate::diff::built;
use crate::support::yaml::{config_map, crd};
use crate::support::{Cluster, Helm, Workspace};

#[test]
fn helm_applies_a_changed_crds_folder_only_once_it_is_managed() {
    let (workspace, cluster) = (Workspace::new(), Cluster::start(Helm::V4));
    let description = || {
        let crd = cluster.get("crd widgets.widget.test");
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"].clone()
    };
    let next = crd("Widget").replace("first", "second") + &crd("Gadget");
    describe(&workspace, &[("app", "", "crds", crd("Widget"))]);
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();

    describe(&workspace, &[("app", "", "crds", next.clone())]);
    assert_hazards(&workspace, &["crd-not-upgraded app"]);
    workspace.run("diff --exit-code").exits(2).outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed
~ chart changed  (recipe.tier:2)
~ CustomResourceDefinition widgets.widget.test  (in crds/)
~   spec.versions[v1].schema.openAPIV3Schema.description: "first" -> "second"
+ CustomResourceDefinition gadgets.gadget.test  (in crds/)

! crd-not-upgraded, release app
    CustomResourceDefinition/widgets.widget.test
  effect: it changes in `crds/`, which Helm reads only at install, so Helm will not apply the change
  safe way: set `crds = "managed"` on `app`

! crd-not-upgraded, release app
    CustomResourceDefinition/gadgets.gadget.test
  effect: it is new in `crds/`, which Helm reads only at install, so it will not be created
  safe way: set `crds = "managed"` on `app`

bundle -> recipe.tier: 1 release changed; 2 hazards

"#]],
        "rendered app\n",
    );
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();
    assert_eq!(
        (description(), living(&cluster, &["crd/gadgets.gadget.test"])),
        ("first".into(), vec![])
    );

    for fields in ["crds = \"managed\"", ""] {
        describe(&workspace, &[("app", fields, "crds", next.clone())]);
        assert_hazards(&workspace, &[]);
        workspace.build();
        sync(&cluster, &workspace, &[]).ok();
        assert_eq!(
            (description(), living(&cluster, &["crd/gadgets.gadget.test"]).len()),
            ("second".into(), 1)
        );
    }
}

#[test]
fn a_removed_or_relocated_release_is_left_behind_and_a_renamed_block_is_not() {
    let workspace = built(&(crd("Widget") + &config_map("a", "a: b")), "");
    workspace.edit(
        "recipe.tier",
        "release app {",
        "release main { name = \"app\", namespace = \"app\"",
    );
    assert_hazards(&workspace, &[]);
    workspace.run("diff").outputs(
        str![[r#"
plan
~ helmfile.yaml

main  changed, was named app

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        "",
    );
    workspace.build();

    workspace.recipe("bundle { kube_context = \"a b\" }\nrelease other { chart = \"./charts/other\", namespace = \"new\" }");
    assert_hazards(&workspace, &["release-left-behind main", "release-left-behind other"]);
    workspace.run("diff --exit-code").exits(2).outputs(str![[r#"
plan
+ bundle.kube_context: "a b"
~ helmfile.yaml

main  removed, chart app 1.0.0

other  changed
~ namespace: "other" -> "new"  (recipe.tier:2)
+ ConfigMap new/other
- ConfigMap other/other

! release-left-behind, release main
    app/app
  effect: the bundle no longer has this Helm release, so it stays behind on the cluster
  safe way: do not uninstall it, since Helm would delete CustomResourceDefinition/widgets.widget.test; to remove all else, and Helm's record of it, run `kubectl delete --namespace app --ignore-not-found configmap/a`, then `kubectl delete --namespace app --ignore-not-found secret --selector owner=helm,name=app`

! release-left-behind, release other
    other/other
  effect: the bundle no longer has this Helm release, so it stays behind on the cluster
  safe way: to remove it, run `helm uninstall other --namespace other`

bundle -> recipe.tier: 1 release changed, 1 release removed; 2 hazards

"#]], str![[r#"
rendered main
rendered other

"#]]);
    workspace.build();
}
