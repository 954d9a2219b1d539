//! How one release stands on the cluster, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use tierup_cache::Digest;
use tierup_lang::Release;

use crate::bundle::Entry;
use crate::cluster::{Owner, Record, Stamp, Status};
use crate::deployment::{HelmRelease, Inputs};
use crate::kube::{context_flag, helm_flags};
use crate::text::first_few;

pub struct Standing<'a> {
    /// Its block's name.
    pub key: String,
    pub id: HelmRelease,
    /// `None` for one that is left behind.
    pub entry: Option<&'a Entry>,
    /// The position of its cluster in the survey.
    pub cluster: usize,
    pub record: Option<Record>,
    pub reason: Reason,
    /// What its labels are to say.
    pub(super) owner: Owner,
    /// Of its secrets, if the survey resolved them.
    pub(super) secrets: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    Current,
    Changed,
    Missing,
    Failed,
    LeftBehind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    AsApplied,
    /// It has `installed = false`, and is gone.
    AsUninstalled,
    NotInstalled,
    /// The names of those that differ.
    Inputs(Vec<String>),
    Secrets,
    /// Its secrets cannot be compared with those that were applied.
    UnknownSecrets,
    NeverApplied,
    /// Its latest revision has no stamp.
    OtherRevision,
    ToUninstall,
    /// The bundle of this name has it.
    Foreign(String),
    Unfinished(Status),
    LeftBehind,
}

impl Reason {
    /// By its hash alone. `bundle` is the name of the entry's bundle.
    pub(super) fn of(entry: &Entry, record: Option<&Record>, bundle: Option<&str>) -> Self {
        let other = record.and_then(Record::owner).and_then(|it| it.bundle.as_deref());
        let other = other.filter(|other| Some(*other) != bundle);
        match (record, other, entry.inputs.installed()) {
            (None, _, false) | (_, Some(_), false) => Self::AsUninstalled,
            (None, _, true) => Self::NotInstalled,
            (_, Some(other), true) => Self::Foreign(other.into()),
            (Some(_), None, false) => Self::ToUninstall,
            (Some(record), None, true) => match &record.stamp {
                _ if record.status != Status::Deployed => Self::Unfinished(record.status),
                Some(stamp) if stamp.hash == entry.hash => Self::AsApplied,
                Some(stamp) => Self::Inputs(differences(stamp, &entry.inputs)),
                None if record.labels.is_some() => Self::OtherRevision,
                None => Self::NeverApplied,
            },
        }
    }

    pub fn state(&self) -> State {
        match self {
            Self::AsApplied | Self::AsUninstalled => State::Current,
            Self::NotInstalled => State::Missing,
            Self::Unfinished(_) => State::Failed,
            Self::LeftBehind => State::LeftBehind,
            Self::Inputs(_)
            | Self::Secrets
            | Self::UnknownSecrets
            | Self::NeverApplied
            | Self::OtherRevision
            | Self::ToUninstall
            | Self::Foreign(_) => State::Changed,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AsApplied => write!(f, "as applied"),
            Self::AsUninstalled => write!(f, "not installed, as the recipe says"),
            Self::NotInstalled => write!(f, "not installed"),
            Self::Inputs(names) => write!(f, "{}", first_few(names, 6)),
            Self::Secrets => write!(f, "a secret has changed"),
            Self::UnknownSecrets => write!(f, "its secrets may have changed"),
            Self::NeverApplied => write!(f, "installed without tierup"),
            Self::OtherRevision => write!(f, "its last revision is not from a finished apply"),
            Self::ToUninstall => write!(f, "the recipe uninstalls it"),
            Self::Foreign(bundle) => write!(f, "bundle `{bundle}` has it"),
            Self::Unfinished(status) => write!(f, "Helm has it as {status}"),
            Self::LeftBehind => write!(f, "no longer in the recipe"),
        }
    }
}

impl Standing<'_> {
    pub fn stamp(&self) -> Option<&Stamp> {
        self.record.as_ref()?.stamp.as_ref()
    }

    /// For a release that Helm is at work on, or was when it was killed: how to get on.
    pub fn remedy(&self, context: Option<&str>) -> Option<String> {
        let (record, HelmRelease { namespace, name }) = (self.record.as_ref()?, &self.id);
        let helm = |command: String| format!("`helm {command} {}`", helm_flags(namespace, context));
        let step = match (record.status, record.deployed) {
            (Status::Deployed | Status::Failed | Status::Uninstalled, _) => return None,
            (Status::Uninstalling, _) => helm(format!("uninstall {name}")),
            (_, Some(deployed)) => helm(format!("rollback {name} {deployed}")),
            (_, None) => format!(
                "`kubectl delete {} {} --namespace {namespace}{}`, which keeps its objects, or {}, which deletes them",
                Record::object_kind().ok()?,
                Record::object_name(&self.id, record.revision),
                context_flag("--context", context),
                helm(format!("uninstall {name}")),
            ),
        };
        Some(format!("once no Helm is at work on it, run {step}; then apply again"))
    }

    pub(super) fn timeout(&self) -> u32 {
        let planned = self.entry.map(|entry| entry.inputs.timeout);
        planned.or(self.stamp().map(|it| it.timeout)).unwrap_or(Release::DEFAULT_TIMEOUT)
    }
}

/// The start of each input's digest.
pub(super) fn digests(inputs: &Inputs) -> BTreeMap<String, String> {
    let short =
        |(name, input): (String, serde_json::Value)| (name, Digest::of(input.to_string()).short());
    inputs.list().into_iter().map(short).collect()
}

fn differences(stamp: &Stamp, inputs: &Inputs) -> Vec<String> {
    let (before, now) = (&stamp.inputs, digests(inputs));
    let (from, to) = (&stamp.chart_version, &inputs.chart.version);
    let names = BTreeSet::from_iter(before.keys().chain(now.keys())).into_iter();
    let describe = |name: &String| match name.as_str() {
        "chart" if from != to => format!("chart {from} -> {to}"),
        _ => Inputs::describe(name),
    };
    names.filter(|name| before.get(*name) != now.get(*name)).map(describe).collect()
}
