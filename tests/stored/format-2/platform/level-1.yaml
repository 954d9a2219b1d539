# Written by tierup. Edit the recipe, not this file.
helmDefaults:
  deleteTimeout: 600
  deleteWait: true
  timeout: 600
  wait: true
kubeVersion: "1.34.0"
releases:
  - name: certificates
    namespace: certificates
    chart: "./charts/certificates-0.1.0-592cd9956952.tgz"
    values:
      - releases/certificates/values.yaml
    disableValidationOnInstall: true
    apiVersions:
      - monitoring.example.com/v1/Monitor
  - name: gpu-operator
    namespace: gpu-system
    chart: "./charts/gpu-operator-0.1.0-9eef223174f0.tgz"
    values:
      - releases/gpu-operator/values.yaml
    createNamespace: false
    disableValidationOnInstall: true
  - name: scheduler
    namespace: scheduler
    chart: "./charts/scheduler-0.1.0-929bc4449aad.tgz"
    values:
      - releases/scheduler/values.yaml
    needs:
      - gpu-system/gpu-operator
    disableValidationOnInstall: true
