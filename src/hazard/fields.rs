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

    /// Whether it is the same object as `old`, and the API server would refuse the change.
    pub fn is_refused_after(&self, old: &Self) -> bool {
        old.id == self.id && !old.fixed.refused_changes(&self.fixed).is_empty()
    }

    /// Whether the upgrade fails in the one way for which helmfile may reinstall a release.
    pub(super) fn forbid_update(old: &[Self], new: &[Self]) -> bool {
        let is_refused = |new: &Self| old.iter().any(|old| new.is_refused_after(old));
        new.iter().filter(|new| new.id.kind == "StatefulSet").any(is_refused)
    }
}
