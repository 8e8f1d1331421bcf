"""Searches `STORE`. It only reads, and needs no broker."""

from datetime import date, datetime
from typing import Self

import structlog

from factmill.agents.core import clock
from factmill.agents.core.embedding import Embedder
from factmill.schemas import DEFAULT_GROUP
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Store, Vector
from factmill.streams.stores.items import Item
from factmill.streams.stores.search.context import write_context
from factmill.streams.stores.search.query import Query
from factmill.streams.stores.search.ranking import Ranking
from factmill.streams.stores.search.results import SearchResult

log = structlog.get_logger()

# The newest items whose vectors the sink has yet to store are embedded for the search, so it does not miss them.
_MOST_RECENT = 32
_LONGEST_QUERY = 4000


class Searcher:
    """Use it with `async with`. Without `settings`, it reads the `FACTMILL_*` variables and `factmill.toml`."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        embedder: Embedder | None = None,
        connection: Connection | None = None,
    ) -> None:
        self._connection = connection or Connection(settings or load_settings(), create=False, embedder=embedder)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.close()

    async def search(
        self,
        query: str = "",
        group_id: str = DEFAULT_GROUP,
        *,
        on: date | str | None = None,
        known_at: datetime | date | str | None = None,
        entity: str | None = None,
        namespace: str | None = None,
        speaker: str | None = None,
        source: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        tokens: int = 500,
        limit: int = 10,
    ) -> SearchResult:
        """The group's best `limit` claims and `limit` turns, and a `context` of at most 4 × `tokens` characters.

        `on` asks what was true on that day, and `known_at` what was believed at that time. `since` and `until` go by
        when things were said. An empty query lists the latest.
        """
        return await self.answer(Query.of(**{name: value for name, value in locals().items() if name != "self"}))

    async def answer(self, query: Query) -> SearchResult:
        asked = query.model_copy(update={"query": query.query[:_LONGEST_QUERY]})
        vector, recent = await self._embed(asked) if asked.query.strip() else (None, [])

        def rank(store: Store) -> SearchResult:
            ranking = Ranking(store, asked, clock.now(), vector, recent)
            claims, turns = ranking.hits()
            return SearchResult(
                query=query.query,
                hits=claims[: query.limit] + turns[: query.limit],
                context=write_context(claims, turns, query.tokens, query.on),
                entities=ranking.entities,
                neighbours=ranking.neighbours(),
            )

        return await self._connection.read(rank)

    async def _embed(self, query: Query) -> tuple[Vector | None, list[tuple[Item, Vector]]]:
        connection = self._connection
        stored, recent = await connection.read(
            lambda store: (store.setting("embedder"), store.unembedded(_MOST_RECENT, query.group_id))
        )
        if stored not in (None, connection.embedder.name):
            log.warning("searching by words alone; set FACTMILL_EMBEDDING_MODEL to the store's", store_uses=stored)
        elif vectors := await connection.embed([query.query, *(item.text for item in recent)]):
            return vectors[0], list(zip(recent, vectors[1:], strict=True))
        return None, []
