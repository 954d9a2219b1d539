//! Hosts, storage drivers and Secrets that the text of an object mentions.
//!
//! That text may be a Secret's, and facts are cached, so each name is held as a short hash.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use tierup_cache::Digest;
use tierup_lang::Value;

use super::references::visit_maps;
use super::words::Alphabet;

/// How the name of a field, variable or flag for a host ends.
const HOST_KEYS: [&str; 8] =
    ["host", "hosts", "hostname", "addr", "address", "server", "servers", "endpoint"];
/// Other words that a host follows in a command.
const BEFORE_HOST: [&str; 2] = ["-h", "nslookup"];
/// A smaller number after a name is likelier a version, as in `postgres:16`.
const LOWEST_PORT: u16 = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hashed(u64);

/// A host name that may be a Service's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Host {
    pub service: Hashed,
    /// `None` for that of the object which mentions it.
    pub namespace: Option<Hashed>,
    /// It is named as a database is: not by a web address, nor by its full name alone.
    pub is_backend: bool,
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
    /// `SERVICE`, `SERVICE.NAMESPACE`, `POD-0.SERVICE.NAMESPACE` or
    /// `[POD.]SERVICE.NAMESPACE.svc[.DOMAIN]`, with or without a port.
    fn parse(authority: &str, is_backend: bool) -> Option<Self> {
        let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
        let labels = Vec::from_iter(host.split('.'));
        let is_pod = |label: &str| label.rsplit('-').next().is_some_and(is_number);
        let (service, namespace) =
            match (labels.iter().position(|label| *label == "svc"), &labels[..]) {
                (Some(at @ 2..), _) => (labels[at - 2], Some(labels[at - 1])),
                (None, [service]) => (*service, None),
                (None, [pod, service]) if is_pod(pod) => (*service, None),
                (None, [service, namespace]) => (*service, Some(*namespace)),
                (None, [pod, service, namespace]) if is_pod(pod) => (*service, Some(*namespace)),
                _ => return None,
            };
        // A variable in place of the namespace is nearly always the pod's own.
        let namespace = namespace.filter(|namespace| !namespace.starts_with('$'));
        let is_valid = (is_number(port) || port.starts_with('$'))
            && service.starts_with(|c: char| c.is_ascii_lowercase())
            && service.chars().chain(namespace.unwrap_or_default().chars()).all(is_host_character);
        is_valid.then(|| Self {
            service: Hashed::of(service),
            namespace: namespace.map(Hashed::of),
            is_backend,
        })
    }
}

/// The hosts in the URLs, commands and settings within `value`, whose field is `part`.
pub fn hosts(part: &str, value: &Value, is_base64: bool) -> Vec<Host> {
    let mut found = Vec::new();
    visit_maps(part, value, &mut |_, map| {
        for (key, value) in map.entries().filter(|(key, _)| &***key != "image") {
            let key = if &**key == "value" { map["name"].as_str().unwrap_or(key) } else { key };
            // A flag and its value may be two items.
            let items = Vec::from_iter(value.items().iter().filter_map(Value::as_str)).join(" ");
            let text = value.as_str().unwrap_or(&items);
            match is_base64.then(|| BASE64_STANDARD.decode(text).ok()).flatten() {
                Some(bytes) => read_hosts(key, &String::from_utf8_lossy(&bytes), &mut found),
                None => read_hosts(key, text, &mut found),
            }
        }
    });
    found
}

fn read_hosts(key: &str, text: &str, found: &mut Vec<Host>) {
    for start in memmem::find_iter(text.as_bytes(), "://") {
        let is_web = ["http", "https"].iter().any(|scheme| text[..start].ends_with(scheme));
        let rest = &text[start + 3..];
        let authority = rest.split(|c: char| c.is_whitespace() || "/?#\"';`<>".contains(c)).next();
        let hosts = authority.and_then(|authority| authority.rsplit('@').next());
        let hosts = hosts.into_iter().flat_map(|hosts| hosts.split(','));
        found.extend(hosts.filter_map(|host| Host::parse(host, !is_web)));
    }
    if is_host_key(key) {
        found.extend(text.split([',', ' ']).filter_map(|host| Host::parse(host, true)));
    }
    let is_port = |text: &str| text.parse::<u16>().is_ok_and(|port| port >= LOWEST_PORT);
    let (is_command, has_full_name) = (matches!(key, "command" | "args"), text.contains(".svc"));
    static ALPHABET: Alphabet = Alphabet::with(b"-._:/$");
    let mut before = "";
    for word in ALPHABET.words(text).filter(|word| *word != ":") {
        let authority = &word[..word.bytes().position(|byte| byte == b'/').unwrap_or(word.len())];
        let colon = authority.bytes().position(|byte| byte == b':');
        if colon.is_some_and(|colon| is_port(&authority[colon + 1..]))
            || is_host_key(before.trim_end_matches(':'))
            || BEFORE_HOST.contains(&before)
        {
            found.extend(Host::parse(authority, true));
        } else if is_command && is_port(word) {
            found.extend(Host::parse(before, true));
        }
        if has_full_name {
            let full_names = word.split(['/', ':']).filter(|name| name.contains(".svc"));
            found.extend(full_names.filter_map(|name| Host::parse(name, false)));
        }
        before = word;
    }
}

fn is_host_key(key: &str) -> bool {
    HOST_KEYS.iter().any(|ending| {
        let start = key.len().checked_sub(ending.len());
        start.is_some_and(|start| key.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    })
}

fn is_host_character(c: char) -> bool {
    matches!(c, 'a'..='z' | '0'..='9' | '-' | '.')
}

fn is_number(text: &str) -> bool {
    text.parse::<u16>().is_ok()
}

/// The words of a container that could name a storage driver: those like `nfs.csi.k8s.io`, and the
/// value of a flag or variable such as `PROVISIONER_NAME`.
pub fn drivers(container: &Value) -> Vec<Hashed> {
    let variables = container["env"].items().iter().flat_map(|it| [&it["name"], &it["value"]]);
    let command = container["command"].items().iter().chain(container["args"].items());
    let texts = command.chain(variables).filter_map(Value::as_str);
    let words =
        texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "=\"'".contains(c)));
    let (mut found, mut is_asked_for) = (Vec::new(), false);
    for word in words.filter(|word| !word.is_empty()) {
        let is_name = word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        if is_name && (is_asked_for || word.contains(['.', '/'])) {
            found.push(Hashed::of(word));
        }
        is_asked_for = word.to_ascii_lowercase().contains("provisioner");
    }
    found
}

/// The Secrets that an object of an unknown kind may make, by fields such as `secretName`,
/// `connectionSecret` and `target.name`.
pub fn secrets(spec: &Value) -> Vec<Hashed> {
    let mut found = Vec::new();
    visit_maps("", spec, &mut |field, map| {
        let field = field.to_ascii_lowercase();
        // One key of a Secret, or a volume, is only ever read.
        let is_read = map.get("key").is_some() || field.contains("store");
        let holds_name = !is_read
            && (field.contains("secret") || ["target", "destination", "output"].contains(&&*field));
        let names = map.entries().filter(|(key, _)| match &***key {
            "name" => holds_name,
            "secretName" => field != "secret",
            key => key == "secret" || key.ends_with("Secret") || key.ends_with("SecretName"),
        });
        found.extend(names.filter_map(|(_, name)| name.as_str()).map(Hashed::of));
    });
    found
}
