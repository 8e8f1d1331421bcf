"""The memory as a server reads it. A write waits for the store, so a read never has to, on this server or another."""

from collections.abc import Callable, Collection
from typing import TypeVar

from factmill.streams.client.store_view import StoreView
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.server.sharing import SharedLook
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Store

T = TypeVar("T")


class SharedView(StoreView):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        # A connection of their own, so that searches do not queue in front of the writes' quick looks.
        self._reading = Connection(cluster.settings, create=False, embedder=self._store.embedder)
        self._sink_has_caught_up = SharedLook(self._wait_for_sink)

    async def close(self) -> None:
        await self._sink_has_caught_up.close()
        async with self._reading:
            await super().close()

    async def connection(self, groups: Collection[str], finished_calls: int = 0) -> Connection:
        return self._reading if self._sinks else await super().connection(groups, finished_calls)

    async def read(self, group_id: str, call: Callable[[Store], T]) -> T:
        """While the store is away, this fails, where a lone client would read the topics."""
        await self.catch_up(group_id)
        return await (await self.connection([group_id])).read(call)

    async def catch_up(self, group_id: str) -> None:
        """Returns when the store shows all that the topics hold now."""
        if not (await self.has_store() and await self._sink_has_caught_up()):
            async with self._syncing:
                self._calls_seen = None
                await self._sync([group_id], 1, embeds=True)

    async def has_store(self) -> bool:
        """Raises StoreUnavailable if it is away."""
        if self._sinks:
            return bool(await self._store.read(lambda store: store.setting("source")) or self._sinks)
        async with self._syncing:
            return await self._has_store()

    async def load_models(self) -> None:
        await self._reading.embed(["Hello."])
        await self._reading.reranker()
