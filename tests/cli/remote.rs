//! Remote charts through the command line: the lock, offline builds, and equal bytes anywhere.

mod git_processes;
mod logins;
mod mirrors;

use snapbox::str;

use crate::install::installs_at_once;
use crate::support::sources::git::GitRepository;
use crate::support::sources::registry::{ENCODED_LOGIN, PASSWORD, Registry};
use crate::support::sources::repository::Repository;
use crate::support::sources::tools::{package_new, write_chart};
use crate::support::yaml::{annotated, config_map, crd, custom, deployment, object};
use crate::support::{Cluster, Helm, Run, Workspace};

pub fn log_in(workspace: &Workspace, registry: &Registry, login: &str) {
    let config = format!(r#"{{"auths": {{"{}": {{"auth": "{login}"}}}}}}"#, registry.host);
    workspace.write("../helm_config_home/registry/config.json", config);
}

pub fn from(repository: &Repository, name: &str, fields: &str) -> String {
    format!("release {name} {{ repo = \"{}\", chart = \"{name}\", {fields} }}\n", repository.url())
}

fn forget(workspace: &Workspace) {
    std::fs::remove_dir_all(workspace.outside("cache")).unwrap();
}

#[test]
fn a_warm_cache_builds_offline_anywhere_and_the_vendored_bundle_applies() {
    let workspace = Workspace::new();
    let (mut repository, mut registry) = (Repository::with(&[("web", "1.0.0")]), Registry::start());
    registry.publish("team/charts", "db", "2.0.0", "first");
    let git = GitRepository::create(&workspace.outside("git"));
    write_chart(&git.folder.join("charts/portal"), "portal", "3.0.0", "first");
    git.commit();
    let db = format!("release db {{ chart = \"oci://{}/team/charts/db\" }}\n", registry.host);
    let portal =
        format!("release portal {{ git = \"{}\", chart = \"charts/portal\" }}\n", git.url());
    workspace.recipe(&(from(&repository, "web", "version = \"^1\"") + &db + &portal));

    workspace.run("build --locked").exits(1).reports(&["tierup lock"]);
    log_in(&workspace, &registry, "cmVhZGVyOndyb25n");
    workspace.run("lock").exits(1).reports(&[&registry.host]);
    assert!(!workspace.path("tierup.lock").exists());
    log_in(&workspace, &registry, ENCODED_LOGIN);
    workspace.run("lock").ok().outputs(
        "",
        str![[r#"
fetched http://[HOST]/index.yaml
fetched oci://[HOST]/team/charts/db 2.0.0
fetched the manifest of oci://[HOST]/team/charts/db 2.0.0
fetched the tags of oci://[HOST]/team/charts/db
fetched web 1.0.0 from http://[HOST]
tierup.lock pins 3 charts: 3 new, 0 dropped

"#]],
    );

    repository.server.stop();
    registry.stop();
    std::fs::remove_dir_all(&git.folder).unwrap();
    std::fs::rename(workspace.outside("cache"), workspace.outside("restored")).unwrap();
    std::os::unix::fs::symlink("restored", workspace.outside("cache")).unwrap();
    Run::of(
        workspace
            .command("build --offline --locked")
            .env("TIERUP_CACHE", workspace.outside("restored")),
    )
    .ok();
    installs_at_once(&workspace, &Cluster::with_nodes(Helm::V4, ""));
    for bytes in workspace.tree("").into_values().chain(workspace.tree("../restored").into_values())
    {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(PASSWORD) && !text.contains(ENCODED_LOGIN));
    }
}

#[test]
fn two_builds_agree_to_the_byte_whatever_the_machine() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let random = object("v1", "Secret", "s", "stringData: {a: \"{{ randAlpha 20 }}\"}")
        + &annotated(
            &deployment("d", ""),
            "checksum: \"{{ randAlpha 8 }} {{ now }} {{ .Capabilities.HelmVersion.Version }}\"",
        )
        + &annotated(&crd("Own"), "ca: \"{{ randAlpha 8 }}\"")
        + &custom("Own", "o");
    let patch =
        "patches = [{ kind = \"Deployment\", name = \"d\", merge = { spec.replicas = 3 } }]";
    let build = |helm, zone, umask, jobs| {
        let workspace = Workspace::with(helm);
        workspace.recipe(
            &(from(&repository, "web", "") + "release plain { manifests = [\"a.yaml\"] }\n"),
        );
        workspace.write("a.yaml", config_map("a", "a: b"));
        workspace.release("random", patch, &[("templates/a.yaml", &random)]);
        workspace.release("managed", "crds = \"managed\"", &[("crds/a.yaml", &crd("Kept"))]);
        let mut shell = workspace.program("sh");
        shell.args(["-c", &format!("umask {umask}; cd /; exec \"$0\" build -j{jobs} \"$1\"")]);
        Run::of(shell.arg(env!("CARGO_BIN_EXE_tierup")).arg(workspace.path("")).env("TZ", zone))
            .ok();
        (workspace.tree("bundle"), workspace.read("tierup.lock"))
    };
    assert!(build(Helm::V3, "Asia/Tokyo", "077", 1) == build(Helm::V4, "UTC", "002", 8));
}

#[test]
fn only_update_moves_a_pin_and_prod_keeps_every_byte() {
    let (workspace, repository) =
        (Workspace::new(), Repository::with(&[("web", "1.0.0"), ("db", "1.0.0")]));
    let targets = "target prod {}\ntarget dev { amend web { version = \"1.x\" } }\n";
    workspace.recipe(
        &(from(&repository, "web", "version = \"1.0.0\"") + &from(&repository, "db", "") + targets),
    );
    workspace.run("build --check").exits(2);
    assert!(!workspace.path("tierup.lock").exists());
    workspace.build().outputs(str![[r#"
dev
  level-0  added    db, web
prod
  level-0  added    db, web

"#]], str![[r#"
fetched db 1.0.0 from http://[HOST]
fetched http://[HOST]/index.yaml
fetched web 1.0.0 from http://[HOST]
note: no earlier bundle in bundle/dev, bundle/prod, so nothing was checked for deletion; if a cluster runs one, see `tierup diff REVISION`
pinned 3 charts in tierup.lock
wrote 14 files in bundle

"#]]);
    let prod = workspace.tree("bundle/prod");
    repository.publish("web", "1.1.0", "second");
    repository.publish("db", "1.1.0", "second");
    workspace.build().outputs(
        str![[r#"
dev  unchanged
prod  unchanged

"#]],
        "bundle is up to date\n",
    );

    workspace.run("update wbe").exits(1).outputs(
        "",
        str![[r#"
error: there is no release `wbe`
 |
 = help: did you mean `web`?

"#]],
    );
    workspace
        .run("update web")
        .ok()
        .outputs(
            "web: 1.0.0 -> 1.1.0 from http://[HOST] in dev\n",
            str![[r#"
fetched http://[HOST]/index.yaml
fetched web 1.0.0 from http://[HOST]
fetched web 1.1.0 from http://[HOST]

"#]],
        )
        .never_says("db");
    workspace.build().outputs(
        str![[r#"
dev
  level-0  changed  web: chart 1.0.0 -> 1.1.0
prod  unchanged

"#]],
        str![[r#"
rendered web
wrote 3 files and removed 1 in bundle

"#]],
    );
    assert!(workspace.tree("bundle/prod") == prod);

    workspace
        .edit("recipe.tier", "target dev", "# ")
        .run("lock")
        .ok()
        .outputs("", "tierup.lock pins 4 charts: 0 new, 0 dropped\n");
    workspace.run("lock --prune").ok().outputs("", "tierup.lock pins 2 charts: 0 new, 2 dropped\n");
}

#[test]
fn each_index_is_fetched_once_and_a_second_build_makes_no_request() {
    let (workspace, repository) =
        (Workspace::new(), Repository::with(&[("web", "1.0.0"), ("db", "1.0.0")]));
    let again =
        from(&repository, "web", "version = \"~1.0\"").replace("release web", "release again");
    workspace
        .recipe(&(from(&repository, "web", "") + &from(&repository, "db", "") + &again))
        .build();
    let mut paths = repository.server.take_paths();
    paths.sort();
    assert_eq!(paths, ["/db-1.0.0.tgz", "/index.yaml", "/web-1.0.0.tgz"]);
    workspace.run("build -o elsewhere").ok();
    assert_eq!(repository.server.take_paths(), [""; 0]);

    std::fs::remove_dir_all(workspace.outside("cache/v1/blobs")).unwrap();
    workspace.run("lock").ok();
    workspace.run("build --offline -o refilled").ok();
}

#[test]
fn a_republished_version_stops_the_build_and_nothing_changes() {
    let (workspace, repository) = (Workspace::new(), Repository::with(&[("web", "1.0.0")]));
    workspace.recipe(&from(&repository, "web", "")).build();
    let before = workspace.tree("");
    repository.publish("web", "1.0.0", "tampered");
    forget(&workspace);
    workspace.run("build").exits(1).reports(&["locked: sha256:", "found:  sha256:"]);
    assert!(workspace.tree("") == before);
}

#[test]
fn a_linked_bundle_keeps_its_pins_when_a_tag_moves() {
    let (repository, registry) =
        (Repository::with(&[("web", "1.0.0"), ("patched", "1.0.0")]), Registry::start());
    for helm in Helm::BOTH {
        let workspace = Workspace::with(helm);
        registry.publish("team", "db", "2.0.0", "first");
        log_in(&workspace, &registry, ENCODED_LOGIN);
        let db = format!(
            "release db {{ chart = \"oci://{}/team/db\", version = \"2.0.0\" }}\n",
            registry.host
        );
        let patch = "patches = [{ kind = \"ConfigMap\", name = \"patched-patched\", merge = { data.more = \"x\" } }]";
        let releases = from(&repository, "web", "version = \"1.0.0\"")
            + &from(&repository, "patched", patch)
            + &db;
        workspace.recipe(&format!("bundle {{ charts = \"linked\" }}\n{releases}")).build();
        assert_eq!(workspace.tree("bundle/charts").len(), 1, "only the patched chart is copied in");

        registry.publish("team", "db", "2.0.0", "moved");
        forget(&workspace);
        workspace.run("build --check").ok();
        let run = workspace.helmfile("-f bundle/helmfile.yaml template").ok();
        run.prints(&["name: web-web", "name: db-db", "more: x"]).never_says("moved");
    }
}

#[test]
fn update_warns_when_it_pins_an_archive_against_its_index() {
    let (workspace, repository) = (Workspace::new(), Repository::with(&[("web", "1.0.0")]));
    package_new("web", "1.0.0", "again", repository.folder());
    workspace.recipe(&from(&repository, "web", ""));
    workspace.run("build").exits(1).reports(&["tierup update RELEASE"]);
    workspace
        .run("update web")
        .ok()
        .prints(&["pinned at 1.0.0"])
        .reports(&["warning: web 1.0.0", "published: sha256:"]);
    workspace
        .run("render --locked")
        .ok()
        .outputs(
            str![[r#"
---
# Source: web/templates/map.yaml
# Release: web/web
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-web
data:
  text: "again"

"#]],
            str![[r#"
rendered web
rendered web

"#]],
        )
        .never_says("warning");
}
