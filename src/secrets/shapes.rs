//! Finds the credentials that nothing assigns: in a URL, a token, a private key.

use std::ops::Range;

use tierup_lang::leading_login;

use super::names::{Name, describes_credential, looks_random};
use super::text::range_in;

/// A run of mixed letters and digits this long is a token.
const SHORTEST_TOKEN: usize = 20;
/// How far along its line a credential word counts. A whole file of JSON may be one line.
const REACH: usize = 100;

pub fn find(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`\\<>=:,;()[]{}".contains(c));
    let mut pieces: Vec<_> =
        words.filter(|it| is_mixed(it) && is_near_credential(text, range_in(text, it))).collect();
    for word in text.split(|c: char| c.is_whitespace() || "\"<>`".contains(c)) {
        let mut urls = word.split("://");
        pieces.extend(urls.next().into_iter().flat_map(tokens));
        urls.for_each(|url| in_url(url, &mut pieces));
    }
    for block in text.split("-----BEGIN ").skip(1) {
        let (label, rest) = block.split_once("-----").unwrap_or_default();
        pieces.extend(rest.split("-----END").next().filter(|_| label.contains("PRIVATE KEY")));
    }
    pieces.into_iter().map(str::trim).collect()
}

/// Whether a word mixes letters and digits like a password, not like a duration, version or algorithm.
pub fn is_mixed(word: &str) -> bool {
    word.split(['-', '_', '.', '/']).filter(|it| it.len() >= 6).any(|piece| {
        let numbers = piece.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty());
        numbers.count() > usize::from(piece.len() < 8)
            && piece.contains(|c: char| c.is_alphabetic() && !"hms".contains(c))
            && !["alpha", "beta", "sha256", "base64"].iter().any(|term| piece.contains(term))
    })
}

/// Whether a credential word or a login's flag is on the line of `word`. For a `value`, or a word
/// that starts its line, the lines before and after count too.
fn is_near_credential(text: &str, word: Range<usize>) -> bool {
    let start = text[..word.start].char_indices().nth_back(REACH).map_or(0, |it| it.0);
    let end = text[word.end..].char_indices().nth(REACH).map_or(text.len(), |it| word.end + it.0);
    let (before, after) = (&text[start..word.start], &text[word.end..end]);
    let own = before.rsplit('\n').next().unwrap_or_default();
    let lines = 1 + usize::from(own.contains("value") || !own.contains(char::is_alphabetic));
    let near = before.rsplit('\n').take(lines).chain(after.split('\n').take(lines));
    let ends_name = |c: char| !c.is_alphanumeric() && !"_.-".contains(c);
    let is_hint = |name: Name| name.is_hint() && !describes_credential(&[name]);
    let is_login = |word: &str| ["-u", "-p", "--user"].iter().any(|flag| word.starts_with(flag));
    !["sha256:", "${", "$("].iter().any(|start| own.ends_with(start))
        && (own.rsplit(' ').take(2).chain([&text[word]]).any(is_login)
            || near.flat_map(|line| line.split(ends_name)).map(Name::new).any(is_hint))
}

/// The tokens in a word: an API key, a JWT or a password's hash, with the punctuation that those have.
pub fn tokens(word: &str) -> impl Iterator<Item = &str> {
    let is_token = |run: &[u8]| {
        let classes = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
        run.len() >= SHORTEST_TOKEN && classes.iter().all(|class| run.iter().any(class))
    };
    let pieces = word.split(|c: char| !c.is_ascii_alphanumeric() && !"+/._-$".contains(c));
    pieces.filter(move |it| it.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).any(is_token))
}

/// The password of a login, and any part of the path or query that looks random, as a webhook's does.
fn in_url<'a>(url: &'a str, found: &mut Vec<&'a str>) {
    // A password that is digits up to a `/` reads as a port, but a host with a port has a dot.
    let is_user = |(user, _): (&str, &str)| !user.contains(['.', '[', '/']);
    let like_a_port =
        || Some(url.rsplit_once('@')?.0).filter(|it| it.split_once(':').is_some_and(is_user));
    let is_image = |login: &str| login.contains('/') && url.contains("@sha256:");
    let login = leading_login(url).or_else(like_a_port).filter(|login| !is_image(login));
    let (login, place) = url.split_at(login.map_or(0, str::len));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let parts = place.split(['/', '?', '&', '=', '#', '\'']).skip(1).chain([user]);
    found.extend(parts.filter(|part| looks_random(part) && !part.contains("sha256:")));
    found.push(password);
}
