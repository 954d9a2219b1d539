//! Bad input to `import helmfile` gets a clear error, and leaves nothing behind.

use crate::import::{IMPORT, import, with_helmfile};
use crate::support::{Run, Workspace};

const WEB: &str = "environments: {dev: {}, prod: {}}\n---\nreleases:\n  - {name: web, chart: ../charts/echo, values: [web.yaml]}\n";

#[track_caller]
fn refuses(workspace: &Workspace, run: impl FnOnce() -> Run, parts: &[&str]) {
    let entries = || std::fs::read_dir(workspace.path("")).unwrap().count();
    let before = (workspace.tree(""), entries());
    run().exits(1).reports(parts).never_says(".tierup-");
    assert!((workspace.tree(""), entries()) == before);
}

#[test]
fn helmfile_must_be_on_the_path_and_the_file_must_exist() {
    let workspace = with_helmfile(WEB);
    let without_helmfile =
        || Run::of(workspace.command(IMPORT).env("PATH", workspace.path("charts")));
    refuses(&workspace, without_helmfile, &["cannot find `helmfile`", "install helmfile"]);
    refuses(
        &workspace,
        || workspace.run("import helmfile olt -o new"),
        &["there is no helmfile at olt"],
    );
}

#[test]
fn a_file_that_helmfile_rejects_is_reported_in_its_words() {
    let workspace = with_helmfile("releases:\n  - {name: web, chart: a/b, vaules: []}\n");
    refuses(
        &workspace,
        || import(&workspace, ""),
        &["helmfile rejects old/helmfile.yaml.gotmpl", "line 2", "vaules"],
    );
    workspace.write("old/helmfile.yaml.gotmpl", "a: {{ requiredEnv \"NOT_SET_ANYWHERE\" }}");
    refuses(&workspace, || import(&workspace, "--trust"), &["`NOT_SET_ANYWHERE` is not set"]);
    workspace.write("old/helmfile.yaml.gotmpl", "releases: []");
    refuses(&workspace, || import(&workspace, ""), &["has no release"]);
}

#[test]
fn a_values_file_must_be_there_and_valid() {
    let workspace = with_helmfile(WEB);
    refuses(
        &workspace,
        || import(&workspace, ""),
        &[
            "`web.yaml`, in the `values` of release `web`, does not exist",
            "old/helmfile.yaml.gotmpl",
        ],
    );
    workspace.write("old/web.yaml", "a: 1\nb: [\n");
    refuses(&workspace, || import(&workspace, ""), &["old/web.yaml:"]);
    workspace.edit("old/helmfile.yaml.gotmpl", "web.yaml", "fine.gotmpl, web.gotmpl");
    workspace
        .write("old/fine.gotmpl", "a: 1")
        .write("old/web.gotmpl", "a: 1\nb: {{ .Values.absent }}\n");
    refuses(
        &workspace,
        || import(&workspace, ""),
        &["cannot render old/web.gotmpl in the environment `dev`", "old/web.gotmpl:2:", "absent"],
    );
}

#[test]
fn an_unknown_environment_gets_the_nearest_name() {
    let workspace = with_helmfile(WEB);
    workspace.write("old/web.yaml", "");
    refuses(
        &workspace,
        || import(&workspace, "-e dev -e prd"),
        &["has no environment `prd`", "did you mean `prod`?"],
    );
}

#[test]
fn no_file_is_overwritten() {
    let workspace = with_helmfile(WEB);
    workspace.write("old/web.yaml", "a: 1").write("new/values/web.yaml", "mine");
    refuses(&workspace, || import(&workspace, ""), &["new/values/web.yaml already exists"]);
    refuses(&workspace, || workspace.run("import helmfile old -o old/web.yaml"), &["is a file"]);
    workspace.run("import helmfile old -o . --no-check").ok();
    refuses(
        &workspace,
        || workspace.run("import helmfile old -o ."),
        &["recipe.tier already exists"],
    );
    workspace.build();
}
