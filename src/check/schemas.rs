//! The schemas of a bundle's custom kinds. Each is read only once an object needs it, and is then cached.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tierup_cache::{Cache, Digest, Memo};
use tierup_lang::{Api, BundleSettings, Diagnostic, Result, SourceFile, Value, yaml};

use super::contents;
use crate::deployment::DeployedRelease;
use crate::facts::Facts;
use crate::helm::{Cut, Detail, SCHEMA_STUB};
use crate::inspect::cache_key;
use crate::kube::{CRD, Document, ObjectId, Origin, open_list};
use crate::schema::Schema;

/// By version.
pub type Versions = Arc<BTreeMap<String, Schema>>;

/// By group and kind, the copies of its CRD that differ.
pub struct Definitions<'a>(HashMap<(String, String), Vec<Definition<'a>>>);

pub struct Definition<'a> {
    pub digest: Digest,
    name: String,
    home: Home<'a>,
}

#[derive(Clone, Copy)]
enum Home<'a> {
    Release(&'a DeployedRelease),
    File(&'a Arc<SourceFile>),
}

impl<'a> Definitions<'a> {
    /// A kind that the cluster has goes by `cluster_crds` alone, since a chart's copy is left out.
    pub fn of(
        releases: &[&'a DeployedRelease],
        settings: &'a BundleSettings,
        cache: &Cache,
    ) -> Result<Self> {
        let mut definitions = Self(HashMap::new());
        for release in releases {
            definitions.add(&release.facts, Home::Release(release));
        }
        for api in &settings.cluster_apis {
            definitions.0.remove(&(api.group.clone(), api.kind.clone()));
        }
        for file in &settings.cluster_crds {
            let read = || {
                let mut facts = Facts::default();
                crds_in(file)?
                    .iter()
                    .try_for_each(|crd| facts.add(crd, crd, &"".into(), Origin::Template))?;
                Ok::<_, tierup_lang::Error>(facts)
            };
            definitions.add(
                &cache.remember(&cache_key("crd file").with(&file.text).finish(), read)?,
                Home::File(file),
            );
        }
        Ok(definitions)
    }

    fn add(&mut self, facts: &Facts, home: Home<'a>) {
        for (object, crd) in facts.crds() {
            let copies = self.0.entry((crd.group.clone(), crd.kind.clone())).or_default();
            if copies.iter().all(|copy| copy.digest != crd.spec_digest) {
                copies.push(Definition {
                    digest: crd.spec_digest,
                    name: object.name.clone(),
                    home,
                });
            }
        }
    }

    pub fn of_kind(&self, api: &Api) -> &[Definition<'a>] {
        self.0.get(&(api.group.clone(), api.kind.clone())).map_or(&[], Vec::as_slice)
    }
}

/// The schemas that this run has read, by their CRD's digest.
#[derive(Default)]
pub struct Schemas(Memo<Digest, Result<Versions>>);

impl Schemas {
    pub fn of(&self, definition: &Definition, cache: &Cache) -> Result<Versions> {
        let key = cache_key("schema").with(definition.digest).finish();
        self.0
            .get_or(definition.digest, || cache.remember(&key, || definition.read().map(Arc::new)))
    }
}

impl Definition<'_> {
    fn read(&self) -> Result<BTreeMap<String, Schema>> {
        let is_it = |crd: &Value| {
            ObjectId::of(crd).is_crd() && crd["metadata"]["name"].as_str() == Some(&self.name)
        };
        let whole = |crd: Option<Value>| Schema::of_crd(&crd.unwrap_or_default(), &Value::clone);
        let release = match self.home {
            Home::File(file) => return Ok(whole(crds_in(file)?.into_iter().find(is_it))),
            Home::Release(release) => release,
        };
        let may_hold_it =
            |document: &Document| document.text.contains(&self.name) && document.text.contains(CRD);
        let find =
            |objects: Vec<contents::Rendered>| objects.into_iter().map(|it| it.value).find(is_it);
        let crd = find(contents::objects(release, may_hold_it)?);
        let Some(rendering) = &release.rendering else { return Ok(whole(crd)) };
        let (cut, is_complete) = (rendering.cut()?, Cell::new(true));
        let splice = |map: &Value| {
            spliced(map, &cut).unwrap_or_else(|| (is_complete.set(false), Value::Null).1)
        };
        let versions = Schema::of_crd(&crd.unwrap_or_default(), &splice);
        if is_complete.get() {
            return Ok(versions);
        }
        let documents = rendering.render(Detail::Full)?;
        Ok(whole(find(contents::of_documents(documents.iter().filter(|it| may_hold_it(it)))?)))
    }
}

fn crds_in(file: &Arc<SourceFile>) -> Result<Vec<Value>> {
    let objects = yaml::read_manifests(file)?.into_iter().flat_map(open_list);
    let crds = Vec::from_iter(objects.filter(|object| ObjectId::of(object).is_crd()));
    let none = || {
        Diagnostic::error(format!("{} holds no CRD", file.path.display()))
            .help("take it out of `cluster_crds`")
    };
    if crds.is_empty() { Err(none().into()) } else { Ok(crds) }
}

/// The map, with what was cut out of it. `None` if the chart does not have that text.
fn spliced(map: &Value, cut: &Cut) -> Option<Value> {
    let Some(stub) = map.get(SCHEMA_STUB.trim_end_matches(':')) else { return Some(map.clone()) };
    let block = str::from_utf8(cut.block(stub.items().first()?.as_str()?)?).ok()?;
    let read =
        yaml::read_documents(&without_descriptions(block)).or_else(|_| yaml::read_documents(block));
    let restored = read.ok()?.pop().unwrap_or_default();
    let rest = map.entries().filter(|(_, value)| *value != stub);
    Some(Value::map(
        restored.entries().chain(rest).map(|(key, value)| (key.clone(), value.clone())),
    ))
}

/// Descriptions are most of a schema's text, and a parser is slower than this.
fn without_descriptions(schema: &str) -> String {
    let (mut kept, mut skipped_depth) = (String::with_capacity(schema.len() / 4), None);
    for line in schema.split_inclusive('\n') {
        let content = line.trim_start_matches(' ');
        let depth = line.len() - content.len();
        if skipped_depth.is_some_and(|outer| depth > outer || content.trim().is_empty()) {
            continue;
        }
        // With nothing after it, or a map, it is a property of that name.
        let text = content.strip_prefix("description: ").map(str::trim);
        skipped_depth =
            text.filter(|it| !it.is_empty() && !it.starts_with(['{', '#'])).map(|_| depth);
        kept.extend(match skipped_depth {
            Some(_) => [&line[..depth], "description: x\n"],
            None => [line, ""],
        });
    }
    kept
}
