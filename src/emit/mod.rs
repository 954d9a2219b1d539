//! Turns a deployment into the files of a bundle, with all that is particular to one tool.

pub mod helmfile;
