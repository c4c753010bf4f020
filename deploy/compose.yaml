# A cluster on one machine. docs/server.md says how to make the secrets in .env and start it.

name: butfor

x-butfor: &butfor
  build: ..
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    clickhouse: {condition: service_healthy}
    postgres: {condition: service_healthy}
    seaweedfs: {condition: service_healthy}

x-settings: &settings
  BUTFOR_ADMIN_KEY: ${BUTFOR_ADMIN_KEY:?set it in .env}
  BUTFOR_PUBLIC_URL: ${BUTFOR_PUBLIC_URL:-http://localhost:4318}
  BUTFOR_TRUSTED_PROXIES: 0.0.0.0/0  # only the gateway is published, and it sets the headers itself
  BUTFOR_CLICKHOUSE_URL: http://butfor:${CLICKHOUSE_PASSWORD:?set it in .env}@clickhouse:8123/butfor
  BUTFOR_POSTGRES_URL: postgresql://butfor:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/butfor
  BUTFOR_S3_URL: s3://butfor
  BUTFOR_S3_ENDPOINT: http://seaweedfs:8333
  BUTFOR_S3_ACCESS_KEY_ID: butfor
  BUTFOR_S3_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in .env}

services:
  gateway:
    image: nginx:1.31
    restart: unless-stopped
    depends_on: [ingest, web]
    ports:
      - ${PUBLISH_ON:-127.0.0.1}:4318:4318
      - ${PUBLISH_ON:-127.0.0.1}:4317:4317
    volumes:
      - ./gateway.conf:/etc/nginx/conf.d/default.conf:ro

  ingest:
    <<: *butfor
    environment: {<<: *settings, BUTFOR_ROLES: ingest}

  web:
    <<: *butfor
    environment: {<<: *settings, BUTFOR_ROLES: web}

  worker:
    <<: *butfor
    environment: {<<: *settings, BUTFOR_ROLES: worker}

  clickhouse:
    image: clickhouse/clickhouse-server:26.11
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: butfor
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set it in .env}
    ulimits:
      nofile: 262144
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./clickhouse.xml:/etc/clickhouse-server/config.d/butfor.xml:ro
    healthcheck:
      test: wget --quiet --spider http://127.0.0.1:8123/ping
      interval: 5s
      start_period: 2m

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: -c max_connections=300
    shm_size: 256m
    environment:
      POSTGRES_USER: butfor
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: pg_isready --host 127.0.0.1 --username butfor
      interval: 5s
      start_period: 2m

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway asks for a key, so the other parts listen on loopback.
    command:
      - server
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.config=/etc/seaweedfs/identities.json
      - -s3.iam=false
      - -s3.port.iceberg=0
    environment:
      WEED_MASTER_VOLUME_GROWTH_COPY_1: 1
    configs:
      - {source: identities, target: /etc/seaweedfs/identities.json}
    volumes:
      - seaweedfs:/data
    healthcheck:
      # It also makes the bucket, and has its writes synced to disk before they are acknowledged.
      test: >-
        wget --quiet --spider http://127.0.0.1:8333/healthz &&
        { wget --quiet --output-document /dev/null http://127.0.0.1:8888/buckets/butfor/ ||
        { printf '%s\n' 'fs.configure -locationPrefix /buckets/butfor/ -fsync -apply' 's3.bucket.create -name butfor'
        | weed shell -master 127.0.0.1:9333; false; }; }
      interval: 5s
      timeout: 20s
      start_period: 2m

configs:
  identities:
    content: >-
      {"identities": [{"name": "butfor", "actions": ["Admin"],
      "credentials": [{"accessKey": "butfor", "secretKey": "${S3_SECRET:?set it in .env}"}]}]}

volumes:
  clickhouse:
  postgres:
  seaweedfs:
