//! Rewrites a user's file by a rename, so that a kill or a full disk cannot cut it short.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tierup_lang::{Diagnostic, Result};

pub fn replace_file(path: &Path, text: &str) -> Result<()> {
    replace(path, text).map_err(|error| {
        Diagnostic::error(format!("cannot write `{}`: {error}", path.display())).into()
    })
}

/// Writes the file, keeping its mode and a link that leads to it.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let mode = Permissions::from_mode(0o666);
    let mut file =
        tempfile::Builder::new().permissions(mode).tempfile_in(path.with_file_name("."))?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
