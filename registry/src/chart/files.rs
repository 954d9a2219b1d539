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

pub(super) fn without_mark(bytes: &[u8]) -> Arc<[u8]> {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).into()
}
