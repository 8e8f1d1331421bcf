"""Finds the records that a stage is waiting on, and tells the workers to give up on one."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from aiokafka import TopicPartition
from pydantic import BaseModel

from factmill.agents.core.records import Delivery, Record
from factmill.schemas import Address, Origin, RecordError, Topic
from factmill.schemas.decoding import decode
from factmill.schemas.internal import SetAside
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.sender import confirm
from factmill.streams.kafka.topics import SET_ASIDE


class Waiting(BaseModel):
    """An unfinished record. `place` is where it lies now, and `source` where it first reached Kafka."""

    place: Origin
    source: Origin
    group_id: str
    # None if its producer gave it no id.
    id: str | None


def describe(topic: Topic, record: Record) -> Waiting:
    delivery = Delivery.from_producer(record) if topic.is_input else Delivery.from_agent(record)
    try:
        fields = decode(record.value)
    except RecordError:
        fields = {}
    address = Address.of({"id": fields.get("fragment_id")} if topic is Topic.OUTCOMES else fields)
    return Waiting(
        place=record.origin,
        source=delivery.envelope.origin,
        group_id=address.group_id if topic.is_input else delivery.group_id,
        id=next(iter(address.ids), None),
    )


async def unfinished(cluster: Cluster, topic: Topic, partitions: list[TopicPartition]) -> AsyncIterator[Waiting]:
    """Each partition's records from its oldest unfinished one on. Some of the later ones may be finished."""
    kept, committed, ends = await cluster.starts(partitions), await cluster.committed(), await cluster.ends(partitions)
    async with aclosing(cluster.read({p: max(kept[p], committed.get(p, 0)) for p in partitions}, ends)) as fetches:
        async for records in fetches:
            for record in records:
                yield describe(topic, record)


async def set_aside(cluster: Cluster, place: Origin) -> None:
    """The order stays on its topic for a week, so a worker that starts later obeys it too."""
    settings = cluster.settings
    order = SetAside(topic=place.topic, partition=place.partition, offset=place.offset).model_dump_json().encode()
    async with connected(new_producer(settings), settings) as producer:
        await confirm([await producer.send(settings.pipeline_prefix + SET_ASIDE, order, partition=0)], settings)
