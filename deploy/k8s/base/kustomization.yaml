# The three roles and the migration. An overlay adds the namespace, the base URL and the back ends.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - redirector.yaml
  - writer.yaml
  - aggregator.yaml
  - migrate.yaml
  - ingress.yaml
  - egress.yaml
components:
  - ../components/pod
patches:
  - path: rollout.yaml
    target:
      kind: Deployment
  - path: edge-key.yaml
    target:
      kind: Deployment
      name: redirector|aggregator
configMapGenerator:
  - name: settings
    literals:
      # Long enough for a load balancer to stop sending to a pod that is going.
      - SHORTFLEET_DRAIN=15s
