//! Compiles evaluated recipes into helmfile bundles. `docs/architecture.md` has a map.
//!
//! A module is public only where the binary or a test under `tests/` needs it.

mod apply;
mod build;
pub mod bundle;
mod check;
pub mod cli;
mod cluster;
mod compile;
mod deployment;
mod derive;
mod diff;
pub mod emit;
mod facts;
mod hazard;
pub mod helm;
mod import;
pub mod inspect;
pub mod kube;
pub mod object_folder;
mod passthrough;
pub mod patch;
mod plan;
pub mod progress;
mod project;
mod reads;
mod schema;
mod secrets;
mod template;
mod text;
