# Two enclaves in Confidential Containers. Their evidence covers the enclave only if the keeper and every client pin
# the digest of `initData`; docs/kubernetes.md says how to make it.
keeper: keeper.owner.example:7444
host:
  image: registry.example/cloister-host:0.1.0
releases:
  v1:
    bundle: support-v1
    containers:
      replicas: 2
      runtimeClass: kata-qemu-snp
      image: registry.example/cloister-enclave@sha256:0000000000000000000000000000000000000000000000000000000000000000
      initData: H4sIexample
      resources:
        limits: { cpu: 2, memory: 6Gi }
nats:
  urls: [nats://nats:4222]
