apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  # KEDA sets the replicas. A rollout must not wait for a spare GPU.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9808"}
    spec:
      # A drain finishes only the songs being decoded; one that hangs takes three timeouts of 30 s.
      terminationGracePeriodSeconds: 120
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: genretag
          image: genretag-worker
          args: [worker, --metrics-port, "9808"]
          env:
            - {name: GENRETAG_DEVICE, value: cuda}
          ports:
            - {name: metrics, containerPort: 9808}
          resources:
            requests: {cpu: "8", memory: 6Gi}
            # The number of decoders follows the CPU limit.
            limits: {cpu: "8", memory: 6Gi, nvidia.com/gpu: 1}
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, timeoutSeconds: 10}
