//! Objects and CRDs that more than one release brings.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::hooks;
use crate::kube::Origin;
use crate::plan::catalog::Catalog;
use crate::plan::problem::{Culprit, Problem};

/// Finds objects with two owners, and copies of a CRD that differ.
pub fn find(catalog: &Catalog) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut owners = HashMap::default();
    let mut clashes = BTreeMap::<_, Vec<_>>::new();
    for (position, release) in catalog.releases.iter().enumerate() {
        for object in release.facts.objects.iter().filter(|object| !object.name.is_empty()) {
            let (first, theirs) =
                *owners.entry(catalog.id_of(position, object)).or_insert((position, object));
            let are_copies = object.is_in_crds_folder() && theirs.is_in_crds_folder();
            let may_share = are_copies || hooks::may_share(object, theirs);
            if first != position && !may_share {
                let copies =
                    [Culprit::new(&catalog.releases[first], theirs), Culprit::new(release, object)];
                clashes.entry((first, position)).or_default().push(copies);
            }
        }
        let templated = release.facts.crds().filter(|(it, _)| it.origin == Origin::Template);
        let mut on_cluster = templated.filter(|(_, crd)| catalog.cluster_has(crd));
        if let Some((object, crd)) =
            on_cluster.next().filter(|_| !release.declared.helmfile.take_ownership)
        {
            problems.push(Problem::ClusterHasCrd {
                object: Culprit::new(release, object),
                kind: crd.kind.clone(),
            });
        }
    }
    problems.extend(clashes.into_values().map(Problem::TwoOwners));
    for suppliers in catalog.kinds.values() {
        let mut copies = suppliers.iter().filter_map(|it| Some((it.release, it.crd()?)));
        let Some((provider, (object, original))) = copies.next() else { continue };
        for (other, (theirs, copy)) in copies {
            if other != provider && copy.spec_digest != original.spec_digest {
                let copies = [(provider, object), (other, theirs)];
                let culprit = |(release, object): (usize, _)| {
                    Culprit::new(&catalog.releases[release], object)
                };
                problems.push(Problem::CopiesDiffer(copies.map(culprit)));
            }
        }
    }
    problems
}
