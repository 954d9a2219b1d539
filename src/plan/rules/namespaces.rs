//! A release follows the one that creates each namespace in which it has objects.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use crate::facts::Object;
use crate::kube::Origin;
use crate::plan::edge::{Reason, Strength};
use crate::plan::output::NodeId;
use crate::plan::problem::{Culprit, Problem};

pub fn add(draft: &mut Draft) {
    let users = draft.catalog.installed().map(|(user, _)| user);
    let foreign: Vec<_> = users.map(|user| (user, follow_renderers(draft, user))).collect();
    // Last, since the other edges decide which creator is best.
    for (user, namespaces) in foreign {
        namespaces.into_iter().for_each(|(name, object)| follow_creator(draft, user, name, object));
    }
}

/// Returns the namespaces, other than its own, that it uses and no chart renders, each with an object.
fn follow_renderers<'a>(draft: &mut Draft<'a>, user: NodeId) -> BTreeMap<&'a str, &'a Object> {
    let (catalog, release) = (draft.catalog, &draft.catalog.releases[user]);
    let home = release.declared.namespace.as_str();
    let mut used = BTreeMap::new();
    for object in &release.facts.objects {
        if let Some(namespace) = catalog.id_of(user, object).namespace {
            used.entry(namespace).or_insert(object);
        }
    }
    // The release of a `namespace` block is at home in one that every cluster has.
    let awaited_home = release.declared.declared_namespace.is_none().then_some(home);
    for name in used.keys().copied().chain(awaited_home).collect::<BTreeSet<_>>() {
        match catalog.namespace(name) {
            Some((owner, _)) if owner != user => {
                draft.add(user, owner, Reason::RenderedNamespace(name.into()), Strength::Start);
            }
            Some((_, object)) if name == home && object.origin == Origin::Template => {
                draft.problems.push(Problem::RendersOwnNamespace(Culprit::new(release, object)));
            }
            _ => {}
        }
    }
    if release.declared.helmfile.create_namespace == Some(false)
        && catalog.is_created_by_helm(home)
        && let Some(&creator) = catalog.namespace_creators(home).first()
    {
        draft.add(user, creator, Reason::HomeNamespace(home.into()), Strength::Preferred);
    }
    used.retain(|name, _| *name != home && catalog.is_created_by_helm(name));
    used
}

/// Helm creates a namespace for any release that is installed in it. The best of them is one that
/// `user` needs anyway, then the one that holds it back least.
fn follow_creator(draft: &mut Draft, user: NodeId, namespace: &str, object: &Object) {
    let needed = draft.graph.closure([user]);
    let cost = |creator: &&NodeId| {
        let theirs = draft.graph.closure([**creator]);
        (theirs.contains(user), !needed.contains(**creator), theirs.count_ones(..))
    };
    match draft.catalog.namespace_creators(namespace).iter().min_by_key(cost) {
        Some(&creator) => {
            draft.add(user, creator, Reason::HomeNamespace(namespace.into()), Strength::Start);
        }
        None => draft.problems.push(Problem::UnknownNamespace {
            object: Culprit::new(&draft.catalog.releases[user], object),
            namespace: namespace.into(),
        }),
    }
}
