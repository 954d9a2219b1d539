//! Moves pins to the newest versions that their requests allow.

use std::collections::{BTreeSet, HashMap};

use tierup_cache::locked;
use tierup_lang::version::Version;
use tierup_lang::{Diagnostic, Result};

use super::{OWN_PIN, Upgrade, Wishes, moved_along};
use crate::finder::{ChartId, Finder};
use crate::lock::{Ledger, LockKey, Pin, Pins};
use crate::source::mirror::Mirror;
use crate::{Resolver, TargetCharts};

impl Resolver {
    /// Pins these charts and their dependencies afresh, for these targets alone. `all` are the
    /// recipe's targets.
    pub fn update(&self, targets: &[TargetCharts], all: &[String]) -> Result<Upgrade> {
        let lock = self.lock();
        let folder = &lock.folder;
        let (mut fresh, mut requests) = (Pins::new(), HashMap::new());
        let (mut wishes, mut warnings) = (Wishes::new(), Vec::new());
        let mut mirrored = BTreeSet::new();
        // Without mirrors first: a mirror may get a version only once it is pinned.
        for mirrors in BTreeSet::from_iter(targets.iter().map(|it| &it.mirrors)) {
            let group = targets.iter().filter(|it| it.mirrors == *mirrors);
            let id = |source| ChartId::of(source, folder).ok();
            let sources = group.clone().flat_map(|it| &it.sources).map(|it| it.1);
            let open = Vec::from_iter(sources.filter(|it| !requests.contains_key(&id(it))));
            let finder =
                Finder::new(&self.remote, folder, mirrors, Ledger::new(fresh.clone(), true));
            let found = finder.find(&open)?.into_iter().map(|it| it.requests);
            requests.extend(open.into_iter().map(id).zip(found));
            let mut ledger = locked(&finder.ledger);
            let is_mirrored = |it: &&LockKey| {
                !fresh.contains_key(it) && Mirror::of(it, mirrors).is_ok_and(|it| it.is_some())
            };
            mirrored.extend(ledger.used.keys().filter(is_mirrored).cloned());
            fresh.append(&mut ledger.used);
            warnings.append(&mut ledger.warnings);
            for charts in group {
                for request in charts.sources.iter().flat_map(|it| requests[&id(it.1)].iter()) {
                    let mut pin = &fresh[request];
                    let has =
                        lock.get(charts.target, request).filter(|_| mirrored.contains(request));
                    if let Some(has) = has.filter(|has| is_setback(has, pin)) {
                        let (name, version) = (request.name(), has.version());
                        let warning = Diagnostic::warning(format!(
                            "{name} stays at {version}: its mirror has nothing newer, and lacks that archive"
                        ));
                        warnings.push(warning.help("copy the chart to the mirror"));
                        pin = has;
                    }
                    wishes.entry((request.clone(), pin.clone())).or_default().insert(charts.target);
                }
            }
        }
        for charts in targets {
            for (release, source) in moved_along(&lock, charts.target, &charts.unnamed, &wishes) {
                let warning = Diagnostic::warning(format!(
                    "`{release}` shares a pin that moves, and moves with it"
                ));
                warnings.push(warning.at(&source.span).help(OWN_PIN));
            }
        }
        warnings.sort_by(|a, b| a.message.cmp(&b.message));
        warnings.dedup_by(|a, b| a.message == b.message);
        Ok(Upgrade { moves: self.grant(wishes, all), warnings })
    }
}

/// Whether a pin from a mirror is older than the one that a target has, or is its version packed again.
fn is_setback(old: &Pin, new: &Pin) -> bool {
    old.digest() != new.digest() && Version::parse(new.version()) <= Version::parse(old.version())
}
