//! Releases go in the reverse of their order.

use crate::support::yaml::{config_map, crd, custom, object};
use crate::support::{Cluster, Helm, Workspace};

const SYNC: &str = "-f bundle/helmfile.yaml sync";

#[test]
fn users_are_uninstalled_before_their_providers_with_no_declared_need() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::start(helm));
        workspace
            .release("base", "", &[("templates/a.yaml", &crd("Widget"))])
            .release(
                "middle",
                "",
                &[("templates/a.yaml", &(crd("Gadget") + &custom("Widget", "w")))],
            )
            .release("top", "", &[("templates/a.yaml", &custom("Gadget", "g"))])
            .release("stays", "", &[("templates/a.yaml", &config_map("a", "a: b"))])
            .build();
        cluster.helmfile(&workspace, SYNC).ok();
        let amend = "for name in [\"base\", \"middle\", \"top\"] { amend \"${name}\" { helmfile.installed = false } }";
        workspace.recipe(&(workspace.read("recipe.tier") + amend));
        workspace.run("diff").ok().never_says("api-removed");
        workspace.run("build --allow crd-deleted").ok();
        let log = cluster.apply(&workspace).ok().stderr;
        let deleted = log.lines().filter_map(|line| line.strip_prefix("Deleting "));
        assert_eq!(Vec::from_iter(deleted), ["top", "middle", "base"]);
    }
}

#[test]
fn destroy_leaves_an_operator_until_its_objects_are_finalized() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::start(helm));
        let widget = object("widget.test/v1", "Widget", "w", "  finalizers: [widget.test/clean]");
        let operator = config_map("operator", "a: b");
        workspace
            .release("op", "", &[("crds/a.yaml", &crd("Widget")), ("templates/a.yaml", &operator)])
            .release("app", "timeout = 2", &[("templates/a.yaml", &widget)])
            .build();
        cluster.helmfile(&workspace, SYNC).ok();
        // Nothing removes the finalizer, so the wait runs out.
        cluster.helmfile(&workspace, "-f bundle/helmfile.yaml destroy").exits(1);
        cluster.kubectl("get configmap operator -n op").ok();
        cluster
            .kubectl("patch widget w -n app --type merge -p {\"metadata\":{\"finalizers\":null}}")
            .ok();
        cluster.helmfile(&workspace, "-f bundle/helmfile.yaml destroy").ok();
        cluster.kubectl("get configmap operator -n op").exits(1);
    }
}
