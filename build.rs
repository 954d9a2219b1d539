//! Gives the program a hash of its own source, so that no build reads what another has derived.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// All that decides what is derived from a chart, and the shape of the records that hold it.
const SOURCES: [&str; 6] =
    ["src", "base/src", "lang/src", "registry/src", "cache/src", "Cargo.lock"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // A published package has its own source alone, and takes the other crates by version.
    for source in SOURCES.into_iter().filter(|source| Path::new(source).exists()) {
        println!("cargo::rerun-if-changed={source}");
        hash_tree(Path::new(source), &mut hasher)?;
    }
    println!("cargo::rustc-env=TIERUP_SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| (path, bytes).hash(hasher));
    }
    let mut entries =
        fs::read_dir(path)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}
