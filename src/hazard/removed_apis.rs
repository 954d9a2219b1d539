//! Helm reads the manifest that it stored before it upgrades or uninstalls a release, and fails if
//! that has a kind or version that the cluster no longer serves.

use std::collections::{HashMap, HashSet};

use tierup_lang::Api;

use super::change::Change;
use super::finding::{Code, Hazard, Weight};
use super::harm::{Harm, Harms};
use super::object::{Object, Part};
use super::release::Release;
use crate::deployment::Listed;
use crate::kube::{self, Phase};

/// A version of a custom kind that a release stops serving.
pub struct Withdrawal<'a> {
    pub api: Api,
    by: &'a Release<'a>,
}

/// The APIs that go with these harms to a CRD.
pub fn withdrawals<'a>(crd: &Object<'a>, harms: &Harms) -> Vec<Withdrawal<'a>> {
    let mut old_copies = crd.parts.iter().flat_map(|part| &part.old).filter_map(|it| it.listed);
    let Some((old, defined)) = old_copies.find_map(|it| Some((it, it.defines.as_ref()?))) else {
        return Vec::new();
    };
    let comes_back = crd.parts.iter().any(|part| part.wanted_in_manifest().is_some());
    let mut withdrawals = Vec::new();
    for (harm, part) in harms.keys() {
        let versions = match harm {
            Harm::DataDeleted { .. } if !comes_back => &old.versions,
            Harm::VersionsDropped { versions, .. } | Harm::VersionsUnserved { versions } => {
                versions
            }
            _ => continue,
        };
        withdrawals.extend(versions.iter().map(|version| Withdrawal {
            api: Api {
                group: defined.group.clone(),
                version: version.clone(),
                kind: defined.kind.clone(),
            },
            by: crd.parts[*part].release,
        }));
    }
    withdrawals
}

pub fn find(change: &Change, objects: &[Object], withdrawals: &[Withdrawal]) -> Vec<Hazard> {
    let Some(new) = change.new else { return Vec::new() };
    let mut gone = HashSet::new();
    if new.kubernetes.minor != change.old.kubernetes.minor {
        gone.extend(kube::served(change.old.kubernetes));
        gone = &gone - &kube::served(new.kubernetes).into_iter().collect();
    }
    let mut withdrawn = HashMap::<&Api, Vec<&Release>>::new();
    withdrawals.iter().for_each(|it| withdrawn.entry(&it.api).or_default().push(it.by));
    if gone.is_empty() && withdrawn.is_empty() {
        return Vec::new();
    }

    let check = |object: &Object, part: &Part| {
        let (user, entry) = (part.release, part.release.entry()?);
        let stored = part.stored(Phase::Upgrade).or(part.stored(Phase::Install));
        let Listed { group, version, kind, .. } =
            stored.filter(|_| user.operation.is_some())?.listed?.clone();
        let api = Api { group, version, kind };
        let may_come_first = |by: &&&Release| {
            by.id != user.id && by.entry().is_some_and(|by| !change.run_order.precedes(entry, by))
        };
        let why = match withdrawn.get(&api).and_then(|by| by.iter().find(may_come_first)) {
            Some(by) => format!("`{}` may have stopped serving by then", by.block()),
            None if gone.contains(&api) => {
                format!("Kubernetes 1.{} does not serve", new.kubernetes.minor)
            }
            None => return None,
        };
        let block = user.block();
        let message = format!(
            "the manifest that Helm stored for `{block}` has it as {api}, which {why}, so Helm can neither upgrade nor uninstall that release"
        );
        let advice = format!(
            "while {api} is still served, apply the change to `{block}` alone, so that its manifest no longer has that version; then make the rest of this change"
        );
        Some(Hazard::new((Code::ApiRemoved, Weight::Failure), block, object.id, message, advice))
    };
    let parts = objects.iter().flat_map(|object| object.parts.iter().map(move |it| (object, it)));
    parts.filter_map(|(object, part)| check(object, part)).collect()
}
