# Written by tierup. Edit the recipe, not this file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - levels.yaml
