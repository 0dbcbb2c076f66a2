# Copies the fields of every-pod.yaml from the scheduler to the CronJob, whose pod has another path.
- source: {kind: Deployment, name: scheduler, fieldPath: spec.template.spec.automountServiceAccountToken}
  targets:
    - select: {kind: CronJob}
      fieldPaths: [spec.jobTemplate.spec.template.spec.automountServiceAccountToken]
      options: {create: true}
- source: {kind: Deployment, name: scheduler, fieldPath: spec.template.spec.enableServiceLinks}
  targets:
    - select: {kind: CronJob}
      fieldPaths: [spec.jobTemplate.spec.template.spec.enableServiceLinks]
      options: {create: true}
- source: {kind: Deployment, name: scheduler, fieldPath: spec.template.spec.securityContext}
  targets:
    - select: {kind: CronJob}
      fieldPaths: [spec.jobTemplate.spec.template.spec.securityContext]
      options: {create: true}
- source: {kind: Deployment, name: scheduler, fieldPath: spec.template.spec.volumes}
  targets:
    - select: {kind: CronJob}
      fieldPaths: [spec.jobTemplate.spec.template.spec.volumes]
      options: {create: true}
- source: {kind: Deployment, name: scheduler, fieldPath: spec.template.spec.containers.0.envFrom}
  targets:
    - select: {kind: CronJob}
      fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.envFrom]
      options: {create: true}
- source: {kind: Deployment, name: scheduler, fieldPath: spec.template.spec.containers.0.securityContext}
  targets:
    - select: {kind: CronJob}
      fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.securityContext]
      options: {create: true}
- source: {kind: Deployment, name: scheduler, fieldPath: spec.template.spec.containers.0.volumeMounts}
  targets:
    - select: {kind: CronJob}
      fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.volumeMounts]
      options: {create: true}
