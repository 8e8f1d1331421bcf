"""One or several embedded Kafka nodes as a cluster, any of which can be killed."""

import base64
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import psutil
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata

from factmill.streams.broker import EmbeddedBroker

_RECOVERY_SECONDS = 300


class Brokers:
    """Each node is a broker and a controller, and holds a replica of everything. Node ids count from 0."""

    def __init__(self, folder: Path, count: int) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        # Of two cluster ids, Kafka's tool takes the last.
        self.nodes = [
            EmbeddedBroker(folder / f"kafka-{n}", format_arguments=[f"--cluster-id={cluster_id}"]) for n in range(count)
        ]
        voters = ",".join(f"{n}@127.0.0.1:{node.controller_port}" for n, node in enumerate(self.nodes))
        for number, node in enumerate(self.nodes):
            node.properties |= {
                "node.id": str(number),
                "controller.quorum.voters": voters,
                "offsets.topic.replication.factor": str(count),
                "transaction.state.log.replication.factor": str(count),
                "transaction.state.log.min.isr": str(max(1, count - 1)),
            }
        self.address = ",".join(node.address for node in self.nodes)

    def __enter__(self) -> Self:
        try:
            # All at once, since none finishes starting without a quorum.
            with ThreadPoolExecutor(len(self.nodes)) as pool:
                list(pool.map(EmbeddedBroker.start, self.nodes))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            self.kill(node)

    def kill(self, node: EmbeddedBroker) -> None:
        """As `kill -9` does, so that the node hands nothing over."""
        if node.is_running:
            for java in psutil.Process(node._watchdog.pid).children():
                java.kill()
        node.stop()

    def leader(self, topic: str, partition: int) -> EmbeddedBroker:
        self.wait_until_in_sync()
        return self.nodes[self._metadata().topics[topic].partitions[partition].leader]

    def wait_until_in_sync(self) -> None:
        deadline = time.monotonic() + _RECOVERY_SECONDS
        while not self._is_in_sync():
            if time.monotonic() > deadline:
                raise TimeoutError(f"The replicas have not caught up in {_RECOVERY_SECONDS} s.")
            time.sleep(1)

    def _is_in_sync(self) -> bool:
        try:
            topics = self._metadata().topics.values()
        except KafkaException:
            return False
        return all(p.leader >= 0 and len(p.isrs) == len(p.replicas) for t in topics for p in t.partitions.values())

    def _metadata(self) -> ClusterMetadata:
        return AdminClient({"bootstrap.servers": self.address, "log_level": 0}).list_topics(timeout=10)
