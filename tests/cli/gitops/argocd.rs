//! A stand-in for Argo CD, which reads only the files of a bundle. It syncs the Applications last wave
//! first, and tries again as a stock install does.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Controller, documents, items, text};
use crate::support::{Cluster, Run, Workspace};

/// By the arguments that name each object to kubectl, the Application that applied it last.
#[derive(Default)]
pub struct ArgoCd(HashMap<String, String>);

/// Each of these fails on a field that the stand-in does not know.
macro_rules! known {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* })*) => {$(
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        #[allow(dead_code)]
        struct $name { $($(#[$meta])* $field: $type),* }
    )*};
}

known! {
    Application { api_version: String, kind: String, metadata: Metadata, spec: Spec }
    Metadata { name: String, namespace: String, #[serde(default)] annotations: BTreeMap<String, String> }
    Spec { project: String, source: Source, destination: Destination, sync_policy: Policy, #[serde(default)] ignore_differences: Vec<Ignored> }
    Source { #[serde(rename = "repoURL")] repo: String, target_revision: String, path: String, helm: Option<Helm> }
    Helm { release_name: String, value_files: Vec<String>, skip_tests: bool }
    Destination { server: String, namespace: String }
    Policy { automated: Automated, retry: IgnoredAny, #[serde(default)] sync_options: Vec<String> }
    Automated { prune: bool, self_heal: bool }
    Ignored { group: String, kind: String, name: String, json_pointers: Vec<String> }
}

impl Controller for ArgoCd {
    const SETTINGS: &str = r#"output = "argocd", argocd = { repo = "https://git.example.com/a.git", path = "gitops" }"#;

    fn reconcile(&mut self, cluster: &Cluster, repository: &Workspace) {
        let read =
            |text: &str| serde_json::from_value::<Application>(documents(text).remove(0)).unwrap();
        let files = repository.tree(&read(&repository.read("gitops/root.yaml")).spec.source.path);
        let mut all =
            Vec::from_iter(files.values().map(|bytes| read(str::from_utf8(bytes).unwrap())));
        all.sort_by_key(|it| {
            -it.metadata.annotations["argocd.argoproj.io/sync-wave"].parse::<i64>().unwrap()
        });

        // What each was last synced to. Self-healing syncs again once a new API changes the render.
        let mut synced = BTreeMap::new();
        let deadline = Instant::now() + Duration::from_secs(240);
        loop {
            let (apis, mut failures) = (served_apis(cluster), Vec::new());
            let open = Vec::from_iter(
                all.iter().filter(|it| synced.get(&it.metadata.name) != Some(&apis)),
            );
            if open.is_empty() {
                return;
            }
            for application in open {
                let is_first = !synced.contains_key(&application.metadata.name);
                match self.sync(
                    cluster,
                    application,
                    render(cluster, repository, application, &apis),
                    is_first,
                ) {
                    Ok(()) => _ = synced.insert(application.metadata.name.clone(), apis.clone()),
                    Err(failure) => failures.push(failure),
                }
            }
            assert!(Instant::now() < deadline, "it never converges:\n{}", failures.join("\n"));
        }
    }
}

impl ArgoCd {
    fn sync(
        &mut self,
        cluster: &Cluster,
        application: &Application,
        mut objects: Vec<Value>,
        with_hooks: bool,
    ) -> Result<(), String> {
        let (owner, spec) = (&application.metadata.name, &application.spec);
        let (home, has) = (&spec.destination.namespace, |option: &str| {
            spec.sync_policy.sync_options.contains(&format!("{option}=true"))
        });
        assert!(
            has("ServerSideApply")
                && has("SkipDryRunOnMissingResource")
                && spec.sync_policy.automated.self_heal
        );
        if has("CreateNamespace") {
            cluster.kubectl(&format!("create namespace {home}"));
        }
        let hooks =
            Vec::from_iter(objects.extract_if(.., |it| !annotation(it, "helm.sh/hook").is_empty()));
        for object in objects.iter_mut().filter(|_| has("RespectIgnoreDifferences")) {
            keep_ignored(cluster, object, spec);
        }
        let (crds, others): (Vec<_>, Vec<_>) =
            objects.iter().partition(|it| it["kind"] == "CustomResourceDefinition");
        apply(cluster, home, &crds)?;
        if !crds.is_empty() {
            check(cluster.kubectl("wait --for condition=Established crd --all"))?;
        }
        let run_hooks =
            |phase| if with_hooks { run_hooks(cluster, home, &hooks, phase) } else { Ok(()) };
        run_hooks("pre")?;
        apply(cluster, home, &others)?;

        let wanted = BTreeSet::from_iter(others.iter().map(|it| arguments(it, home)));
        self.0.extend(wanted.iter().map(|id| (id.clone(), owner.clone())));
        let is_stale = |id: &String, by: &mut String| {
            by == owner && !wanted.contains(id) && spec.sync_policy.automated.prune
        };
        for (id, _) in self.0.extract_if(is_stale) {
            if !annotation(&cluster.get(&id), "argocd.argoproj.io/sync-options")
                .contains("Prune=false")
            {
                cluster.kubectl(&format!("delete --wait=false {id}")).ok();
            }
        }
        run_hooks("post")
    }
}

fn served_apis(cluster: &Cluster) -> BTreeSet<String> {
    let mut apis = BTreeSet::new();
    for crd in items(&cluster.get("crd")["items"]).map(|it| &it["spec"]) {
        for version in items(&crd["versions"])
            .map(|it| format!("{}/{}", text(&crd["group"]), text(&it["name"])))
        {
            apis.extend([format!("{version}/{}", text(&crd["names"]["kind"])), version]);
        }
    }
    apis
}

/// With the items of a list in its place.
fn render(
    cluster: &Cluster,
    repository: &Workspace,
    application: &Application,
    apis: &BTreeSet<String>,
) -> Vec<Value> {
    let (spec, mut helm) = (&application.spec, cluster.program("helm"));
    let Helm { release_name, value_files, skip_tests } = spec.source.helm.as_ref().unwrap();
    helm.args([
        "template",
        release_name,
        ".",
        "--include-crds",
        "--kube-version=1.34",
        "-n",
        &spec.destination.namespace,
    ]);
    helm.args(skip_tests.then_some("--skip-tests"))
        .args(value_files.iter().map(|it| format!("--values={it}")));
    helm.args(apis.iter().map(|it| format!("--api-versions={it}")))
        .current_dir(repository.path(&spec.source.path));
    let flat = |it: Value| {
        if text(&it["kind"]).ends_with("List") {
            items(&it["items"]).cloned().collect()
        } else {
            vec![it]
        }
    };
    documents(&Run::of(&mut helm).ok().stdout).into_iter().flat_map(flat).collect()
}

/// Gives each ignored field the value that the cluster has. A field that is not there is left out.
fn keep_ignored(cluster: &Cluster, object: &mut Value, spec: &Spec) {
    let is_for_it =
        |it: &&Ignored| object["kind"] == it.kind && object["metadata"]["name"] == it.name;
    let Some(ignored) = spec.ignore_differences.iter().find(is_for_it) else { return };
    let live =
        cluster.kubectl(&format!("get -o json {}", arguments(object, &spec.destination.namespace)));
    for pointer in ignored.json_pointers.iter().filter(|_| live.code == Some(0)) {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        if let Some(Value::Object(map)) = object.pointer_mut(parent) {
            let key = key.replace("~1", "/").replace("~0", "~");
            map.remove(&key);
            map.extend(live.json().pointer(pointer).map(|value| (key, value.clone())));
        }
    }
}

/// Those of an install and of an upgrade alike.
fn run_hooks(cluster: &Cluster, home: &str, hooks: &[Value], phase: &str) -> Result<(), String> {
    let runs = |it: &&Value| {
        ["install", "upgrade"]
            .iter()
            .any(|verb| annotation(it, "helm.sh/hook").contains(&format!("{phase}-{verb}")))
    };
    let mut hooks = Vec::from_iter(hooks.iter().filter(runs));
    hooks.sort_by_key(|it| {
        (annotation(it, "helm.sh/hook-weight").parse().unwrap_or(0), it["kind"] == "Job")
    });
    for hook in &hooks {
        let id = arguments(hook, home);
        cluster.kubectl(&format!("delete --ignore-not-found {id}"));
        apply(cluster, home, &[hook])?;
        if hook["kind"] == "Job" {
            check(cluster.kubectl(&format!("wait --for condition=Complete --timeout 10s {id}")))?;
        }
    }
    let mut spent = hooks
        .iter()
        .filter(|it| annotation(it, "helm.sh/hook-delete-policy").contains("hook-succeeded"));
    spent.try_for_each(|hook| check(cluster.kubectl(&format!("delete {}", arguments(hook, home)))))
}

fn apply(cluster: &Cluster, home: &str, objects: &[&Value]) -> Result<(), String> {
    if objects.is_empty() {
        return Ok(());
    }
    let mut objects = Vec::from_iter(objects.iter().copied().cloned());
    objects.sort_by_key(|it| it["kind"] != "Namespace");
    objects.iter_mut().for_each(|it| {
        it["metadata"]["namespace"] = it["metadata"]["namespace"].as_str().unwrap_or(home).into()
    });
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string();
    check(
        cluster
            .send("apply --server-side --force-conflicts --field-manager argocd-controller", &list),
    )
}

fn check(run: Run) -> Result<(), String> {
    if run.code == Some(0) { Ok(()) } else { Err(run.stderr) }
}

fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    object["metadata"]["annotations"][key].as_str().unwrap_or_default()
}

fn arguments(object: &Value, home: &str) -> String {
    let group = text(&object["apiVersion"])
        .rsplit_once('/')
        .map_or(String::new(), |it| format!(".{}", it.0));
    let (name, namespace) = (
        text(&object["metadata"]["name"]),
        object["metadata"]["namespace"].as_str().unwrap_or(home),
    );
    format!("{}{group}/{name} --namespace {namespace}", text(&object["kind"]))
}
