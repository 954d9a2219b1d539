# The custom kinds that are known to hold data, and those known to hold none. `table.rs` explains
# the fields. To add an operator, add a row with its sources and raise `DATA_RULES`.

shared:
  # Kinds of a cloud's groups that grant access or set options. They can be created again.
  - &cloud-settings
    ["*AccessControl", "*AccessEntry", "*Assignment", "*Association", "*Attachment", "*Binding",
     "*Config", "*Configuration", "*Grant", "*Identity", "*IdentityCredential", "*InstanceProfile",
     "*Member", "*Membership", "*ParameterGroup", "*Permission", "*PublicAccessBlock", "*Role",
     "*Rule", "*SecurityGroup", "*ServiceAccount", "*SubnetGroup", "*User"]
  # The finalizers with which Argo CD deletes what an Application deployed.
  - &argo-finalizers
    - resources-finalizer.argocd.argoproj.io
    - resources-finalizer.argocd.argoproj.io/background
    - resources-finalizer.argocd.argoproj.io/foreground
  # When Crossplane deletes the external resource. `managementPolicies` overrules `deletionPolicy`,
  # unless it is the default.
  - &crossplane-deletes
    any:
      - is: [spec.managementPolicies, [Delete]]
      - all:
          - any: [{ not: { set: spec.managementPolicies } }, { is: [spec.managementPolicies, ["*"]] }]
          - not: { is: [spec.deletionPolicy, [Orphan]] }

# Kinds that describe storage without owning any. No row or rule applies to them.
configuration:
  - { group: "*", kinds: ["*Class", "*Policy", "*ProviderConfig", "*Quota", "*Template"] }
  # Admission policies and quotas
  - { group: "*kyverno.io", kinds: ["*"] }
  - { group: "*.gatekeeper.sh", kinds: ["*"] }
  - { group: kueue.x-k8s.io, kinds: ["*"] }
  # Blueprints of other objects
  - { group: apiextensions.crossplane.io, kinds: [Composition, CompositionRevision, EnvironmentConfig] }
  - { group: apps.kubeblocks.io, kinds: ["*Definition"] }
  - { group: argoproj.io, kinds: [CronWorkflow] }
  # Settings of controllers, in groups that look like a cloud's
  - { group: core.cnrm.cloud.google.com, kinds: ["*"] }
  - { group: "*.core.cnrm.cloud.google.com", kinds: ["*"] }
  - { group: "*kubernetes.azure.com", kinds: ["*"] }
  - { group: "*acn.azure.com", kinds: ["*"] }

# The first row that covers an object decides. A database cluster counts even where its claims would
# outlive it: one under a new name starts empty.
rows:
  # PostgreSQL
  - group: postgresql.cnpg.io
    kinds: [Cluster]
    sources: [https://github.com/cloudnative-pg/cloudnative-pg/blob/08e90c896d4e/docs/src/quickstart.md]
  - group: postgresql.cnpg.io
    kinds: [Database]
    when: { is: [spec.databaseReclaimPolicy, [delete]] }
    sources: [https://github.com/cloudnative-pg/cloudnative-pg/blob/000c39a6201c/docs/src/declarative_database_management.md]
  - group: postgresql.cnpg.io
    kinds: [Backup]
    when: { is: [spec.method, [volumeSnapshot]] }
    sources: [https://github.com/cloudnative-pg/cloudnative-pg/blob/015c9de955be/docs/src/backup.md]
  - group: postgresql.cnpg.io
    kinds: [ScheduledBackup]
    when: { all: [{ is: [spec.method, [volumeSnapshot]] }, { is: [spec.backupOwnerReference, [self]] }] }
    sources: [https://github.com/cloudnative-pg/cloudnative-pg/blob/015c9de955be/docs/src/backup.md]
  - group: acid.zalan.do
    kinds: [postgresql]
    sources: [https://github.com/zalando/postgres-operator/blob/01258740c296/manifests/minimal-postgres-manifest.yaml]
  - group: postgres-operator.crunchydata.com
    kinds: [PostgresCluster]
    sources: [https://github.com/CrunchyData/postgres-operator-examples/blob/0530e589a7b0/kustomize/postgres/postgres.yaml]
  - group: stackgres.io
    kinds: [SGCluster, SGShardedCluster, SGBackup, SGShardedBackup]
    sources:
      - https://github.com/ongres/stackgres/blob/f4df802a9e42/stackgres-k8s/src/common/src/main/resources/crds/SGCluster.yaml
      - https://github.com/ongres/stackgres/blob/04a8f6e899ba/stackgres-k8s/src/common/src/main/resources/crds/SGShardedCluster.yaml
      - https://github.com/ongres/stackgres/blob/00cd36adffd2/stackgres-k8s/src/common/src/main/resources/crds/SGBackup.yaml
      - https://github.com/ongres/stackgres/blob/d4c038166de0/stackgres-k8s/src/common/src/main/resources/crds/SGShardedBackup.yaml
  - group: "pg*.percona.com"
    kinds: [PerconaPGCluster]
    sources:
      - https://github.com/percona/percona-helm-charts/blob/00edc3c47638/charts/pg-db/templates/cluster.yaml
      - https://github.com/percona/percona-postgresql-operator/blob/005c1437d44b/deploy/cr.yaml
  - group: db.movetokube.com
    kinds: [Postgres]
    when: { enabled: spec.dropOnDelete }
    sources: [https://github.com/movetokube/postgres-operator/blob/007af935e072/README.md]
  # MySQL and its relatives
  - group: k8s.mariadb.com
    kinds: [MariaDB]
    sources: [https://github.com/mariadb-operator/mariadb-operator/blob/50025b2594f0/docs/SQL_RESOURCES.md]
  - group: k8s.mariadb.com
    kinds: [Database]
    when: { not: { is: [spec.cleanupPolicy, [Skip]] } }
    sources: [https://github.com/mariadb-operator/mariadb-operator/blob/50025b2594f0/docs/SQL_RESOURCES.md]
  - group: mysql.oracle.com
    kinds: [InnoDBCluster]
    sources: [https://github.com/mysql/mysql-operator/blob/2fbbdab08219/samples/sample-cluster.yaml]
  - group: moco.cybozu.com
    kinds: [MySQLCluster]
    sources: [https://github.com/cybozu-go/moco/blob/04d00bbee82a/PROJECT]
  - group: pxc.percona.com
    kinds: [PerconaXtraDBCluster, PerconaXtraDBClusterBackup]
    sources:
      - https://github.com/percona/percona-xtradb-cluster-operator/blob/07ad861c947c/deploy/cr-minimal.yaml
      - https://github.com/percona/percona-xtradb-cluster-operator/blob/28d13e7c8cef/deploy/backup/backup.yaml
  - group: ps.percona.com
    kinds: [PerconaServerMySQL]
    sources: [https://github.com/percona/percona-helm-charts/blob/016a390f71e4/charts/ps-db/templates/cluster.yaml]
  - group: ps.percona.com
    kinds: [PerconaServerMySQLBackup]
    when: { set: metadata.finalizers }
    sources: [https://github.com/percona/percona-server-mysql-operator/blob/2490d4a9837d/deploy/backup.yaml]
  - group: pingcap.com
    kinds: [TidbCluster]
    sources: [https://github.com/pingcap/tidb-operator/blob/037637c2ec8c/examples/basic/tidb-cluster.yaml]
  - group: pingcap.com
    kinds: [Backup]
    when: { is: [spec.cleanPolicy, [Delete]] }
    sources:
      - https://github.com/pingcap/tidb-operator/blob/00200b63dcad/manifests/backup/backup-s3-br.yaml
      - https://github.com/pingcap/docs-tidb-operator/blob/026e83ad3351/en/backup-restore-overview.md
  - group: planetscale.com
    kinds: [VitessCluster]
    sources: [https://github.com/planetscale/vitess-operator/blob/02dcb20439df/deploy/example.yaml]
  # MongoDB
  - group: mongodbcommunity.mongodb.com
    kinds: [MongoDBCommunity]
    sources: [https://github.com/mongodb/mongodb-kubernetes-operator/blob/0a6a3e7d7894/config/samples/mongodb.com_v1_mongodbcommunity_cr.yaml]
  - group: mongodb.com
    kinds: [MongoDB]
    sources: [https://github.com/mongodb/mongodb-enterprise-kubernetes/blob/332e8388201b/samples/mongodb/minimal/replica-set.yaml]
  - group: psmdb.percona.com
    kinds: [PerconaServerMongoDB]
    sources: [https://github.com/percona/percona-server-mongodb-operator/blob/0016b79227b2/deploy/cr-minimal.yaml]
  - group: psmdb.percona.com
    kinds: [PerconaServerMongoDBBackup]
    when: { set: metadata.finalizers }
    sources: [https://github.com/percona/percona-server-mongodb-operator/blob/01f91243fa23/deploy/backup/backup.yaml]
  # Redis and its relatives
  - group: redis.redis.opstreelabs.in
    kinds: [Redis, RedisCluster, RedisReplication]
    sources: [https://github.com/OT-CONTAINER-KIT/redis-operator/blob/00165cb4acaa/PROJECT]
  - group: databases.spotahome.com
    kinds: [RedisFailover]
    sources: [https://github.com/spotahome/redis-operator/blob/14149c4a27e7/example/redisfailover/basic.yaml]
  - group: app.redislabs.com
    kinds: [RedisEnterpriseCluster, RedisEnterpriseDatabase]
    sources:
      - https://github.com/RedisLabs/redis-enterprise-k8s-docs/blob/9236c3370fbc/examples/v1/rec.yaml
      - https://github.com/RedisLabs/redis-enterprise-k8s-docs/blob/4e52376fe1d7/examples/v1alpha1/redb.yaml
  - group: valkey.io
    kinds: [ValkeyCluster]
    sources: [https://github.com/valkey-io/valkey-operator/blob/0f6a52cb30b3/PROJECT]
  - group: dragonflydb.io
    kinds: [Dragonfly]
    sources: [https://github.com/dragonflydb/dragonfly-operator/blob/bf8b598c3381/PROJECT]
  # Other databases
  - group: clickhouse.altinity.com
    kinds: [ClickHouseInstallation]
    sources: [https://github.com/Altinity/clickhouse-operator/blob/672ca37a5b7b/docs/chi-examples/01-simple-layout-01-1shard-1repl.yaml]
  - group: clickhouse-keeper.altinity.com
    kinds: [ClickHouseKeeperInstallation]
    sources: [https://github.com/Altinity/clickhouse-operator/blob/0a4ebb1b183e/docs/chk-examples/02-extended-1-node.yaml]
  - group: cassandra.datastax.com
    kinds: [CassandraDatacenter]
    sources: [https://github.com/k8ssandra/cass-operator/blob/09942b50bf06/PROJECT]
  - group: k8ssandra.io
    kinds: [K8ssandraCluster]
    sources: [https://github.com/k8ssandra/k8ssandra-operator/blob/001b8957e86b/test/testdata/fixtures/single-dc/k8ssandra.yaml]
  - group: medusa.k8ssandra.io
    kinds: [MedusaBackup]
    sources: [https://github.com/k8ssandra/k8ssandra-operator/blob/053422e2fb6d/PROJECT]
  - group: scylla.scylladb.com
    kinds: [ScyllaCluster]
    sources: [https://github.com/scylladb/scylla-operator/blob/0ceed9147460/helm/scylla/templates/scyllacluster.yaml]
  - group: crdb.cockroachlabs.com
    kinds: [CrdbCluster]
    sources: [https://github.com/cockroachdb/cockroach-operator/blob/0007aa2e702e/examples/example.yaml]
  - group: couchbase.com
    kinds: [CouchbaseCluster, CouchbaseBucket]
    sources:
      - https://github.com/couchbase-partners/helm-charts/blob/97d41b8bc6e0/charts/couchbase-operator/templates/couchbase-cluster.yaml
      - https://github.com/couchbase-partners/helm-charts/blob/4610a001dd22/charts/couchbase-operator/templates/couchbase-bucket.yaml
  - group: database.arangodb.com
    kinds: [ArangoDeployment]
    sources: [https://github.com/arangodb/kube-arangodb/blob/01bc0883eb30/examples/simple-cluster.yaml]
  - group: apps.foundationdb.org
    kinds: [FoundationDBCluster]
    sources: [https://github.com/FoundationDB/fdb-kubernetes-operator/blob/1385b73c4a5c/PROJECT]
  - group: elasticsearch.k8s.elastic.co
    kinds: [Elasticsearch]
    sources: [https://github.com/elastic/cloud-on-k8s/blob/01eaa4d411d2/config/samples/elasticsearch/elasticsearch.yaml]
  - group: opensearch.org
    kinds: [OpenSearchCluster]
    sources: [https://github.com/opensearch-project/opensearch-k8s-operator/blob/0e6a58390ab9/charts/opensearch-cluster/templates/cluster.yaml]
  - group: opensearch.opster.io
    kinds: [OpenSearchCluster]
    sources: [https://github.com/opensearch-project/opensearch-k8s-operator/blob/1a8223c18472/opensearch-operator/PROJECT]
  - group: operator.etcd.io
    kinds: [EtcdCluster]
    sources: [https://github.com/etcd-io/etcd-operator/blob/0d5177abd2f1/PROJECT]
  - group: zookeeper.pravega.io
    kinds: [ZookeeperCluster]
    sources: [https://github.com/pravega/zookeeper-operator/blob/83b9c49d21e3/PROJECT]
  - group: operator.victoriametrics.com
    kinds: [VMSingle, VMCluster, VLSingle, VLCluster]
    sources:
      - https://github.com/VictoriaMetrics/operator/blob/07927d86e0e3/PROJECT
      - https://github.com/VictoriaMetrics/operator/blob/ff21de4da8f2/config/examples/vlsingle.yaml
      - https://github.com/VictoriaMetrics/operator/blob/ff21de4da8f2/config/examples/vlcluster.yaml
  - group: kubedb.com
    kinds: ["*"]
    except: [Memcached, PgBouncer, ProxySQL, RedisSentinel]
    sources:
      - https://github.com/kubedb/docs/blob/694e0aab51f7/docs/examples/postgres/quickstart/quick-postgres-v1.yaml
      - https://github.com/kubedb/apimachinery/blob/f2f00500bd5a/apis/kubedb/v1/register.go
  - group: apps.kubeblocks.io
    kinds: [Cluster, Component]
    sources: [https://github.com/apecloud/kubeblocks/blob/0043be4d890d/PROJECT]
  - group: dataprotection.kubeblocks.io
    kinds: [Backup, BackupRepo]
    sources: [https://github.com/apecloud/kubeblocks/blob/0043be4d890d/PROJECT]
  # Queues
  - group: kafka.strimzi.io
    kinds: [Kafka, KafkaNodePool]
    sources: [https://github.com/strimzi/strimzi-kafka-operator/blob/1305b134999e/examples/kafka/kafka-single-node.yaml]
  - group: kafka.strimzi.io
    kinds: [KafkaTopic]
    when: { not: { annotation: [strimzi.io/managed, ["false"]] } }
    sources:
      - https://github.com/strimzi/strimzi-kafka-operator/blob/652b4755223d/examples/topic/kafka-topic.yaml
      - https://github.com/strimzi/strimzi-kafka-operator/blob/05d0c948c19a/documentation/modules/operators/proc-converting-managed-topics.adoc
  - group: rabbitmq.com
    kinds: [RabbitmqCluster, SuperStream]
    sources:
      - https://github.com/rabbitmq/cluster-operator/blob/1b298936237e/docs/examples/hello-world/rabbitmq.yaml
      - https://github.com/rabbitmq/messaging-topology-operator/blob/1dff3d44c993/PROJECT
  - group: rabbitmq.com
    kinds: [Queue, Vhost]
    when: { not: { is: [spec.deletionPolicy, [retain]] } }
    sources:
      - https://github.com/rabbitmq/messaging-topology-operator/blob/1618dfbec977/docs/examples/queues/quorum-queue.yaml
      - https://github.com/rabbitmq/messaging-topology-operator/blob/1618dfbec977/docs/examples/vhosts/vhost.yaml
  - group: jetstream.nats.io
    kinds: [Stream, KeyValue, ObjectStore]
    when: { not: { enabled: spec.preventDelete } }
    sources:
      - https://github.com/nats-io/nack/blob/1a835fb44504/docs/api.md
      - https://github.com/nats-io/nack/blob/19ba84c71856/pkg/jetstream/apis/jetstream/v1beta2/types.go
  - group: cluster.redpanda.com
    kinds: [Redpanda, Topic]
    sources: [https://github.com/redpanda-data/redpanda-operator/blob/e0caf3528e67/operator/PROJECT]
  - group: redpanda.vectorized.io
    kinds: [Cluster]
    sources: [https://github.com/redpanda-data/redpanda-operator/blob/e0caf3528e67/operator/PROJECT]
  - group: resource.streamnative.io
    kinds: [PulsarTenant, PulsarNamespace, PulsarTopic]
    when: { not: { is: [spec.lifecyclePolicy, [KeepAfterDeletion]] } }
    sources:
      - https://github.com/streamnative/pulsar-resources-operator/blob/0a9d4425e336/config/samples/resource_v1alpha1_pulsartopic.yaml
      - https://github.com/streamnative/pulsar-resources-operator/blob/187d2bdd1e61/docs/pulsar_resource_lifecycle.md
  # Storage clusters and buckets
  - group: ceph.rook.io
    kinds:
      - CephCluster
      - CephBlockPool
      - CephObjectZone
      - CephFilesystemSubVolumeGroup
      - CephBlockPoolRadosNamespace
    sources:
      - https://github.com/rook/rook/blob/06ac5cb69993/pkg/apis/ceph.rook.io/v1/register.go
      - https://github.com/rook/rook/blob/2cc90d191ed0/deploy/examples/radosnamespace.yaml
  - group: ceph.rook.io
    kinds: [CephFilesystem]
    when: { not: { enabled: spec.preserveFilesystemOnDelete } }
    sources: [https://github.com/rook/rook/blob/0b4ff151247b/deploy/examples/filesystem-test.yaml]
  - group: ceph.rook.io
    kinds: [CephObjectStore]
    when: { not: { enabled: spec.preservePoolsOnDelete } }
    sources: [https://github.com/rook/rook/blob/2cc90d191ed0/deploy/examples/object-test.yaml]
  - group: minio.min.io
    kinds: [Tenant]
    sources: [https://github.com/minio/operator/blob/0ab6cff0b495/examples/kustomization/tenant-tiny/tenant.yaml]
  - group: openebs.io
    kinds: [DiskPool]
    sources: [https://github.com/openebs/mayastor-docs/blob/09f795bd178a/quickstart/configure-mayastor.md]
  - group: piraeus.io
    kinds: [LinstorCluster]
    sources: [https://github.com/piraeusdatastore/piraeus-operator/blob/12fd7858c48d/docs/tutorial/get-started.md]
  - group: piraeus.io
    kinds: [LinstorSatelliteConfiguration]
    when: { set: spec.storagePools }
    sources: [https://github.com/piraeusdatastore/piraeus-operator/blob/12fd7858c48d/docs/tutorial/get-started.md]
  - group: core.libopenstorage.org
    kinds: [StorageCluster]
    sources: [https://github.com/libopenstorage/operator/blob/022d131801ce/deploy/crds/core_v1_storagecluster_crd.yaml]
  - group: objectbucket.io
    kinds: [ObjectBucketClaim, ObjectBucket]
    data: cloud-resource
    sources:
      - https://github.com/rook/rook/blob/bd539ec64b20/deploy/examples/object-bucket-claim-delete.yaml
      - https://github.com/rook/rook/blob/06ac5cb69993/pkg/apis/ceph.rook.io/v1/register.go
  - group: objectstorage.k8s.io
    kinds: [BucketClaim]
    data: cloud-resource
    sources: [https://github.com/kubernetes-sigs/container-object-storage-interface/blob/0acbc6f6813c/client/config/crd/objectstorage.k8s.io_bucketclaims.yaml]
  - group: objectstorage.k8s.io
    kinds: [Bucket]
    data: cloud-resource
    when: { is: [spec.deletionPolicy, [Delete]] }
    sources: [https://github.com/kubernetes-sigs/container-object-storage-interface/blob/1024716a071c/client/config/crd/objectstorage.k8s.io_buckets.yaml]
  # Volumes and snapshots
  - group: snapshot.storage.k8s.io
    kinds: [VolumeSnapshot]
    data: volume
    sources: [https://github.com/kubernetes/website/blob/02c43d28cfcf/content/en/docs/concepts/storage/volume-snapshots.md]
  - group: snapshot.storage.k8s.io
    kinds: [VolumeSnapshotContent]
    data: volume
    when: { not: { is: [spec.deletionPolicy, [Retain]] } }
    sources: [https://github.com/kubernetes/website/blob/02c43d28cfcf/content/en/docs/concepts/storage/volume-snapshots.md]
  - group: groupsnapshot.storage.k8s.io
    kinds: [VolumeGroupSnapshot]
    data: volume
    sources: [https://github.com/kubernetes-csi/external-snapshotter/blob/57560c189f04/examples/kubernetes/groupsnapshot-v1beta1.yaml]
  - group: longhorn.io
    kinds: [Volume, Snapshot, Backup, BackupVolume, SystemBackup, BackingImage]
    data: volume
    sources:
      - https://github.com/longhorn/longhorn-manager/blob/1683a7319ea2/k8s/pkg/apis/longhorn/v1beta2/register.go
      - https://github.com/longhorn/longhorn/blob/016bbc51e7b4/uninstall/uninstall.yaml
  - group: zfs.openebs.io
    kinds: [ZFSVolume, ZFSSnapshot]
    data: volume
    sources: [https://github.com/openebs/zfs-localpv/blob/010deca72a59/pkg/apis/openebs.io/zfs/v1/register.go]
  - group: cdi.kubevirt.io
    kinds: [DataVolume]
    data: volume
    sources: [https://github.com/kubevirt/containerized-data-importer/blob/9e2c79b1e0d7/manifests/example/blank-image-datavolume.yaml]
  - group: kubevirt.io
    kinds: [VirtualMachine]
    data: volume
    when: { set: spec.dataVolumeTemplates }
    sources: [https://github.com/kubevirt/kubevirt/blob/399ee15bc728/examples/vm-alpine-datavolume.yaml]
  # Cloud resources
  - group: "*.services.k8s.aws"
    kinds: ["*"]
    except: *cloud-settings
    data: cloud-resource
    when: { not: { annotation: [services.k8s.aws/deletion-policy, [retain]] } }
    sources: [https://github.com/aws-controllers-k8s/community/blob/089880c50ba5/docs/content/docs/user-docs/deletion-policy.md]
  - group: "*.cnrm.cloud.google.com"
    kinds: ["*"]
    except: *cloud-settings
    data: cloud-resource
    when: { not: { annotation: [cnrm.cloud.google.com/deletion-policy, [abandon]] } }
    sources:
      - https://cloud.google.com/config-connector/docs/how-to/managing-deleting-resources
      - https://cloud.google.com/config-connector/docs/reference/annotations
  - group: "*.azure.com"
    kinds: ["*"]
    except: *cloud-settings
    data: cloud-resource
    when: { not: { annotation: [serviceoperator.azure.com/reconcile-policy, [skip, detach-on-delete]] } }
    sources:
      - https://github.com/Azure/azure-service-operator/blob/541261b511ee/v2/samples/resources/v1api/v1api20200601_resourcegroup.yaml
      - https://github.com/Azure/azure-service-operator/blob/0e5770d37dd1/docs/hugo/content/guide/annotations.md
  - group: atlas.mongodb.com
    kinds: [AtlasProject, AtlasDeployment]
    data: cloud-resource
    when: { not: { annotation: [mongodb.com/atlas-resource-policy, [keep]] } }
    sources:
      - https://github.com/mongodb/mongodb-atlas-kubernetes/blob/6799833e840b/docs/annotations.md
      - https://github.com/mongodb/mongodb-atlas-kubernetes/blob/00461ff73867/config/samples/atlas_v1_atlasdeployment.yaml
  - group: cluster.x-k8s.io
    kinds: [Cluster]
    data: cloud-resource
    sources: [https://github.com/kubernetes-sigs/cluster-api/blob/055910710e9e/test/infrastructure/docker/examples/simple-cluster.yaml]
  - group: provisioning.cattle.io
    kinds: [Cluster]
    data: cloud-resource
    sources: [https://github.com/rancher/rancher/blob/142849401c68/pkg/apis/provisioning.cattle.io/v1/zz_generated_register.go]
  - group: infra.contrib.fluxcd.io
    kinds: [Terraform]
    data: cloud-resource
    when: { enabled: spec.destroyResourcesOnDeletion }
    sources: [https://github.com/flux-iac/tofu-controller/blob/0d66bfcb5bb4/docs/use-tf-controller/provision-resources-and-destroy-them-when-terraform-object-gets-deleted.md]
  - group: app.terraform.io
    kinds: [Workspace]
    data: cloud-resource
    sources: [https://github.com/hashicorp/hcp-terraform-operator/blob/476b0a0626f9/docs/workspace.md]
  - group: app.terraform.io
    kinds: [Module]
    data: cloud-resource
    when: { any: [{ enabled: spec.destroyOnDeletion }, { is: [spec.deletionPolicy, [destroy]] }] }
    sources: [https://github.com/hashicorp/hcp-terraform-operator/blob/1c1fb5ee5ccf/docs/module.md]
  - group: pulumi.com
    kinds: [Stack]
    data: cloud-resource
    when: { enabled: spec.destroyOnFinalize }
    sources: [https://github.com/pulumi/pulumi-kubernetes-operator/blob/0281ea5cab85/docs/create-stacks-using-kubectl.md]
  # GitOps
  - group: argoproj.io
    kinds: [Application]
    data: deployed-objects
    when: { is: [metadata.finalizers, *argo-finalizers] }
    sources:
      - https://github.com/argoproj/argo-cd/blob/0466a23e967b/docs/operator-manual/application.yaml
      - https://github.com/argoproj/argo-cd/blob/074d72044770/docs/user-guide/app_deletion.md
  - group: argoproj.io
    kinds: [ApplicationSet]
    data: deployed-objects
    when:
      any:
        - { not: { enabled: spec.syncPolicy.preserveResourcesOnDeletion } }
        - { is: [spec.template.metadata.finalizers, *argo-finalizers] }
    sources:
      - https://github.com/argoproj/argo-cd/blob/01976d6c0228/docs/operator-manual/applicationset.yaml
      - https://github.com/argoproj/argo-cd/blob/02a4af07df75/docs/operator-manual/applicationset/Application-Deletion.md
  - group: helm.toolkit.fluxcd.io
    kinds: [HelmRelease]
    data: deployed-objects
    sources: [https://github.com/fluxcd/helm-controller/blob/00785fbfa3cb/PROJECT]
  - group: kustomize.toolkit.fluxcd.io
    kinds: [Kustomization]
    data: deployed-objects
    when:
      any:
        - { is: [spec.deletionPolicy, [Delete, WaitForTermination]] }
        - { all: [{ enabled: spec.prune }, { not: { is: [spec.deletionPolicy, [Orphan]] } }] }
    sources: [https://github.com/fluxcd/kustomize-controller/blob/00852088b3ed/docs/spec/v1/kustomizations.md]
  - group: helm.cattle.io
    kinds: [HelmChart]
    data: deployed-objects
    sources: [https://github.com/k3s-io/helm-controller/blob/636f30b11c24/manifests/example-helmchart.yaml]
  - group: fleet.cattle.io
    kinds: [GitRepo]
    data: deployed-objects
    sources: [https://github.com/rancher/fleet-docs/blob/0053ea4a7d37/docs/ref-gitrepo.md]
  - group: kappctrl.k14s.io
    kinds: [App]
    data: deployed-objects
    sources: [https://github.com/carvel-dev/kapp-controller/blob/138f948462cc/examples/simple-app-git/1.yml]
  # Objects that own a Namespace or a CRD
  - group: hnc.x-k8s.io
    kinds: [SubnamespaceAnchor]
    data: namespace-contents
    sources: [https://github.com/kubernetes-sigs/hierarchical-namespaces/blob/0ec42508ace4/docs/user-guide/how-to.md]
  - group: apiextensions.crossplane.io
    kinds: [CompositeResourceDefinition]
    data: custom-objects
    sources: [https://github.com/crossplane/crossplane/blob/060ee584a402/docs/concepts/composition.md]
  # Crossplane's managed resources, then its composite resources and claims, in any group
  - group: "*"
    kinds: ["*"]
    except: *cloud-settings
    shape: { any: [{ set: spec.forProvider }, { set: spec.initProvider }, { set: spec.providerConfigRef }] }
    data: cloud-resource
    when: *crossplane-deletes
    sources: [https://github.com/crossplane/docs/blob/27c192313cc6/content/v1.20/concepts/managed-resources.md]
  - group: "*"
    kinds: ["*"]
    except: *cloud-settings
    shape:
      any:
        - { set: spec.crossplane }
        - { set: spec.compositionRef }
        - { set: spec.compositionSelector }
        - { set: spec.writeConnectionSecretToRef }
    data: cloud-resource
    sources:
      - https://github.com/crossplane/docs/blob/13b09554610a/content/master/composition/composite-resources.md
      - https://github.com/crossplane/crossplane/blob/060ee584a402/docs/concepts/composition.md
