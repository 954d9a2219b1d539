//! Moves pins: to the newest versions, or from one target to others.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use tierup_cache::locked;
use tierup_lang::version::Version;
use tierup_lang::{ChartSource, Diagnostic, Error, Result, Spanned, merge_across_targets};

use crate::finder::{ChartId, Finder};
use crate::lock::{Ledger, LockKey, Pin, Pins};
use crate::source::mirror::Mirror;
use crate::{Lock, Resolver, TargetCharts};

const OWN_PIN: &str = "releases that ask for the same chart and `version` share a pin: give this one another `version`";

/// One pin that has moved or is new.
pub struct Move {
    request: LockKey,
    old: Option<Pin>,
    new: Pin,
    /// Empty in a recipe without targets.
    pub targets: Vec<String>,
}

pub struct Upgrade {
    pub moves: Vec<Move>,
    pub warnings: Vec<Diagnostic>,
}

/// By request and pin, the targets that are to have it.
type Wishes<'a> = BTreeMap<(LockKey, Pin), BTreeSet<Option<&'a str>>>;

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

    /// What the lock is asked for a chart. Only one that may have dependencies is read for that.
    pub(crate) fn requests_of(
        &self,
        target: &TargetCharts,
        source: &Spanned<ChartSource>,
    ) -> Result<BTreeSet<LockKey>> {
        let id = ChartId::of(source, &locked(&self.lock).folder.clone());
        match id.map_err(|error| error.map(|each| each.at(&source.span)))? {
            ChartId::Remote(request) if !matches!(request, LockKey::Git { .. }) => {
                Ok([request].into())
            }
            _ => {
                let (mirrors, sources) = (target.mirrors.clone(), vec![("", source)]);
                let found = self.assemble(&[TargetCharts {
                    target: target.target,
                    mirrors,
                    sources,
                    unnamed: Vec::new(),
                }])?;
                Ok(found.iter().flatten().flat_map(|it| it.requests.iter().cloned()).collect())
            }
        }
    }

    fn grant(&self, wishes: Wishes, all: &[String]) -> Vec<Move> {
        let (mut lock, mut requests) = (locked(&self.lock), locked(&self.requests));
        let (before, mut moves) = (lock.clone(), Vec::new());
        for ((request, new), targets) in wishes {
            let mut by_old = BTreeMap::<_, Vec<_>>::new();
            for target in &targets {
                by_old
                    .entry(before.get(*target, &request))
                    .or_default()
                    .extend(target.map(String::from));
                requests.entry(target.map(Into::into)).or_default().insert(request.clone());
            }
            let all = if targets.contains(&None) { &[] } else { all };
            lock.set(&request, &new, &targets.into_iter().flatten().collect(), all);
            for (old, targets) in by_old.into_iter().filter(|(old, _)| *old != Some(&new)) {
                moves.push(Move {
                    request: request.clone(),
                    old: old.cloned(),
                    new: new.clone(),
                    targets,
                });
            }
        }
        moves
    }
}

/// Whether a pin from a mirror is older than the one that a target has, or is its version packed again.
fn is_setback(old: &Pin, new: &Pin) -> bool {
    old.digest() != new.digest() && Version::parse(new.version()) <= Version::parse(old.version())
}

/// Those of these releases whose pin is about to move in the target.
fn moved_along<'a>(
    lock: &Lock,
    target: Option<&str>,
    releases: &[(&'a str, &'a Spanned<ChartSource>)],
    wishes: &Wishes,
) -> Vec<(&'a str, &'a Spanned<ChartSource>)> {
    let own = wishes
        .iter()
        .filter(|(_, targets)| !releases.is_empty() && targets.iter().any(|it| *it == target));
    let moving =
        own.filter(|((request, pin), _)| lock.get(target, request).is_some_and(|old| old != pin));
    let moving = BTreeSet::from_iter(moving.map(|((request, _), _)| request));
    let moves = |source| matches!(ChartId::of(source, &lock.folder), Ok(ChartId::Remote(it)) if moving.contains(&it));
    releases.iter().copied().filter(|(_, source)| moves(source)).collect()
}

fn shared_pin(release: &str, source: &Spanned<ChartSource>, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("the promotion would not be exact for `{release}`: {cause}"))
        .at(&source.span)
        .help(OWN_PIN)
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { request, old, new, targets } = self;
        // A commit or digest follows where the version alone says too little.
        let is_subtle =
            new.digest().is_none() || old.as_ref().map(Pin::version) == Some(new.version());
        let show = |pin: &Pin| if is_subtle { pin.in_detail() } else { pin.version().into() };
        let change = old.as_ref().map_or("pinned at".into(), |old| show(old) + " ->");
        write!(f, "{}: {change} {} from {}", request.name(), show(new), request.location())?;
        if targets.is_empty() { Ok(()) } else { write!(f, " in {}", targets.join(", ")) }
    }
}
