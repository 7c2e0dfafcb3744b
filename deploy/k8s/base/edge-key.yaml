# The edge key has its own Secret, so that no edge or aggregator mounts the code key.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edges-and-aggregators
spec:
  template:
    spec:
      containers:
        - name: shortfleet
          env:
            - name: SHORTFLEET_EDGE_KEY
              value: "@/run/secrets/edge-key/edge-key"
          volumeMounts:
            - {name: edge-key, mountPath: /run/secrets/edge-key, readOnly: true}
      volumes:
        - name: edge-key
          secret: {secretName: edge-key}
