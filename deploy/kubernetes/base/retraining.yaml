apiVersion: batch/v1
kind: CronJob
metadata: {name: retraining}
spec:
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      # A rejected version fails the job, and a retry would not change that.
      backoffLimit: 0
      activeDeadlineSeconds: 21600
      template:
        metadata:
          labels: {app.kubernetes.io/component: retraining}
        spec:
          restartPolicy: Never
          containers:
            - name: genretag
              image: genretag-service
              # Add the options that the production version was trained with, such as --precision.
              args: [train, --min-new-labels, "200", --promote, --retag]
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {cpu: "4", memory: 6Gi}
