apiVersion: apps/v1
kind: StatefulSet
metadata: { name: shop }
spec:
  replicas: {{ .Values.replicas }}
  serviceName: shop
  selector: { matchLabels: { app: shop } }
  template:
    metadata: { labels: { app: shop } }
    spec:
      containers:
        - name: shop
          image: nginx:1.29
          volumeMounts:
            - { name: tls, mountPath: /tls }
            - { name: data, mountPath: /data }
      volumes: [{ name: tls, secret: { secretName: shop-tls } }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: shop }
spec: { selector: { app: shop }, ports: [{ port: 80 }] }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: shop }
spec:
  secretName: shop-tls
  dnsNames: [{{ quote .Values.host }}]
  issuerRef: { kind: ClusterIssuer, name: main }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: shop }
spec:
  parentRefs: [{ name: traefik-gateway, namespace: traefik }]
  hostnames: [{{ quote .Values.host }}]
  rules: [{ backendRefs: [{ name: shop, port: 80 }] }]
