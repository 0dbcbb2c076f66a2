apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/component: web}
    spec:
      containers:
        - name: genretag
          image: genretag-service
          args: [serve, --host, 0.0.0.0]
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: 200m, memory: 1Gi}
            limits: {cpu: "2", memory: 3Gi}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 240}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 8000, targetPort: http}
