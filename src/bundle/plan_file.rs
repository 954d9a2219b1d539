//! `plan.json`: the plan, and the hash of every file that tierup wrote. Every later release reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tierup_base::is_default;
use tierup_base::paths::stays_inside;
use tierup_cache::{Digest, Key};
use tierup_lang::{
    BundleSettings, ChartMode, Diagnostic, KubeVersion, RemoteChart, Result, Tool, Value,
};

use super::migrate;
use crate::deployment::{DataRules, DeployedRelease, HelmRelease, Inputs, Listed};
use crate::facts::Doubt;
use crate::plan::{Need, Order};

pub const PLAN_FILE: &str = "plan.json";
const FORMAT: u64 = 2;
const SEAL: &str = ",\n  \"seal\": \"";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanFile {
    format: u64,
    /// The bundle's, if the recipe gives it one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// `None` for a recipe without targets.
    pub target: Option<String>,
    pub hash: Digest,
    pub kubernetes: KubeVersion,
    pub charts: ChartMode,
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: Tool,
    /// As the recipe gives them under the output's name, with their defaults.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_settings: Value,
    pub kube_context: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub serial: bool,
    /// It was built with `--only`, so a release that it lacks may still be in the recipe.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partial: bool,
    /// What decided which objects the releases' `holds` list.
    #[serde(default)]
    pub data_rules: DataRules,
    /// The file that a user gives the tool.
    pub entry_point: String,
    /// The files that hold releases, in the order that they run.
    pub helmfiles: Vec<String>,
    pub levels: Vec<Level>,
    /// By path in the bundle.
    pub files: BTreeMap<String, Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Level {
    pub hash: Digest,
    pub releases: Vec<Entry>,
}

/// One release.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The block's name. Helm's is in `inputs`.
    pub name: String,
    pub namespace: String,
    pub hash: Digest,
    pub file: String,
    pub needs: Vec<Need>,
    /// What it needs of releases that need it too, and so install at the same time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub beside: Vec<Need>,
    /// Releases of earlier files that it does not need, but must not install at the same time as.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turns: Vec<String>,
    /// The path of its chart, if the bundle holds it.
    pub archive: Option<String>,
    /// Its chart, if the bundle holds that unpacked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub folder: Option<ChartFolder>,
    /// The file that holds its values besides `values.yaml`, if one does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub manifest: Option<String>,
    /// Its chart has gained a ConfigMap, so that the tool does not skip the release.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marker: bool,
    pub inputs: Inputs,
    /// The objects whose deletion loses data. A build checks these without rendering the old bundle.
    #[serde(default, skip_serializing_if = "is_default")]
    pub holds: Arc<[Listed]>,
    /// Its chart may render other objects for an upgrade than for an install.
    #[serde(default, skip_serializing_if = "is_default")]
    pub differs_on_upgrade: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChartFolder {
    /// It ends in `/`.
    pub path: String,
    pub digest: Digest,
}

impl Entry {
    /// For a release whose chart the bundle does not hold.
    pub fn new(release: &DeployedRelease, file: &str, order: &Order) -> Self {
        Self {
            name: release.key.clone(),
            namespace: release.inputs.namespace.clone(),
            hash: release.inputs.hash(),
            file: file.into(),
            needs: order.needs_of(release.id),
            beside: order.beside(release.id),
            turns: order.turns(release.id),
            archive: None,
            folder: None,
            manifest: None,
            marker: false,
            inputs: release.inputs.clone(),
            holds: release.holds.clone(),
            differs_on_upgrade: release.upgrade_facts.is_some(),
            doubt: release.doubt,
        }
    }

    /// Where its chart is, if the bundle does not hold it.
    pub fn link(&self) -> Option<&RemoteChart> {
        self.inputs.link.as_ref().filter(|_| self.archive.is_none())
    }

    /// The namespace and the name by which Helm knows the release.
    pub fn identity(&self) -> (&str, &str) {
        (&self.namespace, &self.inputs.name)
    }

    pub fn helm_release(&self) -> HelmRelease {
        HelmRelease { namespace: self.namespace.clone(), name: self.inputs.name.clone() }
    }
}

impl PlanFile {
    pub fn new(
        target: Option<String>,
        settings: &BundleSettings,
        entry_point: &str,
        helmfiles: Vec<String>,
        levels: Vec<Vec<Entry>>,
    ) -> Self {
        let (hash, levels) = hashed(levels, settings.kube_context.as_deref());
        let tool = settings.output.tool();
        Self {
            format: FORMAT,
            name: settings.name.clone(),
            serial: settings.serial,
            partial: false,
            target,
            hash,
            kubernetes: settings.kubernetes,
            charts: settings.charts,
            output: tool,
            output_settings: serde_json::json!(settings.output)[tool.to_string()].take().into(),
            kube_context: settings.kube_context.clone(),
            data_rules: DataRules::new(&settings.data_kinds),
            entry_point: entry_point.into(),
            helmfiles,
            levels,
            files: BTreeMap::new(),
        }
    }

    pub fn target_name(&self) -> &str {
        self.target.as_deref().unwrap_or("default")
    }

    /// Whether both deploy the same, and know as much of it.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.hash, self.charts, self.output) == (other.hash, other.charts, other.output)
    }

    /// Whether its entries have their `turns`. Without those, only the order of files is safe.
    pub fn knows_turns(&self) -> bool {
        self.format > 1
    }

    /// In install order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.levels.iter().flat_map(|level| &level.releases)
    }

    /// The folders of the charts that the bundle holds unpacked, each once.
    pub fn chart_folders(&self) -> Vec<String> {
        let folders = self.entries().flat_map(|entry| &entry.folder).map(|it| &it.path);
        BTreeSet::from_iter(folders).into_iter().cloned().collect()
    }

    /// Whether the release's objects come from a render of its chart.
    pub fn renders(&self, entry: &Entry) -> bool {
        self.charts != ChartMode::Unread
            && entry.inputs.installed()
            && entry.inputs.crd_release.is_none()
    }

    /// Each release by name, with its level.
    pub fn index(&self) -> BTreeMap<&str, (usize, &Entry)> {
        let levels = self.levels.iter().enumerate();
        let entries =
            levels.flat_map(|(number, it)| it.releases.iter().map(move |it| (number, it)));
        entries.map(|(number, entry)| (entry.name.as_str(), (number, entry))).collect()
    }

    /// The text ends with a seal over the rest, since no other file can hold this one's hash.
    pub fn to_text(&self) -> String {
        let text = serde_json::to_string_pretty(self).expect("plans have string keys");
        let body = text.strip_suffix("\n}").unwrap_or(&text);
        format!("{body}{SEAL}{}\"\n}}\n", Digest::of(body))
    }

    /// `None` where the folder has no `plan.json`.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(PLAN_FILE);
        match fs_err::read_to_string(&path) {
            Ok(text) => Self::parse(&text, &path).map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Reads one that was edited by hand too.
    pub(super) fn read_unsealed(folder: &Path) -> Option<Self> {
        Self::from_json(&fs_err::read_to_string(folder.join(PLAN_FILE)).ok()?).ok()
    }

    fn from_json(text: &str) -> serde_json::Result<Self> {
        match serde_json::from_str::<Self>(text) {
            Ok(plan) if plan.format > 1 => return Ok(plan),
            Err(error) if format_of(text) != Some(1) => return Err(error),
            _ => {}
        }
        let mut json = serde_json::from_str(text)?;
        migrate::from_format_1(&mut json);
        let plan: Self = serde_json::from_value(json)?;
        let rehashed = |entry: Entry| Entry { hash: entry.inputs.hash(), ..entry };
        let levels =
            plan.levels.into_iter().map(|it| it.releases.into_iter().map(rehashed).collect());
        let (hash, levels) = hashed(levels.collect(), plan.kube_context.as_deref());
        Ok(Self { hash, levels, ..plan })
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let path = path.display();
        let plan = Self::from_json(text);
        let format = plan.as_ref().map(|plan| plan.format).ok();
        let format = format.or_else(|| format_of(text));
        if let Some(format) = format.filter(|format| *format > FORMAT) {
            return Err(Diagnostic::error(format!(
                "{path} has format {format}, from a newer tierup"
            ))
            .help("upgrade tierup")
            .into());
        }
        let refuse = |cause: String| {
            Diagnostic::error(format!("{path} is not as tierup wrote it: {cause}"))
                .help("restore it, or replace the bundle with `tierup build --force`")
        };
        let plan = plan.map_err(|error| refuse(error.to_string()))?;
        if let Some(file) = plan.files.keys().find(|file| !stays_inside(file)) {
            return Err(refuse(format!("`{file}` lies outside the bundle")).into());
        }
        let text = text.replace("\r\n", "\n");
        match text.rsplit_once(SEAL) {
            Some((body, seal)) if seal.starts_with(&Digest::of(body).to_string()) => Ok(plan),
            _ => Err(refuse("it was edited by hand".into()).into()),
        }
    }
}

fn format_of(text: &str) -> Option<u64> {
    serde_json::from_str::<serde_json::Value>(text).ok()?.get("format")?.as_u64()
}

/// The hash of a plan, and its levels. A level's covers the order among its releases too.
fn hashed(levels: Vec<Vec<Entry>>, kube_context: Option<&str>) -> (Digest, Vec<Level>) {
    let level = |releases: Vec<Entry>| {
        let mut key = Key::new("level").with(kube_context.unwrap_or_default());
        let is_in_level = |name| releases.binary_search_by_key(&name, |entry| &entry.name).is_ok();
        for entry in &releases {
            let siblings =
                entry.needs.iter().map(|need| &need.release).filter(|it| is_in_level(*it));
            key.add(siblings.fold(Key::new(&entry.name).with(entry.hash), Key::with).finish());
        }
        Level { hash: key.finish(), releases }
    };
    let levels = Vec::from_iter(levels.into_iter().map(level));
    (levels.iter().fold(Key::new("plan"), |key, level| key.with(level.hash)).finish(), levels)
}
