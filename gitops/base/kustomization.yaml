# The operator with the chart's default values. docs/operate/install.md shows an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crd.yaml
  - operator.yaml
configurations:
  - query-image.yaml
