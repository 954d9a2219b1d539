//! Reads the edges off the facts and the declarations.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use tierup_lang::{Api, BundleSettings, Diagnostic};

use super::catalog::{Catalog, Supplier};
use super::graph::Graph;
use super::reason::Reason;
use super::{companions, faults};
use crate::facts::Object;
use crate::kube::{self, Hook, HookEvent, Origin};

/// An edge that is worth having only if it closes no cycle.
pub type Optional = (usize, usize, Reason);

struct Reader<'a, 'b> {
    graph: &'b mut Graph,
    catalog: &'b Catalog<'a>,
    settings: &'b BundleSettings,
    builtin: HashSet<Api>,
    findings: &'b mut Vec<Diagnostic>,
    optional: Vec<Optional>,
}

pub fn add(
    graph: &mut Graph,
    catalog: &Catalog,
    settings: &BundleSettings,
    findings: &mut Vec<Diagnostic>,
) -> Vec<Optional> {
    let builtin = kube::served(settings.kubernetes).into_iter().collect();
    let mut reader = Reader { graph, catalog, settings, builtin, findings, optional: Vec::new() };
    let mut guests = Vec::new();
    for user in 0..catalog.subjects.len() {
        if catalog.subjects[user].installed {
            reader.declared(user);
        }
        reader.kinds(user);
        reader.classes(user);
        guests.push(reader.namespaces(user));
    }
    // Last, since the other edges decide which resident is the best host.
    for (user, namespaces) in guests.into_iter().enumerate() {
        namespaces.into_iter().for_each(|(name, object)| reader.find_host(user, name, object));
    }
    reader.optional
}

impl<'a> Reader<'a, '_> {
    fn declared(&mut self, user: usize) {
        let release = self.catalog.subjects[user].release;
        for (names, reason) in [(&release.needs, Reason::Needs), (&release.after, Reason::After)] {
            for needed in names.iter().filter_map(|name| self.catalog.position(name)) {
                self.graph.add(user, needed, reason.clone());
            }
        }
    }

    fn kinds(&mut self, user: usize) {
        let (catalog, subject) = (self.catalog, &self.catalog.subjects[user]);
        let mut reported = HashSet::new();
        for object in &subject.facts.objects {
            let api = &object.api;
            let reason = |crd| Reason::Uses { api: api.clone(), crd };
            let supplied = self.depend(user, api, object.hook.as_ref(), reason);
            self.graph.nodes[user].uses_bundle_kinds |= supplied.is_some();
            let fault = match supplied {
                Some(Supplied::InTime) => continue,
                None if self.builtin.contains(api) || self.settings.cluster_apis.contains(api) => {
                    continue;
                }
                _ if !reported.insert(api) => continue,
                Some(Supplied::TooLate) => faults::uses_what_it_provides(subject, object),
                None if kube::lookup(&api.group, &api.kind).is_some() => {
                    faults::unserved_builtin(subject, object, self.settings.kubernetes)
                }
                None => faults::unknown_kind(subject, object, catalog, self.settings.kubernetes),
            };
            self.findings.push(fault);
        }
        for api in subject.capability_deps {
            let reason = |crd| Reason::Observes { api: api.clone(), crd };
            self.graph.nodes[user].uses_bundle_kinds |=
                self.depend(user, api, None, reason).is_some();
        }
    }

    /// Sees to it that `api` exists by the time that `user` needs it. `None` if nobody supplies it.
    fn depend(
        &mut self,
        user: usize,
        api: &Api,
        hook: Option<&Hook>,
        reason: impl Fn(Option<String>) -> Reason,
    ) -> Option<Supplied> {
        let serves = |supplier: &&Supplier| supplier.versions().contains(&api.version);
        let mut suppliers = self.catalog.suppliers(api).iter().filter(serves);
        let provider = suppliers.clone().next()?;
        let edge = reason(provider.crd().map(|(crd, _)| crd.name.clone()));
        let own = suppliers.find(|supplier| supplier.subject == user);
        let waits = self.catalog.subjects[user].release.wait;
        let is_later =
            |hook: Option<&Hook>| hook.is_some_and(|it| !it.runs_on(HookEvent::PreInstall));
        match own.map(Supplier::crd) {
            None | Some(None) if provider.subject != user => {
                self.graph.add(user, provider.subject, edge)
            }
            Some(Some((crd, _))) if crd.origin == Origin::CrdsFolder => {
                if provider.subject != user {
                    self.optional.push((user, provider.subject, edge));
                }
            }
            Some(Some((_, crd))) if self.catalog.cluster_has(crd) => {}
            Some(Some((crd, _))) => {
                // Helm checks all of a release's objects, and each hook, before it creates any.
                let comes_first = is_later(hook) && waits && !is_later(crd.hook.as_ref());
                if !comes_first && (crd.hook.is_none() || hook.is_none()) {
                    companions::prime(self.graph, self.catalog, user, &crd.name);
                }
            }
            _ if is_later(hook) => {}
            _ => return Some(Supplied::TooLate),
        }
        Some(Supplied::InTime)
    }

    fn classes(&mut self, user: usize) {
        let objects = &self.catalog.subjects[user].facts.objects;
        for (class, name) in objects.iter().flat_map(|object| &object.classes) {
            if let Some(owner) = self.catalog.class(*class, name).filter(|owner| *owner != user) {
                self.graph.add(user, owner, Reason::Class(*class, name.clone()));
            }
        }
    }

    /// Returns the other namespaces that it uses and that no chart renders, each with an object.
    fn namespaces(&mut self, user: usize) -> BTreeMap<&'a str, &'a Object> {
        let (catalog, subject) = (self.catalog, &self.catalog.subjects[user]);
        let home = subject.release.namespace.as_str();
        let mut used = BTreeMap::new();
        for object in &subject.facts.objects {
            if let Some(namespace) = catalog.namespace_of(user, object) {
                used.entry(namespace).or_insert(object);
            }
        }
        let home_if_installed = subject.installed.then_some(home);
        for name in used.keys().copied().chain(home_if_installed).collect::<BTreeSet<_>>() {
            match catalog.namespace(name) {
                Some((owner, _)) if owner != user => {
                    self.graph.add(user, owner, Reason::RenderedNamespace(name.into()));
                }
                Some((_, object)) if name == home && object.origin == Origin::Template => {
                    self.findings.push(faults::renders_own_namespace(subject, object));
                }
                _ => {}
            }
        }
        if subject.installed
            && subject.release.helmfile.create_namespace == Some(false)
            && catalog.is_created_by_residents(home)
        {
            let creator = catalog.namespace_creators(home).first();
            self.optional.extend(creator.map(|it| (user, *it, Reason::HomeNamespace(home.into()))));
        }
        used.retain(|name, _| *name != home && catalog.is_created_by_residents(name));
        used
    }

    /// Any one resident creates the namespace. The best is one that `guest` needs anyway, then the
    /// one that holds it back least.
    fn find_host(&mut self, guest: usize, namespace: &str, object: &Object) {
        let needed = self.graph.closure([guest]);
        let cost = |host: &&usize| {
            let theirs = self.graph.closure([**host]);
            (theirs.contains(&guest), !needed.contains(host), theirs.len())
        };
        match self.catalog.namespace_creators(namespace).iter().min_by_key(cost) {
            Some(&host) => self.graph.add(guest, host, Reason::HomeNamespace(namespace.into())),
            None => {
                let subject = &self.catalog.subjects[guest];
                self.findings.push(faults::unknown_namespace(subject, object, namespace));
            }
        }
    }
}

enum Supplied {
    InTime,
    /// Only by the user's own operator, which starts after the object is needed.
    TooLate,
}
