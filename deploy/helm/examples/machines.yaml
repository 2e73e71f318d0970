# Three confidential VMs beside the cluster, in the middle of an upgrade from v1 to v2.
keeper: keeper.owner.example:7444
host:
  image: registry.example/cloister-host:0.1.0
  maxConnections: 2000
releases:
  v1:
    bundle: support-v1
    machines: { a: 10.128.0.11, b: 10.128.0.12 }
  v2:
    bundle: support-v2
    machines: { a: 10.128.0.21 }
    models:
      claim: models
      weights: model.gguf
      secondPass: { config.json: bert/config.json, model.safetensors: bert/model.safetensors, vocab.txt: bert/vocab.txt }
nats:
  urls: [tls://nats-0.nats:4222, tls://nats-1.nats:4222, tls://nats-2.nats:4222]
  replicas: 3
  credentialsSecret: nats-credentials
  caConfigMap: nats-ca
service:
  type: LoadBalancer
networkPolicy:
  monitors:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
