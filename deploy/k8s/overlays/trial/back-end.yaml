apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: every-back-end
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/component: back-end
    spec:
      automountServiceAccountToken: false
      # Kafka and etcd would read the variables of their own Services as settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          readinessProbe:
            tcpSocket: {port: clients}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
