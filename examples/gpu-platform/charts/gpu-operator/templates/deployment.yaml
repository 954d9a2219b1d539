apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpu-operator
spec:
  selector:
    matchLabels: { app: gpu-operator }
  template:
    metadata:
      labels: { app: gpu-operator }
    spec:
      priorityClassName: gpu-critical
      containers:
        - name: main
          image: example.com/gpu-operator:1.0
