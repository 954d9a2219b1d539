//! Finds credentials, and keeps them out of reports and errors.

mod assignments;
mod diagnostics;
mod mask;
pub mod names;
mod shapes;
mod templates;
mod text;
pub mod values;

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tierup_lang::Value;

pub use diagnostics::{Given, Ledger, mask_quotations};
pub use mask::{MASKED, Mask, Needles};
pub use names::looks_random;
pub use templates::SecretTemplates;
pub use text::{DATA_FIELDS, SHORTEST, decoded, is_distinctive};

/// What Go's `urlquery` escapes.
const IN_A_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The texts to hide in one release, each in all its spellings.
#[derive(Default)]
pub struct Secrets {
    /// Hidden within their own release.
    own: BTreeSet<String>,
    /// Those of them that are hidden in every release.
    shared: BTreeSet<String>,
    /// Those that are also words of a chart or of an object's name.
    public: BTreeSet<String>,
    /// Those that are the whole of a changed value.
    pub changed: BTreeSet<String>,
}

impl Secrets {
    /// Adds what is a credential on its face, wherever it stands in `value`.
    pub fn harvest(&mut self, value: &Value) {
        values::find(value, &mut |text| self.add(text, true));
    }

    /// Notes the plain words and names among the secrets that stand in `text`, which is no secret.
    pub fn spare_words_of(&mut self, text: &str) {
        let is_plain = |it: &&String| !it.contains(char::is_uppercase) && !shapes::is_mixed(it);
        let words = self.own.iter().filter(is_plain).filter(|word| text.contains(*word));
        self.public.extend(words.cloned());
        self.shared.retain(|secret| !self.public.contains(secret));
    }

    /// Adds a secret, with the pieces of it that a parser's message may quote.
    fn add_for_messages(&mut self, text: &str) {
        let text = text.trim();
        self.add(text, true);
        let is_one_word = !text.contains([' ', '\n', '/', '.', '-']);
        let words =
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() >= SHORTEST);
        self.own.extend(words.filter(|word| is_one_word || looks_random(word)).map(String::from));
        // go-yaml cuts a value short, and Go prints a large number with an exponent.
        self.own.extend(text.get(..7).map(|start| format!("{start}...")));
        let number = text.parse::<u64>().ok().filter(|number| *number >= 1_000_000);
        let digits = number.and_then(|it| Some(format!("{it:e}").split_once('e')?.0.to_string()));
        self.own.extend(digits.map(|digits| digits + "e"));
    }

    /// Adds a secret, with the spellings that a template may give it. Base64 is left to the mask.
    pub fn add(&mut self, text: &str, is_certain: bool) {
        let text = text.trim();
        if ["", "true", "false"].contains(&text) || (self.own.contains(text) && !is_certain) {
            return;
        }
        let json = serde_json::json!(text).to_string();
        let json = &json[1..json.len() - 1];
        let query = utf8_percent_encode(text, IN_A_QUERY).to_string();
        let spellings = [
            text.into(),
            json.into(),
            json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
            text.replace('\'', "''"),
            json.replace("\\\"", "\"").replace('\'', "\\'"),
            query.replace("%20", "+"),
            query,
        ];
        spellings.into_iter().for_each(|spelling| self.insert(spelling, is_certain));
        if text.contains('\n') {
            let lines = text.lines().map(str::trim).filter(|line| line.len() >= 16);
            lines.for_each(|line| self.insert(line.into(), false));
        }
        if let Some(plain) = decoded(text).filter(|plain| plain.len() >= SHORTEST) {
            self.add(&plain, is_certain);
        }
    }

    fn insert(&mut self, text: String, is_certain: bool) {
        if (is_certain && text.len() >= 6) || is_distinctive(text.as_bytes()) {
            self.shared.insert(text.clone());
        }
        self.own.insert(text);
    }
}
