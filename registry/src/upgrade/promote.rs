//! Gives targets the pins of another.

use std::collections::{BTreeMap, HashMap};

use tierup_lang::{ChartSource, Diagnostic, Error, Result, Spanned, merge_across_targets};

use super::{OWN_PIN, Upgrade, Wishes, moved_along};
use crate::finder::ChartId;
use crate::lock::Pins;
use crate::{Lock, Resolver, TargetCharts};

impl Resolver {
    /// Gives each release of `targets` the very pins that it has in `from`.
    pub fn promote(
        &self,
        from: &TargetCharts,
        targets: &[TargetCharts],
        all: &[String],
    ) -> Result<Upgrade> {
        let (lock, origin) = (self.lock(), from.target.unwrap_or_default());
        let theirs = HashMap::<_, _>::from_iter(from.sources.iter().copied());
        let (mut wishes, mut errors, mut absent) = (Wishes::new(), Vec::new(), BTreeMap::new());
        for charts in targets {
            let (mut chosen, mut staying) = (BTreeMap::new(), charts.unnamed.clone());
            for &(release, source) in &charts.sources {
                let Some(their_source) = theirs.get(release) else {
                    if matches!(**source, ChartSource::Remote(_)) {
                        absent.insert(release, source);
                        staying.push((release, source));
                    }
                    continue;
                };
                let pins = self.pins_to_promote(&lock, (from, their_source), (charts, source));
                let refuse = |error: Diagnostic| {
                    let message =
                        format!("cannot promote `{release}` from `{origin}`: {}", error.message);
                    let error = Diagnostic { message, ..error };
                    let error =
                        if error.labels.is_empty() { error.at(&source.span) } else { error };
                    (charts.target, error.help("to leave it out, name the other releases"))
                };
                for (request, pin) in pins.unwrap_or_else(|error| {
                    errors.extend(error.0.into_iter().map(refuse));
                    Pins::new()
                }) {
                    let (other, earlier) =
                        chosen.entry(request.clone()).or_insert((release, pin.clone()));
                    if *earlier != pin {
                        let cause =
                            format!("it shares a pin with `{other}`, and there the two differ");
                        errors.push((charts.target, shared_pin(release, source, &cause)));
                    }
                    wishes.entry((request, pin)).or_default().insert(charts.target);
                }
            }
            for (release, source) in moved_along(&lock, charts.target, &staying, &wishes) {
                let cause = "it is not being promoted, and shares its pin with a release that is";
                errors.push((charts.target, shared_pin(release, source, cause)));
            }
        }
        let errors = errors.iter().map(|(target, error)| (*target, std::slice::from_ref(error)));
        Error::unless_empty(merge_across_targets(errors))?;
        let warn = |(release, source): (&str, &Spanned<ChartSource>)| {
            Diagnostic::warning(format!("`{origin}` has no release `{release}` to promote"))
                .at(&source.span)
                .help(format!("move it with `tierup update {release} -t TARGET`"))
        };
        Ok(Upgrade {
            moves: self.grant(wishes, all),
            warnings: absent.into_iter().map(warn).collect(),
        })
    }

    /// What one release must have pinned to get the chart of its counterpart.
    fn pins_to_promote(
        &self,
        lock: &Lock,
        (from, their_source): (&TargetCharts, &Spanned<ChartSource>),
        (to, source): (&TargetCharts, &Spanned<ChartSource>),
    ) -> Result<Pins> {
        let mut pins = Pins::new();
        for request in self.requests_of(from, their_source)? {
            let pin = lock.get(from.target, &request).ok_or_else(|| {
                Diagnostic::error(format!("the lock has no entry for {request}"))
                    .help("run `tierup lock`")
            })?;
            pins.insert(request, pin.clone());
        }
        match [their_source, source].map(|it| ChartId::of(it, &lock.folder)) {
            [Ok(theirs), Ok(ours)] if theirs == ours => {}
            [Ok(ChartId::Local(_)), Ok(ChartId::Local(_))] => {
                let ours = self.requests_of(to, source)?;
                pins.retain(|request, _| ours.contains(request));
            }
            [Ok(ChartId::Remote(theirs)), Ok(ChartId::Remote(ours))]
                if theirs.is_same_chart(&ours) =>
            {
                let pin = pins.remove(&theirs).filter(|pin| ours.allows(pin)).ok_or_else(|| {
                    let (there, here) = match lock.get(from.target, &theirs) {
                        Some(pin) if pin.digest().is_some() => {
                            (pin.version().to_string(), ours.wanted())
                        }
                        _ => (format!("`{}`", theirs.wanted()), ours.wanted()),
                    };
                    Diagnostic::error(format!("it has {there} there, and asks for `{here}` here"))
                        .help("change its `version` or `rev` first")
                })?;
                pins.insert(ours, pin);
            }
            [theirs, ours] => {
                theirs.and(ours)?;
                let error = Diagnostic::error("its chart comes from another place there");
                return Err(error
                    .help("name one source for both, and fetch it through `mirrors`")
                    .into());
            }
        }
        Ok(pins)
    }
}

fn shared_pin(release: &str, source: &Spanned<ChartSource>, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("the promotion would not be exact for `{release}`: {cause}"))
        .at(&source.span)
        .help(OWN_PIN)
}
