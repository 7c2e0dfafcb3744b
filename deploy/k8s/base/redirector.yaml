apiVersion: apps/v1
kind: Deployment
metadata:
  name: redirector
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: redirector
  template:
    metadata:
      labels:
        app.kubernetes.io/component: redirector
    spec:
      containers:
        - name: shortfleet
          args: [redirector]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          ports:
            - name: http
              containerPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: redirector
spec:
  selector:
    app.kubernetes.io/component: redirector
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: redirector
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: redirector}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 50}
  behavior:
    # An edge that stops takes its warm cache with it.
    scaleDown:
      stabilizationWindowSeconds: 900
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: redirector
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: redirector
