//! Every piece of advice, followed word for word on an API server with both Helms. Nothing is lost.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{TAKE, claim, kept, living, stateful_set, versioned};
use crate::support::yaml::{annotated, config_map, crd, custom, deployment, hook, object};
use crate::support::{Cluster, Helm, Run, Workspace};

const CONTROLLERS: (&str, &str) =
    ("CONTROLLERS", "namespace,garbagecollector,pvc-protection,statefulset");

/// A release as one recipe has it: its block, further fields, a folder of its chart, and a file there.
type Release = (&'static str, &'static str, &'static str, String);

/// An old recipe that is applied, and a new one that is not.
struct Change {
    workspace: Workspace,
    cluster: Cluster,
    old: String,
    new: String,
    /// The UID of each object that must outlive the change.
    precious: BTreeMap<String, Value>,
}

fn template(name: &'static str, text: impl Into<String>) -> Release {
    (name, "", "templates", text.into())
}

fn database(name: &str) -> String {
    object("database.test/v1", "Database", name, "spec: {storage: {size: 1Gi}}")
}

fn hook_with(object: &str, events: &str, policy: &str) -> String {
    annotated(object, &format!("helm.sh/hook: {events}\n    helm.sh/hook-delete-policy: {policy}"))
}

fn recipe(workspace: &Workspace, side: &str, releases: &[Release]) -> String {
    let mut recipe = "bundle { cluster_apis = [\"database.test/v1/Database\"] }\n".to_string();
    for (name, fields, folder, text) in releases {
        let own = config_map("\"{{ .Release.Name }}\"", "a: b");
        let files = [(&*format!("{folder}/a.yaml"), &**text), ("templates/own.yaml", &own)];
        workspace.chart(&format!("{side}/{name}"), &files);
        recipe += &format!(
            "release {name} {{\n  chart = \"./charts/{side}/{name}\", namespace = \"default\", wait = false\n  {fields}\n}}\n"
        );
    }
    recipe
}

/// The code spans of a piece of advice, each with the word before it.
fn spans(advice: &str) -> Vec<(&str, &str)> {
    let parts: Vec<_> = advice.split('`').collect();
    parts.chunks_exact(2).map(|it| (it[0].split_whitespace().last().unwrap_or(""), it[1])).collect()
}

/// "add `LINE` to `RELEASE`" and "set `LINE` on `RELEASE`", as statements.
fn amendments(advice: &str) -> Vec<String> {
    let amendment = |pair: &[(&str, &str)]| match *pair {
        [("add", line), ("to", release)] | [("set", line), ("on", release)] => {
            Some(format!("amend {release} {{ {line} }}\n"))
        }
        _ => None,
    };
    spans(advice).windows(2).filter_map(amendment).collect()
}

impl Change {
    fn start(helm: Helm, old: &[Release], new: &[Release], precious: &[&str]) -> Self {
        let (workspace, cluster) =
            (Workspace::with(helm), Cluster::start_with(helm, &[CONTROLLERS]));
        cluster.send("create", &crd("Database")).ok();
        cluster.kubectl("wait --for condition=Established crd --all").ok();
        let (old, new) = (recipe(&workspace, "old", old), recipe(&workspace, "new", new));
        let mut change = Self { workspace, cluster, old, new, precious: BTreeMap::new() };
        change.apply(&change.old);
        precious.iter().for_each(|object| change.treasure(object));
        change
    }

    fn treasure(&mut self, object: &str) {
        self.precious.insert(object.into(), self.cluster.get(object)["metadata"]["uid"].clone());
    }

    /// With no `--allow`: the guard has nothing against it.
    #[track_caller]
    fn apply(&self, recipe: &str) {
        self.workspace.recipe(recipe).build();
        self.cluster.apply(&self.workspace).ok();
    }

    /// The advice of each hazard of the new recipe, by `CODE OBJECT`. There are exactly these.
    #[track_caller]
    fn advice(&self, expected: &[&str]) -> BTreeMap<String, String> {
        let report = self.workspace.recipe(&self.new).run("diff --json").ok().json();
        let text = |value: &Value| value.as_str().unwrap().to_string();
        let hazards = report["targets"]["default"]["hazards"].as_array().unwrap().iter();
        let advice: BTreeMap<_, _> = hazards
            .map(|it| {
                let name = text(&it["object"]).rsplit('/').next().unwrap().to_string();
                (format!("{} {name}", text(&it["code"])), text(&it["advice"]))
            })
            .collect();
        let mut expected = expected.to_vec();
        expected.sort_unstable();
        assert_eq!(Vec::from_iter(advice.keys()), expected, "{advice:#?}");
        advice
    }

    /// Runs each command that the advice says to run.
    #[track_caller]
    fn run_commands(&self, advice: &str) {
        let commands = spans(advice).into_iter().filter(|(word, _)| ["run", "then"].contains(word));
        let commands: Vec<_> = commands.map(|(_, command)| command).collect();
        assert!(!commands.is_empty(), "{advice}");
        for command in commands {
            Run::of(self.cluster.program("sh").args(["-c", command])).ok();
        }
    }

    /// `sync` does what `apply` may have put off.
    #[track_caller]
    fn assert_nothing_is_lost(&self) {
        self.cluster.helmfile(&self.workspace, "-f bundle/helmfile.yaml sync").ok();
        for (object, uid) in &self.precious {
            let metadata = &self.cluster.get(object)["metadata"];
            assert_eq!(
                (&metadata["uid"], &metadata["deletionTimestamp"]),
                (uid, &Value::Null),
                "{object}"
            );
        }
    }
}

/// The advice that consists of edits to the recipe.
fn edits(helm: Helm) {
    let account = |name| object("v1", "ServiceAccount", name, "");
    let volume = |name| claim(name, "1Gi");
    let old = [
        template("drops", crd("Dropped") + &volume("dropped") + &database("renamed")),
        template("leaves", volume("uninstalled")),
        template("folds", crd("Folded")),
        ("unfolds", "", "crds", crd("Unfolded")),
        template("gives", crd("Given") + &database("given") + &account("given")),
        template("takes", ""),
        template("lingers", kept(&crd("Lingering"))),
        template("hooks", kept(&volume("hooked")) + &account("hooked")),
        template("unhooks", hook(&account("unhooked"), "pre-install,pre-upgrade")),
        template("repeats", hook_with(&account("repeated"), "pre-install", "hook-failed")),
        template("strips", kept(&object("v1", "Namespace", "stripped", ""))),
    ];
    let new = [
        template("drops", database("other")),
        ("leaves", "helmfile.installed = false", "templates", String::new()),
        ("folds", "", "crds", crd("Folded")),
        template("unfolds", crd("Unfolded")),
        template("gives", ""),
        template("takes", crd("Given") + &database("given") + &account("given")),
        template("lingers", ""),
        (
            "inherits",
            "needs = [\"lingers\"], helmfile.takeOwnership = true",
            "templates",
            crd("Lingering"),
        ),
        template(
            "hooks",
            hook(&volume("hooked"), "pre-upgrade") + &hook(&account("hooked"), "pre-upgrade"),
        ),
        template("unhooks", account("unhooked")),
        template("repeats", hook_with(&account("repeated"), "pre-upgrade", "hook-failed")),
        template("strips", hook(&volume("fresh"), "post-upgrade")),
        ("moves-in", "namespace = \"stripped\"", "templates", String::new()),
    ];
    let precious = [
        "crd/droppeds.dropped.test",
        "crd/foldeds.folded.test",
        "crd/unfoldeds.unfolded.test",
        "crd/givens.given.test",
        "crd/lingerings.lingering.test",
        "pvc/dropped",
        "pvc/uninstalled",
        "pvc/hooked",
        "database/renamed",
        "database/given",
        "namespace/stripped",
    ];
    let mut change = Change::start(helm, &old, &new, &precious);
    let advice = change.advice(&[
        "crd-deleted droppeds.dropped.test",
        "crd-deleted foldeds.folded.test",
        "data-deleted dropped",
        "data-deleted hooked",
        "data-deleted renamed",
        "data-deleted stripped",
        "data-deleted uninstalled",
        "hook-deleted fresh",
        "hook-deleted hooked",
        "hook-exists repeated",
        "owner-changed given",
        "owner-changed givens.given.test",
        "owner-changed lingerings.lingering.test",
        "owner-changed unfoldeds.unfolded.test",
        "owner-changed unhooked",
    ]);
    // The database and the account share a name, so one line above stands for both.
    let report = change.workspace.run("diff --json").ok().json();
    let all = report["targets"]["default"]["hazards"].as_array().unwrap().iter();
    let all: Vec<_> = all.map(|hazard| hazard["advice"].as_str().unwrap()).collect();
    assert_eq!(all.len(), advice.len() + 1);
    let (mut first, mut then) = (String::new(), String::new());
    for advice in all {
        let (before, after) = advice.split_once("then make this change").unwrap_or(("", advice));
        assert!(!amendments(advice).is_empty(), "{advice}");
        first.extend(amendments(before));
        then.extend(amendments(after));
    }
    change.apply(&(change.old.clone() + &first));
    change.new += &then;
    change.advice(&[]);
    change.apply(&change.new);
    change.treasure("pvc/fresh");
    change.assert_nothing_is_lost();
    let accounts = ["sa/given", "sa/hooked", "sa/unhooked", "sa/repeated"];
    assert_eq!(living(&change.cluster, &accounts), accounts);
}

#[test]
fn advised_edits_lose_nothing_on_helm_3() {
    edits(Helm::V3);
}

#[test]
fn advised_edits_lose_nothing_on_helm_4() {
    edits(Helm::V4);
}

/// A StatefulSet whose claims go when it is deleted, or scaled down.
fn deleting_set(name: &str, replicas: u32, size: &str) -> String {
    let set = stateful_set(name, &format!("resources: {{requests: {{storage: {size}}}}}"));
    set.replace("replicas: 0", &format!("replicas: {replicas}"))
        + "  podManagementPolicy: Parallel\n  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}\n"
}

/// The advice that has commands, or steps in words.
fn commands(helm: Helm) {
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "operator", "");
    let frozen = |name, data| config_map(name, data) + "immutable: true\n";
    let twice = |name| hook(&config_map(name, "a: b"), "pre-upgrade") + &config_map("twin", "a: b");
    let operator =
        role + &crd("Operated") + &claim("operated", "1Gi") + &deployment("operator", "");
    let old = [
        ("moves", TAKE, "templates", operator.clone()),
        template("goes", deployment("gone", "")),
        template("sets", deleting_set("scaled", 2, "1Gi") + &deleting_set("resized", 1, "1Gi")),
        template(
            "fixes",
            frozen("deleted", "a: one") + &frozen("renamed", "a: one") + &claim("shrunk", "2Gi"),
        ),
        template("serves", versioned("Aging", &["v1"])),
        template("uses", custom("Aging", "used")),
        template("doubles", ""),
    ];
    let new = [
        (
            "moves",
            "namespace = \"elsewhere\", helmfile.takeOwnership = true",
            "templates",
            operator,
        ),
        template("sets", deleting_set("scaled", 1, "1Gi") + &deleting_set("resized", 1, "2Gi")),
        template(
            "fixes",
            frozen("deleted", "a: two") + &frozen("renamed", "a: two") + &claim("shrunk", "1Gi"),
        ),
        template("serves", versioned("Aging", &["v2"])),
        template("uses", custom("Aging", "used").replace("/v1", "/v2")),
        template("doubles", twice("twin")),
    ];
    let precious = [
        "clusterrole/operator",
        "crd/operateds.operated.test",
        "pvc/operated",
        "pvc/shrunk",
        "aging/used",
    ];
    let mut change = Change::start(helm, &old, &new, &precious);
    for claim in ["pvc/d-scaled-0", "pvc/d-scaled-1", "pvc/d-resized-0"] {
        change.cluster.kubectl(&format!("wait --for=create {claim}")).ok();
        change.treasure(claim);
    }
    let advice = change.advice(&[
        "api-removed used",
        "crd-version-removed agings.aging.test",
        "data-deleted scaled",
        "hook-exists twin",
        "immutable-field deleted",
        "immutable-field renamed",
        "immutable-field resized",
        "immutable-field shrunk",
        "release-left-behind goes",
        "release-left-behind moves",
    ]);
    let says =
        |hazard: &str, words: &str| assert!(advice[hazard].contains(words), "{}", advice[hazard]);
    let (workspace, cluster) = (&change.workspace, &change.cluster);

    says(
        "crd-version-removed agings.aging.test",
        "first apply a CRD that stores v2 and still lists v1",
    );
    workspace.write("charts/old/serves/templates/a.yaml", versioned("Aging", &["v1", "v2"]));
    change.apply(&change.old);
    says(
        "api-removed used",
        "while aging.test/v1/Aging is still served, apply the change to `uses` alone",
    );
    change.apply(&change.old.replace("old/uses", "new/uses"));
    change.run_commands(&advice["crd-version-removed agings.aging.test"]);

    says("hook-exists twin", "give the hook another name");
    workspace.write("charts/new/doubles/templates/a.yaml", twice("hook"));
    says(
        "immutable-field renamed",
        "give it another name, or `kubectl delete` it just before you apply",
    );
    workspace.edit("charts/new/fixes/templates/a.yaml", "name: renamed", "name: anew");
    cluster.kubectl("delete configmap deleted").ok();
    says("immutable-field shrunk", "leave it as it is; add one with another name");
    workspace.edit(
        "charts/new/fixes/templates/a.yaml",
        &claim("shrunk", "1Gi"),
        &(claim("shrunk", "2Gi") + &claim("small", "1Gi")),
    );
    says(
        "immutable-field resized",
        "just before you apply, run `kubectl delete --cascade=orphan` on it",
    );
    cluster.kubectl("delete --cascade=orphan statefulset resized").ok();
    change.apply(&(change.new.clone() + &amendments(&advice["data-deleted scaled"]).concat()));
    cluster.kubectl("wait --for=delete pod/scaled-1").ok();

    for release in ["goes", "moves"] {
        change.run_commands(&advice[&format!("release-left-behind {release}")]);
    }
    assert_eq!(living(cluster, &["deployment/gone", "deployment/operator"]), [""; 0]);
    let releases = Run::of(cluster.program("helm").args(["list", "--short"])).ok().stdout;
    assert_eq!(releases, "doubles\nfixes\nserves\nsets\nuses\n");
    // Before a sync could create it again.
    cluster.kubectl("get clusterrole operator").ok();
    change.assert_nothing_is_lost();
}

#[test]
fn advised_commands_lose_nothing_on_helm_3() {
    commands(Helm::V3);
}

#[test]
fn advised_commands_lose_nothing_on_helm_4() {
    commands(Helm::V4);
}

/// The advice for objects that no patch can give `keep` in time.
fn out_of_reach(helm: Helm) {
    let volume = claim("first", "1Gi");
    let install_only = format!("{{{{ if .Release.IsInstall }}}}\n{volume}{{{{ end }}}}\n");
    let item = claim("item", "1Gi").replace("---\n", "").replace('\n', "\n  ");
    let list = format!("apiVersion: v1\nkind: List\nitems:\n- {item}\n");
    let old = [template("once", volume), template("lists", list)];
    let new = [
        template("once", install_only),
        ("lists", "helmfile.installed = false", "templates", String::new()),
    ];
    let mut change = Change::start(helm, &old, &new, &["pvc/first", "pvc/item"]);
    let advice = change.advice(&["data-deleted first", "data-deleted item"]);
    change.run_commands(&advice["data-deleted first"]);
    assert!(advice["data-deleted item"].starts_with("take `lists` out of the recipe instead"));

    change.new = recipe(&change.workspace, "new", &new[..1]);
    let advice = change.advice(&["data-deleted first", "release-left-behind lists"]);
    change.workspace.run("build --allow data-deleted:first").ok();
    change.cluster.apply(&change.workspace).ok();
    change.run_commands(&advice["release-left-behind lists"]);
    assert_eq!(living(&change.cluster, &["configmap/lists"]), [""; 0]);
    change.assert_nothing_is_lost();
}

#[test]
fn advice_beyond_patches_loses_nothing_on_helm_3() {
    out_of_reach(Helm::V3);
}

#[test]
fn advice_beyond_patches_loses_nothing_on_helm_4() {
    out_of_reach(Helm::V4);
}

/// The hazards that the advice above avoids, and that only a controller brings about.
#[test]
fn claims_go_with_their_stateful_set_and_a_withdrawn_version_stops_an_upgrade() {
    let unserved = versioned("Aging", &["v1", "v2"]).replacen("served: true", "served: false", 1);
    let old = [
        template("sets", deleting_set("scaled", 2, "1Gi") + &deleting_set("before", 1, "1Gi")),
        template("shifts", deleting_set("shifted", 1, "1Gi")),
        template("serves", versioned("Aging", &["v1", "v2"])),
        template("uses", custom("Aging", "used")),
    ];
    let new = [
        template("sets", deleting_set("scaled", 1, "1Gi") + &deleting_set("after", 1, "1Gi")),
        template("shifts", deleting_set("shifted", 1, "1Gi") + "  ordinals: {start: 1}\n"),
        template("serves", unserved),
        template("uses", custom("Aging", "used").replace("/v1", "/v2")),
    ];
    let change = Change::start(Helm::V4, &old, &new, &[]);
    for claim in ["d-scaled-1", "d-before-0", "d-shifted-0"] {
        let owned = "--for=jsonpath={.metadata.ownerReferences[0].kind}=StatefulSet";
        change.cluster.kubectl(&format!("wait --for=create pvc/{claim}")).ok();
        change.cluster.kubectl(&format!("wait {owned} pvc/{claim}")).ok();
    }
    let advice = change.advice(&[
        "api-removed used",
        "crd-version-removed agings.aging.test",
        "data-deleted before",
        "data-deleted scaled",
        "data-deleted shifted",
    ]);
    assert_eq!(
        advice["crd-version-removed agings.aging.test"],
        "first move every client to a version that stays"
    );
    change.workspace.run("build --allow data-deleted").ok();
    let sync = change.cluster.helmfile(&change.workspace, "-f bundle/helmfile.yaml sync");
    sync.exits(1).reports(&["no matches for kind \"Aging\""]);
    change
        .cluster
        .kubectl("wait --for=delete pvc/d-scaled-1 pvc/d-before-0 pvc/d-shifted-0 --timeout=120s")
        .ok();
    change.cluster.kubectl("get pvc/d-scaled-0").ok();
}
