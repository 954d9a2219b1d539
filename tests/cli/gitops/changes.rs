//! What a change does to a cluster that a controller runs.

use serde_json::json;

use super::{ArgoCd, Controller, Flux, build_for};
use crate::support::yaml::{annotated, claim, config_map, crd, custom, object};
use crate::support::{Cluster, Helm, Run, Workspace};

struct Platform<C> {
    workspace: Workspace,
    cluster: Cluster,
    controller: C,
}

impl<C: Controller> Platform<C> {
    fn new() -> Self {
        Self {
            workspace: Workspace::new(),
            cluster: Cluster::start(Helm::V4),
            controller: C::default(),
        }
    }

    fn build(&self, options: &str) -> Run {
        build_for::<C>(&self.workspace, "recipe.tier", options)
    }

    #[track_caller]
    fn commit(&mut self, options: &str) -> &Cluster {
        self.build(options).ok();
        self.controller.reconcile(&self.cluster, &self.workspace);
        &self.cluster
    }

    #[track_caller]
    fn edit(&mut self, from: &str, to: &str) -> &Cluster {
        self.workspace.edit("recipe.tier", from, to);
        self.commit("")
    }

    /// Runs the commands that the warning `output-changed` gives.
    #[track_caller]
    fn follow(&self, advice: &str) {
        self.workspace.run("render gitops.tier -o rendered").ok();
        // The stand-in for Flux runs helm, which has its own name as field manager.
        let advice = advice.replace("helm-controller", "helm");
        for command in advice.split('`').filter(|it| it.starts_with("kubectl ")) {
            let mut shell = self.cluster.program("bash");
            Run::of(
                shell.args(["-o", "pipefail", "-c", command]).current_dir(self.workspace.path("")),
            )
            .ok();
        }
    }

    fn edit_store(&self, from: &str, to: &str) {
        self.workspace.edit("charts/store/templates/a.yaml", from, to);
    }

    /// A release with a CRD in its templates, and an object of that.
    fn with_store(self) -> Self {
        self.workspace
            .release(
                "store",
                "",
                &[("templates/a.yaml", &(crd("Widget") + &config_map("a", "a: b")))],
            )
            .release("user", "", &[("templates/a.yaml", &custom("Widget", "a"))]);
        self
    }

    fn uids(&self) -> String {
        let objects = "crd/widgets.widget.test configmap/a";
        [format!("{objects} -n store"), "widget/a -n user".into()]
            .map(|it| self.cluster.kubectl(&format!("get {it} -o jsonpath={{..uid}}")).ok().stdout)
            .join(" ")
    }
}

macro_rules! under_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::{ArgoCd, Flux, Platform};

            #[test]
            fn flux() {
                super::$test(Platform::<Flux>::new());
            }

            #[test]
            fn argocd() {
                super::$test(Platform::<ArgoCd>::new());
            }
        }
    )*};
}

under_both!(
    only_a_patch_or_a_managed_crd_changes,
    a_release_changes_its_level,
    values_arrive_exactly,
    it_takes_over_from_helmfile_and_hands_back,
    a_kept_claim_and_a_removed_release_stay,
    a_generated_password_stays,
);

fn only_a_patch_or_a_managed_crd_changes<C: Controller>(mut platform: Platform<C>) {
    let fields =
        "crds = \"managed\", patches = [{ kind = \"ConfigMap\", merge.data.a = \"first\" }]";
    let values = config_map("a", "all: {{ toJson .Values | quote }}");
    platform.workspace.release(
        "a",
        fields,
        &[("crds/a.yaml", &crd("Widget")), ("templates/a.yaml", &values)],
    );
    platform.commit("");
    let data = &platform.edit("first", "second").get("configmap a -n a")["data"];
    assert_eq!(*data, json!({ "a": "second", "all": "{}" }));
    platform.workspace.edit("charts/a/crds/a.yaml", "first", "second");
    let crd = platform.commit("").get("crd widgets.widget.test");
    assert_eq!(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"], "second");
}

fn a_release_changes_its_level<C: Controller>(platform: Platform<C>) {
    let mut platform = platform.with_store();
    platform.workspace.release("base", "", &[("templates/a.yaml", &config_map("b", "a: b"))]);
    platform.commit("");
    let uids = platform.uids();
    platform.edit("release store {", "release store { needs = [\"base\"]");
    assert_eq!(
        (platform.workspace.levels(), platform.uids()),
        ("base | store | user".into(), uids.clone())
    );
    platform.edit("needs = [\"base\"]", "");
    assert_eq!(platform.uids(), uids);
}

fn values_arrive_exactly<C: Controller>(mut platform: Platform<C>) {
    let fields = r#"values = { gone = null, map = { a = 1 }, text = "\${X} $X {{ a }}\n", on = "on", big = 9007199254740991 }"#;
    let template = config_map("a", "all: {{ toJson .Values | quote }}");
    platform.workspace.release(
        "a",
        fields,
        &[("templates/a.yaml", &template), ("values.yaml", "gone: 1\nmap: {b: 2}")],
    );
    platform.commit("");
    let all = platform.edit("{ a = 1 }", "{}").get("configmap a -n a")["data"]["all"].clone();
    let expected = json!({ "map": { "b": 2 }, "text": "${X} $X {{ a }}\n", "on": "on", "big": 9007199254740991_u64 });
    assert_eq!(serde_json::from_str::<serde_json::Value>(super::text(&all)).unwrap(), expected);
}

fn it_takes_over_from_helmfile_and_hands_back<C: Controller>(platform: Platform<C>) {
    let mut platform = platform.with_store();
    let primed = crd("Gadget") + &custom("Gadget", "a");
    platform.workspace.release("primed", "", &[("templates/a.yaml", &primed)]);
    let apply =
        |it: &Platform<C>| Run::of(&mut it.cluster.tierup(&it.workspace, "apply gitops")).ok();
    platform.workspace.run("build -o gitops").ok();
    apply(&platform);
    let uids = platform.uids();
    platform.follow(&platform.build("").ok().reports(&["output-changed"]).stderr);
    platform.commit("");
    platform.edit_store("  a: b", "  c: d");
    assert_eq!(platform.commit("").get("configmap a -n store")["data"], json!({ "c": "d" }));
    assert_eq!(platform.uids(), uids);
    for command in ["status gitops", "apply gitops.tier", "destroy gitops --yes"] {
        Run::of(&mut platform.cluster.tierup(&platform.workspace, command))
            .exits(1)
            .reports(&["owns this bundle"]);
    }

    let advice = platform.workspace.run("build -o gitops").ok().stderr;
    // The stand-in for Argo CD keeps no Applications on the cluster.
    platform.follow(&advice.replace("`kubectl --namespace argocd", "`"));
    if advice.contains("takeOwnership") {
        platform.cluster.kubectl("delete secret --all-namespaces --selector owner=helm").ok();
        platform.workspace.edit(
            "recipe.tier",
            "release store",
            "amend \"*\" { helmfile.takeOwnership = true }\nrelease store",
        );
        platform.workspace.run("build -o gitops").ok();
    }
    apply(&platform);
    platform.edit_store("  c: d", "  c: e");
    platform.workspace.run("build -o gitops").ok();
    apply(&platform);
    assert_eq!(platform.cluster.get("configmap a -n store")["data"], json!({ "c": "e" }));
    assert_eq!(platform.uids(), uids);
}

fn a_kept_claim_and_a_removed_release_stay<C: Controller>(platform: Platform<C>) {
    let mut platform = platform.with_store();
    let kept = annotated(&claim("kept", ""), "helm.sh/resource-policy: keep");
    let claims = format!(
        "{{{{ if .Values.kept }}}}\n{kept}{{{{ end }}}}\n{{{{ if .Values.plain }}}}\n{}{{{{ end }}}}\n",
        claim("plain", "")
    );
    let fields = "wait = false, values.kept = true, values.plain = true";
    platform.workspace.release(
        "db",
        fields,
        &[("templates/a.yaml", &(claims + &config_map("db", "a: b")))],
    );
    let is_there = |cluster: &Cluster, name: &str| {
        let run = cluster.kubectl(&format!("get pvc {name} -n db -o json"));
        run.code == Some(0) && run.json()["metadata"].get("deletionTimestamp").is_none()
    };
    platform.commit("");
    assert!(is_there(platform.edit("kept = true", "kept = false"), "kept"));
    platform.workspace.edit("recipe.tier", "plain = true", "plain = false");
    platform.build("").exits(3).reports(&["data-deleted", "plain"]);
    assert!(!is_there(platform.commit("--allow data-deleted"), "plain"));

    let uids = platform.uids();
    platform.edit("release store", "drop store\ndrop user\nrelease store");
    assert_eq!(platform.uids(), uids);
}

fn a_generated_password_stays<C: Controller>(mut platform: Platform<C>) {
    let password =
        r#"{{ dig "data" "a" (randAlphaNum 9 | b64enc) (lookup "v1" "Secret" "a" "a") }}"#;
    let secret = object(
        "v1",
        "Secret",
        "a",
        &format!("data:\n  a: {password}\nstringData:\n  b: {{{{ .Values.b }}}}"),
    );
    platform.workspace.release("a", "values.b = \"one\"", &[("templates/a.yaml", &secret)]);
    platform.build("--strict").ok();
    let first = platform.commit("").get("secret a -n a")["data"].clone();
    assert_eq!(
        platform.edit("one", "two").get("secret a -n a")["data"],
        json!({ "a": first["a"], "b": "dHdv" })
    );
}

#[test]
fn flux_uninstalls_a_release_whose_namespace_or_chart_name_changes() {
    let changes = [
        ("recipe.tier", "release store {", "release store { namespace = \"other\""),
        ("charts/store/Chart.yaml", "name: store", "name: other"),
    ];
    for (file, from, to) in changes {
        let mut platform = Platform::<Flux>::new().with_store();
        platform.commit("");
        platform.workspace.edit(file, from, to);
        platform.build("").exits(3).reports(&["widgets.widget.test"]);
        platform
            .commit("--allow crd-deleted --allow owner-changed")
            .kubectl("get widget a -n user")
            .exits(1);
    }
}

#[test]
fn flux_strands_the_objects_of_a_release_that_moves() {
    let mut platform = Platform::<Flux>::new();
    let objects = config_map("a", "a: b") + &claim("data", "");
    platform.workspace.release("a", "wait = false", &[("templates/a.yaml", &objects)]);
    platform.commit("");
    platform.workspace.edit("recipe.tier", "release a {", "release a { namespace = \"b\"");
    platform.workspace.run("diff gitops gitops.tier").prints(&[
        "release-left-behind",
        "stays in `a`",
        "helm get manifest a --namespace a",
    ]);
    platform.build("").exits(3).reports(&[
        "data-deleted: PersistentVolumeClaim/a/data",
        "If this object names no namespace, it stays in `a` with no release",
    ]);
    let cluster = platform.commit("--allow data-deleted");
    assert!(cluster.get("pvc data -n a")["metadata"].get("deletionTimestamp").is_none());
    assert_eq!(cluster.get("configmap a -n a")["data"], cluster.get("configmap a -n b")["data"]);
    assert_eq!(cluster.kubectl("get secret -n a -o name").ok().stdout, "");
}

#[test]
fn flux_takes_values_from_a_secret() {
    let mut platform = Platform::<Flux>::new();
    platform.workspace.release(
        "a",
        "values.a = \"plain\"",
        &[("templates/a.yaml", &config_map("a", "a: {{ .Values.a }}"))],
    );
    let secret = object(
        "v1",
        "Secret",
        "logins",
        "  namespace: flux-system\nstringData: {a.yaml: 'a: hidden'}",
    );
    platform.commit("").send("create", &secret).ok();
    let cluster = platform.edit("values.a", "values_from = [\"logins/a.yaml\"], values.a");
    assert_eq!(cluster.get("configmap a -n a")["data"]["a"], "hidden");
}

#[test]
fn argo_cd_prunes_no_crd_and_upgrades_the_one_copy_of_a_folder() {
    let mut platform = Platform::<ArgoCd>::new().with_store();
    let (old, new) = (crd("Gadget"), crd("Gadget").replace("first", "second"));
    platform.workspace.release("a", "", &[("crds/a.yaml", &old)]).release(
        "b",
        "",
        &[("crds/a.yaml", &old)],
    );
    platform.commit("");
    let uids = platform.uids();
    platform
        .workspace
        .write("charts/a/crds/a.yaml", new)
        .write("charts/store/templates/a.yaml", config_map("a", "a: b"));
    let cluster = platform.edit(
        "release store",
        "bundle { cluster_apis = [\"widget.test/v1/Widget\"] }\nrelease store",
    );
    let crd = cluster.get("crd gadgets.gadget.test");
    assert_eq!(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"], "second");
    assert_eq!(platform.uids(), uids);
    assert!(!platform.workspace.path("gitops/releases/b/chart/crds").exists());
}

#[test]
fn a_cluster_passes_from_flux_to_argo_cd_by_the_advised_commands() {
    let mut platform = Platform::<Flux>::new().with_store();
    platform.commit("");
    let uids = platform.uids();
    let Platform { workspace, cluster, .. } = platform;
    let mut platform = Platform { workspace, cluster, controller: ArgoCd::default() };
    platform.follow(&platform.build("").ok().stderr);
    assert_eq!(platform.commit("").kubectl("get helmreleases -A -o name").ok().stdout, "");
    assert_eq!(platform.uids(), uids);
}
