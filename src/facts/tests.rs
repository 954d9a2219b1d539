//! What is read from single objects, and the table of operators.

use tierup_lang::{Value, yaml};

use super::operators::TABLE;
use super::{Facts, Hashed, Resource};
use crate::kube::Origin;

fn facts(text: &str) -> Facts {
    let mut facts = Facts::default();
    for object in yaml::read_documents(text).unwrap() {
        facts.add(&object, &object, &"chart/templates/a.yaml".into(), Origin::Template).unwrap();
    }
    facts
}

fn object(api: &str, rest: &str) -> String {
    let (api_version, kind) = api.rsplit_once('/').unwrap();
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: one}}, {rest}}}")
}

fn name(resource: &Resource) -> String {
    match resource {
        Resource::Object(name) => name.to_string(),
        other => serde_json::json!(other).to_string().replace(['{', '}', '"'], ""),
    }
}

/// What the object requires, and after `>` what it makes.
fn readiness(api: &str, rest: &str) -> String {
    let Some(readiness) = facts(&object(api, rest)).objects.remove(0).readiness else {
        return String::new();
    };
    let requires = readiness.requires.iter().map(|it| name(&it.resource));
    let makes = readiness.makes.iter().map(|(made, _)| format!(">{}", name(made)));
    Vec::from_iter(requires.chain(makes)).join(" ")
}

#[test]
fn a_pod_requires_what_is_not_optional() {
    let on_host = "hostNetwork: true, tolerations: [{operator: Exists}]";
    for (spec, expected) in [
        ("serviceAccountName: default", ""),
        ("serviceAccountName: a, imagePullSecrets: [{name: b}]", "Secret/b ServiceAccount/a"),
        (
            "volumes: [{secret: {secretName: a}}, {secret: {secretName: b, optional: true}}]",
            "Secret/a",
        ),
        (
            "volumes: [{projected: {sources: [{secret: {name: a}}, {configMap: {name: b}}, {configMap: {name: kube-root-ca.crt}}]}}]",
            "ConfigMap/b Secret/a",
        ),
        (
            "initContainers: [{envFrom: [{secretRef: {name: a}}], env: [{name: secret, valueFrom: {configMapKeyRef: {name: b, key: c}}}]}]",
            "ConfigMap/b Secret/a",
        ),
        (
            "volumes: [{name: secret, emptyDir: {}}, {persistentVolumeClaim: {claimName: a}}]",
            "PersistentVolumeClaim/a",
        ),
        (
            "volumes: [{csi: {driver: a.test, nodePublishSecretRef: {name: b}}}]",
            "Secret/b Driver:a.test",
        ),
        ("volumes: [{ephemeral: {volumeClaimTemplate: {spec: {}}}}]", "Role:default-storage"),
        (
            "volumes: [{ephemeral: {volumeClaimTemplate: {spec: {storageClassName: a}}}}]",
            "StorageClass/a Volumes:a",
        ),
        (
            "volumes: [{csi: {driver: secrets-store.csi.k8s.io, volumeAttributes: {secretProviderClass: a}}}]",
            "SecretProviderClass/a Driver:secrets-store.csi.k8s.io",
        ),
        (
            "volumes: [{csi: {driver: csi.cert-manager.io, volumeAttributes: {csi.cert-manager.io/issuer-name: a}}}]",
            "Issuer/a Driver:csi.cert-manager.io",
        ),
        (
            "containers: [{command: [sh, -c, 'kubectl create secret generic \"a\" --from-literal=b=c']}]",
            ">Secret/a",
        ),
    ] {
        assert_eq!(
            readiness("v1/Pod", &format!("spec: {{{on_host}, {spec}}}")),
            expected,
            "{spec}"
        );
    }
    assert_eq!(readiness("v1/Pod", "spec: {hostNetwork: true}"), "Role:network");
}

#[test]
fn other_objects_require_and_make_what_their_kind_says() {
    for (api, rest, expected) in [
        ("v1/PersistentVolumeClaim", "spec: {}", "Consumer:one Role:default-storage"),
        ("v1/PersistentVolumeClaim", "spec: {storageClassName: ''}", "Volumes:"),
        (
            "v1/PersistentVolumeClaim",
            "spec: {storageClassName: a, dataSource: {kind: PersistentVolumeClaim, name: b}}",
            "PersistentVolumeClaim/b StorageClass/a Consumer:one Volumes:a",
        ),
        ("v1/PersistentVolume", "spec: {storageClassName: a}", ">Volumes:a"),
        ("v1/ServiceAccount", "imagePullSecrets: [{name: a}], secrets: [{name: b}]", "Secret/a"),
        (
            "storage.k8s.io/v1/StorageClass",
            "parameters: {csi.storage.k8s.io/provisioner-secret-name: a, csi.storage.k8s.io/provisioner-secret-namespace: b}",
            "Secret/b/a",
        ),
        (
            "cert-manager.io/v1/Issuer",
            "spec: {acme: {solvers: [{http01: {ingress: {ingressClassName: a}}}]}}",
            "IngressClass/a Operator:cert-manager.io",
        ),
        (
            "example.test/v1/Login",
            "spec: {serviceAccountRef: {name: a}, data: [{storeRef: {kind: SecretStore, name: b}}]}",
            "SecretStore/b ServiceAccount/a Operator:example.test",
        ),
        ("operator.tigera.io/v1/Installation", "", "Operator:operator.tigera.io >Role:network"),
        (
            "v1/PersistentVolumeClaim",
            "spec: {storageClassName: a, volumeName: b}",
            "PersistentVolume/b",
        ),
        ("v1/Service", "spec: {type: LoadBalancer}", "Role:load-balancer"),
        ("v1/Service", "spec: {type: LoadBalancer, externalIPs: [192.0.2.1]}", ""),
        ("storage.k8s.io/v1/StorageClass", "provisioner: a.test", "Driver:a.test"),
        (
            "cert-manager.io/v1/Certificate",
            "spec: {secretName: a, issuerRef: {name: b}}",
            "Issuer/b Operator:cert-manager.io >Secret/a",
        ),
        (
            "external-secrets.io/v1/ExternalSecret",
            "spec: {secretStoreRef: {kind: ClusterSecretStore, name: a}}",
            "ClusterSecretStore/a Operator:external-secrets.io >Secret/one",
        ),
        (
            "external-secrets.io/v1/ExternalSecret",
            "spec: {target: {creationPolicy: Merge}}",
            "Operator:external-secrets.io",
        ),
        (
            "external-secrets.io/v1/ClusterSecretStore",
            "spec: {auth: {tokenSecretRef: {name: a, namespace: b}}}",
            "Secret/b/a Operator:external-secrets.io",
        ),
        (
            "example.test/v1/Store",
            "spec: {storage: {size: 1Gi}}",
            "Operator:example.test Role:default-storage",
        ),
        (
            "example.test/v1/Store",
            "spec: {storage: {size: 1Gi, storageClass: a}}",
            "StorageClass/a Operator:example.test",
        ),
    ] {
        assert_eq!(readiness(api, rest), expected, "{api} {rest}");
    }
}

#[test]
fn a_host_is_read_from_a_url_a_full_name_or_a_field_for_one() {
    for (key, text, expected) in [
        ("a", "postgres://user:p@ss@db:5432/x", Some(("db", None))),
        ("a", "url = \"http://db.shop/\"", Some(("db", Some("shop")))),
        ("a", "try db-0.db.shop.svc.cluster.local:80 first", Some(("db", Some("shop")))),
        ("DB_HOST", "db", Some(("db", None))),
        ("a", "--redis-addr=db:6379", Some(("db", None))),
        ("a", "--database=db:5432", Some(("db", None))),
        ("a", "user:p@tcp(db:3306)/x", Some(("db", None))),
        ("a", "db-0.db.shop:9092,db-1.db.shop:9092", Some(("db", Some("shop")))),
        ("a", "http://db.$(NAMESPACE).svc:$(PORT)", Some(("db", None))),
        ("a", "host=db port=5432", Some(("db", None))),
        ("a", "store:\n  host: db\n", Some(("db", None))),
        ("a", "{\"host\": \"db\"}", Some(("db", None))),
        ("a", "pg_isready -h db", Some(("db", None))),
        ("args", "until nc -z db 5432; do sleep 1; done", Some(("db", None))),
        ("a", "db", None),
        ("a", "db:16", None),
        ("image", "db:2022", None),
        ("a", "https://docs.example.test/", None),
        ("a", "postgres://user:pass word@db", None),
        ("a", "naïve.svc é://é", None),
    ] {
        let data = serde_json::json!({ key: text });
        let hosts = facts(&object("v1/ConfigMap", &format!("data: {data}"))).activity.hosts;
        let mut found =
            Vec::from_iter(hosts.iter().map(|(host, _)| (host.service, host.namespace)));
        found.dedup();
        let expected =
            expected.map(|(service, namespace)| (Hashed::of(service), namespace.map(Hashed::of)));
        assert_eq!(found, Vec::from_iter(expected), "{text}");
    }
}

#[test]
fn facts_hold_no_host_of_a_secret() {
    // `redis://hidden`
    let facts = facts(&object("v1/Secret", "data: {url: cmVkaXM6Ly9oaWRkZW4=}"));
    assert_eq!(facts.activity.hosts.first().unwrap().0.service, Hashed::of("hidden"));
    assert!(!serde_json::json!(facts).to_string().contains("hidden"));
}

#[test]
fn an_image_is_known_under_any_registry_tag_or_mirror() {
    let is_network = |image| {
        TABLE.rows_of_image(image).any(|row| row.roles.contains(&tierup_lang::Role::Network))
    };
    for image in [
        "cilium",
        "host.test:5000/cilium/cilium:v1@sha256:0",
        "host.test/mirrored-cilium-cilium:v1",
    ] {
        assert!(is_network(image), "{image}");
    }
    for image in ["host.test/cilium/tetragon:v1", "host.test/notcilium", "cilium:5000/app"] {
        assert!(!is_network(image), "{image}");
    }
}

#[test]
fn every_name_in_the_table_can_be_expanded() {
    let of_kinds = TABLE.kinds.iter().flat_map(|row| row.makes.iter().chain(&row.expects));
    for pattern in of_kinds.chain(TABLE.volumes.iter().flat_map(|row| &row.expects)) {
        let mut object = Value::map::<&str>([]);
        for path in pattern.0.split('{').skip(1).filter_map(|part| part.split(['|', '}']).next()) {
            let keys = match path.strip_prefix("metadata.annotations.") {
                Some(key) => vec!["metadata", "annotations", key],
                None => path.split('.').collect(),
            };
            object.merge(
                &keys.into_iter().rfold("Text".into(), |inner, key| Value::map([(key, inner)])),
            );
        }
        assert_eq!(pattern.expand(&object).len(), 1, "{}", pattern.0);
    }
}
