//! Writes the helmfiles of a plan.

use std::collections::{BTreeMap, BTreeSet};

use tierup_cache::Digest;
use tierup_lang::{ChartMode, Release, RemoteChart, Value, yaml};
use tierup_registry::is_on_loopback;

use super::layout::ENTRY_POINT;
use super::run_order::are_siblings;
use crate::bundle::{Entry, PlanFile, references_path, values_path};
use crate::deployment::DeployedRelease;
use crate::emit::shared::{self, HEADER};
use crate::plan::Cause;
use crate::text::slug;

/// An uninstall waits like an install, so that finalizers end while their operator still runs.
const WAIT_KEYS: [&str; 2] = ["wait", "deleteWait"];
const TIMEOUT_KEYS: [&str; 2] = ["timeout", "deleteTimeout"];

/// A base that defines the release template of that name. Only a template can ask for Helm's version.
const FORCE_CONFLICTS_FILE: &str = "force-conflicts.yaml.gotmpl";
const FORCE_CONFLICTS: &str = "force-conflicts";
const FORCE_CONFLICTS_TEXT: &str = r#"# Lets a release update CRDs or a namespace that kubectl or Helm 3 wrote last.
# Helm 4 needs forceConflicts for that, and with Helm 3 helmfile refuses it.
{{- $version := "" }}
{{- if not (env "HELMFILE_DISABLE_INSECURE_FEATURES") }}
{{- $version = exec (env "HELMFILE_HELM_BINARY" | default "helm") (list "version" "--short") }}
{{- end }}
templates:
  force-conflicts:
    forceConflicts: {{ hasPrefix "v4." $version }}
"#;

/// A YAML map in a chosen order.
#[derive(Default)]
struct Fields(Vec<(String, Value)>);

struct Writer<'a, F> {
    plan: &'a PlanFile,
    entries: BTreeMap<&'a str, (usize, &'a Entry)>,
    releases: &'a BTreeMap<String, DeployedRelease>,
    awaiting_jobs: BTreeSet<&'a str>,
    has_file: F,
}

/// Each file's name and text. `has_file` tells whether the bundle holds a path.
pub fn write_all(
    plan: &PlanFile,
    releases: &BTreeMap<String, DeployedRelease>,
    has_file: impl Fn(&str) -> bool,
) -> Vec<(String, String)> {
    let writer = Writer {
        awaiting_jobs: shared::awaiting_jobs(plan, releases),
        plan,
        entries: plan.index(),
        releases,
        has_file,
    };
    let mut members = BTreeMap::<&str, Vec<&Entry>>::new();
    plan.entries().for_each(|entry| members.entry(&entry.file).or_default().push(entry));
    let mut files: Vec<_> =
        members.iter().map(|(name, it)| (name.to_string(), writer.file(it))).collect();
    if plan.entries().any(|entry| entry.inputs.forces_conflicts()) {
        files.push((FORCE_CONFLICTS_FILE.into(), format!("{HEADER}{FORCE_CONFLICTS_TEXT}")));
    }
    if !members.contains_key(ENTRY_POINT) {
        let mut fields = Fields::default();
        if let Some(context) = &plan.kube_context {
            fields.set("helmDefaults", Value::map([("kubeContext", context.as_str().into())]));
        }
        // One by one, since a glob would put level-10 before level-2.
        fields.set("helmfiles", Value::list(plan.helmfiles.iter().map(String::as_str)));
        files.push((ENTRY_POINT.into(), format!("{HEADER}{}", fields.text())));
    }
    files
}

/// Unlike any that the user has, since helmfile overwrites a repository of the same name.
pub fn repository_name(url: &str) -> String {
    let place = url.split_once("://").map_or(url, |(_, place)| place);
    format!("{}-{}", slug(&place.replace('.', "-")).to_lowercase(), &Digest::of(url).short()[..6])
}

impl<F: Fn(&str) -> bool> Writer<'_, F> {
    /// A sub-helmfile inherits nothing, so each stands alone.
    fn file(&self, members: &[&Entry]) -> String {
        let timeout = Value::Int(Release::DEFAULT_TIMEOUT.into());
        let context = self.plan.kube_context.as_deref().map(|it| ("kubeContext", it.into()));
        let waits = WAIT_KEYS.map(|key| (key, true.into()));
        let timeouts = TIMEOUT_KEYS.map(|key| (key, timeout.clone()));
        let mut fields = Fields::default();
        if members.iter().any(|entry| entry.inputs.forces_conflicts()) {
            fields.set("bases", Value::list([FORCE_CONFLICTS_FILE]));
        }
        fields.set("helmDefaults", Value::map(waits.into_iter().chain(timeouts).chain(context)));
        fields.set("kubeVersion", self.plan.kubernetes.to_string());
        let urls = members.iter().filter_map(|entry| match entry.link() {
            Some(RemoteChart::Repository { url, .. }) => Some(url.as_str()),
            _ => None,
        });
        let repository =
            |url| Value::map([("name", repository_name(url).into()), ("url", url.into())]);
        let repositories = urls.collect::<BTreeSet<_>>().into_iter().map(repository);
        fields.set_list("repositories", repositories);
        let mut text = format!("{HEADER}{}releases:\n", fields.text());
        for entry in members {
            for (position, line) in self.release(entry).text().lines().enumerate() {
                let indent = if position == 0 { "  - " } else { "    " };
                text.extend([if line.is_empty() { "" } else { indent }, line, "\n"]);
            }
        }
        text
    }

    fn release(&self, entry: &Entry) -> Fields {
        let inputs = &entry.inputs;
        let mut fields = Fields::default();
        fields.set("name", inputs.name.as_str());
        fields.set("namespace", inputs.namespace.as_str());
        match entry.link() {
            Some(RemoteChart::Repository { url, name, version }) => {
                fields.set("chart", as_text(&format!("{}/{name}", repository_name(url))));
                version.iter().for_each(|version| fields.set("version", as_text(version)));
            }
            Some(RemoteChart::Oci { reference, version }) => {
                fields.set("chart", as_text(reference));
                version.iter().for_each(|version| fields.set("version", as_text(version)));
                fields.flag("plainHttp", is_on_loopback(reference));
            }
            _ => entry.archive.iter().for_each(|path| fields.set("chart", format!("./{path}"))),
        }
        let values = [values_path(&entry.name), references_path(&entry.name)];
        fields.set_list("values", values.into_iter().filter(|path| (self.has_file)(path)));
        let needed = entry.needs.iter().map(|need| self.entries[need.release.as_str()].1);
        let siblings = needed.filter(|needed| are_siblings(entry, needed));
        fields.set_list("needs", siblings.map(|sibling| self.reference(entry, sibling)));
        if !inputs.create_namespace {
            fields.set("createNamespace", false);
        }
        if !inputs.wait {
            WAIT_KEYS.into_iter().for_each(|key| fields.set(key, false));
        }
        if inputs.timeout != Release::DEFAULT_TIMEOUT {
            TIMEOUT_KEYS
                .into_iter()
                .for_each(|key| fields.set(key, Value::Int(inputs.timeout.into())));
        }
        if inputs.forces_conflicts() {
            fields
                .set("inherit", Value::list([Value::map([("template", FORCE_CONFLICTS.into())])]));
        }
        fields.flag("waitForJobs", self.awaiting_jobs.contains(&*entry.name));
        fields.flag("takeOwnership", inputs.takes_ownership());
        fields.flag("disableValidation", inputs.self_ref_crds);
        fields.flag(
            "disableValidationOnInstall",
            !inputs.self_ref_crds && self.may_use_absent_kinds(entry),
        );
        for (key, value) in &inputs.helmfile.written {
            let label = |(name, text): (&std::sync::Arc<str>, &Value)| {
                (name.clone(), as_text(text.as_str().unwrap_or_default()).into())
            };
            let labels = (&**key == "labels").then(|| Value::map(value.entries().map(label)));
            fields.set(key, labels.unwrap_or_else(|| value.clone()));
        }
        // `helmfile template`, and a diff without validation, cannot ask the cluster.
        fields.set_list("apiVersions", inputs.apis.iter().map(String::as_str));
        fields
    }

    /// Whether helm-diff may fail to check the release against an empty cluster. With unread charts,
    /// any declared need within the file may be about CRDs.
    fn may_use_absent_kinds(&self, entry: &Entry) -> bool {
        let mut declared = entry.needs.iter().filter(|need| need.causes.contains(&Cause::Declared));
        self.releases[&entry.name].uses_bundle_kinds
            || (self.plan.charts == ChartMode::Unread
                && declared.any(|need| self.entries[&*need.release].1.file == entry.file))
    }

    /// helmfile takes a need without a context to be in the needing release's own.
    fn reference(&self, from: &Entry, to: &Entry) -> String {
        let context = |entry: &Entry| {
            let own = entry.inputs.helmfile.kube_context.as_deref();
            own.or(self.plan.kube_context.as_deref()).unwrap_or_default().to_string()
        };
        let name = format!("{}/{}", to.namespace, to.inputs.name);
        if context(from) == context(to) {
            name
        } else {
            as_text(&format!("{}/{name}", context(to)))
        }
    }
}

impl Fields {
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.retain(|(other, _)| other != key);
        self.0.push((key.into(), value.into()));
    }

    fn set_list<T: Into<Value>>(&mut self, key: &str, items: impl Iterator<Item = T>) {
        let list = Value::list(items);
        if !list.items().is_empty() {
            self.set(key, list);
        }
    }

    fn flag(&mut self, key: &str, on: bool) {
        if on {
            self.set(key, true);
        }
    }

    fn text(self) -> String {
        self.0.into_iter().map(|field| yaml::write(&Value::map([field]))).collect()
    }
}

/// For the fields that helmfile runs as templates.
fn as_text(text: &str) -> String {
    if text.contains("{{") { text.replace('{', r#"{{ "{" }}"#) } else { text.into() }
}
