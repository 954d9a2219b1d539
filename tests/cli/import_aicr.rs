//! `import aicr`, from a small data folder in AICR's layout.

use serde_json::json;
use snapbox::str;

use crate::import::releases;
use crate::install::installs_at_once;
use crate::support::sources::repository::Repository;
use crate::support::yaml::{config_map, crd, custom, hook, object};
use crate::support::{Cluster, Helm, Workspace};

const IMPORT: &str = "import aicr resolved.yaml --data data -o new";

fn catalogue(url: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write(
        "data/registry.yaml",
        "components:
  - name: driver
    hasSelfRefCRDs: true
    nodeScheduling:
      system: {tolerationPaths: [operator.tolerations]}
      accelerated: {tolerationPaths: [tolerations]}
  - {name: tuning, manifest: {defaultNamespace: nodes}}
",
    );
    workspace.write(
        "data/components/driver/values.yaml",
        "# The base.\nsize: 1\nmode: on\nlimits: {cpu: 1}\ntolerations: [{key: a}]\n",
    );
    workspace.write("data/components/driver/values-cloud.yaml", "size: 2\n");
    let labelled =
        object("v1", "Namespace", "{{ .Release.Namespace }}", "  labels: {level: privileged}");
    workspace.write("data/components/driver/manifests/namespace.yaml", labelled);
    workspace.write("data/components/driver/manifests/crd.yaml", crd("Tuning"));
    let templated = config_map(
        "made",
        "of: \"{{ (index .Values \"driver\").size }} {{ .Chart.Name }}-{{ .Chart.Version }} {{ .Release.Namespace }}\"",
    );
    workspace.write("data/components/driver/manifests/config.yaml", templated);
    workspace.write(
        "data/components/tuning/manifests/tuning.yaml",
        hook(&custom("Tuning", "fast"), "post-install"),
    );
    workspace.write(
        "resolved.yaml",
        format!(
            "kind: RecipeResult
constraints: [{{name: K8s.server.version, value: '>= 1.32'}}]
componentRefs:
  - name: driver
    namespace: gpu
    chart: gpu-driver
    source: {url}
    version: v1.0.0
    valuesFile: components/driver/values-cloud.yaml
    overrides: {{limits: {{cpu: null, memory: 1Gi}}, hint: \"ref+vault://text\"}}
    preManifestFiles: [components/driver/manifests/namespace.yaml, components/driver/manifests/crd.yaml]
    manifestFiles: [components/driver/manifests/config.yaml]
  - name: tuning
    source: \"\"
    dependencyRefs: [driver, spare]
    manifestFiles: [components/tuning/manifests/tuning.yaml]
  - {{name: spare, source: \"oci://127.0.0.1:1/charts\", overrides: {{enabled: false}}}}
"
        ),
    );
    workspace
}

#[test]
fn components_values_and_manifests_come_over_and_install() {
    let repository = Repository::with(&[("gpu-driver", "v1.0.0")]);
    let workspace = catalogue(&repository.url());
    workspace.run(IMPORT).ok().outputs(
        str![[r#"
not carried over: only `aicr validate` reads these sections
  constraints
note: `helm.sh/hook` annotations were taken off, so that Helm keeps the objects
  manifests/tuning/tuning.yaml
note: switched off in the recipe
  spare

"#]],
        "wrote new/recipe.tier: 5 releases\n",
    );
    let all = releases(&workspace, "default");
    let tolerations = json!([{"operator": "Exists"}]);
    assert_eq!(
        all["driver"]["values"],
        json!({"size": 2, "mode": "on", "limits": {"cpu": null, "memory": "1Gi"}, "hint": "ref+vault://text",
            "tolerations": tolerations, "operator": {"tolerations": tolerations}})
    );
    assert_eq!(
        (&all["driver"]["version"], &all["driver"]["self_ref_crds"]),
        (&json!("v1.0.0"), &json!(true))
    );
    assert_eq!(
        (&all["tuning"]["needs"], &all["tuning"]["namespace"]),
        (&json!(["driver"]), &json!("nodes"))
    );
    assert_eq!(workspace.read("new/values/driver-cloud.yaml"), "size: 2\n");
    assert!(workspace.read("new/values/driver.yaml").contains("mode: \"on\"\n"));
    workspace.run("fmt --check new").ok();

    workspace.recipe("import \"new/recipe.tier\"").build();
    assert_eq!(workspace.levels(), "driver-namespace | driver-pre | driver | driver-post | tuning");
    workspace.run("render -r tuning").ok().never_says("helm.sh/hook");
    for helm in Helm::BOTH {
        let cluster = Cluster::with_nodes(helm, "");
        installs_at_once(&workspace, &cluster);
        assert_eq!(cluster.get("configmap made -n gpu")["data"]["of"], "2 gpu-driver-1.0.0 gpu");
        assert_eq!(cluster.get("namespace gpu")["metadata"]["labels"]["level"], "privileged");
    }
}

#[test]
fn an_oci_source_is_joined_to_its_chart_and_kustomize_is_left_out() {
    let workspace = catalogue("oci://127.0.0.1:1/team");
    workspace.edit("resolved.yaml", "overrides: {enabled: false}", "type: Kustomize");
    workspace.run(IMPORT).exits(2).outputs(
        str![[r#"
left out: tierup does not run kustomize: add its output as `manifests`
  spare
not carried over: only `aicr validate` reads these sections
  constraints
note: `helm.sh/hook` annotations were taken off, so that Helm keeps the objects
  manifests/tuning/tuning.yaml

"#]],
        "wrote new/recipe.tier: 5 releases\n",
    );
    assert_eq!(
        releases(&workspace, "default")["driver"]["chart"],
        "oci://127.0.0.1:1/team/gpu-driver"
    );
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let cases = [
        ("RecipeResult", "recipeMetadata", "is not a resolved AICR recipe"),
        ("values-cloud", "values-absent", "values-absent.yaml"),
        (
            "components/tuning/manifests/tuning.yaml",
            "../resolved.yaml",
            "not a plain path within the data folder",
        ),
        ("[driver, spare]", "[drivr]", "did you mean `driver`?"),
        ("[driver, spare]", "driver", "line 15"),
        ("name: spare", "name: tuning", "listed twice"),
    ];
    for (from, to, message) in cases {
        let workspace = catalogue("http://127.0.0.1:1");
        workspace.edit("resolved.yaml", from, to).run(IMPORT).exits(1).reports(&[message]);
        assert!(!workspace.path("new").exists());
    }
    catalogue("")
        .run("import aicr resolved.yaml --data . -o new")
        .exits(1)
        .reports(&["registry.yaml", "`--data`"]);
}

#[test]
fn default_in_a_manifest_replaces_only_what_is_missing_or_empty_text() {
    let data = r#"{{- $v := index .Values "app" }}
  all: {{ list ($v.off | default true) (default 5 $v.zero) ($v.text | default "a|)") (default (default 7 $v.absent) $v.absent) | toJson | squote }}
  big: "{{$v.absent | default 1000000 -}} "
  words: "by default {{ "a default b" }}"
"#;
    let manifest =
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: app}}\ndata:\n{data}");
    let recipe = r#"kind: RecipeResult
componentRefs: [{name: app, manifestFiles: [app.yaml], overrides: {"off": false, zero: 0, text: ""}}]
"#;
    for helm in Helm::BOTH {
        let workspace = Workspace::with(helm);
        workspace.write("data/registry.yaml", "components: []").write("data/app.yaml", &manifest);
        workspace.write("resolved.yaml", recipe).run(IMPORT).ok();
        workspace.run("render new").ok().prints(&[
            r#"[false,0,"a|)",7]"#,
            "big: \"1000000\"",
            "by default a default b",
        ]);
    }
}
