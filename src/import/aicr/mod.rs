//! A resolved NVIDIA AICR recipe, read as `aicr bundle` reads it.

mod data;
mod manifests;

use std::collections::BTreeSet;
use std::path::Path;

use tierup_lang::{Diagnostic, Error, Result, Value};

use super::draft::{Block, Draft, TargetDraft, ValuesLayer, default_kubernetes, first_set, text};
use data::{ComponentRef, Data, Resolved};
use manifests::ManifestReleases;

/// The component that AICR's own script does not wait for: its resources never report that they are ready.
const NOT_AWAITED: &str = "kai-scheduler";

pub fn import(file: &Path, data: &Path) -> Result<Draft> {
    let (recipe, data) = (Resolved::read(file)?, Data::open(data)?);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut draft = Draft {
        title: format!("Imported from the AICR recipe {}.", name.escape_debug()),
        names: vec![("tolerations".into(), tolerations())],
        ..Draft::default()
    };
    for section in ["constraints", "validation"].into_iter().filter(|it| recipe.has(it)) {
        draft.notes.lost("only `aicr validate` reads these sections", section);
    }
    let mut components = Vec::new();
    for component in &recipe.components {
        if component.overrides["enabled"] == Value::Bool(false) {
            draft.notes.remark("switched off in the recipe", &component.name);
        } else if component.kind == "Kustomize" {
            let why = "tierup does not run kustomize: add its output as `manifests`";
            draft.notes.left_out(why, &component.name);
        } else {
            components.push(component);
        }
    }
    components.sort_by_key(|component| recipe.position(&component.name));
    let releases = components.iter().map(|component| {
        let releases = releases(component, &components, &recipe, &data, &mut draft);
        releases.map_err(|error| recipe.blame(&component.name, error))
    });
    let releases = Error::gather(releases)?.concat();
    if releases.is_empty() {
        let error = Diagnostic::error(format!("{} has no component to import", file.display()));
        return Err(error.into());
    }
    let bundle = [("kubernetes".into(), default_kubernetes().into())].into();
    draft.targets.push(TargetDraft { name: None, bundle, releases });
    draft.sources = data.files_read.take().into_iter().chain([file.into()]).collect();
    Ok(draft)
}

/// The component's chart, with the manifests that go before and after it.
fn releases(
    component: &ComponentRef,
    all: &[&ComponentRef],
    recipe: &Resolved,
    data: &Data,
    draft: &mut Draft,
) -> Result<Vec<Block>> {
    let name = component.name.as_str();
    let entry = data.registry_entry(name);
    let mut shared = Block::new(name);
    let default = |section| text(&entry[section]["defaultNamespace"]);
    let namespace = first_set([&component.namespace, default("helm"), default("manifest"), name]);
    add_values(&mut shared, component, data)?;
    if !component.patches.is_empty() {
        draft.notes.lost("`patches`, which AICR itself does not apply", name);
    }

    let mut maker = ManifestReleases { component, namespace, shared: &shared, data, draft };
    let last = if component.has_chart() { format!("{name}-post") } else { name.into() };
    let mut releases = maker.before()?;
    releases.extend(component.has_chart().then(|| chart(component, entry, &shared, namespace)));
    releases.extend(maker.release(&last, namespace, &component.manifest_files)?);
    let Some(main) = releases.iter().position(|release| release.key == name) else {
        return Err(Diagnostic::error("it has neither a `source` nor `manifestFiles`").into());
    };

    let mut needs = BTreeSet::new();
    let mut after = BTreeSet::new();
    for needed in &component.dependency_refs {
        recipe.require(needed)?;
        let Some(other) = all.iter().find(|other| other.name == *needed) else { continue };
        needs.insert(needed.clone());
        let has_post = other.has_chart() && !other.manifest_files.is_empty();
        after.extend(has_post.then(|| format!("{needed}-post")));
    }
    releases[main].set_list("needs", needs.clone());
    if main > 0 {
        after.extend(needs);
    }
    for release in &mut releases {
        release.set_list("after", std::mem::replace(&mut after, [release.key.clone()].into()));
    }

    // Several releases that read the same values take them from a component.
    let mut readers: Vec<_> =
        releases.iter_mut().filter(|release| release.fields.get("values").is_some()).collect();
    if readers.len() > 1 {
        shared.key = format!("{name}-values");
        for reader in &mut readers {
            reader.from = Some(shared.key.clone());
            reader.layers.clear();
        }
        draft.components.push(shared);
    }
    Ok(releases)
}

fn chart(component: &ComponentRef, entry: &Value, shared: &Block, namespace: &str) -> Block {
    let mut release = shared.clone();
    let default_chart = text(&entry["helm"]["defaultChart"]).rsplit('/').next().unwrap_or_default();
    let chart = first_set([&component.chart, default_chart, &component.name]);
    if component.source.starts_with("oci://") {
        release.set("chart", format!("{}/{chart}", component.source.trim_end_matches('/')));
    } else {
        release.set("repo", component.source.as_str());
        release.set("chart", chart);
    }
    if !component.version.is_empty() {
        release.set("version", component.version.as_str());
    }
    if namespace != release.key {
        release.set("namespace", namespace);
    }
    if entry["hasSelfRefCRDs"] == Value::Bool(true) {
        release.set("self_ref_crds", true);
    }
    if component.name == NOT_AWAITED {
        release.set("wait", false);
    }
    release
}

/// The component's own file, then the recipe's, its overrides, and the default tolerations.
fn add_values(block: &mut Block, component: &ComponentRef, data: &Data) -> Result<()> {
    let base = format!("components/{}/values.yaml", component.name);
    let own = Some(component.values_file.as_str()).filter(|path| !path.is_empty());
    let base = own.filter(|own| *own != base && data.has(&base)).map(|_| base.as_str());
    for path in base.into_iter().chain(own) {
        let (bytes, as_helm_reads, as_aicr_reads) = data.values(path)?;
        let short = path.trim_start_matches("components/").replace("/values", "");
        let copy = format!("values/{short}");
        block.add_values(ValuesLayer::file(copy, bytes, &as_helm_reads, as_aicr_reads));
    }
    if component.overrides.as_map().is_some() {
        block.set("values", component.overrides.clone());
    }
    let scheduling = &data.registry_entry(&component.name)["nodeScheduling"];
    for path in
        ["system", "accelerated"].iter().flat_map(|it| scheduling[it]["tolerationPaths"].items())
    {
        block.set(&format!("values.{}", text(path)), tolerations());
    }
    // AICR resolves no references, so whatever looks like one is text.
    block.fields = block.fields.map_strings(&mut |text| text.into());
    Ok(())
}

/// What `aicr bundle` sets unless told otherwise.
fn tolerations() -> Value {
    Value::list([Value::map([("operator", "Exists".into())])])
}
