//! A release follows the one that renders its PriorityClass or RuntimeClass.

use super::draft::Draft;
use crate::plan::edge::{Reason, Strength};

pub fn add(draft: &mut Draft) {
    let catalog = draft.catalog;
    for (user, release) in catalog.installed() {
        for (class, name) in release.facts.objects.iter().flat_map(|object| &object.classes) {
            if let Some(owner) = catalog.class(*class, name).filter(|owner| *owner != user) {
                draft.add(user, owner, Reason::Class(*class, name.clone()), Strength::Start);
            }
        }
    }
}
