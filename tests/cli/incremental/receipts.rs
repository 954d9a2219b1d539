//! A build that finds the receipt of the last one says and does what any other build would.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use tierup_base::paths;

use super::platform;
use crate::support::yaml::{claim, config_map};
use crate::support::{Run, Workspace};

const TARGETS: &str = r#"
target one {}
target two {
  bundle { output = "argocd", argocd = { repo = "https://git.test/a.git", path = "bundle/two" } }
  amend app { unset helmfile }
}
"#;

/// It has a source of each sort, and warnings with and without a quoted line.
fn with_every_source() -> Workspace {
    let workspace = platform();
    let more = r#"
param size = 1
import "parts/*.tier"
amend app {
  values = yaml("app.yaml")
  values.size = size
  helmfile.set = [{ name = "note", file = "note.txt" }]
}
amend widgets { wait = false }
release plain { manifests = ["plain/*.yaml", "copy.yaml"] }
"#;
    workspace
        .recipe(&(workspace.read("recipe.tier") + more))
        .write("parts/a.tier", "amend watcher { patches = [\"../patch.yaml\"] }\n")
        .write("patch.yaml", config_map("settings", "patched: first"))
        .write("app.yaml", "replicsa: 1\n")
        .write("note.txt", "first")
        .write("plain/a.yaml", config_map("a", "a: first") + &claim("data", ""));
    symlink("plain/a.yaml", workspace.path("copy.yaml")).unwrap();
    workspace
}

fn chmod(workspace: &Workspace, path: &str, mode: u32) {
    fs::set_permissions(workspace.path(path), Permissions::from_mode(mode)).unwrap();
}

fn append(workspace: &Workspace, path: &str, text: &str) {
    workspace.write(path, [fs::read(workspace.path(path)).unwrap(), text.into()].concat());
}

/// The first file of the bundle whose path ends so.
fn built(workspace: &Workspace, end: &str) -> String {
    format!("bundle/{}", workspace.tree("bundle").into_keys().find(|it| it.ends_with(end)).unwrap())
}

/// What a build prints, and the files that it leaves, each with its mode.
fn outcome(workspace: &Workspace, arguments: &str) -> String {
    let Run { code, stdout, stderr } = workspace.run(arguments);
    let said = stderr.lines().filter(|line| !line.starts_with("rendered "));
    let files = workspace.tree("bundle").into_iter().map(|(path, bytes)| {
        let mode = workspace.path("bundle").join(&path).metadata().unwrap().permissions().mode();
        format!("{path} {mode:o} {}\n", tierup_cache::Digest::of(bytes))
    });
    format!("{code:?}\n{stdout}{}\n{}", Vec::from_iter(said).join("\n"), String::from_iter(files))
}

type Change = (&'static str, fn(&Workspace));

/// Makes each change after a build, once with that build's cache and once with none.
fn compare(recipe_end: &str, changes: &[Change]) {
    for (arguments, change) in changes {
        let [with_receipt, without] = [true, false].map(|keeps_cache| {
            let workspace = with_every_source();
            chmod(&workspace, "patch.yaml", 0o600);
            append(&workspace, "recipe.tier", recipe_end);
            workspace.build();
            let unchanged = outcome(&workspace, "build");
            change(&workspace);
            if !keeps_cache {
                fs::remove_dir_all(workspace.outside("cache")).unwrap();
            }
            let before = workspace.tree("bundle");
            let changed = outcome(&workspace, arguments);
            let is_told_apart = changed != unchanged || before != workspace.tree("bundle");
            (changed.replace(&*workspace.outside("").to_string_lossy(), ""), is_told_apart)
        });
        assert_eq!(with_receipt.0, without.0);
        assert_eq!(without.1, *arguments != "build --check", "{}", without.0);
    }
}

#[test]
fn a_change_to_any_source_is_seen() {
    compare(
        "",
        &[
            ("build --check", |_| {}),
            ("build --set size=2", |_| {}),
            ("build --strict", |_| {}),
            ("build --only widgets -o bundle", |_| {}),
            ("build", |it| _ = it.edit("recipe.tier", "release", "# Lines move.\nrelease")),
            ("build", |it| _ = it.edit("app.yaml", "replicsa", "\nreplicsa")),
            ("build", |it| it.rewrite_unnoticed("note.txt", "other")),
            ("build", |it| _ = it.edit("patch.yaml", "first", "other")),
            ("build", |it| _ = it.write("parts/b.tier", "amend app { timeout = 5 }")),
            ("build", |it| _ = it.write("plain/b.yaml", config_map("b", "a: b"))),
            ("build", |it| _ = it.write("charts/app/templates/b.yaml", config_map("b", "a: b"))),
            ("build", |it| {
                fs::remove_file(it.path("copy.yaml")).unwrap();
                it.write("copy.yaml", it.read("plain/a.yaml"));
            }),
            ("build", |it| chmod(it, "app.yaml", 0o600)),
            ("build", |it| chmod(it, "note.txt", 0o600)),
            ("build", |it| chmod(it, "plain", 0o700)),
            ("build", |it| chmod(it, "charts/app/Chart.yaml", 0o600)),
            ("build", |it| it.replace_helm("[ $1 = version ] || { echo Error: no >&2; exit 1; }")),
        ],
    );
}

#[test]
fn a_change_to_anything_in_the_bundle_is_seen() {
    compare(
        TARGETS,
        &[
            ("build --check", |_| {}),
            ("build -t one", |_| {}),
            ("build", |it| append(it, "bundle/one/plan.json", " ")),
            ("build", |it| append(it, "bundle/one/releases/app/values.yaml", "a: b\n")),
            ("build", |it| append(it, &built(it, ".tgz"), " ")),
            ("build", |it| fs::remove_file(it.path("bundle/two/README.md")).unwrap()),
            ("build", |it| _ = it.write(&(built(it, "Chart.yaml") + ".orig"), "")),
            ("build", |it| _ = it.write("bundle/one/left-behind.json", "{")),
            ("build", |it| _ = it.write("bundle/one/.tierup-next/files/a", "")),
            ("build", |it| {
                let recipe = it.read("recipe.tier");
                it.recipe(&(recipe.clone() + "target three {}")).run("build -t three").ok();
                it.recipe(&recipe);
            }),
        ],
    );
}

#[test]
fn a_private_file_that_was_made_public_is_narrowed_again() {
    let workspace = with_every_source();
    chmod(&workspace, "app.yaml", 0o600);
    workspace.build();
    let unchanged = outcome(&workspace, "build");
    chmod(&workspace, "bundle/releases/app/values.yaml", 0o644);
    assert_eq!(outcome(&workspace, "build"), unchanged);
}

#[test]
fn a_file_that_can_be_read_only_once_reaches_the_bundle() {
    let workspace = platform();
    let set = r#"amend app { helmfile.set = [{ name = "a", file = "/dev/stdin" }] }"#;
    append(&workspace, "recipe.tier", set);
    for text in ["first", "other"] {
        let build = ["-c", "printf $1 | \"$0\" build", env!("CARGO_BIN_EXE_tierup"), text];
        Run::of(workspace.program("sh").args(build)).ok();
        assert_eq!(workspace.read("bundle/releases/app/file-1.data"), text);
    }
}

#[test]
fn a_crash_of_helm_does_not_pass_for_a_chart_that_no_longer_renders() {
    let workspace = platform();
    let gone =
        "amend app { helmfile.installed = false }\namend widgets { helmfile.installed = false }";
    append(&workspace, "recipe.tier", gone);
    workspace.replace_helm("[ \"$2\" != app ] || exit 137");
    workspace.run("build").exits(1).reports(&["helm failed", "137", "release app"]);
    workspace.replace_helm("[ \"$2\" != app ] || { echo Error: no >&2; exit 1; }");
    workspace.build();
}

/// The files of the project that a build opens or asks about, and how often it opens a `plan.json`.
fn looked_at(workspace: &Workspace) -> (BTreeSet<PathBuf>, usize) {
    let log = workspace.outside("calls");
    let mut strace = workspace.program("strace");
    strace.args(["-f", "-xx", "-e", "trace=%file", "-o"]).arg(&log);
    Run::of(strace.args([env!("CARGO_BIN_EXE_tierup"), "build"])).ok().reports(&["up to date"]);
    let (root, mut files, mut plans) = (workspace.path(""), BTreeSet::new(), 0);
    for call in fs::read_to_string(log).unwrap().lines() {
        let digits = call.split('"').nth(1).unwrap_or_default().split("\\x").skip(1);
        let name = Vec::from_iter(digits.map(|it| u8::from_str_radix(it, 16).unwrap()));
        let path = paths::tidy(&root.join(String::from_utf8(name).unwrap()));
        plans += usize::from(call.contains("open") && path.ends_with("plan.json") && path.exists());
        files.extend(path.starts_with(&root).then_some(path));
    }
    (files, plans)
}

/// This fails once a build comes to depend on a file that receipts know nothing of.
#[test]
fn a_receipt_spares_reading_the_plans_and_overlooks_no_file() {
    let workspace = with_every_source();
    append(&workspace, "recipe.tier", TARGETS);
    // Long enough for the cache to trust what the file system says.
    std::thread::sleep(std::time::Duration::from_millis(200));
    workspace.build();
    let (with_receipt, plans) = looked_at(&workspace);
    assert_eq!(plans, 2);

    append(&workspace, "recipe.tier", "# The receipt is for another text.");
    let (without, plans) = looked_at(&workspace);
    assert_eq!(plans, 4);
    let overlooked = without.difference(&with_receipt).filter(|path| path.exists());
    assert_eq!(Vec::from_iter(overlooked), Vec::<&PathBuf>::new());
}
