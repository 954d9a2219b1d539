//! Follows what each release waits for to those who supply it, and on to what they need in turn.
//!
//! A pod may mount the Secret of a Certificate, whose issuer needs its operator. Helm does not wait
//! for the Certificate, so the pod's release must follow all of them itself.

use foldhash::HashMap;
use tierup_lang::Role;

use super::catalog::Catalog;
use super::graph::Graph;
use super::output::NodeId;
use super::suppliers::{Supplier, Suppliers};
use crate::facts::{Certainty, Evidence, Moment, Object, Requirement, Resource};

/// That the install of `user` waits for a resource.
pub struct Wait<'a> {
    pub user: NodeId,
    /// The object that Helm waits for.
    pub waiter: &'a Object,
    /// Its position among the facts of its release.
    pub position: usize,
    pub resource: &'a Resource,
    pub certainty: Certainty,
    /// `None` where the cluster must have it.
    pub supplier: Option<Supplier<'a>>,
}

pub struct Tracer<'a, 'b> {
    pub catalog: &'b Catalog<'a>,
    pub suppliers: &'b Suppliers<'a>,
    /// With the edges that an install cannot start without.
    pub graph: &'b Graph,
}

/// An object whose requirements the waiter waits for.
#[derive(Clone, Copy)]
struct Link<'a> {
    release: NodeId,
    object: &'a Object,
    certainty: Certainty,
}

impl<'a> Tracer<'a, '_> {
    pub fn waits_of(&self, user: NodeId) -> Vec<Wait<'a>> {
        let mut waits = Vec::new();
        for (position, waiter) in self.catalog.releases[user].facts.objects.iter().enumerate() {
            let certainty = self.awaited(user, waiter);
            if certainty > Certainty::Never {
                self.trace(Link { release: user, object: waiter, certainty }, position, &mut waits);
            }
        }
        waits
    }

    /// How sure it is that Helm waits for the object before it calls its release installed.
    fn awaited(&self, release: NodeId, object: &Object) -> Certainty {
        let Some(readiness) = &object.readiness else { return Certainty::Never };
        match object.moment() {
            None => Certainty::Never,
            Some(Moment::Manifest) if self.catalog.releases[release].declared.wait => {
                readiness.awaited
            }
            Some(Moment::PreInstall(..) | Moment::PostInstall(..))
                if object.is("batch", "Job") || object.is("", "Pod") =>
            {
                Certainty::Certain
            }
            Some(_) => readiness.awaited.min(Certainty::Possible),
        }
    }

    fn trace(&self, root: Link<'a>, position: usize, waits: &mut Vec<Wait<'a>>) {
        let (user, waiter) = (root.release, root.object);
        let mut reached = HashMap::from_iter([((user, waiter.id()), root.certainty)]);
        let mut pending = vec![root];
        while let Some(link) = pending.pop() {
            let namespace = self.namespace_of(link);
            for requirement in link.object.requirements() {
                let (resource, certainty) =
                    (&requirement.resource, self.certainty(root, link, requirement));
                if certainty == Certainty::Never {
                    continue;
                }
                let chosen = self.choose(root, resource, namespace);
                let wait = |certainty, supplier| Wait {
                    user,
                    waiter,
                    position,
                    resource,
                    certainty,
                    supplier,
                };
                if chosen.is_empty() {
                    waits.push(wait(certainty, None));
                }
                for supplier in chosen {
                    let certainty = certainty.min(supplier.evidence.certainty());
                    waits.push(wait(certainty, Some(supplier)));
                    if self.graph.is_dropped(user, supplier.release)
                        || matches!(resource, Resource::Consumer(_))
                    {
                        continue;
                    }
                    for object in self.not_awaited(supplier, certainty) {
                        let before = reached.entry((supplier.release, object.id())).or_default();
                        if *before < certainty {
                            *before = certainty;
                            pending.push(Link { release: supplier.release, object, certainty });
                        }
                    }
                }
            }
        }
    }

    /// The objects behind a supply that their own release does not wait for as surely.
    fn not_awaited(&self, supplier: Supplier<'a>, certainty: Certainty) -> Vec<&'a Object> {
        let release = &self.catalog.releases[supplier.release];
        let is_open = |object: &&Object| {
            let is_custom = object.id().is_custom();
            object.readiness.is_some()
                && (is_custom || self.awaited(supplier.release, object) < certainty)
        };
        match supplier.object {
            Some(object) => Vec::from_iter(Some(object).filter(is_open)),
            None if release.declared.wait => Vec::new(),
            None => release.facts.manifest().filter(|object| object.pods().is_some()).collect(),
        }
    }

    /// How sure it is that `root` waits for a requirement of `link`.
    fn certainty(&self, root: Link, link: Link<'a>, requirement: &Requirement) -> Certainty {
        let is_root = (root.release, root.object.id()) == (link.release, link.object.id());
        let most = match &requirement.resource {
            // Without its operator an object has no status, and Helm takes it to be ready.
            Resource::Operator(_) if root.object.id().is_custom() => {
                let has_status =
                    root.object.readiness.iter().any(|it| it.awaited >= Certainty::Likely);
                if has_status { Certainty::Possible } else { Certainty::Never }
            }
            Resource::Consumer(_) if is_root => self.binds_late(link),
            Resource::Consumer(_) => Certainty::Never,
            _ => requirement.certainty,
        };
        link.certainty.min(most)
    }

    /// How sure it is that a claim is bound only once a pod mounts it. Most clouds' classes do so.
    fn binds_late(&self, claim: Link<'a>) -> Certainty {
        match self.suppliers.binding_of(claim.object) {
            Some((true, certainty)) => certainty,
            Some((false, _)) => Certainty::Never,
            None => Certainty::Likely,
        }
    }

    /// Where the references of an object lead. Those of a cluster-scoped one lead to its operator.
    fn namespace_of(&self, Link { release, object, .. }: Link<'a>) -> &'a str {
        self.catalog.id_of(release, object).namespace.unwrap_or_else(|| {
            let operators = self.suppliers.of(&Resource::Operator(object.api.group.clone()), "");
            &self.catalog.releases[operators.first().map_or(release, |it| it.release)]
                .declared
                .namespace
        })
    }

    /// The suppliers that `root` is to wait for: one of an object, and all of a role, an operator
    /// or a guess.
    fn choose(&self, root: Link<'a>, resource: &Resource, namespace: &str) -> Vec<Supplier<'a>> {
        let user = root.release;
        let mut found = self.suppliers.of(resource, namespace);
        found.retain(|supplier| supplier.release == user || !supplier.is_fleeting(resource));
        // Two objects that name one Secret are likelier to read it than one is to make it.
        found.retain(|supplier| {
            supplier.evidence != Evidence::Guessed || root.object.pods().is_some()
        });
        match resource {
            _ if found.iter().any(|supplier| supplier.evidence == Evidence::Guessed) => {}
            Resource::Object(_) | Resource::Consumer(_) => {
                let cost = |supplier: &Supplier<'a>| {
                    let is_own = supplier.release == user;
                    let is_too_late = match is_own {
                        true => {
                            supplier.moment() > root.object.moment()
                                || supplier.is_gone_for(root.object, resource)
                        }
                        false => self.graph.reaches(supplier.release, user),
                    };
                    (is_too_late, !is_own, supplier.moment())
                };
                return Vec::from_iter(found.into_iter().min_by_key(cost));
            }
            // A release that brings a pool still needs the controller.
            Resource::Role(Role::LoadBalancer) => {}
            _ if found.iter().any(|supplier| supplier.release == user) => {
                found.retain(|it| it.release == user)
            }
            _ => {}
        }
        // Of several controllers, or several pools, those that follow the user are not the ones.
        let follows = |it: &Supplier| it.release != user && self.graph.reaches(it.release, user);
        for is_object in [false, true] {
            if found.iter().any(|it| it.object.is_some() == is_object && !follows(it)) {
                found.retain(|it| it.object.is_some() != is_object || !follows(it));
            }
        }
        found.dedup_by_key(|supplier| (supplier.release, supplier.object.map(Object::id)));
        found
    }
}

impl<'a> Supplier<'a> {
    /// When in the install of its release the resource comes to be.
    pub fn moment(&self) -> Option<Moment<'a>> {
        self.object.map_or(Some(Moment::Manifest), Object::moment)
    }

    /// Whether it is a pre-install hook that Helm has deleted by the time that it creates `waiter`,
    /// an ordinary object of the same release.
    pub fn is_gone_for(&self, waiter: &Object, resource: &Resource) -> bool {
        self.is_fleeting(resource)
            && matches!(self.moment(), Some(Moment::PreInstall(..)))
            && waiter.moment() == Some(Moment::Manifest)
    }
}
