apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 0
  maxReplicaCount: 8
  pollingInterval: 15
  cooldownPeriod: 300
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Exported by the scheduler, so it exists with zero workers. `max` deduplicates replicas.
        query: sum(max by (priority) (genretag_backlog_songs))
        threshold: "20000"
        activationThreshold: "0"
        ignoreNullValues: "false"
