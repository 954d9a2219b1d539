//! Compares pins with what is published. It changes no pin.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use tierup_lang::version::{Version, is_exact_version};
use tierup_lang::{Diagnostic, Mirrors, Result, merge_across_targets};

use crate::lock::{LockKey, Pin};
use crate::parallel::{self, DOWNLOADS};
use crate::source::git::Snapshot;
use crate::source::mirror::Mirror;
use crate::source::published::Published;
use crate::version::NEWEST_STABLE;
use crate::{Lock, Resolver, TargetCharts};

/// How one chart stands in one target. For a chart in git, a commit follows each version.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Freshness {
    /// The release's own chart, or a dependency of that.
    pub chart: String,
    pub source: String,
    /// The version, range or revision that is asked for.
    pub range: String,
    pub pinned: Option<String>,
    /// The newest in that range.
    pub allowed: String,
    pub newest: String,
}

pub struct Outdated<'a> {
    /// By release and target.
    pub charts: BTreeMap<(&'a str, Option<&'a str>), Vec<Freshness>>,
    /// About the charts that are missing from those.
    pub errors: Vec<Diagnostic>,
}

impl Freshness {
    pub fn is_behind(&self) -> bool {
        self.pinned.as_ref().is_some_and(|pinned| {
            match Version::parse(pinned).zip(Version::parse(&self.newest)) {
                // A mirror may lag behind.
                Some((pinned, newest)) => pinned < newest,
                None => *pinned != self.newest,
            }
        })
    }
}

impl Resolver {
    pub fn outdated<'a>(&self, targets: &[TargetCharts<'a>]) -> Result<Outdated<'a>> {
        let (lock, mut asked) = (self.lock(), Vec::new());
        for charts in targets {
            for &(release, source) in &charts.sources {
                let requests = self.requests_of(charts, source)?;
                asked
                    .extend(requests.into_iter().map(|request| (request, charts, release, source)));
            }
        }
        let questions = BTreeSet::from_iter(asked.iter().map(|it| (&it.0, &it.1.mirrors)));
        let questions = Vec::from_iter(questions);
        let answers = parallel::map(&questions, DOWNLOADS, |it| self.offers(&lock, it.0, it.1));
        let answers = BTreeMap::from_iter(questions.into_iter().zip(answers));

        let (mut found, mut errors) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (request, charts, release, source) in &asked {
            let range = request.wanted().to_string();
            let pinned = match lock.get(charts.target, request) {
                Some(pin @ Pin::Git { .. }) => Some(pin.in_detail()),
                Some(pin) => Some(pin.version().into()),
                None => is_exact_version(&range).then(|| range.clone()),
            };
            match answers[&(request, &charts.mirrors)].clone() {
                Ok([allowed, newest]) => {
                    let (chart, source) = (request.name().into(), request.location().into());
                    let freshness = Freshness { chart, source, range, pinned, allowed, newest };
                    found.entry((*release, charts.target)).or_default().push(freshness);
                }
                Err(error) => errors
                    .push((charts.target, error.map(|it| it.at(&source.span).without_logins()).0)),
            }
        }
        let errors = merge_across_targets(errors.iter().map(|(target, it)| (*target, &it[..])));
        Ok(Outdated { charts: found, errors })
    }

    /// The newest that the request allows, and the newest there is.
    fn offers(&self, lock: &Lock, request: &LockKey, mirrors: &Mirrors) -> Result<[String; 2]> {
        let (mirror, remote) = (Mirror::of(request, mirrors)?, &self.remote);
        let request = mirror.as_ref().map_or(request, |mirror| &mirror.request);
        if let LockKey::Git { url, path, rev } = request {
            let tip = Snapshot::new(remote, url, &Path::new(".").join(&lock.folder), rev, &None)?;
            let version = tip.chart(remote, path)?.chart.version;
            let tip = Pin::Git { version, commit: tip.commit }.in_detail();
            return Ok([tip.clone(), tip]);
        }
        let source = Published::of(request)?;
        let allowed = source.newest(remote, request.wanted())?;
        // A chart may have only pre-releases, and a range may allow one past the newest stable version.
        let stable = source.at_any_version().newest(remote, NEWEST_STABLE).ok();
        let newest = stable.filter(|it| Version::parse(it) > Version::parse(&allowed));
        Ok([allowed.clone(), newest.unwrap_or(allowed)])
    }
}
