# Written by tierup. Edit the recipe, not this file.
helmDefaults:
  deleteTimeout: 600
  deleteWait: true
  timeout: 600
  wait: true
kubeVersion: "1.34.0"
releases:
  - name: monitoring
    namespace: monitoring
    chart: "./charts/monitoring-0.1.0-10b8c5148ed9.tgz"
    values:
      - releases/monitoring/values.yaml
    disableValidationOnInstall: true
