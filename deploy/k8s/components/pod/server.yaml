# A server sizes its caches and buffers from its memory limit, so each requests as much memory as its limit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-server
spec:
  template:
    spec:
      # The drain, then 20 s for requests in flight and 10 s to flush clicks.
      terminationGracePeriodSeconds: 50
      containers:
        - name: shortfleet
          env:
            - name: SHORTFLEET_OPS_LISTEN
              value: ":8081"
            - name: SHORTFLEET_LOG_FORMAT
              value: json
          ports:
            - name: ops
              containerPort: 8081
          # No probe depends on a back end once the process is ready, so an outage restarts nothing
          # and the edges keep their caches.
          startupProbe:
            httpGet: {path: /healthz, port: ops}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 5
            timeoutSeconds: 3
