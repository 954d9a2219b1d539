//! Charts come from a mirror while their own places are out of reach.

use super::{forget, from, log_in};
use crate::support::Workspace;
use crate::support::sources::git::GitRepository;
use crate::support::sources::registry::{ENCODED_LOGIN, Registry};
use crate::support::sources::repository::Repository;
use crate::support::sources::tools::write_chart;

fn copy(archive: &std::path::Path, to: &Repository) {
    std::fs::copy(archive, to.folder().join(archive.file_name().unwrap())).unwrap();
    to.index(&[]);
}

#[test]
fn a_mirror_of_any_kind_changes_neither_the_lock_nor_the_bundle() {
    let workspace = Workspace::new();
    let (mut home, mirror, registry) =
        (Repository::with(&[]), Repository::with(&[]), Registry::start());
    log_in(&workspace, &registry, ENCODED_LOGIN);
    let [web, db, cache, queue] =
        ["web", "db", "cache", "queue"].map(|name| home.publish(name, "1.0.0", "first"));
    for archive in [&web, &queue] {
        copy(archive, &mirror);
    }
    for (prefix, archive) in [("copy", &db), ("copy", &cache), ("home", &cache), ("home", &queue)] {
        registry.push(prefix, archive);
    }
    let git = GitRepository::create(&workspace.outside("git"));
    write_chart(&git.folder, "portal", "3.0.0", "first");
    git.commit();
    let oci = format!("oci://{}", registry.host);
    let releases = from(&home, "web", "")
        + &from(&home, "db", "")
        + &format!("release cache {{ chart = \"{oci}/home/cache\" }}\n")
        + &format!("release queue {{ chart = \"{oci}/home/queue\" }}\n")
        + &format!("release portal {{ git = {:?}, chart = \".\" }}\n", git.url());
    workspace.recipe(&releases).build();
    let (lock, bundle) = (workspace.read("tierup.lock"), workspace.tree("bundle"));

    let mirrors = [
        (home.url(), mirror.url()),
        (home.url() + "/db", format!("{oci}/copy/db")),
        (format!("{oci}/home/"), format!("{oci}/copy")),
        (format!("{oci}/home/queue"), mirror.url() + "/queue"),
        (git.url(), git.url() + "-copy"),
    ];
    let mirrors = mirrors.map(|(from, to)| format!("mirrors.{from:?} = {to:?}\n")).concat();
    home.server.stop();
    std::fs::rename(&git.folder, workspace.outside("git-copy")).unwrap();
    mirror.publish("web", "1.1.0", "newer");
    forget(&workspace);
    workspace.recipe(&format!("{releases}bundle {{\n{mirrors}}}\n"));
    workspace.run("build --locked -o mirrored").ok().never_says("/home/");
    assert_eq!((workspace.read("tierup.lock"), workspace.tree("mirrored")), (lock, bundle));
    workspace.run("build --offline").ok();
    workspace.run("outdated web --exit-code").exits(2);

    workspace.edit("recipe.tier", "bundle {", "bundle { charts = \"linked\"").build();
    let helmfile = workspace.read("bundle/helmfile.yaml");
    assert!(!helmfile.contains(&home.url()) && !helmfile.contains("/home/"), "{helmfile}");
    workspace.helmfile("-f bundle/helmfile.yaml template").ok().never_says("newer");
}

#[test]
fn a_pin_made_through_a_mirror_is_that_of_the_charts_own_place() {
    let (home, mirror, workspace) =
        (Repository::with(&[]), Repository::with(&[]), Workspace::new());
    copy(&home.publish("web", "1.0.0", "first"), &mirror);
    let release = from(&home, "web", "");
    workspace.recipe(&release).run("lock").ok();
    let lock = workspace.read("tierup.lock");
    let mirrored = format!("{release}bundle {{ mirrors.{:?} = {:?} }}", home.url(), mirror.url());
    workspace.write("tierup.lock", "").recipe(&mirrored);
    home.server.take_requests();
    workspace.run("lock").ok();
    assert_eq!((workspace.read("tierup.lock"), home.server.take_paths()), (lock, Vec::new()));

    mirror.publish("web", "1.0.0", "packed again");
    forget(&workspace);
    workspace
        .run("build")
        .exits(1)
        .reports(&["is not the archive that was locked", "the mirror of"]);
}

#[test]
fn a_target_behind_a_mirror_waits_for_the_copy_and_holds_no_other_back() {
    let (home, mirror, workspace) =
        (Repository::with(&[]), Repository::with(&[]), Workspace::new());
    copy(&home.publish("web", "1.0.0", "first"), &mirror);
    let prod =
        format!("target prod {{ bundle {{ mirrors.{:?} = {:?} }} }}", home.url(), mirror.url());
    workspace.recipe(&format!("{}target dev {{}}\n{prod}", from(&home, "web", ""))).build();
    let newer = home.publish("web", "1.1.0", "second");
    workspace.run("update").ok().prints(&["1.1.0", "in dev, prod"]);
    workspace.run("build -t dev").ok();
    workspace.run("build -t prod").exits(1).reports(&["1.1.0", "the mirror of"]);
    let lock = workspace.read("tierup.lock");
    workspace.run("update -t prod").ok().reports(&["web stays at 1.1.0"]);
    assert_eq!(workspace.read("tierup.lock"), lock);
    copy(&newer, &mirror);
    workspace.run("build -t prod").ok();
}
