//! The forms that a string may have to take. Where a check is not exact, it errs on the lenient side.

use serde::{Deserialize, Serialize};
use tierup_lang::Value;

use crate::text::regex;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    Byte,
    Cidr,
    Date,
    DateTime,
    Email,
    Ipv4,
    Ipv6,
    Uri,
    Uuid,
    // The rest hold for built-in kinds alone.
    #[serde(rename = "k8s-short-name")]
    #[strum(serialize = "k8s-short-name")]
    DnsLabel,
    #[serde(rename = "k8s-long-name")]
    #[strum(serialize = "k8s-long-name")]
    DnsSubdomain,
    AnnotationKey,
    ConfigKey,
    LabelKey,
    LabelValue,
    PathSegment,
    PortName,
    Quantity,
}

impl Format {
    pub(super) fn admits(self, text: &str) -> bool {
        let is_label = |it: &str| {
            let is_end = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
            it.starts_with(is_end)
                && it.ends_with(is_end)
                && it.chars().all(|c| is_end(c) || c == '-')
        };
        let is_subdomain = |it: &str| it.len() <= 253 && it.split('.').all(is_label);
        let is_word = |it: &str| {
            let is_end = |c: char| c.is_ascii_alphanumeric();
            it.len() <= 63
                && it.starts_with(is_end)
                && it.ends_with(is_end)
                && it.chars().all(|c| is_end(c) || "-_.".contains(c))
        };
        match self {
            Self::Byte => {
                let digits = text.replace(['\r', '\n'], "");
                let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/".contains(&byte);
                digits.len().is_multiple_of(4) && digits.trim_end_matches('=').bytes().all(is_digit)
            }
            Self::Cidr => regex!(r"^[0-9A-Fa-f:.]+/\d+$").is_match(text),
            Self::Date => regex!(r"^\d{4}-\d\d-\d\d$").is_match(text),
            Self::DateTime => regex!(r"^\d{4}-\d\d-\d\d[Tt]\d\d?:\d\d:\d\d").is_match(text),
            Self::Email => text.contains('@'),
            Self::Ipv4 => regex!(r"^([0-9A-Fa-f:]*:)?\d+\.\d+\.\d+\.\d+$").is_match(text),
            Self::Ipv6 => regex!(r"^[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*$").is_match(text),
            Self::Uri => text.starts_with(['/', '*']) || text.contains(':'),
            Self::Uuid => regex!(r"^[0-9A-Fa-f-]{32,36}$").is_match(text),
            Self::DnsLabel => text.len() <= 63 && is_label(text),
            Self::DnsSubdomain => is_subdomain(text),
            Self::AnnotationKey => Self::LabelKey.admits(&text.to_lowercase()),
            Self::ConfigKey => {
                regex!(r"^[-._A-Za-z0-9]{1,253}$").is_match(text)
                    && text != "."
                    && !text.starts_with("..")
            }
            Self::LabelKey => text.split_once('/').map_or_else(
                || is_word(text),
                |(prefix, name)| is_subdomain(prefix) && is_word(name),
            ),
            Self::LabelValue => text.is_empty() || is_word(text),
            Self::PathSegment => !text.contains(['/', '%']) && ![".", ".."].contains(&text),
            Self::PortName => {
                text.len() <= 15
                    && Self::DnsLabel.admits(text)
                    && !text.contains("--")
                    && text.contains(char::is_alphabetic)
            }
            Self::Quantity => {
                regex!(r"^[+-]?\d*\.?\d*([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d+)?$")
                    .is_match(text.trim())
                    && !text.trim().is_empty()
            }
        }
    }

    /// Completes "it must be".
    pub fn description(self) -> &'static str {
        match self {
            Self::Byte => "in base64",
            Self::Cidr => "a CIDR, such as 10.0.0.0/8",
            Self::Date => "a date, such as 2030-01-31",
            Self::DateTime => "a time, such as 2030-01-31T12:00:00Z",
            Self::Email => "an email address",
            Self::Ipv4 => "an IPv4 address",
            Self::Ipv6 => "an IPv6 address",
            Self::Uri => "a URI",
            Self::Uuid => "a UUID",
            Self::DnsLabel => "at most 63 lower-case letters and digits, with `-` between them",
            Self::DnsSubdomain => {
                "at most 253 lower-case letters and digits, with `-` or `.` between them"
            }
            Self::AnnotationKey | Self::LabelKey => {
                "at most 63 letters and digits with `-`, `_` or `.` between them, after an optional `DOMAIN/`"
            }
            Self::ConfigKey => "letters, digits, `-`, `_` and `.`",
            Self::LabelValue => "at most 63 letters and digits, with `-`, `_` or `.` between them",
            Self::PathSegment => "free of `/` and `%`",
            Self::PortName => {
                "a number, or a name of at most 15 lower-case letters, digits and single `-`, with a letter among them"
            }
            Self::Quantity => "a quantity, such as 500m or 2Gi",
        }
    }
}

/// Whether it stands for a value that is known only when helmfile deploys.
pub(super) fn is_unresolved(value: &Value) -> bool {
    value.as_str().is_some_and(tierup_lang::is_unresolved)
}
