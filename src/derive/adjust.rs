//! Copies of a chart with a marker object, or with fewer CRDs in `crds/`.

use std::collections::BTreeSet;
use std::sync::Arc;

use tierup_cache::Key;
use tierup_lang::{Result, Value, yaml};
use tierup_registry::{Chart, ResolvedChart};

use super::Deriver;
use super::files::add_marker;
use crate::helm::cut_schemas;
use crate::inspect::cache_key;
use crate::kube::{ObjectId, Origin, open_list};

impl Deriver {
    /// With a ConfigMap that holds `purpose`.
    pub fn with_marker(
        &self,
        chart: &Arc<ResolvedChart>,
        purpose: &str,
    ) -> Result<Arc<ResolvedChart>> {
        let purpose = purpose.to_string();
        self.edited(chart, cache_key("marked").with(&purpose), move |chart| {
            add_marker(&mut chart.files, &purpose)
        })
    }

    pub fn without_crds(
        &self,
        chart: &Arc<ResolvedChart>,
        names: &BTreeSet<String>,
    ) -> Result<Arc<ResolvedChart>> {
        if names.is_empty() {
            return Ok(chart.clone());
        }
        let (key, names) = (names.iter().fold(cache_key("without crds"), Key::with), names.clone());
        self.edited(chart, key, move |chart| remove_crds(chart, &names))
    }

    /// Helm then installs what it would with `--skip-crds`, for which helmfile has no key.
    pub fn without_crds_folders(&self, chart: &Arc<ResolvedChart>) -> Result<Arc<ResolvedChart>> {
        self.edited(chart, cache_key("without crds folders"), |chart| {
            chart.files.retain(|path, _| Origin::of_chart_file(path) != Origin::CrdsFolder)
        })
    }

    fn edited(
        &self,
        chart: &Arc<ResolvedChart>,
        key: Key,
        edit: impl Fn(&mut Chart) + Send + Sync + 'static,
    ) -> Result<Arc<ResolvedChart>> {
        let plain = chart.clone();
        self.chart(key.with(chart.digest).finish(), (&chart.name, &chart.version), move || {
            let mut chart = Chart::clone(&*plain.load()?);
            edit(&mut chart);
            Ok(chart)
        })
    }
}

/// Helm 4 would write these copies over the managed ones at install, and strip their `keep`.
fn remove_crds(chart: &mut Chart, names: &BTreeSet<String>) {
    let is_removed = |object: &Value| {
        let id = ObjectId::of(object);
        id.is_crd() && names.contains(&id.name)
    };
    chart.files.retain(|path, bytes| {
        if Origin::of_chart_file(path) != Origin::CrdsFolder {
            return true;
        }
        let brief = objects(&cut_schemas(bytes, Origin::CrdsFolder));
        if !brief.iter().any(is_removed) {
            return true;
        }
        if brief.iter().all(is_removed) {
            return false;
        }
        let kept = objects(bytes).into_iter().filter(|object| !is_removed(object));
        let text: String = kept.map(|object| format!("---\n{}", yaml::write(&object))).collect();
        *bytes = text.as_bytes().into();
        true
    });
}

/// None for a file that is not YAML, such as a README.
fn objects(bytes: &[u8]) -> Vec<Value> {
    let documents = yaml::read_documents(&String::from_utf8_lossy(bytes));
    documents.unwrap_or_default().into_iter().flat_map(open_list).collect()
}
