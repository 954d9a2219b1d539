//! A release follows the CRDs that it uses, wherever and however a chart holds them.

use snapbox::str;

use super::A;
use crate::support::Workspace;
use crate::support::yaml::{config_map, crd, custom, hook};

#[test]
fn kinds_are_told_apart_by_group_and_test_hooks_do_not_count() {
    let workspace = Workspace::new();
    let namesake = crd("Widget").replace("widget.test", "other.test");
    workspace
        .release("ours", "", &[(A, &crd("Widget"))])
        .release("theirs", "", &[(A, &namesake)])
        .release("tested", "", &[(A, &hook(&custom("Unknown", "u"), "test"))])
        .release("hooked", "", &[(A, &hook(&custom("Widget", "w"), "post-upgrade"))]);
    assert_eq!(workspace.levels(), "ours tested theirs | hooked");
    workspace
        .run("plan")
        .ok()
        .outputs(
            str![[r#"
default  4 releases in 2 levels  [HASH]
level-0  [HASH]
  ours    ours    [HASH]
  tested  tested  [HASH]
  theirs  theirs  [HASH]
level-1  [HASH]
  hooked  hooked  [HASH]
    after ours: uses Widget (widget.test)

"#]],
            "",
        )
        .never_says("after theirs");
}

#[test]
fn a_folder_named_crds_says_nothing_about_where_a_crd_is() {
    let workspace = Workspace::new();
    let pasted = crd("Pasted").replacen("---\n", "---\n# Source: app/templates/crd.yaml\n", 1);
    workspace
        .release(
            "templated",
            "",
            &[("templates/crds/x.yaml", &crd("One")), (A, &custom("One", "a"))],
        )
        .release("nested", "", &[(A, &custom("Two", "a"))])
        .chart("nested/charts/templates", &[("crds/x.yaml", &(crd("Other") + &crd("Two")))])
        .release("pasted", "", &[("crds/x.yaml", &pasted), (A, &custom("Pasted", "a"))]);
    assert_eq!(workspace.levels(), "nested pasted templated-crds | templated");
}

#[test]
fn a_crd_may_be_saved_as_json_or_on_windows() {
    let workspace = Workspace::new();
    let json: serde_json::Value = serde_yaml::from_str(&crd("One")).unwrap();
    let json = json.to_string().replace("first", "\\ud83d\\ude00");
    let windows = format!("\u{feff}{}", crd("Two").replace('\n', "\r\n"));
    workspace
        .release("json", "", &[("crds/a.json", &json)])
        .release("windows", "", &[("crds/a.yaml", &windows)])
        .release("app", "", &[(A, &(custom("One", "a") + &custom("Two", "a")))]);
    assert_eq!(workspace.levels(), "json windows | app");
}

#[test]
fn a_primer_takes_another_name_if_its_own_is_taken() {
    let workspace = Workspace::new();
    workspace.release("app", "", &[(A, &(crd("Widget") + &custom("Widget", "w")))]).release(
        "app-crds",
        "",
        &[],
    );
    assert_eq!(workspace.levels(), "app-crds app-crds-2 | app");
}

#[test]
fn a_patch_that_removes_a_custom_resource_removes_its_edge() {
    let workspace = Workspace::new();
    workspace.release("widgets", "", &[(A, &crd("Widget"))]).release(
        "app",
        "wait = true",
        &[(A, &(custom("Widget", "w") + &config_map("a", "a: b")))],
    );
    assert_eq!(workspace.levels(), "widgets | app");
    let patch =
        "patches = [{ kind = \"Widget\", name = \"w\", merge = { \"$patch\" = \"delete\" } }]";
    workspace.edit("recipe.tier", "wait = true", patch);
    assert_eq!(workspace.levels(), "app widgets");
}

#[test]
fn a_chart_that_reads_its_own_schemas_plans_as_with_a_plain_render() {
    let workspace = Workspace::new();
    let reader = "{{ $crd := .Files.Get \"crds/a.yaml\" | fromYaml }}\n{{ required \"no schema\" (first $crd.spec.versions).schema.openAPIV3Schema.type | substr 0 0 }}\n";
    workspace.release(
        "app",
        "",
        &[("crds/a.yaml", &crd("Widget")), (A, &(reader.to_string() + &custom("Widget", "w")))],
    );
    assert_eq!(workspace.levels(), "app");
}
