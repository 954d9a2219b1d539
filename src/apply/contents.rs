//! What a release holds on the cluster, and what it will hold.

use tierup_lang::{Result, Value};

use super::openapi::DefinedKinds;
use super::secrets;
use super::source::Selected;
use crate::bundle::Entry;
use crate::cluster::StoredRelease;
use crate::compile::Compiler;
use crate::deployment::{HelmRelease, RenderedObjects};
use crate::diff::{BuiltFacts, Charts, Manifest, ReleaseSide};
use crate::hazard::{Coverage, Inventory, ObjectContent};
use crate::helm::Detail;
use crate::kube::Document;
use crate::secrets::Given;

/// One version of a release: its objects, and the fields of those that change.
pub struct Contents {
    pub inventory: Inventory,
    pub fields: Vec<ObjectContent>,
    /// It was rendered as Helm will render it, and Helm would leave its validation to the server.
    pub is_left_to_server: bool,
}

pub struct Reader<'a> {
    pub target: &'a Selected,
    pub compiler: &'a Compiler,
    pub charts: Charts<'a>,
    pub defined_kinds: DefinedKinds<'a>,
}

impl From<Inventory> for Contents {
    fn from(inventory: Inventory) -> Self {
        Self { inventory, fields: Vec::new(), is_left_to_server: false }
    }
}

impl Reader<'_> {
    /// The objects of any of these revisions.
    pub fn stored<'b>(
        &self,
        release: &HelmRelease,
        revisions: impl IntoIterator<Item = &'b StoredRelease>,
    ) -> Inventory {
        let list = |stored: &StoredRelease| {
            let objects = RenderedObjects {
                namespace: &release.namespace,
                install: &stored.facts,
                upgrade: None,
            };
            objects.list(&self.target.plan().data_rules.kinds, |_| true)
        };
        Inventory {
            objects: revisions.into_iter().flat_map(list).collect(),
            coverage: Coverage::All,
        }
    }

    /// What the entry renders, and the fields that `stored` has for those of its objects that change.
    pub fn wanted(
        &self,
        entry: &Entry,
        stored: Option<&StoredRelease>,
    ) -> Result<(Contents, Vec<ObjectContent>)> {
        let target = self.target;
        let (plan, side) =
            (target.plan(), ReleaseSide { snapshot: &target.snapshot, entry, level: 0 });
        let kinds = &plan.data_rules.kinds;
        let compiled =
            target.compiled().and_then(|bundle| Inventory::of_compiled(bundle, entry, kinds));
        // With secrets or a chart that can tell an upgrade, a render differs from the cluster's.
        let is_exact = !entry.differs_on_upgrade && !secrets::are_used(target, entry);
        let stored = stored.filter(|_| is_exact || entry.inputs.helmfile.may_reinstall);
        if let (Some(inventory), None) = (&compiled, stored) {
            return Ok((inventory.clone().into(), Vec::new()));
        }
        let (chart, invocation) = (self.charts.of(side, None)?, side.invocation()?);
        if compiled.is_none() {
            let inputs = Value::map([("values", side.values()?)]);
            self.compiler.ledger.record(Given::Inputs(inputs), Some(chart.clone()));
        }
        let render = |invocation: &_| {
            self.compiler.renderer.render(&chart, invocation, Detail::WithoutSchemas)
        };
        let documents = self.compiler.renderer.documents(&chart, &invocation)?;
        let inventory = match compiled {
            Some(inventory) => Some(inventory),
            None => {
                let upgrade =
                    entry.differs_on_upgrade.then(|| render(&invocation.as_upgrade()).ok());
                BuiltFacts::read(&documents, upgrade.flatten())?.inventory(plan, entry, kinds)
            }
        };
        let inventory = inventory.unwrap_or_else(|| Inventory::of_entry(plan, entry));
        let Some(stored) = stored else { return Ok((inventory.into(), Vec::new())) };
        let is_left_to_server = is_exact && self.defined_kinds.are_left_to_server(&documents)?;
        let [old, mut fields] =
            changed_fields(&entry.namespace, stored.documents.clone(), documents.clone())?;
        if fields.iter().any(|new| old.iter().any(|old| new.is_refused_after(old))) {
            // A field that differs between two renders is random, and on a cluster `lookup` may hold it.
            let [_, second] = changed_fields(&entry.namespace, documents, render(&invocation)?)?;
            fields.retain(|first| !second.iter().any(|second| second.is_refused_after(first)));
        }
        Ok((Contents { inventory, fields, is_left_to_server }, old))
    }
}

/// For each of two renders, the fields of the objects whose text the other lacks. CRDs are left
/// out, since a render has them without their schemas.
fn changed_fields(
    namespace: &str,
    old: Vec<Document>,
    new: Vec<Document>,
) -> Result<[Vec<ObjectContent>; 2]> {
    let [old, new] = [old, new].map(|documents| Manifest::new(namespace, documents));
    let fields = |ours: &Manifest, theirs: &Manifest| -> Result<_> {
        let objects =
            ours.objects(ours.parts_unlike(theirs))?.into_iter().filter(|it| !it.id.is_crd());
        Ok(objects.map(|it| ObjectContent::of(&it.id, it.place, &it.value, None)).collect())
    };
    Ok([fields(&old, &new)?, fields(&new, &old)?])
}
