//! A view of the whole file system in which single files are replaced, without touching the originals.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use tierup_base::process::Scratch;

/// Links to everything, and real folders only on the way to a replaced file.
pub struct OverlayFs {
    _scratch: Scratch,
    root: PathBuf,
    opened: HashSet<PathBuf>,
}

impl OverlayFs {
    pub fn new() -> io::Result<Self> {
        let scratch = Scratch::new()?;
        let root = fs_err::canonicalize(scratch.path())?.join("root");
        Ok(Self { _scratch: scratch, root, opened: HashSet::new() })
    }

    /// A path outside the view, for a file that mirrors nothing.
    pub fn aside(&self, name: &str) -> PathBuf {
        self.root.with_file_name("").join(name)
    }

    /// Where an absolute path is in the view.
    pub fn path(&self, real: &Path) -> PathBuf {
        self.root.join(real.strip_prefix("/").unwrap_or(real))
    }

    /// The text, with paths in the view turned back into real ones.
    pub fn to_real_paths(&self, text: &str) -> String {
        text.replace(&*self.root.to_string_lossy(), "")
    }

    pub fn write(&mut self, real: &Path, text: impl AsRef<[u8]>) -> io::Result<()> {
        self.open(real.parent().unwrap_or(real))?;
        self.unlink(real)?;
        fs_err::write(self.path(real), text)
    }

    /// Turns the link to a folder into a real one, so that a way up from it stays in the view.
    pub fn open(&mut self, folder: &Path) -> io::Result<()> {
        if !self.opened.insert(folder.into()) {
            return Ok(());
        }
        folder.parent().map_or(Ok(()), |parent| self.open(parent))?;
        self.unlink(folder)?;
        fs_err::create_dir(self.path(folder))?;
        // A folder on the way may be closed to reading.
        for entry in fs_err::read_dir(folder).into_iter().flatten().flatten() {
            fs_err::os::unix::fs::symlink(entry.path(), self.path(&entry.path()))?;
        }
        Ok(())
    }

    fn unlink(&self, real: &Path) -> io::Result<()> {
        match fs_err::remove_file(self.path(real)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}
