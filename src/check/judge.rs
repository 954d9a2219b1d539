//! Whether a finding is an error, a warning, or not worth a word.

use std::path::Path;

use tierup_lang::{ChartSource, Ignored, Release, Value};

use super::finding::{Cause, Finding, Subject};
use super::size::{RECORD_BYTES, TOLERANCE};
use crate::deployment::DeployedRelease;
use crate::emit::{Engine, Installer};
use crate::facts::Admission;
use crate::inspect::{Renderer, cache_key};
use crate::kube;
use crate::schema::Outcome;

pub struct Judge<'a> {
    releases: &'a [&'a DeployedRelease],
    renderer: &'a Renderer,
    installer: &'a Installer,
    is_strict: bool,
}

pub struct Verdict<'a> {
    pub finding: &'a Finding,
    pub effect: Effect<'a>,
    /// It is worth a word only because no earlier run has told of it.
    pub is_news: bool,
}

/// What comes of a finding. Only `Fails` is an error.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect<'a> {
    /// With the Helm that fails, if the other would not.
    Fails(Option<Helm>),
    /// This Helm would, but it is not known to be the one in use.
    FailsOn(Helm),
    /// A mutating webhook of this release may mend the object.
    MayBeMended(&'a str),
    /// It is a hook that an install does not run.
    FailsLater,
    MayFail,
    Dropped,
    /// It does nothing.
    Ignored,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Helm {
    #[strum(to_string = "Helm 3")]
    Three,
    #[strum(to_string = "Helm 4")]
    Four,
}

impl<'a> Judge<'a> {
    pub fn new(
        releases: &'a [&'a DeployedRelease],
        renderer: &'a Renderer,
        installer: &'a Installer,
        is_strict: bool,
    ) -> Self {
        Self { releases, renderer, installer, is_strict }
    }

    pub fn weigh<'b>(
        &'b self,
        finding: &'b Finding,
        release: &DeployedRelease,
        declared: &Release,
    ) -> Option<Verdict<'b>> {
        if declared.ignore.iter().any(|ignored| covers(ignored, finding)) {
            return None;
        }
        let effect = match finding {
            Finding::Field { object, fault, cause, .. } => {
                match self.effect(object, [fault.plain, fault.applied], declared) {
                    Effect::Fails(_) if *cause == Cause::MaybeLookup => Effect::MayFail,
                    effect => effect,
                }
            }
            Finding::Twice { object, .. } => {
                self.effect(object, [Outcome::Undecodable, Outcome::Accepted], declared)
            }
            Finding::ReleaseSize { .. } if self.installer.engine == Engine::Apply => return None,
            Finding::ReleaseSize { bytes, .. }
                if bytes * 100 <= RECORD_BYTES * (100 + TOLERANCE) =>
            {
                Effect::MayFail
            }
            Finding::ReleaseSize { .. } | Finding::FileSize(_) => Effect::Fails(None),
            Finding::Unread(_) => Effect::Ignored,
        };
        let is_always_said =
            matches!(effect, Effect::Fails(_)) || self.is_strict || is_users_own(finding, declared);
        let is_news = !is_always_said && self.is_news(finding, release);
        (is_always_said || is_news).then_some(Verdict { finding, effect, is_news })
    }

    /// `plain` is the outcome where Helm creates the object, and `applied` under server-side apply.
    fn effect(
        &self,
        object: &Subject,
        [plain, applied]: [Outcome; 2],
        release: &Release,
    ) -> Effect<'a> {
        let is_refused = |outcome| outcome >= Outcome::Invalid;
        let refusing = match (is_refused(plain), is_refused(applied)) {
            (false, false) => return Effect::Dropped,
            (true, true) => None,
            (true, false) => Some(Helm::Three),
            (false, true) => Some(Helm::Four),
        };
        let outcome = match self.helm(release) {
            Some(Helm::Three) => plain,
            Some(Helm::Four) => applied,
            None => plain.min(applied),
        };
        let mender = (outcome == Outcome::Invalid).then(|| self.mender(object)).flatten();
        match (outcome, refusing, mender) {
            (Outcome::Dropped, ..) => Effect::Dropped,
            (Outcome::Accepted, Some(helm), _) => Effect::FailsOn(helm),
            (.., Some(mender)) => Effect::MayBeMended(mender),
            _ if !object.is_installed => Effect::FailsLater,
            _ => Effect::Fails(refusing),
        }
    }

    /// The Helm whose ways apply. `None` where there is none, as plain manifests need none.
    fn helm(&self, release: &Release) -> Option<Helm> {
        // Both controllers apply on the server.
        if self.installer.controller.is_some() {
            return Some(Helm::Four);
        }
        let server_side = release.helmfile.written.get("serverSide");
        let is_client_side =
            server_side.is_some_and(|it| [Value::from(false), "false".into()].contains(it));
        let is_version_3 = is_client_side || self.renderer.helm().ok()?.is_version_3;
        Some(if is_version_3 { Helm::Three } else { Helm::Four })
    }

    /// The first release with a mutating webhook that may see the object.
    fn mender(&self, Subject { api, labels, .. }: &Subject) -> Option<&'a str> {
        let mut crds = self.releases.iter().flat_map(|release| release.facts.crds());
        let crd = crds.find(|(_, crd)| (&crd.group, &crd.kind) == (&api.group, &api.kind));
        let resource =
            &crd.map_or_else(|| kube::likely_resource(api), |(_, crd)| crd.plural.clone());
        let admission = Admission { api, resource, labels, namespace_labels: None };
        let sees_it = |release: &&&DeployedRelease| {
            release
                .facts
                .webhooks()
                .any(|it| it.is_mutating && it.covers(&admission) && it.selects(&admission))
        };
        self.releases.iter().find(sees_it).map(|release| release.key.as_str())
    }

    /// Whether no earlier run has told of it, for this version of the chart.
    fn is_news(&self, finding: &Finding, release: &DeployedRelease) -> bool {
        let (cache, chart) =
            (self.renderer.cache(), serde_json::json!([&release.inputs.chart, &release.key]));
        let source = finding.object().map_or("", |object| &object.source);
        let key = cache_key("told")
            .with(chart.to_string())
            .with(source)
            .with(finding.path().unwrap_or_default())
            .finish();
        let is_news = cache.get::<bool>(&key).is_none();
        if is_news {
            cache.put(&key, &true);
        }
        is_news
    }
}

fn covers(Ignored { code, place }: &Ignored, finding: &Finding) -> bool {
    let is_there = |place: &String| {
        let is_object =
            finding.object().is_some_and(|it| *place == format!("{}/{}", it.api.kind, it.name));
        let path = finding.path().unwrap_or_default();
        is_object
            || path
                .strip_prefix(place.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    *code == finding.code() && place.as_ref().is_none_or(is_there)
}

/// Whether the user wrote what is at fault: a value, a patch, a manifest, or a chart beside the recipe.
fn is_users_own(finding: &Finding, release: &Release) -> bool {
    match finding {
        Finding::Field { cause: Cause::Source(_) | Cause::MaybeLookup, .. }
        | Finding::Twice { .. } => has_own_source(release),
        _ => true,
    }
}

/// Whether it has manifests, or a chart's folder beside the recipe.
pub fn has_own_source(release: &Release) -> bool {
    let real = |path: &Path| fs_err::canonicalize(Path::new(".").join(path)).unwrap_or_default();
    match &*release.chart {
        ChartSource::Manifests(_) => true,
        ChartSource::Local(path) => {
            path.is_dir() && real(path).starts_with(real(&release.sources.recipe_folder))
        }
        ChartSource::Remote(_) => false,
    }
}
