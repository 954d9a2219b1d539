//! Says what a release waits for while Helm works on it.

use kube_client::api::ObjectMeta;
use tierup_lang::Result;

use super::connection::Cluster;
use super::objects::owner_of;
use super::obstacles::deletion_obstacle;
use crate::deployment::HelmRelease;
use crate::facts::{Certainty, Facts, Object};

/// More would cost requests, and tell little more.
const MOST_REASONS: usize = 3;
/// The field manager that fills in the rules of aggregated ClusterRoles.
const AGGREGATOR: &str = "clusterrole-aggregation-controller";

/// Shows what is waited for, and sleeps a little. It fails once the wait is to end.
pub type Pause<'a> = dyn FnMut(Vec<String>) -> Result<()> + 'a;

/// Looks at the objects of one revision, again and again.
pub struct Watch<'a> {
    cluster: &'a Cluster,
    release: &'a HelmRelease,
    revision: u32,
    /// `None` until Helm has stored the revision.
    facts: Option<Facts>,
    /// By position among the facts, whether an object needs no further look.
    is_done: Vec<bool>,
}

impl<'a> Watch<'a> {
    pub fn new(cluster: &'a Cluster, release: &'a HelmRelease, revision: u32) -> Self {
        Self { cluster, release, revision, facts: None, is_done: Vec::new() }
    }

    /// Why its objects are not ready, such as `pod web: Secret db not found`.
    pub fn unready(&mut self) -> Result<Vec<String>> {
        let (cluster, home) = (self.cluster, &*self.release.namespace);
        self.reasons(|object| {
            let is_awaited =
                object.readiness.as_ref().is_some_and(|it| it.awaited > Certainty::Never);
            if !is_awaited && !object.id().is_custom() {
                return Ok(Look::Done);
            }
            let Some(live) = cluster.get(object.id(), home)? else { return Ok(Look::Later) };
            Ok(match cluster.obstacle(object, &live)? {
                Some(reason) => Look::Waits(reason),
                // Helm may not have come to it yet.
                None => Look::Later,
            })
        })
    }

    /// Why its objects are not gone. It deletes a ClusterRole that has come back by accident.
    pub fn undeleted(&mut self) -> Result<Vec<String>> {
        let (cluster, home) = (self.cluster, &*self.release.namespace);
        self.reasons(|object| {
            let Some(live) = cluster.get(object.id(), home)? else {
                return Ok(if object.hook.is_some() { Look::Later } else { Look::Done });
            };
            let reason = match object.hook {
                Some(_) => cluster.obstacle(object, &live)?,
                None if object.resource_policy.at_uninstall => return Ok(Look::Done),
                None if is_aggregation_leftover(&live.metadata) => {
                    return cluster.delete(object.id(), home).map(|()| Look::Later);
                }
                None => deletion_obstacle(&object.api.kind, &live.metadata).or_else(|| {
                    let is_back = owner_of(&live.metadata).is_none();
                    is_back.then(|| {
                        format!(
                            "{} {}: something has created it again",
                            object.api.kind, object.name
                        )
                    })
                }),
            };
            Ok(reason.map_or(Look::Later, Look::Waits))
        })
    }

    fn reasons(&mut self, look: impl Fn(&Object) -> Result<Look>) -> Result<Vec<String>> {
        if self.facts.is_none() {
            self.facts =
                self.cluster.stored_revision(self.release, self.revision)?.map(|it| it.facts);
        }
        let objects = self.facts.as_ref().map_or(&[][..], |facts| &facts.objects);
        self.is_done.resize(objects.len(), false);
        let mut reasons = Vec::new();
        for (object, is_done) in objects.iter().zip(&mut self.is_done) {
            if *is_done || object.name.is_empty() || reasons.len() == MOST_REASONS {
                continue;
            }
            match look(object)? {
                Look::Done => *is_done = true,
                Look::Later => {}
                Look::Waits(reason) => reasons.push(reason),
            }
        }
        Ok(reasons)
    }
}

/// While Helm deletes an aggregated ClusterRole and its parts, Kubernetes may write the role's
/// rules once more, which creates it anew. Helm would wait for it until its timeout.
fn is_aggregation_leftover(metadata: &ObjectMeta) -> bool {
    matches!(metadata.managed_fields.as_deref(), Some([only]) if only.manager.as_deref() == Some(AGGREGATOR))
}

/// What one look at an object gives.
enum Look {
    Done,
    Later,
    Waits(String),
}
