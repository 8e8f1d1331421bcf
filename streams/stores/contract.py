"""What a store must do. `tests/streams/stores/test_contract.py` checks it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from factmill.schemas import SetupError
from factmill.streams.stores.items import Item, Kind, Scope

Vector = NDArray[np.int8]
# A topic's full name and a partition's number.
Partition = tuple[str, int]

# The nearest of several hundred unrelated vectors can reach about this cosine by chance.
UNRELATED_COSINE = 0.3

SCHEMA_VERSION = 2
# Its tables are the same, so it is searched as it is until a writer has indexed it again.
EARLIER_VERSION = "1"
_MOST_COUNTED = 200
_EVERY = 10**9


class Position(NamedTuple):
    """The next offset to read, and the millisecond at which that was stored."""

    offset: int
    stored_at: int


class Mark(NamedTuple):
    """An item's place in a listing."""

    said_until: int
    place: str
    key: str


@dataclass(slots=True)
class Changes:
    """One transaction."""

    puts: list[Item] = field(default_factory=list)
    # The keys of items that go.
    deletes: list[str] = field(default_factory=list)
    # Whether any text was withdrawn, by a delete or by a put.
    erases: bool = False
    # For each partition, the offset that the store must have now (0 if none), and its new position.
    moves: dict[Partition, tuple[int, Position]] = field(default_factory=dict)


class Store(ABC):
    """Keeps items and finds them. What claims, history and forgetting mean is decided before it is called.

    Methods block, and are called one at a time, though not always from one thread. Other processes may use the same
    data meanwhile. After `StoreUnavailable` the store is closed, and a new one is opened.
    """

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def setting(self, name: str, default: str | None = None) -> str | None:
        """A value about the store itself. If there is none, `default` is stored atomically and returned."""

    @abstractmethod
    def positions(self) -> dict[Partition, Position]: ...

    @abstractmethod
    def write(self, changes: Changes) -> None:
        """Writes all or nothing, and raises `Overtaken` if an offset is not as expected.

        An item keeps its vector for as long as its `text` stays the same.
        """

    @abstractmethod
    def clear(self) -> None:
        """Deletes every item and position, and the setting `source`."""

    @abstractmethod
    def get(self, keys: Collection[str]) -> dict[str, Item]:
        """Leaves out the keys that it does not have."""

    @abstractmethod
    def latest(self, scope: Scope, limit: int) -> list[Item]:
        """The items that were said last, the latest first."""

    @abstractmethod
    def around(self, turn: Item, reach: int) -> tuple[list[Item], list[Item]]:
        """Up to `reach` turns of the same `thread` before it, and as many after it. The nearest is first."""

    @abstractmethod
    def by_words(self, scope: Scope, terms: Collection[str], limit: int) -> dict[str, float]:
        """The keys of the best items that have any of the terms, with scores such as BM25's."""

    @abstractmethod
    def by_meaning(self, scope: Scope, vector: Vector, limit: int) -> dict[str, float]:
        """The keys of the nearest items, with their cosines."""

    @abstractmethod
    def use_embedder(self, name: str) -> None:
        """Stores the setting `embedder`. If that changes it, every vector is dropped."""

    @abstractmethod
    def unembedded(self, limit: int, group_id: str | None = None) -> list[Item]:
        """Items that have a `text` and no vector yet. Of one group, the newest come first."""

    @abstractmethod
    def put_vectors(self, embedder: str, vectors: Sequence[tuple[Item, Vector]]) -> None:
        """Skips an item whose `text` has changed or gone, and all of them if the store has another embedder."""

    def frequencies(self, group_id: str, kind: Kind, terms: Collection[str]) -> tuple[int, dict[str, float]]:
        """How many items of the kind the group has, and about how many of them have each term."""
        scope = Scope(group_id, kind)
        counts = {term: float(len(self.by_words(scope, [term], _MOST_COUNTED))) for term in terms}
        return len(self.latest(scope, _MOST_COUNTED)), counts

    def marks(self, scope: Scope, before: Mark | None, limit: int) -> list[Mark]:
        """The highest of the scope's items that sort below `before`, the highest first."""
        every = (Mark(item.said_until, item.place, item.key) for item in self.latest(scope, _EVERY))
        return sorted((mark for mark in every if before is None or mark < before), reverse=True)[:limit]

    def groups(self, start: str) -> list[str] | None:
        """The groups whose ids start so, in order. None if the store cannot list them, and the topics must be read."""
        return None

    def scan(self, after: str, limit: int) -> list[Item]:
        """The items whose keys follow that one, in order. A store without it needs a rebuild for each new schema."""
        return []

    def raise_version(self) -> None:  # noqa: B027
        """Marks the store as of today's schema, so that an earlier factmill no longer writes to it."""

    def reading(self) -> AbstractContextManager[object]:
        """Encloses the many reads of one search, so that they can share a transaction."""
        return nullcontext()

    def maintain(self) -> None:  # noqa: B027
        """Called often between writes, for work that can wait, such as building an index or reclaiming space."""

    def finish_maintenance(self) -> None:
        """Called instead by a writer that is about to end. It also waits for what runs in the background."""
        self.maintain()


def best(scores: Mapping[str, float], limit: int) -> dict[str, float]:
    """The highest scores, in order. Ties go by key, so that equal stores give equal answers."""
    return dict(sorted(scores.items(), key=lambda pair: (-pair[1], pair[0]))[:limit])


def cosines(vectors: NDArray[np.int8], query: Vector) -> list[float]:
    rows, wanted = vectors.astype(np.float32), query.astype(np.float32)
    lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(wanted)
    return [float(value) for value in np.einsum("ri,i->r", rows, wanted) / np.maximum(lengths, 1e-9)]


def check_version(found: str | None, where: str) -> None:
    if found not in (EARLIER_VERSION, str(SCHEMA_VERSION)):
        raise SetupError(
            f"The store at {where} has schema version {found}, and this factmill knows version {SCHEMA_VERSION}. "
            "Upgrade factmill, or point FACTMILL_STORE at an empty store, which a sink fills from the topics."
        )
