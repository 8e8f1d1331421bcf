"""A store for asynchronous code."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self, TypeVar, cast

import structlog

from factmill.agents.backends.local.embedder import LocalEmbedder
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.core import clock
from factmill.agents.core.embedding import Embedder
from factmill.agents.core.plugins import load_plugin
from factmill.schemas import SetupError
from factmill.schemas.errors import StoreUnavailable
from factmill.streams.config.settings import Settings
from factmill.streams.stores.address import Address, open_store, store_address
from factmill.streams.stores.contract import Store, Vector

log = structlog.get_logger()

T = TypeVar("T")

_EMBEDDER_RETRY_SECONDS = 300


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
        self._embed_after = 0.0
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

    async def embed(self, texts: Sequence[str]) -> list[Vector] | None:
        """None while the embedder cannot be loaded. Words can still be stored and searched meanwhile."""
        if clock.monotonic() < self._embed_after:
            return None
        try:
            return await self.embedder.embed(texts)
        except SetupError as error:
            log.warning("search goes by words alone until the embedder loads", reason=str(error))
            self._embed_after = clock.monotonic() + _EMBEDDER_RETRY_SECONDS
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
            return call(self._store)
        except StoreUnavailable:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        store, self._store = self._store, None
        if store:
            with suppress(StoreUnavailable):
                store.close()
