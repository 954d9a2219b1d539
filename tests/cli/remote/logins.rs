//! A login in a chart's URL is refused where the recipe is read, and never shown.

use snapbox::str;

use crate::support::{Run, Workspace};

#[test]
fn every_command_and_mode_refuses_a_login_without_showing_it() {
    let workspace = Workspace::new();
    for source in [
        r#"repo = "http://me:swordfish@127.0.0.1:1", chart = "a", version = "1.0.0""#,
        r#"repo = "http://me:a b/swordfish@127.0.0.1:1", chart = "a", version = "1.0.0""#,
        r#"repo = "http://127.0.0.1:1/?token=swordfish", chart = "a", version = "1.0.0""#,
        r#"repo = "oci://me:swordfish@127.0.0.1:1", chart = "a", version = "1.0.0""#,
        r#"repo = "me:swordfish@127.0.0.1:1/charts", chart = "a""#,
        r#"chart = "oci://me:swordfish@127.0.0.1:1/a", version = "1.0.0""#,
        r#"chart = "http://me:swordfish@127.0.0.1:1/a.tgz""#,
        r#"git = "http://swordfish@127.0.0.1:1/a.git", chart = "a", version = "1.0.0""#,
        r#"git = "ssh://me:swordfish@127.0.0.1:1/a.git", chart = "a""#,
    ] {
        for mode in ["vendored", "linked", "unread"] {
            workspace
                .recipe(&format!("bundle {{ charts = \"{mode}\" }}\nrelease a {{ {source} }}\n"));
            for command in ["build", "eval", "explain a.chart", "lock"] {
                let run = workspace.run(command).exits(1).never_says("swordfish");
                run.reports(&["recipe.tier:2 holds a", "helm repo add"]);
            }
        }
    }
    assert_eq!(workspace.tree("").len(), 1, "nothing but the recipe");
}

#[test]
fn a_login_from_a_parameter_is_refused() {
    let workspace = Workspace::new();
    workspace
        .recipe("param url = \"http://127.0.0.1:1\"\nrelease a { repo = url, chart = \"a\" }\n");
    let run = workspace.run("eval --set url=http://me:swordfish@127.0.0.1:1").exits(1);
    run.outputs("", str![[r#"
error: `repo` at --set:1 holds a login, and the bundle or the lock would record it
 |
 = help: take it out, and log in with `helm repo add --username`, `helm registry login` or a git credential helper

"#]]).never_says("swordfish");
}

#[test]
fn a_quoted_line_of_the_lock_is_masked() {
    let workspace = Workspace::new();
    workspace.recipe("release a { chart = \"./a\" }\n");
    workspace.write("tierup.lock", "format = 1\n[repo.\"http://me:swordfish@127.0.0.1:1\".a.1]\n");
    workspace
        .run("lock")
        .exits(1)
        .outputs(
            "",
            str![[r#"
error: the lock file is damaged: this entry has no `version`
 --> tierup.lock:2:1
  |
2 | [repo."http://************@[HOST]".a.1]
  | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  |
  = help: restore it from version control, or remove the entry and run `tierup lock`

"#]],
        )
        .never_says("swordfish");
}

#[test]
fn an_ssh_user_and_a_digest_are_no_logins() {
    let workspace = Workspace::new();
    for (field, url) in [
        ("git", "git@127.0.0.1:team/a.git"),
        ("git", "ssh://git@127.0.0.1:1/a.git"),
        ("repo", "http://127.0.0.1:1/@team/charts"),
    ] {
        workspace.recipe(&format!("release a {{ {field} = \"{url}\", chart = \"a\" }}"));
        workspace.run("eval").ok().prints(&[url]);
    }
    workspace.recipe(&format!("release a {{ chart = \"oci://127.0.0.1:1/a@sha256:{:064}\" }}", 0));
    workspace.run("eval").ok();
}

#[test]
fn another_error_on_the_line_does_not_show_the_login() {
    let workspace = Workspace::new();
    workspace.recipe("release a { repo = \"http://me:swordfish@127.0.0.1:1\", chrt = \"a\" }\n");
    workspace.run("eval").exits(1).outputs("", str![[r#"
error: `repo` at recipe.tier:1 holds a login, and the bundle or the lock would record it
 |
 = help: take it out, and log in with `helm repo add --username`, `helm registry login` or a git credential helper
error: unknown field `chrt`
 --> recipe.tier:1:54
  |
1 | release a { repo = "http://me:(masked)@[HOST]", chrt = "a" }
  |                                                      ^^^^
  |
  = help: did you mean `chart`?

"#]]).never_says("swordfish");
}

fn needing(name: &str, repository: &str) -> String {
    format!("dependencies:\n- {{name: {name}, version: 1.0.0, repository: \"{repository}\"}}\n")
}

/// The release `a`, whose chart holds the subchart `b`, which holds `c`. `text` is added to `file`.
fn with_subcharts(file: &str, text: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.recipe("release a { chart = \"./a\" }\n").write(&format!("a/{file}"), text);
    for (folder, name) in [("", "a"), ("charts/b/", "b"), ("charts/b/charts/c/", "c")] {
        let path = format!("{folder}Chart.yaml");
        let more = if path == file { text } else { "" };
        let metadata = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}");
        workspace.write(&format!("a/{path}"), metadata);
    }
    workspace
}

#[test]
fn a_login_in_any_dependency_file_of_a_local_chart_is_refused() {
    let url = "http://me:swordfish@127.0.0.1:1/charts";
    for (file, text) in [
        ("Chart.yaml", needing("b", url)),
        ("Chart.yaml", format!("# repository: {url}\n")),
        ("Chart.lock", needing("b", url)),
        ("requirements.yaml", needing("b", url)),
        ("requirements.lock", needing("b", "http://127.0.0.1:1/?token=swordfish")),
        ("charts/b/Chart.yaml", needing("c", url)),
        ("charts/b/charts/c/Chart.lock", needing("d", url)),
    ] {
        let workspace = with_subcharts(file, &text);
        let named = format!("`{file}` holds a");
        workspace.run("build").exits(1).reports(&[&named]).never_says("swordfish");
        Run::of(workspace.program("tar").args(["czf", "a.tgz", "a"])).ok();
        workspace.recipe("release a { chart = \"./a.tgz\" }\n");
        workspace.run("build").exits(1).reports(&[&named]).never_says("swordfish");
    }
}

#[test]
fn the_parameters_of_helm_git_are_no_tokens() {
    let build = |query: &str| {
        let url = format!("git+https://127.0.0.1:1/x/y@charts/b?{query}");
        with_subcharts("Chart.yaml", &needing("b", &url)).run("build --offline")
    };
    build("ref=v1").ok();
    build("ref=release/v1&sparse=0&depupdate=0&package=0").ok();
    for query in ["ref=v1&token=swordfish", "ref=v1;token=swordfish", "swordfish"] {
        build(query).exits(1).outputs("", str![[r#"
error: a `repository` in `Chart.yaml` holds a query, which may be a token, and the bundle or the lock would record it
 --> recipe.tier:1:21
  |
1 | release a { chart = "./a" }
  |                     ^^^^^
  |
  = note: at `./a`
  = help: take it out, and log in with `helm repo add --username`, `helm registry login` or a git credential helper

"#]]).never_says("swordfish");
    }
}
