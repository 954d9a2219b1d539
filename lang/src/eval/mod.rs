//! From statements to targets. `expand` unrolls a recipe once into an index of sections; `target`
//! picks those that apply; `merge` decides who wins.

mod budget;
mod claim;
mod condition;
mod datum;
mod error_log;
mod expand;
mod expression;
mod index;
mod links;
mod merge;
mod params;
mod program;
mod scope;
mod target;
mod trace;
mod view;

pub use budget::MAX_TOTAL_BYTES;
pub(crate) use budget::check_part;
pub(crate) use claim::{Claim, Edit};
pub(crate) use datum::Datum;
pub(crate) use error_log::ErrorLog;
pub use error_log::merge_across_targets;
pub(crate) use expand::{Expander, Mode};
pub(crate) use expression::Evaluator;
pub(crate) use params::Params;
pub(crate) use program::Expansion;
pub(crate) use scope::Globals;
pub(crate) use target::Run;
pub use trace::Origins;
pub(crate) use trace::Trace;
