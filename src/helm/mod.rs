//! The `helm` program, and rendering a chart with it.

mod block_yaml;
mod embedded_json;
mod invocation;
mod program;
mod schemas;
mod scratch_copies;
mod shim;
mod shortcuts;
mod switches;

pub use invocation::Invocation;
pub use program::{Attempt, Helm};
pub use schemas::{SCHEMA_STUB, cut_schemas};
pub use scratch_copies::{Detail, ScratchCopies};
pub use shortcuts::Cut;
