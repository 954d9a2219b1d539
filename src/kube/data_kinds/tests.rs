use tierup_lang::yaml;

use super::Data::*;
use super::table::Condition;
use super::*;

/// `api` is `group/Kind`, and `fields` the rest of the object as a YAML flow mapping's entries.
fn judge(api: &str, fields: &str) -> Option<Data> {
    let (group, kind) = api.split_once('/').unwrap();
    Data::of(group, kind, &yaml::read_documents(&format!("{{ {fields} }}")).unwrap()[0])
}

fn judge_spec(api: &str, spec: &str) -> Option<Data> {
    judge(api, &format!("spec: {{ {spec} }}"))
}

#[test]
fn built_in_kinds_are_judged_by_kind_alone() {
    let claims = "volumeClaimTemplates: [{spec: {storageClassName: fast}}]";
    let policy = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}";
    for (api, spec, expected) in [
        ("apiextensions.k8s.io/CustomResourceDefinition", "", Some(CustomObjects)),
        ("/Namespace", "", Some(NamespaceContents)),
        ("/PersistentVolume", "", Some(Volume)),
        ("/PersistentVolumeClaim", "", Some(Volume)),
        ("apps/StatefulSet", &format!("{claims}, {policy}"), Some(Claims)),
        ("apps/StatefulSet", claims, None),
        ("apps/StatefulSet", policy, None),
        ("/LimitRange", "max: {storage: 1Gi}", None),
    ] {
        assert_eq!(judge_spec(api, spec), expected, "{api} {spec}");
    }
}

#[test]
fn known_kinds_need_no_storage_fields() {
    for (api, expected) in [
        ("postgresql.cnpg.io/Cluster", Store),
        ("acid.zalan.do/postgresql", Store),
        ("pg.percona.com/PerconaPGCluster", Store),
        ("pgv2.percona.com/PerconaPGCluster", Store),
        ("kubedb.com/Postgres", Store),
        ("rabbitmq.com/RabbitmqCluster", Store),
        ("ceph.rook.io/CephCluster", Store),
        ("snapshot.storage.k8s.io/VolumeSnapshot", Volume),
        ("objectbucket.io/ObjectBucketClaim", CloudResource),
        ("cognitoidentityprovider.services.k8s.aws/UserPool", CloudResource),
        ("cluster.x-k8s.io/Cluster", CloudResource),
        ("helm.toolkit.fluxcd.io/HelmRelease", DeployedObjects),
        ("apiextensions.crossplane.io/CompositeResourceDefinition", CustomObjects),
    ] {
        assert_eq!(judge_spec(api, ""), Some(expected), "{api}");
    }
}

/// Each case has the fields with which the data goes, then those with which it stays.
#[test]
fn conditions_follow_the_operator() {
    let annotated = |annotation| format!("metadata: {{annotations: {{{annotation}}}}}");
    let finalizer = "metadata: {finalizers: [a, resources-finalizer.argocd.argoproj.io]}";
    let preserve = "syncPolicy: {preserveResourcesOnDeletion: true}";
    let flux = "kustomize.toolkit.fluxcd.io/Kustomization";
    for (api, data, goes, stays) in [
        ("postgresql.cnpg.io/Database", Store, "spec: {databaseReclaimPolicy: delete}", "spec: {}"),
        ("k8s.mariadb.com/Database", Store, "spec: {}", "spec: {cleanupPolicy: Skip}"),
        ("rabbitmq.com/Queue", Store, "spec: {}", "spec: {deletionPolicy: retain}"),
        ("jetstream.nats.io/Stream", Store, "spec: {}", "spec: {preventDelete: true}"),
        (
            "kafka.strimzi.io/KafkaTopic",
            Store,
            &*annotated("strimzi.io/managed: 'true'"),
            &*annotated("strimzi.io/managed: 'false'"),
        ),
        (
            "kubevirt.io/VirtualMachine",
            Volume,
            "spec: {dataVolumeTemplates: [{}]}",
            "spec: {dataVolumeTemplates: []}",
        ),
        (
            "rds.services.k8s.aws/DBInstance",
            CloudResource,
            "spec: {}",
            &(annotated("services.k8s.aws/deletion-policy: retain") + ", spec: {storage: 9Gi}"),
        ),
        (
            "sql.cnrm.cloud.google.com/SQLInstance",
            CloudResource,
            "spec: {}",
            &annotated("cnrm.cloud.google.com/deletion-policy: abandon"),
        ),
        (
            "resources.azure.com/ResourceGroup",
            CloudResource,
            &annotated("serviceoperator.azure.com/reconcile-policy: manage"),
            &annotated("serviceoperator.azure.com/reconcile-policy: detach-on-delete"),
        ),
        (
            "infra.contrib.fluxcd.io/Terraform",
            CloudResource,
            "spec: {destroyResourcesOnDeletion: true}",
            "spec: {destroyResourcesOnDeletion: false}",
        ),
        ("example.org/Postgres", CloudResource, "spec: {compositionRef: {name: a}}", "spec: {}"),
        ("argoproj.io/Application", DeployedObjects, finalizer, "spec: {values: {storage: 1Gi}}"),
        (
            "argoproj.io/Application",
            DeployedObjects,
            "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io/background]}",
            "metadata: {finalizers: [post-delete-finalizer.argocd.argoproj.io]}",
        ),
        (
            "argoproj.io/ApplicationSet",
            DeployedObjects,
            "spec: {}",
            &format!("spec: {{{preserve}}}"),
        ),
        (
            "argoproj.io/ApplicationSet",
            DeployedObjects,
            &format!("spec: {{{preserve}, template: {{{finalizer}}}}}"),
            &format!("spec: {{{preserve}, template: {{}}}}"),
        ),
        (flux, DeployedObjects, "spec: {prune: true}", "spec: {prune: false}"),
        (
            flux,
            DeployedObjects,
            "spec: {prune: false, deletionPolicy: Delete}",
            "spec: {prune: true, deletionPolicy: Orphan}",
        ),
    ] {
        assert_eq!(judge(api, goes), Some(data), "{api} {goes}");
        assert_eq!(judge(api, stays), None, "{api} {stays}");
    }
}

#[test]
fn management_policies_overrule_the_deletion_policy() {
    for (policies, is_deleted) in [
        ("", true),
        ("deletionPolicy: Orphan", false),
        ("managementPolicies: ['*']", true),
        ("managementPolicies: ['*'], deletionPolicy: Orphan", false),
        ("managementPolicies: [Observe, Delete], deletionPolicy: Orphan", true),
        ("managementPolicies: [Observe, Create], deletionPolicy: Delete", false),
    ] {
        let spec = format!("forProvider: {{allocatedStorage: 20}}, {policies}");
        let found = judge_spec("rds.aws.upbound.io/Instance", &spec);
        assert_eq!(found, is_deleted.then_some(CloudResource), "{policies}");
    }
}

#[test]
fn any_custom_object_may_ask_for_storage() {
    for spec in [
        "volumeClaimTemplates: [{metadata: {name: data}}]",
        "storage: {volumeClaimTemplate: {spec: {}}}",
        "pools: [{nodes: [{dataVolumeClaimSpec: {volumeMode: Block}}]}]",
        "data: {accessModes: [ReadWriteOnce]}",
        "data: {resources: {requests: {storage: 1Gi}}}",
        "requests: {storage: 1073741824}",
        "storageClassName: fast",
        "postgres_storage_class: fast",
        "storageClassRef: {name: fast}",
        "storage: {class: fast}",
        "storage: 10Gi",
        "storage: {size: 8Gi}",
        "storage: {data: {capacity: 1.5Ti}}",
        "persistence: {enabled: true}",
        "persistence: {existingClaim: '', size: 8Gi}",
        "persistence: {existingClaim: data, logs: {size: 1Gi}}",
        "volumes: [{type: ephemeral}, {size: 500M}]",
        "disk: {sizeGb: 100}",
        "disk: 80 GiB",
        "storageSize: 5Gi",
        "storage_size: '5'",
        "parameters: {storageGB: 20}",
        "allocatedStorage: 20",
        "dataDiskSizeGb: 100",
        "pvcSize: 1G",
        "enabled: false, storage: {size: 1Gi}",
    ] {
        assert_eq!(judge_spec("example.com/Thing", spec), Some(RequestedStorage), "{spec}");
    }
}

#[test]
fn scratch_space_and_mentions_ask_for_none() {
    for spec in [
        "",
        "size: 3, cache: {size: 1Gi}",
        "resources: {requests: {memory: 1Gi, ephemeral-storage: 1Gi}}",
        "volumes: [{emptyDir: {sizeLimit: 1Gi}}]",
        "volumes: [{ephemeral: {volumeClaimTemplate: {spec: {storageClassName: fast}}}}]",
        "volumes: [{csi: {volumeAttributes: {size: 1Gi}}}]",
        "volumes: [{persistentVolumeClaim: {claimName: data}}], volumeMounts: [{name: data}]",
        "persistence: {enabled: true, existingClaim: data, size: 8Gi, accessModes: [a]}",
        "persistence: {enabled: false, size: 8Gi, storageClass: fast}",
        "storage: {type: ephemeral, size: 1Gi}",
        "storage: {}, volumeClaimTemplates: [], volumeClaimTemplate: {}, storageClassName: ''",
        "storage: memory, storageSize: 0Gi",
        "storage: {batchSize: 100, s3: {storageClass: GLACIER}}",
        "diskThreshold: 80%, volumeTimeout: 5m, volumesPerServer: 4",
        "resourceClaimTemplates: [{name: gpu}], resourceClaimTemplateName: gpu",
        "nodeSelector: {storage: 1Ti}, podLabels: {storageClass: fast}",
        "hard: {requests.storage: 1Ti}, limits: {storage: 1Ti}",
    ] {
        assert_eq!(judge_spec("example.com/Thing", spec), None, "{spec}");
    }
}

#[test]
fn configuration_is_quiet() {
    let claim = "spec: {storageClassName: fast, resources: {requests: {storage: 1Gi}}}";
    for (api, spec) in [
        ("monitoring.coreos.com/ServiceMonitor", "selector: {matchLabels: {storage: 1Gi}}"),
        ("monitoring.coreos.com/PodMonitor", "podMetricsEndpoints: [{port: storage}]"),
        ("monitoring.coreos.com/PrometheusRule", "groups: [{rules: [{labels: {disk: 1Gi}}]}]"),
        ("cert-manager.io/Certificate", "privateKey: {size: 4096}"),
        ("cert-manager.io/ClusterIssuer", "acme: {solvers: [{http01: {ingress: {class: a}}}]}"),
        ("external-secrets.io/ExternalSecret", "data: [{remoteRef: {key: storage}}]"),
        ("gateway.networking.k8s.io/HTTPRoute", "rules: [{sessionPersistence: {type: Cookie}}]"),
        ("gateway.networking.k8s.io/Gateway", "gatewayClassName: a"),
        ("kyverno.io/ClusterPolicy", &format!("rules: [{{validate: {{pattern: {{{claim}}}}}}}]")),
        ("constraints.gatekeeper.sh/K8sStorageClass2", "parameters: {storageClass: fast}"),
        ("kueue.x-k8s.io/ClusterQueue", "resources: [{storage: 1Ti}]"),
        ("karpenter.k8s.aws/EC2NodeClass", "blockDeviceMappings: [{ebs: {volumeSize: 20Gi}}]"),
        ("argoproj.io/WorkflowTemplate", &format!("volumeClaimTemplates: [{{{claim}}}]")),
        ("apiextensions.crossplane.io/Composition", &format!("resources: [{{{claim}}}]")),
        ("aws.upbound.io/ProviderConfig", "credentials: {source: IRSA}"),
        ("iam.aws.upbound.io/User", "forProvider: {}"),
        ("iam.services.k8s.aws/Role", ""),
        ("services.k8s.aws/FieldExport", ""),
        ("iam.cnrm.cloud.google.com/IAMPolicyMember", ""),
        ("core.cnrm.cloud.google.com/ConfigConnectorContext", ""),
        ("approuting.kubernetes.azure.com/NginxIngressController", ""),
        ("kubedb.com/PgBouncer", ""),
        ("kafka.strimzi.io/KafkaUser", ""),
        ("postgresql.cnpg.io/Pooler", ""),
        ("postgresql.cnpg.io/ScheduledBackup", "backupOwnerReference: self"),
        ("snapshot.storage.k8s.io/VolumeSnapshotClass", ""),
    ] {
        assert_eq!(judge_spec(api, spec), None, "{api}");
    }
}

fn is_well_formed(condition: &Condition) -> bool {
    let is_path = |path: &str| {
        (path.starts_with("spec.") || path.starts_with("metadata."))
            && path.split('.').all(|name| !name.is_empty() && name.chars().all(char::is_alphabetic))
    };
    match condition {
        Condition::Set(path) | Condition::Enabled(path) => is_path(path),
        Condition::Is(path, texts) => is_path(path) && !texts.is_empty(),
        Condition::Annotation(name, texts) => name.contains('/') && !texts.is_empty(),
        Condition::Annotated(name) => name.contains('/'),
        Condition::Not(condition) => is_well_formed(condition),
        Condition::Any(parts) | Condition::All(parts) => {
            parts.len() > 1 && parts.iter().all(is_well_formed)
        }
    }
}

#[test]
fn every_row_is_well_formed_and_has_a_source() {
    let is_pattern = |text: &str, allowed: fn(char) -> bool| {
        !text.is_empty() && text.replacen('*', "", 1).chars().all(allowed)
    };
    for (index, row) in TABLE.rows.iter().enumerate() {
        let name = format!("{}/{:?}", row.group, row.kinds);
        let is_url = |url: &String| url.starts_with("https://") && !url.contains(' ');
        assert!(!row.sources.is_empty() && row.sources.iter().all(is_url), "{name}");
        assert!(
            is_pattern(&row.group, |c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '-')),
            "{name}"
        );
        assert!(!row.kinds.is_empty() && !is_builtin_group(&row.group), "{name}");
        for kind in row.kinds.iter().chain(&row.except) {
            assert!(is_pattern(kind, |c| c.is_ascii_alphanumeric()), "{name}");
        }
        assert!(row.shape.iter().chain(&row.when).all(is_well_formed), "{name}");
        let has_shape = row.shape.is_some();
        assert!(has_shape || row.group != "*", "{name} covers every object");

        for kind in row.kinds.iter().filter(|_| !has_shape) {
            let (group, kind) = (row.group.replace('*', "a"), kind.replace('*', "A"));
            let first = TABLE.rows.iter().position(|row| row.covers(&group, &kind, &Value::Null));
            assert_eq!(first, Some(index), "an earlier row hides {group}/{kind}");
            let found = Data::of(&group, &kind, &Value::Null);
            assert_eq!(found, row.loss(&kind, &Value::Null), "{group}/{kind} is configuration");
        }
    }
}
