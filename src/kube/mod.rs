//! Kubernetes as data: documents, identities, Helm's annotations, and tables of kinds.
//!
//! `scripts/kube-tables.py` writes the tables of built-in kinds.

mod apis;
mod commands;
mod data_kinds;
mod document;
mod fixed_fields;
mod helm_annotations;
mod lists;
mod object_id;

pub use apis::{
    BuiltinKind, NEWEST_KNOWN, groups_of, is_builtin_group, kinds, likely_resource, lookup, served,
};
pub use commands::{context_flag, helm_flags, kubectl};
pub use data_kinds::{Condition, DATA_RULES, Data, requests_storage};
pub use document::{CRD, Document, Origin, open_list, split_documents};
pub use fixed_fields::{FixedFields, Helms, Limit, RefusedChange, UncertainChange};
pub use helm_annotations::{
    DeletePolicy, Hook, HookEvent, Phase, ResourcePolicy, hook_weight, precedes_webhooks,
};
pub use lists::Schema;
pub use object_id::{ObjectId, Scopes};

/// A table's rows, without its heading.
fn rows(table: &'static str) -> impl Iterator<Item = std::str::SplitAsciiWhitespace<'static>> {
    table.lines().skip(1).map(str::split_ascii_whitespace)
}
