# A fleet with one node of each back end, and no passwords: for trying it, not for keeping links.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shortfleet-trial
resources:
  - namespace.yaml
  - ../../base
  - cassandra.yaml
  - redis.yaml
  - kafka.yaml
  - etcd.yaml
  - network.yaml
images:
  # The images that you built and pushed.
  - name: shortfleet
    newName: shortfleet
    newTag: dev
  - name: shortfleet-etcd
    newName: shortfleet-etcd
    newTag: dev
configMapGenerator:
  - name: settings
    behavior: merge
    envs: [settings.env]
  - name: cassandra
    envs: [cassandra.env]
  - name: kafka
    envs: [kafka.env]
patches:
  - path: back-end.yaml
    target:
      kind: StatefulSet
  - target:
      kind: Deployment
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 512Mi}}
  # It is reached by port forwarding.
  - patch: |
      $patch: delete
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: shortfleet}
