"""The archive's one writer. All pipelines on the same inputs share its transactional id, and so take turns."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from aiokafka import AIOKafkaProducer

from factmill.agents.core.records import Record
from factmill.schemas.topics import Topology
from factmill.streams.archive.contents import MANIFEST_KEY, Manifest, archive_partition, name_of
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import abandon, ignore_outcome, new_producer
from factmill.streams.kafka.topics import topic_configs
from factmill.streams.state.restore import last_checkpoint

_TIMEOUT_SECONDS = 30
# The state version from which `user_id` chooses the group.
_USERS_VERSION = 3


@dataclass
class Writer:
    producer: AIOKafkaProducer
    topic: str
    largest: int
    # Change it, and the next commit stores it.
    manifest: Manifest

    @classmethod
    @asynccontextmanager
    async def open(cls, cluster: Cluster) -> AsyncIterator[Self]:
        settings, topic = cluster.settings, archive_partition(cluster.settings, 0).topic
        largest = int((await topic_configs(cluster, [topic]))[topic]["max.message.bytes"])
        producer = new_producer(
            settings,
            transactional_id=f"{settings.prefix}factmill.archive",
            transaction_timeout_ms=_TIMEOUT_SECONDS * 1000,
            max_request_size=largest,
        )
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await producer.start()
            yield cls(producer, topic, largest, await Manifest.read(cluster))
        finally:
            await abandon(producer)

    async def commit(self, records: Iterable[Record] = (), partition: int = 0) -> None:
        producer = self.producer
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await producer.begin_transaction()
            sends = [
                await producer.send(self.topic, r.value, r.key, partition, headers=list(r.headers)) for r in records
            ]
            sends.append(await producer.send(self.topic, self.manifest.model_dump_json().encode(), MANIFEST_KEY, 0))
            for send in sends:
                send.add_done_callback(ignore_outcome)
            # `commit_transaction` would succeed after a failed send.
            await asyncio.gather(*sends)
            await producer.commit_transaction()


async def note_upgrade(cluster: Cluster, topology: Topology) -> Manifest:
    """Before a worker opens any partition: writes down how far a release that ignored `user_id` had read."""
    if (manifest := await Manifest.read(cluster)).users_from:
        return manifest
    reached = {}
    for topic in topology.inputs:
        partitions = await cluster.partitions(topic)
        states = (partition._replace(topic=cluster.settings.state_topic_name(topic)) for partition in partitions)
        found = await asyncio.gather(*(last_checkpoint(cluster, state) for state in states))
        for partition, checkpoint in zip(partitions, found, strict=True):
            if checkpoint and checkpoint.version < _USERS_VERSION and checkpoint.frontier:
                reached[name_of(partition)] = checkpoint.frontier
    if not reached:
        return manifest
    async with Writer.open(cluster) as writer:
        writer.manifest.users_from = writer.manifest.users_from or reached
        await writer.commit()
        return writer.manifest
