{{ .Files.Get "files/0000-Namespace-shop.yaml" }}
