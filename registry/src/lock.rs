//! `tierup.lock`: what each request for a remote chart stands for.

mod entry;
mod ledger;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tierup_lang::version::Version;

pub(crate) use entry::{Commit, LockKey, Pin, Pins};
pub(crate) use ledger::Ledger;
pub(crate) use text::print_entry;

/// The pins of a project.
#[derive(Clone, Debug, Default)]
pub struct Lock {
    /// Git repositories on this machine are named from here.
    pub(crate) folder: PathBuf,
    /// For every target that has no pin of its own for a request.
    pub(crate) pins: Pins,
    /// By target, the pins that win over those. A target without any has no entry.
    pub(crate) own: BTreeMap<String, Pins>,
}

impl Lock {
    pub fn len(&self) -> usize {
        self.pins.len() + self.own.values().map(Pins::len).sum::<usize>()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The targets that have pins of their own.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.own.keys().map(String::as_str)
    }

    pub(crate) fn own_pins(&self, target: Option<&str>) -> Option<&Pins> {
        self.own.get(target?)
    }

    pub(crate) fn get(&self, target: Option<&str>, request: &LockKey) -> Option<&Pin> {
        self.own_pins(target).and_then(|own| own.get(request)).or(self.pins.get(request))
    }

    /// Gives these targets the pin, and moves no other. `all` are the recipe's targets.
    pub(crate) fn set(
        &mut self,
        request: &LockKey,
        pin: &Pin,
        targets: &BTreeSet<&str>,
        all: &[String],
    ) {
        let is_for_all = all
            .iter()
            .all(|it| targets.contains(&**it) || self.get(Some(it), request) == Some(pin));
        if is_for_all {
            self.pins.insert(request.clone(), pin.clone());
        } else if !self.pins.contains_key(request) {
            self.carry_over(request, all.iter().filter(|it| !targets.contains(it.as_str())));
        }
        for target in targets {
            self.own.entry(target.to_string()).or_default().insert(request.clone(), pin.clone());
        }
        self.drop_repeats(request);
    }

    /// For a range that is new: these targets keep the version that they had under an old one.
    fn carry_over<'a>(&mut self, request: &LockKey, targets: impl Iterator<Item = &'a String>) {
        let earlier = self.requests_like(request);
        for target in targets {
            if let Some(pin) = self.highest_allowed(Some(target), &earlier, request).cloned() {
                self.own.entry(target.clone()).or_default().entry(request.clone()).or_insert(pin);
            }
        }
    }

    /// For a range that is new, while targets have different versions of its chart: each keeps its
    /// version if the range allows that, and so none gets one that no other has tried.
    pub(crate) fn keep_versions(&mut self, request: &LockKey) {
        if self.pins.contains_key(request) || self.own.values().any(|it| it.contains_key(request)) {
            return;
        }
        let earlier = self.requests_like(request);
        let differing =
            self.own.iter().filter(|(_, own)| earlier.iter().any(|it| own.contains_key(it)));
        let differing = Vec::from_iter(differing.map(|(target, _)| target.clone()));
        if !differing.is_empty() {
            self.carry_over(request, differing.iter());
            let shared = self.highest_allowed(None, &earlier, request).cloned();
            self.pins.extend(shared.map(|pin| (request.clone(), pin)));
            self.drop_repeats(request);
        }
    }

    /// Every pinned request for the same chart.
    fn requests_like(&self, request: &LockKey) -> BTreeSet<LockKey> {
        let all = self.own.values().chain([&self.pins]).flat_map(Pins::keys);
        all.filter(|other| other.is_same_chart(request)).cloned().collect()
    }

    /// Of a target's pins for the `earlier` requests, the highest that `request` allows. Old entries
    /// stay until they are pruned, so there may be several.
    fn highest_allowed(
        &self,
        target: Option<&str>,
        earlier: &BTreeSet<LockKey>,
        request: &LockKey,
    ) -> Option<&Pin> {
        let pins = earlier.iter().filter_map(|other| self.get(target, other));
        pins.filter(|pin| request.allows(pin)).max_by_key(|pin| Version::parse(pin.version()))
    }

    /// For a request that has no shared pin. Own pins stay, even equal ones: a build only adds entries.
    pub(crate) fn add(&mut self, request: &LockKey, pin: Pin) {
        self.pins.insert(request.clone(), pin);
    }

    /// Keeps what each target asks for. A request that all of them pin themselves keeps the oldest
    /// of those pins, for a target that is added later.
    pub(crate) fn pruned(&self, requests: &BTreeMap<Option<String>, BTreeSet<LockKey>>) -> Self {
        let mut pruned = Self { folder: self.folder.clone(), ..Self::default() };
        let mut fallbacks = BTreeMap::<_, Vec<_>>::new();
        for (target, keys) in requests {
            for key in keys {
                let Some(pin) = self.get(target.as_deref(), key) else { continue };
                fallbacks.entry(key).or_default().push(pin);
                if let Some(target) = target {
                    pruned.own.entry(target.clone()).or_default().insert(key.clone(), pin.clone());
                }
            }
        }
        for (key, pins) in fallbacks {
            let rank =
                |pin: &&Pin| (self.pins.get(key) != Some(*pin), Version::parse(pin.version()));
            pruned
                .pins
                .extend(pins.into_iter().min_by_key(rank).map(|pin| (key.clone(), pin.clone())));
            pruned.drop_repeats(key);
        }
        pruned
    }

    fn drop_repeats(&mut self, request: &LockKey) {
        self.own.retain(|_, own| {
            if own.get(request) == self.pins.get(request) {
                own.remove(request);
            }
            !own.is_empty()
        });
    }
}
