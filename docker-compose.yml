# PostgreSQL, Temporal, its UI, a worker and the HTTP service, published on loopback only. See docs/operating/running.md.
name: onceward

x-password: &password ${POSTGRES_PASSWORD:?set it in .env, for example to the output of openssl rand -hex 16}

x-onceward: &onceward
  build: .
  init: true
  restart: unless-stopped
  # Longer than any action's timeout, so that requests in flight are recorded.
  stop_grace_period: 2m
  environment:
    DATABASE_URL: postgres://onceward@postgres:5432/onceward
    PGPASSWORD: *password
    TEMPORAL_ADDRESS: temporal:7233
  volumes:
    - ./deploy/onceward.config.ts:/app/onceward.config.ts:ro
  depends_on:
    postgres: { condition: service_healthy }
    temporal-namespace: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: onceward
      POSTGRES_PASSWORD: *password
    ports: ['127.0.0.1:5432:5432']
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, because the image's first-run server listens on its socket alone and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, onceward]
      interval: 2s
      retries: 60

  temporal-schema:
    image: temporalio/admin-tools:1.31.0
    entrypoint: [/bin/sh, /temporal-schema.sh]
    environment:
      SQL_PASSWORD: *password
    volumes: ['./deploy/temporal-schema.sh:/temporal-schema.sh:ro']
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: onceward
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/onceward.yaml
    ports: ['127.0.0.1:7233:7233']
    volumes: ['./deploy/temporal.yaml:/etc/temporal/config/dynamicconfig/onceward.yaml:ro']
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 2s
      retries: 60
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    image: temporalio/admin-tools:1.31.0
    entrypoint:
      - /bin/sh
      - -c
      - |
        for try in $$(seq 60); do
          temporal operator namespace describe --namespace default && exit 0
          temporal operator namespace create --namespace default --retention 72h
          sleep 2
        done
        exit 1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ['127.0.0.1:8233:8080']
    depends_on:
      temporal: { condition: service_healthy }

  worker:
    <<: *onceward
    command: [worker, --config, onceward.config.ts]

  server:
    <<: *onceward
    command: [serve, --config, onceward.config.ts, --host, 0.0.0.0, --port, '8080']
    ports: ['127.0.0.1:8080:8080']
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]
      interval: 10s

volumes:
  postgres:
