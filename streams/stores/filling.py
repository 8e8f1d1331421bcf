"""Writes records to a store, and gives its items their vectors."""

import random
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from typing import Protocol

from factmill.schemas import Topic
from factmill.streams.config.settings import Settings
from factmill.streams.messages.records import Published
from factmill.streams.stores import themes
from factmill.streams.stores.changes import STORED_TOPICS, changes_for
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Partition, Position, Store

RECORDS_IN_A_WRITE = 2000
_VECTORS_IN_A_WRITE = 64


class Topics(Protocol):
    """A runner, as far as a store needs one."""

    settings: Settings

    def read(self, *topics: Topic) -> AsyncIterator[Published]: ...


def write_records(
    store: Store, records: Sequence[Published], moves: Mapping[Partition, tuple[int, Position]] | None = None
) -> None:
    """An item's records all come from one partition, so if no offset has moved, what was read of it still stands."""
    changes = changes_for(store, records)
    changes.moves = dict(moves or {})
    store.write(changes)


async def embed_some(connection: Connection, group_id: str | None = None) -> int:
    """Embeds one batch of the items that have no vector yet, and returns its size."""
    name = connection.embedder.name
    stored, items = await connection.run(
        lambda store: (store.setting("embedder", name), store.unembedded(8 * _VECTORS_IN_A_WRITE, group_id))
    )
    # Several sinks see the same list, so each takes a random part of it.
    items = random.sample(items, min(len(items), _VECTORS_IN_A_WRITE))
    if stored != name or not items or not (vectors := await connection.embed([item.text for item in items])):
        return 0
    if not await connection.run(lambda store: themes.has_vectors(store, name)):
        examples = await connection.embedder.embed(themes.EXAMPLES)
        await connection.run(lambda store: themes.put_vectors(store, name, examples))
    await connection.run(lambda store: store.put_vectors(name, list(zip(items, vectors, strict=True))))
    return len(items)


async def fill_store(runner: Topics) -> None:
    """Copies what a runner's topics hold into `STORE`. No offsets are stored, since the topics will not last."""
    async with Connection(runner.settings, create=True) as connection:
        await connection.run(lambda store: store.use_embedder(connection.embedder.name))
        batch: list[Published] = []
        async for published in runner.read(*STORED_TOPICS):
            batch.append(published)
            if len(batch) == RECORDS_IN_A_WRITE:
                await connection.run(partial(write_records, records=batch))
                batch = []
        await connection.run(partial(write_records, records=batch))
        while await embed_some(connection):
            pass
        await connection.run(lambda store: store.finish_maintenance())
