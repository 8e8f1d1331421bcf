"""A store for asynchronous code."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self, TypeVar, cast

import structlog

from factmill.agents.backends.local.embedder import LocalEmbedder
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.local.weights import REVISIONS
from factmill.agents.core import clock
from factmill.agents.core.embedding import Embedder
from factmill.agents.core.plugins import load_plugin
from factmill.schemas import SetupError
from factmill.schemas.errors import StoreUnavailable
from factmill.streams.config.settings import Settings
from factmill.streams.stores.address import Address, store_address
from factmill.streams.stores.contract import Store, Vector
from factmill.streams.stores.migration import migrate
from factmill.streams.stores.opening import open_store

log = structlog.get_logger()

T = TypeVar("T")

_MODEL_RETRY_SECONDS = 300


class Connection:
    """Runs calls to `STORE` on a thread of its own. It connects at the first call, and again after an outage."""

    def __init__(
        self, settings: Settings, *, create: bool, embedder: Embedder | None = None, address: Address | None = None
    ) -> None:
        self.address = address or store_address(settings)
        self._create = create
        self._models = LocalModels()
        if embedder is None:
            embedder = LocalEmbedder(self._models, settings.embedding_model)
            if settings.embedder:
                embedder = cast(Embedder, load_plugin("factmill.embedders", settings.embedder)(embedder))
        self.embedder = embedder
        self._earlier: dict[str, Embedder] = {}
        self._fixed: dict[tuple[str | None, tuple[str, ...]], list[Vector]] = {}
        self._retry_at: dict[str, float] = {}
        self._is_migrated = False
        self._store: Store | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="store")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def run(self, call: Callable[[Store], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(self._run, call))

    async def read(self, call: Callable[[Store], T]) -> T:
        """Tries once more on a new connection, because the server may have closed one that lay idle."""

        def together(store: Store) -> T:
            with store.reading():
                return call(store)

        was_connected = self._store is not None
        try:
            return await self.run(together)
        except StoreUnavailable:
            if not was_connected:
                raise
            return await self.run(together)

    async def embed(self, texts: Sequence[str], *, like: str | None = None) -> list[Vector] | None:
        """None while the embedder cannot be loaded. Words can still be stored and searched meanwhile.

        `like` names the embedder that made the store's vectors, as after an upgrade that no sink has followed yet.
        """
        embedder = self.embedder
        if like not in (None, embedder.name):
            if like not in REVISIONS:
                log.warning("searching by words alone; set FACTMILL_EMBEDDING_MODEL to the store's", store_uses=like)
                return None
            embedder = self._earlier.setdefault(like, LocalEmbedder(self._models, like))
        return await self._unless_missing("embedder", lambda: embedder.embed(texts))

    async def embed_once(self, texts: tuple[str, ...], *, like: str | None) -> list[Vector]:
        """As `embed`, for texts that are part of factmill and so are asked for again. Empty, with no embedder."""
        if (like, texts) not in self._fixed and (vectors := await self.embed(texts, like=like)):
            self._fixed[like, texts] = vectors
        return self._fixed.get((like, texts), [])

    async def reranker(self) -> Callable[[str, Sequence[str]], list[float]] | None:
        """None while its model cannot be loaded."""
        return await self._unless_missing("reranker", lambda: self._models.run(lambda: self._models.reranker.scores))

    async def second_opinion(self) -> Callable[[str, Sequence[str]], list[float]] | None:
        """None while its model cannot be loaded."""
        return await self._unless_missing(
            "larger model", partial(self._models.run, lambda: self._models.entailment.helps)
        )

    async def _unless_missing(self, model: str, use: Callable[[], Awaitable[T]]) -> T | None:
        if clock.monotonic() < self._retry_at.get(model, 0):
            return None
        try:
            return await use()
        except SetupError as error:
            log.warning(f"search goes without its {model} until that loads", reason=str(error))
            self._retry_at[model] = clock.monotonic() + _MODEL_RETRY_SECONDS
            return None

    async def close(self) -> None:
        self._models.close()
        closing = self._thread.submit(self._disconnect)
        self._thread.shutdown(wait=False)
        await asyncio.wrap_future(closing)

    def _run(self, call: Callable[[Store], T]) -> T:
        if self._store is None:
            self._store = open_store(self.address, create=self._create)
        try:
            if self._create and not self._is_migrated:
                migrate(self._store)
                self._is_migrated = True
            return call(self._store)
        except StoreUnavailable:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        store, self._store = self._store, None
        if store:
            with suppress(StoreUnavailable):
                store.close()
