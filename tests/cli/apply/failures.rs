//! A failure stops only what depends on it, and the next apply goes on from there.

use std::process::Stdio;
use std::time::Instant;

use super::{Platform, finish, on_both_helms, wait_until};
use crate::support::yaml::config_map;
use crate::support::{Helm, Run};

on_both_helms!(
    a_timeout_names_its_reason_and_stops_only_its_users,
    the_hooks_of_a_failed_install_still_run,
    a_post_install_hook_that_succeeded_does_not_run_again,
    what_a_failed_upgrade_added_goes_with_the_edit,
    helm_skips_its_validation_only_where_that_checks_nothing,
);

fn a_timeout_names_its_reason_and_stops_only_its_users(platform: &Platform) {
    platform.recipe(
        r#"release web { values.container.envFrom = needs_db, timeout = 4 }
        release user from part { needs = ["web"] }
        release first from part {}
        release second from part { needs = ["first"] }"#,
    );
    platform.run("apply").exits(1).reports(&[
        "error: `web` timed out after 4s: pod web: Secret db not found",
        "user    skipped, since web failed",
        "error: 2 releases done, 1 failed, 1 not started",
    ]);
    assert_eq!(platform.states(""), "first:current second:current user:missing web:failed");
    platform.cluster.kubectl("create secret generic db -n shop").ok();
    platform.edit("timeout = 4", "timeout = 30").run("apply").ok();
    assert_eq!(platform.revisions(), "first:1 second:1 user:1 web:2");

    // A rollback leaves the release deployed, but not as the recipe has it.
    platform.edit(
        "needs_db, timeout = 30",
        "[{ configMapRef.name = \"x\" }], timeout = 5, helmfile.atomic = true",
    );
    platform.run("apply").exits(1).reports(&["pod web: ConfigMap x not found"]);
    assert_eq!(platform.states(""), "first:current second:current user:current web:changed");
}

fn the_hooks_of_a_failed_install_still_run(platform: &Platform) {
    let job = |name: &str, event: &str, container: &str| {
        format!(
            r#"{{ apiVersion = "batch/v1", kind = "Job", metadata = {{ name = "{name}", annotations."helm.sh/hook" = "{event}" }}
            spec.template.spec = {{ restartPolicy = "Never", containers = [{{ name = "main", image = "job", {container} }}] }} }}"#
        )
    };
    platform.recipe(&format!(
        "release early from web {{ values.objects = [{}], timeout = 4 }}
        release late from web {{ values.container.envFrom = needs_db, values.objects = [{}], timeout = 4 }}",
        job("before", "pre-install", "envFrom = needs_db"),
        job("after", "post-install", ""),
    ));
    platform
        .run("apply")
        .exits(1)
        .reports(&["pod before: Secret db not found", "pod late: Secret db not found"]);
    assert!(!platform.has("job after -n shop"));
    let uid =
        |job: &str| platform.cluster.get(&format!("job {job} -n shop"))["metadata"]["uid"].clone();
    let failed = uid("before");

    platform.cluster.kubectl("create secret generic db -n shop").ok();
    platform
        .edit("timeout = 4", "timeout = 30")
        .edit("timeout = 4", "timeout = 30")
        .run("apply")
        .ok();
    assert_ne!(uid("before"), failed);
    assert_eq!(platform.cluster.get("job after -n shop")["status"]["succeeded"], 1);
    let done = [uid("before"), uid("after")];
    platform.run("apply --all").ok();
    assert_eq!([uid("before"), uid("after")], done);
}

fn what_a_failed_upgrade_added_goes_with_the_edit(platform: &Platform) {
    platform.recipe("release web {}").run("apply").ok();
    let broken = "release web { values.container.envFrom = needs_db, values.objects = [settings], timeout = 3 }";
    platform.recipe(broken).run("apply").exits(1);
    assert!(platform.has("configmap settings -n shop"));
    platform.recipe("release web {}").run("apply").ok();
    let pod = &platform.cluster.get("deployment web -n shop")["spec"]["template"]["spec"];
    assert!(
        pod["containers"][0]["envFrom"].is_null() && !platform.has("configmap settings -n shop")
    );
}

fn a_post_install_hook_that_succeeded_does_not_run_again(platform: &Platform) {
    let postsync = r#"helmfile.hooks = [{ events = ["postsync"], command = "false" }]"#;
    platform.recipe(&format!(
        r#"release db from part {{
          values.objects = [{{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "seed", annotations."helm.sh/hook" = "post-install" }} }}]
          {postsync}
        }}"#
    ));
    platform.run("apply").exits(1);
    platform.cluster.kubectl("delete configmap seed -n db").ok();
    platform.helm("upgrade db common/part --namespace db --reuse-values").ok();
    platform.edit(postsync, "").run("apply").ok();
    assert!(!platform.has("configmap seed -n db"));
}

fn helm_skips_its_validation_only_where_that_checks_nothing(platform: &Platform) {
    let workspace = &platform.workspace;
    workspace.replace_helm(&format!("echo \"$*\" >>{:?}", workspace.outside("flags")));
    let is_skipped = || {
        let flags = std::fs::read_to_string(workspace.outside("flags")).unwrap();
        let upgrade = flags.lines().rfind(|line| line.contains("upgrade --install")).unwrap();
        upgrade.contains(" --disable-openapi-validation")
    };
    let write = |template: &str| workspace.write("charts/a/templates/a.yaml", template);
    workspace.release("a", "", &[]);
    for data in ["a: one", "a: two"] {
        write(&config_map("a", data));
        platform.run("apply").ok();
    }
    assert!(is_skipped());

    // Helm itself refuses a `List` without items, which tierup's own checks let pass.
    write(&(config_map("a", "a: two") + "---\n{apiVersion: v1, kind: List, items: null}\n"));
    platform.run("apply").exits(1).reports(&["invalid object to validate"]);
    assert!(!is_skipped());
}

#[test]
fn a_prompt_on_the_terminal_fails_its_release() {
    let platform = Platform::new(Helm::V4);
    let hook = r#"{ events = ["presync"], command = "sh", args = ["-c", "read word </dev/tty"] }"#;
    platform.recipe(&format!("release db from part {{ helmfile.hooks = [{hook}] }}"));
    Run::of(&mut platform.on_terminal("apply --yes"))
        .exits(1)
        .prints(&["wants to prompt on the terminal"]);
}

#[test]
fn the_remedy_names_the_kind_that_holds_the_records() {
    let platform = Platform::new(Helm::V4);
    platform.recipe("release db from part {}");
    let run = |arguments| Run::of(platform.command(arguments).env("HELM_DRIVER", "configmap"));
    run("apply").ok();
    run("status --exit-code").ok();
    platform
        .cluster
        .kubectl("label configmap -n db -l owner=helm status=pending-install --overwrite")
        .ok();
    run("apply").exits(1).reports(&["kubectl delete configmap sh.helm.release.v1.db.v1"]);
}

#[test]
fn a_cluster_that_goes_away_ends_the_wait_and_is_named_as_the_reason() {
    let platform = Platform::new(Helm::V4);
    platform.recipe("release web { values.container.envFrom = needs_db, timeout = 300 }");
    let mut apply = platform.command("apply");
    let apply = apply.env("TIERUP_TIMEOUT", "5").stdout(Stdio::piped()).stderr(Stdio::piped());
    let apply = apply.spawn().unwrap();
    wait_until("Helm waits", || platform.has("deployment web -n shop"));
    drop(platform.cluster);
    let gone = Instant::now();
    finish(apply).exits(1).reports(&[
        "waits for something unknown (cannot reach context `test`",
        "`web` was stopped, since context `test`",
    ]);
    assert!(gone.elapsed().as_secs() < 150);
}
