//! Tells a credential by its name, or by how it looks.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// A name with a word that ends in one of these is a credential's.
const WORDS: &str = "authorization credential credentials creds dsn pass passphrase passwd \
    password passwords pw pwd secret secrets token tokens";
/// So is one with one of these before `key`.
const KEYS: &str = "access account api app auth client cookie encryption integration license master \
    private routing secret service session shared signing ssh tls";
/// Weaker signs. They count in the path of a value whose use is unknown, or that looks random.
const HINTS: &str =
    "auth bearer cert connection htpasswd identified jwt key keys license login pin salt webhook";
/// A name that ends in one of these refers to another object.
const POINTERS: &str =
    "from fromsecret fromsecrets pullsecret pullsecrets ref refs selector tolerations topologykey";
/// A name that ends in one of these says something about a credential.
const DETAILS: &str = "algorithm annotations audience class count days dir duration enabled \
    endpoint expiration expiry file format header host image interval issuer kind labels length \
    lifetime limit maxtokens method mode name names namespace numtokens passwordkey path policy \
    port prefix provider region seconds size store timeout tpl ttl type uri url user username \
    version yaml yml";

/// The name of a key, a flag or a variable, as lower-case words.
#[derive(Clone)]
pub struct Name(Vec<String>);

impl Name {
    /// `adminPassword`, `ADMIN_PASSWORD` and `admin-password2` all give `admin` and `password`.
    pub fn new(name: &str) -> Self {
        let mut spaced = String::new();
        for (previous, c) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
            spaced.extend((c.is_uppercase() && previous.is_lowercase()).then_some(' '));
            spaced.push(if c.is_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        }
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    pub fn is(&self, words: &[&str]) -> bool {
        self.0 == words
    }

    /// Whether it names a credential. Words may run together, as in `PGPASSWORD` and `apikey`.
    pub fn is_credential(&self) -> bool {
        let ends_in = |text: &str, list: &str| list.split(' ').any(|end| text.ends_with(end));
        (1..=self.0.len()).map(|count| self.0[..count].concat()).any(|start| {
            let kind_of_key = start.strip_suffix("key").or(start.strip_suffix("keys"));
            (ends_in(&start, WORDS) && !ends_in(&start, "bypass compass"))
                || kind_of_key.is_some_and(|kind| ends_in(kind, KEYS))
        })
    }

    pub fn is_hint(&self) -> bool {
        self.is_credential() || self.0.iter().any(|word| among(HINTS, word))
    }

    fn is_pointer(&self) -> bool {
        let has = |word| self.0.iter().any(|own| own == word);
        self.ends_in(POINTERS) || (has("existing") && has("secret"))
    }

    /// Whether its last word, or its last two together, are in the list.
    fn ends_in(&self, list: &str) -> bool {
        [1, 2].iter().any(|it| among(list, &self.0[self.0.len().saturating_sub(*it)..].concat()))
    }
}

/// Whether `text` is a credential, given the names that lead to it.
pub fn is_credential(names: &[Name], text: &str) -> bool {
    let Some((last, outer)) = names.split_last() else { return false };
    // A map of them, such as `passwords.alice`, or one with a wrapper, such as `token.value`.
    let is_within_credentials = outer.last().is_some_and(|outer| {
        let is_plural = outer.0.last().is_some_and(|it| it.ends_with('s') && among(WORDS, it));
        outer.is_credential() && (last.is(&["value"]) || is_plural)
    });
    let looks_like_one = || looks_random(text) && last.is_hint();
    (last.is_credential() || is_within_credentials || looks_like_one())
        && !describes_credential(names)
}

pub fn describes_credential(names: &[Name]) -> bool {
    let Some((last, outer)) = names.split_last() else { return false };
    let is_pointed_at = last.is(&["key"]) && outer.iter().any(Name::is_pointer);
    last.ends_in(DETAILS) || last.is_pointer() || is_pointed_at
}

/// False for text in which no name can be a credential's or a hint. Much faster than `Name`.
pub fn may_name_credential(text: &str) -> bool {
    static ANY: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let words = WORDS.split(' ').chain(HINTS.split(' '));
        AhoCorasick::builder().ascii_case_insensitive(true).build(words).ok()
    });
    ANY.as_ref().is_none_or(|words| words.is_match(text))
}

/// Whether it is one word with a stretch that no name, version or quantity has, such as `x7Kq2mPa` or `TOPSECRET`.
pub fn looks_random(text: &str) -> bool {
    let is_random = |run: &[u8]| {
        let has = |class: fn(&u8) -> bool| run.iter().any(class);
        let is_mixed =
            has(u8::is_ascii_uppercase) || (run.len() >= 12 && has(u8::is_ascii_lowercase));
        (has(u8::is_ascii_digit) && is_mixed)
            || run.windows(3).any(|three| three.iter().all(u8::is_ascii_uppercase))
    };
    let runs = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    runs.filter(|run| run.len() >= 8).any(is_random)
        && !text.contains(char::is_whitespace)
        && !text.contains("://")
}

pub fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
