//! What the next build must still know of the cluster, though the new plan does not list it.

use super::change::Change;
use super::object::{Object, Part, Role};
use super::release::{Coverage, Release, ReleaseVersion};
use super::runs;
use crate::bundle::{LeftBehind, LeftObject, LeftRelease};
use crate::deployment::Place;

impl Change<'_> {
    pub fn left_behind(&self) -> LeftBehind {
        let objects = Object::all(self, &self.scopes());
        let of_object = |object| self.left_objects(object);
        LeftBehind {
            releases: self.releases.iter().filter_map(left_release).collect(),
            objects: objects.iter().flat_map(of_object).collect(),
        }
    }

    /// The copies that their releases drop, where the object holds data and outlives that.
    fn left_objects(&self, object: &Object) -> Vec<LeftObject> {
        let is_unrendered = object.parts.iter().all(|part| part.new.is_empty());
        let of_part = |part: &Part| {
            let is_remembered_whole = part.operation.is_none() && part.release.before.is_some();
            let mut copies = part.old.iter().filter(|copy| {
                copy.is_remembered || (!is_remembered_whole && copy.role != Role::Prerequisite)
            });
            let (copy, listed) =
                copies.find_map(|it| Some((it, it.listed.filter(|it| it.data.is_some())?)))?;
            // Once its release has changed again, Helm has stored a manifest without it.
            let may_be_in_manifest = match copy.is_remembered {
                true => copy.role == Role::Manifest && part.release.operation.is_none(),
                false => runs::may_be_put_off(object, part),
            };
            let outlives = || runs::outlives(object, &self.run_order);
            (part.new.is_empty() && (may_be_in_manifest || is_unrendered) && outlives()).then(
                || LeftObject {
                    block: part.release.block().into(),
                    release: part.release.id.clone(),
                    object: listed.clone(),
                    may_be_in_manifest,
                },
            )
        };
        object.parts.iter().filter_map(of_part).collect()
    }
}

fn left_release(release: &Release) -> Option<LeftRelease> {
    let before = release.before.as_ref()?;
    let is_listed = |after: &ReleaseVersion| after.inventory.coverage != Coverage::Incomplete;
    let guarded = before.inventory.objects.iter().filter(|object| object.is_guarded());
    let holds: Vec<_> = guarded.cloned().collect();
    // No operation of Helm deletes what came from `crds/` or a `NAME-crds` release.
    let is_at_risk =
        holds.iter().any(|object| object.place != Place::CrdsFolder) && !release.is_crd_release();
    let is_taken_down = release.after.is_none() && release.operation.is_some();
    (is_at_risk && !is_taken_down && !release.after.as_ref().is_some_and(is_listed))
        .then(|| LeftRelease { block: before.block.into(), release: release.id.clone(), holds })
}
