# What every pod that runs the shortfleet image has, in a fleet or alone.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network.yaml
patches:
  - path: container.yaml
    target:
      kind: Deployment|StatefulSet|Job
  - path: server.yaml
    target:
      kind: Deployment|StatefulSet
labels:
  - pairs:
      app.kubernetes.io/name: shortfleet
    includeSelectors: true
