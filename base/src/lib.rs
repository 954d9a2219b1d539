//! What every part of tierup builds on.

pub mod parallel;
pub mod paths;
pub mod process;

/// For serde's `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
