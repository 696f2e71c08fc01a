# The operator's image, and the default for queries' pods. Build it with the Dockerfile.
image:
  repository: localhost/rtq
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# For the operator's pod. A query names its own in spec.pod.imagePullSecrets.
imagePullSecrets: []

# A query without a checkpointLocation gets ROOT/NAMESPACE/NAME, such as s3://checkpoints/shop/totals.
checkpointRoot: ""

# Labels that mark spot nodes, each KEY or KEY=VALUE. Default: those of the platform that the nodes show.
spotLabels: []

# error, warn, info or debug.
logLevel: info

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    # The operator, and two checks of specs at their cap of 512Mi each.
    memory: 1280Mi

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
