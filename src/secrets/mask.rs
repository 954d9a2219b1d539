//! Takes known secrets out of any text.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use tierup_lang::{Diagnostic, Result};

use super::assignments::Caution;
use super::names::among;
use super::values::find_in_text;
use super::{SHORTEST, Secrets, is_distinctive};

pub const MASKED: &str = "(masked)";
/// Default passwords that are also the names of images, users and fields.
const COMMON: &str = "admin default elastic grafana guest kafka keycloak mariadb minio mongo mongodb \
    mysql none password postgres postgresql rabbitmq redis root secret test token user";
/// Shorter text counts only as a whole word.
const SHORTEST_WITHIN_A_WORD: usize = 8;
/// A registry login is base64 within JSON within base64.
const MOST_ENCODINGS: usize = 3;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Stretches of a text.
type Ranges = Vec<Range<usize>>;
/// Whether a secret is masked at this place.
type Filter<'a> = &'a dyn Fn(Range<usize>, &str) -> bool;

/// Texts that are all looked for in one pass.
pub struct Needles(AhoCorasick);

#[derive(Default)]
pub struct Mask {
    needles: Vec<Arc<Needles>>,
    public: BTreeSet<String>,
    pub changed: BTreeSet<String>,
}

impl Needles {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let texts: BTreeSet<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
        // aho-corasick takes quadratic time to renumber its states where nearly all of them are matches,
        // as for `1` to `9999`. This needle, which no UTF-8 holds, puts as many others before them.
        let padding = vec![0xff; texts.len() + 1];
        let automaton = AhoCorasick::builder()
            .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
            .build([&padding[..]].into_iter().chain(texts.iter().map(|text| text.as_bytes())))
            .map_err(|error| Diagnostic::error(format!("cannot mask secrets: {error}")))?;
        Ok(Self(automaton))
    }

    /// Tells `found` of each stretch of `text` that holds a needle, and of that needle.
    pub fn search(&self, text: &str, found: &mut dyn FnMut(Range<usize>, &str)) {
        self.search_within(text, MOST_ENCODINGS, found);
    }

    fn search_within(&self, text: &str, depth: usize, found: &mut dyn FnMut(Range<usize>, &str)) {
        let is_in_word = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
        for range in self.0.find_overlapping_iter(text).map(|it| it.range()) {
            let is_word = !is_in_word(range.start.wrapping_sub(1)) && !is_in_word(range.end);
            if is_word || range.len() >= SHORTEST_WITHIN_A_WORD {
                found(range.clone(), &text[range]);
            }
        }
        let mut start = 0;
        let is_base64 = |c: char| c.is_ascii_alphanumeric() || c == '+' || c == '/';
        for piece in text.split_inclusive(|c| !is_base64(c)).filter(|_| depth > 0) {
            let run = piece.trim_end_matches(|c| !is_base64(c));
            let padding = text[start + run.len()..].bytes().take_while(|it| *it == b'=').count();
            let range = start..start + run.len() + padding;
            start += piece.len();
            let plain = (range.len() >= 4).then(|| BASE64.decode(run).ok()).flatten();
            if let Some(plain) = plain.and_then(|bytes| String::from_utf8(bytes).ok()) {
                self.search_within(&plain, depth - 1, &mut |_, it| found(range.clone(), it));
            }
        }
    }
}

impl Mask {
    /// A mask for what is hidden in every release.
    pub fn shared<'a>(all: impl Iterator<Item = &'a Secrets>) -> Result<Self> {
        let texts = all.flat_map(|secrets| &secrets.shared).map(String::as_str);
        Ok(Self { needles: vec![Arc::new(Needles::new(texts)?)], ..Self::default() })
    }

    pub fn with(&self, secrets: &Secrets) -> Result<Self> {
        let own = Needles::new(secrets.own.iter().map(String::as_str))?;
        let needles = [&self.needles[..], &[Arc::new(own)]].concat();
        Ok(Self { needles, public: secrets.public.clone(), changed: secrets.changed.clone() })
    }

    /// Whether masking the secret everywhere would garble text and give it away: it is short or usual.
    fn is_common(&self, secret: &str) -> bool {
        secret.len() < SHORTEST || self.public.contains(secret) || among(COMMON, secret)
    }

    /// Masks a value. A credential that is too common to look for is masked where it is assigned.
    pub fn text(&self, text: &str) -> String {
        let assigned = find_in_text(text, Caution::Named);
        masked_at(text, &self.ranges(text, assigned, &|_, secret| !self.is_common(secret)))
    }

    /// Masks prose, where a credential's name is followed by words about it.
    pub fn known(&self, text: &str) -> String {
        masked_at(text, &self.ranges_in_message(text, Vec::new()))
    }

    /// Masks a name or a key, which would be unreadable if a secret `admin` hid that word.
    pub fn name(&self, name: &str) -> String {
        let counts = |_, secret: &str| is_distinctive(secret.as_bytes()) && !self.is_common(secret);
        masked_at(name, &self.ranges(name, Vec::new(), &counts))
    }

    /// What to mask in a message.
    /// A common secret counts only where it is quoted or assigned, a plain one not as `namespace/name`.
    pub(super) fn ranges_in_message(&self, text: &str, found: Ranges) -> Ranges {
        let assigned = LazyCell::new(|| find_in_text(text, Caution::Named));
        self.ranges(text, found, &|at, secret| {
            let (before, after) = (&text[..at.start], &text[at.end..]);
            let is_quoted = "\"'`".chars().any(|it| before.ends_with(it) && after.starts_with(it));
            let is_in_path = before.ends_with('/') && !before.ends_with("//");
            match self.is_common(secret) {
                true => is_quoted || assigned.iter().any(|found| found.start == at.start),
                false => !is_in_path || is_distinctive(secret.as_bytes()),
            }
        })
    }

    /// `found`, and where `text` holds a secret that counts or is encoded: in order, and joined.
    fn ranges(&self, text: &str, mut found: Ranges, counts: Filter) -> Ranges {
        for needles in &self.needles {
            needles.search(text, &mut |at, secret| {
                let is_encoded = secret.len() >= SHORTEST && text[at.clone()] != *secret;
                found.extend((is_encoded || counts(at.clone(), secret)).then_some(at));
            });
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        found
    }
}

/// The text with each range masked.
pub(super) fn masked_at(text: &str, ranges: &[Range<usize>]) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for range in ranges {
        masked += &text[done..range.start];
        masked += &stand_in(&text[range.clone()]);
        done = range.end;
    }
    masked + &text[done..]
}

/// What is shown for a secret. It keeps every line break, so that lines still match the original's.
pub(super) fn stand_in(secret: &str) -> String {
    vec![MASKED; secret.split('\n').count()].join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_secret_goes_from_any_text_and_the_lines_stay(
            secret in "[A-Z0-9é][ -~é\n]{7,30}[A-Z0-9]",
            before in "[a-z é\n]{0,9}",
            after in "[a-z é\n]{0,9}",
        ) {
            let mut secrets = Secrets::default();
            secrets.add(&secret, true);
            let mask = Mask::shared([&secrets].into_iter()).unwrap();
            let text = format!("{before}{secret}{after}");
            let hidden = vec![MASKED; secret.split('\n').count()].join("\n");
            prop_assert_eq!(mask.known(&text), format!("{before}{hidden}{after}"));
            let encoded = format!("Basic {} é", BASE64.encode(&text));
            prop_assert_eq!(mask.known(&encoded), format!("Basic {MASKED} é"));
        }

        #[test]
        fn any_text_keeps_its_lines(
            text in r#"(password|name|value|--token|Bearer|kind: Secret|data|://|-----BEGIN |x7Kq2mPa|[-:=@/<>|{}\[\]"'\\é,. \n]){0,24}"#,
        ) {
            let masked = Mask::default().text(&text);
            prop_assert_eq!(masked.split('\n').count(), text.split('\n').count());
        }
    }
}
