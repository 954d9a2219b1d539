//! Charts in a real registry, behind a login.

use std::fs;
use std::process::Command;

use tierup_lang::RemoteChart;

use crate::project::{Project, assert_says, sha256};
use crate::support::registry::{ENCODED_LOGIN, PASSWORD, Registry, USER};
use crate::support::repository::Repository;
use crate::support::tools::{package_new, run, write};

const PREFIX: &str = "team/charts";

/// A logged-in user, and the reference of the chart `web`.
fn setting() -> (Registry, Project, String) {
    let (registry, project) = (Registry::start(), Project::new());
    registry.log_in(&project.path("home"));
    let reference = format!("oci://{}/{PREFIX}/web", registry.host);
    (registry, project, reference)
}

#[test]
fn helms_login_works_under_a_path_prefix_and_both_digests_are_locked() {
    let (mut registry, mut project, reference) = setting();
    let archive = package_new("web", "1.0.0", "first", &project.path("out"));
    let manifest_digest = registry.push(PREFIX, &archive);
    let web = project.oci(&reference, "1.0.0");
    let built = project.one(&web);
    assert_eq!(built.archive, fs::read(archive).unwrap());
    assert_says(&project.lock_text(), &[&manifest_digest, &sha256(&built.archive)]);
    assert_eq!(
        built.link,
        Some(RemoteChart::Oci {
            reference: format!("{reference}@{manifest_digest}"),
            version: None
        })
    );
    let stored = project.everything_stored();
    assert!(!stored.contains(PASSWORD) && !stored.contains(ENCODED_LOGIN));

    registry.stop();
    project.options.offline = true;
    assert_eq!(project.one(&web), built);
}

#[test]
fn a_tag_that_moves_after_locking_changes_nothing_until_update() {
    let (registry, project, reference) = setting();
    registry.publish(PREFIX, "web", "1.0.0", "first");
    let web = project.oci(&reference, "1.0.0");
    let built = project.one(&web);
    let moved = registry.publish(PREFIX, "web", "1.0.0", "moved");
    project.empty_cache();
    assert_eq!(project.one(&web), built);
    assert_says(&project.update(&[&web])[0], &["web: 1.0.0 (sha256:", &moved[..19]]);
    assert_eq!(project.one(&web).text(), "moved");
}

#[test]
fn ranges_tags_and_digests_choose_a_version() {
    let (registry, project, reference) = setting();
    let digests =
        ["v1.0.0", "1.2.0+b1", "2.0.0-rc.1"].map(|v| registry.publish(PREFIX, "web", v, v));
    let source = |suffix: &str, version| project.oci(&format!("{reference}{suffix}"), version);
    let first = format!("@{}", digests[0]);
    for (suffix, wanted, expected) in [
        ("", "", "1.2.0+b1"),
        ("", "1.2.0+b1", "1.2.0+b1"),
        ("", "1.0.0", "v1.0.0"),
        ("", ">=1.0.0-0", "2.0.0-rc.1"),
        (":1.2.0_b1", "", "1.2.0+b1"),
        (&first, "", "v1.0.0"),
        (&first, "1.x", "v1.0.0"),
    ] {
        let built = project.one(&source(suffix, wanted));
        assert_eq!((built.text(), built.version.as_str()), (expected, expected));
        assert!(
            matches!(&built.link, Some(RemoteChart::Oci { reference: pinned, .. }) if pinned.starts_with(&format!("{reference}@sha256:")))
        );
    }
    assert_says(&project.error(&source("", "1.1.0")), &["nearest versions are v1.0.0, 1.2.0+b1"]);
    assert_says(&project.error(&source(&first, "1.2.0")), &["leads to version v1.0.0"]);
    assert_says(&project.error(&source(&format!("@{}", sha256(b"")), "")), &["has no manifest"]);
    assert_says(&project.error(&source("s", "1.0.0")), &["404", "`team/charts/webs` is published"]);
    for malformed in ["@sha256:12", "/../x", "/Web", ":"] {
        assert_says(&project.error(&source(malformed, "")), &["is not a chart in a registry"]);
    }
}

#[test]
fn a_missing_or_wrong_password_names_the_registry() {
    let (registry, _, reference) = setting();
    let (project, host) = (Project::new(), &registry.host);
    let web = project.oci(&reference, "1.0.0");
    let remedy = format!("helm registry login {host}");
    assert_says(&project.error(&web), &[&format!("the registry {host} wants a login"), &remedy]);
    let wrong =
        format!(r#"{{"auths": {{"{host}": {{"username": "{USER}", "password": "swordfish"}}}}}}"#);
    write(project.path("home/.docker/config.json"), wrong);
    let said = project.error(&web);
    assert_says(&said, &[&format!("the registry {host} refused the stored login"), &remedy]);
    assert!(!said.contains("swordfish"));
}

#[test]
fn dockers_logins_and_credential_helpers_are_used() {
    let (registry, _, reference) = setting();
    registry.publish(PREFIX, "web", "1.0.0", "first");
    let host = &registry.host;
    let outcome = |config: String| {
        let mut project = Project::new();
        let helper = project.path("helper");
        let silent = "[ \"${0##*-}\" = silent ] && exec /bin/sleep 600";
        let answer = format!(r#"{{"Username": "{USER}", "Secret": "{PASSWORD}"}}"#);
        write(
            &helper,
            format!(
                "#!/bin/sh\n{silent}\nread -r s\n[ \"$1 $s\" = 'get {host}' ] && echo '{answer}'\n"
            ),
        );
        // A file that this process wrote can be busy when another test starts a program.
        fs::create_dir(project.path("bin")).unwrap();
        for name in ["test", "silent"] {
            let program = project.path(&format!("bin/docker-credential-{name}"));
            run(Command::new("install").arg(&helper).arg(program));
        }
        if config.contains("silent") {
            project.set("TIERUP_TIMEOUT", "3");
        }
        write(project.path("docker/config.json"), config);
        project.set("DOCKER_CONFIG", project.path("docker"));
        project.set("PATH", project.path("bin"));
        project.build(&[&project.oci(&reference, "1.0.0")])
    };
    outcome(format!(r#"{{"auths": {{"https://{host}/v1/": {{"auth": "{ENCODED_LOGIN}"}}}}}}"#))
        .unwrap();
    outcome(format!(r#"{{"credHelpers": {{"{host}": "test"}}, "credsStore": "absent"}}"#)).unwrap();
    outcome(r#"{"credsStore": "test"}"#.into()).unwrap();
    let said = outcome(r#"{"credsStore": "absent"}"#.into()).unwrap_err().to_string();
    assert_says(&said, &["wants a login", "`docker-credential-absent get` failed"]);
    let said = outcome(r#"{"credsStore": "silent"}"#.into()).unwrap_err().to_string();
    assert_says(&said, &["`docker-credential-silent get` failed: it did not answer"]);
}

#[test]
fn a_dependency_or_an_index_may_point_into_a_registry() {
    let (registry, project, reference) = setting();
    registry.publish(PREFIX, "web", "1.0.0", "first");
    let needs =
        format!("[{{name: web, version: ^1, repository: 'oci://{}/{PREFIX}/'}}]", registry.host);
    write(
        project.path("app/Chart.yaml"),
        format!("name: app\nversion: 1.0.0\ndependencies: {needs}"),
    );
    assert_says(
        project.one(&project.local("app")).file("charts/web/templates/map.yaml"),
        &["first"],
    );

    let repository = Repository::with(&[]);
    let index = format!("entries: {{web: [{{version: 1.0.0, urls: ['{reference}:1.0.0']}}]}}");
    write(repository.folder().join("index.yaml"), index);
    for _with_lock in [false, true] {
        project.empty_cache();
        assert_eq!(project.one(&project.repo(&repository.url(), "web", "")).text(), "first");
    }
}
