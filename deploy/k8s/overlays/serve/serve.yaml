apiVersion: v1
kind: Service
metadata:
  name: serve
spec:
  selector:
    app.kubernetes.io/component: serve
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: serve
spec:
  # Never more: each pod would have a store of its own.
  replicas: 1
  serviceName: serve
  selector:
    matchLabels:
      app.kubernetes.io/component: serve
  template:
    metadata:
      labels:
        app.kubernetes.io/component: serve
    spec:
      containers:
        - name: shortfleet
          args: [serve]
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: SHORTFLEET_ADMIN_KEY
              value: "@/run/secrets/keys/admin-key"
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: keys, mountPath: /run/secrets/keys, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: keys}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
