//! One hazard, as reports and the guard have it.

use serde::Serialize;

use crate::kube::ObjectId;

/// The gravest first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    CrdDeleted,
    DataDeleted,
    OwnerChanged,
    HookDeleted,
    HookExists,
    CrdVersionRemoved,
    ApiRemoved,
    ImmutableField,
    UpgradeRefused,
    CrdNotUpgraded,
    ReleaseLeftBehind,
    OutputChanged,
    Unchecked,
}

/// How much is at stake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weight {
    /// Helm deletes data.
    Loss,
    /// The apply fails, or an object that the bundle has is missing after it.
    Failure,
    Notice,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hazard {
    pub code: Code,
    pub release: String,
    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`; for a release, `NAMESPACE/NAME`.
    pub object: String,
    /// What will happen. It does not name the object, so that several can share it.
    pub message: String,
    /// The safe way.
    pub advice: String,
    pub destructive: bool,
    pub allowed: bool,
    /// Helm may delete a CRD or data, rather than fail.
    #[serde(skip)]
    pub deletes_data: bool,
    /// The object that comes to harm, if it is about one.
    #[serde(skip)]
    pub subject: Option<ObjectId>,
}

impl Hazard {
    pub(super) fn new(
        (code, weight): (Code, Weight),
        release: &str,
        object: impl ToString,
        message: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self {
            code,
            release: release.into(),
            object: object.to_string(),
            message: message.into(),
            advice: advice.into(),
            destructive: weight != Weight::Notice,
            allowed: false,
            deletes_data: weight == Weight::Loss,
            subject: None,
        }
    }

    pub fn blocks(&self) -> bool {
        self.destructive && !self.allowed
    }
}
