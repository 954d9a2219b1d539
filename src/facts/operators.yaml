# What tierup knows of other projects, to order a first install. `operators.rs` explains the fields.
# To add an operator, add rows with their sources.
#
# A wrong row is worse than a missing one: `makes` gives a required edge, and `expects` a warning.
# Two paths through one list give every pairing of their values, not one name for each item.

kinds:
  # Certificates
  - group: cert-manager.io
    kinds: [Certificate]
    makes: ["Secret/{spec.secretName}"]
    expects: ["{spec.issuerRef.kind|'Issuer'}/{spec.issuerRef.name}"]
    has_ready_condition: true
    sources: [https://github.com/cert-manager/cert-manager/blob/2d0d7f7f7424/pkg/apis/certmanager/v1/types_certificate.go]
  - group: cert-manager.io
    kinds: [Issuer, ClusterIssuer]
    has_ready_condition: true
    sources: [https://github.com/cert-manager/cert-manager/blob/2d0d7f7f7424/pkg/apis/certmanager/v1/types_issuer.go]
  - group: networking.k8s.io
    kinds: [Ingress]
    when: &names-issuer { any: [{ annotated: cert-manager.io/issuer }, { annotated: cert-manager.io/cluster-issuer }] }
    operator: cert-manager.io
    makes: ["Secret/{spec.tls.secretName}"]
    expects: &annotated-issuer
      - "{metadata.annotations.cert-manager.io/issuer-kind|'Issuer'}/{metadata.annotations.cert-manager.io/issuer}"
      - "ClusterIssuer/{metadata.annotations.cert-manager.io/cluster-issuer}"
    sources: [https://github.com/cert-manager/cert-manager/blob/2d0d7f7f7424/pkg/controller/certificate-shim/sync.go]
  - group: gateway.networking.k8s.io
    kinds: [Gateway]
    when: *names-issuer
    operator: cert-manager.io
    makes: ["Secret/{spec.listeners.tls.certificateRefs.name}"]
    expects: *annotated-issuer
    sources: [https://github.com/cert-manager/website/blob/03f953190940/content/docs/usage/gateway.md]
  # A Bundle is copied to every namespace that it selects.
  - group: trust.cert-manager.io
    kinds: [Bundle]
    when: { set: spec.target.configMap }
    makes: ["ConfigMap/*/{metadata.name}"]
    sources: &bundle [https://github.com/cert-manager/trust-manager/blob/fc1b53ddc28e/pkg/apis/trust/v1alpha1/types_bundle.go]
  - group: trust.cert-manager.io
    kinds: [Bundle]
    when: { set: spec.target.secret }
    makes: ["Secret/*/{metadata.name}"]
    sources: *bundle

  # Secrets
  - group: external-secrets.io
    kinds: [ExternalSecret]
    when: { not: { any: [{ is: [spec.target.creationPolicy, [Merge, None]] }, { set: spec.target.manifest }] } }
    makes: ["Secret/{spec.target.name|metadata.name}"]
    sources: &external-secret [https://github.com/external-secrets/external-secrets/blob/cc5bfbc2234a/apis/externalsecrets/v1/externalsecret_types.go]
  - group: external-secrets.io
    kinds: [ExternalSecret]
    expects: ["{spec.secretStoreRef.kind|'SecretStore'}/{spec.secretStoreRef.name}"]
    has_ready_condition: true
    sources: *external-secret
  - group: external-secrets.io
    kinds: [ClusterExternalSecret]
    when: { not: { any: [{ is: [spec.externalSecretSpec.target.creationPolicy, [Merge, None]] }, { set: spec.externalSecretSpec.target.manifest }] } }
    makes: ["Secret/{spec.namespaces|'*'}/{spec.externalSecretSpec.target.name|spec.externalSecretName|metadata.name}"]
    sources: &cluster-external-secret [https://github.com/external-secrets/external-secrets/blob/cc5bfbc2234a/apis/externalsecrets/v1/clusterexternalsecret_types.go]
  - group: external-secrets.io
    kinds: [ClusterExternalSecret]
    when: { is: [spec.externalSecretSpec.secretStoreRef.kind, [ClusterSecretStore]] }
    expects: ["ClusterSecretStore/{spec.externalSecretSpec.secretStoreRef.name}"]
    sources: *cluster-external-secret
  - group: external-secrets.io
    kinds: [SecretStore, ClusterSecretStore, ClusterExternalSecret]
    has_ready_condition: true
    sources:
      - https://github.com/external-secrets/external-secrets/blob/cc5bfbc2234a/apis/externalsecrets/v1/secretstore_types.go
      - https://github.com/external-secrets/external-secrets/blob/cc5bfbc2234a/apis/externalsecrets/v1/clusterexternalsecret_types.go
  - group: bitnami.com
    kinds: [SealedSecret]
    makes: ["Secret/{metadata.name}"]
    sources: [https://github.com/bitnami/sealed-secrets/blob/de72a97b196d/pkg/apis/sealedsecrets/v1alpha1/sealedsecret_expansion.go]
  - group: secrets.hashicorp.com
    kinds: &vault-secrets [VaultStaticSecret, VaultDynamicSecret, VaultPKISecret]
    when: { enabled: spec.destination.create }
    makes: ["Secret/{spec.destination.name}"]
    sources: [https://github.com/hashicorp/vault-secrets-operator/blob/9b840a5a0c34/api/v1beta1/common.go]
  - group: secrets.hashicorp.com
    kinds: *vault-secrets
    # The reference is `name` or `namespace/name`.
    expects: ["VaultAuth/{spec.vaultAuthRef}"]
    has_ready_condition: true
    sources:
      - https://github.com/hashicorp/vault-secrets-operator/blob/9b840a5a0c34/common/common.go
      - https://github.com/hashicorp/vault-secrets-operator/blob/9b840a5a0c34/controllers/vaultstaticsecret_controller.go
  - group: onepassword.com
    kinds: [OnePasswordItem]
    makes: ["Secret/{metadata.name}"]
    has_ready_condition: true
    sources: [https://github.com/1Password/onepassword-operator/blob/9c3b1b940d79/internal/controller/onepassworditem_controller.go]
  - group: secrets.infisical.com
    kinds: [InfisicalSecret, InfisicalDynamicSecret]
    makes:
      - "Secret/{spec.managedSecretReference.secretNamespace}/{spec.managedSecretReference.secretName}"
      - "Secret/{spec.managedKubeSecretReferences.secretNamespace}/{spec.managedKubeSecretReferences.secretName}"
      - "ConfigMap/{spec.managedKubeConfigMapReferences.configMapNamespace}/{spec.managedKubeConfigMapReferences.configMapName}"
    sources: [https://github.com/Infisical/kubernetes-operator/blob/8a8a6c7ba4b0/api/v1alpha1/infisicalsecret_types.go]
  - group: secrets.doppler.com
    kinds: [DopplerSecret]
    when: { set: spec.managedSecret.namespace }
    makes: ["Secret/{spec.managedSecret.namespace}/{spec.managedSecret.name}"]
    sources: &doppler [https://github.com/DopplerHQ/kubernetes-operator/blob/bdec485ff899/controllers/dopplersecret_controller_secrets.go]
  - group: secrets.doppler.com
    kinds: [DopplerSecret]
    when: { not: { set: spec.managedSecret.namespace } }
    makes: ["Secret/{spec.managedSecret.name}"]
    sources: *doppler
  # It helps only where the names are left unencrypted.
  - group: isindir.github.com
    kinds: [SopsSecret]
    makes: ["Secret/{spec.secretTemplates.name}"]
    sources: [https://github.com/isindir/sops-secrets-operator/blob/2cfc1e0a6630/api/v1alpha3/sopssecret_types.go]
  - group: secretgenerator.mittwald.de
    kinds: [StringSecret, SSHKeyPair, BasicAuth]
    makes: ["Secret/{metadata.name}"]
    sources: [https://github.com/mittwald/kubernetes-secret-generator/blob/36f74dd32a3d/pkg/controller/crd/types.go]
  # Crossplane's managed resources and claims
  - group: "*"
    when: { set: spec.writeConnectionSecretToRef.namespace }
    makes: ["Secret/{spec.writeConnectionSecretToRef.namespace}/{spec.writeConnectionSecretToRef.name}"]
    sources: [https://github.com/crossplane/crossplane-runtime/blob/4e7ed235565d/pkg/resource/unstructured/composed/composed.go]
  - group: "*"
    when: { all: [{ set: spec.writeConnectionSecretToRef.name }, { not: { set: spec.writeConnectionSecretToRef.namespace } }] }
    makes: ["Secret/{spec.writeConnectionSecretToRef.name}"]
    sources: [https://github.com/crossplane/crossplane-runtime/blob/4e7ed235565d/pkg/resource/unstructured/claim/claim.go]

  # PostgreSQL
  - group: postgresql.cnpg.io
    kinds: [Cluster]
    makes: ["Service/{metadata.name}-rw"]
    has_ready_condition: true
    sources: &cnpg [https://github.com/cloudnative-pg/cloudnative-pg/blob/a95a534dbe08/api/v1/cluster_types.go]
  - group: postgresql.cnpg.io
    kinds: [Cluster]
    when: { not: { is: [spec.managed.services.disabledDefaultServices, [ro]] } }
    makes: ["Service/{metadata.name}-ro"]
    sources: *cnpg
  - group: postgresql.cnpg.io
    kinds: [Cluster]
    when: { not: { is: [spec.managed.services.disabledDefaultServices, [r]] } }
    makes: ["Service/{metadata.name}-r"]
    sources: *cnpg
  - group: postgresql.cnpg.io
    kinds: [Cluster]
    when:
      not:
        any:
          - set: spec.bootstrap.initdb.secret.name
          - set: spec.bootstrap.recovery.secret.name
          - set: spec.bootstrap.pg_basebackup.secret.name
          - enabled: spec.replica.enabled
    makes: ["Secret/{metadata.name}-app"]
    sources: [https://github.com/cloudnative-pg/cloudnative-pg/blob/a95a534dbe08/api/v1/cluster_funcs.go]
  - group: postgresql.cnpg.io
    kinds: [Cluster]
    when: { all: [{ enabled: spec.enableSuperuserAccess }, { not: { set: spec.superuserSecret.name } }] }
    makes: ["Secret/{metadata.name}-superuser"]
    sources: [https://github.com/cloudnative-pg/cloudnative-pg/blob/0bf44b2e6b3a/docs/src/applications.md]
  - group: postgresql.cnpg.io
    kinds: [Cluster]
    when: { not: { any: [{ set: spec.certificates.serverCASecret }, { set: spec.certificates.clientCASecret }] } }
    makes: ["Secret/{metadata.name}-ca"]
    sources: *cnpg
  - group: postgresql.cnpg.io
    kinds: [Pooler]
    makes: ["Service/{metadata.name}"]
    sources: [https://github.com/cloudnative-pg/cloudnative-pg/blob/a95a534dbe08/pkg/specs/pgbouncer/services.go]
  - group: acid.zalan.do
    kinds: [postgresql]
    makes: ["Secret/{spec.users}.{metadata.name}.credentials.postgresql.acid.zalan.do", "Secret/postgres.{metadata.name}.credentials.postgresql.acid.zalan.do", "Service/{metadata.name}", "Service/{metadata.name}-repl"]
    sources:
      - https://github.com/zalando/postgres-operator/blob/a7aaad0a0b95/docs/user.md
      - https://github.com/zalando/postgres-operator/blob/a7aaad0a0b95/pkg/cluster/k8sres.go
  - group: postgres-operator.crunchydata.com
    kinds: [PostgresCluster]
    makes: ["Secret/{metadata.name}-pguser-{spec.users.name|metadata.name}", "Service/{metadata.name}-primary", "Service/{metadata.name}-replicas"]
    sources: [https://github.com/CrunchyData/postgres-operator/blob/0fbac3062d64/internal/naming/names.go]
  - group: pgv2.percona.com
    kinds: [PerconaPGCluster]
    makes: ["Secret/{metadata.name}-pguser-{spec.users.name|metadata.name}"]
    sources: [https://github.com/percona/percona-helm-charts/blob/3df2bb5588c2/charts/pg-db/templates/NOTES.txt]

  # MySQL and MariaDB
  - group: pxc.percona.com
    kinds: [PerconaXtraDBCluster]
    when: { enabled: spec.haproxy.enabled }
    makes: ["Service/{metadata.name}-haproxy"]
    sources: [https://github.com/percona/percona-helm-charts/blob/3df2bb5588c2/charts/pxc-db/templates/NOTES.txt]
  - group: k8s.mariadb.com
    kinds: [MariaDB]
    makes: ["Service/{metadata.name}"]
    has_ready_condition: true
    sources: [https://github.com/mariadb-operator/mariadb-operator/blob/8970edf8368c/internal/controller/mariadb_controller.go]
  - group: k8s.mariadb.com
    kinds: [MariaDB]
    when: { any: [{ enabled: spec.replication.enabled }, { enabled: spec.galera.enabled }] }
    makes: ["Service/{metadata.name}-primary", "Service/{metadata.name}-secondary"]
    sources: [https://github.com/mariadb-operator/mariadb-operator/blob/8970edf8368c/docs/high_availability.md]
  - group: k8s.mariadb.com
    kinds: [MariaDB]
    when: { enabled: spec.rootPasswordSecretKeyRef.generate }
    makes: ["Secret/{spec.rootPasswordSecretKeyRef.name}"]
    sources: &mariadb [https://github.com/mariadb-operator/mariadb-operator/blob/8970edf8368c/api/v1alpha1/mariadb_types.go]
  - group: k8s.mariadb.com
    kinds: [MariaDB]
    when: { not: { any: [{ set: spec.rootPasswordSecretKeyRef }, { enabled: spec.rootEmptyPassword }] } }
    makes: ["Secret/{metadata.name}-root"]
    sources: *mariadb
  - group: k8s.mariadb.com
    kinds: [MariaDB]
    when: { enabled: spec.passwordSecretKeyRef.generate }
    makes: ["Secret/{spec.passwordSecretKeyRef.name}"]
    sources: *mariadb
  - group: k8s.mariadb.com
    kinds: [Connection]
    makes: ["Secret/{spec.secretName|metadata.name}"]
    has_ready_condition: true
    sources: [https://github.com/mariadb-operator/mariadb-operator/blob/8970edf8368c/api/v1alpha1/connection_types.go]

  # MongoDB, Redis and Elasticsearch
  - group: mongodbcommunity.mongodb.com
    kinds: [MongoDBCommunity]
    makes: ["Secret/{spec.users.connectionStringSecretName}", "Secret/{metadata.name}-{spec.users.db}-{spec.users.name}", "Service/{metadata.name}-svc"]
    sources: [https://github.com/mongodb/mongodb-kubernetes-operator/blob/f6a53c96128e/api/v1/mongodbcommunity_types.go]
  - group: psmdb.percona.com
    kinds: [PerconaServerMongoDB]
    makes: ["Service/{metadata.name}-{spec.replsets.name}"]
    sources: &percona-mongodb [https://github.com/percona/percona-helm-charts/blob/3df2bb5588c2/charts/psmdb-db/templates/NOTES.txt]
  - group: psmdb.percona.com
    kinds: [PerconaServerMongoDB]
    when: { enabled: spec.sharding.enabled }
    makes: ["Service/{metadata.name}-mongos"]
    sources: *percona-mongodb
  - group: redis.redis.opstreelabs.in
    kinds: [Redis, RedisReplication]
    makes: ["Service/{metadata.name}"]
    sources:
      - https://github.com/OT-CONTAINER-KIT/redis-operator/blob/5dd04e17419a/internal/k8sutils/redis-standalone.go
      - https://github.com/OT-CONTAINER-KIT/redis-operator/blob/5dd04e17419a/internal/k8sutils/redis-replication.go
  - group: redis.redis.opstreelabs.in
    kinds: [RedisCluster]
    makes: ["Service/{metadata.name}-leader", "Service/{metadata.name}-follower"]
    sources: [https://github.com/OT-CONTAINER-KIT/redis-operator/blob/5dd04e17419a/internal/k8sutils/redis-cluster.go]
  - group: elasticsearch.k8s.elastic.co
    kinds: [Elasticsearch]
    makes: ["Service/{metadata.name}-es-http"]
    sources: &elasticsearch [https://github.com/elastic/cloud-on-k8s/blob/7b93383d8ec1/pkg/apis/elasticsearch/v1/name.go]
  - group: elasticsearch.k8s.elastic.co
    kinds: [Elasticsearch]
    when: { not: { enabled: spec.auth.disableElasticUser } }
    makes: ["Secret/{metadata.name}-es-elastic-user"]
    sources: *elasticsearch

  # Queues
  - group: rabbitmq.com
    kinds: [RabbitmqCluster]
    makes: ["Service/{metadata.name}"]
    sources: [https://github.com/rabbitmq/cluster-operator/blob/06cda8e8e1a9/internal/resource/service.go]
  - group: rabbitmq.com
    kinds: [RabbitmqCluster]
    when: { not: { any: [{ set: spec.secretBackend.vault.defaultUserPath }, { set: spec.secretBackend.externalSecret.name }] } }
    makes: ["Secret/{metadata.name}-default-user"]
    sources: [https://github.com/rabbitmq/cluster-operator/blob/06cda8e8e1a9/internal/resource/rabbitmq_resource_builder.go]
  - group: kafka.strimzi.io
    kinds: [Kafka]
    makes: ["Service/{metadata.name}-kafka-bootstrap", "Service/{metadata.name}-kafka-brokers"]
    sources: &kafka [https://github.com/strimzi/strimzi-kafka-operator/blob/8541da1e336b/api/src/main/java/io/strimzi/api/kafka/model/kafka/KafkaResources.java]
  - group: kafka.strimzi.io
    kinds: [Kafka]
    when: { any: [{ not: { set: spec.clusterCa.generateCertificateAuthority } }, { enabled: spec.clusterCa.generateCertificateAuthority }] }
    makes: ["Secret/{metadata.name}-cluster-ca-cert"]
    sources: *kafka
  - group: kafka.strimzi.io
    kinds: [KafkaUser]
    when: { is: [spec.authentication.type, [tls, scram-sha-512]] }
    makes: ["Secret/{metadata.name}"]
    sources: [https://github.com/strimzi/strimzi-kafka-operator/blob/8541da1e336b/documentation/modules/security/con-securing-client-authentication.adoc]
  - group: kafka.strimzi.io
    kinds: [Kafka, KafkaTopic, KafkaUser]
    has_ready_condition: true
    sources: [https://github.com/strimzi/strimzi-kafka-operator/blob/8541da1e336b/documentation/modules/managing/con-custom-resources-status.adoc]

  # Nodes
  - group: karpenter.sh
    kinds: [NodePool]
    has_ready_condition: true
    sources: &node-pool [https://github.com/kubernetes-sigs/karpenter/blob/2266468104f3/pkg/apis/v1/nodepool_status.go]
  # Other classes, such as that of EKS Auto Mode, come with the cluster.
  - group: karpenter.sh
    kinds: [NodePool]
    when: { is: [spec.template.spec.nodeClassRef.kind, [EC2NodeClass]] }
    expects: ["EC2NodeClass/{spec.template.spec.nodeClassRef.name}"]
    sources: *node-pool
  - group: karpenter.k8s.aws
    kinds: [EC2NodeClass]
    has_ready_condition: true
    sources: [https://github.com/aws/karpenter-provider-aws/blob/bde00654cd31/pkg/apis/v1/ec2nodeclass_status.go]

  # Monitoring, storage, networks and addresses
  - group: monitoring.coreos.com
    kinds: [Prometheus]
    when: { not: { set: spec.serviceName } }
    makes: [Service/prometheus-operated]
    sources: [https://github.com/prometheus-operator/prometheus-operator/blob/6adcebc5076c/pkg/prometheus/server/statefulset.go]
  - group: monitoring.coreos.com
    kinds: [Alertmanager]
    when: { not: { set: spec.serviceName } }
    makes: [Service/alertmanager-operated]
    sources: [https://github.com/prometheus-operator/prometheus-operator/blob/6adcebc5076c/pkg/alertmanager/statefulset.go]
  - group: opentelemetry.io
    kinds: [OpenTelemetryCollector]
    when: { not: { is: [spec.mode, [sidecar]] } }
    makes: ["Service/{metadata.name}-collector"]
    sources: [https://github.com/open-telemetry/opentelemetry-operator/blob/be8944414a87/internal/naming/main.go]
  # Storage classes name these.
  - group: ceph.rook.io
    kinds: [CephCluster]
    when: { not: { any: [{ enabled: spec.external.enable }, { enabled: spec.csi.skipUserCreation }] } }
    makes: [Secret/rook-csi-rbd-node, Secret/rook-csi-rbd-provisioner, Secret/rook-csi-cephfs-node, Secret/rook-csi-cephfs-provisioner]
    sources: [https://github.com/rook/rook/blob/d0c3b9ce6d64/pkg/operator/ceph/csi/secrets.go]
  - group: objectbucket.io
    kinds: [ObjectBucketClaim]
    makes: ["Secret/{metadata.name}", "ConfigMap/{metadata.name}"]
    sources: [https://github.com/rook/rook/blob/d0c3b9ce6d64/Documentation/Storage-Configuration/Object-Storage-RGW/object-storage.md]
  - group: operator.tigera.io
    kinds: [Installation]
    roles: [network]
    sources: [https://github.com/projectcalico/calico/blob/021dbe9f3f25/manifests/custom-resources.yaml]
  - group: metallb.io
    kinds: [IPAddressPool]
    roles: [load-balancer]
    sources: [https://github.com/metallb/metallb/blob/7938d3f89b8b/website/content/configuration/_index.md]
  - group: cilium.io
    kinds: [CiliumLoadBalancerIPPool]
    when: { not: { enabled: spec.disabled } }
    roles: [load-balancer]
    sources: [https://github.com/cilium/cilium/blob/33beb46c3999/pkg/k8s/apis/cilium.io/client/crds/v2/ciliumloadbalancerippools.yaml]

images:
  # Operators
  - { images: [cert-manager-controller], operates: [cert-manager.io], sources: [https://github.com/cert-manager/cert-manager/blob/2d0d7f7f7424/deploy/charts/cert-manager/values.yaml] }
  - { images: [trust-manager], operates: [trust.cert-manager.io], sources: [https://github.com/cert-manager/trust-manager/blob/fc1b53ddc28e/deploy/charts/trust-manager/values.yaml] }
  - { images: [external-secrets], operates: [external-secrets.io], sources: [https://github.com/external-secrets/external-secrets/blob/cc5bfbc2234a/deploy/charts/external-secrets/values.yaml] }
  - { images: [sealed-secrets-controller], operates: [bitnami.com], sources: [https://github.com/bitnami/sealed-secrets/blob/de72a97b196d/helm/sealed-secrets/values.yaml] }
  - { images: [hashicorp/vault-secrets-operator], operates: [secrets.hashicorp.com], sources: [https://github.com/hashicorp/vault-secrets-operator/blob/9b840a5a0c34/chart/values.yaml] }
  - { images: [onepassword-operator], operates: [onepassword.com], sources: [https://github.com/1Password/onepassword-operator/blob/9c3b1b940d79/config/manager/manager.yaml] }
  - { images: [infisical/kubernetes-operator], operates: [secrets.infisical.com], sources: [https://github.com/Infisical/kubernetes-operator/blob/8a8a6c7ba4b0/helm-charts/secrets-operator/values.yaml] }
  - { images: [dopplerhq/kubernetes-operator], operates: [secrets.doppler.com], sources: [https://github.com/DopplerHQ/kubernetes-operator/blob/bdec485ff899/Makefile] }
  - { images: [sops-secrets-operator], operates: [isindir.github.com], sources: [https://github.com/isindir/sops-secrets-operator/blob/2cfc1e0a6630/chart/helm4/sops-secrets-operator/values.yaml] }
  - { images: [kubernetes-secret-generator], operates: [secretgenerator.mittwald.de], sources: [https://github.com/mittwald/kubernetes-secret-generator/blob/36f74dd32a3d/deploy/helm-chart/kubernetes-secret-generator/values.yaml] }
  - { images: [cloudnative-pg], operates: [postgresql.cnpg.io], sources: [https://github.com/cloudnative-pg/charts/blob/b21ad2dac799/charts/cloudnative-pg/values.yaml] }
  - { images: [zalando/postgres-operator], operates: [acid.zalan.do], sources: [https://github.com/zalando/postgres-operator/blob/a7aaad0a0b95/charts/postgres-operator/values.yaml] }
  - { images: [percona-postgresql-operator], operates: [pgv2.percona.com], sources: [https://github.com/percona/percona-helm-charts/blob/3df2bb5588c2/charts/pg-operator/values.yaml] }
  - { images: [percona-xtradb-cluster-operator], operates: [pxc.percona.com], sources: [https://github.com/percona/percona-helm-charts/blob/3df2bb5588c2/charts/pxc-operator/values.yaml] }
  - { images: [percona-server-mongodb-operator], operates: [psmdb.percona.com], sources: [https://github.com/percona/percona-helm-charts/blob/3df2bb5588c2/charts/psmdb-operator/values.yaml] }
  - { images: [mariadb-operator/mariadb-operator], operates: [k8s.mariadb.com], sources: [https://github.com/mariadb-operator/mariadb-operator/blob/8970edf8368c/deploy/charts/mariadb-operator/values.yaml] }
  - { images: [mongodb-kubernetes-operator], operates: [mongodbcommunity.mongodb.com], sources: [https://github.com/mongodb/mongodb-kubernetes-operator/blob/f6a53c96128e/config/manager/manager.yaml] }
  - { images: [opstree/redis-operator], operates: [redis.redis.opstreelabs.in], sources: [https://github.com/OT-CONTAINER-KIT/redis-operator/blob/5dd04e17419a/charts/redis-operator/values.yaml] }
  - { images: [eck-operator], operates: [elasticsearch.k8s.elastic.co], sources: [https://github.com/elastic/cloud-on-k8s/blob/7b93383d8ec1/deploy/eck-operator/values.yaml] }
  - { images: [strimzi/operator], operates: [kafka.strimzi.io], sources: [https://github.com/strimzi/strimzi-kafka-operator/blob/8541da1e336b/helm-charts/helm3/strimzi-kafka-operator/values.yaml] }
  - { images: [prometheus-operator], operates: [monitoring.coreos.com], sources: [https://github.com/prometheus-operator/prometheus-operator/blob/6adcebc5076c/example/rbac/prometheus-operator/prometheus-operator-deployment.yaml] }
  - { images: [rabbitmq/cluster-operator, rabbitmqoperator/cluster-operator], operates: [rabbitmq.com], sources: [https://github.com/rabbitmq/cluster-operator/blob/06cda8e8e1a9/.github/workflows/build-test-publish.yml] }
  - { images: [karpenter/controller], operates: [karpenter.sh, karpenter.k8s.aws], sources: [https://github.com/aws/karpenter-provider-aws/blob/bde00654cd31/charts/karpenter/values.yaml] }

  # Labels of nodes
  - images: [node-feature-discovery]
    labels_nodes: [feature.node.kubernetes.io]
    sources: [https://github.com/kubernetes-sigs/node-feature-discovery/blob/bf7902ecfa24/docs/usage/features.md]
  - images: [nvidia/gpu-operator]
    labels_nodes: [nvidia.com]
    makes: [RuntimeClass/nvidia]
    sources:
      - https://github.com/NVIDIA/gpu-operator/blob/0559da86a3cc/controllers/state_manager.go
      - https://github.com/NVIDIA/gpu-operator/blob/1c093af2723c/assets/pre-requisites/0200_runtime_class.yaml

  # Networks
  - images: [cilium]
    operates: [cilium.io]
    roles: [network]
    sources: [https://github.com/cilium/charts/blob/009b5e958217/cilium-1.20.0.tgz]
  - images: [calico/node, tigera/operator]
    roles: [network]
    sources:
      - https://github.com/projectcalico/calico/blob/01f3c3dfae09/charts/calico/values.yaml
      - https://github.com/projectcalico/calico/blob/07fddd6c214b/charts/tigera-operator/values.yaml
  - { images: [flannel], roles: [network], sources: [https://github.com/flannel-io/flannel/blob/cdf760595c23/chart/kube-flannel/values.yaml] }
  - { images: [antrea-agent-ubuntu], roles: [network], sources: [https://github.com/antrea-io/antrea/blob/fc70f2bb7037/build/charts/antrea/values.yaml] }
  - { images: [kube-router], roles: [network], sources: [https://github.com/cloudnativelabs/kube-router/blob/7c2c2779e397/daemonset/kubeadm-kuberouter.yaml] }
  - { images: [kube-ovn], roles: [network], sources: [https://github.com/kubeovn/kube-ovn/blob/1533681d7a6b/charts/kube-ovn/values.yaml] }
  - { images: [amazon-k8s-cni], roles: [network], sources: [https://github.com/aws/eks-charts/blob/5239609242f3/stable/aws-vpc-cni/templates/_helpers.tpl] }
  - images: [multus-cni, whereabouts, sriov-cni]
    is_chained_cni: true
    sources:
      - https://github.com/k8snetworkplumbingwg/helm-charts/blob/c723710bd3a4/multus/values.yaml
      - https://github.com/k8snetworkplumbingwg/helm-charts/blob/c723710bd3a4/whereabouts/values.yaml
      - https://github.com/k8snetworkplumbingwg/helm-charts/blob/c723710bd3a4/sriov/values.yaml
  - images: [install-cni, linkerd/cni-plugin]
    is_chained_cni: true
    sources:
      - https://github.com/istio/istio/blob/02262c5b808d/manifests/charts/istio-cni/values.yaml
      - https://github.com/linkerd/linkerd2/blob/037300aee988/charts/linkerd2-cni/values.yaml

  # Load balancers
  - images: [metallb/controller, metallb-controller]
    operates: [metallb.io]
    roles: [load-balancer]
    sources: [https://github.com/metallb/metallb/blob/7938d3f89b8b/charts/metallb/values.yaml]
  # The provider picks a Service's address, and kube-vip writes it to the status.
  - images: [kube-vip, kube-vip-cloud-provider]
    roles: [load-balancer]
    sources:
      - https://github.com/kube-vip/helm-charts/blob/7a48df96cd5a/charts/kube-vip/values.yaml
      - https://github.com/kube-vip/kube-vip-cloud-provider/blob/d3522c6fa29d/README.md
  - { images: [aws-load-balancer-controller], roles: [load-balancer], sources: [https://github.com/aws/eks-charts/blob/5239609242f3/stable/aws-load-balancer-controller/values.yaml] }
  - { images: [hcloud-cloud-controller-manager], roles: [load-balancer], sources: [https://github.com/hetznercloud/hcloud-cloud-controller-manager/blob/6485324fbd97/hcloud/cloud.go] }
  - { images: [openstack-cloud-controller-manager], roles: [load-balancer], sources: [https://github.com/kubernetes/cloud-provider-openstack/blob/c453fb7c9bbb/charts/openstack-cloud-controller-manager/values.yaml] }

  # Storage
  - images: [longhorn-manager]
    drivers: [driver.longhorn.io]
    makes: [StorageClass/longhorn]
    sources: [https://github.com/longhorn/longhorn/blob/bb2f2223a6f7/chart/templates/storageclass.yaml]
  # The names begin with a namespace, and these are the usual ones.
  - images: [rook/ceph]
    operates: [ceph.rook.io, objectbucket.io]
    drivers: [rook-ceph.rbd.csi.ceph.com, rook-ceph.cephfs.csi.ceph.com, rook-ceph.ceph.rook.io/bucket]
    sources:
      - https://github.com/rook/rook/blob/d0c3b9ce6d64/deploy/examples/csi/rbd/storageclass.yaml
      - https://github.com/rook/rook/blob/d0c3b9ce6d64/deploy/examples/csi/cephfs/storageclass.yaml
      - https://github.com/rook/rook/blob/d0c3b9ce6d64/deploy/examples/storageclass-bucket-delete.yaml
  - { images: [local-path-provisioner], drivers: [rancher.io/local-path], sources: [https://github.com/rancher/local-path-provisioner/blob/9fa2a62eda44/main.go] }
  - { images: [provisioner-localpv], drivers: [openebs.io/local], sources: [https://github.com/openebs/dynamic-localpv-provisioner/blob/2f165df9e37c/cmd/provisioner-localpv/app/start.go] }

volumes:
  - driver: secrets-store.csi.k8s.io
    expects: ["SecretProviderClass/{secretProviderClass}"]
    sources: [https://github.com/kubernetes-sigs/secrets-store-csi-driver/blob/0b099cb20672/docs/book/src/getting-started/usage.md]
  - driver: csi.cert-manager.io
    expects: ["{csi.cert-manager.io/issuer-kind|'Issuer'}/{csi.cert-manager.io/issuer-name}"]
    sources: [https://github.com/cert-manager/csi-driver/blob/04186ab2cc36/pkg/apis/v1alpha1/types.go]

commands:
  # Its `patch` command takes the same flag, and reads the Secret.
  - images: [kube-webhook-certgen]
    with: "create --"
    after: --secret-name=
    kind: Secret
    sources: [https://github.com/kubernetes/ingress-nginx/blob/dbb11b92ddb7/charts/ingress-nginx/templates/admission-webhooks/job-patch/job-createSecret.yaml]
  - images: [cilium/certgen]
    with: "certs:"
    after: "- name: "
    kind: Secret
    sources: &certgen [https://github.com/cilium/certgen/blob/a94b0bb0b8ed/internal/option/config.go]
  - { images: [cilium/certgen], with: --ca-generate=true, after: --ca-secret-name=, kind: Secret, sources: *certgen }
  - { after: "create secret generic ", kind: Secret, sources: [https://github.com/kubernetes/kubectl/blob/dee3483a3d6a/pkg/cmd/create/create_secret.go] }
  - { after: "create secret tls ", kind: Secret, sources: [https://github.com/kubernetes/kubectl/blob/dee3483a3d6a/pkg/cmd/create/create_secret_tls.go] }
  - { after: "create secret docker-registry ", kind: Secret, sources: [https://github.com/kubernetes/kubectl/blob/dee3483a3d6a/pkg/cmd/create/create_secret_docker.go] }
  - { after: "create configmap ", kind: ConfigMap, sources: [https://github.com/kubernetes/kubectl/blob/dee3483a3d6a/pkg/cmd/create/create_configmap.go] }
