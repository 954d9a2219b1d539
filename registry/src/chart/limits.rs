//! How large a chart may be. The sizes are Helm's own.

use tierup_lang::{Diagnostic, Result};

pub const FILE_BYTES: u64 = 5 << 20;
pub const ARCHIVE_LIMIT_IN_MIB: u64 = 100;
pub const CHART_BYTES: u64 = ARCHIVE_LIMIT_IN_MIB << 20;
pub const ENTRIES: u64 = 50_000;
pub const SUBCHART_DEPTH: usize = 16;

/// What one chart has used so far, its packed subcharts included.
#[derive(Default)]
pub struct Budget {
    bytes: u64,
    entries: u64,
}

impl Budget {
    pub fn spend(&mut self, path: &str, size: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(size);
        self.entries += 1;
        let excess = if size > FILE_BYTES {
            format!("`{path}` is over Helm's limit of {} MiB for a chart file", FILE_BYTES >> 20)
        } else if self.bytes > CHART_BYTES {
            format!("the chart unpacks to more than Helm's limit of {} MiB", CHART_BYTES >> 20)
        } else if self.entries > ENTRIES {
            format!("the chart holds more than {ENTRIES} files and folders")
        } else {
            return Ok(());
        };
        let remedy = "leave out what the chart does not need, with its `.helmignore`";
        Err(Diagnostic::error(excess).help(remedy).into())
    }
}
