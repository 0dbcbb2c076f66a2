# deploy/make-env /path/to/music
# docker compose -f deploy/compose.yaml up --detach --scale worker=3
name: genretag

x-genretag: &genretag
  image: genretag:${TORCH:-cpu}
  pull_policy: never  # the `bucket` service builds it
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &settings
    GENRETAG_CATALOG_URL: postgresql://genretag:${POSTGRES_PASSWORD:?run deploy/make-env}@postgres/genretag
    GENRETAG_BROKER_URL: redis://:${REDIS_PASSWORD:?run deploy/make-env}@redis:6379/0
    GENRETAG_MODELS_URL: s3://genretag/models
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ACCESS_KEY_ID: genretag
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/make-env}
    AWS_DEFAULT_REGION: us-east-1
  volumes:
    - home:/data
    - {type: bind, source: "${MUSIC:?run deploy/make-env}", target: /music, read_only: true}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}

services:
  worker:
    <<: *genretag
    command: [worker, --metrics-port, "9808"]
    stop_grace_period: 2m

  scheduler:
    <<: *genretag
    command: [scheduler, --metrics-port, "9809"]

  web:
    <<: *genretag
    command: [serve, --host, 0.0.0.0, --root, /music]
    environment:
      <<: *settings
      GENRETAG_WEB_TOKEN: ${WEB_TOKEN:?run deploy/make-env}
    ports: ["127.0.0.1:8000:8000"]

  # The only service that builds the image. The others that use it depend on this one.
  bucket:
    <<: *genretag
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: {TORCH: "${TORCH:-cpu}"}
    entrypoint: [python, -c]
    command:
      - import boto3; s3 = boto3.client("s3"); s3.list_buckets()["Buckets"] or s3.create_bucket(Bucket="genretag")
    restart: "no"
    depends_on:
      s3: {condition: service_healthy}

  redis:
    image: redis:7.4
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?run deploy/make-env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/make-env}
    healthcheck: &often
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s
      retries: 40
    volumes: ["redis:/data"]
    restart: unless-stopped

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: genretag
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env}
    healthcheck:
      <<: *often
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, genretag]
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    # Its master, volume and filer have no authentication, so they bind to the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.peers=none
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: genretag
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/make-env}
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
    volumes: ["s3:/data"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/make-env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/genretag.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/genretag.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/genretag.yaml:ro
      - ./grafana/genretag.json:/etc/grafana/dashboards/genretag.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  home:
  redis:
  postgres:
  s3:
  prometheus:
  grafana:
