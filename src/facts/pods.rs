//! The pods of a workload: how long they run, whether Helm waits for them, and what they ask for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tierup_lang::{Api, Value};

use super::labels::Labels;
use super::resource::Certainty;

/// Words in the domains of labels that belong to no injector.
const COMMON_DOMAINS: [&str; 4] = ["helm", "k8s", "kubernetes", "prometheus"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pods {
    pub lifetime: Lifetime,
    pub labels: Labels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifetime {
    Lasting,
    /// Those of a Job, which is deleted `ttl` seconds after it ends.
    Job {
        ttl: Option<i64>,
    },
    /// Those of a suspended Job, which never ends by itself.
    Suspended,
    /// An install starts none: they are a CronJob's, or there are no replicas.
    Later,
}

/// The mutations that the labels and annotations of a pod or a namespace ask for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutationRequests {
    /// The projects that their keys name, such as `linkerd` for `linkerd.io/inject`.
    pub projects: BTreeSet<String>,
    /// One of them has `inject` in its key.
    pub asks_for_injection: bool,
}

/// A built-in object that runs pods.
pub struct Workload<'a> {
    pub template: &'a Value,
    pub lifetime: Lifetime,
    /// Whether Helm waits for its pods, where it is no hook.
    pub awaited: Certainty,
}

impl<'a> Workload<'a> {
    pub fn of(api: &Api, object: &'a Value) -> Option<Self> {
        use Certainty::{Certain, Likely, Possible};
        let (spec, template) = (&object["spec"], &object["spec"]["template"]);
        let selects_nodes = || {
            template["spec"]["nodeSelector"].entries().any(|(key, _)| &**key != "kubernetes.io/os")
                || template["spec"]["affinity"].get("nodeAffinity").is_some()
        };
        let ttl =
            if let Value::Int(ttl) = spec["ttlSecondsAfterFinished"] { Some(ttl) } else { None };
        let (template, lifetime, awaited) = match (api.group.as_str(), api.kind.as_str()) {
            ("", "Pod") => (object, Lifetime::Lasting, Certain),
            ("batch", "CronJob") => {
                (&spec["jobTemplate"]["spec"]["template"], Lifetime::Later, Possible)
            }
            ("batch", "Job") if spec["suspend"] == true.into() => {
                (template, Lifetime::Suspended, Possible)
            }
            // Helm waits for a Job only where it is told to.
            ("batch", "Job") => (template, Lifetime::Job { ttl }, Likely),
            ("apps", "StatefulSet")
                if spec["updateStrategy"]["type"].as_str() == Some("OnDelete") =>
            {
                (template, Lifetime::Lasting, Possible)
            }
            // With no node to run on, it is ready at once.
            ("apps", "DaemonSet") if selects_nodes() => (template, Lifetime::Lasting, Likely),
            ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
            | ("", "ReplicationController") => match spec["replicas"] {
                Value::Int(0) => (template, Lifetime::Later, Possible),
                _ => (template, Lifetime::Lasting, Certain),
            },
            _ => return None,
        };
        Some(Self { template, lifetime, awaited })
    }

    pub fn pods(&self) -> Pods {
        Pods { lifetime: self.lifetime, labels: Labels::read(&self.template["metadata"]["labels"]) }
    }

    pub fn containers(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        let spec = &self.template["spec"];
        spec["initContainers"].items().iter().chain(spec["containers"].items())
    }

    /// A node without a network is not ready, so a pod must also tolerate that.
    pub fn runs_without_network(&self) -> bool {
        let tolerates = |toleration: &Value| {
            let [key, effect] =
                ["key", "effect"].map(|it| toleration[it].as_str().unwrap_or_default());
            ["", "node.kubernetes.io/not-ready"].contains(&key)
                && ["", "NoSchedule"].contains(&effect)
        };
        let spec = &self.template["spec"];
        spec["hostNetwork"] == true.into() && spec["tolerations"].items().iter().any(tolerates)
    }

    /// The labels that a node must have to run its pods.
    pub fn node_labels(&self) -> Vec<&'a str> {
        let spec = &self.template["spec"];
        let required =
            &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let tests = required["nodeSelectorTerms"]
            .items()
            .iter()
            .flat_map(|term| term["matchExpressions"].items());
        let present = tests
            .filter(|test| !matches!(test["operator"].as_str(), Some("NotIn" | "DoesNotExist")));
        let selected = spec["nodeSelector"].entries().map(|(key, _)| &**key);
        selected.chain(present.filter_map(|test| test["key"].as_str())).collect()
    }

    /// Whether it writes the nodes' CNI configuration, as a network's agent does.
    pub fn configures_network(&self) -> bool {
        let is_config = |volume: &Value| {
            let path = volume["hostPath"]["path"].as_str().unwrap_or_default();
            path.contains("cni/net.d") || path.trim_end_matches('/') == "/etc/cni"
        };
        self.runs_without_network()
            && self.template["spec"]["volumes"].items().iter().any(is_config)
    }
}

/// A container's command, arguments and variables.
pub fn command_words(container: &Value) -> impl Iterator<Item = &str> {
    let variables = container["env"].items().iter().map(|variable| &variable["value"]);
    let words = container["command"].items().iter().chain(container["args"].items());
    words.chain(variables).filter_map(Value::as_str)
}

impl MutationRequests {
    pub fn of(metadata: &Value) -> Self {
        let mut requests = Self::default();
        let tags = metadata["labels"].entries().chain(metadata["annotations"].entries());
        let is_off = |value: &Value| matches!(value.as_str(), Some("false" | "disabled" | "no"));
        for (key, _) in tags.filter(|(_, value)| !is_off(value)) {
            let project = key.split_once('/').and_then(|(domain, _)| domain.rsplit('.').nth(1));
            requests
                .projects
                .extend(project.filter(|it| !COMMON_DOMAINS.contains(it)).map(Into::into));
            requests.asks_for_injection |= key.contains("inject");
        }
        requests
    }
}
