//! Writes Flux's objects for a plan.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};
use tierup_cache::Digest;
use tierup_lang::FluxSettings;

use super::stamp::STAMP_KEY;
use crate::bundle::{Content, Entry, Level, PlanFile};
use crate::deployment::DeployedRelease;
use crate::emit::gitops::{self, bundle_name, from_top, manifests, object_name};
use crate::emit::shared;

/// It keeps Flux from applying every level at once.
pub const ENTRY_POINT: &str = "kustomization.yaml";
const LEVELS_FILE: &str = "levels.yaml";
const RETRY_INTERVAL: &str = "30s";
/// For each release of a chain, in seconds: Flux looks at what it waits for every half minute.
const MARGIN: u64 = 60;

pub struct Writer<'a> {
    plan: &'a PlanFile,
    releases: &'a BTreeMap<String, DeployedRelease>,
    flux: &'a FluxSettings,
    awaiting_jobs: BTreeSet<&'a str>,
    /// The releases whose values get their hash.
    stamped: BTreeSet<&'a str>,
}

pub fn level_name(plan: &PlanFile, number: usize) -> String {
    object_name(&format!("{}-level-{number}", bundle_name(plan)))
}

impl<'a> Writer<'a> {
    pub fn new(
        plan: &'a PlanFile,
        releases: &'a BTreeMap<String, DeployedRelease>,
        stamped: BTreeSet<&'a str>,
        flux: &'a FluxSettings,
    ) -> Self {
        Self { plan, releases, flux, stamped, awaiting_jobs: shared::awaiting_jobs(plan, releases) }
    }

    pub fn files(&self) -> Vec<(String, Content)> {
        let levels = self.plan.levels.iter().enumerate();
        let roots = self.flux.resources.iter().map(String::as_str).chain([LEVELS_FILE]);
        let mut files = vec![
            (ENTRY_POINT.into(), listing(roots)),
            (
                LEVELS_FILE.into(),
                manifests(levels.map(|(number, level)| self.kustomization(number, level))),
            ),
        ];
        for (folder, level) in self.plan.helmfiles.iter().zip(&self.plan.levels) {
            let paths = level.releases.iter().flat_map(|entry| &entry.manifest);
            files.push((
                format!("{folder}/{ENTRY_POINT}"),
                listing(paths.clone().map(|path| &path[folder.len() + 1..])),
            ));
            files.extend(
                paths
                    .zip(&level.releases)
                    .map(|(path, entry)| (path.clone(), manifests(self.release(entry, level)))),
            );
        }
        files
    }

    fn kustomization(&self, number: usize, level: &Level) -> Json {
        let longest = gitops::chains(level, |entry| u64::from(entry.inputs.timeout) + MARGIN)
            .into_values()
            .max();
        let mut object = self.object(
            "kustomize.toolkit.fluxcd.io/v1",
            "Kustomization",
            &level_name(self.plan, number),
        );
        object["spec"] = json!({
            "path": self.path(&self.plan.helmfiles[number]),
            "sourceRef": self.source(),
            // With one source, a level waits until the last has applied the same commit.
            "dependsOn": number.checked_sub(1).map(|last| [json!({ "name": level_name(self.plan, last) })]),
            "wait": true,
            "prune": true,
            "interval": self.flux.interval,
            "retryInterval": RETRY_INTERVAL,
            "timeout": format!("{}s", longest.unwrap_or(MARGIN)),
        });
        object
    }

    /// The chart and the values are named by their content, so that an upgrade never finds older ones.
    fn release(&self, entry: &Entry, level: &Level) -> [Json; 3] {
        let (inputs, archive) = (&entry.inputs, entry.archive.as_deref().unwrap_or_default());
        let chart_name = object_name(&format!("{}-{}", entry.name, Digest::of(archive).short()));
        let mut chart = self.object("source.toolkit.fluxcd.io/v1", "HelmChart", &chart_name);
        chart["spec"] = json!({
            "chart": self.path(archive),
            "sourceRef": self.source(),
            "interval": self.flux.interval,
            "reconcileStrategy": "ChartVersion",
        });

        // As text, since the API server would change `null` and `{}` in a HelmRelease.
        let values_name = object_name(&format!("{}-values-{}", entry.name, inputs.values.short()));
        let mut values = self.object("v1", "ConfigMap", &values_name);
        values["data"] = json!({ "values.yaml": *self.releases[&entry.name].invocation.values });
        let secrets = inputs
            .values_from
            .iter()
            .map(|it| json!({ "kind": "Secret", "name": it.name, "valuesKey": it.key }));
        let sources =
            [json!({ "kind": "ConfigMap", "name": values_name })].into_iter().chain(secrets);

        let is_sibling =
            |key: &&String| level.releases.binary_search_by_key(key, |it| &it.name).is_ok();
        let siblings = entry.needs.iter().map(|need| &need.release).filter(is_sibling);
        let siblings = Vec::from_iter(siblings.map(|key| json!({ "name": object_name(key) })));
        let mut install = self.action(entry, "Create");
        install["createNamespace"] = inputs.creates_namespace().into();

        let mut release =
            self.object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &object_name(&entry.name));
        // Or else its old level would uninstall a release that moves to another.
        release["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] = "disabled".into();
        release["spec"] = json!({
            "releaseName": inputs.name,
            "targetNamespace": inputs.namespace,
            "storageNamespace": inputs.namespace,
            "chartRef": { "kind": "HelmChart", "name": chart_name },
            "valuesFrom": Vec::from_iter(sources),
            // Flux goes by a chart's version, which a patch or a new CRD does not change.
            "commonMetadata": { "annotations": { "tierup/hash": entry.hash.short() } },
            "values": self.stamped.contains(&*entry.name).then(|| json!({ STAMP_KEY: entry.hash.short() })),
            "dependsOn": (!siblings.is_empty()).then_some(siblings),
            "interval": self.flux.interval,
            "timeout": format!("{}s", inputs.timeout),
            "maxHistory": inputs.helmfile.written.get("historyMax").map_or(json!(10), |it| json!(it)),
            "install": install,
            "upgrade": self.action(entry, "Skip"),
        });
        [chart, values, release]
    }

    /// What an install and an upgrade share, so that they do as Helm does under helmfile.
    fn action(&self, entry: &Entry, crds: &str) -> Json {
        let keys = &entry.inputs.helmfile;
        let awaits_jobs = keys.written.get("waitForJobs").and_then(|it| it.as_bool());
        json!({
            "crds": crds,
            "disableWait": (!entry.inputs.wait).then_some(true),
            "disableWaitForJobs": !awaits_jobs.unwrap_or(self.awaiting_jobs.contains(&*entry.name)),
            "disableTakeOwnership": !entry.inputs.takes_ownership(),
            "disableSchemaValidation": keys.skip_schema_validation.then_some(true),
            // The other strategy uninstalls between tries.
            "strategy": { "name": "RetryOnFailure", "retryInterval": RETRY_INTERVAL },
        })
    }

    fn object(&self, api_version: &str, kind: &str, name: &str) -> Json {
        // A parent's `postBuild` would otherwise replace `${...}` in the values.
        let annotations = json!({ "kustomize.toolkit.fluxcd.io/substitute": "disabled" });
        let metadata =
            json!({ "name": name, "namespace": self.flux.namespace, "annotations": annotations });
        json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata })
    }

    fn source(&self) -> Json {
        json!({ "kind": self.flux.source_kind, "name": self.flux.source })
    }

    fn path(&self, path: &str) -> String {
        format!("./{}", from_top(&self.flux.path, path))
    }
}

fn listing<'a>(paths: impl Iterator<Item = &'a str>) -> Content {
    let resources = Vec::from_iter(paths);
    manifests([
        json!({ "apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources }),
    ])
}
