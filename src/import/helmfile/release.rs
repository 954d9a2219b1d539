//! Turns one release of an evaluated helmfile into a block.

use std::path::{Path, PathBuf};

use regex_lite::Captures;
use tierup_base::paths::{self, tidy};
use tierup_lang::{Result, SourceFile, Value, yaml};

use super::evaluator::Evaluator;
use super::state::{RenderedFiles, State, is_installed, is_template};
use crate::import::copies::{UniquePaths, shown};
use crate::import::draft::{Block, Draft, Notes, ValuesLayer, text};
use crate::text::regex;

/// Helm's timeout, which helmfile leaves in force.
const DEFAULT_TIMEOUT: i64 = 300;
/// Keys that are converted by name, or that have done their work once helmfile has evaluated the file.
const HANDLED: &str = "chart chartPath condition conditionTemplate devel directory forceGoGetter hooks inherit jsonPatches \
    keyring kubeContext labels missingFileHandler missingFileHandlerConfig name namespace needs postRendererArgs secrets \
    set setString setTemplate skipDeps skipRefresh strategicMergePatches timeout values valuesPathPrefix \
    valuesTemplate version wait";
/// Keys that a bundle cannot hold, and that change no object.
const HARMLESS: [&str; 5] = ["diffArgs", "skipCRDs", "unitTests", "verify", "adopt"];
/// Helm flags that change which objects a release has, or where.
const WEIGHTY_FLAGS: [&str; 7] =
    ["--set", "--values", "-f", "--post-renderer", "--kube", "--namespace", "--no-hooks"];

/// What converting all releases of one view gives.
#[derive(Default)]
pub struct Evaluation {
    /// By environment.
    pub releases: Vec<Vec<Converted>>,
    /// With the copied files and the notes, but no release yet.
    pub draft: Draft,
    pub repositories: Vec<Value>,
    places: UniquePaths,
}

/// A release as helmfile knows it, and as the recipe will.
pub struct Converted {
    pub id: Id,
    pub state: PathBuf,
    /// The handles of the releases that it needs.
    pub needs: Vec<String>,
    /// The helmfile's name for its repository.
    pub repository: Option<String>,
    /// Whether a recipe can name its chart. If not, the block's `held_back` says why.
    pub has_chart: bool,
    /// What the check renders in place of untrusted files.
    pub snapshot: Value,
    pub block: Block,
}

impl Converted {
    /// Whether the bundle installs it.
    pub fn is_rendered(&self) -> bool {
        self.block.is_applied() && is_installed(&self.block.fields["helmfile"])
    }
}

/// A release as helmfile names it. The context and the namespace may be empty.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Id {
    pub context: String,
    pub namespace: String,
    pub name: String,
    /// How `needs` refer to it.
    pub handle: String,
}

impl Id {
    /// An environment's context is in force for a release without being its own.
    pub fn new(context: &str, own_context: &str, namespace: &str, name: &str) -> Self {
        let handle = format!("{own_context}/{namespace}/{name}").trim_start_matches('/').into();
        Self { context: context.into(), namespace: namespace.into(), name: name.into(), handle }
    }
}

/// Converts one release. `chart.rs`, `hooks.rs`, `patches.rs` and `snapshot.rs` hold more of it.
pub struct Converter<'a> {
    pub evaluator: &'a Evaluator<'a>,
    pub evaluation: &'a mut Evaluation,
    pub notes: &'a mut Notes,
    pub environment: &'a str,
    pub state: &'a State,
    pub spec: &'a Value,
    pub rendered: &'a RenderedFiles,
    pub name: &'a str,
    pub block: Block,
    pub repository: Option<String>,
}

impl Converter<'_> {
    pub fn convert(mut self) -> Result<Converted> {
        let has_chart = self.chart().map_err(|why| self.hold_back(why)).is_ok();
        self.settings();
        self.hooks();
        let files = self.values().and_then(|()| self.set()).and_then(|()| self.patches());
        if is_installed(self.spec) {
            files?;
            self.secrets()?;
        }
        let [own_context, namespace] =
            ["kubeContext", "namespace"].map(|key| text(&self.spec[key]));
        let context = self.state.kube_context(self.spec, self.environment);
        Ok(Converted {
            id: Id::new(context, own_context, namespace, self.name),
            state: self.state.path.clone(),
            needs: self.spec["needs"].items().iter().map(|need| text(need).into()).collect(),
            snapshot: self.snapshot(),
            repository: self.repository,
            has_chart,
            block: self.block,
        })
    }

    fn settings(&mut self) {
        let (state, spec) = (self.state, self.spec);
        self.block.set("wait", state.setting(spec, "wait") == &Value::Bool(true));
        let timeout =
            Some(state.setting(spec, "timeout")).filter(|given| matches!(given, Value::Int(1..)));
        self.block.set("timeout", timeout.cloned().unwrap_or(Value::Int(DEFAULT_TIMEOUT)));
        // helmfile adds these three by itself.
        let labels = spec["labels"].without(&["name", "namespace", "chart"]);
        if labels.entries().next().is_some() {
            self.block.set("helmfile.labels", labels);
        }
        // Of the defaults, helmfile prints also those that nobody set.
        let is_set = |(key, value): &(&std::sync::Arc<str>, &Value)| {
            !matches!(value, Value::Bool(false) | Value::Int(0))
                || ["createNamespace", "historyMax"].contains(&&***key)
        };
        let defaults = state.document["helmDefaults"].entries().filter(is_set);
        for (key, value) in
            defaults.filter(|(key, _)| spec.get(key).is_none()).chain(spec.entries())
        {
            let is_weighty =
                |flag: &Value| WEIGHTY_FLAGS.iter().any(|weighty| text(flag).starts_with(weighty));
            let is_arguments = ["args", "syncArgs"].contains(&&**key);
            match &**key {
                key if HANDLED.split_whitespace().any(|handled| handled == key) => {}
                "installed" if *value == Value::Bool(true) => {}
                // The mark that the evaluation adds.
                "transformers" if *value == Value::list(["tierup"]) => {}
                key if HARMLESS.contains(&key) || is_arguments && !value.items().iter().any(is_weighty) => {
                    self.notes.lost(format!("`{key}`, which a bundle cannot hold"), self.name);
                }
                key if tierup_lang::HelmfileKeys::known().any(|known| known == key) => self.block.set(&format!("helmfile.{key}"), value.clone()),
                key => self.hold_back(format!("a bundle cannot hold its `{key}`; use `values`, `patches` or a release of its own")),
            }
        }
    }

    fn values(&mut self) -> Result<()> {
        for entry in self.spec["values"].items() {
            let Some(entry) = entry.as_str() else {
                let values = self.with_moved_references(entry);
                self.block.add_values(ValuesLayer { file: None, values });
                continue;
            };
            let Some(path) = self.file("values", entry)? else { continue };
            let text = self.rendered.get(&path);
            let rendered = text.map(|text| self.read_rendered(&path, text)).transpose()?;
            let read = || yaml::read_values(&SourceFile::read(Path::new(&shown(&path)))?);
            let (bytes, as_written) = match text.zip(rendered.clone()) {
                Some((text, values)) if is_template(&path) => (text.clone().into(), values),
                _ => (fs_err::read(&path)?, read()?),
            };
            let values = self.with_moved_references(rendered.as_ref().unwrap_or(&as_written));
            let place = self.path_for_copy("values", &path);
            self.block.add_values(ValuesLayer::file(place, bytes, &as_written, values));
        }
        Ok(())
    }

    /// Reads rendered values. An error names the line, but does not show it: the text may hold anything.
    fn read_rendered(&self, path: &Path, rendered: &str) -> Result<Value> {
        yaml::read_values(&SourceFile::new(path, rendered)).map_err(|error| {
            error.map(|error| {
                let line = error.labels.first().map_or(1, |(span, _)| span.line());
                let message = format!("{} does not render to Helm values", shown(path));
                let cause = format!("line {line} of the result: {}", error.message);
                self.evaluator.rejection(message, &cause)
            })
        })
    }

    /// Makes each reference to a file start from the bundle's folder, and not from the helmfile's.
    fn with_moved_references(&mut self, value: &Value) -> Value {
        let relative = regex!(r"(ref\+(?:file|sops|tfstate)://)([^/#?+\s][^#?+\s]*)");
        let (bundle, folder) = (self.bundle_folder(), self.state.folder());
        let mut from_bundle = |found: &Captures| {
            let what = "references to local files now start from bundle/ beside the recipe";
            self.notes.remark(what, self.name);
            format!("{}{}", &found[1], paths::relative(&bundle, &tidy(&folder.join(&found[2]))))
        };
        value.map_strings(&mut |text| match text.contains("ref+") {
            true => Value::text_or_secret_ref(&relative.replace_all(text, &mut from_bundle)),
            false => text.into(),
        })
    }

    /// Where `tierup build` will put this environment's helmfiles.
    pub(super) fn bundle_folder(&self) -> PathBuf {
        let mut folder = self.evaluator.output.join("bundle");
        folder.extend(self.evaluator.input.has_targets().then_some(self.environment));
        folder
    }

    fn set(&mut self) -> Result<()> {
        for key in ["set", "setString"] {
            let mut entries = Vec::new();
            for entry in self.spec[key].items() {
                let mut entry = self.with_moved_references(entry);
                if let Some(path) = entry["file"].as_str().map(|it| self.state.folder().join(it)) {
                    let copy = self.copy("files", &tidy(&path))?;
                    entry.merge(&Value::map([("file", copy.into())]));
                }
                entries.push(entry);
            }
            self.block.set_list(&format!("helmfile.{key}"), entries);
        }
        Ok(())
    }

    /// Sets `secrets`. Only encrypted files are copied, so that no password gets a second home.
    fn secrets(&mut self) -> Result<()> {
        let mut paths = Vec::new();
        for entry in self.spec["secrets"].items() {
            let Some(entry) = entry.as_str() else {
                self.hold_back("its `secrets` are written inline; move them to a file");
                continue;
            };
            let Some(path) = self.file("secrets", entry).unwrap_or_else(|_| {
                self.hold_back("one of its `secrets` files is missing");
                Some(tidy(&self.state.folder().join(entry)))
            }) else {
                continue;
            };
            if fs_err::read_to_string(&path).is_ok_and(|text| text.contains("ENC[")) {
                paths.push(self.copy("secrets", &path)?);
            } else {
                let what = "`secrets` files that sops did not encrypt stay where they are, but a build copies them";
                self.notes.remark(what, shown(&path));
                paths.push(paths::relative(self.evaluator.output, &path));
            }
        }
        self.block.set_list("helmfile.secrets", paths);
        Ok(())
    }

    /// The file that an entry of a list names. `None` if the recipe must do without it.
    pub(super) fn file(&mut self, list: &str, entry: &str) -> Result<Option<PathBuf>> {
        if entry.contains("://") {
            let why = format!("one of its `{list}` is remote; add a local copy to the recipe");
            self.hold_back(why);
            return Ok(None);
        }
        if !is_installed(self.spec) && is_template(Path::new(entry)) {
            let what = "templates of releases that are not installed, which helmfile never renders";
            self.notes.lost(what, self.name);
            return Ok(None);
        }
        self.state.file(self.spec, list, entry)
    }

    /// The path in the recipe's folder for a copy of this file.
    fn path_for_copy(&mut self, folder: &str, path: &Path) -> String {
        let root = self.evaluator.input.file.parent().unwrap_or(path);
        self.evaluation.draft.sources.push(path.into());
        self.evaluation.places.for_copy(folder, root, path)
    }

    pub(super) fn copy(&mut self, folder: &str, path: &Path) -> Result<String> {
        let place = self.path_for_copy(folder, path);
        self.evaluation.draft.files.insert(place.clone(), fs_err::read(path)?.into());
        Ok(place)
    }

    pub(super) fn hold_back(&mut self, why: impl Into<String>) {
        self.block.held_back.insert(why.into());
    }
}
