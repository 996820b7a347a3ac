# Postgres, Temporal, its UI and any number of workers. See docs/cluster.md.
name: queryloop

x-job: &job
  image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
  entrypoint: [/bin/sh]
  restart: 'no'
  volumes:
    - ./deploy:/deploy:ro

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 30s

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    # Temporal's services and every worker each keep a pool.
    command: [postgres, -c, max_connections=400]
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &temporal-password ${TEMPORAL_DB_PASSWORD:?set it in .env, as docs/cluster.md shows}
      QUERYLOOP_DB_PASSWORD: ${QUERYLOOP_DB_PASSWORD:?set it in .env, as docs/cluster.md shows}
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *health
      # Over TCP: while a new volume is being set up, a temporary server answers on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]

  schema:
    <<: *job
    command: [/deploy/schema.sh]
    environment:
      SQL_PASSWORD: *temporal-password
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *temporal-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
    ports:
      - 127.0.0.1:${TEMPORAL_PORT:-7233}:7233
    volumes:
      - ./deploy:/deploy:ro
    depends_on:
      schema: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, '7233']

  namespace:
    <<: *job
    command: [/deploy/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  ui:
    image: temporalio/ui:${TEMPORAL_UI_VERSION:-2.49.1}
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # It is served over plain HTTP, and sending a signal needs the cookie.
      TEMPORAL_CSRF_COOKIE_INSECURE: 'true'
    ports:
      - 127.0.0.1:${TEMPORAL_UI_PORT:-8233}:8080
    depends_on:
      namespace: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, '8080']

  worker:
    build:
      context: .
      args:
        WORKER_UID: ${WORKER_UID:-1000}
    command: [worker, --metrics, '0.0.0.0:9464']
    restart: unless-stopped
    deploy:
      replicas: 2
    # Commands run detached from the worker, so something else must reap them.
    init: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      QUERYLOOP_DATABASE_URL: postgres://queryloop:${QUERYLOOP_DB_PASSWORD}@postgres:5432/queryloop
      # Passed on only if they are set.
      ANTHROPIC_API_KEY:
      ANTHROPIC_AUTH_TOKEN:
      ANTHROPIC_BASE_URL:
      ANTHROPIC_MODEL:
    volumes:
      - home:/var/lib/queryloop
      # At the same path, so that a folder has one name for clients and workers.
      - type: bind
        source: &workspaces ${WORKSPACES:?set it in .env to the absolute path of the folder that holds your projects}
        target: *workspaces
    depends_on:
      namespace: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, -o, /dev/null, 'http://127.0.0.1:9464/metrics']

volumes:
  postgres:
  home:
