//! What changes between two versions of a recipe: in the plan, in the inputs and in the objects.

mod charts;
mod compare;
mod comparison;
mod definitions;
mod fields;
mod git;
pub mod guard;
mod hazards;
mod inputs;
mod location;
mod manifest;
mod noise;
mod objects;
pub mod output;
mod plan;
mod present;
mod release_side;
mod report;
mod schemas;
mod secrets;
mod side;

pub use compare::compare;
pub use comparison::Options;
pub use fields::{Difference, Step, of_inputs as compare_inputs};
pub use location::Location;
pub use report::Report;
pub use side::load_sides;
pub(crate) use {
    charts::Charts,
    location::Kind as SourceKind,
    manifest::Manifest,
    noise::remove as remove_noise,
    objects::{Delta, Renders},
    release_side::{BuiltFacts, ReleaseSide},
    side::Snapshot,
};
