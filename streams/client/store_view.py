"""The memory as one client reads it: never behind that client's own finished calls."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeVar

import structlog

from factmill.agents.core import clock
from factmill.schemas import SetupError
from factmill.schemas.errors import NoStore
from factmill.streams.client.group_copy import GroupCopy
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Store
from factmill.streams.stores.filling import embed_some
from factmill.streams.stores.sink import Feed

log = structlog.get_logger()

T = TypeVar("T")

_WAIT_SECONDS = 0.02
_SINK_CHECK_SECONDS = 1


class StoreView:
    """Reads `STORE` if a sink has made it, and else a copy in memory of just the groups that are asked about."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._store = Connection(cluster.settings, create=False)
        self._feed = Feed(cluster, self._store)
        self._copy = GroupCopy(cluster, self._store.embedder)
        # The consumer group of the store's sinks, once the store is known to be there.
        self._sinks: str | None = None
        # How many of the client's calls the store is known to show, while a sink keeps it.
        self._calls_seen: int | None = None
        self._syncing = asyncio.Lock()

    async def close(self) -> None:
        async with self._store, self._copy.connection:
            pass

    async def connection(self, groups: Collection[str], finished_calls: int) -> Connection:
        """One that sees these groups as they are now. It is this view's to close."""
        async with self._syncing:
            return await self._sync(groups, finished_calls, embeds=True)

    async def groups(self, start: str) -> list[str] | None:
        """Those whose ids start so. None if there is no store that can say."""
        with suppress(SetupError):
            return await self._store.read(lambda store: store.groups(start)) if self._sinks else None
        return None

    async def read(self, group_id: str, call: Callable[[Store], T]) -> T:
        """Sees all that the topics hold now, and works even if `STORE` cannot be used."""
        async with self._syncing:
            self._calls_seen = None
            try:
                connection = await self._sync([group_id], 1, embeds=False)
            except SetupError as error:
                log.warning("the store cannot be used, so it keeps what is forgotten until then", reason=str(error))
                connection = await self._copy.of([group_id])
            # So that a search does not miss the vectors, if there is no sink to make them.
            self._calls_seen = None
        return await connection.read(call)

    async def _sync(self, groups: Collection[str], finished_calls: int, *, embeds: bool) -> Connection:
        connection = self._store
        if not await self._has_store():
            connection = await self._copy.of(groups)
        elif self._calls_seen is not None and self._calls_seen >= finished_calls:
            return connection
        elif await self._wait_for_sink():
            self._calls_seen = finished_calls
            return connection
        try:
            if connection is self._store:
                await self._stand_in_for_sink()
            for group_id in groups if embeds else ():
                while await embed_some(connection, group_id):
                    pass
        except SetupError as error:
            # A client that may only read the store can still search it while the sink is away.
            if finished_calls:
                raise
            log.warning("no sink is running, and this client could not update the store", reason=str(error))
        return connection

    async def _has_store(self) -> bool:
        if self._sinks is None:
            with suppress(NoStore):
                if await self._store.read(lambda store: store.setting("source")):
                    self._sinks = await self._feed.open()
                    await self._copy.clear()
        return self._sinks is not None

    async def _wait_for_sink(self) -> bool:
        """Until the store is at the topics' present ends. False if no sink is running.

        A receipt is committed with its claims, and after its extraction, so those lie before these ends.
        """
        ends = await self._feed.ends()
        while await self._cluster.has_members(str(self._sinks)):
            check_at = clock.monotonic() + _SINK_CHECK_SECONDS
            while clock.monotonic() < check_at:
                if not await self._feed.lag(ends):
                    return True
                await asyncio.sleep(_WAIT_SECONDS)
        return False

    async def _stand_in_for_sink(self) -> None:
        self._calls_seen = None
        if await self._feed.lag(ends := await self._feed.ends()):
            await self._feed.catch_up(ends)
            await self._store.run(lambda store: store.maintain())
