//! The codes of a build's checks, which a release may switch off.

use std::fmt;
use std::str::FromStr;

use strum::VariantNames;

use crate::nearest;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum FindingCode {
    WrongType,
    UnknownField,
    MissingField,
    InvalidValue,
    InvalidName,
    InvalidLabel,
    DuplicateKey,
    DuplicateObject,
    TooLarge,
    UnreadValue,
    Lookup,
    UpgradeHook,
    RandomName,
    FrozenList,
    ExcludedKind,
}

/// An item of `ignore`: `CODE`, or `CODE:PLACE`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ignored {
    pub code: FindingCode,
    /// An object as `Kind/name`, or the start of a field's path.
    pub place: Option<String>,
}

impl FromStr for Ignored {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, place) =
            text.split_once(':').map_or((text, None), |it| (it.0, Some(it.1.into())));
        let unknown = |_| match nearest(name, FindingCode::VARIANTS.iter().copied()) {
            Some(meant) => format!("there is no finding `{name}`; did you mean `{meant}`?"),
            None => format!(
                "there is no finding `{name}`; they are {}",
                FindingCode::VARIANTS.join(", ")
            ),
        };
        Ok(Self { code: name.parse().map_err(unknown)?, place })
    }
}

impl fmt::Display for Ignored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.code)?;
        self.place.iter().try_for_each(|place| write!(f, ":{place}"))
    }
}
