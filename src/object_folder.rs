//! A folder with one file for each object, by target and release.

use std::collections::{BTreeSet, HashSet};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use tierup_base::paths;
use tierup_lang::{Diagnostic, Map, Result, Value, yaml};

use crate::bundle::{Entry, PlanFile};
use crate::kube::{Document, ObjectId, Scopes};
use crate::text::slug;

/// Names the files that tierup wrote, which are the only ones that it replaces or removes.
const LISTING: &str = ".tierup-render";

pub struct ObjectFolder {
    root: PathBuf,
    listed: BTreeSet<String>,
    written: HashSet<String>,
}

pub struct ObjectFile {
    path: String,
    text: String,
    is_secret: bool,
}

pub fn object_files(
    plan: &PlanFile,
    entry: &Entry,
    scopes: &Scopes,
    documents: &[Document],
    with_secrets: bool,
) -> Result<Vec<ObjectFile>> {
    let (mut files, mut taken) = (Vec::new(), HashSet::new());
    for document in documents {
        for object in document.objects()? {
            let id = ObjectId::of(&object);
            let namespace = id.namespace.as_deref().filter(|it| *it != entry.namespace);
            let parts = [Some(&*id.kind), namespace, Some(&id.name)].into_iter().flatten();
            let stem = Vec::from_iter(parts.map(slug)).join("-").to_lowercase();
            let names = [stem.clone()].into_iter().chain((2..).map(|it| format!("{stem}-{it}")));
            let name =
                names.into_iter().find(|name| taken.insert(name.clone())).unwrap_or_default();
            let mut object =
                if id.is_secret() && !with_secrets { without_data(&object) } else { object };
            // A file alone does not say which release it is of.
            if let Some(home) = scopes.resolve(id.borrowed(), &entry.namespace).namespace {
                object.merge(&Value::map([("metadata", Value::map([("namespace", home.into())]))]));
            }
            files.push(ObjectFile {
                path: format!("{}/{}/{name}.yaml", plan.target_name(), entry.name),
                text: yaml::write(&object),
                is_secret: id.is_secret() && with_secrets,
            });
        }
    }
    Ok(files)
}

/// Its keys stay, so that a review shows them.
fn without_data(secret: &Value) -> Value {
    let mut emptied = Map::clone(secret.as_map().unwrap_or(&Map::new()));
    for field in ["data", "stringData"] {
        if let Some(data) = emptied.get_mut(field).filter(|it| !it.is_null()) {
            *data = Value::map(data.entries().map(|(key, _)| (key.clone(), "".into())));
        }
    }
    // kubectl keeps a copy of the whole object there.
    let (mut emptied, copy) =
        (Value::from(emptied), "kubectl.kubernetes.io/last-applied-configuration");
    if secret["metadata"]["annotations"].get(copy).is_some() {
        let annotations = Value::map([("annotations", Value::map([(copy, "".into())]))]);
        emptied.merge(&Value::map([("metadata", annotations)]));
    }
    emptied
}

impl ObjectFolder {
    pub fn open(root: &Path) -> Result<Self> {
        fs_err::create_dir_all(root)?;
        let listing = match fs_err::read_to_string(root.join(LISTING)) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            listing => listing?,
        };
        let listed = listing.lines().filter_map(paths::inside).collect();
        Ok(Self { root: root.into(), listed, written: HashSet::new() })
    }

    pub fn write(&mut self, files: Vec<ObjectFile>) -> Result<()> {
        // Listed before they exist, so that a run which is cut short leaves none behind unlisted.
        let mut listing =
            fs_err::File::options().create(true).append(true).open(self.root.join(LISTING))?;
        for ObjectFile { path: name, text, is_secret } in files {
            let path = self.root.join(&name);
            if self.listed.insert(name.clone()) {
                if path.symlink_metadata().is_ok() {
                    let error = Diagnostic::error(format!(
                        "{} exists, and tierup did not write it",
                        path.display()
                    ));
                    return Err(error.help("move it away, or name another folder").into());
                }
                writeln!(listing, "{name}")?;
            }
            self.written.insert(name);
            if fs_err::read(&path).is_ok_and(|old| old == text.as_bytes()) {
                continue;
            }
            remove(&path)?;
            path.parent().map(fs_err::create_dir_all).transpose()?;
            let mode = if is_secret { 0o600 } else { 0o666 };
            fs_err::File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(&path)?
                .write_all(text.as_bytes())?;
        }
        Ok(())
    }

    /// Removes the files of objects that are gone from the targets and releases that `is_covered`
    /// takes. Returns how many were written.
    pub fn finish(self, is_covered: impl Fn(&str, &str) -> bool) -> Result<usize> {
        let mut listing = String::new();
        for name in &self.listed {
            let is_gone = |parts: &[&str]| matches!(parts, [target, release, _] if is_covered(target, release));
            if self.written.contains(name) || !is_gone(&Vec::from_iter(name.split('/'))) {
                listing.extend([name, "\n"]);
                continue;
            }
            let path = self.root.join(name);
            remove(&path)?;
            // It fails on a folder that still holds something.
            path.ancestors().skip(1).take(2).for_each(|folder| _ = std::fs::remove_dir(folder));
        }
        tierup_registry::replace_file(&self.root.join(LISTING), &listing)?;
        Ok(self.written.len())
    }
}

fn remove(path: &Path) -> Result<()> {
    match fs_err::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
