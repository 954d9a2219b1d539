//! Tells Helm's own binary from a shim: a script or a version manager that starts some Helm.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem;
use tierup_cache::{Digest, Key};

/// The line of Go's build information that names Helm's main package, up to the major version.
const MAIN_PACKAGE: &[u8] = b"path\thelm.sh/helm/v";
/// That information takes less. It lists the revision, every dependency and the build's flags.
const MOST_INFORMATION_BYTES: u64 = 64 << 10;
const CHUNK: u64 = 1 << 20;

/// What Helm's binary says of itself without being run.
pub struct Build {
    pub is_version_3: bool,
    /// Of its size, and of the part that has its build information.
    pub digest: Digest,
}

/// `None` unless the file holds Helm's Go build information. That is near the end, so reading starts there.
pub fn read_build(program: &Path) -> io::Result<Option<Build>> {
    let mut file = fs_err::File::open(program)?;
    let (size, mut chunk) = (file.metadata()?.len(), Vec::new());
    for index in (0..size.div_ceil(CHUNK)).rev() {
        chunk.clear();
        file.seek(SeekFrom::Start(index * CHUNK))?;
        file.by_ref().take(CHUNK + MOST_INFORMATION_BYTES).read_to_end(&mut chunk)?;
        if let Some(start) = memmem::find(&chunk, MAIN_PACKAGE) {
            let information = &chunk[start + MAIN_PACKAGE.len()..];
            let digest = Key::new("helm build").with(size.to_le_bytes()).with(information).finish();
            return Ok(Some(Build { is_version_3: information.starts_with(b"3/"), digest }));
        }
    }
    Ok(None)
}
