//! A release follows the one that renders or makes its PriorityClass or RuntimeClass.

use tierup_lang::ObjectName;

use super::draft::Draft;
use crate::facts::Resource;
use crate::plan::edge::{Reason, Strength};

pub fn add(draft: &mut Draft) {
    let catalog = draft.catalog;
    for (user, release) in catalog.installed() {
        for (class, name) in release.facts.objects.iter().flat_map(|object| &object.classes) {
            if let Some(owner) = catalog.class(*class, name) {
                if owner != user {
                    draft.add(user, owner, Reason::Class(*class, name.clone()), Strength::Start);
                }
                continue;
            }
            // An operator may make it. A workload's controller tries again until then.
            let made = Resource::Object(ObjectName {
                kind: class.names().1.into(),
                namespace: None,
                name: name.clone(),
            });
            let makers = draft.suppliers.of(&made, "");
            if let Some(maker) =
                makers.first().filter(|_| makers.iter().all(|it| it.release != user))
            {
                draft.add(user, maker.release, Reason::WaitsFor(made), Strength::Preferred);
            }
        }
    }
}
