"""Where tests get Kafka: testcontainers when a Docker engine answers, else the embedded broker."""

from contextlib import contextmanager

import docker

from factmill.streams.broker import EmbeddedBroker


def docker_is_running():
    try:
        return docker.from_env(timeout=3).ping()
    except Exception:
        return False


@contextmanager
def any_broker():
    if docker_is_running():
        from testcontainers.kafka import KafkaContainer

        container = (
            KafkaContainer()
            .with_kraft()
            .with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
            .with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
            .with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "1000")
            .with_env("KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS", "0")
            .with_env("KAFKA_LOG_CLEANER_BACKOFF_MS", "2000")
        )
        with container:
            yield container.get_bootstrap_server()
    else:
        with EmbeddedBroker() as broker:
            yield broker.address
