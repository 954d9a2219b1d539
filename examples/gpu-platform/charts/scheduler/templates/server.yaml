# What answers for the webhook.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  selector:
    matchLabels: { app: scheduler }
  template:
    metadata:
      labels: { app: scheduler }
    spec:
      containers:
        - name: server
          image: example.com/scheduler:1.0
---
apiVersion: v1
kind: Service
metadata:
  name: scheduler
spec:
  selector: { app: scheduler }
  ports:
    - port: 443
