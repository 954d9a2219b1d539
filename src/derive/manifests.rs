//! A release of `manifests` or `objects`: they become a chart that installs them as written.

use std::sync::Arc;

use tierup_cache::Digest;
use tierup_lang::{Diagnostic, Release, Result, SourceFile, Spanned, Value, yaml};
use tierup_registry::Chart;

use super::files::{SUBCHART, VERSION, add_metadata, add_verbatim};
use super::{ChartWithFacts, Deriver};
use crate::facts::Facts;
use crate::inspect::{PinnedRelease, cache_key, empty_list, to_enclose};
use crate::kube::{ObjectId, Origin, open_list};
use crate::patch;
use crate::text;

const NAME: &str = "manifests";
const MOST_BYTES_STORED_TWICE: usize = 256 << 10;

/// An object, and the file and place that messages name for it.
type Located = (Arc<str>, Value);

impl Deriver {
    /// Needs no Helm: what the chart renders is known.
    pub fn manifests(
        &self,
        release: &Arc<Release>,
        files: &[Arc<SourceFile>],
    ) -> Result<ChartWithFacts> {
        if release.values.entries().next().is_some() {
            let cause =
                format!("release `{}` has `values`, but no chart to take them", release.key);
            let remedy = "edit its objects, use `patches`, or make them a chart";
            return Err(Diagnostic::error(cause).at(&release.chart.span).help(remedy).into());
        }
        let mut key = cache_key("manifests").with(&release.namespace);
        key.add(PinnedRelease::digest_patches(release).as_ref().map_or(&[][..], Digest::as_ref));
        for file in files {
            key.add(file.path.as_os_str().as_encoded_bytes());
            key.add(&file.text);
        }
        for Spanned { value, span } in &release.objects {
            key.add(span.file.path.as_os_str().as_encoded_bytes());
            key.add(serde_json::json!(value).to_string());
        }
        self.manifests.get_or(key.finish(), || {
            let facts =
                self.renderer.cache().remember(&key.clone().with("facts").finish(), || {
                    let mut facts = Facts::default();
                    for (source, object) in manifest_objects(release, files)? {
                        let added = facts.add(&object, &object, &source, Origin::Template);
                        added.map_err(|error| {
                            error.map(|diagnostic| diagnostic.at(&release.chart.span))
                        })?;
                    }
                    Ok::<_, tierup_lang::Error>(Arc::new(facts))
                })?;
            let (release, files) = (release.clone(), files.to_vec());
            let known = facts.clone();
            let make =
                move || Ok(chart(&manifest_objects(&release, &files)?, &known, &release.namespace));
            Ok((self.chart(key.finish(), (NAME, VERSION), make)?, facts))
        })
    }
}

/// Those of the files, and then those that the recipe writes out.
pub fn read_objects(release: &Release, files: &[Arc<SourceFile>]) -> Result<Vec<Located>> {
    let mut objects = Vec::new();
    for file in files {
        let source: Arc<str> = file.path.to_string_lossy().into();
        let documents = yaml::read_manifests(file)?;
        objects.extend(documents.into_iter().flat_map(open_list).map(|it| (source.clone(), it)));
    }
    for Spanned { value, span } in &release.objects {
        let source: Arc<str> = span.file.path.to_string_lossy().into();
        objects.extend(open_list(value.clone()).into_iter().map(|it| (source.clone(), it)));
    }
    Ok(objects)
}

/// With the release's patches applied.
pub fn manifest_objects(release: &Release, files: &[Arc<SourceFile>]) -> Result<Vec<Located>> {
    let objects = read_objects(release, files)?;
    if objects.is_empty() {
        return Err(Diagnostic::error(format!(
            "the manifests of `{}` hold no object",
            release.key
        ))
        .at(&release.chart.span)
        .help("add one, or drop the release")
        .into());
    }
    if release.patches.is_empty() {
        return Ok(objects);
    }
    let plain = objects.iter().map(|(_, object)| object.clone()).collect();
    let patched = patch::apply_to_objects(plain, &release.namespace, &release.patches)?;
    let sources: std::collections::HashMap<_, _> =
        objects.iter().map(|(source, object)| (identity(object), source)).collect();
    let locate = |object: Value| {
        let source = sources.get(&identity(&object)).map_or("a patch".into(), |it| (*it).clone());
        (source, object)
    };
    Ok(patched.into_iter().map(locate).collect())
}

/// Named by position and identity, never by path, so that moving a file changes no hash.
fn chart(objects: &[Located], facts: &Facts, home: &str) -> Chart {
    let listed = to_enclose(facts, home);
    let mut chart = Chart::default();
    for (position, (_, object)) in objects.iter().enumerate() {
        let stem = format!("{position:04}-{}", text::slug(&identity(object)));
        let id = ObjectId::of(object);
        let enclosed = listed.iter().find(|it| it.id() == id.borrowed()).map(|it| {
            let mut list = empty_list(it);
            list.merge(&Value::map([("items", Value::list([object.clone()]))]));
            list
        });
        add_verbatim(&mut chart.files, "", &stem, enclosed.as_ref().unwrap_or(object));
    }
    // In the chart itself, Helm would store each object twice: as a file and in the manifest.
    if chart.files.values().map(|bytes| bytes.len()).sum::<usize>() > MOST_BYTES_STORED_TWICE {
        chart.files = chart
            .files
            .into_iter()
            .map(|(path, bytes)| (format!("{SUBCHART}{path}"), bytes))
            .collect();
        add_metadata(&mut chart.files, SUBCHART, "definitions");
    }
    add_metadata(&mut chart.files, "", NAME);
    chart
}

fn identity(object: &Value) -> String {
    let parts = [&object["kind"], &object["metadata"]["name"]];
    parts.map(|part| part.as_str().unwrap_or_default()).join("-")
}
