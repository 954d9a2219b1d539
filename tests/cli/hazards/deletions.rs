//! What is said to be deleted is, and a build stops at it until it is allowed or made safe.

use snapbox::str;

use super::{TAKE, assert_hazards, claim, describe, kept, living, sync, template};
use crate::diff::built;
use crate::support::yaml::{config_map, crd, custom, object};
use crate::support::{Cluster, Helm, Workspace};

fn build_anyway(workspace: &Workspace) {
    workspace.run("build --allow crd-deleted --allow data-deleted --allow owner-changed").ok();
}

fn deletions(helm: Helm) {
    let (workspace, cluster) = (Workspace::with(helm), Cluster::start(helm));
    let data = |name| claim(name, "1Gi") + &object("v1", "Namespace", name, "");
    let kept_data = kept(&claim("safe", "1Gi")) + &kept(&object("v1", "Namespace", "safe", ""));
    describe(
        &workspace,
        &[
            template("lost", crd("Lost") + &data("lost")),
            template("safe", kept(&crd("Kept")) + &kept_data),
            template("moved", crd("Moved")),
            template("managed", crd("Managed")),
            template("uninstalled", crd("Uninstalled") + &kept(&crd("Spared"))),
            template("removed", crd("Removed")),
            template("giver", crd("Given")),
            template("careful", crd("Handed")),
        ],
    );
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();
    let kinds =
        ["Lost", "Kept", "Moved", "Managed", "Uninstalled", "Spared", "Removed", "Given", "Handed"];
    cluster.send("create", &kinds.map(|kind| custom(kind, "mine")).concat()).ok();

    describe(
        &workspace,
        &[
            template("lost", ""),
            template("safe", ""),
            ("moved", "", "crds", crd("Moved")),
            ("managed", "crds = \"managed\"", "crds", crd("Managed")),
            ("uninstalled", "helmfile.installed = false", "templates", String::new()),
            ("giver", "needs = [\"taker\"]", "templates", String::new()),
            ("taker", TAKE, "templates", crd("Given")),
            ("careful", "needs = [\"heir\"]", "templates", String::new()),
            ("heir", TAKE, "templates", kept(&crd("Handed"))),
        ],
    );
    assert_hazards(
        &workspace,
        &[
            "crd-deleted lost",
            "data-deleted lost",
            "crd-deleted moved",
            "crd-deleted uninstalled",
            "owner-changed taker",
            "release-left-behind removed",
        ],
    );
    workspace
        .run("diff")
        .prints(&["set `crds = \"managed\"` on `moved`"])
        .never_says("Definition/spareds");
    build_anyway(&workspace);
    sync(&cluster, &workspace, &[]).ok();
    let crds = kinds.map(|kind| format!("crd/{0}s.{0}.test", kind.to_lowercase()));
    let survivors = ["kepts", "manageds", "spareds", "removeds", "handeds"];
    let names = living(&cluster, &crds.each_ref().map(String::as_str));
    assert_eq!(
        Vec::from_iter(names.iter().map(|it| it[4..].split('.').next().unwrap())),
        survivors
    );
    cluster.kubectl(&format!("get {} mine", survivors.join(","))).ok();
    assert_eq!(
        living(&cluster, &["pvc/lost", "ns/lost", "pvc/safe", "ns/safe"]),
        ["pvc/safe", "ns/safe"]
    );
}

#[test]
fn what_is_said_to_be_deleted_is_on_helm_3() {
    deletions(Helm::V3);
}

#[test]
fn what_is_said_to_be_deleted_is_on_helm_4() {
    deletions(Helm::V4);
}

#[test]
fn a_build_that_would_delete_stops_until_it_is_allowed() {
    let template = format!(
        "{{{{ if .Values.all }}}}\n{}{}{{{{ end }}}}\n",
        crd("Widget"),
        claim("data", "1Gi")
    );
    let workspace = built(&(template + &config_map("a", "a: b")), "values.all = true");
    workspace.edit("recipe.tier", "true", "false").run("diff --exit-code").exits(3);
    let before = workspace.tree("");
    workspace.helm_calls();
    let allow = [
        "--allow crd-deleted:CustomResourceDefinition/widgets.widget.test",
        "--allow data-deleted:PersistentVolumeClaim/app/data",
    ];
    workspace
        .run("build")
        .exits(3)
        .reports(&allow)
        .outputs("", str![[r#"
error: crd-deleted: CustomResourceDefinition/widgets.widget.test
 |
 = note: it leaves the manifest of `app`, so Helm deletes it with every object of its kind
 = help: first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add `patches = [{ kind = "CustomResourceDefinition", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `app`, and apply that; then make this change, without that patch
 = help: if you mean it, build with --allow crd-deleted:CustomResourceDefinition/widgets.widget.test
error: data-deleted: PersistentVolumeClaim/app/data
 |
 = note: it leaves the manifest of `app`, so Helm deletes it, and with it maybe the volume's data
 = help: first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add `patches = [{ kind = "PersistentVolumeClaim", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `app`, and apply that; then make this change, without that patch
 = help: if you mean it, build with --allow data-deleted:PersistentVolumeClaim/app/data
nothing was written

"#]]);
    workspace.run("build --force").exits(3);
    workspace.run("build --check").exits(2).reports(&allow);
    workspace
        .run("build --allow crd-deleted --allow data-deleted:other")
        .exits(3)
        .never_says(allow[0]);
    workspace.run("build --allow crd-delete").exits(1).outputs("", str![[r#"
error: invalid value 'crd-delete' for '--allow <HAZARD[:OBJECT]>': there is no hazard `crd-delete`; did you mean `crd-deleted`?

For more information, try '--help'.

"#]]);
    assert_eq!((workspace.tree(""), workspace.helm_calls()), (before, vec![]));

    workspace.edit("bundle/plan.json", "{", "{ ").run("build --force").exits(3);
    workspace.edit("bundle/plan.json", "{ ", "{");
    workspace
        .run("diff --exit-code --allow crd-deleted:widgets.* --allow data-deleted:release/app")
        .exits(2);
    workspace.run(&format!("build {}", allow.join(" "))).ok();
}

#[test]
fn a_hand_over_is_stopped_until_every_step_is_taken() {
    let workspace = built(&(crd("Widget") + &config_map("a", "a: b")), "");
    workspace
        .edit("charts/app/templates/all.yaml", &crd("Widget"), "")
        .write("charts/other/templates/crd.yaml", crd("Widget"));
    workspace.run("build").exits(3).reports(&[
        "owner-changed",
        TAKE,
        "`needs = [\"other\"]` to `app`",
    ]);
    workspace
        .edit("recipe.tier", "charts/other\"", &format!("charts/other\", {TAKE}"))
        .run("build")
        .exits(3);
    workspace.write("charts/other/templates/crd.yaml", kept(&crd("Widget"))).run("build").exits(3);
    workspace.edit("recipe.tier", "charts/app\"", "charts/app\", needs = [\"other\"]").build();
}
