//! `tierup.lock`: what each request for a remote chart stands for.

mod entry;
mod ledger;
mod text;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tierup_lang::Result;

use crate::replace_file;
pub(crate) use entry::{Commit, LockKey, Pin, Pins};
pub(crate) use ledger::Ledger;
pub(crate) use text::print_entry;

/// The pins of a project.
#[derive(Clone, Debug, Default)]
pub struct Lock {
    /// Git repositories on this machine are named from here.
    pub(crate) folder: PathBuf,
    pub(crate) pins: Pins,
}

impl Lock {
    /// Reads a lock. A missing file is an empty lock.
    pub fn read(path: &Path) -> Result<Self> {
        let pins = match fs_err::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Pins::new(),
            bytes => text::parse(path, &String::from_utf8_lossy(&bytes?))?,
        };
        Ok(Self { folder: path.parent().unwrap_or(path).into(), pins })
    }

    /// Replaces the file in one step, unless it already says the same.
    pub fn write(&self, path: &Path) -> Result<()> {
        if Self::read(path).is_ok_and(|stored| stored.pins == self.pins) {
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
