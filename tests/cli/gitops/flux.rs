//! A stand-in for Flux's controllers, which reads only the files of a bundle. `flux build` reads
//! them, and the API server judges them by Flux's own CRDs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Condvar, Mutex};

use serde_json::{Value, json};

use super::{Controller, documents, items, text};
use crate::support::{Cluster, Run, Workspace};

#[derive(Default)]
pub struct Flux {
    /// By `kind/name`, the Kustomization that applied each object last, and the object.
    inventory: HashMap<String, (String, Value)>,
    /// By HelmRelease, what Flux remembers of its last action.
    history: Mutex<BTreeMap<String, Snapshot>>,
}

#[derive(Clone, PartialEq)]
struct Snapshot {
    /// The release's name and namespace, and its chart's name. A change to one uninstalls it.
    target: [String; 3],
    /// The chart's version, the values and the common metadata. No other change starts an upgrade.
    content: String,
}

impl Controller for Flux {
    const SETTINGS: &str = r#"output = "flux", flux.path = "gitops""#;

    fn reconcile(&mut self, cluster: &Cluster, repository: &Workspace) {
        if self.inventory.is_empty() {
            let all = documents(
                &Run::of(cluster.program("flux").args(["install", "--export"])).ok().stdout,
            );
            let is_needed =
                |it: &&Value| it["kind"] == "CustomResourceDefinition" || it["kind"] == "Namespace";
            apply(cluster, all.iter().filter(is_needed));
            cluster.kubectl("wait --for condition=Established crd --all").ok();
        }
        let spec = json!({ "path": "./gitops", "prune": true, "postBuild": { "substitute": { "X": "replaced" } } });
        let root = json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": { "name": "root", "namespace": "flux-system" },
            "spec": spec,
        });
        let (mut levels, mut ready) = (self.kustomize(cluster, repository, &root), BTreeSet::new());
        while !levels.is_empty() {
            // The last that may go, so that a missing edge shows.
            let may_go = |it: &Value| {
                items(&it["spec"]["dependsOn"]).all(|need| ready.contains(text(&need["name"])))
            };
            let level =
                levels.remove(levels.iter().rposition(may_go).expect("the levels form a cycle"));
            assert_eq!(level["spec"]["wait"], true);
            let objects = self.kustomize(cluster, repository, &level);
            self.release_all(cluster, repository, &objects);
            ready.insert(text(&level["metadata"]["name"]).to_string());
        }
    }
}

impl Flux {
    /// Applies what a Kustomization builds, and prunes what it no longer does.
    fn kustomize(
        &mut self,
        cluster: &Cluster,
        repository: &Workspace,
        kustomization: &Value,
    ) -> Vec<Value> {
        let (owner, file) =
            (text(&kustomization["metadata"]["name"]), repository.outside("kustomization.json"));
        std::fs::write(&file, kustomization.to_string()).unwrap();
        let mut build = cluster.program("flux");
        build.args([
            "build",
            "kustomization",
            owner,
            "--dry-run",
            "--path",
            text(&kustomization["spec"]["path"]),
        ]);
        let objects = documents(
            &Run::of(build.arg("--kustomization-file").arg(file).current_dir(repository.path("")))
                .ok()
                .stdout,
        );
        apply(cluster, objects.iter());
        let id = |it: &Value| format!("{}/{}", text(&it["kind"]), text(&it["metadata"]["name"]));
        self.prune(cluster, owner, &objects.iter().map(id).collect());
        self.inventory.extend(objects.iter().map(|it| (id(it), (owner.into(), it.clone()))));
        objects
    }

    fn prune(&mut self, cluster: &Cluster, owner: &str, kept: &BTreeSet<String>) {
        let is_stale = |id: &String, (by, it): &mut (String, Value)| {
            by == owner
                && !kept.contains(id)
                && it["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] != "disabled"
        };
        for (id, (_, object)) in Vec::from_iter(self.inventory.extract_if(is_stale)) {
            cluster.kubectl(&format!("delete --namespace flux-system {id}")).ok();
            let name = text(&object["metadata"]["name"]);
            match text(&object["kind"]) {
                "Kustomization" => self.prune(cluster, name, &BTreeSet::new()),
                "HelmRelease" => {
                    uninstall(cluster, &self.history.lock().unwrap().remove(name).unwrap())
                }
                _ => {}
            }
        }
    }

    fn release_all(&self, cluster: &Cluster, repository: &Workspace, objects: &[Value]) {
        let (ended, has_news) = (Mutex::new(BTreeSet::new()), Condvar::new());
        let work = |release: &Value| {
            let must_wait = |ended: &mut BTreeSet<String>| {
                items(&release["spec"]["dependsOn"]).any(|it| !ended.contains(text(&it["name"])))
            };
            drop(has_news.wait_while(ended.lock().unwrap(), must_wait));
            let outcome = std::panic::catch_unwind(|| self.release(cluster, repository, release));
            ended.lock().unwrap().insert(text(&release["metadata"]["name"]).into());
            has_news.notify_all();
            outcome.unwrap();
        };
        std::thread::scope(|scope| {
            objects
                .iter()
                .filter(|it| it["kind"] == "HelmRelease")
                .for_each(|it| _ = scope.spawn(|| work(it)))
        });
    }

    fn release(&self, cluster: &Cluster, repository: &Workspace, release: &Value) {
        let (key, spec) = (text(&release["metadata"]["name"]), &release["spec"]);
        let find =
            |it: &Value| &self.inventory[&format!("{}/{}", text(&it["kind"]), text(&it["name"]))].1;
        let archive = repository.path(text(&find(&spec["chartRef"])["spec"]["chart"]));
        let chart = documents(
            &Run::of(cluster.program("helm").args(["show", "chart"]).arg(&archive)).ok().stdout,
        )
        .remove(0);
        let read = |source: &Value| match text(&source["kind"]) {
            "ConfigMap" => text(&find(source)["data"]["values.yaml"]).to_string(),
            _ => {
                let template =
                    format!("--template={{{{index .data {}|base64decode}}}}", source["valuesKey"]);
                Run::of(cluster.program("kubectl").args([
                    "get",
                    "secret",
                    "-n",
                    "flux-system",
                    text(&source["name"]),
                    &template,
                ]))
                .ok()
                .stdout
            }
        };
        let values = Vec::from_iter(
            items(&spec["valuesFrom"]).map(read).chain(spec.get("values").map(Value::to_string)),
        );
        assert_eq!(spec["storageNamespace"], spec["targetNamespace"]);
        let snapshot = Snapshot {
            target: [&spec["releaseName"], &spec["targetNamespace"], &chart["name"]]
                .map(|it| text(it).into()),
            content: json!([chart["version"], values, spec["commonMetadata"]]).to_string(),
        };
        let last = self.history.lock().unwrap().insert(key.into(), snapshot.clone());
        match last {
            Some(last) if last == snapshot => return,
            Some(last) if last.target[1] != snapshot.target[1] => {
                uninstall_in(cluster, &last, &snapshot.target[1])
            }
            Some(last) if last.target != snapshot.target => uninstall(cluster, &last),
            _ => {}
        }

        let [name, namespace, _] = &snapshot.target;
        let is_installed = Run::of(cluster.program("helm").args(["status", name, "-n", namespace]))
            .code
            == Some(0);
        let (verb, action) = if is_installed {
            ("upgrade", &spec["upgrade"])
        } else {
            ("install", &spec["install"])
        };
        assert_eq!(action["crds"], if is_installed { "Skip" } else { "Create" });
        assert_eq!(action["strategy"]["name"], "RetryOnFailure");
        let mut helm = cluster.program("helm");
        helm.args([
            verb,
            name,
            "-n",
            namespace,
            "--force-conflicts",
            "--timeout",
            text(&spec["timeout"]),
        ])
        .arg(&archive);
        let flags = [
            ("--create-namespace", action["createNamespace"] == true),
            ("--wait", action["disableWait"] != true),
            ("--wait-for-jobs", action["disableWaitForJobs"] != true),
            ("--take-ownership", action["disableTakeOwnership"] != true),
        ];
        helm.args(flags.into_iter().filter(|it| it.1).map(|it| it.0));
        for (number, text) in values.iter().enumerate() {
            let file = repository.outside(&format!("{key}-{number}.yaml"));
            std::fs::write(&file, text).unwrap();
            helm.arg("--values").arg(file);
        }
        Run::of(&mut helm).ok();
    }
}

/// It fails on a field that the CRD lacks.
fn apply<'a>(cluster: &Cluster, objects: impl Iterator<Item = &'a Value>) {
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects) });
    cluster.send("apply --server-side --force-conflicts --validate=strict", &list.to_string()).ok();
}

fn uninstall(cluster: &Cluster, Snapshot { target: [name, namespace, _], .. }: &Snapshot) {
    Run::of(cluster.program("helm").args(["uninstall", name, "-n", namespace])).ok();
}

/// As helm-controller does when a release moves: an object that names no namespace is deleted in the new one.
fn uninstall_in(cluster: &Cluster, Snapshot { target: [name, old, _], .. }: &Snapshot, new: &str) {
    let manifest = Run::of(cluster.program("helm").args(["get", "manifest", name, "-n", old])).ok();
    for object in documents(&manifest.stdout) {
        let metadata = &object["metadata"];
        if metadata["annotations"]["helm.sh/resource-policy"] != "keep" {
            let namespace = metadata["namespace"].as_str().unwrap_or(new);
            cluster
                .send(&format!("delete --ignore-not-found -n {namespace}"), &object.to_string())
                .ok();
        }
    }
    cluster.kubectl(&format!("delete secret -n {old} --selector owner=helm,name={name}")).ok();
}
