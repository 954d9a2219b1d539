//! An operator prefers to follow the CRDs that its roles let it watch, since many exit without them.

use super::draft::Draft;
use crate::plan::edge::{Reason, Strength};

pub fn add(draft: &mut Draft) {
    let catalog = draft.catalog;
    for (user, release) in catalog.installed().filter(|(_, it)| it.facts.activity.has_lasting_pods)
    {
        for (group, resource) in &release.facts.activity.watches {
            let in_group =
                catalog.kinds.range((group.as_str(), "")..).take_while(|((it, _), _)| it == group);
            for (_, suppliers) in in_group.filter(|(_, it)| it.iter().all(|it| it.release != user))
            {
                let api = suppliers[0].api();
                if resource == "*" || *resource == catalog.resource(&api) {
                    let crd = suppliers[0].crd().map(|(crd, _)| crd.name.clone());
                    draft.add(
                        user,
                        suppliers[0].release,
                        Reason::Watches { api, crd },
                        Strength::Preferred,
                    );
                }
            }
        }
    }
}
