# What tierup knows of other projects, to order a first install. `operators.rs` explains the fields.
# To add an operator, add rows with their sources.

kinds:
  - group: cert-manager.io
    kinds: [Certificate]
    makes: ["Secret/{spec.secretName}"]
    expects: ["{spec.issuerRef.kind|'Issuer'}/{spec.issuerRef.name}"]
    has_ready_condition: true
  - group: cert-manager.io
    kinds: [Issuer, ClusterIssuer]
    has_ready_condition: true
  - group: networking.k8s.io
    kinds: [Ingress]
    when: { any: [{ annotated: cert-manager.io/issuer }, { annotated: cert-manager.io/cluster-issuer }] }
    operator: cert-manager.io
    makes: ["Secret/{spec.tls.secretName}"]
    expects:
      - "{metadata.annotations.cert-manager.io/issuer-kind|'Issuer'}/{metadata.annotations.cert-manager.io/issuer}"
      - "ClusterIssuer/{metadata.annotations.cert-manager.io/cluster-issuer}"
  - group: external-secrets.io
    kinds: [ExternalSecret]
    when: { not: { is: [spec.target.creationPolicy, [Merge, None]] } }
    makes: ["Secret/{spec.target.name|metadata.name}"]
  - group: external-secrets.io
    kinds: [ExternalSecret]
    expects: ["{spec.secretStoreRef.kind|'SecretStore'}/{spec.secretStoreRef.name}"]
    has_ready_condition: true
  - group: external-secrets.io
    kinds: [SecretStore, ClusterSecretStore]
    has_ready_condition: true
  - group: bitnami.com
    kinds: [SealedSecret]
    makes: ["Secret/{metadata.name}"]
  - group: postgresql.cnpg.io
    kinds: [Cluster]
    makes: ["Secret/{metadata.name}-app", "Secret/{metadata.name}-superuser", "Secret/{metadata.name}-ca", "Service/{metadata.name}-rw", "Service/{metadata.name}-ro", "Service/{metadata.name}-r"]
    has_ready_condition: true
  - group: metallb.io
    kinds: [IPAddressPool]
    roles: [load-balancer]
  - group: cilium.io
    kinds: [CiliumLoadBalancerIPPool]
    roles: [load-balancer]

images:
  - images: [cert-manager-controller]
    operates: [cert-manager.io]
  - images: [external-secrets]
    operates: [external-secrets.io]
  - images: [sealed-secrets-controller]
    operates: [bitnami.com]
  - images: [cloudnative-pg]
    operates: [postgresql.cnpg.io]
  - images: [metallb/controller, metallb-controller]
    operates: [metallb.io]
    roles: [load-balancer]
  - images: [aws-load-balancer-controller]
    roles: [load-balancer]
  - images: [cilium]
    operates: [cilium.io]
    roles: [network]
  - images: [calico/node, tigera/operator, flannel, amazon-k8s-cni]
    roles: [network]
  - images: [multus-cni, whereabouts, install-cni]
    is_chained_cni: true

commands:
  - images: [kube-webhook-certgen]
    with: create
    after: --secret-name=
    kind: Secret
  - after: "create secret generic "
    kind: Secret
