//! Writes Argo CD's objects for a plan.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use tierup_lang::ArgoCdSettings;

use super::survey::{Survey, has_random_name};
use crate::bundle::{Content, Entry, PlanFile};
use crate::emit::gitops::{self, bundle_name, from_top, manifests, object_name};
use crate::kube::CRD;

pub const ENTRY_POINT: &str = "root.yaml";
pub const HEALTH_PATCH: &str = "argocd-cm.patch.yaml";
const FOLDER: &str = "apps";

pub struct Writer<'a> {
    pub plan: &'a PlanFile,
    /// By key.
    pub surveys: &'a BTreeMap<String, Survey>,
    pub argocd: &'a ArgoCdSettings,
}

pub fn application_path(key: &str) -> String {
    format!("{FOLDER}/{key}.yaml")
}

/// Whether the releases go to the cluster that Argo CD runs on.
pub fn is_for_own_cluster(plan: &PlanFile) -> bool {
    let destination = plan.output_settings["destination"].as_str();
    matches!(destination, Some(ArgoCdSettings::OWN_CLUSTER | "in-cluster"))
}

/// One Argo CD may serve several clusters, so the Applications for another start with their target.
pub fn application_name(plan: &PlanFile, key: &str) -> String {
    match plan.target.as_ref().filter(|_| !is_for_own_cluster(plan)) {
        Some(target) => object_name(&format!("{target}-{key}")),
        None => object_name(key),
    }
}

/// No release's Application has a dot in its name.
pub fn root_name(plan: &PlanFile) -> String {
    let name = application_name(plan, bundle_name(plan));
    format!("{}.root", format!("{name:.58}").trim_end_matches('-'))
}

impl Writer<'_> {
    pub fn files(&self) -> Vec<(String, Content)> {
        let mut root = self.application(&root_name(self.plan), FOLDER);
        root["spec"]["destination"] =
            json!({ "server": ArgoCdSettings::OWN_CLUSTER, "namespace": self.argocd.namespace });
        let health = json!({ "data": { "resource.customizations.health.argoproj.io_Application": include_str!("health.lua") } });
        let mut files = vec![
            (ENTRY_POINT.into(), manifests([root])),
            (HEALTH_PATCH.into(), manifests([health])),
        ];
        let mut first_wave = 0;
        for level in &self.plan.levels {
            let depths = gitops::chains(level, |_| 1);
            for entry in &level.releases {
                let child = self.child(entry, first_wave + depths[&*entry.name] - 1);
                files.push((entry.file.clone(), manifests([child])));
            }
            first_wave += depths.into_values().max().unwrap_or(0);
        }
        files
    }

    /// It has no finalizer, so that removing or renaming it deletes nothing.
    fn application(&self, name: &str, folder: &str) -> Json {
        let ArgoCdSettings { repo, path, revision, project, namespace, .. } = self.argocd;
        // A stock install starts the waves without waiting, so each must try until its needs are met.
        let retry = json!({ "limit": -1, "refresh": true, "backoff": { "duration": "5s", "factor": 2, "maxDuration": "1m" } });
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": { "name": name, "namespace": namespace },
            "spec": {
                "project": project,
                "source": { "repoURL": repo, "targetRevision": revision, "path": from_top(path, folder) },
                "syncPolicy": { "automated": { "prune": true, "selfHeal": true }, "retry": retry },
            },
        })
    }

    fn child(&self, entry: &Entry, wave: u64) -> Json {
        let (inputs, ignored) = (&entry.inputs, self.ignored_differences(entry));
        let folder = entry.folder.as_ref().map_or("", |folder| folder.path.trim_end_matches('/'));
        let mut child = self.application(&application_name(self.plan, &entry.name), folder);
        child["metadata"]["annotations"] = json!({
            "argocd.argoproj.io/sync-wave": wave.to_string(),
            "argocd.argoproj.io/compare-options": "ServerSideDiff=true",
        });
        let (spec, cluster) = (&mut child["spec"], &self.argocd.destination);
        spec["destination"] = json!({ if cluster.contains("://") { "server" } else { "name" }: cluster, "namespace": inputs.namespace });
        spec["source"]["helm"] = json!({
            "releaseName": inputs.name,
            "valueFiles": ["../values.yaml"],
            "skipTests": true,
            "skipSchemaValidation": inputs.helmfile.skip_schema_validation.then_some(true),
        });
        let options = [
            // Many CRDs are too large for the annotation that a client-side apply writes.
            ("ServerSideApply=true", true),
            ("SkipDryRunOnMissingResource=true", true),
            ("CreateNamespace=true", inputs.creates_namespace()),
            ("RespectIgnoreDifferences=true", !ignored.is_empty()),
        ];
        spec["syncPolicy"]["syncOptions"] =
            options.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        spec["ignoreDifferences"] = json!((!ignored.is_empty()).then_some(ignored));
        child
    }

    /// The fields that are written once and then left: what the chart generates, and a primer's CRDs.
    fn ignored_differences(&self, entry: &Entry) -> Vec<Json> {
        let generated = self.surveys[&entry.name]
            .variations
            .iter()
            .filter(|it| it.hook.is_none() && !has_random_name(it));
        let generated = generated.map(|variation| {
            let (id, fields) = (&variation.id, variation.fields.iter().cloned());
            let stored = fields.clone().filter(|_| id.is_secret()).filter_map(|it| Some(format!("/data{}", it.strip_prefix("/stringData")?)));
            json!({ "group": id.group, "kind": id.kind, "name": id.name, "jsonPointers": Vec::from_iter(fields.chain(stored)) })
        });
        let primed =
            entry.inputs.crd_release.iter().flat_map(|it| it.primed.difference(&it.managed));
        let primed = primed.map(|name| {
            let fields = ["/metadata/annotations", "/metadata/labels", "/spec"];
            json!({ "group": "apiextensions.k8s.io", "kind": CRD, "name": name, "jsonPointers": fields })
        });
        generated.chain(primed).collect()
    }
}
