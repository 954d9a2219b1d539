//! Objects and CRDs that more than one release brings.

use std::collections::{BTreeMap, HashMap};

use tierup_lang::Diagnostic;

use super::catalog::Catalog;
use super::{faults, hooks};
use crate::facts::Object;
use crate::kube::Origin;

/// Finds objects with two owners, and copies of a CRD that differ.
pub fn find(catalog: &Catalog) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    let mut owners = HashMap::new();
    let mut clashes = BTreeMap::<_, Vec<_>>::new();
    for (position, subject) in catalog.subjects.iter().enumerate() {
        for object in subject.facts.objects.iter().filter(|object| !object.name.is_empty()) {
            let namespace = catalog.namespace_of(position, object);
            let identity = (&object.api.group, &object.api.kind, namespace, &object.name);
            let (first, theirs) = *owners.entry(identity).or_insert((position, object));
            let is_copy = |it: &Object| it.crd.is_some() && it.origin == Origin::CrdsFolder;
            let may_share =
                (is_copy(object) && is_copy(theirs)) || hooks::may_share(object, theirs);
            if first != position && !may_share {
                clashes.entry((first, position)).or_default().push((theirs, object));
            }
        }
        let templated = subject.facts.crds().filter(|(it, _)| it.origin == Origin::Template);
        let mut on_cluster = templated.filter(|(_, crd)| catalog.cluster_has(crd));
        if let Some((object, crd)) =
            on_cluster.next().filter(|_| !subject.release.helmfile.take_ownership)
        {
            findings.push(faults::cluster_has_crd(subject, object, crd));
        }
    }
    for ((first, second), objects) in clashes {
        findings.push(faults::two_owners(
            &catalog.subjects[first],
            &catalog.subjects[second],
            &objects,
        ));
    }
    for suppliers in catalog.kinds.values() {
        let mut copies = suppliers.iter().filter_map(|it| Some((it.subject, it.crd()?)));
        let Some((provider, (object, original))) = copies.next() else { continue };
        for (other, (_, copy)) in copies {
            if other != provider && copy.spec_digest != original.spec_digest {
                let (provider, other) = (&catalog.subjects[provider], &catalog.subjects[other]);
                findings.push(faults::copies_differ(&object.name, provider, other));
            }
        }
    }
    findings
}
