# Each back end's port is open to the roles that use it, wherever the back end runs.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-cassandra
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [redirector, writer, aggregator, migrate]}
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 9042
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-redis
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [redirector, writer]}
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 6379
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-kafka
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [redirector, aggregator, migrate]}
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 9092
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-etcd
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [writer]}
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 2379
