//! The order that the recipe declares.

use super::draft::Draft;
use crate::plan::edge::{Reason, Strength};

pub fn add(draft: &mut Draft) {
    let catalog = draft.catalog;
    for (user, release) in catalog.installed() {
        let declared = release.declared;
        for (keys, reason) in [(&declared.needs, Reason::Needs), (&declared.after, Reason::After)] {
            for provider in keys.iter().filter_map(|key| catalog.position(key)) {
                draft.add(user, provider, reason.clone(), Strength::Start);
            }
        }
        let followers = declared.before.iter().filter_map(|key| catalog.position(key));
        for follower in followers.filter(|it| catalog.releases[*it].installed) {
            draft.add(follower, user, Reason::Before, Strength::Start);
        }
    }
}
