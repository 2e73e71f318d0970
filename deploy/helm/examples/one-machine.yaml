# One confidential VM beside the cluster, with its batches on a volume.
keeper: keeper.owner.example:7444
host:
  image: registry.example/cloister-host:0.1.0
releases:
  v1:
    bundle: support-v1
    machines: { a: 10.128.0.11 }
storeClaim: batches
