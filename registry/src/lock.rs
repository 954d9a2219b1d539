//! `tierup.lock`: what each request for a remote chart stands for.

mod entry;
mod ledger;
mod text;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tierup_lang::Result;

use crate::replace_file;
pub(crate) use entry::{Commit, Pin, Pins, Request};
pub use ledger::Change;
pub(crate) use ledger::Ledger;
pub(crate) use text::print_entry;

/// Two locks are equal when their entries are.
#[derive(Clone, Debug, Default)]
pub struct Lock {
    /// Git repositories on this machine are named from here.
    pub(crate) folder: PathBuf,
    pub(crate) pins: Pins,
}

impl Lock {
    /// A missing file is an empty lock.
    pub fn read(path: &Path) -> Result<Self> {
        let pins = match fs_err::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Pins::new(),
            bytes => text::parse(path, &String::from_utf8_lossy(&bytes?))?,
        };
        Ok(Self { folder: folder_of(path).into(), pins })
    }

    /// Replaces the file in one step, unless it already says the same.
    pub fn write(&self, path: &Path) -> Result<()> {
        if Self::read(path).is_ok_and(|stored| stored == *self) {
            return Ok(());
        }
        replace_file(path, &text::print(&self.pins))
    }

    pub fn len(&self) -> usize {
        self.pins.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pins.is_empty()
    }
}

impl PartialEq for Lock {
    fn eq(&self, other: &Self) -> bool {
        self.pins == other.pins
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}
