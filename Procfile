worker: genretag worker --metrics-port ${WORKER_METRICS_PORT:-9808}
scheduler: genretag scheduler --metrics-port ${SCHEDULER_METRICS_PORT:-9809}
web: genretag serve --port ${WEB_PORT:-8000}
