//! Tells Helm's own binary from a shim: a script or a version manager that starts some Helm.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem;

/// The line of Go's build information that names Helm's main package, up to the major version.
const MAIN_PACKAGE: &[u8] = b"path\thelm.sh/helm/v";
const CHUNK: u64 = 1 << 20;

/// Whether the file holds Helm's Go build information. That is near the end, so reading starts there.
pub fn is_helm_binary(program: &Path) -> io::Result<bool> {
    let mut file = fs_err::File::open(program)?;
    let mut chunk = Vec::new();
    for index in (0..file.metadata()?.len().div_ceil(CHUNK)).rev() {
        chunk.clear();
        file.seek(SeekFrom::Start(index * CHUNK))?;
        file.by_ref().take(CHUNK + MAIN_PACKAGE.len() as u64).read_to_end(&mut chunk)?;
        if memmem::find(&chunk, MAIN_PACKAGE).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
