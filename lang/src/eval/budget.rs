//! Limits on totals. Values share their contents, so a short recipe can describe gigabytes.

use crate::{Diagnostic, Result, Span};

/// The most that the assignments and files of one release, or of one map, may add up to.
const MAX_PART_BYTES: usize = 32 << 20;
/// The most that a run may compute, and the most that its releases may hold.
pub const MAX_TOTAL_BYTES: usize = 512 << 20;

/// A running total of bytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    /// Adds the value at `span` to the total. `what` names the things that are counted.
    pub fn spend(&mut self, bytes: usize, what: &str, span: &Span) -> Result<()> {
        self.spent += bytes;
        let help = "a value counts each time that it is used: use large ones less often, or select fewer targets with `-t`";
        check(self.spent, MAX_TOTAL_BYTES, what, span, help)
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent > MAX_TOTAL_BYTES
    }
}

/// Refuses a release or a map whose parts add up to too much.
pub(crate) fn check_part(bytes: usize, what: &str, span: &Span) -> Result<()> {
    let help = "Kubernetes stores 1 MiB for a release: give it less";
    check(bytes, MAX_PART_BYTES, what, span, help)
}

fn check(bytes: usize, limit: usize, what: &str, span: &Span, help: &str) -> Result<()> {
    let message = || format!("{what} add up to more than {} MiB", limit >> 20);
    if bytes > limit {
        Err(Diagnostic::error(message()).at(span).help(help).into())
    } else {
        Ok(())
    }
}
