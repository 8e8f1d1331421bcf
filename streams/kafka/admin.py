"""Keeps aiokafka from asking about topics that are not ours.

Given no names, it fetches the metadata of every topic. On a shared cluster, parsing that stops the event loop for a
tenth of a second for each few thousand partitions.
"""

from collections.abc import Iterable
from typing import Any

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.metadata import MetadataRequest


class _Tracked(set[str]):
    """Even when empty, it is taken for a choice of topics."""

    def __bool__(self) -> bool:
        return True


def track_only_what_is_used(client: AIOKafkaClient) -> None:
    client._topics = _Tracked(client._topics)


class Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        track_only_what_is_used(self._client)
        # Those whose leaders `delete_records` must find.
        self._trimmed: set[str] = set()

    async def topic_names(self) -> list[str]:
        """The one question that costs more in a larger cluster."""
        return [name for _, name, *_ in (await self._send_request(MetadataRequest())).topics]

    async def partition_counts(self, names: Iterable[str]) -> dict[str, int]:
        """Leaves out the topics that do not exist."""
        found = await self._get_cluster_metadata(list(names))
        return {name: len(partitions) for _, name, _, partitions, *_ in found.topics if partitions}

    async def delete_records(self, offsets: dict[TopicPartition, RecordsToDelete]) -> Any:
        self._trimmed |= {partition.topic for partition in offsets}
        return await super().delete_records(offsets)

    async def _get_cluster_metadata(self, topics: list[str] | None = None) -> Any:
        names = list(self._trimmed) if topics is None else topics
        # Or the broker would create a missing one, with the wrong settings.
        return await self._send_request(MetadataRequest(names, allow_auto_topic_creation=False))
