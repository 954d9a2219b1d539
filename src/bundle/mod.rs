//! A bundle of any output: `plan.json`, and how its files get to disk.

mod commit;
mod contents;
mod footprint;
mod left_behind;
mod migrate;
mod modes;
mod plan_file;
mod update;
mod values;
mod verify;

pub use contents::{Bundle, Content, README};
pub use footprint::Footprint;
pub use left_behind::{LEFT_BEHIND_FILE, LeftBehind, LeftObject, LeftRelease};
pub use modes::{Readers, SourceReaders};
pub use plan_file::{ChartFolder, Entry, Level, PLAN_FILE, PlanFile};
pub use update::{OutputFolder, Update};
pub use values::{read_values, references_path, values_path};
pub use verify::{Mismatch, bundles_in, verify};
