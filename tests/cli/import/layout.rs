//! How environments and nested helmfiles become targets and an order, and how the recipe reads.

use serde_json::json;
use snapbox::str;

use super::{import, releases, with_helmfile};

#[test]
fn environments_become_targets_that_amend_what_they_share() {
    let workspace = with_helmfile(
        r#"environments:
  dev: {values: [{size: 1, mail: {enabled: false}}]}
  test: {values: [{size: 1, mail: {enabled: true}}]}
  prod: {kubeContext: live, values: [{size: 3, mail: {enabled: true}}]}
---
helmDefaults: {atomic: true}
releases:
  - name: web
    namespace: shop
    chart: ../charts/echo
    labels: {tier: front}
    values: [web.yaml, "web-{{ .Environment.Name }}.yaml", size.yaml.gotmpl]
    missingFileHandler: Warn
    needs: [db]
  - {name: db, namespace: shop, chart: ../charts/echo, wait: true, timeout: 900}
  - {name: mail, namespace: mail, chart: ../charts/echo, condition: mail.enabled}
{{- if eq .Environment.Name "dev" }}
  - {name: debug, namespace: debug, chart: ../charts/echo}
{{- end }}
"#,
    );
    let plain = "\u{feff}# Kept as it is.\r\ntls: yes\r\nmode: 0755\r\n";
    workspace.write("old/web.yaml", plain).write("old/web-prod.yaml", "tls: no\n");
    workspace.write(
        "old/size.yaml.gotmpl",
        "size: {{ .Values.size }}\nhost: {{ .Release.Name }}.{{ .Release.Namespace }}\nlive: on\n",
    );
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: not in the recipe for `dev`, since their `condition` is false there
  mail
9 releases render the same

"#]],
        str![[r#"
rendered db
rendered debug
rendered mail
rendered web
rendered web
wrote new/recipe.tier: 4 releases for dev, test, prod

"#]],
    );
    assert_eq!(
        workspace.read("new/recipe.tier"),
        r#"# Imported from ../old/helmfile.yaml.gotmpl.

bundle {
  kubernetes = "1.34"
}

# helmfile's defaults, and those of its files.
component defaults {
  namespace = "shop"
  wait = false
  timeout = 300
  helmfile.atomic = true
}

release web from defaults {
  chart = "../charts/echo"
  needs = ["db"]
  values = yaml("values/web.yaml")
  values.host = "web.shop"
  values.live = true
  values.size = 1
  helmfile.labels.tier = "front"
}

release db from defaults {
  chart = "../charts/echo"
  wait = true
  timeout = 900
}

release mail from defaults {
  chart = "../charts/echo"
  namespace = "mail"
}

target dev {
  release debug from defaults {
    chart = "../charts/echo"
    namespace = "debug"
  }

  drop mail
}

target test {}

target prod {
  bundle {
    kube_context = "live"
  }

  amend web {
    values = yaml("values/web-prod.yaml")
    values.size = 3
  }
}
"#
    );
    assert_eq!(workspace.read("new/values/web.yaml"), plain);
    assert_eq!(
        Vec::from_iter(workspace.tree("new").into_keys()),
        ["recipe.tier", "values/web-prod.yaml", "values/web.yaml"]
    );
    workspace.run("fmt --check new").ok();
}

#[test]
fn nested_files_keep_their_order_and_one_name_may_be_in_two_namespaces() {
    let workspace = with_helmfile(
        "helmfiles: [{path: parts/*.yaml.gotmpl, values: [{colour: red}]}]
releases:
  - {name: a-last, chart: ../charts/echo}
  - {name: gone, namespace: red, chart: ../charts/echo, installed: false, values: [absent.yaml]}
",
    );
    workspace.write(
        "old/parts/1.yaml.gotmpl",
        "releases:
  - {name: web, namespace: red, chart: ../../charts/echo, needs: [blue/web]}
  - {name: web, namespace: blue, chart: ../../charts/echo}
",
    );
    workspace.write(
        "old/parts/2.yaml.gotmpl",
        "releases:\n  - {name: b, namespace: b, chart: ../../charts/echo, values: [v/b.gotmpl]}\n",
    );
    workspace.write(
        "old/parts/v/b.gotmpl",
        r#"text: {{ .Values.colour }} {{ readFile "../note.txt" }} {{ include "own" . }}"#,
    );
    workspace
        .write("old/parts/note.txt", "noted")
        .write("old/parts/v/_own.tpl", r#"{{ define "own" }}helped{{ end }}"#);
    let context = "apiVersion: v1\nkind: Config\ncurrent-context: c\ncontexts: [{name: c, context: {cluster: c, namespace: team}}]\nclusters: [{name: c, cluster: {server: \"https://127.0.0.1:1\"}}]\n";
    workspace.write("../kubeconfig", context);
    import(&workspace, "").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
note: no namespace is given, so the recipe names your kube context's, `team`
  a-last
4 releases render the same

"#]],
        str![[r#"
rendered a-last
rendered b
rendered web-blue
rendered web-red
wrote new/recipe.tier: 5 releases

"#]],
    );
    let all = releases(&workspace, "default");
    assert_eq!(
        (&all["web-red"]["name"], &all["web-red"]["needs"]),
        (&json!("web"), &json!(["web-blue"]))
    );
    assert_eq!(all["a-last"]["namespace"], "team");
    assert_eq!(all["b"]["values"]["text"], "red noted helped");
    assert_eq!(all["gone"]["helmfile"]["installed"], false);
    workspace.recipe("import \"new/recipe.tier\"");
    assert_eq!(workspace.levels(), "gone web-blue | web-red | b | a-last");
}

#[test]
fn a_folder_of_helmfiles_and_flags_for_helmfile_are_taken() {
    let workspace = with_helmfile("");
    for name in ["b", "a"] {
        let release =
            format!("releases: [{{name: {name}, chart: ../charts/echo, values: [v.gotmpl]}}]");
        workspace.write(&format!("helmfile.d/{name}.yaml"), release);
    }
    workspace.write("helmfile.d/v.gotmpl", "at: {{ .Namespace }}-{{ .Values.zone }}");
    let flags = "--namespace apps --state-values-set zone=eu";
    workspace.run(&format!("import helmfile . -o new -- {flags}")).ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo
2 releases render the same

"#]],
        str![[r#"
rendered a
rendered b
wrote new/recipe.tier: 2 releases

"#]],
    );
    let all = releases(&workspace, "default");
    assert_eq!((&all["b"]["namespace"], &all["b"]["after"]), (&json!("apps"), &json!(["a"])));
    assert_eq!(all["a"]["values"]["at"], "apps-eu");
}
