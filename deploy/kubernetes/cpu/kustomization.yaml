# An overlay of the base with CPU-only workers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
images:
  - {name: genretag, newTag: cpu}
patches:
  - target: {kind: Deployment, name: worker}
    patch: |
      - {op: remove, path: /spec/template/spec/tolerations}
      - {op: remove, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu}
      - {op: replace, path: /spec/template/spec/containers/0/env/0/value, value: cpu}
