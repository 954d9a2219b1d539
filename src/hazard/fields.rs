//! What the model knows of an object's content, where a diff has rendered it.

use tierup_cache::Digest;
use tierup_lang::{Value, yaml};

use crate::deployment::Place;
use crate::kube::{FixedFields, ObjectId};

pub struct ObjectContent {
    pub(super) id: ObjectId,
    pub(super) place: Place,
    pub(super) fixed: FixedFields,
    /// For a CRD.
    pub(super) crd_spec: Option<Digest>,
}

impl ObjectContent {
    /// `crd` is the CRD of a custom object's kind, where its schema may hold fields fixed.
    pub fn of(id: &ObjectId, place: Place, object: &Value, crd: Option<&Value>) -> Self {
        Self {
            id: id.clone(),
            place,
            fixed: match crd {
                Some(crd) => FixedFields::of_custom(crd, object),
                None => FixedFields::of(&id.group, &id.kind, object),
            },
            crd_spec: id.is_crd().then(|| Digest::of(yaml::write(&object["spec"]))),
        }
    }

    /// Whether the upgrade fails in the one way for which helmfile may reinstall a release.
    pub(super) fn forbid_update(old: &[Self], new: &[Self]) -> bool {
        let is_refused = |new: &Self| {
            let mut twins = old.iter().filter(|old| old.id == new.id);
            twins.any(|old| !old.fixed.refused_changes(&new.fixed).is_empty())
        };
        new.iter().filter(|new| new.id.kind == "StatefulSet").any(is_refused)
    }
}
