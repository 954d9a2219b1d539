//! What no API server at hand can show. `tests/cli/checks/server.rs` compares the rest with one.

use tierup_lang::{Api, Value, yaml};

use super::builtin::{Builtins, RULES};
use super::{Schema, check_object};

fn read(text: &str) -> Value {
    yaml::read_documents(text).unwrap().remove(0)
}

/// Each fault, with its outcomes without and with server-side apply.
fn faults(object: &str, schema: Option<&str>, kubernetes: &str) -> String {
    let object = read(object);
    let api = Api::new(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
    let crd = schema.map(|it| {
        read(&format!("spec: {{versions: [{{name: v1, schema: {{openAPIV3Schema: {it}}}}}]}}"))
    });
    let versions = crd.map(|crd| Schema::of_crd(&crd, &Value::clone)).unwrap_or_default();
    let faults = check_object(&object, &api, versions.get("v1"), kubernetes.parse().unwrap());
    let lines = faults
        .iter()
        .map(|it| format!("{} {} ({:?}, {:?})", it.path, it.problem, it.plain, it.applied));
    Vec::from_iter(lines).join("\n")
}

#[test]
fn every_rule_is_for_a_type_and_fields_that_exist() {
    let builtins = Builtins::of(34);
    for (name, rules) in &RULES.types {
        let fields = &builtins.named(name).unwrap_or_else(|| panic!("{name}")).properties;
        let required = rules["required"].items().iter().filter_map(Value::as_str);
        for field in rules["properties"].entries().map(|(key, _)| &**key).chain(required) {
            assert!(fields.contains_key(field), "{name} {field}");
        }
    }
}

#[test]
fn a_builtin_kind_goes_by_the_version_of_kubernetes() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 1}], trafficDistribution: PreferClose}}";
    let unknown = "spec.trafficDistribution is not a known field";
    assert_eq!(faults(service, None, "1.30"), "");
    assert_eq!(faults(service, None, "1.29"), format!("{unknown} (Dropped, Undecodable)"));
    // Outside the table, a field that it lacks may exist.
    assert_eq!(faults(service, None, "1.27"), format!("{unknown} (Dropped, Dropped)"));
    assert!(
        faults(&service.replace("trafficD", "d"), None, "1.99").ends_with("(Dropped, Dropped)")
    );

    let set = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {selector: {}, template: {spec: {}}}}";
    assert_eq!(faults(set, None, "1.33"), "");
    assert_eq!(
        faults(set, None, "1.34"),
        "spec.template.spec.containers is required (Invalid, Invalid)"
    );
}

#[test]
fn what_tierup_cannot_judge_is_no_fault() {
    for (schema, value) in [
        ("{type: integer}", "'ref+vault://a#/b'"),
        ("{type: string, enum: [a]}", "'ENC[AES256_GCM,data:x]'"),
        (r"{type: string, pattern: '^\p{L}+$'}", "é"),
        (r"{type: string, not: {pattern: '\p{L}'}}", "'1'"),
        ("{type: string, oneOf: [{format: hostname}, {format: mac}]}", "a"),
    ] {
        let object =
            format!("{{apiVersion: a.test/v1, kind: A, metadata: {{name: a}}, spec: {value}}}");
        let schema = format!("{{type: object, properties: {{spec: {schema}}}}}");
        assert_eq!(faults(&object, Some(&schema), "1.34"), "", "{schema}");
    }
}

#[test]
fn of_a_kind_with_no_schema_only_the_metadata_is_checked() {
    let object =
        "{apiVersion: a.test/v1, kind: A, metadata: {name: 'A:a', labels: {a: 1}}, spec: {any: 1}}";
    assert_eq!(
        faults(object, None, "1.34"),
        "metadata.labels.a must be a string, and is an integer (Undecodable, Undecodable)"
    );
}

#[test]
fn data_and_annotations_have_limits() {
    let config = |annotation: usize, data: usize| {
        let [annotation, data] = [annotation, data].map(|bytes| "x".repeat(bytes));
        let metadata = format!("{{name: a, annotations: {{a: {annotation}}}}}");
        faults(
            &format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}, data: {{a: {data}}}}}"
            ),
            None,
            "1.34",
        )
    };
    assert_eq!(config((256 << 10) - 1, 1 << 20), "");
    assert!(config(256 << 10, 1).starts_with("metadata.annotations is too large"));
    assert!(config(1, (1 << 20) + 1).starts_with("data is too large"));
}
