//! Asks beforehand whether the user may write Helm's records.

use std::collections::BTreeSet;

use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use kube_client::Api;
use kube_client::api::PostParams;
use tierup_lang::{Diagnostic, Result};

use super::connection::Cluster;
use super::records::storage;
use crate::text::first_few;

/// Helm creates, updates and deletes records, and tierup patches them.
const VERBS: [&str; 4] = ["create", "update", "patch", "delete"];

impl Cluster {
    pub fn require_rights(&self, namespaces: &BTreeSet<&str>) -> Result<()> {
        let resource = storage()?.plural;
        if self.denied(&resource, &[""].into())?.is_empty() {
            return Ok(());
        }
        let denied = self.denied(&resource, namespaces)?;
        if denied.is_empty() {
            return Ok(());
        }
        let verbs =
            first_few(BTreeSet::from_iter(denied.iter().map(|(verb, _)| verb)), VERBS.len());
        let places =
            first_few(BTreeSet::from_iter(denied.iter().map(|(_, namespace)| namespace)), 6);
        Err(Diagnostic::error(format!("you lack a right on {}", self.title()))
            .note(format!(
                "it is forbidden to {verbs} {resource} in {places}, where Helm keeps its records"
            ))
            .help("ask for that right, or use another context")
            .into())
    }

    /// The verbs and namespaces that are not allowed. The empty namespace stands for all.
    fn denied<'a>(
        &self,
        resource: &str,
        namespaces: &BTreeSet<&'a str>,
    ) -> Result<Vec<(&'static str, &'a str)>> {
        let reviews = &Api::<SelfSubjectAccessReview>::all(self.client.clone());
        let questions =
            namespaces.iter().flat_map(|namespace| VERBS.map(|verb| (verb, *namespace)));
        let ask = |(verb, namespace): (&'static str, &'a str)| async move {
            let attributes = ResourceAttributes {
                verb: Some(verb.into()),
                resource: Some(resource.into()),
                namespace: Some(namespace.into()),
                ..ResourceAttributes::default()
            };
            let spec = SelfSubjectAccessReviewSpec {
                resource_attributes: Some(attributes),
                non_resource_attributes: None,
            };
            let review = SelfSubjectAccessReview { spec, ..SelfSubjectAccessReview::default() };
            let answer = reviews.create(&PostParams::default(), &review).await?;
            Ok(answer.status.is_none_or(|it| !it.allowed).then_some((verb, namespace)))
        };
        Ok(self.send_all(questions.map(ask))?.into_iter().flatten().collect())
    }
}
