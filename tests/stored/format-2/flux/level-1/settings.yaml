# Written by tierup. Edit the recipe, not this file.
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: settings-de416afa5f1d
  namespace: flux-system
spec:
  chart: "./clusters/flux/charts/manifests-0.0.0-33858f3d87b0.tgz"
  interval: "10m"
  reconcileStrategy: ChartVersion
  sourceRef:
    kind: GitRepository
    name: flux-system
---
apiVersion: v1
data:
  values.yaml: |
    {}
kind: ConfigMap
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: settings-values-a7c4d54776fc
  namespace: flux-system
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: settings
  namespace: flux-system
spec:
  chartRef:
    kind: HelmChart
    name: settings-de416afa5f1d
  commonMetadata:
    annotations:
      tierup/hash: bf96c9ebdfb8
  install:
    crds: Create
    createNamespace: false
    disableTakeOwnership: true
    disableWaitForJobs: true
    strategy:
      name: RetryOnFailure
      retryInterval: "30s"
  interval: "10m"
  maxHistory: 10
  releaseName: settings
  storageNamespace: shop
  targetNamespace: shop
  timeout: "600s"
  upgrade:
    crds: Skip
    disableTakeOwnership: true
    disableWaitForJobs: true
    strategy:
      name: RetryOnFailure
      retryInterval: "30s"
  values:
    tierupHash: bf96c9ebdfb8
  valuesFrom:
    - kind: ConfigMap
      name: settings-values-a7c4d54776fc
