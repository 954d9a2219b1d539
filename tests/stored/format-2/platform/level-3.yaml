# Written by tierup. Edit the recipe, not this file.
helmDefaults:
  deleteTimeout: 600
  deleteWait: true
  timeout: 600
  wait: true
kubeVersion: "1.34.0"
releases:
  - name: dashboards
    namespace: dashboards
    chart: "./charts/dashboards-0.1.0-a40f555bd882.tgz"
    values:
      - releases/dashboards/values.yaml
