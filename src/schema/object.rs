//! All that is checked of one object.

use tierup_lang::{Api, KubeVersion, Value};

use super::builtin::{Builtins, name_rules};
use super::decode::Decoder;
use super::fault::{Fault, Log, Outcome, Problem};
use super::format::{Format, is_unresolved};
use super::model::{Rule, Schema, Type};
use super::validate::Validator;

const MOST_ANNOTATION_BYTES: usize = 256 << 10;
const MOST_DATA_BYTES: usize = 1 << 20;

/// `custom` is the schema of its CRD. Of a kind with no known schema, only the metadata is checked.
pub fn check_object(
    object: &Value,
    api: &Api,
    custom: Option<&Schema>,
    kubernetes: KubeVersion,
) -> Vec<Fault> {
    let (builtins, mut log) = (&*Builtins::of(kubernetes.minor), Log::default());
    let builtin = builtins.kind(api).filter(|_| custom.is_none());
    let unknown = Schema {
        kind: Some(Type::Object),
        rules: vec![Rule::Resource, Rule::KeepsUnknownFields],
        ..Schema::default()
    };
    let (schema, is_builtin) = (custom.or(builtin).unwrap_or(&unknown), builtin.is_some());

    let decoded = Decoder { builtins, is_builtin, is_lax: false }.decode(object, schema, &mut log);
    let validator = Validator { builtins, is_builtin };
    validator.validate(&decoded, schema, &mut log);

    let rules = match (custom, builtin) {
        (Some(_), _) => vec![Rule::Format(Format::DnsSubdomain)],
        (_, Some(_)) => name_rules(&api.kind),
        _ => Vec::new(),
    };
    let name = &decoded["metadata"]["name"];
    for rule in rules.iter().filter(|_| !is_unresolved(name) && name.as_str() != Some("")) {
        log.at("metadata", |log| {
            log.at("name", |log| Validator { is_builtin: true, ..validator }.check(rule, name, log))
        });
    }
    check_sizes(&decoded, api, &mut log);
    // A null that was dropped is missing, and one broken rule is enough to tell of a value.
    let mut faults = log.faults;
    let missing = Vec::from_iter(
        faults.iter().filter(|it| it.problem == Problem::Missing).map(|it| it.path.clone()),
    );
    faults.retain(|it| it.plain != Outcome::Accepted || !missing.contains(&it.path));
    faults.dedup_by(|next, first| {
        (&next.path, next.plain, next.applied) == (&first.path, first.plain, first.applied)
            && !next.problem.is_about_label()
    });
    faults
}

fn check_sizes(object: &Value, api: &Api, log: &mut Log) {
    let length = |value: &Value| value.as_str().map_or(0, str::len);
    let bytes =
        |field: &str| object[field].entries().map(|(_, value)| length(value)).sum::<usize>();
    // At least this many, whatever the padding and the line breaks.
    let decoded = |field: &str| bytes(field) * 73 / 100;
    let data = match (api.group.as_str(), api.kind.as_str()) {
        ("", "ConfigMap") => bytes("data") + decoded("binaryData"),
        ("", "Secret") => decoded("data").max(bytes("stringData")),
        _ => 0,
    };
    if data > MOST_DATA_BYTES {
        log.at("data", |log| log.invalid(Problem::TooLarge(MOST_DATA_BYTES)));
    }
    let annotations = object["metadata"]["annotations"].entries();
    if annotations.map(|(key, value)| key.len() + length(value)).sum::<usize>()
        > MOST_ANNOTATION_BYTES
    {
        log.at("metadata", |log| {
            log.at("annotations", |log| log.invalid(Problem::TooLarge(MOST_ANNOTATION_BYTES)))
        });
    }
}
