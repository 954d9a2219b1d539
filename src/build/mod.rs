//! The workflow of `tierup build`: which targets it takes, and the one transaction that writes them.

mod changes;
mod checkout;
mod receipt;
mod targets;
mod transaction;

pub use changes::{LevelState, describe_changes};
pub use checkout::checkout_warnings;
pub use receipt::{BuildInputs, UpToDate};
pub use targets::targets;
pub use transaction::{BuildOptions, Mode, Transaction};
