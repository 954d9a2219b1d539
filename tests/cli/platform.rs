//! What a recipe says besides charts: objects, namespaces, and CRDs to leave out.

use snapbox::str;

use crate::support::yaml::{config_map, crd, custom, object};
use crate::support::{Cluster, Helm, Run, Workspace};

#[test]
fn objects_are_ordered_checked_and_compared_like_manifests() {
    let workspace = Workspace::new();
    workspace.recipe(
        r#"param size = "1"
release a {
  objects = [{ apiVersion = "widget.test/v1", kind = "Widget", metadata.name = "a" }]
  objects += [{
    apiVersion = "v1", kind = "ConfigMap", metadata.name = "a"
    data = { size = size, text = "{{ fail }}" }
  }]
}
"#,
    );
    workspace.release("z", "", &[("crds/widget.yaml", &crd("Widget"))]).build();
    assert_eq!(workspace.levels(), "z | a");
    workspace.helmfile("-f bundle/helmfile.yaml template").ok().prints(&["{{ fail }}"]);
    workspace.run("diff --set size=2").ok().outputs(
        str![[r#"
plan
~ level-1.yaml

a  changed
~ chart changed
~ ConfigMap a/a
~   data.size: "1" -> "2"

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        str![[r#"
rendered a

"#]],
    );
    workspace.edit("recipe.tier", "size = size", "size = 1");
    workspace.run("plan").exits(1).outputs(
        "",
        str![[r#"
error: wrong-type: ConfigMap `a` of release `a`: `data.size` must be a string, and is an integer
 --> recipe.tier:6:21
  |
6 |     data = { size = 1, text = "{{ fail }}" }
  |                     ^
  |
  = help: to accept it, give `a` `ignore = ["wrong-type:data.size"]`

"#]],
    );
}

#[test]
fn a_namespace_is_adopted_comes_first_and_is_never_deleted() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::start(helm));
        let tierup = |arguments: &str| Run::of(&mut cluster.tierup(&workspace, arguments)).ok();
        let labels =
            |name: &str| cluster.get(&format!("namespace {name}"))["metadata"]["labels"].clone();
        cluster
            .send(
                "apply --server-side",
                &object("v1", "Namespace", "theirs", "  labels: {level: low, team: a}"),
            )
            .ok();
        workspace.recipe("bundle { name = \"shop\" }\n");
        workspace.release("old", "", &[("templates/a.yaml", &config_map("a", "a: b"))]);
        tierup("apply");
        let uid = cluster.get("namespace old")["metadata"]["uid"].clone();

        let names = ["default", "new", "old", "theirs"];
        let blocks = format!(
            "for name in {names:?} {{ namespace \"${{name}}\" {{ labels.level = \"high\" }} }}\n"
        );
        workspace.edit("recipe.tier", "release old", &format!("{blocks}release old"));
        workspace.release("new", "", &[("templates/a.yaml", &config_map("a", "a: b"))]).build();
        assert_eq!(
            workspace.levels(),
            "namespace-default namespace-new namespace-old namespace-theirs | new old"
        );
        cluster.apply(&workspace).ok();
        cluster.diff(&workspace).exits(0);
        assert_eq!(names.map(|name| labels(name)["level"].clone()), ["high"; 4]);
        assert_eq!(labels("theirs")["team"], "a");

        workspace.edit("recipe.tier", "labels.level", "labels.rank");
        tierup("apply --all");
        assert_eq!(
            (labels("new").get("level"), labels("new")["rank"].as_str()),
            (None, Some("high"))
        );
        workspace.edit("recipe.tier", "\"old\", ", "");
        tierup("apply --prune");
        tierup("destroy --yes");
        for name in names {
            let namespace = cluster.get(&format!("namespace {name}"));
            assert_eq!(namespace["status"]["phase"], "Active", "{name}");
        }
        assert_eq!(cluster.get("namespace old")["metadata"]["uid"], uid);
    }
}

#[test]
fn a_namespace_shows_in_eval_explain_diff_and_the_checks() {
    let workspace = Workspace::new();
    workspace.recipe("namespace shop {\n  labels.level = \"low\"\n}\n").run("fmt --check").ok();
    workspace.build();
    let target = &workspace.run("eval --json").ok().json()["targets"]["default"];
    assert_eq!(target["namespaces"]["shop"]["labels"]["level"], "low");
    assert_eq!(target["releases"], serde_json::json!({}));
    workspace.edit("recipe.tier", "low", "high").run("diff").ok().outputs(
        str![[r#"
plan
~ helmfile.yaml

namespace-shop  changed
~ chart changed
~ Namespace shop
~   metadata.labels.level: "low" -> "high"

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        str![[r#"
rendered namespace-shop

"#]],
    );
    workspace.run("explain namespace-shop").ok().outputs(
        str![[r#"
labels.level = "high"
  recipe.tier:2  set "high"

namespace-shop is in level-0, since it needs no other release

"#]],
        str![""],
    );
    workspace.edit("recipe.tier", "high", "very high").run("plan").exits(1).outputs("", str![[r#"
error: invalid-label: Namespace `shop` of release `namespace-shop`: `metadata.labels.level` must be at most 63 letters and digits, with `-`, `_` or `.` between them
 --> recipe.tier:2:18
  |
2 |   labels.level = "very high"
  |                  ^^^^^^^^^^^

"#]]);
}

#[test]
fn a_copy_of_crds_is_left_out_by_skip_or_by_one_patch() {
    let workspace = Workspace::new();
    let (copies, user) = (crd("Gateway") + &crd("Route"), custom("Gateway", "a"));
    let patch = r#"patches = [{ kind = "CustomResourceDefinition", name = "*s.????*.test", merge."$patch" = "delete" }]"#;
    workspace
        .release("api", "", &[("templates/crds.yaml", &copies)])
        .release(
            "folder",
            "crds = \"skip\"",
            &[("crds/a.yaml", &copies), ("templates/a.yaml", &user)],
        )
        .chart("folder/charts/sub", &[("crds/a.yaml", &copies)])
        .release("templated", patch, &[("templates/a.yaml", &(copies.clone() + &crd("Own")))]);
    workspace.build().never_says("warning");
    assert_eq!(workspace.levels(), "api templated | folder");
    for (release, count) in [("folder", 0), ("templated", 1)] {
        let run = workspace.helmfile(&format!(
            "-f bundle/helmfile.yaml template --include-crds -l name={release}"
        ));
        assert_eq!(run.ok().stdout.matches("kind: CustomResourceDefinition").count(), count);
    }
    workspace.edit("recipe.tier", "charts/api\"", "charts/api\", crds = \"skip\"");
    workspace.run("plan --strict").exits(1).outputs("", str![[r#"
error: `api` has no `crds/` to skip: its CRDs are in api/templates/crds.yaml
 --> recipe.tier:2:27
  |
2 |   chart = "./charts/api", crds = "skip"
  |                           ^^^^^^^^^^^^^
  |
  = help: switch them off through the chart's values, or with the patch `{ kind = "CustomResourceDefinition", name = "*.gateway.test", merge."$patch" = "delete" }`

"#]]);
}
