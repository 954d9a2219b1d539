//! The pins of one target during a run: what was read, and what has been asked for and pinned since.

use tierup_lang::{Diagnostic, Result};

use super::{LockKey, Pin, Pins};
use crate::source::remote::other_bytes;

pub struct Ledger {
    stored: Pins,
    /// Every request of this run that has an answer.
    pub used: Pins,
    /// For `update`, whose `stored` pins are only those that it has just made.
    is_updating: bool,
    /// About the archives that `update` has pinned against their index.
    pub warnings: Vec<Diagnostic>,
}

impl Ledger {
    pub fn new(stored: Pins, is_updating: bool) -> Self {
        Self { stored, used: Pins::new(), is_updating, warnings: Vec::new() }
    }

    pub fn pinned(&self, request: &LockKey) -> Option<Pin> {
        self.used.get(request).or(self.stored.get(request)).cloned()
    }

    /// Refuses a new pin that gives other bytes for a version that the lock already knows.
    pub fn record(&mut self, request: &LockKey, pin: Pin) -> Result<()> {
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
        } else if !self.stored.iter().any(is_known) {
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
        if self.is_updating || self.stored.contains_key(request) {
            return None;
        }
        let found = pin.digest()?;
        let related = (self.stored.iter())
            .filter(|(other, earlier)| earlier.version() == pin.version() && is_related(other))
            .filter_map(|(other, earlier)| Some((other, earlier.digest()?)));
        let related: Vec<_> = related.collect();
        let (other, locked) =
            related.first().filter(|_| related.iter().all(|(_, d)| *d != found))?;
        let what = format!("{} {} from {}", request.name(), pin.version(), request.location());
        Some(other_bytes(&what, locked, found).note(format!("it was locked as {other}")))
    }
}
