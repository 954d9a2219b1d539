//! Kills, full disks, damaged caches and races. Afterwards the bundle is the old one or the new one.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use snapbox::str;

use crate::incremental::platform;
use crate::support::yaml::{config_map, crd};
use crate::support::{Helm, Run, Workspace};

type Tree = BTreeMap<String, Vec<u8>>;

/// A built platform whose recipe has since changed in many files, and both of its bundles.
fn about_to_change() -> (Workspace, Tree, Tree) {
    let workspace = platform();
    // A shim would be started by every build, and meet the faults too.
    std::fs::remove_file(workspace.outside("helm")).unwrap();
    std::os::unix::fs::symlink(Helm::V4.path(), workspace.outside("helm")).unwrap();
    workspace.build();
    workspace.edit("recipe.tier", "replicas = 1", "replicas = 2");
    workspace.write("charts/app/templates/b.yaml", config_map("b", "a: b"));
    workspace.release("gadgets", "", &[("templates/a.yaml", &crd("Gadget"))]);
    workspace.run("build -o new").ok();
    let (old, new) = (workspace.tree("bundle"), workspace.tree("new"));
    (workspace, old, new)
}

fn restore(workspace: &Workspace, bundle: &Tree) {
    std::fs::remove_dir_all(workspace.path("bundle")).unwrap();
    bundle.iter().for_each(|(path, bytes)| _ = workspace.write(&format!("bundle/{path}"), bytes));
}

/// The bytes of every file that helmfile reaches from this one.
fn as_applied(helmfile: &Path) -> Vec<Vec<u8>> {
    let bytes = std::fs::read(helmfile).unwrap();
    let state: serde_yaml::Value = serde_yaml::from_slice(&bytes).unwrap();
    let items = |list: &serde_yaml::Value| list.as_sequence().cloned().unwrap_or_default();
    let beside = |path: &serde_yaml::Value| helmfile.with_file_name(path.as_str().unwrap());
    let mut files: Vec<_> =
        items(&state["helmfiles"]).iter().flat_map(|it| as_applied(&beside(it))).collect();
    for release in items(&state["releases"]) {
        files.push(bytes.clone());
        let named = items(&release["values"]).into_iter().chain([release["chart"].clone()]);
        files.extend(named.map(|path| std::fs::read(beside(&path)).unwrap()));
    }
    files
}

/// A build in which the `nth` use of a system call meets `fault`. One job, so that one thread counts.
fn build_with_fault(workspace: &Workspace, call: &str, fault: &str, nth: usize) -> Run {
    let mut strace = workspace.program("strace");
    strace.args(["-f", "-o", "/dev/null", "-e", &format!("inject=?{call}:{fault}:when={nth}")]);
    Run::of(strace.args([env!("CARGO_BIN_EXE_tierup"), "build", "-j1"]))
}

#[test]
fn a_kill_at_each_write_leaves_the_old_bundle_or_the_new() {
    let (workspace, old, new) = about_to_change();
    let entry = workspace.path("bundle/helmfile.yaml");
    let versions = [as_applied(&entry), as_applied(&workspace.path("new/helmfile.yaml"))];
    let (mut seen, mut redirected) = ([0, 0], 0);
    let calls =
        "write mkdir mkdirat symlink symlinkat linkat rename renameat unlink unlinkat rmdir";
    for call in calls.split(' ') {
        for nth in 1.. {
            restore(&workspace, &old);
            if build_with_fault(&workspace, call, "signal=KILL", nth).code == Some(0) {
                break;
            }
            let applied = as_applied(&entry);
            seen[versions.iter().position(|it| *it == applied).expect("half old, half new")] += 1;
            if workspace.read("bundle/helmfile.yaml").contains("cut short") {
                redirected += 1;
                workspace.run("verify bundle").exits(2).outputs(
                    str![[r#"
a build into bundle was cut short; the next one finishes it

"#]],
                    "",
                );
                if redirected == 1 {
                    workspace
                        .helmfile("-f bundle/helmfile.yaml template")
                        .ok()
                        .prints(&["replicas: \"2\""]);
                }
            }
            workspace.build();
            assert!(workspace.tree("bundle") == new, "not mended after {call} {nth}");
        }
    }
    assert!(seen[0] > 5 && seen[1] > 5 && redirected > 2, "{seen:?} {redirected}");
}

#[test]
fn a_full_disk_at_any_write_changes_nothing() {
    let (workspace, old, new) = about_to_change();
    let mut failures = 0;
    for nth in 1.. {
        let run = build_with_fault(&workspace, "write", "error=ENOSPC", nth);
        if workspace.tree("bundle") == new {
            restore(&workspace, &old);
            if run.code == Some(0) && failures > 0 {
                break;
            }
        } else {
            run.exits(1).reports(&["No space left"]);
            assert!(workspace.tree("bundle") == old);
            failures += 1;
        }
    }
    assert!(failures > 5, "{failures}");
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let workspace = platform();
    workspace.build();
    let (built, index) = (workspace.tree("bundle"), workspace.outside("cache/v1/index.sqlite"));
    let whole = std::fs::read(&index).unwrap();
    let mut forged = whole.clone();
    for at in memchr::memmem::find_iter(&whole, b"Widget") {
        forged[at] = b'M';
    }
    let scrambled = whole.iter().enumerate().map(|(at, byte)| if at > 200 { !byte } else { *byte });
    for damage in [b"not a database".to_vec(), whole[..5000].to_vec(), scrambled.collect(), forged]
    {
        std::fs::write(&index, damage).unwrap();
        workspace.build().never_says("warning");
        assert!(workspace.tree("bundle") == built);
        workspace.helm_calls();
        workspace.build();
        assert_eq!(workspace.helm_calls(), [""; 0]);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_a_warning() {
    let (workspace, _, new) = about_to_change();
    workspace.edit("recipe.tier", "replicas = 2", "replicas = 3");
    // By the system call, since root may write anywhere.
    build_with_fault(&workspace, "pwrite64", "error=EROFS", 1).ok().reports(&["without the cache"]);
    workspace.edit("recipe.tier", "replicas = 3", "replicas = 2");
    let mut nowhere = workspace.command("build");
    Run::of(nowhere.env("TIERUP_CACHE", workspace.path("recipe.tier/cache")))
        .ok()
        .reports(&["without the cache"]);
    assert!(workspace.tree("bundle") == new);
}

#[test]
fn eight_builds_share_one_cache_and_one_output_while_it_is_collected() {
    let (workspace, _, new) = about_to_change();
    std::fs::remove_dir_all(workspace.outside("cache")).unwrap();
    std::thread::scope(|scope| {
        let builds: Vec<_> =
            (0..8).map(|_| scope.spawn(|| workspace.build().never_says("warning"))).collect();
        while !builds.iter().all(|build| build.is_finished()) {
            workspace.run("cache gc --days 0").ok();
        }
    });
    assert!(workspace.tree("bundle") == new);
}

fn wait_for(what: &str, condition: impl Fn() -> bool) {
    let met =
        (0..3000).any(|_| condition() || (std::thread::sleep(Duration::from_millis(10)), false).1);
    assert!(met, "gave up waiting for {what}");
}

/// Makes each render hang in a child of helm's, and returns a check of whether that child has ended.
fn hang(workspace: &Workspace) -> impl Fn() -> Option<bool> {
    let file = workspace.outside("pid");
    workspace
        .replace_helm(&format!("[ $1 = template ] && {{ sleep 600 & echo $! >{file:?}; wait; }}"));
    move || {
        let pid = std::fs::read_to_string(&file).ok().filter(|pid| pid.ends_with('\n'))?;
        let state = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
        Some(state.map_or(true, |state| state.contains(") Z ")))
    }
}

#[test]
fn ctrl_c_leaves_no_helm_running_and_no_scratch_folder() {
    let workspace = platform();
    let has_ended = hang(&workspace);
    workspace.write("tmp/.keep", "");
    let mut build =
        workspace.command("build").env("TMPDIR", workspace.path("tmp")).spawn().unwrap();
    wait_for("helm to start", || has_ended() == Some(false));
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&build),
        rustix::process::Signal::INT,
    )
    .unwrap();
    assert!(!build.wait().unwrap().success());
    wait_for("helm to end", || has_ended() == Some(true));
    assert_eq!(Vec::from_iter(workspace.tree("tmp").into_keys()), [".keep"]);
    assert!(!workspace.path("bundle").exists());
}

#[test]
fn a_helm_that_hangs_or_crashes_is_an_error_that_is_not_remembered() {
    let workspace = platform();
    workspace.build();
    let old = workspace.tree("bundle");
    workspace.edit("recipe.tier", "replicas = 1", "replicas = 2");
    workspace.replace_helm("[ $1 = template ] && { echo 'kind: Half'; kill -SEGV $$; }");
    workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
rendered app
rendered watcher
rendered widgets
error: cannot render release `app`: helm failed (signal: 11 (SIGSEGV))
 --> recipe.tier:5:1
  |
5 | release app {
  | ^^^^^^^^^^^
error: cannot render release `watcher`: helm failed (signal: 11 (SIGSEGV))
 --> recipe.tier:9:1
  |
9 | release watcher {
  | ^^^^^^^^^^^^^^^
error: cannot render release `widgets`: helm failed (signal: 11 (SIGSEGV))
 --> recipe.tier:1:1
  |
1 | release widgets {
  | ^^^^^^^^^^^^^^^

"#]],
    );
    let has_ended = hang(&workspace);
    Run::of(workspace.command("build").env("TIERUP_HELM_TIMEOUT", "3")).exits(1).outputs(
        "",
        str![[r#"
rendered app
rendered watcher
rendered widgets
error: cannot render release `app`: helm did not finish in 3s
 --> recipe.tier:5:1
  |
5 | release app {
  | ^^^^^^^^^^^
  |
  = help: set TIERUP_HELM_TIMEOUT to more seconds if the chart is that slow
error: cannot render release `watcher`: helm did not finish in 3s
 --> recipe.tier:9:1
  |
9 | release watcher {
  | ^^^^^^^^^^^^^^^
  |
  = help: set TIERUP_HELM_TIMEOUT to more seconds if the chart is that slow
error: cannot render release `widgets`: helm did not finish in 3s
 --> recipe.tier:1:1
  |
1 | release widgets {
  | ^^^^^^^^^^^^^^^
  |
  = help: set TIERUP_HELM_TIMEOUT to more seconds if the chart is that slow

"#]],
    );
    wait_for("helm to end", || has_ended() == Some(true));
    assert!(workspace.tree("bundle") == old);
    workspace.replace_helm("");
    workspace.build().outputs(
        str![[r#"
level-0  unchanged
level-1  changed  app: values.replicas

"#]],
        str![[r#"
rendered app
wrote 2 files in bundle

"#]],
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let workspace = platform();
    for command in ["build", "plan", "render", "eval --json", "completions bash", "--help"] {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let status = workspace.command(command).stdout(closed()).stderr(closed()).status().unwrap();
        assert!(status.success(), "{command}: {status}");
    }
    workspace.run("verify bundle").ok();
}
