"""For a client with no store: a copy, in memory, of just the groups that it has asked about."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from factmill.agents.core.embedding import Embedder
from factmill.streams.kafka.cluster import Cluster, Offsets
from factmill.streams.messages.records import Published
from factmill.streams.stores.address import IN_MEMORY
from factmill.streams.stores.changes import STORED_TOPICS
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.filling import write_records


@dataclass
class _Copied:
    reached: Offsets = field(default_factory=dict)
    # A tombstone does not say whose it is.
    keys: set[str] = field(default_factory=set)

    def takes(self, published: Published, group_id: str) -> bool:
        if published.record.value is None:
            return published.key in self.keys
        with suppress(ValueError, LookupError, TypeError):
            if (published.value["group_id"] if published.topic.is_compacted else published.key) == group_id:
                self.keys.add(published.key)
                return True
        return False


class GroupCopy:
    def __init__(self, cluster: Cluster, embedder: Embedder) -> None:
        self._cluster = cluster
        self._topics = {cluster.settings.topic_name(topic): topic for topic in STORED_TOPICS}
        self._groups: dict[str, _Copied] = defaultdict(_Copied)
        self.connection = Connection(cluster.settings, create=True, embedder=embedder, address=IN_MEMORY)

    async def of(self, groups: Collection[str]) -> Connection:
        """Brings these groups up to the topics' present ends."""
        partitions = await self._cluster.partitions(*STORED_TOPICS)
        starts, ends = await self._cluster.starts(partitions), await self._cluster.ends(partitions)
        # What has expired unread may have been a retraction.
        if any(at < starts.get(p, 0) for copied in self._groups.values() for p, at in copied.reached.items()):
            await self.clear()
        for group_id in groups:
            copied = self._groups[group_id]
            async for records in self._cluster.read(starts | copied.reached, ends):
                fetched = (Published(self._topics[record.topic], record) for record in records)
                if own := [published for published in fetched if copied.takes(published, group_id)]:
                    await self.connection.run(partial(write_records, records=own))
            copied.reached = ends
        return self.connection

    async def clear(self) -> None:
        if self._groups:
            self._groups.clear()
            await self.connection.run(lambda store: store.clear())
