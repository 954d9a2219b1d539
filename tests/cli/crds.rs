//! Patches and managed CRDs on a live API server: no object is ever lost.

use crate::support::yaml::{annotated, config_map, crd, custom, deployment, object};
use crate::support::{Cluster, Helm, Workspace, seeded};

fn deploy(workspace: &Workspace, cluster: &Cluster) {
    workspace.build();
    cluster.apply(workspace).ok();
}

fn uids(cluster: &Cluster, kinds: &str) -> Vec<serde_json::Value> {
    let items = cluster.get(&format!("{kinds} -n default"))["items"].clone();
    items.as_array().unwrap().iter().map(|item| item["metadata"]["uid"].clone()).collect()
}

fn description(cluster: &Cluster, crd: &str) -> serde_json::Value {
    cluster.get(&format!("crd {crd}"))["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"].clone()
}

#[test]
fn adding_and_removing_a_patch_moves_no_crd_and_freezes_nothing() {
    let secret = "{{- $old := lookup \"v1\" \"Secret\" .Release.Namespace \"token\" }}\n"
        .to_string()
        + &object(
            "v1",
            "Secret",
            "token",
            "data:\n  a: {{ dig \"data\" \"a\" (randAlpha 12 | b64enc) $old }}",
        );
    let web = annotated(
        &deployment("web", ""),
        "upgraded: \"{{ .Release.IsUpgrade }}\"\n    fresh: {{ randAlpha 12 }}",
    );
    let patches = r#"patches = [
    { kind = "Deployment", name = "web", merge = { spec.revisionHistoryLimit = 3 } },
    { kind = "Secret", name = "token", json = [{ op = "add", path = "/metadata/labels", value = { patched = "yes" } }] },
  ]"#;
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::with_nodes(helm, ""));
        workspace.chart("app/charts/sub", &[("templates/crd.yaml", &crd("Three"))]).release(
            "app",
            "wait = false",
            &[
                ("templates/crds/one.yaml", &crd("One")),
                ("templates/x.yaml", &(crd("Two") + &web)),
                ("crds/four.yaml", &crd("Four")),
                ("templates/secret.yaml", &secret),
            ],
        );
        let look = || (cluster.get("deployment web -n app"), cluster.get("secret token -n app"));
        deploy(&workspace, &cluster);
        cluster.kubectl("wait --for condition=Established crd --all").ok();
        cluster
            .send(
                "create",
                &["One", "Two", "Three", "Four"].map(|kind| custom(kind, "mine")).concat(),
            )
            .ok();
        let (objects, (first_web, first_token)) =
            (uids(&cluster, "ones,twos,threes,fours"), look());
        assert_eq!(
            (objects.len(), &first_web["metadata"]["annotations"]["upgraded"]),
            (4, &"false".into())
        );

        let plain = workspace.read("recipe.tier");
        workspace.edit("recipe.tier", "wait = false", &format!("wait = false\n{patches}"));
        deploy(&workspace, &cluster);
        let (web, token) = look();
        assert_eq!(web["spec"]["revisionHistoryLimit"], 3);
        assert_eq!(web["metadata"]["annotations"]["upgraded"], "true");
        assert_ne!(
            web["metadata"]["annotations"]["fresh"],
            first_web["metadata"]["annotations"]["fresh"]
        );
        assert_eq!(
            (&token["metadata"]["labels"]["patched"], &token["data"]),
            (&"yes".into(), &first_token["data"])
        );
        assert_eq!(uids(&cluster, "ones,twos,threes,fours"), objects);

        deploy(workspace.recipe(&plain), &cluster);
        let (web, token) = look();
        assert_eq!(
            (&web["spec"]["revisionHistoryLimit"], &token["data"]),
            (&10.into(), &first_token["data"])
        );
        assert_eq!(uids(&cluster, "ones,twos,threes,fours"), objects);
    }
}

#[test]
fn managed_crds_are_turned_on_upgraded_and_turned_off_without_loss() {
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::with_nodes(helm, ""));
        let own = custom("Widget", "own");
        workspace.release(
            "app",
            "crds = \"chart\"",
            &[("crds/a.yaml", &crd("Widget")), ("templates/a.yaml", &own)],
        );
        deploy(&workspace, &cluster);
        cluster.send("create", &custom("Widget", "mine")).ok();
        let objects = uids(&cluster, "widgets");

        deploy(workspace.edit("recipe.tier", "\"chart\"", "\"managed\""), &cluster);
        assert_eq!(workspace.levels(), "app-crds | app");
        cluster.diff(&workspace).exits(0);

        deploy(workspace.edit("charts/app/crds/a.yaml", "first", "second"), &cluster);
        assert_eq!(description(&cluster, "widgets.widget.test"), "second");

        // Helm 4 would write this older copy over the managed one.
        workspace.release("late", "", &[("crds/a.yaml", &(crd("Widget") + &crd("Gadget")))]);
        deploy(&workspace, &cluster);
        assert_eq!(description(&cluster, "widgets.widget.test"), "second");
        cluster.kubectl("get crd gadgets.gadget.test").ok();

        deploy(workspace.edit("recipe.tier", "\"managed\"", "\"chart\""), &cluster);
        crate::support::Run::of(cluster.program("helm").args([
            "uninstall",
            "app-crds",
            "-n",
            "app",
        ]))
        .ok();
        assert_eq!((objects.len(), uids(&cluster, "widgets")), (1, objects));
        cluster.kubectl("get widget own -n app").ok();
    }
}

#[test]
fn managed_crds_too_large_for_one_release_are_divided_and_may_move() {
    // Random text does not compress, so four of these cannot share a 1 MiB Secret.
    let noise = seeded("[a-zA-Z0-9]{1000}", 1500);
    for helm in Helm::BOTH {
        let (workspace, cluster) = (Workspace::with(helm), Cluster::with_nodes(helm, ""));
        workspace.release(
            "big",
            "crds = \"managed\"",
            &[("templates/a.yaml", &config_map("a", "a: b"))],
        );
        let upgrade = |kinds: &[&str], version: &str| {
            for (kind, text) in kinds.iter().zip(noise.chunks(300)) {
                let schema = format!("{version}{}", text.concat());
                workspace.write(
                    &format!("charts/big/crds/{kind}.yaml"),
                    crd(kind).replace("first", &schema),
                );
            }
            deploy(&workspace, &cluster);
            for name in kinds.iter().map(|kind| format!("{0}s.{0}.test", kind.to_lowercase())) {
                assert!(
                    description(&cluster, &name).as_str().unwrap().starts_with(version),
                    "{name}"
                );
            }
        };
        upgrade(&["Bee", "Cat", "Dog", "Eel"], "old");
        assert_eq!(workspace.levels(), "big-crds big-crds-2 | big");
        cluster.send("create", &(custom("Cat", "mine") + &custom("Eel", "mine"))).ok();
        // This one sorts first, and pushes Cat and Eel into the next release.
        upgrade(&["Bee", "Cat", "Dog", "Eel", "Ant"], "new");
        assert_eq!(workspace.levels(), "big-crds big-crds-2 big-crds-3 | big");
        assert_eq!(uids(&cluster, "cats,eels").len(), 2);
    }
}
