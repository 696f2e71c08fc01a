# The demo's kind cluster. It has one node, so that all workers can share one local volume.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
    extraPortMappings:
      - {containerPort: 30092, hostPort: 19292, listenAddress: 127.0.0.1}
