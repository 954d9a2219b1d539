//! What a release does once its pods run, and whom they talk to.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tierup_lang::{Api, Role, Value};

use super::mentions::{self, Hashed, Host};
use super::operators::TABLE;
use super::pods::{Lifetime, Workload};
use super::resource::{Evidence, Resource};
use super::webhook::strings;
use crate::kube::{self, CRD};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    pub has_lasting_pods: bool,
    /// It counts only where the release has lasting pods.
    pub supplies: BTreeSet<(Resource, Evidence)>,
    /// Words in its pods' commands that may name a storage driver.
    pub driver_names: BTreeSet<Hashed>,
    /// The group and resource of each custom kind that its roles may watch. A resource may be `*`.
    pub watches: BTreeSet<(String, String)>,
    pub hosts: BTreeSet<(Host, Caller)>,
}

/// What names a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Caller {
    /// It may become ready without an answer.
    Server,
    InitContainer,
    /// The Job or hook at this position among the release's objects.
    Job(usize),
}

impl Activity {
    pub(super) fn add(&mut self, api: &Api, object: &Value, is_hook: bool, position: usize) {
        let workload = Workload::of(api, object);
        let is_job = is_hook
            || workload.as_ref().is_some_and(|it| matches!(it.lifetime, Lifetime::Job { .. }));
        match (api.group.as_str(), api.kind.as_str()) {
            ("rbac.authorization.k8s.io", _) => return self.add_role(object),
            ("admissionregistration.k8s.io", _) | (_, CRD) => return,
            ("storage.k8s.io", "CSIDriver") => {
                let name = object["metadata"]["name"].as_str().unwrap_or_default();
                self.supplies.insert((Resource::Driver(name.into()), Evidence::Known));
            }
            _ => {}
        }
        let caller = if is_job { Caller::Job(position) } else { Caller::Server };
        let is_secret = api.group.is_empty() && api.kind == "Secret";
        for (part, value) in object.entries().filter(|(part, _)| &***part != "metadata") {
            let is_base64 = is_secret && &**part == "data";
            self.add_hosts(object, mentions::hosts(part, value, is_base64), caller);
        }
        if let Some(workload) = workload.filter(|it| it.lifetime == Lifetime::Lasting && !is_job) {
            let first = &workload.template["spec"]["initContainers"];
            self.add_hosts(object, mentions::hosts("", first, false), Caller::InitContainer);
            self.add_workload(&workload);
        }
    }

    fn add_hosts(&mut self, object: &Value, hosts: Vec<Host>, caller: Caller) {
        let home =
            object["metadata"]["namespace"].as_str().filter(|it| !it.is_empty()).map(Hashed::of);
        let placed = hosts.into_iter().map(|it| Host { namespace: it.namespace.or(home), ..it });
        self.hosts.extend(placed.map(|host| (host, caller)));
    }

    fn add_workload(&mut self, workload: &Workload) {
        self.has_lasting_pods = true;
        self.driver_names.extend(workload.containers().flat_map(mentions::drivers));
        let images = workload.containers().filter_map(|container| container["image"].as_str());
        let rows = Vec::from_iter(images.flat_map(|image| TABLE.rows_of_image(image)));
        for row in &rows {
            let operators = row.operates.iter().cloned().map(Resource::Operator);
            let drivers = row.drivers.iter().cloned().map(Resource::Driver);
            let labels = row.labels_nodes.iter().cloned().map(Resource::NodeLabels);
            let roles = row.roles.iter().copied().map(Resource::Role).chain(labels);
            let known = operators
                .chain(drivers)
                .chain(roles)
                .chain(row.makes.iter().cloned().map(Resource::Object));
            self.supplies.extend(known.map(|resource| (resource, Evidence::Known)));
        }
        if workload.configures_network() && !rows.iter().any(|row| row.is_chained_cni) {
            self.supplies.insert((Resource::Role(Role::Network), Evidence::Inferred));
        }
    }

    fn add_role(&mut self, role: &Value) {
        // Such a role adds to those of people, such as `view`.
        if role["metadata"]["labels"]
            .entries()
            .any(|(key, _)| key.starts_with("rbac.authorization.k8s.io/aggregate-to-"))
        {
            return;
        }
        for rule in role["rules"].items() {
            let allows = |verbs: &[&str]| {
                strings(&rule["verbs"]).iter().any(|it| it == "*" || verbs.contains(&&**it))
            };
            let groups = strings(&rule["apiGroups"]).into_iter();
            for group in groups.filter(|group| group != "*" && !kube::is_builtin_group(group)) {
                for resource in strings(&rule["resources"]) {
                    if resource.ends_with("/status") && allows(&["patch", "update"]) {
                        self.supplies
                            .insert((Resource::Operator(group.clone()), Evidence::Inferred));
                    } else if !resource.contains('/') && allows(&["watch"]) {
                        self.watches.insert((group.clone(), resource));
                    }
                }
            }
        }
    }
}
