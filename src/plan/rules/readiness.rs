//! A release follows those that supply what it waits for.

use foldhash::HashSet;
use tierup_lang::ObjectName;

use super::draft::Draft;
use crate::facts::{Certainty, Requirement, Resource};
use crate::plan::edge::{Reason, Strength};
use crate::plan::problem::{Culprit, Problem};
use crate::plan::suppliers::Supplier;
use crate::plan::waits::{Tracer, Wait};

pub fn add(draft: &mut Draft) {
    let tracer =
        Tracer { catalog: draft.catalog, suppliers: &draft.suppliers, graph: &draft.graph };
    let waits =
        Vec::from_iter(draft.catalog.installed().flat_map(|(user, _)| tracer.waits_of(user)));
    let mut added = HashSet::default();
    for &Wait { user, waiter, resource, certainty, supplier, .. } in &waits {
        let strength = match certainty {
            Certainty::Certain => Strength::Ready,
            Certainty::Likely => Strength::Likely,
            Certainty::Possible | Certainty::Never => Strength::Preferred,
        };
        let culprit = |object| Culprit::new(&draft.catalog.releases[user], object);
        match supplier {
            Some(Supplier { release: provider, .. })
                if provider != user && added.insert((user, provider, resource, strength)) =>
            {
                draft.add(user, provider, Reason::WaitsFor(resource.clone()), strength);
            }
            Some(own @ Supplier { object: Some(hook), .. })
                if own.release == user
                    && certainty >= Certainty::Likely
                    && own.is_gone_for(waiter, resource)
                    && added.insert((user, user, resource, strength)) =>
            {
                let (waiter, hook) = (culprit(waiter), culprit(hook));
                let is_certain = certainty == Certainty::Certain;
                draft.problems.push(Problem::DeletedHook { waiter, hook, is_certain });
            }
            None if matches!(resource, Resource::Consumer(_))
                && certainty >= Certainty::Likely
                && draft.suppliers.binding_of(waiter).is_some() =>
            {
                draft.problems.push(Problem::ClaimWithoutConsumer(culprit(waiter)));
            }
            _ => {}
        }
    }
    draft.waits = waits;
    report_missing(draft);
}

/// Warns of each issuer and secret store that nothing supplies, once for a release.
fn report_missing(draft: &mut Draft) {
    let catalog = draft.catalog;
    for (user, release) in catalog.installed() {
        let mut reported = HashSet::default();
        for object in &release.facts.objects {
            let namespace =
                catalog.id_of(user, object).namespace.unwrap_or(&release.declared.namespace);
            // An annotation does nothing without its operator, which may be the cluster's own.
            let lacks_operator = |it: &Requirement| {
                matches!(it.resource, Resource::Operator(_))
                    && draft.suppliers.of(&it.resource, "").is_empty()
            };
            if !object.id().is_custom() && object.requirements().iter().any(lacks_operator) {
                continue;
            }
            for expected in object.requirements().iter().filter(|it| it.is_expected) {
                let Resource::Object(name) = &expected.resource else { continue };
                let is_it = |known: &ObjectName| {
                    (&known.kind, &known.name) == (&name.kind, &name.name)
                        && known.namespace.as_ref().is_none_or(|it| it == namespace)
                };
                if draft.suppliers.of(&expected.resource, namespace).is_empty()
                    && !catalog.settings.cluster_objects.iter().any(is_it)
                    && reported.insert(name)
                {
                    let object = Culprit::new(release, object);
                    draft.problems.push(Problem::MissingObject { object, name: name.clone() });
                }
            }
        }
    }
}
