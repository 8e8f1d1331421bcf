"""Finds the claims of a pool that lie nearest a sentence.

The state holds the vectors. Memory holds a copy of each pool that was searched lately, and a stamp says whether that
copy still stands, so that neither a lost cache nor a discarded step changes any answer.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence

from msgspec import field

from factmill.agents.claims.books.tables import CompactTable, Stored
from factmill.agents.claims.judging.vectors import Vector, VectorSet, from_bytes
from factmill.agents.core.embedding import Embedder
from factmill.agents.core.state import State, Table
from factmill.schemas import digest

# Vectors kept in memory, over all groups; a pool counts for a few more than it has.
_MOST_CACHED, _POOL_OVERHEAD = 250_000, 8
_MOST_RECENT = 20_000
_EMBEDDED_AT_ONCE = 64
# Vectors that a search had to make, as after a change of model, are stored while the step has fewer writes than this.
_MOST_STORED = 2000


class Pool(Stored):
    size: int = 0
    # Changes with every change of the members.
    stamp: str = ""


class Embedding(Stored):
    model: str
    vector: bytes = field(name="base64")


_POOLS = CompactTable("claim-pool", Pool)
# pool/claim.
_MEMBERS = Table("pooled", bool)
_EMBEDDINGS = CompactTable("vector", Embedding)


class _Copy:
    def __init__(self, stamp: str, members: Iterable[str]) -> None:
        self.stamp = stamp
        self.vectors = VectorSet()
        self.unread = set(members)
        # Vectors that had to be made, and that the state does not hold yet.
        self.unsaved: dict[str, Vector] = {}

    @property
    def weight(self) -> int:
        return len(self.vectors) + len(self.unread) + _POOL_OVERHEAD


class Neighbours:
    """One for the agent. Nothing is embedded until two claims share a pool."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._copies: OrderedDict[str, _Copy] = OrderedDict()
        self._cached = 0
        # By the digest of a sentence. It carries vectors from the look-ahead to the step that stores them.
        self._recent: OrderedDict[str, Vector] = OrderedDict()

    async def embed(self, sentences: Sequence[str]) -> list[Vector]:
        keys = [digest(sentence) for sentence in sentences]
        found = {key: self._recent[key] for key in keys if key in self._recent}
        if missing := {key: sentence for key, sentence in zip(keys, sentences, strict=True) if key not in found}:
            found |= zip(missing, await self._embedder.embed(list(missing.values())), strict=True)
        for key, vector in found.items():
            self._recent[key] = vector
            self._recent.move_to_end(key)
        while len(self._recent) > _MOST_RECENT:
            self._recent.popitem(last=False)
        return [found[key] for key in keys]

    @staticmethod
    def size(state: State, pool: str) -> int:
        return found.size if (found := _POOLS.view(state, pool)) else 0

    @staticmethod
    def has(state: State, pool: str, claim: str | None) -> bool:
        return claim is not None and _MEMBERS.has(state, f"{pool}/{claim}")

    def add(self, state: State, pool: str, claim: str, sentence: str) -> None:
        if (vector := self._recent.get(digest(sentence))) is not None:
            self._store(state, claim, vector)
        _MEMBERS.put(state, f"{pool}/{claim}", True)
        if copy := self._restamp(state, pool, 1, claim, sentence):
            copy.unread.add(claim)

    def remove(self, state: State, pool: str, claim: str, *, keeps_vector: bool = False) -> None:
        if not keeps_vector:
            _EMBEDDINGS.delete(state, claim)
        _MEMBERS.delete(state, f"{pool}/{claim}")
        if copy := self._restamp(state, pool, -1, claim):
            copy.unread.discard(claim)
            copy.unsaved.pop(claim, None)
            copy.vectors.discard(claim)

    def _restamp(self, state: State, pool: str, change: int, *cause: str) -> _Copy | None:
        """Returns the copy in memory, if there is one that stood until now."""
        old = _POOLS.get(state, pool) or Pool()
        new = Pool(size=old.size + change, stamp=digest(old.stamp, *cause))
        if new.size:
            _POOLS.put(state, pool, new)
        else:
            _POOLS.delete(state, pool)
        copy = self._copies.get(state.scope + pool)
        if copy and copy.stamp == old.stamp and new.size:
            copy.stamp = new.stamp
            self._cached += change
            return copy
        self._evict(state.scope + pool)
        return None

    async def search(
        self,
        state: State,
        sentence: str,
        pool: str,
        *,
        least: float,
        most: int,
        sentence_of: Callable[[str], str],
        may_store: bool,
    ) -> dict[str, float]:
        """The nearest claims in order, with their cosines."""
        [vector] = await self.embed([sentence])
        if (found := _POOLS.view(state, pool)) is None:
            return {}
        copy = self._copy(state, pool, found.stamp)
        await self._read(state, copy, sentence_of)
        while may_store and copy.unsaved and len(state.layer.changes) < _MOST_STORED:
            self._store(state, *copy.unsaved.popitem())
        return copy.vectors.nearest(vector, least, most)

    def _copy(self, state: State, pool: str, stamp: str) -> _Copy:
        key = state.scope + pool
        copy = self._copies.get(key)
        if copy is None or copy.stamp != stamp:
            self._evict(key)
            copy = self._copies[key] = _Copy(
                stamp, (entry[len(pool) + 1 :] for entry, _ in _MEMBERS.scan(state, f"{pool}/"))
            )
            self._cached += copy.weight
        self._copies.move_to_end(key)
        while self._cached > _MOST_CACHED and len(self._copies) > 1:
            self._evict(next(iter(self._copies)))
        return copy

    def _evict(self, key: str) -> None:
        if copy := self._copies.pop(key, None):
            self._cached -= copy.weight

    async def _read(self, state: State, copy: _Copy, sentence_of: Callable[[str], str]) -> None:
        unread = sorted(copy.unread)
        for at in range(0, len(unread), _EMBEDDED_AT_ONCE):
            if at:
                await asyncio.sleep(0)
            vectors = {claim: self._load(state, claim) for claim in unread[at : at + _EMBEDDED_AT_ONCE]}
            if missing := [claim for claim, vector in vectors.items() if vector is None]:
                vectors |= zip(missing, await self.embed([*map(sentence_of, missing)]), strict=True)
            for claim, vector in vectors.items():
                # Another search may have read it, or a step removed it, in the meantime.
                if vector is not None and claim in copy.unread:
                    copy.vectors.add(claim, vector)
                    copy.unread.discard(claim)
                    if claim in missing:
                        copy.unsaved[claim] = vector

    def _load(self, state: State, claim: str) -> Vector | None:
        stored = _EMBEDDINGS.get(state, claim)
        return from_bytes(stored.vector) if stored and stored.model == self._embedder.name else None

    def _store(self, state: State, claim: str, vector: Vector) -> None:
        _EMBEDDINGS.put(state, claim, Embedding(model=self._embedder.name, vector=vector.tobytes()))
