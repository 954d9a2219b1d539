//! Recipe text in, evaluated targets out. It runs no program, and uses no network and no cache.

mod builtin;
mod check;
mod diagnostic;
mod eval;
mod explain;
mod fields;
mod files;
mod finding;
mod helmfile_keys;
mod imports;
mod kube;
mod logins;
mod model;
mod recipe;
mod source;
mod source_set;
mod supply;
pub mod syntax;
mod value;
pub mod version;
pub mod yaml;

pub use builtin::{BuiltinFile, Component};
pub use diagnostic::{Diagnostic, Error, Result, nearest};
pub use eval::{MAX_TOTAL_BYTES, Origins, merge_across_targets};
pub use explain::{Contribution, Explanation, How, Setting};
pub use files::read_file;
pub use finding::{FindingCode, Ignored};
pub use helmfile_keys::{HelmfileKeys, SetEntry};
pub use kube::{Api, KindPattern, KubeVersion};
pub use model::*;
pub use recipe::{Recipe, Request};
pub use source::{Citations, SourceFile, Span, Spanned};
pub use source_set::{FieldSources, SourceSet};
pub use supply::{ObjectName, Role};
pub use syntax::format;
pub use value::{Map, Value, is_unresolved};
