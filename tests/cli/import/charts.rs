//! Remote charts, and their repositories.

use serde_json::json;
use snapbox::str;

use super::{import, releases, with_helmfile};
use crate::support::sources::git::GitRepository;
use crate::support::sources::registry::{ENCODED_LOGIN, Registry};
use crate::support::sources::repository::Repository;
use crate::support::sources::tools::write_chart;

#[test]
fn remote_charts_keep_their_sources_and_the_versions_of_the_lock() {
    let (mut repository, mut registry) = (Repository::with(&[("web", "1.0.0")]), Registry::start());
    registry.publish("team", "db", "2.0.0", "first");
    let (url, host) = (repository.url(), registry.host.clone());
    let workspace = with_helmfile(&format!(
        "repositories: [{{name: shop, url: {url}, username: me, password: correct-horse}}]
helmfiles: [more.yaml]
releases: [{{name: web, namespace: web, chart: shop/web, version: ^1}}]
"
    ));
    workspace.write("old/more.yaml", "releases: []");
    workspace.helmfile("-f old/helmfile.yaml.gotmpl deps").ok();
    repository.publish("web", "1.1.0", "second");
    crate::remote::log_in(&workspace, &registry, ENCODED_LOGIN);
    let git = GitRepository::create(&workspace.outside("git"));
    write_chart(&git.folder.join("charts/portal"), "portal", "3.0.0", "first");
    git.commit();
    workspace.write(
        "old/more.yaml",
        format!(
            "repositories: [{{name: own, url: {host}/team, oci: true, plainHttp: true}}]
releases:
  - {{name: db, namespace: db, chart: own/db, version: 2.0.0, plainHttp: true}}
  - {{name: tagged, namespace: db, chart: \"oci://{host}/team/db:2.0.0\", plainHttp: true}}
  - {{name: portal, namespace: portal, chart: \"git::{}@charts/portal?ref=main\"}}
",
            git.url()
        ),
    );
    import(&workspace, "")
        .ok()
        .outputs(str![[r#"
not carried over: logins and certificates, which tierup takes from `helm repo add`, `helm registry login` or git
  shop
4 releases render the same

"#]], str![[r#"
fetched http://[HOST]/index.yaml
fetched oci://[HOST]/team/db 2.0.0
fetched the manifest of oci://[HOST]/team/db 2.0.0
fetched web 1.0.0 from http://[HOST]
rendered db
rendered portal
rendered tagged
rendered web
wrote new/recipe.tier: 4 releases

"#]])
        .never_says("correct-horse");
    let all = releases(&workspace, "default");
    assert_eq!((&all["web"]["repo"], &all["web"]["version"]), (&json!(url), &json!("1.0.0")));
    for name in ["db", "tagged"] {
        assert_eq!(
            (&all[name]["chart"], &all[name]["version"]),
            (&json!(format!("oci://{host}/team/db")), &json!("2.0.0"))
        );
    }
    assert_eq!((&all["portal"]["git"], &all["portal"]["rev"]), (&json!(git.url()), &json!("main")));
    let recipe = workspace.read("new/recipe.tier");
    assert!(!recipe.contains("correct-horse"));
    workspace.run("build new --locked --offline").ok();

    repository.server.stop();
    registry.stop();
    for folder in
        [git.folder.clone(), workspace.outside("helmfile_cache_home"), workspace.outside("cache")]
    {
        std::fs::remove_dir_all(folder).unwrap();
    }
    workspace.run("import helmfile old -o blind --no-check").ok();
    assert_eq!(workspace.read("blind/recipe.tier"), recipe);
    workspace
        .run("import helmfile old -o tried")
        .exits(1)
        .reports(&["4 releases could not be compared", "--no-check"]);
    assert_eq!(workspace.read("tried/recipe.tier"), recipe);
}

#[test]
fn an_index_is_fetched_no_more_often_for_more_environments() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let fetches = |environments: &str| {
        let url = repository.url();
        let workspace = with_helmfile(&format!(
            "environments: {{{environments}}}
---
repositories: [{{name: shop, url: {url}}}]
releases: [{{name: web, namespace: web, chart: shop/web, version: 1.0.0}}]
"
        ));
        workspace.helmfile("-f old/helmfile.yaml.gotmpl -e a repos").ok();
        repository.server.take_paths();
        import(&workspace, "").ok();
        repository.server.take_paths().iter().filter(|path| *path == "/index.yaml").count()
    };
    assert_eq!(fetches("a: {}, b: {}, c: {}"), fetches("a: {}"));
}

#[test]
fn a_password_with_a_slash_is_taken_out_of_a_repositorys_url() {
    let workspace = with_helmfile(
        r#"repositories: [{name: shop, url: "http://me:correct/horse@127.0.0.1:1/charts"}]
releases: [{name: web, namespace: web, chart: shop/web, version: 1.0.0}]
"#,
    );
    import(&workspace, "--no-check").ok().never_says("horse");
    assert_eq!(releases(&workspace, "default")["web"]["repo"], "http://127.0.0.1:1/charts");
}
