apiVersion: apps/v1
kind: Deployment
metadata:
  name: writer
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: writer
  template:
    metadata:
      labels:
        app.kubernetes.io/component: writer
    spec:
      containers:
        - name: shortfleet
          args: [writer]
          resources:
            requests: {cpu: 250m, memory: 768Mi}
            limits: {memory: 768Mi}
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: SHORTFLEET_ADMIN_KEY
              value: "@/run/secrets/keys/admin-key"
            - name: SHORTFLEET_CODE_KEY
              value: "@/run/secrets/keys/code-key"
          volumeMounts:
            - {name: keys, mountPath: /run/secrets/keys, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: keys}
---
apiVersion: v1
kind: Service
metadata:
  name: writer
spec:
  selector:
    app.kubernetes.io/component: writer
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: writer
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: writer}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    # A writer that stops abandons its ranges.
    scaleDown:
      stabilizationWindowSeconds: 900
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: writer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: writer
