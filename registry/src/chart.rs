//! A chart in memory: the files that Helm would load.

mod access;
pub(crate) mod checked_out;
mod files;
mod folder;
mod ignore;
mod limits;
mod logins;
mod metadata;
mod pack;
mod subcharts;
mod unpack;

use std::path::Path;

use tierup_cache::{Digest, Key};
use tierup_lang::Result;

pub use access::Access;
use files::without_mark;
pub use files::{Chart, ChartFiles};
pub use folder::would_load;
pub(crate) use folder::{Listing, keep_within};
use limits::Budget;
pub use limits::FILE_BYTES;
pub(crate) use limits::{ARCHIVE_LIMIT_IN_MIB, SUBCHART_DEPTH};
pub use metadata::{Dependency, Metadata};
pub(crate) use subcharts::Subchart;

impl Chart {
    pub fn from_folder(folder: &Path) -> Result<Self> {
        Listing::of(folder, None)?.read()
    }

    pub fn from_archive(archive: &[u8]) -> Result<Self> {
        let mut budget = Budget::default();
        subcharts::unfold(unpack::files(archive, &mut budget)?, &mut budget, 0)
    }

    /// The hash of paths and bytes alone, so a folder and any archive of it agree.
    pub fn digest(&self) -> Digest {
        let mut key = Key::new("chart");
        for (path, bytes) in &self.files {
            key.add(path);
            key.add(bytes);
        }
        key.finish()
    }
}
