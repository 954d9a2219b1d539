//! What is said to fail does, and what only looks like it raises no alarm.

use super::{TAKE, assert_hazards, claim, describe, job, stateful_set, sync, template, versioned};
use crate::diff::built;
use crate::support::yaml::{config_map, crd, custom, deployment, hook, object};
use crate::support::{Cluster, Helm, Run, Workspace};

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
