# The back ends have no passwords, so only shortfleet's pods may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: back-ends
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/component: back-end
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: shortfleet
