//! Moving pins one target at a time.

use snapbox::str;

use crate::remote::from;
use crate::support::sources::git::GitRepository;
use crate::support::sources::repository::Repository;
use crate::support::sources::tools::write_chart;
use crate::support::{Cluster, Helm, Run, Workspace, seeded};

const TARGETS: [&str; 3] = ["dev", "prod", "staging"];

fn fleet(releases: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace
        .recipe(&format!("{releases}for name in {TARGETS:?} {{ target \"${{name}}\" {{}} }}\n"));
    workspace
}

/// The version of the first release in each target.
fn versions(workspace: &Workspace) -> [String; 3] {
    let plan = workspace.run("plan --json --locked").ok().json();
    TARGETS.map(|it| {
        plan["targets"][it]["levels"][0]["releases"][0]["chart"]["version"].as_str().unwrap().into()
    })
}

#[test]
fn an_upgrade_goes_through_dev_and_reaches_prod_only_by_promotion() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let workspace = fleet(&from(&repository, "web", "version = \"1.x\""));
    let clusters = [(); 2].map(|()| Cluster::start(Helm::V4));
    let apply = |target: usize| {
        Run::of(&mut clusters[target].tierup(&workspace, &format!("apply -t {}", TARGETS[target])))
            .ok();
        clusters[target].get("configmap web-web -n web")["data"]["text"].clone()
    };
    workspace.build();
    let (old_text, old_prod, old_lock) =
        (apply(0), workspace.tree("bundle/prod"), workspace.read("tierup.lock"));
    workspace.run("outdated --exit-code").ok();

    repository.publish("web", "1.1.0", "tried");
    repository.publish("web", "2.0.0", "too new");
    workspace.run("outdated --exit-code").exits(2).outputs(
        str![[r#"
RELEASE  CHART  RANGE  PINNED  ALLOWED  NEWEST  TARGETS
web      web    1.x    1.0.0   1.1.0    2.0.0   dev, prod, staging

"#]],
        str![[r#"
fetched http://[HOST]/index.yaml

"#]],
    );
    workspace.run("update -t dev --dry-run").ok().outputs(
        str![[r#"
web: 1.0.0 -> 1.1.0 from http://[HOST] in dev

"#]],
        str![[r#"
fetched http://[HOST]/index.yaml
fetched web 1.1.0 from http://[HOST]
nothing was written

"#]],
    );
    assert_eq!(workspace.read("tierup.lock"), old_lock);
    workspace.run("update -t dev").ok();
    workspace.run("diff").ok().outputs(
        str![[r#"
plan  in dev
~ helmfile.yaml

web  changed, chart 1.0.0 -> 1.1.0  in dev
~ ConfigMap web/web-web
~   data.text: "first" -> "tried"

bundle -> recipe.tier: 1 release changed in 1 of 3 targets; no hazards

"#]],
        str![[r#"
rendered web
rendered web

"#]],
    );
    workspace.build();
    assert_eq!([apply(0), apply(1)], ["tried".into(), old_text]);
    assert_eq!(workspace.tree("bundle/prod"), old_prod);

    repository.publish("web", "1.2.0", "untried");
    workspace.run("outdated").ok().outputs(
        str![[r#"
RELEASE  CHART  RANGE  PINNED  ALLOWED  NEWEST  TARGETS
web      web    1.x    1.1.0   1.2.0    2.0.0   dev
web      web    1.x    1.0.0   1.2.0    2.0.0   prod, staging

"#]],
        str![[r#"
fetched http://[HOST]/index.yaml

"#]],
    );
    workspace.run("update -t prod --from dev").ok().outputs(
        str![[r#"
web: 1.0.0 -> 1.1.0 from http://[HOST] in prod

"#]],
        "",
    );
    assert_eq!(apply(1), "tried");
    assert_eq!(versions(&workspace), ["1.1.0", "1.1.0", "1.0.0"]);
    assert!(workspace.read("tierup.lock").contains("format = 2"));
    workspace.run("update --from dev").ok().outputs(
        str![[r#"
web: 1.0.0 -> 1.1.0 from http://[HOST] in staging

"#]],
        "",
    );
    let lock = workspace.read("tierup.lock");
    assert!(
        lock.contains("format = 1") && !lock.contains("target") && !lock.contains("1.0.0"),
        "{lock}"
    );
}

#[test]
fn no_sequence_of_updates_moves_a_target_that_it_does_not_name() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let workspace = fleet(&from(&repository, "web", "version = \"1.x\""));
    workspace.run("lock").ok();
    let mut expected = versions(&workspace);
    for (step, (verb, target, origin)) in
        seeded((0..5, 0..3usize, 1..3usize), 24).into_iter().enumerate()
    {
        let (name, origin, version) =
            (TARGETS[target], (target + origin) % 3, format!("1.{}.0", step + 1));
        let command = match verb {
            0 => "lock --prune".into(),
            1 | 2 => {
                repository.publish("web", &version, "");
                expected[target] = version;
                format!("update -t {name}")
            }
            _ => {
                expected[target] = expected[origin].clone();
                format!("update -t {name} --from {}", TARGETS[origin])
            }
        };
        workspace.run(&command).ok();
        assert_eq!(versions(&workspace), expected, "step {step}: {command}");
    }
}

#[test]
fn commits_and_dependencies_move_by_target_too() {
    let (repository, workspace) = (Repository::with(&[("db", "1.0.0")]), Workspace::new());
    let git = GitRepository::create(&workspace.outside("git"));
    write_chart(&git.folder, "portal", "3.0.0", "first");
    git.commit();
    let dependency =
        format!("dependencies: [{{name: db, version: 1.x, repository: {}}}]\n", repository.url());
    workspace
        .recipe(&format!(
            "release portal {{ git = {:?}, chart = \".\" }}\ntarget dev {{}}\ntarget prod {{}}\n",
            git.url()
        ))
        .release("app", "", &[])
        .edit("charts/app/Chart.yaml", "version:", &format!("{dependency}version:"));
    let seen = |target: &str| {
        workspace.run(&format!("render -t {target} --locked")).ok().stdout.matches("second").count()
    };
    workspace.run("lock").ok();
    write_chart(&git.folder, "portal", "3.0.0", "second");
    git.commit();
    repository.publish("db", "1.1.0", "second");
    let outdated = workspace.run("outdated --json --exit-code").exits(2).json();
    let releases = &outdated["targets"]["dev"]["releases"];
    assert_eq!(releases["app"]["charts"][0]["allowed"], "1.1.0");
    assert_ne!(
        releases["portal"]["charts"][0]["pinned"],
        releases["portal"]["charts"][0]["newest"]
    );

    workspace.run("update -t dev").ok();
    assert_eq!([seen("dev"), seen("prod")], [2, 0]);
    workspace.run("update app -t prod --from dev").ok();
    assert_eq!(seen("prod"), 1);
    workspace.run("update -t prod --from dev").ok();
    assert_eq!(seen("prod"), 2);
}

#[test]
fn a_promotion_that_cannot_be_exact_moves_nothing() {
    let repository = Repository::with(&[("web", "1.0.0"), ("db", "1.0.0")]);
    let releases = from(&repository, "web", "version = \"1.x\"")
        + &from(&repository, "db", "version = \"1.x\"");
    let workspace =
        fleet(&format!("{releases}target prod {{ amend web {{ version = \"~1.0\" }} }}\n"));
    workspace.run("update -t prod --from dev").exits(1).reports(&["run `tierup lock`"]);
    workspace.run("lock").ok();
    repository.publish("web", "1.1.0", "");
    repository.publish("db", "1.1.0", "");
    workspace.run("update -t dev").ok();
    let lock = workspace.read("tierup.lock");
    workspace.run("update -t prod --from dev").exits(1).outputs(
        "",
        str![[r#"
error: cannot promote `web` from `dev`: it has 1.1.0 there, and asks for `~1.0` here
 --> recipe.tier:1:56
  |
1 | release web { repo = "http://[HOST]", chart = "web", version = "1.x" }
  |                                                        ^^^^^
  |
  = note: in target prod
  = help: change its `version` or `rev` first
  = help: to leave it out, name the other releases

"#]],
    );
    workspace.run("update -t dev --from dev").exits(1).reports(&["itself"]);
    workspace.run("update -t prod --from deb").exits(1).reports(&["did you mean `dev`?"]);
    assert_eq!(workspace.read("tierup.lock"), lock);
    workspace.edit("recipe.tier", "~1.0", "^1").run("update -t prod --from dev").ok().outputs(
        str![[r#"
db: 1.0.0 -> 1.1.0 from http://[HOST] in prod
web: pinned at 1.1.0 from http://[HOST] in prod

"#]],
        "",
    );
}

#[test]
fn a_renamed_target_does_not_fall_back_to_older_pins() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let workspace = fleet(&from(&repository, "web", "version = \"1.x\""));
    workspace.run("lock").ok();
    repository.publish("web", "1.1.0", "");
    workspace.run("update -t dev").ok();
    workspace.edit("recipe.tier", "dev", "lab").run("build").exits(1).outputs(
        "",
        str![[r#"
error: tierup.lock has pins for the target `dev`, which the recipe lacks
 |
 = help: if you renamed it, rename it in the lock's `[target."dev"...]` lines too
 = help: if you removed it, run `tierup lock --prune`

"#]],
    );
    workspace.run("outdated").exits(1);
    workspace.run("lock --prune").ok();
    workspace.build();
}

#[test]
fn a_wider_range_is_tried_on_dev_alone() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let workspace = fleet(&from(&repository, "web", "version = \"1.x\""));
    workspace.run("lock").ok();
    repository.publish("web", "2.0.0", "");
    workspace.edit("recipe.tier", "1.x", ">=1").run("update -t dev").ok();
    assert_eq!(versions(&workspace), ["2.0.0", "1.0.0", "1.0.0"]);
}

#[test]
fn the_entries_of_older_ranges_do_not_let_other_targets_move() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let workspace = fleet(&from(&repository, "web", "version = \"1.x\""));
    workspace.run("lock").ok();
    repository.publish("web", "2.0.0", "");
    workspace.edit("recipe.tier", "1.x", "<3").run("lock").ok();
    repository.publish("web", "3.0.0", "");
    workspace.edit("recipe.tier", "<3", "<4").run("update -t dev").ok();
    assert_eq!(versions(&workspace), ["3.0.0", "2.0.0", "2.0.0"]);
}

#[test]
fn a_build_pins_for_the_last_target_what_the_others_have_as_their_own() {
    let repository = Repository::with(&[("web", "1.0.0"), ("web", "2.0.0")]);
    let workspace = fleet(&from(&repository, "web", "version = \"1.x\""));
    workspace.run("lock").ok();
    workspace.edit("recipe.tier", "1.x", "2.x").run("update -t dev -t staging").ok();
    workspace.build();
    assert_eq!(versions(&workspace), ["2.0.0"; 3]);
}

#[test]
fn an_edited_range_moves_no_target_while_their_versions_differ() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let workspace = fleet(&from(&repository, "web", "version = \"1.x\""));
    workspace.run("lock").ok();
    repository.publish("web", "1.1.0", "tried");
    workspace.run("update -t dev").ok();
    repository.publish("web", "1.2.0", "untried");
    workspace.edit("recipe.tier", "1.x", "^1").run("build --locked").exits(1);
    workspace.run("build -t prod").ok();
    assert_eq!(versions(&workspace), ["1.1.0", "1.0.0", "1.0.0"]);
}

#[test]
fn updates_at_the_same_time_lose_no_pin() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let workspace = fleet(&from(&repository, "web", "version = \"1.x\""));
    workspace.run("lock").ok();
    repository.publish("web", "1.1.0", "");
    let running =
        ["dev", "prod"].map(|it| workspace.command(&format!("update -t {it}")).spawn().unwrap());
    assert_eq!(running.map(|mut it| it.wait().unwrap().success()), [true; 2]);
    assert_eq!(versions(&workspace), ["1.1.0", "1.1.0", "1.0.0"]);
}

#[test]
fn a_release_that_shares_a_pin_does_not_move_unannounced() {
    let repository = Repository::with(&[("web", "1.0.0")]);
    let web = from(&repository, "web", "version = \"1.x\"");
    let workspace =
        fleet(&format!("{web}target prod {{ {} }}\n", web.replace("release web", "release other")));
    workspace.run("lock").ok();
    repository.publish("web", "1.1.0", "");
    workspace.run("update -t dev").ok();
    for command in ["update -t prod --from dev", "update web -t prod --from dev"] {
        workspace.run(command).exits(1).reports(&["not be exact for `other`"]);
    }
    workspace.run("update web -t prod").ok().reports(&["`other` shares a pin that moves"]);
}
