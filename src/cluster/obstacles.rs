//! What keeps one live object from becoming ready, or from going.

use k8s_openapi::api::core::v1::{Event, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube_client::Api;
use kube_client::api::{DynamicObject, ListParams, ObjectMeta};
use kube_client::core::Selector;
use serde_json::Value;
use tierup_lang::Result;

use super::connection::Cluster;
use crate::facts::{Certainty, Object, Resource};
use crate::kube::ObjectId;

const MOUNTED_KINDS: [&str; 4] = ["Secret", "ConfigMap", "PersistentVolumeClaim", "ServiceAccount"];

/// How far an object is.
#[derive(Debug, PartialEq)]
pub(super) enum Progress {
    Ready,
    /// With what its own status tells.
    Waiting(String),
    Failed(String),
}

impl Cluster {
    /// What keeps an object from being ready: the first of a missing object that its pods mount,
    /// the state of a pod, a warning about it, and its own status.
    pub(super) fn obstacle(&self, object: &Object, live: &DynamicObject) -> Result<Option<String>> {
        let (kind, name) = (&object.api.kind, &object.name);
        let status = match progress(kind, live) {
            Progress::Ready => return Ok(None),
            Progress::Failed(why) => return Ok(Some(format!("{kind} {name}: {why}"))),
            Progress::Waiting(status) => status,
        };
        let namespace = live.metadata.namespace.as_deref().unwrap_or_default();
        if object.pods().is_some() {
            if let Some(missing) = self.missing_mount(object, namespace)? {
                return Ok(Some(format!("pod {name}: {missing} not found")));
            }
            if let Some(trouble) = self.pod_trouble(live, namespace)? {
                return Ok(Some(trouble));
            }
        }
        let warning = if object.id().is_custom() { None } else { self.warning(&live.metadata)? };
        Ok(Some(format!("{kind} {name}: {}", warning.unwrap_or(status))))
    }

    fn missing_mount(&self, object: &Object, namespace: &str) -> Result<Option<String>> {
        let required = object.requirements().iter().filter(|it| it.certainty == Certainty::Certain);
        let ids = Vec::from_iter(required.filter_map(|requirement| {
            match &requirement.resource {
                Resource::Object(it) if MOUNTED_KINDS.contains(&&*it.kind) => Some(
                    ObjectId {
                        kind: &*it.kind,
                        group: "",
                        namespace: Some(namespace),
                        name: &it.name,
                    }
                    .owned(),
                ),
                _ => None,
            }
        }));
        let missing = ids.iter().zip(self.observe(&ids)?).find(|(_, found)| found.is_none());
        Ok(missing.map(|(id, _)| format!("{} {}", id.kind, id.name)))
    }

    /// Why one of a workload's pods does not run.
    fn pod_trouble(&self, workload: &DynamicObject, namespace: &str) -> Result<Option<String>> {
        let labels =
            serde_json::from_value::<LabelSelector>(workload.data["spec"]["selector"].clone());
        let wanted = match labels.ok().and_then(|labels| Selector::try_from(labels).ok()) {
            Some(selector) => ListParams::default().labels_from(&selector),
            None => ListParams::default().fields(&format!(
                "metadata.name={}",
                workload.metadata.name.as_deref().unwrap_or_default()
            )),
        };
        let pods =
            self.send(Api::<Pod>::namespaced(self.client.clone(), namespace).list(&wanted))?;
        let is_unready = |pod: &&Pod| {
            let mut conditions = pod.status.iter().flat_map(|it| it.conditions.iter().flatten());
            !conditions.any(|it| it.type_ == "Ready" && it.status == "True")
        };
        let Some(pod) =
            pods.iter().filter(|it| it.metadata.deletion_timestamp.is_none()).find(is_unready)
        else {
            return Ok(None);
        };
        let trouble =
            stated_trouble(pod).map_or_else(|| self.warning(&pod.metadata), |it| Ok(Some(it)))?;
        Ok(trouble
            .map(|it| format!("pod {}: {it}", pod.metadata.name.as_deref().unwrap_or_default())))
    }

    /// The latest warning event about an object.
    fn warning(&self, object: &ObjectMeta) -> Result<Option<String>> {
        let (Some(namespace), Some(uid)) = (&object.namespace, &object.uid) else {
            return Ok(None);
        };
        let about = ListParams::default().fields(&format!("type=Warning,involvedObject.uid={uid}"));
        let events =
            self.send(Api::<Event>::namespaced(self.client.clone(), namespace).list(&about))?;
        Ok(events.into_iter().max_by_key(|it| it.last_timestamp.clone()).and_then(|it| it.message))
    }
}

/// What a pod's own status holds against it.
fn stated_trouble(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref()?;
    let containers =
        status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let waits = containers.filter_map(|container| container.state.as_ref()?.waiting.as_ref());
    let mut explained =
        waits.filter_map(|it| Some(format!("{}: {}", it.reason.as_ref()?, it.message.as_ref()?)));
    let conditions = status.conditions.iter().flatten();
    let mut unscheduled =
        conditions.filter(|it| it.type_ == "PodScheduled" && it.status == "False");
    explained.next().or_else(|| unscheduled.next()?.message.clone())
}

pub(super) fn progress(kind: &str, live: &DynamicObject) -> Progress {
    let (spec, status) = (&live.data["spec"], &live.data["status"]);
    let condition = |name: &str, holds: &str| {
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        let found = conditions.find(|it| it["type"] == name && it["status"] == holds)?;
        let words = [&found["message"], &found["reason"]].into_iter().filter_map(Value::as_str);
        Some(words.chain(["no reason is given"]).find(|it| !it.is_empty())?.to_string())
    };
    let unless = |is_ready: bool, why: &str| {
        if is_ready { Progress::Ready } else { Progress::Waiting(why.into()) }
    };
    let pods = |wanted: &Value, counts: &[&str]| {
        let wanted = wanted.as_u64().unwrap_or(1);
        let ready =
            counts.iter().map(|count| status[count].as_u64().unwrap_or(0)).min().unwrap_or(0);
        let is_old_left = status["replicas"].as_u64().is_some_and(|all| all > wanted);
        let why = condition("ReplicaFailure", "True").unwrap_or_else(|| match is_old_left {
            true => "its new pods are not ready".into(),
            false => format!("{ready} of {wanted} pods are ready"),
        });
        unless(ready >= wanted && !is_old_left, &why)
    };
    match kind {
        "Deployment" => pods(&spec["replicas"], &["availableReplicas", "updatedReplicas"]),
        "StatefulSet" | "ReplicaSet" => pods(&spec["replicas"], &["readyReplicas"]),
        "DaemonSet" => {
            pods(&status["desiredNumberScheduled"], &["numberReady", "updatedNumberScheduled"])
        }
        "Job" => condition("Failed", "True").map_or_else(
            || unless(condition("Complete", "True").is_some(), "not complete"),
            Progress::Failed,
        ),
        "Pod" if status["phase"] == "Failed" => Progress::Failed("it failed".into()),
        "Pod" => unless(
            status["phase"] == "Succeeded" || condition("Ready", "True").is_some(),
            "not ready",
        ),
        "PersistentVolumeClaim" => unless(status["phase"] == "Bound", "not bound"),
        "Service" if spec["type"] == "LoadBalancer" => unless(
            !status["loadBalancer"]["ingress"][0].is_null(),
            "no load balancer has given it an address",
        ),
        _ => condition("Ready", "False").map_or(Progress::Ready, Progress::Waiting),
    }
}

/// For an object that is being deleted, what holds it.
pub(super) fn deletion_obstacle(kind: &str, object: &ObjectMeta) -> Option<String> {
    object.deletion_timestamp.as_ref()?;
    let name = object.name.as_deref().unwrap_or_default();
    Some(match object.finalizers.as_deref().unwrap_or_default() {
        [] => format!("{kind} {name}: terminating"),
        finalizers => format!("{kind} {name}: finalizer {}", finalizers.join(", ")),
    })
}
