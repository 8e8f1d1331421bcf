# docker compose up --build --scale worker=3
# Add --profile sqlite, --profile postgres or --profile neo4j for a store, its sink and the API. See docs/stores.md.
# PostgreSQL and Neo4j do not start without STORE_PASSWORD. `:?` would demand it for every other profile too.
name: factmill

x-settings: &settings
  FACTMILL_BROKER: kafka:19092
  FACTMILL_DATA_DIR: /data
  FACTMILL_HTTP_HOST: 0.0.0.0
  FACTMILL_HTTP_PORT: 9464
  # A name with no value is passed on from your shell, if it is set there.
  OPENAI_API_KEY:
  ANTHROPIC_API_KEY:
  HF_ENDPOINT:
  HF_TOKEN:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  FACTMILL_AGENTS:
  FACTMILL_API_KEY:
  FACTMILL_ASK_FOR:
  FACTMILL_BASE_URL:
  FACTMILL_BATCH_SIZE:
  FACTMILL_CACHED_INPUT_PRICE:
  FACTMILL_CHECK_MEANING:
  FACTMILL_CHUNKING:
  FACTMILL_CHUNK_SIZE:
  FACTMILL_COMPACTION_LAG:
  FACTMILL_CONCURRENCY:
  FACTMILL_CONNECT_TIMEOUT:
  FACTMILL_CONTEXT_CLAIMS_LIMIT:
  FACTMILL_CONTEXT_WINDOW:
  FACTMILL_DAILY_BUDGET:
  FACTMILL_DAILY_TOKEN_BUDGET:
  FACTMILL_DATE_ORDER:
  FACTMILL_EMBEDDER:
  FACTMILL_EMBEDDING_MODEL:
  FACTMILL_EXTRACTION_TIMEOUT:
  FACTMILL_EXTRACTOR:
  FACTMILL_FILE_DATE:
  FACTMILL_FILE_ENCODING:
  FACTMILL_FILE_GROUP:
  FACTMILL_FILE_TEXT:
  FACTMILL_FILE_TIMEZONE:
  FACTMILL_FILE_USER:
  FACTMILL_GROUP_DAILY_BUDGET:
  FACTMILL_GROUP_DAILY_TOKEN_BUDGET:
  FACTMILL_INPUT_PRICE:
  FACTMILL_INSTRUCTIONS:
  FACTMILL_JUDGE:
  FACTMILL_LOG_FORMAT:
  FACTMILL_LOG_LEVEL:
  FACTMILL_MAX_MESSAGE_BYTES:
  FACTMILL_MAX_TEXT_LENGTH:
  FACTMILL_MAX_TOKENS:
  FACTMILL_MODEL:
  FACTMILL_ONTOLOGY:
  FACTMILL_OUTPUT_PREFIX:
  FACTMILL_OUTPUT_PRICE:
  FACTMILL_OUTPUT_RETENTION:
  FACTMILL_PARTITIONS:
  FACTMILL_PREFIX:
  FACTMILL_REASONING_EFFORT:
  FACTMILL_REDACT:
  FACTMILL_REDACT_PATTERNS:
  FACTMILL_REDACT_REGION:
  FACTMILL_REQUESTS_PER_MINUTE:
  FACTMILL_RETENTION:
  FACTMILL_SESSION_TIMEOUT:
  FACTMILL_SHUTDOWN_GRACE:
  FACTMILL_TEMPERATURE:
  FACTMILL_TIMEOUT_SECONDS:
  FACTMILL_TOKENS_PER_MINUTE:
  FACTMILL_TOPIC_CONFIG:
  FACTMILL_TRUSTED_ROLES:
  FACTMILL_WORKER_ID:

x-factmill: &factmill
  build: .
  restart: unless-stopped
  stop_grace_period: 40s
  # Every variable in this file reaches the containers, whether or not it is named above.
  env_file:
    - path: .env
      required: false
  volumes:
    # Models, the state cache and the SQLite store. Processes lock the files they use, so they can share it.
    - workers:/data

x-sink: &sink
  <<: *factmill
  command: [sink]
  # The image's check asks a worker's HTTP port, which a sink does not have.
  healthcheck:
    disable: true

x-api: &api
  <<: *factmill
  command: [serve, --host, 0.0.0.0]
  ports:
    - 127.0.0.1:8484:8484
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8484/healthz')"]
    interval: 10s
    timeout: 5s
    start_period: 30s

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # An input topic that a producer makes by writing to it must not expire either.
      KAFKA_LOG_RETENTION_MS: -1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, localhost:19092]
      interval: 15s
      timeout: 15s
      retries: 10
      start_period: 20s

  worker:
    <<: *factmill
    depends_on:
      kafka:
        condition: service_healthy
    ports:
      # A free port of the host for each worker; `docker compose ps` lists them.
      - 127.0.0.1::9464
    environment: *settings
    extra_hosts:
      - host.docker.internal:host-gateway
    # Ollama's usual address would be the container itself, so the host's takes its place.
    entrypoint:
      - sh
      - -c
      - |
        case "$$FACTMILL_MODEL" in
          ollama:*) export FACTMILL_BASE_URL="$${FACTMILL_BASE_URL:-http://host.docker.internal:11434}" ;;
        esac
        exec factmill "$$@"
      - sh
    command: [worker]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  sink-sqlite:
    <<: *sink
    profiles: [sqlite]
    depends_on: &sqlite-is-up
      kafka:
        condition: service_healthy
    environment: &with-sqlite
      <<: *settings
      FACTMILL_STORE: sqlite:/data/store.sqlite3

  api-sqlite:
    <<: *api
    profiles: [sqlite]
    depends_on: *sqlite-is-up
    environment: *with-sqlite

  postgres:
    image: pgvector/pgvector:pg17
    profiles: [postgres]
    restart: unless-stopped
    ports:
      - 127.0.0.1:5432:5432
    environment:
      POSTGRES_USER: factmill
      POSTGRES_PASSWORD: ${STORE_PASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, factmill]
      interval: 5s
      retries: 12

  sink-postgres:
    <<: *sink
    profiles: [postgres]
    depends_on: &postgres-is-up
      kafka:
        condition: service_healthy
      postgres:
        condition: service_healthy
    environment: &with-postgres
      <<: *settings
      FACTMILL_STORE: postgresql://factmill:${STORE_PASSWORD:-}@postgres/factmill

  api-postgres:
    <<: *api
    profiles: [postgres]
    depends_on: *postgres-is-up
    environment: *with-postgres

  neo4j:
    image: neo4j:5.26
    profiles: [neo4j]
    restart: unless-stopped
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    environment:
      NEO4J_AUTH: neo4j/${STORE_PASSWORD:-}
      NEO4J_dbms_usage__report_enabled: "false"
    volumes:
      - neo4j:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:7474"]
      interval: 5s
      retries: 24

  sink-neo4j:
    <<: *sink
    profiles: [neo4j]
    depends_on: &neo4j-is-up
      kafka:
        condition: service_healthy
      neo4j:
        condition: service_healthy
    environment: &with-neo4j
      <<: *settings
      FACTMILL_STORE: bolt://neo4j:${STORE_PASSWORD:-}@neo4j

  api-neo4j:
    <<: *api
    profiles: [neo4j]
    depends_on: *neo4j-is-up
    environment: *with-neo4j

volumes:
  kafka:
  workers:
  postgres:
  neo4j:
