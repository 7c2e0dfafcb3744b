apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-workload
spec:
  template:
    spec:
      containers:
        - name: shortfleet
          volumeMounts:
            - {name: back-ends, mountPath: /run/secrets/back-ends, readOnly: true}
      volumes:
        - name: back-ends
          secret: {secretName: back-ends}
