//! Which objects take data with them when they are deleted.

mod data;
mod storage;
mod table;
#[cfg(test)]
mod tests;

use tierup_lang::Value;

use super::is_builtin_group;
pub use data::Data;
pub use storage::is_requested as requests_storage;
pub use table::Condition;
use table::TABLE;

/// Names these rules in `plan.json`. Raise it whenever they change.
pub const DATA_RULES: &str = "1";

impl Data {
    /// What deleting `object` loses, judged by its own fields.
    pub fn of(group: &str, kind: &str, object: &Value) -> Option<Self> {
        let spec = &object["spec"];
        let when_deleted = &spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"];
        match (group, kind) {
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Some(Self::CustomObjects),
            ("", "Namespace") => Some(Self::NamespaceContents),
            ("", "PersistentVolume" | "PersistentVolumeClaim") => Some(Self::Volume),
            ("apps", "StatefulSet") => {
                let has_claims = !spec["volumeClaimTemplates"].items().is_empty();
                (has_claims && when_deleted.as_str() == Some("Delete")).then_some(Self::Claims)
            }
            _ if is_builtin_group(group) => None,
            _ => Self::of_custom(group, kind, object),
        }
    }

    /// The first row that covers an object decides, so an opt-out holds even where the object
    /// asks for storage.
    fn of_custom(group: &str, kind: &str, object: &Value) -> Option<Self> {
        if TABLE.configuration.iter().any(|row| row.covers(group, kind, object)) {
            return None;
        }
        match TABLE.rows.iter().find(|row| row.covers(group, kind, object)) {
            Some(row) => row.loss(kind, object),
            None => storage::is_requested(&object["spec"]).then_some(Self::RequestedStorage),
        }
    }
}
