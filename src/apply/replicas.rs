//! Gives the guard a StatefulSet's live replicas, where a scale-down would delete claims.

use tierup_lang::{Result, Value};

use super::contents::Contents;
use crate::cluster::{Cluster, StoredRelease};
use crate::deployment::Listed;

/// Helm sets the replicas that a manifest has, whatever someone has scaled them to since.
/// `stored` is the inventory of `baseline`.
pub fn correct(
    cluster: &Cluster,
    baseline: &StoredRelease,
    stored: &mut Contents,
    wanted: &Contents,
) -> Result<()> {
    for new in wanted.inventory.objects.iter() {
        let Some(scale) = new.claim_scale.filter(|it| it.deletes_when_scaled) else { continue };
        // Where neither manifest names any, they are left to an autoscaler.
        if scale.replicas == 1 && !names_replicas(baseline, new)? {
            continue;
        }
        let Some(replicas) = cluster.replicas(new.id())? else { continue };
        let mut objects = stored.inventory.objects.to_vec();
        let old = objects.iter_mut().filter(|old| old.id() == new.id());
        old.filter_map(|old| old.claim_scale.as_mut()).for_each(|old| old.replicas = replicas);
        stored.inventory.objects = objects.into();
    }
    Ok(())
}

fn names_replicas(baseline: &StoredRelease, set: &Listed) -> Result<bool> {
    let is_it = |object: &Value| {
        object["kind"].as_str() == Some(&set.kind)
            && object["metadata"]["name"].as_str() == Some(&set.name)
    };
    for document in baseline.documents.iter().filter(|it| it.text.contains(&set.kind)) {
        if let Some(object) = document.objects()?.into_iter().find(is_it) {
            return Ok(matches!(object["spec"]["replicas"], Value::Int(_)));
        }
    }
    Ok(false)
}
