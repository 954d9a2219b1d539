//! The guard in `build` keeps its baseline, knows what holds data, and says where it cannot tell.

use snapbox::str;

use super::{assert_hazards, claim, hook, kept};
use crate::support::yaml::{annotated, config_map, crd, object};
use crate::support::{Run, Workspace, repository};

const OPERATOR: &str = "release op { chart = \"./charts/op\", values.crds = true }\n";
const WEB: &str = "release web { chart = \"./charts/web\" }\n";
const NO_BASELINE: &str = "nothing was checked for deletion";

/// The chart `op` renders `object` while `values.crds` is true.
fn with_charts(object: &str) -> Workspace {
    let workspace = Workspace::new();
    let guarded = format!("{{{{ if .Values.crds }}}}\n{object}{{{{ end }}}}\n");
    let own = |name| config_map(name, "a: b");
    workspace.chart("op", &[("templates/a.yaml", &guarded), ("templates/own.yaml", &own("op"))]);
    workspace.chart("web", &[("templates/own.yaml", &own("web"))]);
    workspace
}

#[track_caller]
fn assert_stops(workspace: &Workspace, arguments: &str) {
    workspace.run(&format!("diff --exit-code {arguments}")).exits(3);
    workspace.run(&format!("build {arguments}")).exits(3);
}

#[test]
fn a_renamed_target_keeps_its_baseline() {
    let context = |name: &str| format!("bundle {{ kube_context = \"{name}\" }}");
    let (one, two) = (context("one"), context("two"));
    for (old, new, selection) in [
        (String::new(), "target prod {}".into(), ""),
        ("target prod {}".into(), String::new(), ""),
        ("target prod {}".into(), "target prod-eu {}".into(), "-t prod-eu"),
        (
            format!("target a {{ {one} }}\ntarget b {{ {two} }}"),
            format!("target c {{ {one} }}"),
            "",
        ),
    ] {
        let workspace = with_charts(&crd("Widget"));
        workspace.recipe(&format!("{OPERATOR}{old}")).build();
        workspace.recipe(&format!("{OPERATOR}{new}"));
        let renamed = workspace.run(&format!("diff {selection}")).ok();
        assert_eq!(
            renamed.stdout.matches("release-left-behind").count(),
            usize::from(old.contains("two"))
        );
        assert_stops(workspace.edit("recipe.tier", "true", "false"), selection);
    }

    let workspace = with_charts(&crd("Widget"));
    workspace.recipe(&format!("{OPERATOR}target a {{ {one} }}")).build();
    workspace.recipe(&format!("{}target b {{ {two} }}", OPERATOR.replace("true", "false")));
    workspace.build().reports(&[NO_BASELINE]);
}

#[test]
fn a_release_that_left_the_bundle_is_remembered_until_it_is_back() {
    let workspace = with_charts(&crd("Widget"));
    workspace.recipe(&format!("{WEB}{OPERATOR}")).build();
    let whole = workspace.tree("bundle");
    workspace.run("build --only web -o bundle").ok();
    assert_stops(workspace.edit("recipe.tier", "true", "false"), "");

    workspace.recipe(WEB).build();
    workspace.edit("charts/web/templates/own.yaml", "a: b", "a: c").build();
    workspace.run("build --check").ok();
    workspace.run("verify").ok();
    assert_stops(
        workspace.recipe(&format!("{WEB}{OPERATOR}amend op {{ helmfile.installed = false }}")),
        "",
    );

    workspace.edit("charts/web/templates/own.yaml", "a: c", "a: b");
    workspace.recipe(&format!("{WEB}{OPERATOR}")).build();
    assert_eq!(workspace.tree("bundle"), whole);
}

#[test]
fn what_is_remembered_changes_no_other_file_and_can_be_forgotten() {
    let workspace = with_charts(&claim("data", "1Gi"));
    workspace.recipe(&format!("{WEB}{OPERATOR}")).build();
    workspace.recipe(WEB).build();
    workspace.run("build -o fresh").ok();
    let mut tree = workspace.tree("bundle");
    assert!(tree.remove("left-behind.json").is_some());
    assert_eq!(tree, workspace.tree("fresh"));

    workspace.recipe(&format!("{WEB}{}", OPERATOR.replace("true", "false")));
    workspace.write("bundle/left-behind.json", "<<<<<<< ours");
    workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
rendered op
error: cannot read bundle/left-behind.json: expected value at line 1 column 1
 |
 = help: restore it, or delete it if nothing in it is still on the cluster

"#]],
    );
    std::fs::remove_file(workspace.path("bundle/left-behind.json")).unwrap();
    workspace.build();
}

#[test]
fn where_nothing_could_be_checked_that_is_said() {
    let workspace = with_charts(&crd("Widget"));
    workspace
        .recipe(OPERATOR)
        .run("diff")
        .ok()
        .outputs(str![[r#"
target added
+ helmfile.yaml

op  added, chart op 1.0.0, level-0
+ values.crds: true  (recipe.tier:1)
+ ConfigMap op/op
+ CustomResourceDefinition widgets.widget.test

! unchecked
    bundle
  effect: there is no earlier bundle here, so what this deletes on a cluster that runs one is unknown
  safe way: if a cluster does, run `tierup diff REVISION` with the revision that it runs

bundle -> recipe.tier: 1 release added; 1 hazard

"#]], str![[r#"
rendered op
rendered op

"#]])
        .never_says("no hazards");
    workspace.build().reports(&[NO_BASELINE]);
    workspace.build().never_says(NO_BASELINE);

    let without_crd = OPERATOR.replace("true", "false");
    workspace.recipe(&format!("bundle {{ charts = \"unread\" }}\n{without_crd}"));
    assert_hazards(&workspace, &["unchecked op"]);
    workspace.build().outputs("level-0  changed  op: values.crds\n", str![[r#"
warning: unchecked: op/op
 |
 = note: its chart is unread, or could not be rendered as it was, so what Helm deletes or refuses is unknown
 = help: run `helmfile diff` against the cluster before you apply
wrote 3 files in bundle

"#]]);
    // What it held when it was last read still counts.
    assert_stops(workspace.recipe(&without_crd), "");
}

#[test]
fn only_objects_that_hold_data_stop_a_build() {
    let custom = |api: &str, kind, rest| object(api, kind, "a", rest);
    let storage =
        "spec: {store: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}}}";
    let finalizer = "  finalizers: [resources-finalizer.argocd.argoproj.io]";
    let keep_as =
        |value: &str| annotated(&crd("Widget"), &format!("helm.sh/resource-policy: {value}"));
    let apis = [
        "postgresql.cnpg.io/v1/Cluster",
        "argoproj.io/v1alpha1/Application",
        "monitoring.coreos.com/v1/ServiceMonitor",
        "cert-manager.io/v1/Certificate",
        "example.test/v1/Ledger",
        "example.test/v1/Other",
    ];
    let bundle =
        format!("bundle {{ cluster_apis = {apis:?}, data_kinds = [\"example.test/Ledger\"] }}\n");
    for (object, stops) in [
        (custom("postgresql.cnpg.io/v1", "Cluster", ""), true),
        (custom("argoproj.io/v1alpha1", "Application", finalizer), true),
        (custom("example.test/v1", "Other", storage), true),
        (custom("example.test/v1", "Ledger", ""), true),
        (keep_as("\"keep\\n\""), true),
        (keep_as("Keep"), true),
        (keep_as("keep"), false),
        (custom("argoproj.io/v1alpha1", "Application", ""), false),
        (custom("monitoring.coreos.com/v1", "ServiceMonitor", ""), false),
        (custom("cert-manager.io/v1", "Certificate", ""), false),
        (hook(&claim("data", "1Gi"), "pre-install"), false),
    ] {
        let workspace = with_charts(&object);
        workspace.recipe(&format!("{bundle}{OPERATOR}")).build();
        workspace.edit("recipe.tier", "true", "false");
        let codes = ["diff --exit-code", "build"].map(|command| workspace.run(command).code);
        assert_eq!(codes, if stops { [Some(3); 2] } else { [Some(2), Some(0)] }, "{object}");
    }
}

#[test]
fn an_uninstall_reads_keep_at_the_top_of_a_document_alone() {
    let item = "{apiVersion: v1, kind: Namespace, metadata: {name: a, annotations: {helm.sh/resource-policy: keep}}}";
    for (object, code) in
        [(format!("apiVersion: v1\nkind: List\nitems: [{item}]\n"), 3), (format!("{item}\n"), 0)]
    {
        let workspace = with_charts(&object);
        workspace.recipe(&format!("{WEB}{OPERATOR}")).build();
        workspace
            .edit("recipe.tier", "true", "true, helmfile.installed = false")
            .run("build")
            .exits(code);
    }
}

#[test]
fn an_object_that_stays_is_not_deleted_though_it_stops_counting_as_data() {
    let workspace = with_charts(&object("v1", "Secret", "a", ""));
    let declared = "bundle { data_kinds = [\"v1/Secret\"] }\n";
    workspace.recipe(&format!("{declared}{OPERATOR}")).build();
    workspace.recipe(&OPERATOR.replace("true", "true, values.more = 1"));
    assert_hazards(&workspace, &[]);
    workspace.build();
    // The old plan does not list it, so the guard renders the old bundle.
    assert_stops(workspace.recipe(&format!("{declared}{}", OPERATOR.replace("true", "false"))), "");
}

#[test]
fn a_bundle_of_the_first_release_is_guarded() {
    let workspace = Workspace::new();
    let stored = repository().join("tests/stored/format-1/quick-start");
    Run::of(workspace.program("cp").arg("-R").arg(stored).arg("bundle")).ok();
    workspace.write("a.yaml", config_map("a", "a: b"));
    workspace.run("init").ok();
    workspace.edit("recipe.tier", "manifests/greeting-crd.yaml", "a.yaml");
    workspace.write("charts/hello/templates/greeting.yaml", config_map("b", "a: b"));
    workspace.run("build").exits(3).outputs("", str![[r#"
rendered greeting-api
rendered hello
rendered hello
error: crd-deleted: CustomResourceDefinition/greetings.example.com
 |
 = note: it leaves the manifest of `greeting-api`, so Helm deletes it with every object of its kind
 = help: first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add `patches = [{ kind = "CustomResourceDefinition", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `greeting-api`, and apply that; then make this change, without that patch
 = help: if you mean it, build with --allow crd-deleted:CustomResourceDefinition/greetings.example.com
nothing was written

"#]]);
}

#[test]
fn a_version_that_may_be_stored_cannot_go_unnoticed() {
    let versions = super::versioned("Aging", &["v1", "v2"]);
    let workspace = with_charts(&versions.replacen("served: true", "served: false", 1));
    workspace.recipe(OPERATOR).build();
    workspace.write("charts/op/templates/a.yaml", super::versioned("Aging", &["v2"]));
    assert_hazards(&workspace, &["crd-version-removed op"]);
}

#[test]
fn a_kind_that_kubernetes_drops_must_leave_the_manifest_first() {
    let policy = object("policy/v1beta1", "PodSecurityPolicy", "a", "");
    let recipe = |version: &str, is_on: &str| {
        format!("bundle {{ kubernetes = \"{version}\" }}\n{}", OPERATOR.replace("true", is_on))
    };
    let workspace = with_charts(&policy);
    workspace.recipe(&recipe("1.24", "true")).build();
    assert_hazards(workspace.recipe(&recipe("1.25", "false")), &["api-removed op"]);
    assert_hazards(workspace.recipe(&recipe("1.24", "false")), &[]);
    workspace.build();
    assert_hazards(workspace.recipe(&recipe("1.25", "false")), &[]);
}

#[test]
fn a_release_that_helmfile_would_reinstall_loses_what_an_uninstall_deletes() {
    let set =
        |size| super::stateful_set("db", &format!("resources: {{requests: {{storage: {size}}}}}"));
    let workspace =
        with_charts(&(set("1Gi") + &claim("data", "1Gi") + &kept(&claim("safe", "1Gi"))));
    let strategy = "true, helmfile.updateStrategy = \"reinstallIfForbidden\"";
    workspace.recipe(&OPERATOR.replace("true", strategy)).build();
    workspace.edit("charts/op/templates/a.yaml", "1Gi", "2Gi");
    workspace
        .run("diff --exit-code")
        .exits(3)
        .outputs(str![[r#"
plan
~ helmfile.yaml

op  changed
~ chart changed  (recipe.tier:1)
~ StatefulSet op/db
~   spec.volumeClaimTemplates[0].spec.resources.requests.storage: "1Gi" -> "2Gi"

! data-deleted (destructive), release op
    PersistentVolumeClaim/op/data
  effect: a StatefulSet of `op` cannot be updated, for which `reinstallIfForbidden` uninstalls the release, so Helm deletes it, and with it maybe the volume's data
  safe way: first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add `patches = [{ kind = "PersistentVolumeClaim", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `op`, and apply that; then make this change, without that patch
  to accept: --allow data-deleted:PersistentVolumeClaim/op/data

bundle -> recipe.tier: 1 release changed; 1 hazard, 1 destructive

"#]], str![[r#"
rendered op
rendered op

"#]])
        .never_says("op/safe");
    workspace.run("build").exits(3).outputs("", str![[r#"
error: data-deleted: PersistentVolumeClaim/op/data
 |
 = note: a StatefulSet of `op` cannot be updated, for which `reinstallIfForbidden` uninstalls the release, so Helm deletes it, and with it maybe the volume's data
 = help: first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add `patches = [{ kind = "PersistentVolumeClaim", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `op`, and apply that; then make this change, without that patch
 = help: if you mean it, build with --allow data-deleted:PersistentVolumeClaim/op/data
nothing was written

"#]]);
}

#[test]
fn a_field_that_a_crd_holds_fixed_is_found_in_another_release() {
    let fixed = "properties: {spec: {type: object, properties: {size: {type: integer}, zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}";
    let definition = crd("Widget").replace("description: first", fixed);
    let workspace = with_charts(&definition);
    workspace.write(
        "charts/web/templates/a.yaml",
        object("widget.test/v1", "Widget", "w", "spec: {size: 1, zone: a}"),
    );
    workspace.recipe(&format!("{WEB}{OPERATOR}")).build();
    assert_hazards(workspace.edit("charts/web/templates/a.yaml", "size: 1", "size: 2"), &[]);
    assert_hazards(
        workspace.edit("charts/web/templates/a.yaml", "zone: a", "zone: b"),
        &["immutable-field web"],
    );
}

#[test]
fn a_hook_that_only_an_upgrade_renders_counts_on_the_old_side() {
    let account = object("v1", "ServiceAccount", "migrate", "");
    let workspace = with_charts(&format!(
        "{{{{ if .Release.IsUpgrade }}}}\n{}{{{{ end }}}}\n",
        hook(&account, "pre-upgrade")
    ));
    workspace.recipe(OPERATOR).build();
    assert_hazards(workspace.write("charts/op/templates/a.yaml", account), &["owner-changed op"]);
}

#[test]
fn a_claim_with_a_random_name_leaves_the_bundle_the_same() {
    let random = claim("data-{{ randAlphaNum 8 | lower }}", "1Gi");
    for object in [random.clone(), kept(&random), hook(&random, "pre-install")] {
        let workspace = with_charts(&(object + &claim("steady", "1Gi")));
        workspace.recipe(OPERATOR).build();
        assert!(workspace.read("bundle/plan.json").contains("steady"));
        std::fs::remove_dir_all(workspace.outside("cache")).unwrap();
        workspace.run("build --check").ok();
    }
}
