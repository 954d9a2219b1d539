//! The form of the table's rows, and what they say of objects as their projects write them.

use std::collections::BTreeSet;

use tierup_lang::{Api, Value, yaml};

use super::{KindRow, NamePattern, Resource, TABLE};

fn assert_sourced(sources: &[String], row: &str) {
    assert!(!sources.is_empty(), "{row} has no source");
    for source in sources {
        assert!(source.starts_with("https://") && !source.contains(' '), "{row}: {source}");
    }
}

fn names(resources: impl IntoIterator<Item = Resource>) -> String {
    let names = resources.into_iter().map(|resource| match resource {
        Resource::Object(name) => name.to_string(),
        other => panic!("{other:?} is no object"),
    });
    Vec::from_iter(BTreeSet::from_iter(names)).join(" ")
}

/// The names that some patterns of its rows give for an object named `one`.
fn expand(api: &str, rest: &str, patterns: fn(&KindRow) -> &[NamePattern]) -> String {
    let api: Api = api.parse().unwrap();
    let mut object: Value = yaml::read_documents("metadata: {name: one}").unwrap().remove(0);
    object.merge(&yaml::read_documents(&format!("{{{rest}}}")).unwrap().remove(0));
    names(TABLE.rows_for(&api, &object).flat_map(patterns).flat_map(|it| it.expand(&object)))
}

#[test]
fn every_kind_row_has_sources_and_says_something() {
    for row in &TABLE.kinds {
        let label = format!("{} {:?}", row.group, row.kinds);
        assert_sourced(&row.sources, &label);
        if row.group == "*" {
            // Without a condition it would put an end to guesses about every unknown kind.
            assert!(row.kinds.is_empty() && row.when.is_some(), "{label}");
        } else {
            assert!(row.group.contains('.') && !row.kinds.is_empty(), "{label}");
        }
        let said = row.makes.len() + row.expects.len() + row.roles.len();
        assert!(said > 0 || row.has_ready_condition, "{label}");
    }
}

#[test]
fn every_image_row_has_sources_and_images_that_no_other_row_matches() {
    for row in &TABLE.images {
        let label = row.images.join(" ");
        assert_sourced(&row.sources, &label);
        let serves = row.operates.len() + row.roles.len() + row.drivers.len();
        let said = serves + row.makes.len() + row.labels_nodes.len();
        assert!(!row.images.is_empty() && (said > 0) != row.is_chained_cni, "{label}");
        for image in &row.images {
            assert_eq!(TABLE.rows_of_image(image).count(), 1, "{image}");
        }
    }
}

#[test]
fn every_volume_row_has_sources_and_says_something() {
    for row in &TABLE.volumes {
        assert_sourced(&row.sources, &row.driver);
        assert!(!row.expects.is_empty(), "{}", row.driver);
    }
}

#[test]
fn every_command_row_has_sources_and_a_kind() {
    for row in &TABLE.commands {
        assert_sourced(&row.sources, &row.after);
        assert!(!row.after.is_empty() && ["Secret", "ConfigMap"].contains(&&*row.kind));
    }
}

#[test]
fn an_object_makes_what_its_fields_ask_for() {
    let cnpg = "postgresql.cnpg.io/v1/Cluster";
    let mariadb = "k8s.mariadb.com/v1alpha1/MariaDB";
    let crunchy = "postgres-operator.crunchydata.com/v1beta1/PostgresCluster";
    let gateway = "gateway.networking.k8s.io/v1/Gateway";
    let vault = "secrets.hashicorp.com/v1beta1/VaultStaticSecret";
    let bundle = "trust.cert-manager.io/v1alpha1/Bundle";
    let ceph = "ceph.rook.io/v1/CephCluster";
    let collector = "opentelemetry.io/v1beta1/OpenTelemetryCollector";
    for (api, rest, expected) in [
        (
            cnpg,
            "spec: {instances: 3}",
            "Secret/one-app Secret/one-ca Service/one-r Service/one-ro Service/one-rw",
        ),
        (
            cnpg,
            "spec: {enableSuperuserAccess: true, bootstrap: {initdb: {secret: {name: one-app}}},
                certificates: {serverCASecret: one-ca, clientCASecret: one-ca},
                managed: {services: {disabledDefaultServices: [ro]}}}",
            "Secret/one-superuser Service/one-r Service/one-rw",
        ),
        (crunchy, "spec: {}", "Secret/one-pguser-one Service/one-primary Service/one-replicas"),
        (
            crunchy,
            "spec: {users: [{name: a, databases: [c]}, {name: b}]}",
            "Secret/one-pguser-a Secret/one-pguser-b Service/one-primary Service/one-replicas",
        ),
        (mariadb, "spec: {}", "Secret/one-root Service/one"),
        (
            mariadb,
            "spec: {rootPasswordSecretKeyRef: {name: a, key: password},
                passwordSecretKeyRef: {name: b, key: password, generate: true}}",
            "Secret/b Service/one",
        ),
        (
            "mongodbcommunity.mongodb.com/v1/MongoDBCommunity",
            "spec: {users: [{name: a, db: admin, passwordSecretRef: {name: b}}]}",
            "Secret/one-admin-a Service/one-svc",
        ),
        (
            "kafka.strimzi.io/v1/Kafka",
            "spec: {clusterCa: {generateCertificateAuthority: false}}",
            "Service/one-kafka-bootstrap Service/one-kafka-brokers",
        ),
        ("kafka.strimzi.io/v1/KafkaUser", "spec: {authentication: {type: tls}}", "Secret/one"),
        ("kafka.strimzi.io/v1/KafkaUser", "spec: {authentication: {type: tls-external}}", ""),
        (
            gateway,
            "metadata: {annotations: {cert-manager.io/cluster-issuer: a}},
                spec: {listeners: [{name: http}, {tls: {certificateRefs: [{name: b}, {name: c}]}}]}",
            "Secret/b Secret/c",
        ),
        (gateway, "spec: {listeners: [{tls: {certificateRefs: [{name: b}]}}]}", ""),
        (bundle, "spec: {target: {configMap: {key: ca.crt}}}", "ConfigMap/*/one"),
        (bundle, "spec: {target: {secret: {key: a}, namespaceSelector: {matchLabels: {b: c}}}}", "Secret/*/one"),
        ("external-secrets.io/v1/ClusterExternalSecret", "spec: {}", "Secret/*/one"),
        (
            "acid.zalan.do/v1/postgresql",
            "spec: {users: {a: [createdb]}}",
            "Secret/a.one.credentials.postgresql.acid.zalan.do \
             Secret/postgres.one.credentials.postgresql.acid.zalan.do Service/one Service/one-repl",
        ),
        (
            "external-secrets.io/v1/ClusterExternalSecret",
            "spec: {namespaces: [a, b], externalSecretName: c, externalSecretSpec: {}}",
            "Secret/a/c Secret/b/c",
        ),
        (
            "external-secrets.io/v1/ExternalSecret",
            "spec: {target: {name: a, manifest: {apiVersion: v1, kind: ConfigMap}}}",
            "",
        ),
        (vault, "spec: {destination: {name: a, create: true}}", "Secret/a"),
        (vault, "spec: {destination: {name: a}}", ""),
        (
            "secrets.doppler.com/v1alpha1/DopplerSecret",
            "spec: {tokenSecret: {name: a}, managedSecret: {name: b, namespace: c}}",
            "Secret/c/b",
        ),
        (
            "secrets.infisical.com/v1alpha1/InfisicalSecret",
            "spec: {managedKubeSecretReferences: [{secretName: a, secretNamespace: b}]}",
            "Secret/b/a",
        ),
        (
            ceph,
            "spec: {}",
            "Secret/rook-csi-cephfs-node Secret/rook-csi-cephfs-provisioner \
             Secret/rook-csi-rbd-node Secret/rook-csi-rbd-provisioner",
        ),
        (ceph, "spec: {external: {enable: true}}", ""),
        (collector, "spec: {}", "Service/one-collector"),
        (collector, "spec: {mode: sidecar}", ""),
        ("example.test/v1/Claim", "spec: {writeConnectionSecretToRef: {name: a}}", "Secret/a"),
        (
            "example.test/v1/Managed",
            "spec: {writeConnectionSecretToRef: {name: a, namespace: b}}",
            "Secret/b/a",
        ),
    ] {
        assert_eq!(expand(api, rest, |row| &row.makes), expected, "{api} {rest}");
    }
}

#[test]
fn an_object_expects_the_issuer_store_login_or_class_that_it_names() {
    let vault = "secrets.hashicorp.com/v1beta1/VaultStaticSecret";
    let everywhere = "external-secrets.io/v1/ClusterExternalSecret";
    let pool = "karpenter.sh/v1/NodePool";
    for (api, rest, expected) in [
        (
            "gateway.networking.k8s.io/v1/Gateway",
            "metadata: {annotations: {cert-manager.io/issuer: a, cert-manager.io/issuer-kind: Vault}}",
            "Vault/a",
        ),
        (vault, "spec: {vaultAuthRef: a/b}", "VaultAuth/a/b"),
        (vault, "spec: {}", ""),
        (
            everywhere,
            "spec: {externalSecretSpec: {secretStoreRef: {name: a, kind: ClusterSecretStore}}}",
            "ClusterSecretStore/a",
        ),
        (everywhere, "spec: {externalSecretSpec: {secretStoreRef: {name: a}}}", ""),
        (
            pool,
            "spec: {template: {spec: {nodeClassRef: {kind: EC2NodeClass, name: a}}}}",
            "EC2NodeClass/a",
        ),
        (pool, "spec: {template: {spec: {nodeClassRef: {kind: NodeClass, name: default}}}}", ""),
    ] {
        assert_eq!(expand(api, rest, |row| &row.expects), expected, "{api} {rest}");
    }
}

#[test]
fn a_command_makes_only_what_it_creates() {
    let (webhook, cilium) = ("ingress-nginx/kube-webhook-certgen:v1", "cilium/certgen:v0");
    for (image, command, expected) in [
        (webhook, "create --host=a --secret-name=b", "Secret/b"),
        (webhook, "patch --webhook-name=create-a --secret-name=b", ""),
        (
            cilium,
            "--ca-generate=true --ca-secret-name=a certs:\n- name: b\n  hosts:\n  - x\n- name: c\n",
            "Secret/a Secret/b Secret/c",
        ),
        (cilium, "--ca-generate=false --ca-secret-name=a", ""),
        (
            "kubectl",
            "kubectl create secret tls a --cert=x\nkubectl create configmap 'b' --from-file=x",
            "ConfigMap/b Secret/a",
        ),
    ] {
        assert_eq!(names(TABLE.made_by(image, command)), expected, "{command}");
    }
}

#[test]
fn an_image_of_a_like_name_is_not_taken_for_a_known_one() {
    for image in [
        "flannel-io/flannel-cni-plugin",
        "cloudnative-pg/postgresql",
        "metallb/speaker",
        "hashicorp/vault-secrets-operator-csi",
        "ricoberger/vault-secrets-operator",
        "spotahome/redis-operator",
        "prometheus-operator/admission-webhook",
        "ceph/ceph",
    ] {
        assert_eq!(TABLE.rows_of_image(image).count(), 0, "{image}");
    }
}
