//! Recipe text in, evaluated targets out. It runs no program, and uses no network and no cache.

mod builtin;
mod check;
mod diagnostic;
mod eval;
mod explain;
mod fields;
mod files;
mod helmfile_keys;
mod imports;
mod kind_pattern;
mod model;
mod recipe;
mod source;
mod sources;
pub mod syntax;
mod value;
pub mod yaml;

pub use builtin::{BuiltinFile, Component};
pub use diagnostic::{Diagnostic, Error, Result, nearest};
pub use eval::MAX_TOTAL_BYTES;
pub use explain::{Explanation, How, Origins, Setting, Source};
pub use helmfile_keys::{HelmfileKeys, SetEntry};
pub use kind_pattern::KindPattern;
pub use model::*;
pub use recipe::{Recipe, Request};
pub use source::{Citations, SourceFile, Span, Spanned, read_file};
pub use sources::{FieldSources, SourceSet};
pub use syntax::format;
pub use value::{Map, Value};
