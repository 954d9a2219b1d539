//! Finds the credentials in structured values, for where no rendered Secret shows what they are.

use std::ops::Range;

use tierup_lang::Value;

use super::assignments::{self, Caution};
use super::names::{Name, is_credential, looks_random, may_name_credential};
use super::shapes;
use super::text::{DATA_FIELDS, SHORTEST, decoded, is_distinctive, range_in};
use crate::text::{descendants, leaves, text_of};

type Found<'a> = &'a mut dyn FnMut(&str);
type Visit<'a> = &'a mut dyn FnMut(&[&str], &str);

/// Reports whatever is a Secret's data, has a credential's name, or has a credential's shape.
pub fn find(value: &Value, found: Found) {
    walk(value, &mut Vec::new(), &mut |names, text| {
        if is_assigned(names, text) {
            found(text);
        }
        // A flag belongs to the line of the item after it.
        let flag = names.last().filter(|name| name.starts_with('-'));
        report_in_text(flag.map(|flag| format!("{flag} {text}")).as_deref().unwrap_or(text), found);
    });
    let parts = descendants(value);
    let keys = parts.iter().flat_map(|part| part.entries().map(|(key, _)| key));
    keys.flat_map(|key| in_key(key)).for_each(&mut *found);
    for secret in parts.iter().filter(|it| it["kind"].as_str() == Some("Secret")) {
        let data = DATA_FIELDS.iter().flat_map(|field| leaves(&secret[field]));
        for text in data.filter(|text| text.len() >= SHORTEST) {
            report_in_text(&decoded(&text).unwrap_or_default(), found);
            found(&text);
        }
    }
}

/// Whether the names that lead to `text` are a credential's.
pub fn is_assigned(names: &[&str], text: &str) -> bool {
    names.iter().rev().take(2).any(|name| may_name_credential(name))
        && is_credential(&parsed(names), text)
}

/// The credentials within a key: a token, or a password whose `:` lacks the space after it.
pub fn in_key(key: &str) -> impl Iterator<Item = &str> {
    let assigned = key.contains([':', '=']).then(|| assignments::find(key, Caution::Named));
    let assigned = assigned.into_iter().flatten().filter(|it| is_distinctive(it.as_bytes()));
    shapes::tokens(key).filter(|it| !is_camel_case(it)).chain(assigned)
}

/// Whether what has a token's letters is a name: its longest part is mostly in lower case, as in
/// `s3ForcePathStyleEnabled`, or starts with a word, as in `enableXID74Reg4ECCErrorRule`.
fn is_camel_case(text: &str) -> bool {
    let parts = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    let longest = parts.max_by_key(|part| part.len()).unwrap_or_default();
    let lower = longest.iter().filter(|byte| byte.is_ascii_lowercase()).count();
    lower * 3 >= longest.len() * 2 || longest.iter().take(6).all(u8::is_ascii_lowercase)
}

pub fn is_random_key(key: &str) -> bool {
    let is_variable = key.contains('_') && !key.contains(char::is_lowercase);
    looks_random(key) && !is_variable && !key.contains('.')
}

pub fn parsed(names: &[&str]) -> Vec<Name> {
    names.iter().map(|name| Name::new(name)).collect()
}

/// Visits each string, number and random key, with the names that lead to it.
pub fn walk<'a>(value: &'a Value, names: &mut Vec<&'a str>, visit: Visit) {
    text_of(value).inspect(|text| visit(names, text));
    if names.last().is_some_and(|name| name.ends_with('s')) {
        let keys = value.entries().map(|(key, _)| key);
        keys.filter(|key| is_random_key(key)).for_each(|key| visit(names, key));
    }
    for (name, inner) in named_children(value) {
        names.extend(name);
        walk(inner, names, visit);
        names.truncate(names.len() - name.iter().len());
    }
}

/// The items of a list or the values of a map, each with the name that it is assigned to.
pub fn named_children(value: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    // In a command, as `["--password", "x"]`, a flag names the next item.
    let items = value.items().iter().scan(None, |flag, item| {
        let own = item.as_str().filter(|text| text.starts_with('-') && !text.contains(['=', ' ']));
        Some((std::mem::replace(flag, own).filter(|_| own.is_none_or(looks_random)), item))
    });
    // In `{ name, value }`, as of a variable or a `set`, the name is the key.
    items.chain(value.entries().map(|(key, inner)| {
        let own = value["name"].as_str().filter(|_| ["value", "values"].contains(&&**key));
        (own.or(Some(key)), inner)
    }))
}

fn report_in_text(text: &str, found: Found) {
    let ranges = find_in_text(text, Caution::Named).into_iter();
    ranges.filter(|range| range.len() >= SHORTEST).for_each(|range| found(&text[range]));
}

/// Where `text` holds credentials, by their names or their shapes. The ranges may overlap.
pub(super) fn find_in_text(text: &str, caution: Caution) -> Vec<Range<usize>> {
    let pieces = assignments::find(text, caution).into_iter().chain(shapes::find(text));
    pieces.filter(|piece| !piece.is_empty()).map(|piece| range_in(text, piece)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found_in(yaml: &str) -> bool {
        let (value, mut hit) = (tierup_lang::yaml::read_documents(yaml).unwrap().remove(0), false);
        find(&value, &mut |text| hit |= text.trim() == "s3cr3t");
        hit
    }

    #[test]
    fn credentials_are_told_by_name_or_shape() {
        for yaml in [
            "adminPassword: s3cr3t",
            "aws: {secretAccessKey: s3cr3t}",
            "env: [{name: PGPASSWORD, value: s3cr3t}]",
            "passwords: {alice: s3cr3t}",
            "tokens: [s3cr3t]",
            "args: [--api-token=s3cr3t]",
            "url: postgres://app:s3cr3t@db/app",
            "url: https://example.test/hook?a=b&token=s3cr3t&c=d",
            "config: \"[db]\\nuser = app\\npassword = 's3cr3t'\"",
            "args: [--password, s3cr3t]",
            "apikey: s3cr3t",
            "script: db --password s3cr3t --verbose",
            r#"script: "curl -H 'X-Other: Bearer s3cr3t' x""#,
            r#"json: '{"user":"a","password":"s3cr3t","b":1}'"#,
            r#"json: '["--token", "s3cr3t"]'"#,
            "xml: <db><password>s3cr3t</password></db>",
            r#"config: "port 1\nrequirepass s3cr3t""#,
            r#"config: "passwords:\n  alice: s3cr3t""#,
            r#"config: "tokens:\n- s3cr3t""#,
            r#"config: "password: |\n  a: b\n  s3cr3t""#,
            r#"config: "- name: DB_PASSWORD\n  value: s3cr3t""#,
            r#"config: "args:\n- --password\n- s3cr3t""#,
            r#"config: "kind: Secret\ndata:\n  a: s3cr3t""#,
            "extra: [{kind: Secret, stringData: {a: s3cr3t}}]",
        ] {
            assert!(found_in(yaml), "{yaml}");
        }
    }

    #[test]
    fn a_key_that_holds_a_credential_is_told_from_a_name() {
        let token = "personal_a8Zk3Qw9Lm2Xv7Rt5Yb1Nc4H";
        for (key, credential) in [
            (token, Some(token)),
            ("password:Hunter2x9", Some("Hunter2x9")),
            ("DB_PASSWORD=Hunter2x9", Some("Hunter2x9")),
            ("s3ForcePathStyleEnabled", None),
            ("enableXID74Reg4ECCErrorRule", None),
            ("external-secrets:reader", None),
        ] {
            assert_eq!(in_key(key).next(), credential, "{key}");
        }
    }

    #[test]
    fn what_points_at_a_credential_is_none() {
        for yaml in [
            "existingSecret: s3cr3t",
            "tls: {secretName: s3cr3t}",
            "imagePullSecrets: [s3cr3t]",
            "secretKeyRef: {name: s3cr3t, key: s3cr3t}",
            "topologyKey: s3cr3t",
            "args: [--token-file=s3cr3t]",
            "args: [--token-file, s3cr3t]",
            r#"config: "password: ${s3cr3t}\nuser: s3cr3t""#,
            r#"config: "secret:\n  secretName: s3cr3t""#,
            r#"config: "password: |\n  x\nuser: s3cr3t""#,
            r#"config: "- name: TOKEN\n  value: x\n- name: USER\n  value: s3cr3t""#,
        ] {
            assert!(!found_in(yaml), "{yaml}");
        }
    }
}
