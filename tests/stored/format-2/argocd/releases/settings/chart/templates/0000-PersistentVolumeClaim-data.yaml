{{ .Files.Get "files/0000-PersistentVolumeClaim-data.yaml" }}
