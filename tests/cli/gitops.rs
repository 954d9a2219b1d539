//! Bundles for Flux and for Argo CD, under a stand-in for each controller.

mod argocd;
mod builds;
mod changes;
mod flux;
mod refusals;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Cluster, Helm, Run, Workspace};
use argocd::ArgoCd;
use flux::Flux;

trait Controller: Default {
    /// The fields of a `bundle` block that have it read the folder `gitops`.
    const SETTINGS: &str;

    /// Brings the cluster to what the repository holds.
    fn reconcile(&mut self, cluster: &Cluster, repository: &Workspace);
}

fn documents(text: &str) -> Vec<Value> {
    tierup_lang::yaml::read_documents(text).unwrap().iter().map(|it| json!(it)).collect()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Builds the recipe for the controller, with no change to the recipe's own file.
#[track_caller]
fn build_for<C: Controller>(workspace: &Workspace, recipe: &str, options: &str) -> Run {
    workspace.write("gitops.tier", format!("import {recipe:?}\nbundle {{ {} }}\n", C::SETTINGS));
    workspace.run(&format!("build gitops.tier -o gitops {options}"))
}

/// Every object of the kinds that the recipe renders, with its content if the recipe renders it.
fn objects(cluster: &Cluster, rendered: &[Value]) -> BTreeMap<String, Value> {
    let kind = |it: &Value| {
        let group = text(&it["apiVersion"])
            .rsplit_once('/')
            .map_or(String::new(), |it| format!(".{}", it.0));
        format!("{}{group}", text(&it["kind"]))
    };
    let kinds = BTreeSet::from_iter(rendered.iter().map(kind).chain(["Namespace".into()]));
    let is_the_tools = |it: &&Value| {
        let metadata = it["metadata"].to_string();
        it["type"] == "helm.sh/release.v1"
            || ["flux-system", "fluxcd.io\"", "ownerReferences"]
                .iter()
                .any(|word| metadata.contains(word))
    };
    let entry = |it: &Value| {
        let (name, namespace) = (&it["metadata"]["name"], &it["metadata"]["namespace"]);
        let is_rendered = rendered
            .iter()
            .any(|other| other["kind"] == it["kind"] && other["metadata"]["name"] == *name);
        let mut content = it.as_object().unwrap().clone();
        content.retain(|key, _| {
            is_rendered && it["kind"] != "Secret" && !["metadata", "status"].contains(&&**key)
        });
        // What the cluster or an operator fills in.
        let chosen = r#""(clusterIP|clusterIPs|nodePort|volumeName|caBundle|[\w./-]*controller-uid)":("[^"]*"|\[[^]]*]|\d+)"#;
        let content = regex::Regex::new(chosen)
            .unwrap()
            .replace_all(&json!(content).to_string(), r#""$1":null"#)
            .into_owned();
        (format!("{} {namespace} {name}", it["kind"]), serde_json::from_str(&content).unwrap())
    };
    let listed = cluster.get(&format!("{} --all-namespaces", Vec::from_iter(kinds).join(",")));
    items(&listed["items"]).filter(|it| !is_the_tools(it)).map(entry).collect()
}

/// `by_helmfile` has the recipe installed. `node_args` say what its cluster lacks.
#[track_caller]
pub fn ends_the_same_under_each_controller(
    workspace: &Workspace,
    recipe: &str,
    by_helmfile: Cluster,
    node_args: &str,
) {
    fn check<C: Controller>(
        workspace: &Workspace,
        recipe: &str,
        node_args: &str,
        is_done: impl Fn(&Cluster, bool) -> bool,
    ) {
        build_for::<C>(workspace, recipe, "").ok();
        let cluster = Cluster::with_nodes(Helm::V4, node_args);
        C::default().reconcile(&cluster, workspace);
        let deadline = Instant::now() + Duration::from_secs(60);
        while !is_done(&cluster, Instant::now() > deadline) {
            std::thread::sleep(Duration::from_millis(300));
        }
    }
    let mut rendered = documents(&workspace.run(&format!("render {recipe}")).ok().stdout);
    rendered = rendered
        .iter()
        .flat_map(|it| it.get("items").map_or(vec![it], |list| items(list).collect()))
        .cloned()
        .collect();
    let (expected, is_ready) = (objects(&by_helmfile, &rendered), by_helmfile.stuck().is_empty());
    drop(by_helmfile);
    let is_done = |cluster: &Cluster, is_late: bool| {
        let (found, stuck) = (objects(cluster, &rendered), cluster.stuck());
        let differing =
            expected.keys().chain(found.keys()).filter(|key| found.get(*key) != expected.get(*key));
        let differing = BTreeSet::from_iter(
            differing
                .map(|key| format!("{key}: {:?}, not {:?}", found.get(key), expected.get(key))),
        );
        let is_done = differing.is_empty() && (stuck.is_empty() || !is_ready);
        assert!(is_done || !is_late, "{differing:#?}\nStill waiting:\n{stuck}");
        is_done
    };
    check::<Flux>(workspace, recipe, node_args, is_done);
    check::<ArgoCd>(workspace, recipe, node_args, is_done);
}
