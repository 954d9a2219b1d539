//! Only what changed is rendered and written, and the result never depends on the way there.

mod helm_program;
mod receipts;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use proptest::prelude::*;
use snapbox::str;

use crate::support::yaml::{config_map, crd, custom, guarded, object};
use crate::support::{Workspace, seeded};

const A: &str = "templates/a.yaml";

pub fn platform() -> Workspace {
    let workspace = Workspace::new();
    let settings = config_map("settings", "replicas: \"{{ .Values.replicas }}\"");
    workspace
        .release("widgets", "", &[("crds/a.yaml", &crd("Widget"))])
        .release("app", "values.replicas = 1", &[(A, &(custom("Widget", "w") + &settings))])
        .release(
            "watcher",
            "",
            &[(A, &(settings + &guarded("gadget.test/v1", &custom("Gadget", "g"))))],
        );
    workspace
}

/// What the file system knows of each file of the bundle.
fn identities(workspace: &Workspace) -> BTreeMap<String, [i64; 3]> {
    let identity = |path: String| {
        let file = workspace.path("bundle").join(&path).metadata().unwrap();
        (path, [file.ino() as i64, file.mtime(), file.mtime_nsec()])
    };
    workspace.tree("bundle").into_keys().map(identity).collect()
}

fn touched_by(workspace: &Workspace, action: impl FnOnce()) -> Vec<String> {
    let before = identities(workspace);
    action();
    let after = identities(workspace).into_iter();
    after.filter(|(path, identity)| before.get(path) != Some(identity)).map(|it| it.0).collect()
}

#[test]
fn a_build_with_no_change_starts_no_helm_and_touches_no_file() {
    let workspace = platform();
    workspace.build();
    workspace.helm_calls();
    workspace.edit("recipe.tier", "release app {", "# a comment\nrelease   app {\n");
    let touched = touched_by(&workspace, || {
        drop(workspace.build().outputs(
            str![[r#"
level-0  unchanged
level-1  unchanged

"#]],
            "bundle is up to date\n",
        ))
    });
    assert_eq!((touched, workspace.helm_calls()), (vec![], vec![]));
    workspace.run("build --check").ok();
}

#[test]
fn one_edited_value_renders_one_release_and_says_so() {
    let workspace = platform();
    workspace.build();
    workspace.helm_calls();
    workspace.edit("recipe.tier", "replicas = 1", "replicas = 2");
    let report = "level-0  unchanged\nlevel-1  changed  app: values.replicas\n";
    assert_eq!(
        touched_by(&workspace, || drop(workspace.run("build --check").exits(2).prints(&[report]))),
        [""; 0]
    );
    let touched = touched_by(&workspace, || assert_eq!(workspace.build().stdout, report));
    assert_eq!(touched, ["plan.json", "releases/app/values.yaml"]);
    assert_eq!(workspace.helm_calls(), ["template app"]);
}

#[test]
fn a_new_release_renders_itself_and_the_charts_that_can_observe_it() {
    let workspace = platform();
    workspace.build();
    workspace.helm_calls();
    workspace.release("gadgets", "", &[(A, &crd("Gadget"))]);
    let touched = touched_by(&workspace, || {
        workspace.build().outputs(
            str![[r#"
level-0  changed  gadgets: added
                  watcher: moved to level-1
level-1  changed  watcher: moved from level-0, the APIs that it sees

"#]],
            str![[r#"
rendered gadgets
rendered watcher
wrote 6 files in bundle

"#]],
        );
    });
    assert_eq!(workspace.helm_calls(), ["template gadgets", "template watcher"]);
    assert!(
        !touched.iter().any(|path| path == "helmfile.yaml" || path.contains("/app")),
        "{touched:?}"
    );
}

#[test]
fn patched_primed_and_managed_releases_cost_nothing_when_unchanged() {
    let workspace = platform();
    let patch = "patches = [{ kind = \"Secret\", name = \"s\", merge = { stringData.token = \"hunter2\" } }]";
    let own = crd("Own") + &custom("Own", "o") + &object("v1", "Secret", "s", "");
    workspace.release(
        "tricky",
        &format!("crds = \"managed\"\n{patch}"),
        &[(A, &own), ("crds/a.yaml", &crd("Kept"))],
    );
    workspace.build();
    let built = workspace.tree("bundle");
    workspace.helm_calls();
    workspace.build().outputs(
        str![[r#"
level-0  unchanged
level-1  unchanged

"#]],
        "bundle is up to date\n",
    );
    assert_eq!(workspace.helm_calls(), [""; 0]);

    std::fs::remove_dir_all(workspace.path("bundle")).unwrap();
    workspace.build();
    assert!(workspace.tree("bundle") == built);
}

#[test]
fn an_edit_that_keeps_size_and_time_stamp_is_seen() {
    let workspace = platform();
    // Long enough for the cache to trust what the file system says.
    std::thread::sleep(std::time::Duration::from_millis(200));
    workspace.build();
    let path = "charts/app/templates/a.yaml";
    workspace.rewrite_unnoticed(path, workspace.read(path).replace("name: w", "name: x"));
    workspace.build().outputs(
        str![[r#"
level-0  unchanged
level-1  changed  app: chart

"#]],
        str![[r#"
rendered app
wrote 3 files and removed 1 in bundle

"#]],
    );
}

#[test]
fn the_cache_is_private_and_holds_no_secret() {
    let workspace = Workspace::new();
    let secret = |data| object("v1", "Secret", "s", &format!("stringData: {{a: \"{data}\"}}"));
    let copy = config_map("copy", "a: {{ .Values.password }}");
    let patch = "patches = [{ kind = \"Secret\", name = \"s\", merge = { stringData.b = \"hunter2-patch\" } }]";
    workspace
        .write("secret.yaml", secret("hunter2-manifest"))
        .recipe("release plain { manifests = [\"secret.yaml\"] }\n")
        .release(
            "app",
            "values.password = \"hunter2-value\"",
            &[(A, &(secret("{{ .Values.password }}") + &copy))],
        )
        .release("patched", patch, &[(A, &secret("hunter2-template"))])
        .release("warned", "values.unread = \"hunter2-line\"", &[(A, &config_map("a", "a: b"))])
        .release("keyed", "values.\"token:hunter2-K3y\" = 1", &[(A, &config_map("a", "a: b"))])
        .build()
        .reports(&["unread-value"]);
    let cache = workspace.tree("../cache");
    assert_eq!(Vec::from_iter(cache.keys()), ["v1/index.sqlite"]);
    assert!(!String::from_utf8_lossy(&cache["v1/index.sqlite"]).contains("hunter2"));
    for path in ["cache", "cache/v1", "cache/v1/index.sqlite"] {
        assert_eq!(workspace.outside(path).metadata().unwrap().mode() & 0o077, 0, "{path}");
    }
}

/// Each is one thing about a platform that can be on or off.
const SWITCHES: [&str; 11] = [
    "amend app { values.replicas = 7 }",
    "amend app { values.token = \"ref+vault://a#b\" }",
    "amend app { timeout = 30 }",
    "amend watcher { after = [\"app\"] }",
    "amend widgets { crds = \"managed\" }",
    "amend app { patches = [{ kind = \"Widget\", name = \"w\", merge = { spec.size = 2 } }] }",
    "release gadgets { chart = \"./charts/gadgets\" }",
    "release again { chart = \"./charts/app\", namespace = \"elsewhere\" }",
    "bundle { layout = \"crd-split\" }",
    "bundle { serial = true }",
    "target one {}\ntarget two { amend watcher { values.replicas = 3 } }",
];

#[test]
fn any_sequence_of_edits_ends_in_the_bytes_of_a_clean_build() {
    for edits in seeded(prop::collection::vec(0..=SWITCHES.len(), 8), 5) {
        let workspace = platform();
        workspace.chart("gadgets", &[(A, &(crd("Gadget") + &custom("Gadget", "own")))]);
        let (base, mut on) = (workspace.read("recipe.tier"), [false; SWITCHES.len()]);
        for (step, &edit) in edits.iter().enumerate() {
            match on.get_mut(edit) {
                Some(switch) => *switch ^= true,
                None => {
                    workspace.write(
                        "charts/app/templates/b.yaml",
                        config_map("b", &format!("a: s{step}")),
                    );
                }
            }
            let lines =
                SWITCHES.iter().zip(on).filter(|(_, on)| *on).map(|(line, _)| format!("{line}\n"));
            workspace.recipe(&(base.clone() + &lines.collect::<String>()));
            workspace.build();
        }
        let mut clean = workspace.command("build -o clean");
        crate::support::Run::of(clean.env("TIERUP_CACHE", workspace.outside("empty"))).ok();
        assert!(workspace.tree("bundle") == workspace.tree("clean"), "after {edits:?}");
    }
}
