//! The workflows of `status`, `apply` and `destroy`: a plan, carried through to a cluster.
//!
//! A [`Survey`] says how each release stands. Its [`Task`]s are what is to be done. The `guard` checks
//! them against what is installed, `order` puts them in a `Schedule`, and `run` has helmfile do each.

mod board;
mod contents;
mod guard;
mod helmfile;
mod history;
mod losses;
mod openapi;
mod order;
mod relay;
mod replicas;
mod run;
mod schedule;
mod secrets;
mod source;
mod standing;
mod survey;
mod task;
#[cfg(test)]
mod tests;
mod worker;

pub use guard::Guard;
pub use helmfile::Helmfile;
pub use run::{Run, Tally};
pub use source::{Selected, Source, SourceOptions};
pub use standing::{Reason, Standing, State};
pub use survey::Survey;
pub use task::{Action, Goal, Task};
