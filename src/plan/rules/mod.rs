//! The rules that read edges and problems off the facts, one to a file.

mod admission;
mod clashes;
mod classes;
mod declared;
mod draft;
pub mod hooks;
mod hosts;
mod kinds;
mod namespaces;
mod rbac;
mod readiness;
pub mod webhooks;

use super::catalog::Catalog;
use super::crd_releases;
pub use draft::Draft;
pub use kinds::doubts;

pub fn apply<'a>(catalog: &'a Catalog<'a>) -> Draft<'a> {
    let mut draft = Draft::new(catalog);
    draft.problems = clashes::find(catalog);
    draft.problems.extend(webhooks::early_hooks(catalog));
    crd_releases::add_managed(&mut draft.graph, catalog);
    // Of two preferences that close a cycle, that of the earlier rule stays.
    let rules = [
        declared::add,
        kinds::add,
        classes::add,
        namespaces::add,
        admission::add,
        readiness::add,
        hosts::add_of_jobs,
        hosts::add_of_servers,
        rbac::add,
    ];
    for rule in rules {
        let known = draft.edges.len();
        rule(&mut draft);
        // So that the order in which a chart renders its objects decides nothing.
        draft.edges[known..].sort();
    }
    draft
}
