//! What planning needs to know about a render. Facts are cached, so they hold no object's data.

mod activity;
mod crd;
mod images;
mod labels;
mod mentions;
mod object;
mod operators;
mod own_webhooks;
mod pods;
mod readiness;
mod references;
mod render;
mod resource;
#[cfg(test)]
mod tests;
mod webhook;
mod words;

pub use activity::Caller;
pub use crd::Crd;
pub use labels::Labels;
pub use mentions::Hashed;
pub use object::{ClaimScale, Class, Moment, Object};
pub use pods::Lifetime;
pub use render::{Doubt, Facts};
pub use resource::{Certainty, Evidence, Requirement, Resource};
pub use webhook::{Admission, Webhook};
