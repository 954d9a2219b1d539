//! Data that a chart installs, and then leaves out of its first upgrade, survives.

use super::A;
use crate::support::sources::repository::Repository;
use crate::support::yaml::{config_map, crd, custom, object};
use crate::support::{Cluster, Helm, Workspace};

const KEEP: &str = "helm.sh/resource-policy: keep";
const CRD_LOOKUP: &str =
    "lookup \"apiextensions.k8s.io/v1\" \"CustomResourceDefinition\" \"\" \"looks.look.test\"";

fn when(condition: &str, text: &str) -> String {
    format!("{{{{ if {condition} }}}}\n{text}{{{{ end }}}}\n")
}

fn unless_served(kind: &str) -> String {
    let api = format!("{}.test/v1", kind.to_lowercase());
    when(&format!("not (.Capabilities.APIVersions.Has \"{api}\")"), &crd(kind))
}

fn claim(name: &str) -> String {
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    object("v1", "PersistentVolumeClaim", name, spec)
}

fn settings() -> String {
    config_map("settings", "round: \"{{ .Values.round }}\"")
}

/// Refuses an upgrade that does not find the password, as Bitnami's charts do.
fn password() -> String {
    let found = "(lookup \"v1\" \"Secret\" .Release.Namespace \"password\").data";
    when(&format!("and .Release.IsUpgrade (not {found})"), "{{ fail \"give the password\" }}")
        + &object("v1", "Secret", "password", "stringData: {a: b}")
}

fn renders_of(workspace: &Workspace, name: &str) -> usize {
    workspace.helm_calls().iter().filter(|call| **call == format!("template {name}")).count()
}

#[test]
fn what_a_chart_drops_at_its_first_upgrade_stays_on_the_cluster() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::start(helm));
        let template = [
            settings(),
            unless_served("Shy"),
            unless_served("Primed"),
            custom("Primed", "own"),
            when(&format!("not ({CRD_LOOKUP})"), &crd("Look")),
            when(".Release.IsInstall", &object("v1", "Namespace", "extra", "")),
            when("eq .Release.Revision 1", &crd("First")),
            password(),
        ];
        let files = [(A, &*template.concat()), ("crds/a.yaml", &crd("Managed"))];
        workspace.release("app", "values.round = 1\ncrds = \"managed\"", &files).build();
        cluster.apply(&workspace).ok();
        cluster
            .send("create", &(custom("Shy", "s") + &custom("Look", "l") + &custom("First", "f")))
            .ok();

        workspace.edit("recipe.tier", "round = 1", "round = 2").build();
        // Not `apply`: its diff has no `lookup`, so the chart would ask for the password.
        cluster.helmfile(&workspace, "-f bundle/helmfile.yaml sync").ok();
        assert_eq!(cluster.get("configmap settings -n app")["data"]["round"], "2");
        for object in ["shys s", "looks l", "firsts f", "primeds own -n app", "namespace extra"] {
            assert!(cluster.get(object)["metadata"]["deletionTimestamp"].is_null(), "{object}");
        }
    }
}

#[test]
fn keep_goes_to_exactly_the_data_that_the_upgrade_lacks() {
    let own = "lookup \"v1\" \"PersistentVolumeClaim\" .Release.Namespace \"data\"";
    let is_ours = format!(
        "or (not ({own})) (eq (dig \"metadata\" \"annotations\" \"meta.helm.sh/release-name\" \"\" ({own})) .Release.Name)"
    );
    let helper = "{{ define \"seen\" }}{{ if lookup \"v1\" \"ConfigMap\" .Release.Namespace \"settings\" }}y{{ end }}{{ end }}";
    let through_values =
        format!("values.extra = {:?}", when(&format!("not ({own})"), &claim("data")));
    let no_claims = "not (lookup \"v1\" \"PersistentVolumeClaim\" \"\" \"\").items";
    let refuses = when(".Release.IsUpgrade", "{{ fail \"no\" }}");
    for (fields, template, kept) in [
        ("", when(&format!("not ({own})"), &claim("data")) + &claim("other"), 1),
        ("", when("not (include \"seen\" .)", &claim("data")), 1),
        ("", when(no_claims, &claim("data")), 1),
        (&through_values, "{{ tpl .Values.extra . }}".into(), 1),
        ("", when("index .Release \"IsInstall\"", &claim("data")), 1),
        ("", when(".Release.IsInstall", &claim("data")) + &password(), 1),
        ("", claim("data-{{ .Release.Revision }}"), 1),
        ("", claim("data-{{ randAlpha 9 | lower }}"), 1),
        ("", unless_served("Shy") + &refuses, 1),
        ("", when(&is_ours, &claim("data")), 0),
        ("", when(&format!("not ({own})"), &claim("other")), 0),
        ("", when(".Release.IsInstall", &config_map("once", "a: b")) + &claim("data"), 0),
        ("", claim("data") + &config_map("a", "a: x{{ randAlpha 9 }}"), 0),
        ("", claim("data") + &refuses, 0),
    ] {
        let workspace = Workspace::new();
        let files =
            [(A, &*template), ("templates/b.yaml", &settings()), ("templates/_h.tpl", helper)];
        workspace.release("app", fields, &files).build();
        let render = workspace.helmfile("-f bundle/helmfile.yaml template").ok().stdout;
        assert_eq!(render.matches(KEEP).count(), kept, "{template}");
        assert_eq!(
            workspace.read("bundle/plan.json").contains("\"patches\""),
            kept > 0,
            "{template}"
        );
        workspace.helm_calls();
        workspace.build();
        assert_eq!(renders_of(&workspace, "app"), 0, "{template}");
    }
}

#[test]
fn only_a_chart_that_can_tell_an_upgrade_costs_more_than_one_render() {
    let asks = config_map("a", "a: \"{{ .Release.IsUpgrade }}\"");
    let elsewhere = "# {{ lookup \"v1\" \"Secret\" \"\" \"a\" }}\n";
    for (template, other, renders) in [
        (when(".Values.off", &asks), ("templates/NOTES.txt", &*asks), 1),
        (claim("data"), ("templates/b.yaml", elsewhere), 1),
        (claim("data"), ("templates/b.yaml", "# {{ randAlpha 9 }}"), 1),
        (settings() + elsewhere, ("README.md", &asks), 1),
        (claim("data") + elsewhere, ("README.md", ""), 2),
        (asks.clone(), ("README.md", ""), 2),
        (when("not .Values.off", &asks), ("README.md", ""), 3),
    ] {
        let workspace = Workspace::new();
        workspace.release("app", "", &[(A, &template), other]).build();
        assert_eq!(renders_of(&workspace, "app"), renders, "{template}");
    }
}

#[test]
fn a_linked_chart_that_needs_keep_is_copied_into_the_bundle_with_the_recipes_patches() {
    let (workspace, repository) = (Workspace::new(), Repository::with(&[]));
    workspace.chart("app", &[(A, &unless_served("Shy")), ("templates/b.yaml", &settings())]);
    repository.publish_folder(&workspace.path("charts/app"));
    let patch = "{ kind = \"ConfigMap\", name = \"settings\", merge.data.more = \"x\" }";
    for (patches, expected) in [("", &[KEEP][..]), (patch, &[KEEP, "more: x"])] {
        let release =
            format!("repo = \"{}\", chart = \"app\", patches = [{patches}]", repository.url());
        workspace
            .recipe(&format!("bundle {{ charts = \"linked\" }}\nrelease app {{ {release} }}\n"));
        workspace.build();
        assert_eq!(workspace.tree("bundle/charts").len(), 1);
        workspace.helmfile("-f bundle/helmfile.yaml template").ok().prints(expected);
    }
}
