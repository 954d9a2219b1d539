//! What counts as current, and that an apply touches nothing else.

use snapbox::str;

use super::{Platform, finish, on_both_helms, wait_until};
use crate::support::{Helm, Run, repository};

on_both_helms!(
    only_what_is_not_current_is_touched,
    a_release_with_a_secret_is_current_while_that_is_the_same
);

const TWO: &str = "release api from part { values.crds = widgets }
release web { values.objects = [widget] }";

fn only_what_is_not_current_is_touched(platform: &Platform) {
    platform.recipe(TWO);
    assert_eq!(platform.states(""), "api:missing web:missing");
    platform.run("status --exit-code").exits(2);
    platform.run("apply --dry-run").ok().outputs(
        str![[r#"
default  [HASH]  on context `test` ([HOST])
  install    api
  install    web

"#]],
        "",
    );
    assert!(!platform.workspace.path("bundle").exists() && platform.revisions().is_empty());

    platform.run("apply").ok();
    platform.run("status --exit-code").ok().outputs(
        str![[r#"
default  [HASH]  on context `test` ([HOST])
  api  current      since [TIME], plan [HASH]
  web  current      since [TIME], plan [HASH]

"#]],
        "",
    );
    platform.workspace.helm_calls();
    for source in ["", "bundle"] {
        platform.run(&format!("apply {source}")).ok().outputs(
            str![[r#"
default  [HASH]  on context `test` ([HOST])
  nothing to do: 2 releases current

"#]],
            "",
        );
    }
    assert_eq!(
        (platform.workspace.helm_calls(), platform.revisions()),
        (vec![], "api:1 web:1".into())
    );

    platform
        .edit("[widget]", "[widget, settings]")
        .run("apply")
        .ok()
        .prints(&["upgrade    web  values"]);
    assert_eq!(platform.revisions(), "api:1 web:2");
    assert!(
        platform.has("configmap settings -n shop")
            && !platform.has("lease tierup-shop -n kube-system")
    );

    for by_hand in ["upgrade web common/part -n shop --reuse-values", "rollback web -n shop"] {
        platform.helm(by_hand).ok();
        assert_eq!(platform.states("bundle"), "api:current web:changed", "{by_hand}");
        platform.run("apply bundle").ok();
    }
    platform.helm("uninstall web -n shop --keep-history").ok();
    assert_eq!(platform.states(""), "api:current web:missing");
    platform.run("apply").ok();
    platform.run("apply --all").ok();
    assert_eq!(
        (platform.revisions(), platform.states("")),
        ("api:2 web:8".into(), "api:current web:current".into())
    );
}

fn a_release_with_a_secret_is_current_while_that_is_the_same(platform: &Platform) {
    let reference = r#"{ apiVersion = "v1", kind = "Secret", metadata.name = "db", stringData.key = "ref+file://../key" }"#;
    platform.recipe(&format!(
        r#"release db from part {{ values.objects = [{reference}] }}
        release flag from part {{ helmfile.set = [{{ name = "x", value = "ref+file://../flag" }}] }}
        release hooked from part {{
          values.x = "ref+file://../flag"
          helmfile.hooks = [{{ events = ["presync"], showlogs = true, command = "echo", args = ["{{{{ .Release.Name }}}} says"] }}]
        }}"#
    ));
    platform.workspace.write("key", "first-Pa55word").write("flag", "one");
    platform.run("apply").ok().reports(&["hooked says"]);
    assert_eq!(platform.states(""), "db:current flag:current hooked:changed");

    platform.workspace.write("key", "second-Pa55word");
    platform.run("apply").ok().prints(&["db      a secret has changed"]).never_says("Pa55word");
    assert_eq!(platform.cluster.get("secret db -n db")["data"]["key"], "c2Vjb25kLVBhNTV3b3Jk");
    platform.workspace.write("flag", "two");
    assert_eq!(platform.states("bundle"), "db:current flag:changed hooked:changed");
    assert_eq!(platform.revisions(), "db:2 flag:1 hooked:2");

    // The API server quotes a name that it refuses.
    platform.edit(r#"metadata.name = "db""#, r#"metadata.name = "ref+file://../key""#);
    platform.run("apply").exits(1).reports(&["Invalid value", "Secret"]).never_says("Pa55word");

    platform.workspace.write("key", "third-pa55word");
    let mount = r#"[{ secretRef.name = "ref+file://../key" }]"#;
    platform.recipe(&format!("release web {{ values.container.envFrom = {mount}, timeout = 4 }}"));
    platform.run("apply").exits(1).reports(&["waits for pod web: Secret"]).never_says("pa55word");
}

#[test]
fn what_helmfile_installed_is_taken_over_and_stays_usable_by_it() {
    let platform = Platform::new(Helm::V4);
    platform.recipe(TWO).workspace.build();
    platform.cluster.install(&platform.workspace);
    let uid = || platform.cluster.get("deployment web -n shop")["metadata"]["uid"].clone();
    let before = uid();
    platform.run("apply").ok().prints(&["upgrade    web  installed without tierup"]);
    assert_eq!((uid(), platform.revisions()), (before, "api:2 web:2".into()));
    platform.cluster.install(&platform.workspace);
    platform.run("status --exit-code").ok();
}

#[test]
fn a_release_starts_once_its_own_needs_are_ready_and_no_webhook_is_starting() {
    let platform = Platform::new(Helm::V4);
    platform.recipe(
        r#"release api from part { values.crds = widgets }
        release slow from web { values.container.envFrom = needs_db, timeout = 90 }
        release policy from part {
          values = { image = "policy", annotations."sim.test/delay" = "4", webhook = { apiGroups = [""], resources = ["configmaps"] } }
        }
        release user from part { values.objects = [widget, settings] }"#,
    );
    assert_eq!(platform.workspace.levels(), "api policy slow | user");
    let apply = platform.spawn("apply");
    wait_until("`user` is installed", || {
        platform.revisions().ends_with("slow:1:pending-install user:1")
    });
    platform.cluster.kubectl("create secret generic db -n shop").ok();
    finish(apply).ok().reports(&["slow    waits for pod slow: Secret db not found"]);
}

#[test]
fn a_bundle_of_format_1_is_applied_file_by_file() {
    let platform = Platform::new(Helm::V3);
    let stored = repository().join("tests/stored/format-1/quick-start");
    Run::of(platform.command("apply").arg(&stored)).ok();
    Run::of(platform.command("status --exit-code").arg(&stored)).ok();
    Run::of(platform.command("destroy --yes --allow crd-deleted").arg(&stored)).ok();
    assert_eq!(platform.revisions(), "");
}

#[test]
fn on_a_terminal_it_asks() {
    let platform = Platform::new(Helm::V4);
    platform.recipe("release web {}");
    let answer = |text: &str| {
        platform.workspace.write("answer", text);
        let mut terminal = platform.on_terminal("apply");
        Run::of(terminal.stdin(std::fs::File::open(platform.workspace.path("answer")).unwrap()))
    };
    answer("\n").exits(1).prints(&[
        "install",
        "Apply this to context `test`",
        "nothing was changed",
    ]);
    assert_eq!(platform.revisions(), "");
    answer("y\n").ok().prints(&["installed"]);
}
