# What answers for the webhook.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: certificates
spec:
  selector:
    matchLabels: { app: certificates }
  template:
    metadata:
      labels: { app: certificates }
    spec:
      containers:
        - name: server
          image: example.com/certificates:1.0
---
apiVersion: v1
kind: Service
metadata:
  name: certificates
spec:
  selector: { app: certificates }
  ports:
    - port: 443
