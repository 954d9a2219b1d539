//! The lock during a run: what was read, and what the run has asked for and pinned since.

use std::collections::BTreeSet;

use tierup_lang::{Diagnostic, Result};

use super::{Lock, LockKey, Pin, Pins};
use crate::source::remote::other_bytes;

#[derive(Default)]
pub struct Ledger {
    stored: Lock,
    /// Every request of this run that has an answer.
    used: Pins,
    /// The requests that `update` has pinned afresh.
    renewed: BTreeSet<LockKey>,
    pub is_updating: bool,
    /// About the archives that `update` has pinned against their index.
    pub warnings: Vec<Diagnostic>,
}

impl Ledger {
    pub fn new(stored: Lock) -> Self {
        Self { stored, ..Self::default() }
    }

    pub fn pinned(&self, request: &LockKey) -> Option<Pin> {
        let stands = !self.is_updating || self.renewed.contains(request);
        self.used.get(request).or(self.stored.pins.get(request)).filter(|_| stands).cloned()
    }

    /// Refuses a new pin that gives other bytes for a version that the lock already knows.
    pub fn record(&mut self, request: &LockKey, pin: Pin) -> Result<()> {
        if self.is_updating {
            self.renewed.insert(request.clone());
        }
        if let Some(error) = self.contradiction(request, &pin, |other| request.is_same_chart(other))
        {
            return Err(error.into());
        }
        self.used.insert(request.clone(), pin);
        Ok(())
    }

    /// Decides on a new pin whose archive has another digest than its index says, as `error` tells.
    /// It stands if `update` makes it, or has made it for another request.
    pub fn accept_stale_index(
        &mut self,
        request: &LockKey,
        pin: &Pin,
        error: Diagnostic,
    ) -> Result<()> {
        let is_known =
            |(other, earlier): (&LockKey, &Pin)| request.is_same_chart(other) && earlier == pin;
        if self.is_updating {
            let remedy =
                "the archive is pinned as it was found: ask its publisher to mend the index";
            self.warnings.push(Diagnostic { is_warning: true, ..error.help(remedy) });
        } else if !self.stored.pins.iter().any(is_known) {
            let remedy = "the index is stale, or the archive was replaced: if you trust the archive, `tierup update RELEASE` pins it";
            return Err(error.help(remedy).into());
        }
        Ok(())
    }

    /// A request that takes the place of one for the same version elsewhere has moved to a mirror,
    /// which must hold the same bytes. While both are in use, they are two charts of one name.
    pub fn check_mirror(&self, request: &LockKey) -> Result<()> {
        let is_replaced =
            |other: &LockKey| other.name() == request.name() && !self.used.contains_key(other);
        let error =
            self.used.get(request).and_then(|pin| self.contradiction(request, pin, is_replaced));
        error.map_or(Ok(()), |error| Err(error.into()))
    }

    fn contradiction(
        &self,
        request: &LockKey,
        pin: &Pin,
        is_related: impl Fn(&LockKey) -> bool,
    ) -> Option<Diagnostic> {
        if self.stored.pins.contains_key(request) || self.renewed.contains(request) {
            return None;
        }
        let found = pin.digest()?;
        let related = (self.stored.pins.iter())
            .filter(|(other, earlier)| earlier.version() == pin.version() && is_related(other))
            .filter_map(|(other, earlier)| Some((other, earlier.digest()?)));
        let related: Vec<_> = related.collect();
        let (other, locked) =
            related.first().filter(|_| related.iter().all(|(_, d)| *d != found))?;
        let what = format!("{} {} from {}", request.name(), pin.version(), request.location());
        Some(other_bytes(&what, locked, found).note(format!("it was locked as {other}")))
    }

    /// A line for each pin that `update` has added or moved.
    pub fn changes(&self) -> Vec<String> {
        let renewed = self.used.iter().filter(|(request, _)| self.renewed.contains(request));
        let describe = |(request, new): (&LockKey, &Pin)| {
            let old = self.stored.pins.get(request);
            // A commit or digest follows where the version alone says too little.
            let is_subtle = new.digest().is_none() || old.map(Pin::version) == Some(new.version());
            let show = |pin: &Pin| if is_subtle { pin.in_detail() } else { pin.version().into() };
            let (chart, location, new) = (request.name(), request.location(), show(new));
            match old.map(show) {
                Some(old) if old == new => None,
                Some(old) => Some(format!("{chart}: {old} -> {new} from {location}")),
                None => Some(format!("{chart}: pinned at {new} from {location}")),
            }
        };
        renewed.filter_map(describe).collect()
    }

    pub fn whole(&self) -> Lock {
        let mut lock = self.stored.clone();
        lock.pins.extend(self.used.clone());
        lock
    }

    pub fn pruned(&self) -> Lock {
        Lock { folder: self.stored.folder.clone(), pins: self.used.clone() }
    }
}
