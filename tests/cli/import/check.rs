//! The closing check, which renders both the helmfile and the new bundle.

use snapbox::str;

use super::{import, with_helmfile};
use crate::support::yaml::{annotated, config_map, crd, custom, deployment, guarded, object};

#[test]
fn a_checksum_that_a_patch_changes_counts_as_the_same_with_a_note() {
    let sum = r#"{{ include "app/templates/config.yaml" . | sha256sum }}"#;
    for template in [
        format!(
            "{{metadata: {{annotations: {{checksum/config: {sum} }} }}, spec: {{containers: [{{name: c}}]}} }}"
        ),
        format!("{{spec: {{containers: [{{name: c, env: [{{name: SUM, value: {sum} }}] }}] }} }}"),
    ] {
        let workspace = with_helmfile(
            "releases:
  - name: app
    namespace: apps
    chart: ../charts/app
    strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: c}}]
",
        );
        let web =
            object("apps/v1", "Deployment", "web", &format!("spec: {{template: {template} }}"));
        let config = config_map("config", "a: b");
        workspace.chart("app", &[("templates/config.yaml", &config), ("templates/web.yaml", &web)]);
        import(&workspace, "").ok().outputs(
            str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/app
note: pods of these releases restart once, since a patch now changes the checksum of what it patches
  app
1 release renders the same

"#]],
            str![[r#"
rendered app
wrote new/recipe.tier: 1 release

"#]],
        );
    }
}

#[test]
fn the_check_sees_through_random_values_and_shows_no_data() {
    let workspace = with_helmfile(
        "releases:
  - {name: random, namespace: a, chart: ../charts/random}
  - {name: changed, namespace: b, chart: ../charts/random, values: [stamp.gotmpl], hooks: [{events: [prepare], command: sh, args: [./stamp.sh]}]}
  - {name: broken, namespace: c, chart: ../charts/random, values: [{fail: true}]}
",
    );
    let chart = object(
        "v1",
        "Secret",
        "s",
        "stringData: {a: {{ randAlpha 20 }}x, b: \"kept-{{ .Values.stamp }}\"}",
    ) + &annotated(&deployment("d", ""), "checksum: \"{{ randAlpha 12 }}\"")
        + &config_map("job-{{ randAlpha 9 | lower }}", "a: b")
        + "{{ if .Values.fail }}{{ fail \"told to\" }}{{ end }}";
    workspace.chart("random", &[("templates/all.yaml", &chart)]);
    workspace
        .write("old/stamp.gotmpl", "stamp: before")
        .write("old/stamp.sh", "echo stamp: after >stamp.gotmpl");
    import(&workspace, "--trust")
        .exits(2)
        .outputs(str![[r#"
note: hooks that name local files change to their old folder, which they find from bundle/ beside the recipe
  changed
note: local charts stay where they are, and the recipe refers to them
  ../charts/random
differs: changed
  Secret/b/s: stringData.b
1 release renders the same, 1 differs

"#]], str![[r#"
rendered broken
rendered changed
rendered random
wrote new/recipe.tier: 3 releases
error: cannot render release `broken`: helm failed (exit status: 1)
  --> new/recipe.tier:31:1
   |
31 | release broken from defaults {
   | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
   |
   = note: execution error at (random/templates/all.yaml:31:24): told to
error: 1 release could not be compared
 |
 = note: the recipe is written
 = help: where charts are out of reach, `--no-check` skips the comparison

"#]])
        .never_says("kept-");
}

#[test]
fn kinds_that_no_release_brings_are_the_clusters_and_guards_see_the_same_apis() {
    let workspace = with_helmfile(
        "releases:\n  - {name: base, namespace: a, chart: ../charts/base}\n  - {name: user, namespace: a, chart: ../charts/user}\n",
    );
    workspace.chart("base", &[("templates/crd.yaml", &crd("Widget"))]);
    let uses = custom("Route", "r") + &guarded("widget.test/v1", &custom("Widget", "w"));
    workspace.chart("user", &[("templates/uses.yaml", &uses)]);
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/base, ../charts/user
note: no imported release brings these kinds, so `cluster_apis` says that the cluster has them
  route.test/v1/Route
2 releases render the same

"#]],
        str![[r#"
rendered base
rendered user
wrote new/recipe.tier: 2 releases

"#]],
    );
    assert!(workspace.read("new/recipe.tier").contains("cluster_apis = [\"route.test/v1/Route\"]"));
    workspace.run("build new").ok();
}
