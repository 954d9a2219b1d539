//! What other tools and people read: the list of images, and a file for each object.

use std::os::unix::fs::PermissionsExt;

use snapbox::str;

use crate::support::Workspace;
use crate::support::yaml::{config_map, deployment, object};

#[test]
fn each_image_is_listed_with_its_releases() {
    let workspace = Workspace::new();
    let helper =
        "initContainers: [{name: a, image: busybox, args: ['--solver=quay.io/a/solver:v1']}]";
    let secret = object("v1", "Secret", "a", "stringData: {image: 'private.test/a/b:v1'}");
    workspace
        .release("a", "", &[("templates/a.yaml", &(deployment("a", helper) + &secret))])
        .release(
            "b",
            "",
            &[("templates/a.yaml", &config_map("b", "pod: 'image: quay.io/a/solver:v1'"))],
        );
    workspace.run("plan --images").ok().outputs(
        str![[r#"
busybox	a
example.test/a:1	a
quay.io/a/solver:v1	a,b

"#]],
        str![[r#"
rendered a
rendered b

"#]],
    );
    let plan = workspace.run("plan --images --json").ok().json();
    assert_eq!(
        plan["targets"]["default"]["levels"][0]["releases"][1]["images"][0],
        "quay.io/a/solver:v1"
    );
}

#[test]
fn a_folder_of_objects_follows_the_recipe_and_holds_no_secret() {
    let workspace = Workspace::new();
    let secret =
        object("v1", "Secret", "login", "data: {a: aHVudGVyMg==}\nstringData: {b: hunter2}");
    let elsewhere = object("v1", "ConfigMap", "a", "  namespace: default");
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "'../a:b'", "");
    workspace
        .recipe("target dev {}\ntarget prod {}\n")
        .release(
            "a",
            "",
            &[("templates/a.yaml", &(secret + &config_map("a", "a: b") + &elsewhere + &role))],
        )
        .release("b", "", &[("templates/a.yaml", &config_map("b", "a: b"))])
        .write("out/dev/a/notes.txt", "mine");
    let files =
        || Vec::from_iter(workspace.tree("out").into_keys().filter(|it| it.starts_with("dev/")));
    workspace.run("render -o out").ok().reports(&["10 objects in out"]);
    let kept = [
        "dev/a/clusterrole-a-b.yaml",
        "dev/a/configmap-a.yaml",
        "dev/a/configmap-default-a.yaml",
        "dev/a/notes.txt",
        "dev/a/secret-login.yaml",
    ];
    assert_eq!(files(), [&kept[..], &["dev/b/configmap-b.yaml"]].concat());
    snapbox::assert_data_eq!(
        workspace.read("out/dev/a/secret-login.yaml"),
        str![[r#"
apiVersion: v1
data:
  a: ""
kind: Secret
metadata:
  name: login
  namespace: a
stringData:
  b: ""

"#]]
    );

    workspace.run("render -o out --with-secrets -r a").ok();
    assert!(workspace.read("out/dev/a/secret-login.yaml").contains("hunter2"));
    let mode =
        workspace.path("out/dev/a/secret-login.yaml").metadata().unwrap().permissions().mode();
    assert_eq!((mode & 0o777, files().len()), (0o600, 6));

    workspace
        .edit("recipe.tier", "target dev {}", "target dev { drop b }")
        .run("render -o out -t dev")
        .ok();
    assert_eq!(files(), kept);
    assert!(!workspace.path("out/dev/b").exists() && workspace.path("out/prod/b").exists());

    workspace.write("other/dev/a/configmap-a.yaml", "mine");
    workspace.run("render -o other").exits(1).reports(&["tierup did not write it"]);
    assert_eq!(workspace.read("other/dev/a/configmap-a.yaml"), "mine");
}
