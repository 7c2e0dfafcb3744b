# Whatever no policy names is refused, in both directions.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shortfleet
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: shortfleet
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              shortfleet/ingress: "true"
      ports:
        - port: 8080
    - from:
        - namespaceSelector:
            matchLabels:
              shortfleet/monitoring: "true"
      ports:
        - port: 8081
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
