//! Hosts and storage drivers that the text of an object mentions.
//!
//! That text may be a Secret's, and facts are cached, so each name is held as a short hash.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use tierup_cache::Digest;
use tierup_lang::Value;

use super::references::visit_maps;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hashed(u64);

/// A host name that may be a Service's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Host {
    pub service: Hashed,
    /// `None` for that of the object which mentions it.
    pub namespace: Option<Hashed>,
}

impl Hashed {
    pub fn of(text: &str) -> Self {
        Self(
            Digest::of(text).as_ref()[..6]
                .iter()
                .fold(0, |hash, byte| hash << 8 | u64::from(*byte)),
        )
    }
}

impl Host {
    /// `SERVICE`, `SERVICE.NAMESPACE`, or `[POD.]SERVICE.NAMESPACE.svc[.DOMAIN]`, with or without a port.
    fn parse(authority: &str) -> Option<Self> {
        let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
        let labels = Vec::from_iter(host.split('.'));
        let (service, namespace) =
            match (labels.iter().position(|label| *label == "svc"), &labels[..]) {
                (Some(at @ 2..), _) => (labels[at - 2], Some(labels[at - 1])),
                (None, [service]) => (*service, None),
                (None, [service, namespace]) => (*service, Some(*namespace)),
                _ => return None,
            };
        let is_valid = port.parse::<u16>().is_ok()
            && service.starts_with(|c: char| c.is_ascii_lowercase())
            && host.chars().all(is_host_character);
        is_valid
            .then(|| Self { service: Hashed::of(service), namespace: namespace.map(Hashed::of) })
    }
}

/// The hosts in an object's URLs, in names that end in `.svc`, and in fields such as `DB_HOST`.
pub fn hosts(object: &Value, is_secret: bool) -> Vec<Host> {
    let mut found = Vec::new();
    for (part, value) in object.entries().filter(|(part, _)| &***part != "metadata") {
        visit_maps(part, value, &mut |field, map| {
            for (key, value) in map.entries() {
                let key = if &**key == "value" { map["name"].as_str().unwrap_or(key) } else { key };
                for text in value.items().iter().chain([value]).filter_map(Value::as_str) {
                    let decoded =
                        (is_secret && field == "data").then(|| BASE64_STANDARD.decode(text).ok());
                    match decoded.flatten() {
                        Some(bytes) => {
                            read_hosts(key, &String::from_utf8_lossy(&bytes), &mut found)
                        }
                        None => read_hosts(key, text, &mut found),
                    }
                }
            }
        });
    }
    found
}

fn read_hosts(key: &str, text: &str, found: &mut Vec<Host>) {
    for start in memmem::find_iter(text.as_bytes(), "://") {
        let rest = &text[start + 3..];
        let authority = rest.split(|c: char| c.is_whitespace() || "/?#\"';`<>".contains(c)).next();
        let hosts = authority.and_then(|authority| authority.rsplit('@').next());
        found.extend(hosts.into_iter().flat_map(|hosts| hosts.split(',')).filter_map(Host::parse));
    }
    for end in memmem::find_iter(text.as_bytes(), ".svc") {
        let before = text[..end].rsplitn(2, |c| !is_host_character(c)).next().unwrap_or_default();
        let ends_there = !text[end + 4..].starts_with(char::is_alphanumeric);
        found.extend(Host::parse(&format!("{before}.svc")).filter(|_| ends_there));
    }
    let (key, text) =
        text.strip_prefix("--").and_then(|flag| flag.split_once('=')).unwrap_or((key, text));
    let key = key.to_ascii_lowercase();
    let names_host =
        ["host", "hosts", "hostname", "addr", "address", "server", "servers", "endpoint"];
    if names_host.iter().any(|ending| key.ends_with(ending)) {
        found.extend(text.split(',').filter_map(Host::parse));
    }
}

fn is_host_character(c: char) -> bool {
    matches!(c, 'a'..='z' | '0'..='9' | '-' | '.')
}

/// The words of a command that could name a storage driver, such as `nfs.csi.k8s.io`.
pub fn drivers<'a>(words: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Hashed> {
    let values = words.filter_map(|word| word.rsplit('=').next());
    let is_driver = |value: &&str| {
        value.starts_with(|c: char| c.is_ascii_alphabetic())
            && value.contains(['.', '/'])
            && value.chars().all(|c| c == '/' || is_host_character(c))
    };
    values.filter(is_driver).map(Hashed::of)
}
