//! Each hazard does what the diff says on a real API server, its advice avoids that, and its
//! look-alike is not reported. One release for each case, so that a cluster serves many at once.

mod advice;
mod doubts;
mod generated;
mod guard;
mod memory;
mod removal;

use std::collections::BTreeSet;

use snapbox::str;

use crate::diff::built;
use crate::support::yaml::{annotated, config_map, crd, custom, deployment, hook, object};
use crate::support::{Cluster, Helm, Run, Workspace};

const TAKE: &str = "helmfile.takeOwnership = true";

fn kept(object: &str) -> String {
    annotated(object, "helm.sh/resource-policy: keep")
}

fn claim(name: &str, size: &str) -> String {
    let spec = format!(
        "spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}}}"
    );
    object("v1", "PersistentVolumeClaim", name, &spec)
}

/// A release's name, its further fields, and one file of its chart.
type Case<'a> = (&'a str, &'a str, &'a str, String);

/// Replaces the recipe and the charts. Every release is in one namespace.
fn describe(workspace: &Workspace, cases: &[Case]) {
    let _ = std::fs::remove_dir_all(workspace.path("charts"));
    workspace.recipe("");
    for (name, fields, folder, text) in cases {
        let files = [
            (&*format!("{folder}/a.yaml"), &**text),
            ("templates/own.yaml", &config_map(name, "a: b")),
        ];
        workspace.release(
            name,
            &format!("namespace = \"default\", wait = false\n  {fields}"),
            &files,
        );
    }
}

fn template<'a>(name: &'a str, text: impl Into<String>) -> Case<'a> {
    (name, "", "templates", text.into())
}

/// Each as `CODE RELEASE`.
#[track_caller]
fn assert_hazards(workspace: &Workspace, expected: &[&str]) {
    let report = workspace.run("diff --json").ok().json();
    let hazards = report["targets"]["default"]["hazards"].as_array().unwrap().iter();
    let found = hazards
        .map(|it| format!("{} {}", it["code"].as_str().unwrap(), it["release"].as_str().unwrap()));
    assert_eq!(found.collect::<BTreeSet<_>>(), expected.iter().map(|it| it.to_string()).collect());
}

fn build_anyway(workspace: &Workspace) {
    workspace.run("build --allow crd-deleted --allow data-deleted --allow owner-changed").ok();
}

/// `sync`, since a diff hides the removal of a kept object.
fn sync(cluster: &Cluster, workspace: &Workspace, releases: &[&str]) -> Run {
    let selectors: String = releases.iter().map(|name| format!("-l name={name} ")).collect();
    cluster.helmfile(workspace, &format!("-f bundle/helmfile.yaml {selectors} sync"))
}

/// Of these objects, those that exist and are not being deleted.
fn living<'a>(cluster: &Cluster, objects: &[&'a str]) -> Vec<&'a str> {
    let lives = |object: &&str| {
        let run = cluster.kubectl(&format!("get {object} -o json"));
        run.code == Some(0) && run.json()["metadata"]["deletionTimestamp"].is_null()
    };
    objects.iter().copied().filter(lives).collect()
}

fn deletions(helm: Helm) {
    let (workspace, cluster) = (Workspace::with(helm), Cluster::start(helm));
    let data = |name| claim(name, "1Gi") + &object("v1", "Namespace", name, "");
    let kept_data = kept(&claim("safe", "1Gi")) + &kept(&object("v1", "Namespace", "safe", ""));
    describe(
        &workspace,
        &[
            template("lost", crd("Lost") + &data("lost")),
            template("safe", kept(&crd("Kept")) + &kept_data),
            template("moved", crd("Moved")),
            template("managed", crd("Managed")),
            template("uninstalled", crd("Uninstalled") + &kept(&crd("Spared"))),
            template("removed", crd("Removed")),
            template("giver", crd("Given")),
            template("careful", crd("Handed")),
        ],
    );
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();
    let kinds =
        ["Lost", "Kept", "Moved", "Managed", "Uninstalled", "Spared", "Removed", "Given", "Handed"];
    cluster.send("create", &kinds.map(|kind| custom(kind, "mine")).concat()).ok();

    describe(
        &workspace,
        &[
            template("lost", ""),
            template("safe", ""),
            ("moved", "", "crds", crd("Moved")),
            ("managed", "crds = \"managed\"", "crds", crd("Managed")),
            ("uninstalled", "helmfile.installed = false", "templates", String::new()),
            ("giver", "needs = [\"taker\"]", "templates", String::new()),
            ("taker", TAKE, "templates", crd("Given")),
            ("careful", "needs = [\"heir\"]", "templates", String::new()),
            ("heir", TAKE, "templates", kept(&crd("Handed"))),
        ],
    );
    assert_hazards(
        &workspace,
        &[
            "crd-deleted lost",
            "data-deleted lost",
            "crd-deleted moved",
            "crd-deleted uninstalled",
            "owner-changed taker",
            "release-left-behind removed",
        ],
    );
    workspace
        .run("diff")
        .prints(&["set `crds = \"managed\"` on `moved`"])
        .never_says("Definition/spareds");
    build_anyway(&workspace);
    sync(&cluster, &workspace, &[]).ok();
    let crds = kinds.map(|kind| format!("crd/{0}s.{0}.test", kind.to_lowercase()));
    let survivors = ["kepts", "manageds", "spareds", "removeds", "handeds"];
    let names = living(&cluster, &crds.each_ref().map(String::as_str));
    assert_eq!(
        Vec::from_iter(names.iter().map(|it| it[4..].split('.').next().unwrap())),
        survivors
    );
    cluster.kubectl(&format!("get {} mine", survivors.join(","))).ok();
    assert_eq!(
        living(&cluster, &["pvc/lost", "ns/lost", "pvc/safe", "ns/safe"]),
        ["pvc/safe", "ns/safe"]
    );
}

#[test]
fn what_is_said_to_be_deleted_is_on_helm_3() {
    deletions(Helm::V3);
}

#[test]
fn what_is_said_to_be_deleted_is_on_helm_4() {
    deletions(Helm::V4);
}

/// The CRD of `kind` with these versions. The last is stored.
fn versioned(kind: &str, versions: &[&str]) -> String {
    let whole = crd(kind);
    let (head, version) = whole.split_at(whole.find("    - name: v1").unwrap());
    let each = versions.iter().map(|name| {
        let stored = format!("storage: {}", versions.last() == Some(name));
        version.replace("v1", name).replace("storage: true", &stored)
    });
    head.to_string() + &each.collect::<String>()
}

fn stateful_set(name: &str, claim_fields: &str) -> String {
    let claims = format!(
        "  volumeClaimTemplates: [{{metadata: {{name: d}}, spec: {{accessModes: [ReadWriteOnce], {claim_fields}}}}}]\n"
    );
    deployment(name, "").replace("Deployment", "StatefulSet") + &claims
}

fn job(name: &str, image: &str) -> String {
    let spec = format!(
        "spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: a, image: {image}}}]}}}}}}"
    );
    object("batch/v1", "Job", name, &spec)
}

fn binding(name: &str, role: &str, user: &str) -> String {
    let group = "apiGroup: rbac.authorization.k8s.io";
    let rest = format!(
        "roleRef: {{{group}, kind: Role, name: {role}}}\nsubjects: [{{{group}, kind: User, name: {user}}}]"
    );
    object("rbac.authorization.k8s.io/v1", "RoleBinding", name, &rest)
}

fn failures(helm: Helm) {
    let (workspace, cluster) = (Workspace::with(helm), Cluster::start(helm));
    let size = |size| format!("resources: {{requests: {{storage: {size}}}}}");
    let frozen = |name, data| config_map(name, data) + "immutable: true\n";
    describe(
        &workspace,
        &[
            template("selector", deployment("web", "")),
            template("claims", stateful_set("db", &size("1Gi"))),
            template("role", binding("b", "one", "a")),
            template("job", job("j", "one")),
            template("frozen", frozen("f", "a: one")),
            template("version", versioned("Aging", &["v1"])),
            ("adopter", "", "crds", crd("Adopted")),
            template("before", config_map("shared", "a: b")),
            template(
                "alike",
                deployment("d", "")
                    + &stateful_set("s", &size("1Gi"))
                    + &binding("r", "one", "a")
                    + &config_map("m", "a: one")
                    + &versioned("Growing", &["v1"]),
            ),
        ],
    );
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();

    let mut cases = [
        template("selector", deployment("web", "").replace("app: web", "app: other")),
        template("claims", stateful_set("db", &size("2Gi"))),
        template("role", binding("b", "two", "a")),
        template("job", job("j", "two")),
        template("frozen", frozen("f", "a: two")),
        template("version", versioned("Aging", &["v2"])),
        template("adopter", crd("Adopted")),
        template("after", config_map("shared", "a: b")),
        template(
            "alike",
            deployment("d", "").replace("labels: {app: d}", "labels: {app: d, more: a}")
                + &stateful_set("s", &(size("1Gi") + ", volumeMode: Filesystem"))
                + &binding("r", "one", "b")
                + &config_map("m", "a: two")
                + &versioned("Growing", &["v1", "v2"]),
        ),
    ];
    describe(&workspace, &cases);
    let mut expected =
        Vec::from_iter(cases[..5].iter().map(|case| format!("immutable-field {}", case.0)));
    expected.extend(
        [
            "crd-version-removed version",
            "owner-changed adopter",
            "owner-changed after",
            "release-left-behind before",
        ]
        .map(String::from),
    );
    assert_hazards(&workspace, &Vec::from_iter(expected.iter().map(String::as_str)));
    workspace.build();
    let failed = sync(&cluster, &workspace, &[]).exits(1);
    let table = failed.stderr.split_once("FAILED RELEASES:").unwrap().1;
    for (name, ..) in &cases {
        assert_eq!(table.contains(&format!("\n{name} ")), *name != "alike", "{name}: {table}");
    }
    // helmfile prints only the error that came first, and these two leave no history.
    for name in ["adopter", "after"] {
        sync(&cluster, &workspace, &[name]).exits(1).reports(&["invalid ownership metadata"]);
    }
    for (name, cause) in [
        ("selector", "field is immutable"),
        ("claims", "updates to statefulset spec"),
        ("role", "cannot change roleRef"),
        ("job", "field is immutable"),
        ("frozen", "field is immutable"),
        ("version", "status.storedVersions"),
    ] {
        Run::of(cluster.program("helm").args(["history", name, "-o", "json"]))
            .ok()
            .prints(&[cause]);
    }

    cluster.kubectl("delete deployment/web rolebinding/b").ok();
    cluster.kubectl("delete statefulset db --cascade=orphan --wait=false").ok();
    // The garbage collector would do this.
    cluster
        .kubectl("patch statefulset db --type merge -p {\"metadata\":{\"finalizers\":null}}")
        .ok();
    cases[5].3 = versioned("Aging", &["v1", "v2"]);
    (cases[3].3, cases[4].3) = (job("j2", "two"), frozen("f2", "a: two"));
    (cases[6].1, cases[7].1) = (TAKE, TAKE);
    describe(&workspace, &cases);
    assert_hazards(&workspace, &[]);
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();
    cluster.kubectl("patch crd agings.aging.test --subresource status --type merge -p {\"status\":{\"storedVersions\":[\"v2\"]}}").ok();
    workspace.write("charts/version/templates/a.yaml", versioned("Aging", &["v2"])).build();
    sync(&cluster, &workspace, &["version"]).ok();
}

#[test]
fn what_is_said_to_fail_does_on_helm_3() {
    failures(Helm::V3);
}

#[test]
fn what_is_said_to_fail_does_on_helm_4() {
    failures(Helm::V4);
}

#[test]
fn helm_applies_a_changed_crds_folder_only_once_it_is_managed() {
    let (workspace, cluster) = (Workspace::new(), Cluster::start(Helm::V4));
    let description = || {
        let crd = cluster.get("crd widgets.widget.test");
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"].clone()
    };
    let next = crd("Widget").replace("first", "second") + &crd("Gadget");
    describe(&workspace, &[("app", "", "crds", crd("Widget"))]);
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();

    describe(&workspace, &[("app", "", "crds", next.clone())]);
    assert_hazards(&workspace, &["crd-not-upgraded app"]);
    workspace.run("diff --exit-code").exits(2).outputs(
        str![[r#"
plan
~ helmfile.yaml

app  changed
~ chart changed  (recipe.tier:2)
~ CustomResourceDefinition widgets.widget.test  (in crds/)
~   spec.versions[v1].schema.openAPIV3Schema.description: "first" -> "second"
+ CustomResourceDefinition gadgets.gadget.test  (in crds/)

! crd-not-upgraded, release app
    CustomResourceDefinition/widgets.widget.test
  effect: it changes in `crds/`, which Helm reads only at install, so Helm will not apply the change
  safe way: set `crds = "managed"` on `app`

! crd-not-upgraded, release app
    CustomResourceDefinition/gadgets.gadget.test
  effect: it is new in `crds/`, which Helm reads only at install, so it will not be created
  safe way: set `crds = "managed"` on `app`

bundle -> recipe.tier: 1 release changed; 2 hazards

"#]],
        "rendered app\n",
    );
    workspace.build();
    sync(&cluster, &workspace, &[]).ok();
    assert_eq!(
        (description(), living(&cluster, &["crd/gadgets.gadget.test"])),
        ("first".into(), vec![])
    );

    for fields in ["crds = \"managed\"", ""] {
        describe(&workspace, &[("app", fields, "crds", next.clone())]);
        assert_hazards(&workspace, &[]);
        workspace.build();
        sync(&cluster, &workspace, &[]).ok();
        assert_eq!(
            (description(), living(&cluster, &["crd/gadgets.gadget.test"]).len()),
            ("second".into(), 1)
        );
    }
}

#[test]
fn a_removed_or_relocated_release_is_left_behind_and_a_renamed_block_is_not() {
    let workspace = built(&(crd("Widget") + &config_map("a", "a: b")), "");
    workspace.edit(
        "recipe.tier",
        "release app {",
        "release main { name = \"app\", namespace = \"app\"",
    );
    assert_hazards(&workspace, &[]);
    workspace.run("diff").outputs(
        str![[r#"
plan
~ helmfile.yaml

main  changed, was named app

bundle -> recipe.tier: 1 release changed; no hazards

"#]],
        "",
    );
    workspace.build();

    workspace.recipe("bundle { kube_context = \"a b\" }\nrelease other { chart = \"./charts/other\", namespace = \"new\" }");
    assert_hazards(&workspace, &["release-left-behind main", "release-left-behind other"]);
    workspace.run("diff --exit-code").exits(2).outputs(str![[r#"
plan
+ bundle.kube_context: "a b"
~ helmfile.yaml

main  removed, chart app 1.0.0

other  changed
~ namespace: "other" -> "new"  (recipe.tier:2)
+ ConfigMap new/other
- ConfigMap other/other

! release-left-behind, release main
    app/app
  effect: the bundle no longer has this Helm release, so it stays behind on the cluster
  safe way: do not uninstall it, since Helm would delete CustomResourceDefinition/widgets.widget.test; to remove all else, and Helm's record of it, run `kubectl delete --namespace app --ignore-not-found configmap/a`, then `kubectl delete --namespace app --ignore-not-found secret --selector owner=helm,name=app`

! release-left-behind, release other
    other/other
  effect: the bundle no longer has this Helm release, so it stays behind on the cluster
  safe way: to remove it, run `helm uninstall other --namespace other`

bundle -> recipe.tier: 1 release changed, 1 release removed; 2 hazards

"#]], str![[r#"
rendered main
rendered other

"#]]);
    workspace.build();
}

#[test]
fn primers_and_hooks_raise_no_alarm_and_only_the_cluster_knows_if_a_claim_may_grow() {
    let objects =
        |image, size| crd("Widget") + &hook(&job("j", image), "pre-upgrade") + &claim("c", size);
    let workspace = built(&objects("one", "1Gi"), "");
    for (template, expected) in [
        (objects("two", "1024Mi") + &custom("Widget", "w"), &[][..]),
        (objects("one", "2Gi"), &["unchecked app"]),
        (objects("one", "2G"), &["immutable-field app"]),
    ] {
        workspace.write("charts/app/templates/all.yaml", template);
        assert_hazards(&workspace, expected);
        workspace.build();
    }
}

#[test]
fn a_build_that_would_delete_stops_until_it_is_allowed() {
    let template = format!(
        "{{{{ if .Values.all }}}}\n{}{}{{{{ end }}}}\n",
        crd("Widget"),
        claim("data", "1Gi")
    );
    let workspace = built(&(template + &config_map("a", "a: b")), "values.all = true");
    workspace.edit("recipe.tier", "true", "false").run("diff --exit-code").exits(3);
    let before = workspace.tree("");
    workspace.helm_calls();
    let allow = [
        "--allow crd-deleted:CustomResourceDefinition/widgets.widget.test",
        "--allow data-deleted:PersistentVolumeClaim/app/data",
    ];
    workspace
        .run("build")
        .exits(3)
        .reports(&allow)
        .outputs("", str![[r#"
error: crd-deleted: CustomResourceDefinition/widgets.widget.test
 |
 = note: it leaves the manifest of `app`, so Helm deletes it with every object of its kind
 = help: first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add `patches = [{ kind = "CustomResourceDefinition", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `app`, and apply that; then make this change, without that patch
 = help: if you mean it, build with --allow crd-deleted:CustomResourceDefinition/widgets.widget.test
error: data-deleted: PersistentVolumeClaim/app/data
 |
 = note: it leaves the manifest of `app`, so Helm deletes it, and with it maybe the volume's data
 = help: first give it `helm.sh/resource-policy: keep`: in the recipe as it was, add `patches = [{ kind = "PersistentVolumeClaim", merge.metadata.annotations."helm.sh/resource-policy" = "keep" }]` to `app`, and apply that; then make this change, without that patch
 = help: if you mean it, build with --allow data-deleted:PersistentVolumeClaim/app/data
nothing was written

"#]]);
    workspace.run("build --force").exits(3);
    workspace.run("build --check").exits(2).reports(&allow);
    workspace
        .run("build --allow crd-deleted --allow data-deleted:other")
        .exits(3)
        .never_says(allow[0]);
    workspace.run("build --allow crd-delete").exits(1).outputs("", str![[r#"
error: invalid value 'crd-delete' for '--allow <HAZARD[:OBJECT]>': there is no hazard `crd-delete`; did you mean `crd-deleted`?

For more information, try '--help'.

"#]]);
    assert_eq!((workspace.tree(""), workspace.helm_calls()), (before, vec![]));

    workspace.edit("bundle/plan.json", "{", "{ ").run("build --force").exits(3);
    workspace.edit("bundle/plan.json", "{ ", "{");
    workspace
        .run("diff --exit-code --allow crd-deleted:widgets.* --allow data-deleted:release/app")
        .exits(2);
    workspace.run(&format!("build {}", allow.join(" "))).ok();
}

#[test]
fn a_hand_over_is_stopped_until_every_step_is_taken() {
    let workspace = built(&(crd("Widget") + &config_map("a", "a: b")), "");
    workspace
        .edit("charts/app/templates/all.yaml", &crd("Widget"), "")
        .write("charts/other/templates/crd.yaml", crd("Widget"));
    workspace.run("build").exits(3).reports(&[
        "owner-changed",
        TAKE,
        "`needs = [\"other\"]` to `app`",
    ]);
    workspace
        .edit("recipe.tier", "charts/other\"", &format!("charts/other\", {TAKE}"))
        .run("build")
        .exits(3);
    workspace.write("charts/other/templates/crd.yaml", kept(&crd("Widget"))).run("build").exits(3);
    workspace.edit("recipe.tier", "charts/app\"", "charts/app\", needs = [\"other\"]").build();
}
