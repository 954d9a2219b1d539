//! Who may read a chart on this machine, as the listing of its files shows it.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use crate::Readers;

/// What decides who may read a local chart.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// The readers of the files and folders that Helm loads.
    readers: Readers,
    /// The chart's own path and each link in it. The folders on the way to them count too.
    pub(super) entrances: Vec<PathBuf>,
}

impl Access {
    /// The access to an archive, or to a folder before its entries are added.
    pub(crate) fn at(path: &Path) -> Self {
        Self { readers: Readers::Everyone, entrances: vec![path.into()] }
    }

    pub(super) fn add_entry(&mut self, file: &Metadata) {
        self.readers = self.readers.and(Readers::of_entry(file));
    }

    pub(crate) fn with_dependency(mut self, dependency: &Self) -> Self {
        self.readers = self.readers.and(dependency.readers);
        self.entrances.extend_from_slice(&dependency.entrances);
        self
    }

    /// Who may read all of the chart. `start` is as in [`Readers::of`].
    pub fn readers(&self, start: &Path) -> Readers {
        self.entrances.iter().map(|path| Readers::of(path, start)).fold(self.readers, Readers::and)
    }
}
