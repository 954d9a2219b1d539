//! `NAME-crds`: an earlier release that primes a chart's CRDs, or manages them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tierup_cache::Key;
use tierup_lang::{Diagnostic, Result, Value, yaml};
use tierup_registry::{Chart, ResolvedChart};

use super::Deriver;
use super::files::{SUBCHART, VERSION, add, add_marker, add_metadata, add_verbatim};
use crate::helm::{Detail, Invocation};
use crate::inspect::{RenderedRelease, Renderer, cache_key};
use crate::kube::{CRD, Origin};
use crate::plan::CrdRelease;
use crate::text;

/// Where a release's CRDs can be had in full.
#[derive(Clone)]
struct CrdSource {
    renderer: Renderer,
    chart: Arc<ResolvedChart>,
    invocation: Invocation,
}

type Definitions = BTreeMap<String, (Origin, Value)>;

impl Deriver {
    pub fn crd_release(
        &self,
        name: &str,
        owner: &RenderedRelease,
        contents: &CrdRelease,
    ) -> Result<Arc<ResolvedChart>> {
        let source = self.source(owner)?;
        let wanted = &contents.primed | &contents.managed;
        let key = crds_key("crd release", owner, &wanted)
            .with(serde_json::json!(contents).to_string())
            .with(format!("{name} {} {}", owner.invocation.name, owner.invocation.namespace));
        let (chart_name, contents) = (name.to_string(), contents.clone());
        self.chart(key.finish(), (name, VERSION), move || {
            let mut chart = Chart::default();
            add_metadata(&mut chart.files, "", &chart_name);
            add_metadata(&mut chart.files, SUBCHART, "definitions");
            for (name, (origin, crd)) in source.definitions(&wanted)? {
                let stem = file_stem(&name);
                if contents.managed.contains(&name) {
                    add_verbatim(&mut chart.files, SUBCHART, &stem, &kept(crd));
                } else if origin == Origin::Template {
                    add_primed(&mut chart, &stem, &owned_by(crd, &source.invocation));
                } else {
                    add_primed(&mut chart, &stem, &crd);
                }
            }
            if wanted.is_empty() {
                add_marker(&mut chart.files, "Creates the namespace early.");
            } else if !contents.primed.is_empty() {
                let names = Vec::from_iter(contents.primed.iter().map(|name| text::slug(name)));
                add_marker(&mut chart.files, &format!("Installs early: {}.", names.join(", ")));
            }
            Ok(chart)
        })
    }

    /// The compressed size of each CRD in the release's `crds/` folders.
    pub fn crd_sizes(&self, owner: &RenderedRelease) -> Result<BTreeMap<String, usize>> {
        let in_folder = owner.facts.crds().filter(|(crd, _)| crd.origin == Origin::CrdsFolder);
        let names: BTreeSet<_> = in_folder.map(|(crd, _)| crd.name.clone()).collect();
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        self.renderer.cache().remember(&crds_key("crd sizes", owner, &names).finish(), || {
            let size = |(name, (_, crd))| {
                let mut alone = Chart::default();
                add(&mut alone.files, "Chart.yaml", &yaml::write(&crd));
                (name, alone.pack().len())
            };
            Ok(self.source(owner)?.definitions(&names)?.into_iter().map(size).collect())
        })
    }

    fn source(&self, owner: &RenderedRelease) -> Result<CrdSource> {
        let chart =
            owner.chart.clone().ok_or_else(|| Diagnostic::error("the chart is not read"))?;
        Ok(CrdSource {
            renderer: self.renderer.clone(),
            chart,
            invocation: owner.invocation.clone(),
        })
    }
}

/// Keyed by the CRDs themselves, so that editing another value of their release renders no more.
fn crds_key(purpose: &str, owner: &RenderedRelease, names: &BTreeSet<String>) -> Key {
    let mut key = cache_key(purpose);
    for (object, crd) in owner.facts.crds().filter(|(object, _)| names.contains(&object.name)) {
        key.add(crd.digest);
        key.add([object.origin as u8]);
    }
    key
}

impl CrdSource {
    /// Leaves out fields that differ between two renders, such as a generated CA.
    fn definitions(&self, names: &BTreeSet<String>) -> Result<Definitions> {
        let mut definitions = self.render(names)?;
        if definitions.values().any(|(origin, _)| *origin == Origin::Template) {
            for (name, (_, again)) in self.render(names)? {
                definitions.entry(name).and_modify(|(_, crd)| *crd = common(crd, &again));
            }
        }
        Ok(definitions)
    }

    fn render(&self, names: &BTreeSet<String>) -> Result<Definitions> {
        let mut definitions = Definitions::new();
        let documents = self.renderer.render(&self.chart, &self.invocation, Detail::Full)?;
        for document in documents.iter().filter(|document| document.text.contains(CRD)) {
            for object in document.objects()? {
                let name = object["metadata"]["name"].as_str().unwrap_or_default();
                if object["kind"].as_str() == Some(CRD) && names.contains(name) {
                    definitions.entry(name.into()).or_insert((document.origin, object));
                }
            }
        }
        Ok(definitions)
    }
}

fn common(one: &Value, other: &Value) -> Value {
    Value::map(one.entries().filter_map(|(key, value)| match (value, &other[key]) {
        (Value::Map(_), twin @ Value::Map(_)) => Some((key.clone(), common(value, twin))),
        (_, twin) => (value == twin).then(|| (key.clone(), value.clone())),
    }))
}

/// Helm reads `crds/` only at install, so a hook brings what a later version of the primer adds.
/// Its delete policy replaces the default, under which Helm would first delete the CRD.
fn add_primed(chart: &mut Chart, stem: &str, crd: &Value) {
    add(&mut chart.files, format!("{SUBCHART}crds/{stem}.yaml"), &yaml::write(crd));
    let hook = r#"{{- if .Release.IsUpgrade }}
{{- $crd := .Files.Get "crds/STEM.yaml" | fromYaml }}
{{- $absent := true }}
{{- range $crd.spec.versions }}
{{- if $.Capabilities.APIVersions.Has (printf "%s/%s/%s" $crd.spec.group .name $crd.spec.names.kind) }}
{{- $absent = false }}
{{- end }}
{{- end }}
{{- if $absent }}
{{- $hook := dict "helm.sh/hook" "pre-upgrade" "helm.sh/hook-delete-policy" "hook-failed" "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata "annotations" (merge $hook (default dict $crd.metadata.annotations)) }}
{{ toYaml $crd }}
{{- end }}
{{- end }}
"#;
    add(&mut chart.files, format!("{SUBCHART}templates/{stem}.yaml"), &hook.replace("STEM", stem));
}

/// Marks the CRD as the later release's own, so that Helm adopts it there.
fn owned_by(crd: Value, owner: &Invocation) -> Value {
    let crd = with_metadata(crd, "labels", "app.kubernetes.io/managed-by", "Helm");
    let crd = with_metadata(crd, "annotations", "meta.helm.sh/release-name", &owner.name);
    with_metadata(crd, "annotations", "meta.helm.sh/release-namespace", &owner.namespace)
}

/// In `crds/` a hook annotation means nothing; in a template it would stop upgrades.
fn kept(mut crd: Value) -> Value {
    let annotations = crd["metadata"]["annotations"].entries();
    let annotations = annotations.filter(|(key, _)| !key.starts_with("helm.sh/hook"));
    let annotations = Value::map(annotations.map(|(key, value)| (key.clone(), value.clone())));
    for replacement in [Value::Null, annotations] {
        crd.merge(&Value::map([("metadata", Value::map([("annotations", replacement)]))]));
    }
    with_metadata(crd, "annotations", "helm.sh/resource-policy", "keep")
}

fn with_metadata(mut crd: Value, field: &str, key: &str, text: &str) -> Value {
    let entry = Value::map([(key, text.into())]);
    crd.merge(&Value::map([("metadata", Value::map([(field, entry)]))]));
    crd
}

/// Long names may share their first characters.
fn file_stem(name: &str) -> String {
    format!("{}-{}", text::slug(name), &tierup_cache::Digest::of(name).short()[..6])
}
