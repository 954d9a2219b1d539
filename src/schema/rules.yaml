# What the API server demands of built-in kinds beyond the types of their fields. Its OpenAPI documents
# mark fields as required that it does not insist on, so each rule here is one that its validation has,
# in pkg/apis/*/validation. `tests/cli/checks/server.rs` compares them with a real server.
#
# A rule is written as in a CRD. As in Go, an empty string counts as absent. Further words:
#   unique: true    no two items of the list may have the same keys, whichever way it is sent
#   keys: FORMAT    the form of a map's keys
#   lax: true       the server only decodes what is under this field; with a minor version, before that
#   minLength: 1    the field is a pointer or an item, so an empty string is not absent

# The form of an object's name, for the kinds that insist on one.
names:
  k8s-short-name: [Namespace, Service, StatefulSet]
  k8s-long-name:
    - ConfigMap
    - CronJob
    - DaemonSet
    - Deployment
    - Endpoints
    - HorizontalPodAutoscaler
    - Ingress
    - IngressClass
    - Job
    - LimitRange
    - MutatingWebhookConfiguration
    - NetworkPolicy
    - PersistentVolume
    - PersistentVolumeClaim
    - Pod
    - PriorityClass
    - ReplicaSet
    - ResourceQuota
    - RuntimeClass
    - Secret
    - ServiceAccount
    - StorageClass
    - ValidatingWebhookConfiguration
  path-segment: [ClusterRole, ClusterRoleBinding, PodDisruptionBudget, Role, RoleBinding]
longest_names: { CronJob: 52 }

types:
  meta.v1.ObjectMeta:
    properties:
      labels: &labels { keys: label-key, additionalProperties: { format: label-value } }
      annotations: { keys: annotation-key }
  meta.v1.LabelSelector: { properties: { matchLabels: *labels } }
  meta.v1.LabelSelectorRequirement:
    required: [key, operator]
    properties: { key: { format: label-key }, operator: { enum: [In, NotIn, Exists, DoesNotExist] } }

  # Pods
  core.v1.PodTemplateSpec: { required: [spec] }
  core.v1.Pod: { required: [spec] }
  core.v1.PodSpec:
    required: [containers]
    properties:
      containers: { unique: true, minItems: 1 }
      initContainers: { unique: true }
      volumes: { unique: true }
      nodeSelector: *labels
      serviceAccountName: &long { format: k8s-long-name }
      priorityClassName: *long
      hostname: &short { format: k8s-short-name }
      subdomain: *short
      restartPolicy: { enum: [Always, OnFailure, Never] }
      dnsPolicy: { enum: [ClusterFirst, ClusterFirstWithHostNet, Default, None] }
      activeDeadlineSeconds: &positive { minimum: 1 }
  core.v1.Container:
    required: [name, image]
    properties:
      name: *short
      imagePullPolicy: { enum: [Always, IfNotPresent, Never] }
      terminationMessagePolicy: { enum: [File, FallbackToLogsOnError] }
      volumeMounts: { unique: true }
  core.v1.ContainerPort:
    required: [containerPort]
    properties:
      containerPort: &port { minimum: 1, maximum: 65535 }
      hostPort: { minimum: 0, maximum: 65535 }
      name: &port-name { format: port-name }
      protocol: &protocol { enum: [TCP, UDP, SCTP] }
  core.v1.EnvVar: { required: [name] }
  core.v1.ObjectFieldSelector: { required: [fieldPath] }
  core.v1.ResourceFieldSelector: { required: [resource] }
  core.v1.SecretKeySelector: &key-selector
    required: [name, key]
    properties: { name: *long, key: { format: config-key } }
  core.v1.ConfigMapKeySelector: *key-selector
  core.v1.SecretEnvSource: &named { required: [name] }
  core.v1.ConfigMapEnvSource: *named
  core.v1.VolumeMount: { required: [name, mountPath] }
  core.v1.Probe:
    anyOf: [{ required: [exec] }, { required: [grpc] }, { required: [httpGet] }, { required: [tcpSocket] }]
    properties:
      initialDelaySeconds: &natural { minimum: 0 }
      timeoutSeconds: *natural
      periodSeconds: *natural
      successThreshold: *natural
      failureThreshold: *natural
  core.v1.HTTPGetAction:
    required: [port]
    properties: { port: &port-or-name { minimum: 1, maximum: 65535, format: port-name }, scheme: { enum: [HTTP, HTTPS] } }
  core.v1.HTTPHeader: *named
  core.v1.TCPSocketAction: { required: [port], properties: { port: *port-or-name } }
  core.v1.GRPCAction: { required: [port], properties: { port: *port } }
  core.v1.ExecAction: { required: [command] }
  core.v1.SecurityContext: { properties: { runAsUser: *natural, runAsGroup: *natural } }
  core.v1.PodSecurityContext:
    properties:
      runAsUser: *natural
      runAsGroup: *natural
      fsGroup: *natural
      fsGroupChangePolicy: { enum: [Always, OnRootMismatch], minLength: 1 }
  core.v1.SeccompProfile: { required: [type], properties: { type: { enum: [Localhost, RuntimeDefault, Unconfined] } } }
  core.v1.Toleration:
    properties:
      key: { format: label-key }
      operator: { enum: [Equal, Exists, Gt, Lt] }
      effect: { enum: [NoSchedule, PreferNoSchedule, NoExecute] }
  core.v1.NodeSelector: { required: [nodeSelectorTerms] }
  core.v1.NodeSelectorRequirement:
    required: [key, operator]
    properties: { operator: { enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt] } }
  core.v1.PreferredSchedulingTerm: { required: [weight], properties: { weight: &weight { minimum: 1, maximum: 100 } } }
  core.v1.WeightedPodAffinityTerm: { required: [weight, podAffinityTerm], properties: { weight: *weight } }
  core.v1.PodAffinityTerm: { required: [topologyKey] }
  core.v1.TopologySpreadConstraint:
    required: [maxSkew, topologyKey, whenUnsatisfiable]
    properties: { maxSkew: *positive, whenUnsatisfiable: { enum: [DoNotSchedule, ScheduleAnyway] } }

  # Volumes
  core.v1.Volume: { required: [name], properties: { name: *short } }
  core.v1.SecretVolumeSource: { required: [secretName], properties: { defaultMode: &mode { minimum: 0, maximum: 511 } } }
  core.v1.ConfigMapVolumeSource: { required: [name], properties: { defaultMode: *mode } }
  core.v1.KeyToPath: { required: [key, path], properties: { mode: *mode } }
  core.v1.DownwardAPIVolumeFile: { required: [path] }
  core.v1.ServiceAccountTokenProjection: { required: [path] }
  core.v1.HostPathVolumeSource:
    required: [path]
    properties: { type: { enum: [DirectoryOrCreate, Directory, FileOrCreate, File, Socket, CharDevice, BlockDevice] } }
  core.v1.PersistentVolumeClaimVolumeSource: { required: [claimName] }
  core.v1.CSIVolumeSource: { required: [driver] }
  core.v1.NFSVolumeSource: { required: [server, path] }
  core.v1.PersistentVolumeClaim: { required: [spec] }
  core.v1.PersistentVolumeClaimSpec:
    required: [accessModes, resources]
    properties:
      accessModes: &access-modes { items: { enum: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod], minLength: 1 } }
      volumeMode: { enum: [Block, Filesystem], minLength: 1 }
  core.v1.VolumeResourceRequirements: { required: [requests] }
  core.v1.PersistentVolume: { required: [spec] }
  core.v1.PersistentVolumeSpec:
    required: [accessModes, capacity]
    properties: { accessModes: *access-modes, persistentVolumeReclaimPolicy: { enum: [Delete, Recycle, Retain] } }
  storage.v1.StorageClass:
    required: [provisioner]
    properties: { reclaimPolicy: { enum: [Delete, Retain] }, volumeBindingMode: { enum: [Immediate, WaitForFirstConsumer], minLength: 1 } }

  # Workloads
  apps.v1.Deployment: &with-spec { required: [spec] }
  apps.v1.DaemonSet: *with-spec
  apps.v1.StatefulSet: *with-spec
  apps.v1.DeploymentSpec:
    required: [selector, template]
    properties: { replicas: *natural, minReadySeconds: *natural, revisionHistoryLimit: *natural }
  apps.v1.DeploymentStrategy: { properties: { type: { enum: [Recreate, RollingUpdate] } } }
  apps.v1.DaemonSetSpec:
    required: [selector, template]
    properties: { minReadySeconds: *natural, revisionHistoryLimit: *natural }
  apps.v1.StatefulSetSpec:
    required: [selector, template]
    properties:
      replicas: *natural
      podManagementPolicy: { enum: [OrderedReady, Parallel] }
      volumeClaimTemplates: &lax { lax: true }
      template: { lax: 34 }
  apps.v1.StatefulSetUpdateStrategy: { properties: { type: { enum: [OnDelete, RollingUpdate, Recreate] } } }
  batch.v1.Job: *with-spec
  batch.v1.JobSpec:
    required: [template]
    properties:
      template: { properties: { spec: { required: [restartPolicy], properties: { restartPolicy: { enum: [Never, OnFailure] } } } } }
      backoffLimit: *natural
      completions: *natural
      parallelism: *natural
      activeDeadlineSeconds: *natural
      ttlSecondsAfterFinished: *natural
      completionMode: { enum: [Indexed, NonIndexed], minLength: 1 }
  batch.v1.CronJob: *with-spec
  batch.v1.CronJobSpec:
    required: [schedule, jobTemplate]
    properties:
      concurrencyPolicy: { enum: [Allow, Forbid, Replace] }
      successfulJobsHistoryLimit: *natural
      failedJobsHistoryLimit: *natural
  batch.v1.JobTemplateSpec: { required: [spec], properties: { metadata: *lax } }
  autoscaling.v2.HorizontalPodAutoscaler: *with-spec
  autoscaling.v2.HorizontalPodAutoscalerSpec: { required: [scaleTargetRef, maxReplicas], properties: { maxReplicas: *positive } }
  autoscaling.v2.CrossVersionObjectReference: { required: [kind, name] }
  autoscaling.v2.MetricSpec:
    required: [type]
    properties: { type: { enum: [ContainerResource, External, Object, Pods, Resource] } }
  autoscaling.v2.ResourceMetricSource: { required: [name, target] }
  autoscaling.v2.MetricTarget: { required: [type], properties: { type: { enum: [AverageValue, Utilization, Value] } } }

  # Configuration
  core.v1.ConfigMap: { properties: { data: &config { keys: config-key }, binaryData: *config } }
  core.v1.Secret: { properties: { data: *config, stringData: *config } }

  # Networking
  core.v1.Service: *with-spec
  core.v1.ServiceSpec:
    anyOf:
      - { required: [ports] }
      - { required: [externalName] }
      - { required: [clusterIP], properties: { clusterIP: { enum: [None] } } }
      - { required: [clusterIPs] }
    properties:
      type: { enum: [ClusterIP, ExternalName, LoadBalancer, NodePort] }
      sessionAffinity: { enum: [ClientIP, None] }
      internalTrafficPolicy: { enum: [Cluster, Local], minLength: 1 }
      selector: *labels
      ports: { unique: true }
  core.v1.ServicePort:
    required: [port]
    properties:
      port: *port
      targetPort: { minimum: 0, maximum: 65535, format: port-name }
      name: *short
      protocol: *protocol
  networking.v1.HTTPIngressRuleValue: { required: [paths] }
  networking.v1.HTTPIngressPath:
    required: [pathType, backend]
    properties: { pathType: { enum: [Exact, ImplementationSpecific, Prefix] } }
  networking.v1.IngressServiceBackend: { required: [name, port] }
  networking.v1.IngressClassSpec: { required: [controller] }
  networking.v1.NetworkPolicySpec: { properties: { policyTypes: { items: { enum: [Egress, Ingress] } } } }
  networking.v1.NetworkPolicyPort: { properties: { protocol: *protocol, port: *port-or-name } }
  networking.v1.IPBlock: { required: [cidr], properties: { cidr: { format: cidr } } }

  # Access and admission
  rbac.v1.PolicyRule:
    required: [verbs]
    anyOf: [{ required: [apiGroups, resources] }, { required: [nonResourceURLs] }]
  rbac.v1.RoleBinding: &bound { required: [roleRef] }
  rbac.v1.ClusterRoleBinding: *bound
  rbac.v1.RoleRef:
    required: [kind, name]
    properties: { kind: { enum: [ClusterRole, Role] }, apiGroup: { enum: [rbac.authorization.k8s.io] } }
  rbac.v1.Subject: { required: [kind, name], properties: { kind: { enum: [Group, ServiceAccount, User] } } }
  admissionregistration.v1.ValidatingWebhook: &webhook
    required: [name, clientConfig, sideEffects, admissionReviewVersions]
    properties:
      sideEffects: { enum: [None, NoneOnDryRun] }
      failurePolicy: { enum: [Fail, Ignore], minLength: 1 }
      matchPolicy: { enum: [Equivalent, Exact], minLength: 1 }
      timeoutSeconds: { minimum: 1, maximum: 30 }
  admissionregistration.v1.MutatingWebhook: *webhook
  admissionregistration.v1.ValidatingWebhookConfiguration: &webhooks { properties: { webhooks: { unique: true } } }
  admissionregistration.v1.MutatingWebhookConfiguration: *webhooks
  admissionregistration.v1.WebhookClientConfig: { anyOf: [{ required: [service] }, { required: [url] }] }
  admissionregistration.v1.ServiceReference: { required: [name, namespace], properties: { port: *port } }
  admissionregistration.v1.RuleWithOperations:
    required: [apiGroups, apiVersions, operations, resources]
    properties:
      operations: { items: { enum: ["*", CONNECT, CREATE, DELETE, UPDATE] } }
      scope: { enum: ["*", Cluster, Namespaced], minLength: 1 }
  node.v1.RuntimeClass: { required: [handler] }
