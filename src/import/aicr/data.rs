//! AICR's files: the resolved recipe, and the data folder that it refers to.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use tierup_base::paths::stays_inside;
use tierup_lang::{Diagnostic, Error, Result, SourceFile, Span, Value, yaml};

use crate::text::{prefixed, slug};

pub struct Resolved {
    pub components: Vec<ComponentRef>,
    document: Value,
    file: Arc<SourceFile>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ComponentRef {
    pub name: String,
    pub namespace: String,
    pub chart: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub source: String,
    pub version: String,
    pub values_file: String,
    pub overrides: Value,
    pub patches: Vec<String>,
    pub dependency_refs: Vec<String>,
    pub pre_manifest_files: Vec<String>,
    pub manifest_files: Vec<String>,
}

pub struct Data {
    folder: PathBuf,
    registry: Value,
    pub files_read: RefCell<Vec<PathBuf>>,
}

impl ComponentRef {
    pub fn has_chart(&self) -> bool {
        !self.source.is_empty()
    }
}

impl Resolved {
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Parts {
            component_refs: Vec<ComponentRef>,
        }
        let file = SourceFile::read(path)?;
        let document = yaml::read_values(&file)?;
        if document["kind"].as_str().is_none_or(|kind| !kind.eq_ignore_ascii_case("RecipeResult")) {
            let message = format!("{} is not a resolved AICR recipe", path.display());
            let help = "give the output of `aicr recipe`, whose `kind` is RecipeResult";
            return Err(Diagnostic::error(message).help(help).into());
        }
        let parts: Parts = serde_yaml::from_str(&file.text)
            .map_err(|error| Diagnostic::error(format!("{}: {error}", path.display())))?;
        let recipe = Self { components: parts.component_refs, document, file };
        for name in recipe.components.iter().map(|component| &component.name) {
            let refuse = |why| Err(recipe.blame(name, Diagnostic::error(why).into()));
            if name.is_empty() || slug(name) != *name {
                return refuse("no Helm release can have this name");
            }
            if recipe.components.iter().filter(|other| other.name == *name).count() > 1 {
                return refuse("it is listed twice");
            }
        }
        Ok(recipe)
    }

    pub fn has(&self, section: &str) -> bool {
        !self.document[section].is_null()
    }

    pub fn position(&self, component: &str) -> Option<usize> {
        let order = self.document["deploymentOrder"].items();
        order.iter().position(|name| name.as_str() == Some(component))
    }

    pub fn require(&self, component: &str) -> Result<()> {
        let names = || self.components.iter().map(|component| component.name.as_str());
        if names().any(|name| name == component) {
            return Ok(());
        }
        let error =
            Diagnostic::error(format!("it depends on `{component}`, which the recipe lacks"));
        Err(error.suggest(component, names()).into())
    }

    /// Points errors at the component's line.
    pub fn blame(&self, component: &str, error: Error) -> Error {
        let line = self.file.text.find(&format!("name: {component}\n"));
        let span = line.map(|at| Span::rest_of_line(&self.file, at));
        let context = format!("cannot import the component `{component}`");
        error.map(|error| span.iter().fold(prefixed(&context, error), Diagnostic::at))
    }
}

impl Data {
    pub fn open(folder: &Path) -> Result<Self> {
        let help = "`--data` names AICR's `recipes` folder, which holds registry.yaml";
        let registry = read_or_advise(&folder.join("registry.yaml"), help)?;
        let files_read = vec![registry.path.clone()].into();
        Ok(Self { folder: folder.into(), registry: yaml::read_values(&registry)?, files_read })
    }

    /// `Null` for a component that the registry does not know.
    pub fn registry_entry(&self, name: &str) -> &Value {
        let mut entries = self.registry["components"].items().iter();
        entries.find(|entry| entry["name"].as_str() == Some(name)).unwrap_or(&Value::Null)
    }

    pub fn has(&self, path: &str) -> bool {
        self.folder.join(path).is_file()
    }

    pub fn read(&self, path: &str) -> Result<Arc<SourceFile>> {
        if !stays_inside(path) {
            let message = format!("`{path}` is not a plain path within the data folder");
            return Err(Diagnostic::error(message).into());
        }
        self.files_read.borrow_mut().push(self.folder.join(path));
        let help = "give `--data` the folder of the AICR release that made the recipe";
        read_or_advise(&self.folder.join(path), help)
    }

    /// A values file's bytes, what Helm reads in them, and what AICR does.
    pub fn values(&self, path: &str) -> Result<(Vec<u8>, Value, Value)> {
        let file = self.read(path)?;
        let values = yaml::read_values(&file)?;
        let strict =
            serde_yaml::from_str::<serde_yaml::Value>(&file.text).ok().and_then(|mut it| {
                it.apply_merge().ok()?;
                serde_json::to_value(it).ok().map(Value::from)
            });
        let as_aicr_reads = strict.map_or(values.clone(), |strict| with_words(&values, &strict));
        Ok((fs_err::read(&file.path)?, values, as_aicr_reads))
    }
}

fn read_or_advise(path: &Path, help: &str) -> Result<Arc<SourceFile>> {
    SourceFile::read(path).map_err(|error| error.map(|error| error.help(help)))
}

/// Values as AICR reads them: as YAML 1.2, where `yes` and `on` are words. Its numbers are Helm's.
fn with_words(helm: &Value, strict: &Value) -> Value {
    match (helm, strict) {
        (Value::Bool(_), Value::String(_)) => strict.clone(),
        (Value::List(left), Value::List(right)) => {
            Value::list(left.iter().zip(right.iter()).map(|(left, right)| with_words(left, right)))
        }
        (Value::Map(left), Value::Map(right)) => Value::map(right.iter().map(|(key, right)| {
            (key.clone(), left.get(key).map_or(right.clone(), |left| with_words(left, right)))
        })),
        _ => helm.clone(),
    }
}
