//! Mutations of valid objects, with tierup's verdict beside that of a server-side dry run.
//!
//! `TIERUP_TEST_OBJECTS=FILE` takes the objects and CRDs of that file, and `TIERUP_TEST_SEEDS=0..N`
//! that many of the shuffled mutations.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use proptest::prelude::*;
use serde_json::{Value, json};
use tierup::kube;
use tierup_lang::{Api, yaml};

use crate::support::{Cluster, Helm, Workspace, seeded, seeds};

struct Mutant {
    object: Value,
    /// The JSON pointer of what was changed.
    pointer: String,
    how: &'static str,
}

/// The pointer of every value under this one.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(map) => {
            map.iter().map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it)).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, it)| (index.to_string(), it)).collect()
        }
        _ => Vec::new(),
    };
    let with_own = |(step, value): (String, &Value)| {
        let pointer = format!("{at}/{step}");
        [vec![pointer.clone()], pointers(value, &pointer)].concat()
    };
    inner.into_iter().flat_map(with_own).collect()
}

const MUTATIONS: [&str; 13] = [
    "removed",
    "null",
    "misspelt",
    "key with a space",
    "text",
    "empty",
    "number",
    "negative",
    "huge",
    "fraction",
    "list",
    "map",
    "repeated",
];

/// `None` where the mutation makes no sense for the value.
fn mutate(object: &Value, pointer: &str, how: &str) -> Option<Value> {
    let (mut object, old) = (object.clone(), object.pointer(pointer)?.clone());
    let (parent, key) = pointer.rsplit_once('/')?;
    let key = key.replace("~1", "/").replace("~0", "~");
    // Without these an object has no identity, which is refused before any check.
    if ["/apiVersion", "/kind", "/metadata", "/metadata/namespace"].contains(&pointer)
        || (pointer == "/metadata/name" && how != "text")
    {
        return None;
    }
    let new = match (how, &old) {
        ("removed" | "misspelt" | "key with a space", _) => {
            let map = object.pointer_mut(parent)?.as_object_mut()?;
            map.remove(&key);
            let suffix = if how == "misspelt" { "x" } else { " x" };
            map.extend((how != "removed").then(|| (format!("{key}{suffix}"), old)));
            return Some(object);
        }
        ("null", _) => Value::Null,
        ("text", _) => json!("Not valid!"),
        ("empty", Value::String(_)) => json!(""),
        ("empty", Value::Array(_)) => json!([]),
        ("empty", Value::Object(_)) => json!({}),
        ("empty", Value::Number(_)) => json!(0),
        ("number", _) if !old.is_number() => json!(7),
        ("negative", Value::Number(_)) => json!(-1),
        ("huge", Value::Number(_)) => json!(1u64 << 40),
        ("fraction", Value::Number(_)) => json!(1.5),
        ("list", Value::Object(_) | Value::String(_)) => json!([old]),
        ("map", Value::Array(_) | Value::Bool(_)) => json!({"a": old}),
        ("repeated", Value::Array(items)) => {
            json!(items.iter().chain(items.first()).collect::<Vec<_>>())
        }
        _ => return None,
    };
    *object.pointer_mut(pointer)? = new;
    Some(object)
}

/// The API server, through `kubectl proxy`.
struct Server {
    proxy: Child,
    address: String,
    crds: Vec<Value>,
}

impl Server {
    fn start(cluster: &Cluster, crds: Vec<Value>) -> Self {
        cluster
            .send("create", &json!({"apiVersion": "v1", "kind": "List", "items": crds}).to_string())
            .ok();
        cluster.kubectl("wait --for condition=Established crd --all").ok();
        let mut proxy = cluster
            .program("kubectl")
            .args(["proxy", "--port=0"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(proxy.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { proxy, address: line.rsplit(' ').next().unwrap().into(), crds }
    }

    /// Sends the object as this Helm does. Returns the refusal, if there is one.
    fn dry_run(&self, object: &Value, helm: Helm) -> Option<Value> {
        let api =
            Api::new(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
        let crd = self
            .crds
            .iter()
            .map(|it| &it["spec"])
            .find(|it| it["group"] == *api.group && it["names"]["kind"] == *api.kind);
        let (resource, is_namespaced) = match crd {
            Some(crd) => {
                (crd["names"]["plural"].as_str().unwrap().into(), crd["scope"] == "Namespaced")
            }
            None => (
                kube::likely_resource(&api),
                kube::lookup(&api.group, &api.kind).unwrap().namespaced,
            ),
        };
        let (prefix, namespace) = (
            if api.group.is_empty() { "api" } else { "apis" },
            if is_namespaced { "/namespaces/default" } else { "" },
        );
        let (path, name) = (
            format!("/{prefix}/{}{namespace}/{resource}", api.api_version()),
            object["metadata"]["name"].as_str().unwrap(),
        );
        let (request, content) = match helm {
            Helm::V3 => (format!("POST {path}?dryRun=All"), "json"),
            Helm::V4 => (
                format!(
                    "PATCH {path}/{}?dryRun=All&fieldManager=helm&fieldValidation=Strict",
                    name.replace(' ', "%20")
                ),
                "apply-patch+yaml",
            ),
        };
        let (body, mut stream, mut answer) =
            (object.to_string(), TcpStream::connect(&self.address).unwrap(), String::new());
        let head = format!(
            "{request} HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/{content}\r\nContent-Length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let answer: Value = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap();
        (answer["kind"] == "Status").then_some(answer)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.proxy.kill(), self.proxy.wait());
    }
}

/// For a custom object, every refusal is by its schema. For a built-in one, those are: a failure to
/// decode it, and a changed field that is required or not among its choices.
fn is_by_schema(mutant: &Mutant, refusal: &Value, is_custom: bool) -> bool {
    let field = mutant.pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap();
    let mut causes = refusal["details"]["causes"].as_array().into_iter().flatten();
    let is_about_field = |cause: &Value| {
        ["FieldValueRequired", "FieldValueNotSupported"].iter().any(|it| cause["reason"] == *it)
            && cause["field"].as_str().is_some_and(|it| it.ends_with(field))
    };
    is_custom || refusal["code"] == 400 || refusal["code"] == 500 || causes.any(is_about_field)
}

/// The numbers of the mutants for which `tierup plan` gives an error.
fn refused_by_tierup(mutants: &[Mutant], crds: &[Value], helm: Helm) -> BTreeSet<usize> {
    let workspace = Workspace::with(helm);
    workspace.write(
        "crds.yaml",
        String::from_iter(
            crds.iter().map(|crd| format!("---\n{}", yaml::write(&crd.clone().into()))),
        ),
    );
    for (number, mutant) in mutants.iter().enumerate() {
        workspace
            .write(&format!("mutants/{number}.yaml"), yaml::write(&mutant.object.clone().into()));
    }
    workspace.recipe("release crds { manifests = [\"crds.yaml\"] }\nrelease all { manifests = [\"mutants/*.yaml\"], wait = false }");
    let said = workspace.run("plan").exits(1).stderr.replace("\nwarning: ", "\nerror: WARNING");
    let errors = format!("\n{said}")
        .split("\nerror: ")
        .filter(|it| !it.starts_with("WARNING"))
        .map(String::from)
        .collect::<Vec<_>>();
    errors
        .iter()
        .filter_map(|error| error.split_once("mutants/")?.1.split_once('.')?.0.parse().ok())
        .collect()
}

/// Leaves out CEL rules, which tierup does not check.
fn without_rules(value: &mut Value) {
    value.as_object_mut().into_iter().for_each(|map| _ = map.remove("x-kubernetes-validations"));
    match value {
        Value::Object(map) => map.values_mut().for_each(without_rules),
        Value::Array(items) => items.iter_mut().for_each(without_rules),
        _ => {}
    }
}

#[test]
fn it_refuses_nothing_that_the_server_takes_and_nearly_all_that_its_schemas_refuse() {
    let given = std::env::var("TIERUP_TEST_OBJECTS")
        .ok()
        .map(|path| std::fs::read_to_string(path).unwrap());
    let documents =
        yaml::read_documents(given.as_deref().unwrap_or(include_str!("objects.yaml"))).unwrap();
    let (mut crds, objects): (Vec<_>, Vec<_>) =
        documents.iter().map(|it| json!(it)).partition(|it| it["kind"] == kube::CRD);
    crds.iter_mut().for_each(without_rules);
    let cluster = Cluster::start(Helm::V4);
    let server = Server::start(&cluster, crds);

    let places = objects
        .iter()
        .enumerate()
        .flat_map(|(at, object)| pointers(object, "").into_iter().map(move |it| (at, it)));
    let all = Vec::from_iter(
        places.flat_map(|(at, pointer)| MUTATIONS.map(|how| (at, pointer.clone(), how))),
    );
    let shuffled = seeded(Just(all).prop_shuffle(), 1).remove(0).into_iter().enumerate();
    let mutants = shuffled.filter_map(|(number, (at, pointer, how))| {
        let mut object = mutate(&objects[at], &pointer, how)?;
        object["metadata"]["name"] = json!(format!(
            "m{number}{}",
            object["metadata"]["name"]
                .as_str()?
                .get(..3)
                .unwrap_or("")
                .trim_end_matches(['-', '.'])
        ));
        Some(Mutant { object, pointer, how })
    });
    let range = seeds(0..5000);
    let mutants = Vec::from_iter(mutants.skip(range.start).take(range.len()));

    let mut wrong = Vec::new();
    for helm in Helm::BOTH {
        let ours = refused_by_tierup(&mutants, &server.crds, helm);
        // Refused and found: by schemas, and at all.
        let (mut by_schema, mut at_all) = ([0; 2], [0; 2]);
        for (number, mutant) in mutants.iter().enumerate() {
            let (is_found, title) = (
                ours.contains(&number),
                format!("{helm:?}: {} {} {}", mutant.object["kind"], mutant.pointer, mutant.how),
            );
            let Some(refusal) = server.dry_run(&mutant.object, helm) else {
                wrong.extend(is_found.then_some(title));
                continue;
            };
            at_all = [at_all[0] + 1, at_all[1] + usize::from(is_found)];
            if is_by_schema(
                mutant,
                &refusal,
                server.crds.iter().any(|it| it["spec"]["names"]["kind"] == mutant.object["kind"]),
            ) {
                by_schema = [by_schema[0] + 1, by_schema[1] + usize::from(is_found)];
                (!is_found).then(|| println!("missed on {title}: {}", refusal["message"]));
            }
        }
        println!(
            "{helm:?}: {} mutants; refused and found: {by_schema:?} by schemas, {at_all:?} at all",
            mutants.len()
        );
        wrong.extend(
            (by_schema[0] == 0 || by_schema[1] * 100 < by_schema[0] * 95)
                .then(|| format!("{helm:?} finds too few")),
        );
    }
    assert!(wrong.is_empty(), "the server takes:\n{}", wrong.join("\n"));
}
