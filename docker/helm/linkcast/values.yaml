# docs/kubernetes.md explains these.
image:
  # Where you pushed the images of docker/Dockerfile, tagged VERSION-cpu, -gpu and -train.
  repository: linkcast
  version: ""  # By default, the chart's.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each is {name, url, version}. The first is the default model.
bundles: []
storage:
  # A secret whose entries become variables of the containers that fetch and publish.
  secret: ""
  env: {}
  sizeLimit: 10Gi

keys:
  # A secret with the entry api-keys and, if `admin` is true, admin-keys.
  secret: ""
  admin: false
  # Instead of keys: a gateway checks every caller, and nothing else can reach the pods.
  gatewayAuth: false

redis:
  secret: ""  # With the entry url.

# Options of `linkcast serve`, such as LINKCAST_SEARCH or LINKCAST_TRUSTED_PROXIES.
env: {}
drainSeconds: 5
startupSeconds: 600

replicas: 2  # Without autoscaling.
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 70
  metrics: []  # In place of the processor's, which says little on a GPU.
# With no GPU to spare, swap these two.
rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
disruptionBudget:
  maxUnavailable: 1

gpu:
  enabled: false
resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {cpu: "1", memory: 2Gi}
nodeSelector: {}
tolerations: []
podAnnotations: {}

serviceAccount:
  annotations: {}  # For a cloud's workload identity.
service:
  port: 80

training:
  enabled: false
  name: "1"  # Change this to train again with the same options.
  claim: ""  # A volume claim that holds the data, and takes the checkpoints and the bundle.
  data: []  # Paths within it.
  args: []  # Further options of `linkcast train`.
  publishTo: ""
  gpus: 0  # More than one shards the table, under torchrun.
  resources:
    requests: {cpu: "4", memory: 8Gi}
    limits: {memory: 8Gi}
  nodeSelector: {}
  tolerations: []
