"""What the topic `archive` holds: input records under their origins, and a manifest that ends each transaction."""

from dataclasses import replace
from typing import Self

from aiokafka import TopicPartition
from pydantic import BaseModel

from factmill.agents.core.records import Record
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sealing import Seal
from factmill.streams.kafka.topics import ARCHIVE

MANIFEST_KEY = b"!manifest"

_TIME, _KEY, _SEALED_KEY = "factmill-time", "factmill-key", "factmill-sealed-key"


class Span(BaseModel):
    """Of one input partition. The archive has what is not forgotten from the offset `first` up to `end`."""

    # The archive's partition that holds them.
    lies_in: int
    first: int
    end: int
    # The time of the last record that was archived; None if there was none.
    latest_ms: int | None = None


class Manifest(BaseModel):
    """Its mappings go by `name_of` a partition."""

    spans: dict[str, Span] = {}
    # Records below these offsets were grouped before `user_id` chose the group, and stay where they were put.
    users_from: dict[str, int] = {}
    # The state topics' ends at the last whole sweep. What was erased below them has left the archive.
    swept: dict[str, int] = {}

    @classmethod
    async def read(cls, cluster: Cluster) -> Self:
        home = archive_partition(cluster.settings, 0)
        stored = await cluster.last_value(home, MANIFEST_KEY) if await cluster.has_topic(home.topic) else None
        return cls.model_validate_json(stored) if stored else cls()

    def span_before(self, partition: TopicPartition, start: int) -> Span | None:
        """The span that leads up to the partition's start. One that ends short of it has been overtaken by expiry."""
        span = self.spans.get(name_of(partition))
        return span if span and span.first < start <= span.end else None


def archive_partition(settings: Settings, number: int) -> TopicPartition:
    return TopicPartition(settings.prefix + ARCHIVE, number)


def name_of(partition: TopicPartition | Record) -> str:
    return f"{partition.topic}:{partition.partition}"


def archived(record: Record, seal: Seal | None = None) -> Record:
    """With the key, value and headers under which the archive keeps it. Give `seal` for a retraction."""
    key, value = (_KEY, record.key), record.value or b""
    if seal:
        key, value = (_SEALED_KEY, record.key and seal.encipher(record.key)), seal.encipher(value)
    headers = [(_TIME, str(record.timestamp_ms).encode()), key, *record.headers]
    return replace(record, key=f"{name_of(record)}:{record.offset}".encode(), value=value, headers=headers)


def original(kept: Record, seal: Seal) -> Record:
    topic, partition, offset = (kept.key or b"").decode().split(":")
    (_, time), (form, key), *headers = kept.headers
    value = kept.value
    if form == _SEALED_KEY:
        key, value = key and seal.decipher(key), value and seal.decipher(value)
    return Record(topic, int(partition), int(offset), int(time or 0), key, value, headers)
