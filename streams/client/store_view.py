"""The store as one client sees it: never behind that client's own finished calls."""

import asyncio

import structlog
from aiokafka.errors import KafkaError

from factmill.agents.core import clock
from factmill.schemas import SetupError
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.filling import embed_some
from factmill.streams.stores.search.query import Query
from factmill.streams.stores.search.results import SearchResult
from factmill.streams.stores.search.searcher import Searcher
from factmill.streams.stores.sink import Feed

log = structlog.get_logger()

_ERASING_SECONDS = 30
_WAIT_SECONDS = 0.02
_SINK_CHECK_SECONDS = 1


class StoreView:
    """Waits for the store's sink. If none is running, it does the sink's work itself before each search."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._connection = Connection(cluster.settings, create=True)
        self._searcher = Searcher(cluster.settings, embedder=self._connection.embedder)
        self._feed = Feed(cluster, self._connection)
        self._sinks: str | None = None
        # How many of the client's calls the store is known to show, while a sink keeps it.
        self._calls_seen: int | None = None
        self._syncing = asyncio.Lock()

    async def close(self) -> None:
        async with self._connection, self._searcher:
            pass

    async def search(self, query: Query, finished_calls: int) -> SearchResult:
        async with self._syncing:
            if self._calls_seen is None or self._calls_seen < finished_calls:
                has_sink = await self._sync(query.group_id, is_optional=not finished_calls)
                self._calls_seen = finished_calls if has_sink else None
        return await self._searcher.answer(query)

    async def erase_forgotten(self, group_id: str) -> None:
        """With no sink, forgotten text would stay in the store that this client has filled until its next search."""
        try:
            async with asyncio.timeout(_ERASING_SECONDS), self._syncing:
                if self._calls_seen is None:
                    await self._sync(group_id)
        except (SetupError, KafkaError, TimeoutError) as error:
            log.warning("the store keeps what was forgotten until it has caught up", reason=str(error))

    async def _sync(self, group_id: str, *, is_optional: bool = False) -> bool:
        """Brings the store up to the topics' present ends, and returns whether a sink did it.

        A receipt is committed with its claims, and after its extraction, so those lie before these ends.
        """
        feed, connection = self._feed, self._connection
        self._sinks = self._sinks or await feed.open()
        ends = await feed.ends()
        while await self._has_sink():
            check_at = clock.monotonic() + _SINK_CHECK_SECONDS
            while clock.monotonic() < check_at:
                if not await feed.lag(ends):
                    return True
                await asyncio.sleep(_WAIT_SECONDS)
        try:
            if await feed.lag(ends):
                await feed.catch_up(ends)
                await connection.run(lambda store: store.maintain())
            while await embed_some(connection, group_id):
                pass
        except SetupError as error:
            # A client that may only read the store can still search it while the sink is away.
            if not is_optional:
                raise
            log.warning("no sink is running, and this client could not update the store", reason=str(error))
        return False

    async def _has_sink(self) -> bool:
        [response] = await self._cluster.admin.describe_consumer_groups([self._sinks])
        return any(members for _, _, _, _, _, members, *_ in response.groups)
