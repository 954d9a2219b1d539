//! Changes that lose data, fail, or do not do what they seem to.
//!
//! A [`Change`] says what the new plan does to each release. `helm` models what that does to one
//! object, `runs` tries it in every way that it may go, and `harm` reads off what goes wrong.
//! `remedy` tries steps in the same model until nothing does. All of it is pure.

mod advice;
mod allow;
mod change;
mod cluster;
mod fields;
mod finding;
mod group;
mod handover;
mod harm;
mod helm;
mod kubectl;
mod leftovers;
mod memory;
mod object;
mod release;
mod remedy;
mod removed_apis;
mod runs;
mod succession;
#[cfg(test)]
mod tests;
mod unknowns;
mod wording;

use crate::kube::Helms;
pub use allow::Allow;
pub use change::{Change, Observations, PlanObjects};
pub use cluster::OnCluster;
pub use fields::ObjectContent;
pub use finding::{Code, Hazard};
pub use group::{Group, group};
use object::Object;
pub use release::{Coverage, Inventory, Operation, ReleaseVersion};
pub use succession::{NewTarget, OldTarget, baselines};
pub use unknowns::no_baseline;

impl Change<'_> {
    /// The gravest first, each marked as allowed or not.
    pub fn hazards(&self, allow: &[Allow]) -> Vec<Hazard> {
        let scopes = self.scopes();
        let objects = Object::all(self, &scopes);
        let mut hazards = Vec::new();
        let mut withdrawals = Vec::new();
        for object in &objects {
            let mut harms = harm::find(object, &self.run_order);
            harms.retain(|_, helms| {
                [*helms, self.helms].contains(&Helms::Both) || *helms == self.helms
            });
            hazards.extend(wording::hazards(object, &harms, &self.run_order));
            withdrawals.extend(removed_apis::withdrawals(object, &harms));
        }
        hazards.extend(removed_apis::find(self, &objects, &withdrawals));
        hazards.extend(leftovers::find(self, &objects, &scopes));
        hazards.extend(handover::find(self));
        hazards.extend(unknowns::find(self, &objects, &scopes));
        hazards.sort_by_key(|hazard| hazard.code);
        for hazard in &mut hazards {
            hazard.allowed = allow.iter().any(|allow| allow.covers(hazard));
        }
        hazards
    }
}
