//! An imported recipe takes over live releases, on both Helms.

use snapbox::str;

use crate::import::{import, with_helmfile};
use crate::support::sources::repository::Repository;
use crate::support::yaml::{crd, custom, deployment};
use crate::support::{Cluster, Helm};

#[test]
fn the_new_bundle_has_nothing_to_do() {
    let repository = Repository::with(&[("db", "1.0.0"), ("db", "1.1.0")]);
    let workspace = with_helmfile(
        "environments: {prod: {values: [{size: 3}]}}
---
helmfiles: [base.yaml]
releases:
  - {name: web, namespace: red, chart: ../charts/echo, values: [web.yaml, web.gotmpl], needs: [blue/web]}
  - {name: web, namespace: blue, chart: ../charts/echo, set: [{name: big, value: 1000000}], values: [{key: \"ref+echo://resolved\"}]}
  - {name: homeless, chart: ../charts/user}
  - {name: gone, namespace: red, chart: ../charts/echo, installed: false}
",
    );
    workspace.write(
        "old/base.yaml",
        format!(
            "environments: {{prod: {{}}}}
---
repositories: [{{name: shop, url: \"{}\"}}]
releases:
  - {{name: db, namespace: data, chart: shop/db, version: 1.0.0}}
  - {{name: widgets, namespace: data, chart: ../charts/widgets, wait: true}}
",
            repository.url()
        ),
    );
    workspace
        .write("old/web.yaml", "tls: yes\n")
        .write("old/web.gotmpl", "size: {{ .Values.size }}\n");
    workspace.chart("widgets", &[("templates/crd.yaml", &crd("Widget"))]);
    workspace.chart("user", &[("templates/widget.yaml", &custom("Widget", "w"))]);
    import(&workspace, "--trust").ok().outputs(
        str![[r#"
note: local charts stay where they are, and the recipe refers to them
  ../charts/echo, ../charts/user, ../charts/widgets
note: no namespace is given, so the recipe names your kube context's, `default`
  homeless
5 releases render the same

"#]],
        str![[r#"
fetched db 1.0.0 from http://[HOST]
fetched http://[HOST]/index.yaml
rendered db
rendered homeless
rendered web-blue
rendered web-red
rendered widgets
wrote new/recipe.tier: 6 releases for prod

"#]],
    );
    workspace.run("build new").ok();
    for helm in Helm::BOTH {
        let cluster = Cluster::start(helm);
        cluster.helmfile(&workspace, "-f old/helmfile.yaml.gotmpl -e prod apply").ok();
        let revisions = || cluster.kubectl("get secrets -A -l owner=helm -o name").ok().stdout;
        let before = revisions();
        assert_eq!(before.lines().count(), 5);
        cluster
            .helmfile(&workspace, "-f new/bundle/prod/helmfile.yaml diff --detailed-exitcode")
            .exits(0);
        cluster.helmfile(&workspace, "-f new/bundle/prod/helmfile.yaml apply").ok();
        assert_eq!(revisions(), before);
    }
}

/// helmfile put the first chart's CRD in crds/, and both of the second's among the templates.
#[test]
fn crds_that_helmfiles_patches_moved_survive_there_and_back() {
    let release = |name: &str| {
        format!(
            "  - {{name: {name}, namespace: {name}, chart: ../charts/{name}, wait: true, strategicMergePatches: [\
             {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: app}}, spec: {{paused: true}}}}]}}\n"
        )
    };
    let workspace = with_helmfile(&format!("releases:\n{}{}", release("one"), release("two")));
    let app = deployment("app", "");
    workspace.chart("one", &[("templates/app.yaml", &app), ("templates/crd.yaml", &crd("First"))]);
    workspace.chart(
        "two",
        &[
            ("templates/app.yaml", &app),
            ("templates/crds/a.yaml", &crd("Second")),
            ("crds/b.yaml", &crd("Third")),
        ],
    );
    import(&workspace, "").ok().outputs(
        str![[r#"
note: `crds = "managed"` keeps CRDs that were put in templates/
  two
note: `takeOwnership` adopts CRDs that were put in crds/
  one
note: local charts stay where they are, and the recipe refers to them
  ../charts/one, ../charts/two
2 releases render the same

"#]],
        str![[r#"
rendered one
rendered two
wrote new/recipe.tier: 2 releases

"#]],
    );
    workspace.run("import helmfile old -o blind --no-check").ok().outputs(
        str![[r#"
note: `crds = "managed"` keeps CRDs that were put in templates/
  one, two
note: `takeOwnership` adopts CRDs that were put in crds/
  one, two
note: local charts stay where they are, and the recipe refers to them
  ../charts/one, ../charts/two

"#]],
        "wrote blind/recipe.tier: 2 releases\n",
    );
    let objects = ["First", "Second", "Third"].map(|kind| custom(kind, "mine")).concat();
    for (helm, folder) in [(Helm::V3, "new"), (Helm::V4, "new"), (Helm::V4, "blind")] {
        workspace.run(&format!("build {folder}")).ok();
        let cluster = Cluster::start(helm);
        cluster.helmfile(&workspace, "-f old/helmfile.yaml.gotmpl sync").ok();
        cluster.kubectl("wait --for=condition=Established crd --all").ok();
        cluster.send("create", &objects).ok();
        cluster.helmfile(&workspace, &format!("-f {folder}/bundle/helmfile.yaml apply")).ok();
        cluster.helmfile(&workspace, &format!("-f {folder}/bundle/helmfile.yaml sync")).ok();
        cluster.send("get", &objects).ok();
        cluster
            .helmfile(
                &workspace,
                &format!("-f {folder}/bundle/helmfile.yaml diff --detailed-exitcode"),
            )
            .exits(0);

        // The way back that the manual gives.
        cluster.kubectl("annotate crd firsts.first.test helm.sh/resource-policy=keep").ok();
        cluster.helmfile(&workspace, "-f old/helmfile.yaml.gotmpl sync --take-ownership").ok();
        cluster.send("get", &objects).ok();
    }
}
