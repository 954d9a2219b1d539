//! Writes a recipe that takes over what another tool installs.

pub mod aicr;
mod copies;
mod draft;
mod folder;
pub mod helmfile;
mod print;
mod share;

pub use draft::{Draft, Note};
pub use folder::Folder;
