# docker compose up --build --scale worker=3
name: factmill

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
    build: .
    restart: on-failure:5
    stop_grace_period: 40s
    depends_on:
      kafka:
        condition: service_healthy
    ports:
      # A free port of the host for each worker; `docker compose ps` lists them.
      - 127.0.0.1::9464
    environment:
      FACTMILL_BROKER: kafka:19092
      FACTMILL_MODEL: ${FACTMILL_MODEL:-builtin}
      FACTMILL_BASE_URL: ${FACTMILL_BASE_URL:-}
      FACTMILL_API_KEY: ${FACTMILL_API_KEY:-}
    volumes:
      # Models and the state cache. Workers lock the files they use, so they can share it.
      - workers:/data
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

volumes:
  kafka:
  workers:
