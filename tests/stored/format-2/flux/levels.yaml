# Written by tierup. Edit the recipe, not this file.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: tierup-level-0
  namespace: flux-system
spec:
  interval: "10m"
  path: "./clusters/flux/level-0"
  prune: true
  retryInterval: "30s"
  sourceRef:
    kind: GitRepository
    name: flux-system
  timeout: "660s"
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: tierup-level-1
  namespace: flux-system
spec:
  dependsOn:
    - name: tierup-level-0
  interval: "10m"
  path: "./clusters/flux/level-1"
  prune: true
  retryInterval: "30s"
  sourceRef:
    kind: GitRepository
    name: flux-system
  timeout: "660s"
  wait: true
