# For a Prometheus inside the cluster, whose service account may list and watch pods.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  # The alerts and the dashboard rely on this name.
  - job_name: shortfleet
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [shortfleet]
        selectors:
          - role: pod
            label: app.kubernetes.io/name=shortfleet
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: ops;Running
        action: keep
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance
