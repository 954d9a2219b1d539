apiVersion: v2
name: manifests
version: "0.0.0"
