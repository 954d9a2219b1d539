//! Charts that render one thing with no cluster, and another for an upgrade on one.

use snapbox::str;

use super::{assert_hazards, claim, describe, job, kept, living, sync, template};
use crate::support::yaml::{config_map, object};
use crate::support::{Cluster, Helm, Workspace};

fn when(condition: &str, text: &str) -> String {
    format!("{{{{ if {condition} }}}}\n{text}{{{{ end }}}}\n")
}

#[test]
fn an_edit_elsewhere_makes_an_upgrade_that_fails() {
    let (workspace, cluster) = (Workspace::new(), Cluster::start(Helm::V4));
    let frozen = |value| {
        object(
            "v1",
            "Secret",
            "{{ .Release.Name }}",
            &format!("immutable: true\nstringData: {{a: \"{value}\"}}"),
        )
    };
    let cases = |value: &str| {
        let edited = |name| config_map(&format!("{name}-edited"), &format!("a: {value}"));
        [
            ("refuses", when(".Release.IsUpgrade", "{{ fail \"give the password\" }}")),
            ("random", frozen("{{ randAlphaNum 16 }}")),
            ("steady", frozen("{{ .Release.Name }}")),
            ("phased", job("phased", "\"{{ ternary `a` `b` .Release.IsUpgrade }}\"")),
        ]
        .map(|(name, text)| template(name, text + &edited(name)))
    };
    describe(&workspace, &cases("one"));
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();

    describe(&workspace, &cases("two"));
    let expected = ["upgrade-refused refuses", "immutable-field random", "immutable-field phased"];
    assert_hazards(&workspace, &expected);
    workspace.build();
    sync(&cluster, &workspace, &["steady"]).ok();
    sync(&cluster, &workspace, &["refuses"]).exits(1).reports(&["give the password"]);
    for release in ["random", "phased"] {
        sync(&cluster, &workspace, &[release]).exits(1).reports(&["immutable"]);
    }
}

/// An upgrade finds the claim, so it renders none, and the live one has no `keep` yet.
#[test]
fn keep_comes_too_late_on_a_claim_that_is_rendered_only_where_it_is_missing() {
    let (workspace, cluster) = (Workspace::new(), Cluster::start(Helm::V4));
    let volume = claim("data", "1Gi");
    describe(&workspace, &[template("db", volume.clone())]);
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();

    let is_missing = "not (lookup `v1` `PersistentVolumeClaim` .Release.Namespace `data`)";
    describe(&workspace, &[template("db", when(is_missing, &kept(&volume)))]);
    assert_hazards(&workspace, &["data-deleted db"]);
    workspace.run("build").exits(3);
    workspace.run("build --allow data-deleted").ok();
    sync(&cluster, &workspace, &[]).ok();
    assert_eq!(living(&cluster, &["pvc/data"]), [""; 0]);
}

#[test]
fn data_that_only_a_cluster_brings_out_is_unchecked() {
    let workspace = Workspace::new();
    let cases = |value: &str| {
        let found = |text: String| when("lookup `v1` `Namespace` `` `kube-system`", &text);
        let edited = |name| config_map(&format!("{name}-edited"), &format!("a: {value}"));
        [
            template("hides", found(claim(value, "1Gi")) + &edited("hides")),
            template("plain", found(config_map(value, "a: b")) + &edited("plain")),
        ]
    };
    describe(&workspace, &cases("one"));
    workspace.build();
    describe(&workspace, &cases("two"));
    assert_hazards(&workspace, &["unchecked hides"]);
}

#[test]
fn to_uninstall_a_release_that_no_bundle_had_is_unchecked() {
    let workspace = Workspace::new();
    describe(&workspace, &[template("web", "")]);
    workspace.build();
    let gone = ("db", "helmfile.installed = false", "templates", String::new());
    describe(&workspace, &[template("web", ""), gone]);
    assert_hazards(&workspace, &["unchecked db"]);
    workspace.build().outputs("level-0  changed  db: added\n", str![[r#"
warning: unchecked: default/db
 |
 = note: the old bundle does not have it. If the cluster does, helmfile uninstalls it with all of its objects, also those that another release has adopted
 = help: before you apply, read what it has in `helm get manifest db --namespace default`
wrote 5 files in bundle

"#]]);
    assert_hazards(&workspace, &[]);
}

#[test]
fn a_release_that_gets_another_context_is_unchecked() {
    let workspace = Workspace::new();
    workspace.chart("web", &[("templates/a.yaml", &config_map("web", "a: b"))]);
    let recipe = |fields: &str| {
        format!(
            "bundle {{ kube_context = \"one\" }}\nrelease web {{ chart = \"./charts/web\"\n{fields} }}"
        )
    };
    workspace.recipe(&recipe("")).build();
    assert_hazards(workspace.recipe(&recipe("helmfile.kubeContext = \"one\"")), &[]);
    assert_hazards(workspace.recipe(&recipe("helmfile.kubeContext = \"two\"")), &["unchecked web"]);
    workspace.build().outputs("level-0  changed  web: helmfile\n", str![[r#"
warning: unchecked: web/web
 |
 = note: its `helmfile.kubeContext` changes. If that is another cluster, it stays behind on the old one, and what it meets on the new one is unknown
 = help: run `helmfile diff` against the cluster before you apply
wrote 2 files in bundle

"#]]);
    assert_hazards(workspace.recipe(&recipe("")), &["unchecked web"]);
}
