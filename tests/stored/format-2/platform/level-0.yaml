# Written by tierup. Edit the recipe, not this file.
bases:
  - force-conflicts.yaml.gotmpl
helmDefaults:
  deleteTimeout: 600
  deleteWait: true
  timeout: 600
  wait: true
kubeVersion: "1.34.0"
releases:
  - name: basics
    namespace: kube-system
    chart: "./charts/manifests-0.0.0-af539aa0403c.tgz"
    values:
      - releases/basics/values.yaml
    createNamespace: false
  - name: monitoring-crds
    namespace: monitoring
    chart: "./charts/monitoring-crds-0.0.0-33c5986ea012.tgz"
    inherit:
      - template: force-conflicts
  - name: node-features
    namespace: node-features
    chart: "./charts/node-features-0.1.0-a015d21eab6d.tgz"
    values:
      - releases/node-features/values.yaml
  - name: scheduler-crds
    namespace: scheduler
    chart: "./charts/scheduler-crds-0.0.0-57024fa9e14c.tgz"
    inherit:
      - template: force-conflicts
