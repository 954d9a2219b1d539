//! Each hazard does what the diff says on a real API server, its advice avoids that, and its
//! look-alike is not reported. One release for each case, so that a cluster serves many at once.

mod advice;
mod deletions;
mod doubts;
mod failures;
mod generated;
mod guard;
mod memory;
mod notices;
mod removal;
mod sharing;

use std::collections::BTreeSet;

use crate::support::yaml::{annotated, config_map, crd, deployment, hook, object};
use crate::support::{Cluster, Run, Workspace};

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
