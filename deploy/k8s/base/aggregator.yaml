apiVersion: apps/v1
kind: Deployment
metadata:
  name: aggregator
spec:
  # Not autoscaled: each change of members pauses every partition, and Kafka holds a peak meanwhile.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: aggregator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: aggregator
    spec:
      containers:
        - name: shortfleet
          args: [aggregator]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 512Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: aggregator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: aggregator
