//! Words the hazards of a cluster, with what is there to lose.

use std::collections::HashMap;

use tierup_lang::{Diagnostic, Result};

use crate::cluster::Cluster;
use crate::deployment::Listed;
use crate::hazard::{self, Code, Hazard};
use crate::kube::ObjectId;
use crate::text::count;

/// What is counted in a namespace that goes.
const COUNTED_KINDS: [&str; 4] = ["PersistentVolumeClaim", "Secret", "ConfigMap", "Pod"];

/// The objects of the releases, before and after.
pub struct Sides<'a> {
    pub stored: Vec<&'a Listed>,
    pub wanted: Vec<&'a Listed>,
}

/// `command` is the one that takes `--allow`.
pub fn report(
    cluster: &Cluster,
    mut hazards: Vec<Hazard>,
    sides: &Sides,
    command: &str,
) -> Result<Vec<Diagnostic>> {
    let [stored, wanted] = [&sides.stored, &sides.wanted].map(|objects| {
        HashMap::<_, _>::from_iter(
            objects.iter().filter(|it| it.defines.is_some()).map(|it| (&*it.name, *it)),
        )
    });
    let mut losses = HashMap::new();
    for hazard in &mut hazards {
        let Some(id) = hazard.subject.as_ref().map(ObjectId::borrowed) else { continue };
        if hazard.deletes_data {
            let crd = stored.get(id.name).or(wanted.get(id.name)).filter(|_| id.is_crd());
            losses.extend(loss(cluster, id, crd.copied())?.map(|it| (hazard.object.clone(), it)));
        } else if let (Code::CrdVersionRemoved, Some(crd)) = (hazard.code, wanted.get(id.name)) {
            // The API server refuses only to drop a version in which objects may be stored.
            hazard.destructive =
                cluster.stored_versions(id)?.iter().any(|it| !crd.versions.contains(it));
        }
    }
    let groups = hazard::group(hazards.iter().map(|hazard| ("", hazard)));
    let diagnostic = |group: &hazard::Group| {
        let note = |object: &&str| Some(format!("this deletes {object} {}", losses.get(*object)?));
        group.diagnostic(command, group.objects.iter().filter_map(note))
    };
    Ok(groups.iter().map(diagnostic).collect())
}

/// What goes with an object, such as `and its 214 objects`.
fn loss(cluster: &Cluster, id: ObjectId<&str>, crd: Option<&Listed>) -> Result<Option<String>> {
    Ok(if let Some(defined) = crd.and_then(|crd| crd.defines.as_ref()) {
        Some(format!(
            "and its {}",
            count(cluster.count(&defined.group, &defined.kind, None)?, "object")
        ))
    } else if id.is("", "Namespace") {
        let counted = |kind: &&str| Ok(count(cluster.count("", kind, Some(id.name))?, kind));
        let counts = COUNTED_KINDS.iter().map(counted).collect::<Result<Vec<_>>>()?;
        Some(format!("and all in it, such as {}", counts.join(", ")))
    } else if let Some(namespace) = id.namespace.filter(|_| id.is("", "PersistentVolumeClaim")) {
        cluster
            .capacity(namespace, id.name)?
            .map(|size| format!("and may delete its volume of {size}"))
    } else {
        None
    })
}
