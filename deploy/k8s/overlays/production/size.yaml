# Multiples of three, for three zones. The minimums are high because a peak comes faster than new pods do.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redirector
spec:
  template:
    spec:
      containers:
        - name: shortfleet
          resources:
            requests: {cpu: 2, memory: 4Gi}
            limits: {memory: 4Gi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: redirector
spec:
  minReplicas: 6
  maxReplicas: 24
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: writer
spec:
  template:
    spec:
      containers:
        - name: shortfleet
          resources:
            requests: {cpu: 2, memory: 1536Mi}
            limits: {memory: 1536Mi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: writer
spec:
  minReplicas: 3
  maxReplicas: 12
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aggregator
spec:
  replicas: 6
  template:
    spec:
      containers:
        - name: shortfleet
          resources:
            requests: {cpu: 2, memory: 2Gi}
            limits: {memory: 2Gi}
