//! Judges one object as the API server would: against a CRD's schema, or that of a built-in kind.

mod builtin;
mod decode;
mod fault;
mod format;
mod model;
mod object;
#[cfg(test)]
mod tests;
mod validate;

pub use fault::{Fault, FieldPath, Outcome, Problem, Step};
pub use model::Schema;
pub use object::check_object;
