//! Ctrl-C, kills, and two applies at once.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{Platform, finish, on_both_helms, wait_until};
use crate::support::Helm;

on_both_helms!(
    ctrl_c_starts_nothing_new_and_leaves_nothing_pending,
    the_next_apply_mends_a_kill_at_any_stage
);

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

fn ctrl_c_starts_nothing_new_and_leaves_nothing_pending(platform: &Platform) {
    platform.recipe(
        r#"release soon from web { values.container.envFrom = needs_db, timeout = 90 }
        release never from web { values.container.envFrom = [{ secretRef.name = "other" }], timeout = 600 }
        release user from part { needs = ["soon"] }"#,
    );
    let apply = platform.spawn("apply");
    wait_until("both wait", || platform.cluster.stuck().matches("waits for secret").count() == 2);
    signal(&apply, Signal::INT);
    platform.cluster.kubectl("create secret generic db -n shop").ok();
    wait_until("`soon` is done", || platform.states("").contains("soon:current"));
    signal(&apply, Signal::INT);
    finish(apply).exits(1).reports(&["nothing more will start", "`never` was interrupted"]);
    assert_eq!(platform.revisions(), "never:1:failed soon:1");
    assert!(!platform.has("lease tierup-shop -n kube-system"));
}

/// A moment in an apply, by the command that Helm is called with.
#[derive(Clone, Copy, Debug)]
enum Stage {
    Before(&'static str),
    During(&'static str),
    After(&'static str),
}

/// Kills an apply, with the helmfile and Helm that it runs, once it has come to `stage`.
fn kill_at(platform: &Platform, stage: Stage, is_due: impl Fn() -> bool) {
    let group = platform.workspace.outside("group");
    let _ = std::fs::remove_file(&group);
    let tell = format!("cut -d ' ' -f 5 /proc/$$/stat >{group:?}.new; mv {group:?}.new {group:?}");
    let helm = platform.workspace.helm.path();
    let (command, steps) = match stage {
        Stage::Before(command) => (command, format!("{tell}; sleep 100")),
        Stage::During(command) => (command, tell),
        Stage::After(command) => (command, format!("{helm:?} \"$@\"; {tell}; sleep 100")),
    };
    platform.workspace.replace_helm(&format!("case \"$*\" in *{command}*) {steps};; esac"));
    let apply = platform.spawn("apply");
    wait_until(&format!("{stage:?}"), || group.exists() && is_due());
    signal(&apply, Signal::KILL);
    let group = std::fs::read_to_string(group).unwrap().trim().parse().unwrap();
    kill_process_group(Pid::from_raw(group).unwrap(), Signal::KILL).unwrap();
    platform.workspace.replace_helm("");
    assert_eq!(finish(apply).code, None);
    // Spares the wait for it to lapse, which another test sits out.
    platform.cluster.kubectl("delete lease tierup-shop -n kube-system --ignore-not-found").ok();
}

/// Runs the first command of the remedy that a pending release is reported with.
fn follow_remedy(platform: &Platform, status: &str) {
    let refused = platform.run("apply").exits(1).reports(&[&format!("Helm has it as {status}")]);
    let (_, remedy) = refused.stderr.split_once("at work on it, run `").unwrap();
    let command = remedy.split_once('`').unwrap().0;
    platform.run("status").ok().prints(&["failed", command]);
    crate::support::Run::of(platform.workspace_program("sh").args(["-c", command])).ok();
}

fn the_next_apply_mends_a_kill_at_any_stage(platform: &Platform) {
    platform.recipe("release web { values.container.envFrom = needs_db, timeout = 60 }");
    // While it renders, and while helmfile has yet to change anything.
    for command in ["template", "upgrade"] {
        kill_at(platform, Stage::Before(command), || true);
        assert_eq!(platform.states(""), "web:missing");
    }
    // While Helm waits.
    kill_at(platform, Stage::During("upgrade"), || {
        platform.has("service web -n shop") && platform.has("deployment web -n shop")
    });
    follow_remedy(platform, "pending-install");
    platform.cluster.kubectl("create secret generic db -n shop").ok();
    // After Helm, and before the stamp.
    kill_at(platform, Stage::After("upgrade"), || true);
    assert_eq!((platform.states(""), platform.revisions()), ("web:changed".into(), "web:1".into()));
    platform.run("apply").ok();

    platform.edit("= needs_db,", "= [{ secretRef.name = \"next\" }],");
    kill_at(platform, Stage::During("upgrade"), || {
        platform.cluster.stuck().contains("secret next")
    });
    follow_remedy(platform, "pending-upgrade");
    platform.cluster.kubectl("create secret generic next -n shop").ok();
    platform.run("apply").ok();
    platform.run("status --exit-code").ok();
}

#[test]
fn a_second_apply_waits_for_the_first_or_for_its_lease_to_lapse() {
    let platform = Platform::new(Helm::V4);
    platform.recipe("release web { values.container.envFrom = needs_db, timeout = 90 }");
    let first = platform.spawn("apply");
    wait_until("it waits", || platform.cluster.stuck().contains("secret db"));
    let mut second = platform.spawn("apply bundle");
    let mut line = [0; 23];
    std::io::Read::read_exact(second.stderr.as_mut().unwrap(), &mut line).unwrap();
    assert_eq!(&line, b"waiting for another run");
    platform.cluster.kubectl("create secret generic db -n shop").ok();
    finish(first).ok();
    finish(second).ok().prints(&["nothing to do"]);
    assert_eq!(platform.revisions(), "web:1");

    // Helm outlives a tierup that is killed alone, and ends its work.
    let killed = platform.edit("= needs_db,", "= [{ secretRef.name = \"next\" }],").spawn("apply");
    wait_until("it waits", || platform.cluster.stuck().contains("secret next"));
    signal(&killed, Signal::KILL);
    finish(killed);
    platform.cluster.kubectl("create secret generic next -n shop").ok();
    wait_until("Helm is done", || platform.revisions() == "web:2");
    platform.run("apply").ok().reports(&["waiting for another run"]);
    assert_eq!(platform.states(""), "web:current");
}
