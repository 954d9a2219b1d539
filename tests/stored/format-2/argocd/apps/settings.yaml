# Written by tierup. Edit the recipe, not this file.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
    argocd.argoproj.io/sync-wave: "1"
  name: settings
  namespace: argocd
spec:
  destination:
    namespace: shop
    server: https://kubernetes.default.svc
  project: default
  source:
    helm:
      releaseName: settings
      skipTests: true
      valueFiles:
        - "../values.yaml"
    path: clusters/argocd/releases/settings/chart
    repoURL: https://git.example.com/platform.git
    targetRevision: HEAD
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    retry:
      backoff:
        duration: "5s"
        factor: 2
        maxDuration: "1m"
      limit: -1
      refresh: true
    syncOptions:
      - ServerSideApply=true
      - SkipDryRunOnMissingResource=true
