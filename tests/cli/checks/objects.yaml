# Valid objects that use each rule of src/schema/rules.yaml, and a CRD with each sort of constraint.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.example.test }
spec:
  group: example.test
  names: { kind: Widget, plural: widgets }
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: { type: object, required: [phase], properties: { phase: { type: string, enum: [Up] } } }
            spec:
              type: object
              required: [size, mode, description]
              oneOf: [{ required: [host] }, { required: [socket] }]
              properties:
                size: { type: integer, minimum: 1, maximum: 100, multipleOf: 2 }
                ratio: { type: number, minimum: 0, exclusiveMinimum: true }
                count: { type: integer, format: int32 }
                mode: { type: string, enum: [fast, slow], default: slow }
                description: { type: string, minLength: 2, maxLength: 8 }
                host: { type: string, pattern: "^[a-z.]+$" }
                socket: { type: string }
                note: { type: string, nullable: true }
                enabled: { type: boolean, not: { enum: [false] } }
                port: { x-kubernetes-int-or-string: true, anyOf: [{ type: integer }, { type: string }], pattern: "^[a-z0-9]+$" }
                since: { type: string, format: date-time }
                key: { type: string, format: byte }
                address: { type: string, anyOf: [{ format: ipv4 }, { format: ipv6 }] }
                link: { type: string, format: uri }
                peer: { type: string, format: k8s-short-name }
                tags: { type: array, minItems: 1, maxItems: 2, x-kubernetes-list-type: set, items: { type: string } }
                limits: { type: object, minProperties: 1, additionalProperties: { type: integer } }
                free: { type: object, x-kubernetes-preserve-unknown-fields: true, properties: { known: { type: string } } }
                anything: { x-kubernetes-preserve-unknown-fields: true }
                open: { type: object, additionalProperties: true }
                inner: { type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true }
                tuning:
                  type: object
                  default: { level: 2 }
                  required: [level]
                  properties: { level: { type: integer, default: 3 } }
                routes:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, scheme]
                  items:
                    type: object
                    required: [name]
                    properties: { name: { type: string }, scheme: { type: string, default: http } }
---
apiVersion: example.test/v1
kind: Widget
metadata: { name: widget, labels: { tier: web }, annotations: { example.test/note: any text } }
spec:
  size: 4
  ratio: 0.5
  count: 1
  mode: fast
  description: small
  host: a.b
  note: text
  enabled: true
  port: http
  since: "2030-01-31T12:00:00Z"
  key: YWJj
  address: 192.0.2.1
  link: https://example.test/a
  peer: other
  tags: [a, b]
  limits: { a: 1 }
  free: { known: a, other: { deep: 1 } }
  anything: [1]
  open: { a: 1 }
  inner: { apiVersion: v1, kind: ConfigMap, metadata: { name: a, labels: { b: c } }, data: { a: b } }
  tuning: { level: 1 }
  routes: [{ name: a }, { name: a, scheme: grpc }]
status: { phase: Up }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, labels: { app.kubernetes.io/name: web } }
spec:
  replicas: 2
  minReadySeconds: 1
  revisionHistoryLimit: 3
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 25% } }
  selector: &selector { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web }, annotations: { note: text }, creationTimestamp: "2030-01-31T12:00:00Z" }
    spec:
      serviceAccountName: web
      priorityClassName: high
      hostname: web
      subdomain: shop
      restartPolicy: Always
      dnsPolicy: ClusterFirst
      nodeSelector: { disk: fast }
      imagePullSecrets: [{ name: login }]
      securityContext: { runAsUser: 1, runAsGroup: 1, fsGroup: 1, fsGroupChangePolicy: Always, seccompProfile: { type: RuntimeDefault } }
      tolerations: [{ key: gpu, operator: Exists, effect: NoSchedule }]
      topologySpreadConstraints: [{ maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: *selector }]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [{ key: a, operator: Exists }] }] }
          preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: { matchExpressions: [{ key: a, operator: Exists }] } }]
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - { weight: 1, podAffinityTerm: { topologyKey: zone, labelSelector: { matchExpressions: [{ key: a, operator: Exists }] } } }
      initContainers: [{ name: prepare, image: a, startupProbe: { grpc: { port: 90 } }, restartPolicy: Always }]
      containers:
        - name: main
          image: web
          imagePullPolicy: Always
          terminationMessagePolicy: File
          args: [run]
          ports: [{ name: http, containerPort: 80, hostPort: 80, protocol: TCP }]
          resources: { requests: { cpu: 100m, memory: 1Gi } }
          securityContext: { runAsUser: 1, runAsGroup: 1, privileged: false }
          envFrom: [{ secretRef: { name: a } }, { configMapRef: { name: a } }]
          env:
            - { name: A, value: "1" }
            - { name: B, valueFrom: { secretKeyRef: { name: a, key: b } } }
            - { name: C, valueFrom: { configMapKeyRef: { name: a, key: b } } }
            - { name: D, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: E, valueFrom: { resourceFieldRef: { resource: limits.cpu } } }
          volumeMounts: [{ name: host, mountPath: /a }]
          livenessProbe: { httpGet: { port: http, scheme: HTTP, httpHeaders: [{ name: a, value: b }] }, periodSeconds: 1, timeoutSeconds: 1 }
          readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: 1, successThreshold: 1, failureThreshold: 1 }
          startupProbe: { exec: { command: [a] } }
      volumes:
        - { name: host, hostPath: { path: /a, type: Directory } }
        - { name: a, secret: { secretName: a, defaultMode: 256, items: [{ key: a, path: b, mode: 256 }] } }
        - { name: b, configMap: { name: a, defaultMode: 256 } }
        - { name: c, downwardAPI: { items: [{ path: a, fieldRef: { fieldPath: metadata.name } }] } }
        - { name: d, projected: { sources: [{ serviceAccountToken: { path: a } }] } }
        - { name: e, persistentVolumeClaim: { claimName: a } }
        - { name: f, csi: { driver: a.test } }
        - { name: g, nfs: { server: a, path: /a } }
status: { replicas: 1 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:
  replicas: 1
  podManagementPolicy: Parallel
  updateStrategy: { type: OnDelete }
  selector: { matchLabels: { app: db } }
  template: { metadata: { labels: { app: db } }, spec: { containers: [{ name: main, image: db, ports: [{ containerPort: 1 }] }] } }
  volumeClaimTemplates: [{ metadata: { name: data }, spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } } }]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent }
spec:
  minReadySeconds: 1
  revisionHistoryLimit: 1
  selector: { matchLabels: { app: agent } }
  template: { metadata: { labels: { app: agent } }, spec: { containers: [{ name: main, image: agent }] } }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: nightly }
spec:
  schedule: "0 0 * * *"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata: { labels: { a: b } }
    spec: { template: { spec: { restartPolicy: Never, containers: [{ name: main, image: job }] } } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: once }
spec:
  backoffLimit: 1
  completions: 1
  parallelism: 1
  activeDeadlineSeconds: 9
  ttlSecondsAfterFinished: 9
  completionMode: NonIndexed
  template: { spec: { restartPolicy: Never, activeDeadlineSeconds: 9, containers: [{ name: main, image: job }] } }
---
{ apiVersion: v1, kind: Pod, metadata: { name: alone }, spec: { containers: [{ name: main, image: a }] } }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: web }
spec:
  maxReplicas: 3
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  metrics: [{ type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 50 } } }]
---
{ apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: { name: web }, spec: { minAvailable: 1, selector: { matchLabels: { a: b } } } }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: settings }, data: { a: b }, binaryData: { c: YWJj } }
---
{ apiVersion: v1, kind: Secret, metadata: { name: login }, data: { a: YWJj }, stringData: { b: c } }
---
{ apiVersion: v1, kind: ServiceAccount, metadata: { name: web }, secrets: [{ name: a }] }
---
{ apiVersion: v1, kind: Namespace, metadata: { name: shop } }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  type: NodePort
  sessionAffinity: None
  internalTrafficPolicy: Cluster
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: http, nodePort: 30080, protocol: TCP }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec: { accessModes: [ReadWriteOnce], volumeMode: Block, resources: { requests: { storage: 1Gi } } }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: disk }
spec: { accessModes: [ReadWriteOnce], capacity: { storage: 1Gi }, persistentVolumeReclaimPolicy: Retain, hostPath: { path: /a } }
---
{ apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: { name: fast }, provisioner: a.test, reclaimPolicy: Retain, volumeBindingMode: Immediate }
---
{ apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: { name: gpu }, handler: gpu }
---
{ apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: { name: high }, value: 9 }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web }
spec: { rules: [{ http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] } }] }
---
{ apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: { name: web }, spec: { controller: example.test/web } }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: web }
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress: [{ ports: [{ protocol: TCP, port: 80 }], from: [{ ipBlock: { cidr: 192.0.2.0/24 } }] }]
---
{ apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: { name: "a:b" }, rules: [{ apiGroups: [""], resources: [pods], verbs: [get] }] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: web }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: a }
subjects: [{ kind: ServiceAccount, name: web }]
---
{ apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: { name: web }, roleRef: { kind: ClusterRole, name: a } }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: web }
webhooks:
  - name: a.example.test
    sideEffects: None
    failurePolicy: Ignore
    matchPolicy: Exact
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
    clientConfig: { service: { name: web, namespace: shop, port: 443 } }
    rules: [{ apiGroups: [other.test], apiVersions: [v1], operations: [CREATE], resources: [others], scope: Cluster }]
