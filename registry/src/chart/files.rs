//! What a chart in memory consists of.

use std::collections::BTreeMap;
use std::sync::Arc;

/// Helm drops one of these from the start of every file.
pub(super) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Contents by path within the chart, such as `templates/service.yaml`.
pub type ChartFiles = BTreeMap<String, Arc<[u8]>>;

/// A chart's files, with `.helmignore` applied and packed subcharts unpacked under `charts/`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chart {
    pub files: ChartFiles,
}

impl Chart {
    /// The files below `folder`, which ends in `/`, by their paths within it.
    pub fn files_in<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        let files = self.files.range(folder.to_string()..);
        files.map_while(move |(path, bytes)| Some((path.strip_prefix(folder)?, &**bytes)))
    }
}

pub(super) fn without_mark(bytes: &[u8]) -> Arc<[u8]> {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).into()
}
