//! The template functions that make two renders of one chart differ, and steady stand-ins for them.

use super::actions::{any_token, mentions};
use super::stand_ins::{StandIn, stand_in_for};

/// Each stand-in gives a result of the function's type that follows from its arguments.
pub const STEADY: [StandIn; 11] = [
    stand_in("now", "(toDate `2006-01-02` `2020-02-03`)", ""),
    stand_in("uuidv4", "(print `a0000000-0000-4000-8000-000000000000`)", ""),
    stand_in("randAlpha randAlphaNum randAscii", "list `a`", " | include `tierup.repeat`"),
    stand_in("randNumeric", "list `1`", " | include `tierup.repeat`"),
    stand_in("randBytes", "list `a`", " | include `tierup.repeat` | b64enc"),
    stand_in("randInt", "min", " | int"),
    stand_in("shuffle", "toString", ""),
    stand_in("keys", "keys", " | sortAlpha"),
    stand_in("values", "list", " | include `tierup.values` | mustFromJson"),
    stand_in(
        "ago bcrypt decryptAES encryptAES genPrivateKey htpasswd",
        "list",
        " | include `tierup.hash`",
    ),
    stand_in(
        "buildCustomCert genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey \
            genSignedCert genSignedCertWithKey",
        "list",
        " | include `tierup.certificate` | mustFromJson",
    ),
];

/// Those that give another result than in [`STEADY`], and go before it.
pub const OTHER_STEADY: [StandIn; 7] = [
    stand_in("now", "(toDate `2006-01-02 15:04:05` `2021-04-05 06:07:08`)", ""),
    stand_in("uuidv4", "(print `b1111111-1111-4111-9111-111111111111`)", ""),
    stand_in("randAlpha randAlphaNum randAscii", "list `b`", " | include `tierup.repeat`"),
    stand_in("randNumeric", "list `2`", " | include `tierup.repeat`"),
    stand_in("randBytes", "list `b`", " | include `tierup.repeat` | b64enc"),
    stand_in("randInt", "min", " | add1 | int"),
    stand_in("shuffle", "print `b`", ""),
];

const fn stand_in(names: &'static str, function: &'static str, then: &'static str) -> StandIn {
    StandIn { names, function, then }
}

/// The templates that those stand-ins include.
pub const STEADY_HELPERS: &str = include_str!("randomness.tpl");

const RANDOM_PREFIXES: [&str; 3] = ["rand", "uuidv4", "now"];

/// These tell the present time when their argument is not one.
const DATE_FUNCTIONS: [&str; 6] =
    ["date", "dateInZone", "date_in_zone", "durationRound", "htmlDate", "htmlDateInZone"];

/// Whether a word calls a function that charts make names with, and whose result is random or the time.
pub fn is_random(word: &[u8]) -> bool {
    let is_call = |name: &&str| word.starts_with(name.as_bytes());
    RANDOM_PREFIXES.iter().any(is_call) && stand_in_for(word, &STEADY).is_some()
}

pub(super) fn calls_random(text: &[u8]) -> bool {
    RANDOM_PREFIXES.iter().any(|name| mentions(text, name)) && any_token(text, is_random)
}

/// Whether two runs of this text could differ.
pub fn calls_unstable_function(text: &[u8]) -> bool {
    let is_date = |token: &[u8]| DATE_FUNCTIONS.iter().any(|name| name.as_bytes() == token);
    any_token(text, |token| stand_in_for(token, &STEADY).is_some() || is_date(token))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_count_as_unstable() {
        for text in [
            "{{ randAlphaNum 5 }}",
            "a {{- $x := (now | unixEpoch) }}",
            "{{keys .|first}}",
            "{{ now.Unix }}",
        ] {
            assert!(calls_unstable_function(text.as_bytes()), "{text}");
        }
        for text in
            ["now keys", "{{ .Values.keys }} now", "{{- /* set values now */}}", "{{ $now }}"]
        {
            assert!(!calls_unstable_function(text.as_bytes()), "{text}");
        }
    }
}
