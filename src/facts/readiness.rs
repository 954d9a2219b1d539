//! What one object needs in order to become ready, and what comes to exist through it.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use tierup_lang::{Api, Role, Value};

use super::mentions::{self, Hashed};
use super::operators::TABLE;
use super::pods::{MutationRequests, Pods, Workload, command_words};
use super::references;
use super::resource::{Certainty, Evidence, Requirement, Resource};
use crate::kube::{self, Data};

const DEFAULT_CLASS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Readiness {
    /// Whether Helm waits for it, where it is no hook and its release has `wait`.
    pub awaited: Certainty,
    pub requires: Vec<Requirement>,
    /// What it brings besides itself, once its own requirements are met.
    pub makes: Vec<(Resource, Evidence)>,
    /// For a kind that the table lacks: the names of Secrets that it may make, or how they begin.
    pub may_make: Vec<Hashed>,
    pub pods: Option<Pods>,
    /// Those of its pods, or of all the pods in it if it is a Namespace.
    pub mutation_requests: MutationRequests,
    /// It is a StorageClass that binds a claim only once a pod mounts it.
    pub waits_for_consumer: bool,
}

impl Readiness {
    /// `None` for an object that is ready once it exists, and brings nothing else.
    pub fn of(api: &Api, object: &Value, data: Option<Data>) -> Option<Self> {
        let mut readiness = match Workload::of(api, object) {
            Some(workload) => Self::of_workload(&workload, &object["spec"]),
            None if kube::lookup(&api.group, &api.kind).is_some() => Self::of_builtin(api, object),
            None => Self::of_custom(api, object, data),
        };
        readiness.add_known(api, object);
        let Self { requires, makes, mutation_requests, .. } = &mut readiness;
        requires.retain(|required| makes.iter().all(|(made, _)| *made != required.resource));
        requires.sort_by_key(|it| Reverse((it.is_expected, it.certainty)));
        requires.sort_by(|one, other| one.resource.cmp(&other.resource));
        requires.dedup_by(|next, surest| next.resource == surest.resource);
        let is_plain = requires.is_empty()
            && makes.is_empty()
            && *mutation_requests == MutationRequests::default();
        (!is_plain || readiness.pods.is_some()).then_some(readiness)
    }

    fn of_workload(workload: &Workload, spec: &Value) -> Self {
        let mut requires = references::within(&workload.template["spec"]);
        requires.extend(spec["volumeClaimTemplates"].items().iter().flat_map(references::of_claim));
        if !workload.runs_without_network() {
            // The cluster may have a network already.
            requires.push(Resource::Role(Role::Network).required(Certainty::Likely));
        }
        let is_known = |domain: &&str| {
            TABLE.images.iter().flat_map(|row| &row.labels_nodes).any(|it| it == domain)
        };
        let domains =
            workload.node_labels().into_iter().filter_map(|label| Some(label.split_once('/')?.0));
        // The nodes may have the label already, and a DaemonSet with no node is ready.
        let certainty = if workload.awaited == Certainty::Certain {
            Certainty::Likely
        } else {
            Certainty::Possible
        };
        requires.extend(
            domains.filter(is_known).map(|it| Resource::NodeLabels(it.into()).required(certainty)),
        );
        let made = workload.containers().flat_map(|container| {
            let command = Vec::from_iter(command_words(container)).join(" ");
            TABLE.made_by(container["image"].as_str().unwrap_or_default(), &command)
        });
        Self {
            awaited: workload.awaited,
            requires,
            makes: made.map(|made| (made, Evidence::Inferred)).collect(),
            pods: Some(workload.pods()),
            mutation_requests: MutationRequests::of(&workload.template["metadata"]),
            ..Self::default()
        }
    }

    fn of_builtin(api: &Api, object: &Value) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let awaited = |requires| Self { awaited: Certainty::Certain, requires, ..Self::default() };
        let driver = |name: &Value| {
            Vec::from_iter(
                name.as_str().map(|it| Resource::Driver(it.into()).required(Certainty::Certain)),
            )
        };
        match api.kind.as_str() {
            "PersistentVolumeClaim" => {
                let mut requires = references::of_claim(object);
                if requires.iter().any(|storage| storage.resource.is_class()) {
                    let claim = metadata["name"].as_str().unwrap_or_default();
                    requires.push(Resource::Consumer(claim.into()).required(Certainty::Certain));
                }
                awaited(requires)
            }
            "Service"
                if spec["type"].as_str() == Some("LoadBalancer")
                    && spec["externalIPs"].items().is_empty() =>
            {
                // Only Helm 3 waits for the address, and the cluster may have a load balancer.
                awaited(vec![Resource::Role(Role::LoadBalancer).required(Certainty::Likely)])
            }
            "PersistentVolume" => {
                let class = spec["storageClassName"].as_str().unwrap_or_default();
                let makes = vec![(Resource::Volumes(class.into()), Evidence::Known)];
                Self { requires: driver(&spec["csi"]["driver"]), makes, ..Self::default() }
            }
            // Its pods get its `imagePullSecrets`.
            "ServiceAccount" => {
                let secrets =
                    Value::map([("imagePullSecrets", object["imagePullSecrets"].clone())]);
                Self { requires: references::within(&secrets), ..Self::default() }
            }
            // A token is deleted if its account does not exist.
            "Secret" => {
                let account =
                    metadata["annotations"]["kubernetes.io/service-account.name"].as_str();
                let account = account.and_then(|it| Resource::object("ServiceAccount", None, it));
                let requires = Vec::from_iter(account.map(|it| it.required(Certainty::Certain)));
                Self { awaited: Certainty::Possible, requires, ..Self::default() }
            }
            "StorageClass" => {
                let is_default = DEFAULT_CLASS
                    .iter()
                    .any(|key| metadata["annotations"][key].as_str() == Some("true"));
                let default = (Resource::Role(Role::DefaultStorage), Evidence::Known);
                Self {
                    requires: [
                        driver(&object["provisioner"]),
                        references::of_class(&object["parameters"]),
                    ]
                    .concat(),
                    makes: Vec::from_iter(is_default.then_some(default)),
                    waits_for_consumer: object["volumeBindingMode"].as_str()
                        == Some("WaitForFirstConsumer"),
                    ..Self::default()
                }
            }
            "Namespace" => {
                Self { mutation_requests: MutationRequests::of(metadata), ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    /// Its references are read by their shape, so none is certain.
    fn of_custom(api: &Api, object: &Value, data: Option<Data>) -> Self {
        let spec = &object["spec"];
        let mut requires = references::within(spec);
        let names_class = requires.iter().any(|required| required.resource.is_a("StorageClass"));
        if !names_class && data.is_some() && kube::requests_storage(spec) {
            requires.extend(references::of_claim(&Value::Null));
        }
        requires.iter_mut().for_each(|it| it.certainty = it.certainty.min(Certainty::Likely));
        requires.push(Resource::Operator(api.group.clone()).required(Certainty::Certain));
        let mut may_make = mentions::secrets(spec);
        // Operators name what they make after its object.
        let name = object["metadata"]["name"].as_str().filter(|_| !TABLE.has_group(&api.group));
        may_make.extend(name.map(Hashed::of));
        Self { awaited: Certainty::Possible, requires, may_make, ..Self::default() }
    }

    /// Adds what the table of operators says.
    fn add_known(&mut self, api: &Api, object: &Value) {
        for row in TABLE.rows_for(api, object) {
            self.may_make.clear();
            let made = row.makes.iter().flat_map(|name| name.expand(object));
            let roles = row.roles.iter().copied().map(Resource::Role);
            self.makes.extend(made.chain(roles).map(|made| (made, Evidence::Known)));
            let expected = row.expects.iter().flat_map(|name| name.expand(object));
            self.requires.extend(expected.map(Resource::expected));
            let operator = row.operator.clone().map(Resource::Operator);
            self.requires.extend(operator.map(|operator| operator.required(Certainty::Certain)));
            if row.has_ready_condition {
                // An object with no status yet counts as ready, so this is a race.
                self.awaited = Certainty::Likely;
            }
        }
    }
}
