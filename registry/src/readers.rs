//! Who may read a file on this machine.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The permission bit that lets others read a file, and the one that lets them enter a folder.
const READ: u32 = 0o4;
const ENTER: u32 = 0o1;

/// Who may read a file, besides its owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Readers {
    #[default]
    Everyone,
    Group(u32),
    Nobody,
}

impl Readers {
    /// Who may read `path` and enter the folders on the way, except those on the way to `start`.
    /// A file that does not exist keeps nobody out.
    pub fn of(path: &Path, start: &Path) -> Self {
        let real = |path: &Path| Path::new(".").join(path).canonicalize();
        let (path, start) = (real(path).unwrap_or(path.into()), real(start).unwrap_or_default());
        let steps = path.ancestors().take_while(|step| !start.starts_with(step));
        let files = steps.filter_map(|step| step.metadata().ok());
        files.map(|file| Self::of_entry(&file)).fold(Self::Everyone, Self::and)
    }

    pub(crate) fn of_entry(file: &Metadata) -> Self {
        let bit = if file.is_dir() { ENTER } else { READ };
        match file.mode() {
            mode if mode & bit != 0 => Self::Everyone,
            mode if mode & (bit << 3) != 0 => Self::Group(file.gid()),
            _ => Self::Nobody,
        }
    }

    /// Those who are among both.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Everyone, only) | (only, Self::Everyone) => only,
            _ if self == other => self,
            _ => Self::Nobody,
        }
    }

    /// `mode` without the permissions of anyone else, for a file that belongs to `group`.
    pub fn limit(self, mode: u32, group: u32) -> u32 {
        match self {
            Self::Everyone => mode,
            Self::Group(own) if own == group => mode & !0o007,
            _ => mode & !0o077,
        }
    }
}
