//! Which files the text of a value came from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::SourceFile;

/// The files that a release's fields hold text of. A copy of a field must be as private as they are.
#[derive(Clone, Debug, Default)]
pub struct FieldSources {
    /// The folder of the recipe's own file.
    pub recipe_folder: PathBuf,
    pub values: SourceSet,
    pub objects: SourceSet,
    pub patches: SourceSet,
    pub helmfile: SourceSet,
}

/// A set of files. Most are empty or equal to another, so clones share their contents.
#[derive(Clone, Debug, Default)]
pub struct SourceSet(Option<Arc<Vec<Arc<SourceFile>>>>);

impl SourceSet {
    /// The files' paths. That of a built-in file or of `--set` names nothing on disk.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files().iter().map(|file| file.path.as_path())
    }

    pub(crate) fn insert(&mut self, file: &Arc<SourceFile>) {
        let order = |other: &Arc<SourceFile>| other.path.as_os_str().cmp(file.path.as_os_str());
        if let Err(position) = self.files().binary_search_by(order) {
            Arc::make_mut(self.0.get_or_insert_default()).insert(position, file.clone());
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        match self.0 {
            Some(_) => other.files().iter().for_each(|file| self.insert(file)),
            None => self.clone_from(other),
        }
    }

    /// Sorted by path, one file for each.
    fn files(&self) -> &[Arc<SourceFile>] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}
