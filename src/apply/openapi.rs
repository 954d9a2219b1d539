//! Tells where Helm's OpenAPI validation of a manifest checks nothing, so that an upgrade can skip it.
//!
//! For each kind, Helm downloads and parses the OpenAPI document of its group, only to learn that the
//! API server validates fields itself. It checks an object on its own only where the server cannot:
//! in a `List`, on an old cluster, and perhaps for an aggregated API.

use std::collections::HashSet;

use tierup_lang::Result;

use crate::bundle::PlanFile;
use crate::cluster::Cluster;
use crate::kube::{Document, ObjectId};

/// The minor version from which server-side field validation cannot be switched off.
const VALIDATES_FIELDS: u32 = 27;

/// The custom kinds that a plan's CRDs define, by group and kind. No aggregated API serves these.
pub struct DefinedKinds<'a>(HashSet<(&'a str, &'a str)>);

impl<'a> DefinedKinds<'a> {
    pub fn of(plan: &'a PlanFile) -> Self {
        let crds = plan.entries().flat_map(|entry| entry.holds.iter());
        Self(crds.flat_map(|crd| &crd.defines).map(|it| (&*it.group, &*it.kind)).collect())
    }

    /// Whether Helm would leave every one of these documents to a server that validates fields.
    pub fn are_left_to_server(&self, documents: &[Document]) -> Result<bool> {
        for document in documents {
            for root in document.roots()? {
                // A `List` is no built-in kind.
                let id = ObjectId::of(&root);
                if id.is_custom() && !self.0.contains(&(&id.group, &id.kind)) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// False also where the server does not tell its version.
pub fn validates_fields(cluster: &Cluster) -> bool {
    cluster.minor_version().is_some_and(|minor| minor >= VALIDATES_FIELDS)
}
