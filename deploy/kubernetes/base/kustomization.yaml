# Requires a Secret named genretag; docs/deployment.md lists its keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: genretag
resources: [worker.yaml, scheduler.yaml, web.yaml, scaling.yaml, retraining.yaml]
labels:
  - pairs: {app.kubernetes.io/name: genretag}
    includeSelectors: true
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
replacements:
  - path: job-pod.yaml
configMapGenerator:
  - name: genretag
    literals: [GENRETAG_MODELS_URL=s3://models/genretag]
images:
  - {name: genretag-worker, newName: genretag, newTag: cuda}
  - {name: genretag-service, newName: genretag, newTag: cpu}
