//! What lands in the output folder, and what is left alone.

mod modes;

use snapbox::str;
use tierup::emit::helmfile::tool_versions::{HelmfileVersion, oldest_helmfile};
use tierup_lang::{Map, Value};

use crate::incremental::platform;
use crate::support::Workspace;
use crate::support::yaml::config_map;

fn names(workspace: &Workspace) -> Vec<String> {
    workspace.tree("bundle").into_keys().filter(|path| !path.contains('/')).collect()
}

#[test]
fn one_level_collapses_and_the_files_of_the_others_go() {
    let workspace = platform();
    workspace.build();
    assert_eq!(
        names(&workspace),
        ["README.md", "helmfile.yaml", "level-0.yaml", "level-1.yaml", "plan.json"]
    );
    assert!(workspace.read("bundle/README.md").contains("widgets: uses Widget (widget.test)"));
    workspace.write("bundle/notes.txt", "mine");
    workspace.edit("recipe.tier", "release", "drop app\nrelease").build().outputs(
        str![[r#"
level-0  changed  watcher: now in helmfile.yaml
                  widgets: now in helmfile.yaml
level-1  removed  app

"#]],
        "wrote 3 files and removed 4 in bundle\n",
    );
    assert_eq!(names(&workspace), ["README.md", "helmfile.yaml", "notes.txt", "plan.json"]);
    assert!(!workspace.path("bundle/releases/app").exists());
    workspace.edit("recipe.tier", "release", "bundle { layout = \"crd-split\" }\nrelease").build();
    assert_eq!(names(&workspace), ["README.md", "helmfile.yaml", "notes.txt", "plan.json"]);
}

#[test]
fn levels_past_nine_stay_in_order() {
    let workspace = Workspace::new();
    workspace
        .chart("a", &[])
        .recipe("bundle { charts = \"unread\" }\nrelease r0 { chart = \"./charts/a\" }\n");
    let chain = (1..12)
        .map(|n| format!("release r{n} {{ chart = \"./charts/a\", needs = [\"r{}\"] }}\n", n - 1));
    workspace.recipe(&(workspace.read("recipe.tier") + &chain.collect::<String>())).build();
    let listed: String = (0..12).map(|n| format!("  - level-{n}.yaml\n")).collect();
    assert!(workspace.read("bundle/helmfile.yaml").ends_with(&listed));
}

#[test]
fn a_file_edited_by_hand_stops_the_build_until_forced() {
    let workspace = platform();
    workspace.build();
    let built = workspace.tree("bundle");
    for (path, from) in [("level-1.yaml", "600"), ("plan.json", "600")] {
        workspace.edit(&format!("bundle/{path}"), from, "601");
        let edited = workspace.tree("bundle");
        workspace.run("build").exits(1).reports(&[path, "edited by hand", "--force"]);
        workspace.run("build --check").exits(2);
        let verify = workspace.run("verify bundle");
        match path.ends_with("plan.json") {
            true => verify.exits(1).reports(&[path]),
            false => verify.exits(2).prints(&[path]),
        };
        assert!(workspace.tree("bundle") == edited);
        workspace.run("build --force").ok();
        assert!(workspace.tree("bundle") == built);
    }
    workspace.run("verify bundle").ok();
}

#[test]
fn a_foreign_file_in_the_way_stops_the_build_until_forced() {
    let workspace = platform();
    workspace.write("bundle/helmfile.yaml", "mine");
    workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
rendered app
rendered watcher
rendered widgets
error: bundle/helmfile.yaml is in the way, and tierup did not write it
 |
 = help: move it or its changes elsewhere, or overwrite it with `--force`

"#]],
    );
    assert_eq!(names(&workspace), ["helmfile.yaml"]);
    workspace.run("build --force").ok();
}

#[test]
fn a_missing_file_is_reported_and_written_again() {
    let workspace = platform();
    workspace.build();
    let built = workspace.tree("bundle");
    std::fs::remove_dir_all(workspace.path("bundle/charts")).unwrap();
    workspace.run("verify bundle").exits(2).outputs(
        str![[r#"
bundle/charts/app-1.0.0-[HASH].tgz is missing
bundle/charts/watcher-1.0.0-[HASH].tgz is missing
bundle/charts/widgets-1.0.0-[HASH].tgz is missing

"#]],
        "",
    );
    workspace.build();
    assert!(workspace.tree("bundle") == built);
}

#[test]
fn a_replaced_archive_is_seen_though_its_size_and_time_stamp_are_the_same() {
    let workspace = platform();
    workspace.build();
    // Long enough for the cache to trust what the file system says.
    std::thread::sleep(std::time::Duration::from_millis(200));
    workspace.build();
    let (name, bytes) = workspace.tree("bundle/charts").pop_first().unwrap();
    workspace.rewrite_unnoticed(&format!("bundle/charts/{name}"), vec![0; bytes.len()]);
    workspace.run("build").exits(1).reports(&[&name, "edited by hand"]);
}

#[test]
fn a_checkout_with_crlf_is_the_same_bundle() {
    let workspace = platform();
    workspace.build();
    for path in workspace.tree("bundle").into_keys().filter(|path| !path.ends_with(".tgz")) {
        let path = format!("bundle/{path}");
        workspace.write(&path, workspace.read(&path).replace('\n', "\r\n"));
    }
    workspace.run("verify bundle").ok();
    workspace.run("build --check").ok();
    workspace.edit("recipe.tier", "replicas = 1", "replicas = 2").build().outputs(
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
fn a_plan_from_a_newer_release_or_one_that_points_outside_is_refused() {
    let workspace = platform();
    workspace.build();
    let plan = workspace.read("bundle/plan.json");
    workspace.edit("bundle/plan.json", "\"format\": 2", "\"format\": 3");
    workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
error: bundle/plan.json has format 3, from a newer tierup
 |
 = help: upgrade tierup

"#]],
    );
    workspace.write("bundle/plan.json", plan.replace("\"README.md\"", "\"../recipe.tier\""));
    workspace.run("build").exits(1).outputs(
        "",
        str![[r#"
error: bundle/plan.json is not as tierup wrote it: `../recipe.tier` lies outside the bundle
 |
 = help: restore it, or replace the bundle with `tierup build --force`

"#]],
    );
    workspace.run("build --force").ok();
    assert!(workspace.path("recipe.tier").exists());
}

#[test]
fn only_builds_a_release_with_what_it_needs() {
    let workspace = platform();
    workspace.run("build --only app").exits(1).outputs(
        "",
        str![[r#"
error: the following required arguments were not provided:
  --output <DIR>

Usage: tierup build --output <DIR> --only <RELEASE> [RECIPE]

For more information, try '--help'.

"#]],
    );
    workspace.run("build --only ap -o part").exits(1).outputs(
        "",
        str![[r#"
error: there is no release `ap`
 |
 = help: did you mean `app`?

"#]],
    );
    let run = workspace.run("build --only app -o part").ok();
    assert_eq!(run.stdout, "level-0  added    widgets\nlevel-1  added    app\n");
}

#[test]
fn a_chart_hashes_alike_as_a_folder_and_as_an_archive() {
    let workspace = Workspace::new();
    workspace.release("app", "", &[("templates/a.yaml", &config_map("a", "a: b"))]);
    let hash = || workspace.run("plan --json").ok().json()["targets"]["default"]["hash"].clone();
    let as_folder = hash();
    crate::support::Run::of(
        workspace.program("tar").args(["czf", "app.tgz", "-C", "charts", "app"]),
    )
    .ok();
    workspace.edit("recipe.tier", "./charts/app", "./app.tgz");
    assert_eq!(hash(), as_folder);
    workspace.edit("recipe.tier", "}", "values.a = 1 }");
    assert_ne!(hash(), as_folder);
}

#[test]
fn helmfile_reads_each_key_that_is_passed_on_unless_the_readme_asks_for_a_later_one() {
    let workspace = Workspace::new();
    let version = workspace.helmfile("version -o short").ok().stdout;
    let numbers = version.trim().trim_start_matches('v').split('.').map(|it| it.parse().unwrap());
    let [major, minor, patch] = Vec::from_iter(numbers).try_into().unwrap();
    let keys = tierup_lang::HelmfileKeys::known().map(|key| format!("    {key}: null\n"));
    let release = "releases:\n  - name: a\n    chart: ./a\n    unknown: null\n";
    workspace.write("helmfile.yaml", release.to_string() + &keys.collect::<String>());
    // It names every key that it does not know.
    let refusal = workspace.helmfile("build").reports(&["field unknown not found"]).stderr;
    for key in tierup_lang::HelmfileKeys::known() {
        let needed = oldest_helmfile([&Map::from([(key.into(), Value::Null)])].into_iter());
        let is_read = !refusal.contains(&format!("field {key} not found"));
        assert_eq!(is_read, needed <= HelmfileVersion(major, minor, patch), "{key}");
    }
}

#[test]
fn the_readme_names_the_tools_that_the_keys_need() {
    for (fields, tools) in [
        ("helmfile.atomic = true", "helmfile 1.5 or later, Helm 3.17 or later or Helm 4, and"),
        ("helmfile.trackFailedLogs = true", "helmfile 1.6 or later, Helm 3.17"),
        (
            "helmfile = { serverSide = \"auto\", rollbackOnFailure = true }",
            "helmfile 1.7.2 or later, Helm 4, and",
        ),
    ] {
        let workspace = Workspace::new();
        workspace.release("app", fields, &[("templates/a.yaml", &config_map("a", "a: b"))]).build();
        assert!(workspace.read("bundle/README.md").contains(tools), "{fields}");
    }
}
