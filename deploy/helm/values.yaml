# The chart runs one host for each enclave, and one Service in front of them all. It has no keeper, which belongs
# on the owner's machine, and no simulator. examples/ has whole settings for each kind of enclave.

# Required: the owner's keeper, as HOST:PORT.
keeper: ""

# Required: each release by a short name. A release is one build of the enclave with one manifest. An enclave keeps
# the manifest that it started with, so to change either, add a release and then remove the old one.
#
#   bundle       A ConfigMap whose key `bundle` is the file from `cloister keeper allow`.
#   models       Optional: `claim`, a volume with the files that `allow` names, and their paths in it:
#                `weights`, and `secondPass` with a path for each name.
#   machines     Confidential VMs beside the cluster: a name for each, with its address.
#   containers   In place of `machines`, enclaves in Confidential Containers: `replicas`, `runtimeClass`,
#                `image` by digest, `initData`, and optionally `resources`.
releases: {}

host:
  # Required: the `host` target of deploy/Containerfile.
  image: ""
  imagePullSecrets: []
  # How long running requests may take once a host is told to stop.
  drainSeconds: 30
  # The most clients' connections for each host. 0 leaves the host's own default.
  maxConnections: 0
  # More options of cloister-host, such as --intel-pcs=URL.
  extraArgs: []
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }
  nodeSelector: {}
  tolerations: []

# Batches need either `nats`, or with a single enclave `storeClaim`. Questions need neither.
nats:
  urls: []
  # How many of its nodes keep each batch. 0: three on a cluster, else one.
  replicas: 0
  # A Secret with the key `nats.creds`.
  credentialsSecret: ""
  # A ConfigMap with the key `ca.pem`.
  caConfigMap: ""
# A PersistentVolumeClaim.
storeClaim: ""

# It must pass TCP through: TLS ends in the enclave.
service:
  type: ClusterIP
  port: 7443
  annotations: {}

# How many pods, hosts and enclaves together, a drain of nodes may take at once.
maxUnavailable: 1

# These guard the service's availability. No promise of privacy rests on them.
networkPolicy:
  enabled: true
  # Who may connect as a client, as NetworkPolicy peers. Empty: anyone.
  clients: []
  # Who may read /metrics. Empty: nobody.
  monitors: []
  # Where hosts may connect, beside DNS and this chart's pods. They need the keeper, the machines, NATS, AMD or
  # Intel, and the manifest's servers. The default is all but link-local addresses, where clouds keep credentials.
  hostEgress:
    - to:
        - namespaceSelector: {}
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] }
  # A confidential container pulls its image through its own network. It needs nothing else.
  registryEgress:
    - to:
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] }
      ports:
        - port: 443
