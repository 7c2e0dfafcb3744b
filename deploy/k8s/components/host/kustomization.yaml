# Takes the Ingress's host from SHORTFLEET_BASE_URL, so that the domain is written once.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
replacements:
  - source:
      kind: ConfigMap
      name: settings
      fieldPath: data.SHORTFLEET_BASE_URL
      options: {delimiter: /, index: 2}
    targets:
      - select:
          kind: Ingress
        fieldPaths: [spec.rules.0.host, spec.tls.0.hosts.0]
