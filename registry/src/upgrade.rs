//! What `update` and `promote` share: they gather the pins that targets are to have, and grant them.

mod promote;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use tierup_cache::locked;
use tierup_lang::{ChartSource, Diagnostic, Result, Spanned};

use crate::finder::ChartId;
use crate::lock::{LockKey, Pin};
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

    /// Writes the wishes into the lock, and tells which pins that moves.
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

/// Those of these releases whose pin is about to move in the target.
fn moved_along<'a>(
    lock: &Lock,
    target: Option<&str>,
    releases: &[(&'a str, &'a Spanned<ChartSource>)],
    wishes: &Wishes,
) -> Vec<(&'a str, &'a Spanned<ChartSource>)> {
    let own =
        wishes.iter().filter(|(_, targets)| !releases.is_empty() && targets.contains(&target));
    let moving =
        own.filter(|((request, pin), _)| lock.get(target, request).is_some_and(|old| old != pin));
    let moving = BTreeSet::from_iter(moving.map(|((request, _), _)| request));
    let moves = |source| matches!(ChartId::of(source, &lock.folder), Ok(ChartId::Remote(it)) if moving.contains(&it));
    releases.iter().copied().filter(|(_, source)| moves(source)).collect()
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
