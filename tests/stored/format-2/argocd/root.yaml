# Written by tierup. Edit the recipe, not this file.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: tierup.root
  namespace: argocd
spec:
  destination:
    namespace: argocd
    server: https://kubernetes.default.svc
  project: default
  source:
    path: clusters/argocd/apps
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
