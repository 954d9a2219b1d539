//! A build remembers what earlier ones left on the cluster, and follows a cluster across targets.

use snapbox::str;

use super::{TAKE, assert_hazards, claim, describe, hook, kept, living, sync, template};
use crate::diff_sides::{commit, git};
use crate::support::yaml::config_map;
use crate::support::{Cluster, Helm, Workspace, repository};

/// Its claim has the name that `values.claim` gives.
fn with_database() -> Workspace {
    let workspace = Workspace::new();
    workspace.chart("db", &[("templates/a.yaml", &claim("\"{{ .Values.claim }}\"", "1Gi"))]);
    workspace.chart("web", &[("templates/a.yaml", &config_map("web", "a: b"))]);
    workspace
}

fn database(claim: &str) -> String {
    format!("release db {{ chart = \"./charts/db\", values.claim = \"{claim}\" }}\n")
}

const WEB: &str = "release web { chart = \"./charts/web\" }\n";

#[test]
fn a_kept_object_outlasts_its_release_and_meets_what_comes_later() {
    let (workspace, cluster) = (Workspace::new(), Cluster::start(Helm::V4));
    let volume = |name| claim(name, "1Gi");
    let marker = |name| config_map(&format!("{name}-marker"), "a: b");
    let old =
        [template("gives", kept(&volume("given"))), template("hooks", kept(&volume("hooked")))];
    describe(&workspace, &old);
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();
    let uid = || cluster.get("pvc/hooked")["metadata"]["uid"].clone();
    let first = uid();
    let between = || vec![template("gives", marker("gives")), template("hooks", marker("hooks"))];
    describe(&workspace, &between());
    assert_hazards(&workspace, &[]);
    workspace.build();
    cluster.apply(&workspace).ok();

    let [gives, _] = between().try_into().unwrap();
    let hooks = template("hooks", hook(&volume("hooked"), "pre-upgrade"));
    describe(&workspace, &[gives, hooks, template("takes", volume("given"))]);
    assert_hazards(&workspace, &["owner-changed takes", "data-deleted hooks"]);
    workspace.run("build").exits(3);
    workspace.run("build --allow data-deleted --allow owner-changed").ok();
    sync(&cluster, &workspace, &["takes"]).exits(1).reports(&["invalid ownership metadata"]);
    cluster.kubectl("patch pvc hooked --type merge -p {\"metadata\":{\"finalizers\":null}}").ok();
    sync(&cluster, &workspace, &["hooks"]).ok();
    assert_ne!(uid(), first);
}

/// `helmfile apply` sees no change in a release that only drops a kept object, so its manifest
/// still has the object when another release adopts it.
#[test]
fn an_upgrade_that_was_put_off_still_counts() {
    let (workspace, cluster) = (Workspace::new(), Cluster::start(Helm::V4));
    let volume = claim("data", "1Gi");
    let apply = |cases: &[_]| {
        describe(&workspace, cases);
        workspace.build();
        cluster.apply(&workspace).ok();
    };
    apply(&[template("gives", kept(&volume))]);
    apply(&[template("gives", "")]);

    describe(&workspace, &[template("gives", ""), ("takes", TAKE, "templates", volume.clone())]);
    assert_hazards(&workspace, &["owner-changed takes"]);
    workspace.run("build").exits(3).outputs("", str![[r#"
error: owner-changed: PersistentVolumeClaim/default/data
 |
 = note: it moves from `gives` to `takes`, and on Helm 4 `gives` deletes it, and with it maybe the volume's data
 = help: keep the new copy: add `patches = [{ kind = "PersistentVolumeClaim", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `takes`
 = help: if you mean it, build with --allow owner-changed:PersistentVolumeClaim/default/data
nothing was written

"#]]);
    let takes = || ("takes", TAKE, "templates", kept(&volume));
    apply(&[template("gives", ""), takes()]);
    apply(&[template("gives", config_map("later", "a: b")), takes()]);
    assert_eq!(living(&cluster, &["pvc/data"]), ["pvc/data"]);
}

#[test]
fn a_revision_remembers_what_its_bundle_did() {
    let workspace = with_database();
    workspace.recipe(&(database("data") + WEB)).build();
    workspace.recipe(WEB).build();
    git(&workspace, "init -q");
    commit(&workspace);
    workspace.recipe(&(database("other") + WEB));
    for old in ["HEAD", "HEAD:bundle", "bundle"] {
        workspace.run(&format!("diff --exit-code {old}")).exits(3).prints(&["Claim/db/data"]);
    }
}

#[test]
fn the_first_format_of_the_memory_opens() {
    let workspace = with_database();
    workspace.recipe(WEB).build();
    let stored = repository().join("tests/stored/format-1/left-behind.json");
    let stored = std::fs::read_to_string(stored).unwrap();
    workspace.write("bundle/left-behind.json", &stored);
    workspace.edit("charts/web/templates/a.yaml", "a: b", "a: c").build();
    assert_eq!(workspace.read("bundle/left-behind.json"), stored);

    workspace.recipe(&(database("other") + WEB)).run("build").exits(3).outputs("", str![[r#"
rendered db
error: data-deleted: PersistentVolumeClaim/db/data
 |
 = note: it leaves the manifest of `db`, so Helm deletes it, and with it maybe the volume's data
 = help: first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add `patches = [{ kind = "PersistentVolumeClaim", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `db`, and apply that; then make this change, without that patch
 = help: if you mean it, build with --allow data-deleted:PersistentVolumeClaim/db/data
nothing was written

"#]]);
    workspace
        .recipe(WEB)
        .write("charts/web/templates/a.yaml", hook(&claim("old", "1Gi"), "pre-upgrade"));
    workspace.run("build").exits(3).outputs("", str![[r#"
rendered web
error: data-deleted: PersistentVolumeClaim/web/old
 |
 = note: it is a pre-upgrade hook of `web` under `before-hook-creation`, which `keep` does not stop, so Helm deletes it, and with it maybe the volume's data
 = help: make it an ordinary object: add `patches = [{ kind = "PersistentVolumeClaim", name = "old", merge.metadata.annotations."helm.sh/hook" = null }]` to `web`
 = help: if you mean it, build with --allow data-deleted:PersistentVolumeClaim/web/old
nothing was written

"#]]);
}

#[test]
fn a_cluster_is_followed_when_targets_trade_contexts_or_releases() {
    let target = |name: &str, context: &str, releases: &str| {
        format!("target {name} {{\nbundle {{ kube_context = \"{context}\" }}\n{releases}}}\n")
    };
    let (blue, green) = (database("blue"), database("green"));
    let traded =
        |first: &str, second: &str| target("a", "two", first) + &target("b", "one", second);
    let apart = target("a", "one", &blue) + &target("b", "two", &green);
    let whole = target("a", "one", &(blue.clone() + WEB));
    let split = |database: &str| target("a", "one", WEB) + &target("b", "one", database);
    for (old, new, code) in [
        (&apart, traded(&blue, &green), 3),
        (&apart, traded(&green, &blue), 0),
        (&whole, split(&green), 3),
        (&whole, split(&blue), 0),
    ] {
        let workspace = with_database();
        workspace.recipe(old).build();
        // To uninstall it, as the advice for that hazard says, would hit the other target.
        workspace.recipe(&new).run("diff --exit-code").exits(code.max(2)).never_says("left-behind");
        workspace.run("build").exits(code);
    }
}
