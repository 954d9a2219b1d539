//! One state file as `helmfile build` prints it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tierup_base::paths::tidy;
use tierup_lang::{Diagnostic, Result, Value, yaml};

use crate::import::copies::{matching, shown};
use crate::import::draft::{Notes, first_set, text};

/// The keys of a release whose entries may name files.
pub const LISTS: [&str; 3] = ["values", "strategicMergePatches", "jsonPatches"];

/// The text that helmfile would hand to Helm, for each file where that is not the file's own.
pub type RenderedFiles = HashMap<PathBuf, String>;

pub fn is_template(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gotmpl")
}

pub struct State {
    pub path: PathBuf,
    pub document: Value,
    /// Those whose `condition` holds, with their files once those are rendered.
    pub releases: Vec<(Value, RenderedFiles)>,
    /// The YAML of its `.Values`, as printed, for templates to read with the types that they had.
    pub values_text: String,
}

/// Whether helmfile installs the release. It reads no file of one that it uninstalls.
pub fn is_installed(release: &Value) -> bool {
    release["installed"] != Value::Bool(false)
}

/// Whether the release has no `condition`, or one that is `true`. helmfile leaves any other alone.
fn is_enabled(release: &Value, state: &Value) -> bool {
    let value = |path: &str| path.split('.').fold(&state["renderedvalues"], |it, key| &it[key]);
    release["condition"].as_str().is_none_or(|path| value(path) == &Value::Bool(true))
}

impl State {
    /// `printed` starts with the file's path. `raw` is the same, with the evaluation's marks in it.
    pub fn read(printed: &str, raw: &str) -> Result<Self> {
        let (source, body) = printed.split_once('\n').unwrap_or_default();
        let documents = yaml::read_documents(body).map_err(|error| {
            Diagnostic::error(format!("cannot read what helmfile printed for {source}: {error}"))
        })?;
        let document = documents.into_iter().next().unwrap_or_default();
        // Among a folder's files, the source line repeats the working folder.
        let own = Path::new(text(&document["filepath"]));
        let path = tidy(if own.is_absolute() { own } else { Path::new(source) });
        let values_text =
            raw.rfind("\nrenderedvalues:").map_or("renderedvalues: {}", |at| &raw[at..]);
        let enabled = document["releases"].items().iter().filter(|it| is_enabled(it, &document));
        let releases = enabled.map(|release| (release.clone(), RenderedFiles::new())).collect();
        Ok(Self { path, document, releases, values_text: values_text.into() })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Its repositories, with absolute paths to their certificates.
    pub fn repositories(&self) -> impl Iterator<Item = Value> {
        let entry = |(key, value): (&Arc<str>, &Value)| match key.ends_with("File") {
            true => (key.clone(), (&*self.folder().join(text(value)).to_string_lossy()).into()),
            false => (key.clone(), value.clone()),
        };
        let repositories = self.document["repositories"].items().iter();
        repositories.map(move |repository| Value::map(repository.entries().map(entry)))
    }

    /// A release's own setting, or else the file's default.
    pub fn setting<'a>(&'a self, release: &'a Value, key: &str) -> &'a Value {
        release.get(key).unwrap_or(&self.document["helmDefaults"][key])
    }

    /// Lists what the recipe will lack: the hooks of the whole file, and releases that are off.
    pub fn note_omissions(&self, environment: &str, notes: &mut Notes) {
        for hook in self.document["hooks"].items() {
            let name = first_set([text(&hook["name"]), text(&hook["command"]), "kubectlApply"]);
            let what = "hooks of a whole file: move them to a release, or run them around helmfile";
            notes.lost(what, format!("`{name}` in {}", shown(&self.path)));
        }
        let why = "since their `condition` is false there";
        let off = format!("not in the recipe for `{environment}`, {why}");
        for release in self.document["releases"].items() {
            if !is_enabled(release, &self.document) {
                notes.remark(&off, text(&release["name"]));
            }
        }
    }

    pub fn kube_context<'a>(&'a self, release: &'a Value, environment: &str) -> &'a str {
        let of_environment = &self.document["environments"][environment]["kubeContext"];
        release.get("kubeContext").unwrap_or(of_environment).as_str().unwrap_or_default()
    }

    /// The values and patch files of a release. Those that are missing are reported later.
    pub fn files_of(&self, release: &Value) -> Vec<PathBuf> {
        let entries = |list| release[list].items().iter().map(move |entry| (list, entry));
        let entries = LISTS.into_iter().flat_map(entries);
        entries.filter_map(|(list, it)| self.file(release, list, it.as_str()?).ok()?).collect()
    }

    /// This file, its releases' files, and those that its or its sub-helmfiles' `.Values` come from.
    pub fn named_files(&self, environment: &str) -> impl Iterator<Item = PathBuf> {
        let owners = [&self.document, &self.document["environments"][environment]];
        let owners = owners.into_iter().chain(self.document["helmfiles"].items());
        let entries = owners.flat_map(|owner| owner["values"].items()).filter_map(Value::as_str);
        let files = self.releases.iter().flat_map(|release| self.files_of(&release.0));
        entries.flat_map(|it| matching(self.folder(), it)).chain(files).chain([self.path.clone()])
    }

    /// The file that an entry of a release's list names. `None` if it is missing and may be.
    pub fn file(&self, release: &Value, list: &str, entry: &str) -> Result<Option<PathBuf>> {
        let prefix =
            if list.ends_with("Patches") { "" } else { text(&release["valuesPathPrefix"]) };
        let mut found = matching(self.folder(), &format!("{prefix}{entry}")).into_iter();
        let handler =
            release.get("missingFileHandler").unwrap_or(&self.document["missingFileHandler"]);
        let problem = match (found.next(), found.next()) {
            (Some(path), None) => return Ok(Some(path)),
            (None, _) if ["Warn", "Info", "Debug"].contains(&text(handler)) => return Ok(None),
            (None, _) => "does not exist",
            _ => "matches several files",
        };
        let (name, state) = (text(&release["name"]), shown(&self.path));
        let message = format!("`{prefix}{entry}`, in the `{list}` of release `{name}`, {problem}");
        let error = Diagnostic::error(message).note(format!("it is named in {state}"));
        Err(error.help("mend the path; if a hook makes the file, run helmfile once first").into())
    }
}
