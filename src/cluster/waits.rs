//! Says what a release waits for while Helm works on it.

use k8s_openapi::api::core::v1::{Event, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube_client::Api;
use kube_client::api::{DynamicObject, ListParams, ObjectMeta};
use kube_client::core::Selector;
use serde_json::Value;
use tierup_lang::Result;

use super::connection::Cluster;
use super::objects::owner_of;
use crate::deployment::HelmRelease;
use crate::facts::{Certainty, Facts, Object, Resource};
use crate::kube::ObjectId;

/// More would cost requests, and tell little more.
const MOST_REASONS: usize = 3;
/// The field manager that fills in the rules of aggregated ClusterRoles.
const AGGREGATOR: &str = "clusterrole-aggregation-controller";
const MOUNTED_KINDS: [&str; 4] = ["Secret", "ConfigMap", "PersistentVolumeClaim", "ServiceAccount"];

/// Shows what is waited for, and sleeps a little. It fails once the wait is to end.
pub type Pause<'a> = dyn FnMut(Vec<String>) -> Result<()> + 'a;

/// Looks at the objects of one revision, again and again.
pub struct Watch<'a> {
    cluster: &'a Cluster,
    release: &'a HelmRelease,
    revision: u32,
    /// `None` until Helm has stored the revision.
    facts: Option<Facts>,
    /// By position among the facts, whether an object needs no further look.
    is_done: Vec<bool>,
}

/// How far an object is.
#[derive(Debug, PartialEq)]
pub(super) enum Progress {
    Ready,
    /// With what its own status tells.
    Waiting(String),
    Failed(String),
}

impl<'a> Watch<'a> {
    pub fn new(cluster: &'a Cluster, release: &'a HelmRelease, revision: u32) -> Self {
        Self { cluster, release, revision, facts: None, is_done: Vec::new() }
    }

    /// Why its objects are not ready, such as `pod web: Secret db not found`.
    pub fn unready(&mut self) -> Result<Vec<String>> {
        let (cluster, home) = (self.cluster, &*self.release.namespace);
        self.reasons(|object| {
            let is_awaited =
                object.readiness.as_ref().is_some_and(|it| it.awaited > Certainty::Never);
            if !is_awaited && !object.id().is_custom() {
                return Ok(Look::Done);
            }
            let Some(live) = cluster.get(object.id(), home)? else { return Ok(Look::Later) };
            Ok(match cluster.obstacle(object, &live)? {
                Some(reason) => Look::Waits(reason),
                // Helm may not have come to it yet.
                None => Look::Later,
            })
        })
    }

    /// Why its objects are not gone. It deletes a ClusterRole that has come back by accident.
    pub fn undeleted(&mut self) -> Result<Vec<String>> {
        let (cluster, home) = (self.cluster, &*self.release.namespace);
        self.reasons(|object| {
            let Some(live) = cluster.get(object.id(), home)? else {
                return Ok(if object.hook.is_some() { Look::Later } else { Look::Done });
            };
            let reason = match object.hook {
                Some(_) => cluster.obstacle(object, &live)?,
                None if object.resource_policy.at_uninstall => return Ok(Look::Done),
                None if is_aggregation_leftover(&live.metadata) => {
                    return cluster.delete(object.id(), home).map(|()| Look::Later);
                }
                None => deletion_obstacle(&object.api.kind, &live.metadata).or_else(|| {
                    let is_back = owner_of(&live.metadata).is_none();
                    is_back.then(|| {
                        format!(
                            "{} {}: something has created it again",
                            object.api.kind, object.name
                        )
                    })
                }),
            };
            Ok(reason.map_or(Look::Later, Look::Waits))
        })
    }

    fn reasons(&mut self, look: impl Fn(&Object) -> Result<Look>) -> Result<Vec<String>> {
        if self.facts.is_none() {
            self.facts =
                self.cluster.stored_revision(self.release, self.revision)?.map(|it| it.facts);
        }
        let objects = self.facts.as_ref().map_or(&[][..], |facts| &facts.objects);
        self.is_done.resize(objects.len(), false);
        let mut reasons = Vec::new();
        for (object, is_done) in objects.iter().zip(&mut self.is_done) {
            if *is_done || object.name.is_empty() || reasons.len() == MOST_REASONS {
                continue;
            }
            match look(object)? {
                Look::Done => *is_done = true,
                Look::Later => {}
                Look::Waits(reason) => reasons.push(reason),
            }
        }
        Ok(reasons)
    }
}

/// While Helm deletes an aggregated ClusterRole and its parts, Kubernetes may write the role's
/// rules once more, which creates it anew. Helm would wait for it until its timeout.
fn is_aggregation_leftover(metadata: &ObjectMeta) -> bool {
    matches!(metadata.managed_fields.as_deref(), Some([only]) if only.manager.as_deref() == Some(AGGREGATOR))
}

/// What one look at an object gives.
enum Look {
    Done,
    Later,
    Waits(String),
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
