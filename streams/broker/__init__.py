"""Real Apache Kafka on loopback, started and stopped by factmill."""

from factmill.streams.broker.embedded import EmbeddedBroker
from factmill.streams.broker.jars import BrokerUnavailable

__all__ = ["BrokerUnavailable", "EmbeddedBroker"]
