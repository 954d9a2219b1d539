//! What the caller decides about a run.

use std::sync::Arc;

#[derive(Clone)]
pub struct Options {
    /// A request that the lock does not answer is an error.
    pub locked: bool,
    /// Whatever needs the network is an error.
    pub offline: bool,
    pub progress: Arc<dyn Progress>,
}

/// Told of each real download, from several threads. `finished` follows a failure too.
pub trait Progress: Send + Sync {
    fn started(&self, _what: &str) {}
    fn finished(&self, _what: &str) {}
}

impl Progress for () {}

impl Default for Options {
    fn default() -> Self {
        Self { locked: false, offline: false, progress: Arc::new(()) }
    }
}
