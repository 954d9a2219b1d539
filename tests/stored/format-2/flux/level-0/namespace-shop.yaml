# Written by tierup. Edit the recipe, not this file.
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: namespace-shop-aa184050f552
  namespace: flux-system
spec:
  chart: "./clusters/flux/charts/manifests-0.0.0-f1615251261f.tgz"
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
  name: namespace-shop-values-a7c4d54776fc
  namespace: flux-system
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: namespace-shop
  namespace: flux-system
spec:
  chartRef:
    kind: HelmChart
    name: namespace-shop-aa184050f552
  commonMetadata:
    annotations:
      tierup/hash: "85c041adc667"
  install:
    crds: Create
    createNamespace: false
    disableTakeOwnership: false
    disableWaitForJobs: true
    strategy:
      name: RetryOnFailure
      retryInterval: "30s"
  interval: "10m"
  maxHistory: 10
  releaseName: namespace-shop
  storageNamespace: default
  targetNamespace: default
  timeout: "600s"
  upgrade:
    crds: Skip
    disableTakeOwnership: false
    disableWaitForJobs: true
    strategy:
      name: RetryOnFailure
      retryInterval: "30s"
  values:
    tierupHash: "85c041adc667"
  valuesFrom:
    - kind: ConfigMap
      name: namespace-shop-values-a7c4d54776fc
