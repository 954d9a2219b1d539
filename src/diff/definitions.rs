//! The CRDs whose schemas hold fields fixed. Planning cuts schemas out, so they take a render.

use std::sync::Arc;

use memchr::memmem;
use tierup_cache::{Digest, Memo};
use tierup_lang::{Result, Value};

use super::charts::Charts;
use super::release_side::ReleaseSide;
use crate::deployment::{Listed, Place};
use crate::helm::Detail;
use crate::inspect::Renderer;
use crate::kube::{self, CRD, ObjectId};

/// What a CEL rule compares with, if it is about a change.
const OLD_SELF: &str = "oldSelf";

/// By the hash of the release that brings them.
#[derive(Default)]
pub struct Definitions(Memo<Digest, Result<Arc<[Value]>>>);

impl Definitions {
    /// The CRD of the object's kind in the bundle of `user`, if it has a rule about changes.
    pub fn of(
        &self,
        object: &ObjectId,
        user: ReleaseSide,
        charts: &Charts,
        renderer: &Renderer,
    ) -> Result<Option<Value>> {
        if kube::lookup(&object.group, &object.kind).is_some() {
            return Ok(None);
        }
        let defines = |listed: &&Listed| {
            listed
                .defines
                .as_ref()
                .is_some_and(|it| it.group == object.group && it.kind == object.kind)
        };
        let entries = user.snapshot.plan().entries();
        let copies = entries.filter_map(|entry| Some((entry, entry.holds.iter().find(defines)?)));
        // Only the copy in a manifest is certain to be the one on the cluster.
        let Some((entry, crd)) = copies.min_by_key(|(_, crd)| crd.place != Place::Manifest) else {
            return Ok(None);
        };
        let crds =
            self.0.get_or(entry.hash, || read(ReleaseSide { entry, ..user }, charts, renderer))?;
        Ok(crds.iter().find(|it| it["metadata"]["name"].as_str() == Some(&crd.name)).cloned())
    }
}

fn read(provider: ReleaseSide, charts: &Charts, renderer: &Renderer) -> Result<Arc<[Value]>> {
    let chart = charts.of(provider, None)?;
    if !chart.load()?.files.values().any(|text| memmem::find(text, OLD_SELF.as_bytes()).is_some()) {
        return Ok(Arc::default());
    }
    let mut crds = Vec::new();
    for document in renderer.render(&chart, &provider.invocation()?, Detail::Full)? {
        if document.text.contains(OLD_SELF) {
            crds.extend(
                document.objects()?.into_iter().filter(|it| it["kind"].as_str() == Some(CRD)),
            );
        }
    }
    Ok(crds.into())
}
