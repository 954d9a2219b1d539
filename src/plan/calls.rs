//! Who names whose Service.

use foldhash::HashMap;
use tierup_lang::ObjectName;

use super::catalog::Catalog;
use super::edge::Reason;
use super::output::NodeId;
use super::suppliers::{Supplier, Suppliers};
use crate::facts::{Caller, Hashed, Resource};

/// That `user` names a Service.
pub struct Call<'a> {
    pub user: NodeId,
    pub caller: Caller,
    pub supplier: Supplier<'a>,
    service: &'a str,
    pub is_backend: bool,
}

impl Call<'_> {
    pub fn service(&self) -> Resource {
        let (kind, name) = ("Service".into(), self.service.into());
        Resource::Object(ObjectName { kind, namespace: None, name })
    }

    /// Whether it is for another release, and does not end without an answer.
    pub fn blocks(&self) -> bool {
        self.caller != Caller::Server && self.supplier.release != self.user
    }

    pub fn preference(&self) -> (NodeId, NodeId, Reason) {
        (self.user, self.supplier.release, Reason::Calls(self.service.into()))
    }
}

pub fn find<'a>(catalog: &Catalog<'a>, suppliers: &Suppliers<'a>) -> Vec<Call<'a>> {
    let hashed =
        |(namespace, name, supplier)| ((Hashed::of(namespace), Hashed::of(name)), (supplier, name));
    let services: HashMap<_, _> = suppliers.all_services().map(hashed).collect();
    let mut calls = Vec::new();
    for (user, release) in catalog.installed() {
        let home = Hashed::of(&release.declared.namespace);
        for &(host, caller) in &release.facts.activity.hosts {
            let found = services.get(&(host.namespace.unwrap_or(home), host.service));
            calls.extend(found.map(|&(supplier, service)| Call {
                user,
                caller,
                supplier,
                service,
                is_backend: host.is_backend,
            }));
        }
    }
    calls
}
