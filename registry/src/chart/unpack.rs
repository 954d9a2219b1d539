//! Reads a `.tgz` into memory. Nothing of it reaches the disk.

use std::io::{self, Read};

use flate2::bufread::GzDecoder;
use tar::EntryType;
use tierup_lang::{Diagnostic, Result};

use super::limits::{Budget, CHART_BYTES, ENTRIES};
use super::{ChartFiles, without_mark};

/// Bounds what is not file content too: headers, padding and long names.
const STREAM_BYTES: u64 = CHART_BYTES + ENTRIES * 2048;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// The content of consecutive gzip members. Padding after the last is ignored, as Helm ignores it.
struct GzipStream<'a>(GzDecoder<&'a [u8]>);

impl Read for GzipStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            let rest = *self.0.get_ref();
            if count > 0 || buffer.is_empty() || !rest.starts_with(GZIP_MAGIC) {
                return Ok(count);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}

pub fn files(archive: &[u8], budget: &mut Budget) -> Result<ChartFiles> {
    let mut tar = tar::Archive::new(GzipStream(GzDecoder::new(archive)).take(STREAM_BYTES));
    let mut files = ChartFiles::new();
    let mut bytes = Vec::new();
    for entry in tar.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let size = entry.size();
        budget.spend(&name, size)?;
        let kind = entry.header().entry_type();
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) || name.ends_with('/') {
            continue;
        }
        bytes.clear();
        if entry.read_to_end(&mut bytes).map_err(damaged)? as u64 != size {
            return Err(damaged(io::ErrorKind::UnexpectedEof.into()).into());
        }
        // As in Helm, a link is an empty file.
        files.insert(path_in_chart(&name)?, without_mark(&bytes));
    }
    // The checksum comes last.
    let mut rest = tar.into_inner();
    io::copy(&mut rest, &mut io::sink()).map_err(damaged)?;
    if rest.limit() == 0 {
        return Err(damaged(io::ErrorKind::FileTooLarge.into()).into());
    }
    Ok(files)
}

/// What follows the archive's one top folder.
fn path_in_chart(name: &str) -> Result<String> {
    let uniform = name.replace('\\', "/");
    uniform
        .split_once('/')
        .filter(|(top, rest)| !["", ".."].contains(top) && !rest.starts_with('/'))
        .and_then(|(_, rest)| tierup_base::paths::inside(rest))
        .filter(|path| !path.is_empty() && !path.starts_with("..") && !path.contains('\0'))
        .ok_or_else(|| {
            Diagnostic::error(format!("the archive holds {name:?}, outside the chart's folder"))
                .help("make the archive with `helm package`")
                .into()
        })
}

fn damaged(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("not a whole `.tgz` archive: {error}"))
        .help("make the archive with `helm package`")
}
