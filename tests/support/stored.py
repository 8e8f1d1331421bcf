"""A store that a test fills by hand, with an embedder that needs no model."""

import zlib
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np

from factmill.streams.messages.records import Published
from factmill.streams.stores import Searcher
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.filling import embed_some, write_records
from factmill.streams.stores.terms import terms_of
from factmill.streams.stores.validity import to_ms
from tests.support.memory import published

_SYNONYMS = {"puppi": "dog", "hound": "dog"}


class WordEmbedder:
    """Sums a random vector for each word. A puppy and a hound are dogs to it."""

    def __init__(self, name="words", length=256):
        self.name, self._length = name, length

    async def embed(self, sentences):
        return [self._embed(sentence) for sentence in sentences]

    def _embed(self, sentence):
        seeds = [zlib.crc32(_SYNONYMS.get(term, term).encode()) for term in terms_of(sentence)]
        total = sum((np.random.default_rng(seed).normal(size=self._length) for seed in seeds), np.zeros(self._length))
        return np.rint(total * 127 / (np.abs(total).max() or 1)).astype(np.int8)


def at(moment, message):
    """The message as it would be had it been published at that time."""
    item = message if isinstance(message, Published) else published(message)
    return Published(item.topic, replace(item.record, timestamp_ms=to_ms(datetime.fromisoformat(moment))))


class Stored:
    def __init__(self, settings, embedder=None):
        self.settings = settings
        self.connection = Connection(settings, create=True, embedder=embedder or WordEmbedder())
        self.searcher = Searcher(settings, embedder=self.connection.embedder)
        self.run = self.connection.run

    async def __aenter__(self):
        await self.run(lambda store: store.use_embedder(self.connection.embedder.name))
        return self

    async def __aexit__(self, *_):
        await self.searcher.close()
        await self.connection.close()

    async def add(self, *items, embed=True):
        records = [item if isinstance(item, Published) else published(item) for item in items]
        await self.run(partial(write_records, records=records))
        while embed and await embed_some(self.connection):
            pass
        await self.run(lambda store: store.finish_maintenance())

    async def search(self, query="", group_id="g", **filters):
        return await self.searcher.search(query, group_id, **filters)

    async def states(self, query="", **filters):
        """Each claim that is found, by its object."""
        return {hit.claim.object: hit.state for hit in (await self.search(query, **filters)).hits if hit.claim}

    async def turns(self, query="", **filters):
        return [hit.id for hit in (await self.search(query, **filters)).hits if hit.kind == "turn"]
