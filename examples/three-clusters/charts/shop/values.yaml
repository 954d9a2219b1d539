host: shop.example.com
replicas: 1
