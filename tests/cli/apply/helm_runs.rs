//! How often an apply starts Helm, and that nothing notices the calls that Helm is spared.

use std::os::unix::fs::PermissionsExt;

use super::{Platform, on_both_helms};
use crate::support::{Helm, Run};

on_both_helms!(one_changed_value_takes_one_render_and_one_upgrade, a_reinstall_finds_its_release);

/// The commands that the real Helm gets in an apply, in their order.
fn commands_of_apply(platform: &Platform) -> Vec<String> {
    let (workspace, helm) = (&platform.workspace, platform.workspace.helm.path());
    let mut traced = platform.workspace_program("strace");
    // By default, strace would cut Helm's path after 32 characters.
    traced.args(["-f", "-s4096", "-e", "trace=execve", "-o", "../trace"]);
    traced.arg(env!("CARGO_BIN_EXE_tierup"));
    Run::of(traced.arg("apply").env("TIERUP_CACHE", workspace.outside("cache"))).ok();
    let command = |line: &str| {
        let (_, arguments) = line.split_once(&format!("execve({helm:?}, [{helm:?}, "))?;
        let arguments = arguments.trim_start_matches(r#""--kube-context", "test", "#);
        arguments.split('"').nth(1).map(String::from)
    };
    workspace.read("../trace").lines().filter_map(command).collect()
}

fn one_changed_value_takes_one_render_and_one_upgrade(platform: &Platform) {
    platform.recipe("release web from part { values.objects = [] }");
    commands_of_apply(platform);
    platform.edit("objects = []", "objects = [settings]");
    assert_eq!(commands_of_apply(platform), ["template", "upgrade"]);
    assert_eq!([platform.revisions(), platform.states("")], ["web:2", "web:current"]);
    assert!(platform.has("configmap settings -n web"));
}

fn a_reinstall_finds_its_release(platform: &Platform) {
    platform.recipe(
        r#"release db from part {
          helmfile.updateStrategy = "reinstallIfForbidden"
          values.objects = [{ apiVersion = "apps/v1", kind = "StatefulSet", metadata.name = "db", spec = {
            replicas = 0, serviceName = "old", selector.matchLabels.app = "db"
            template = { metadata.labels.app = "db", spec.containers = [{ name = "db", image = "db" }] }
          } }]
        }"#,
    );
    platform.run("apply").ok();
    platform.edit("\"old\"", "\"new\"").run("apply").ok();
    assert_eq!(platform.cluster.get("statefulset db -n db")["spec"]["serviceName"], "new");
    assert_eq!([platform.revisions(), platform.states("")], ["db:1", "db:current"]);
}

#[test]
fn a_hook_and_helms_plugins_are_told_of_the_real_helm() {
    let platform = Platform::new(Helm::V4);
    let (workspace, helm) = (&platform.workspace, platform.workspace.outside("helm"));
    platform.recipe(
        r#"release plain from part {}
        release hooked from part {
          helmfile.hooks = [{ events = ["postsync"], showlogs = true, command = "printenv", args = ["HELMFILE_HELM_BINARY"] }]
        }"#,
    );
    let log = workspace.outside("seen");
    workspace
        .replace_helm(&format!("[ \"$3\" = upgrade ] && printenv HELMFILE_HELM_BINARY >>{log:?}"));
    platform.run("apply").ok().reports(&[helm.to_str().unwrap()]);
    assert_eq!(workspace.read("../seen"), format!("{}\n", helm.display()).repeat(2));
}

#[test]
fn a_helm_that_is_killed_is_named_in_the_error() {
    let platform = Platform::new(Helm::V4);
    platform.workspace.replace_helm("[ \"$3\" = upgrade ] && kill -9 $$");
    let blamed = format!("command {:?} exited", platform.workspace.outside("helm"));
    let run = platform.recipe("release web from part {}").run("apply");
    run.exits(1).reports(&[&blamed]).never_says(".tierup-");
}

#[test]
fn a_wrapper_of_helmfile_can_run_tierup_and_list_releases() {
    let platform = Platform::new(Helm::V4);
    platform.recipe("release web from part {}").run("apply").ok();
    let script = format!(
        "#!/bin/sh -e\n{:?} --version\n\"$HELMFILE_HELM_BINARY\" list -A --short >../listed\nexec helmfile \"$@\"\n",
        env!("CARGO_BIN_EXE_tierup")
    );
    let helmfile = platform.workspace.write("../wrapper", script).outside("wrapper");
    std::fs::set_permissions(&helmfile, PermissionsExt::from_mode(0o755)).unwrap();
    Run::of(platform.command("apply --all").env("TIERUP_HELMFILE", helmfile)).ok();
    assert_eq!([platform.workspace.read("listed"), platform.revisions()], ["web\n", "web:2"]);
}
