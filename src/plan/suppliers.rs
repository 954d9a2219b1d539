//! Who in the bundle supplies each resource that an object may wait for.

use foldhash::HashMap;
use tierup_lang::{ObjectName, Role};

use super::catalog::Catalog;
use super::output::NodeId;
use crate::facts::{Certainty, Evidence, Hashed, Lifetime, Object, Resource};
use crate::kube::{self, DeletePolicy};

/// How many words an operator may add to the name of an object, as in `NAME-default-user`.
const LONGEST_SUFFIX: usize = 3;

/// A kind, a namespace and a name. Without a namespace, it answers in every one.
type Name<'a> = (&'a str, Option<&'a str>, &'a str);

#[derive(Clone, Copy)]
pub struct Supplier<'a> {
    pub release: NodeId,
    /// The object that is the resource, or makes it. `None` where the release's pods supply it.
    pub object: Option<&'a Object>,
    pub evidence: Evidence,
}

#[derive(Default)]
pub struct Suppliers<'a> {
    objects: HashMap<Name<'a>, Vec<Supplier<'a>>>,
    /// By the namespace and name of a claim, the workloads that mount it.
    consumers: HashMap<(&'a str, &'a str), Vec<Supplier<'a>>>,
    /// Operators, drivers, node labels, roles and volumes.
    facilities: HashMap<Resource, Vec<Supplier<'a>>>,
    /// By a word in a pod's command.
    driver_names: HashMap<Hashed, Vec<Supplier<'a>>>,
    /// By a namespace, and the name of a Secret that they may make or how it begins.
    guesses: HashMap<(&'a str, Hashed), Vec<Supplier<'a>>>,
}

impl<'a> Suppliers<'a> {
    pub fn new(catalog: &Catalog<'a>) -> Self {
        let mut suppliers = Self::default();
        for (release, facts) in catalog.installed() {
            suppliers.add_release(catalog, release);
            let installed = facts.facts.objects.iter().filter(|object| object.moment().is_some());
            installed.for_each(|object| suppliers.add_object(catalog, release, object));
        }
        suppliers
    }

    /// Those with the best evidence. `namespace` is that of the object which needs the resource.
    pub fn of(&self, resource: &Resource, namespace: &str) -> Vec<Supplier<'a>> {
        let found = match resource {
            Resource::Object(ObjectName { kind, namespace: named, name }) => {
                let namespace = named.as_deref().unwrap_or(namespace);
                let get = |place| self.objects.get(&(kind.as_str(), place, name.as_str()));
                match [Some(namespace), None].map(get) {
                    [None, None] if kind == "Secret" => return self.guess(namespace, name),
                    found => found,
                }
            }
            Resource::Consumer(claim) => [self.consumers.get(&(namespace, claim.as_str())), None],
            Resource::Driver(name) => {
                [self.facilities.get(resource), self.driver_names.get(&Hashed::of(name))]
            }
            // A pool is no use without its controller, nor a controller without a pool.
            Resource::Role(Role::LoadBalancer) => {
                return self.facilities.get(resource).cloned().unwrap_or_default();
            }
            Resource::Operator(_)
            | Resource::NodeLabels(_)
            | Resource::Role(_)
            | Resource::Volumes(_) => [self.facilities.get(resource), None],
        };
        let all = found.into_iter().flatten().flatten();
        let best = all.clone().map(|supplier| supplier.evidence).min();
        all.filter(|supplier| Some(supplier.evidence) == best).copied().collect()
    }

    /// If the bundle has the class of a claim: whether that waits for a pod that mounts the claim,
    /// and how sure it is that the claim gets this class.
    pub fn binding_of(&self, claim: &Object) -> Option<(bool, Certainty)> {
        let storage = claim.requirements().iter().find(|it| it.resource.is_class())?;
        let class = self.of(&storage.resource, "").first()?.object?;
        Some((class.readiness.iter().any(|it| it.waits_for_consumer), storage.certainty))
    }

    /// The objects of unknown kinds that name a Secret, or else the longest beginning of its name.
    fn guess(&self, namespace: &str, secret: &str) -> Vec<Supplier<'a>> {
        let beginnings = secret.rmatch_indices('-').map(|(end, _)| &secret[..end]);
        let mut names = [secret].into_iter().chain(beginnings.take(LONGEST_SUFFIX));
        let found = names.find_map(|name| self.guesses.get(&(namespace, Hashed::of(name))));
        found.cloned().unwrap_or_default()
    }

    /// The namespace, name and supplier of each Service.
    pub fn all_services(&self) -> impl Iterator<Item = (&'a str, &'a str, Supplier<'a>)> {
        let services = self.objects.iter().filter(|((kind, ..), _)| *kind == "Service");
        services.filter_map(|((_, namespace, name), it)| Some(((*namespace)?, *name, *it.first()?)))
    }

    /// What the recipe says of it, and what its pods supply.
    fn add_release(&mut self, catalog: &Catalog<'a>, release: NodeId) {
        let (declared, facts) =
            (catalog.releases[release].declared, catalog.releases[release].facts);
        let (home, by) =
            (declared.namespace.as_str(), |evidence| Supplier { release, object: None, evidence });
        for name in &declared.makes {
            self.add_name(name, home, by(Evidence::Declared));
            if name.kind == "CSIDriver" {
                self.add_facility(Resource::Driver(name.name.clone()), by(Evidence::Declared));
            }
        }
        for role in &declared.roles {
            self.add_facility(Resource::Role(*role), by(Evidence::Declared));
        }
        for api in &declared.provides {
            self.add_facility(Resource::Operator(api.group.clone()), by(Evidence::Known));
        }
        if !facts.activity.has_lasting_pods {
            return;
        }
        for (resource, evidence) in &facts.activity.supplies {
            self.add(resource, home, by(*evidence));
        }
        let guarded = facts.webhooks().filter(|it| it.fail_closed).flat_map(|it| it.groups());
        for group in facts.crds().map(|(_, crd)| crd.group.as_str()).chain(guarded) {
            self.add_facility(Resource::Operator(group.into()), by(Evidence::Inferred));
        }
        for name in &facts.activity.driver_names {
            self.driver_names.entry(*name).or_default().push(by(Evidence::Inferred));
        }
    }

    fn add_object(&mut self, catalog: &Catalog<'a>, release: NodeId, object: &'a Object) {
        let (id, by) = (catalog.id_of(release, object), |evidence| Supplier {
            release,
            object: Some(object),
            evidence,
        });
        // A reference to a Secret or a Service never means a custom kind of that name.
        if !id.is_custom() || kube::lookup("", id.kind).is_none() {
            self.objects
                .entry((id.kind, id.namespace, id.name))
                .or_default()
                .push(by(Evidence::Known));
        }
        let Some(readiness) = &object.readiness else { return };
        let namespace = id.namespace.unwrap_or(&catalog.releases[release].declared.namespace);
        for (made, evidence) in &readiness.makes {
            self.add(made, namespace, by(*evidence));
        }
        for name in &readiness.may_make {
            self.guesses.entry((namespace, *name)).or_default().push(by(Evidence::Guessed));
        }
        let starts_pods = readiness.awaited >= Certainty::Likely
            || object.pods().is_some_and(|pods| pods.lifetime == Lifetime::Lasting);
        for required in readiness.requires.iter().filter(|_| starts_pods) {
            if let Resource::Object(claim) = &required.resource
                && claim.kind == "PersistentVolumeClaim"
            {
                self.consumers
                    .entry((namespace, &claim.name))
                    .or_default()
                    .push(by(Evidence::Known));
            }
        }
    }

    fn add(&mut self, resource: &'a Resource, home: &'a str, supplier: Supplier<'a>) {
        match resource {
            Resource::Object(name) => self.add_name(name, home, supplier),
            _ => self.add_facility(resource.clone(), supplier),
        }
    }

    /// A name without a namespace is in `home` if its kind is known to have one. `*` is all.
    fn add_name(&mut self, name: &'a ObjectName, home: &'a str, supplier: Supplier<'a>) {
        let mut kinds =
            kube::groups_of(&name.kind).filter_map(|group| kube::lookup(group, &name.kind));
        let namespace =
            name.namespace.as_deref().or(kinds.any(|kind| kind.namespaced).then_some(home));
        let namespace = namespace.filter(|namespace| *namespace != "*");
        self.objects.entry((&name.kind, namespace, &name.name)).or_default().push(supplier);
    }

    fn add_facility(&mut self, resource: Resource, supplier: Supplier<'a>) {
        self.facilities.entry(resource).or_default().push(supplier);
    }
}

impl Supplier<'_> {
    /// Whether it is a hook that Helm deletes once its release's hooks have run.
    pub fn is_fleeting(&self, resource: &Resource) -> bool {
        self.object.is_some_and(|object| {
            let policies = object.hook.iter().flat_map(|hook| &hook.delete_policies);
            resource.is_a(&object.api.kind)
                && policies.into_iter().any(|it| *it == DeletePolicy::HookSucceeded)
        })
    }
}
