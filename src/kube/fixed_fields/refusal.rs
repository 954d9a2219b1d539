//! What the API server says to a change.

use derive_more::Display;

/// A change that makes the upgrade fail. It holds none of the object's values.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
#[display("the API server does not let `{field}` {limit}")]
pub struct RefusedChange {
    /// Such as `spec.selector`.
    pub field: String,
    pub limit: Limit,
    pub helms: Helms,
}

/// How a field may not change. Its text completes "the API server does not let the field ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Limit {
    /// It keeps the value that it was created with, or stays absent.
    #[display("change")]
    Fixed,
    /// It may be set where it is absent, and is fixed from then on.
    #[display("change once it is set")]
    SetOnce,
    /// It may change, but not be removed.
    #[display("be removed")]
    NoRemoval,
    /// An empty map counts as a change at every upgrade, since the server stores it as absent.
    #[display("be an empty map in an update")]
    NotEmpty,
    #[display("shrink")]
    NoDecrease,
    #[display("grow")]
    NoIncrease,
    /// A list that may only gain items.
    #[display("lose or change an item")]
    OnlyAdditions,
    /// A list that may only lose items.
    #[display("gain an item")]
    OnlyRemovals,
    /// It may change only where the named field changes to suit it.
    #[display("change unless `{_0}` changes with it")]
    OnlyWith(&'static str),
    /// The live object keeps it though the manifest lacks it, and the named field now forbids it.
    #[display("stay beside the new `{_0}`, and Helm does not remove it")]
    LeftBehind(&'static str),
}

/// Which Helm fails. Helm 4 upgrades as Helm 3 does where Helm 3 installed the release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helms {
    Both,
    /// Only its three-way patch is refused.
    Helm3,
    /// Only its server-side apply is refused.
    Helm4,
}

/// A change that is refused or not by what the cluster holds, which no manifest shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UncertainChange {
    pub field: String,
    /// Completes "the API server refuses it unless ...".
    pub unless: &'static str,
}
