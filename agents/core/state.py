"""An agent's view of its stored state: sorted keys, layered changes and typed tables."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Generic, Protocol, TypeVar

from pydantic import TypeAdapter
from sortedcontainers import SortedDict

from factmill.schemas import digest

ValueT = TypeVar("ValueT")

# Sorts after every character that a key may hold.
KEY_END = "\x7f"
# Under this a store offers its pipeline's secret, if its ids are keyed.
SALT_KEY = "!salt"
# The tables that keep keys of what was forgotten. They are never scanned, so a store may hide those keys.
OUTLIVING = ("/cut-off/", "/erased/", "/unreported/", "/fragment/", "/version/", "/backfill/")
# A layer with more changes than this is sorted when it is first scanned, and stays so.
_MOST_UNSORTED = 200
# How many parsed values a table keeps for `view`, and the most bytes of each.
_MOST_VIEWED, _LARGEST_VIEWED = 2048, 4096


class Store(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def between(self, low: str, high: str) -> Iterator[tuple[str, bytes]]:
        """Entries with `low <= key < high`, in order. Writing while this is consumed is safe."""
        ...


class Layer:
    """Changes that lie over a store without touching it. None marks a deleted key."""

    __slots__ = ("_below", "changes")

    def __init__(self, below: Store | None = None) -> None:
        self._below = below
        self.changes: dict[str, bytes | None] = {}

    def get(self, key: str) -> bytes | None:
        if key in self.changes:
            return self.changes[key]
        return self._below.get(key) if self._below else None

    def between(self, low: str, high: str) -> Iterator[tuple[str, bytes]]:
        if len(self.changes) > _MOST_UNSORTED and not isinstance(self.changes, SortedDict):
            self.changes = SortedDict(self.changes)
        if isinstance(changes := self.changes, SortedDict):
            keys = changes.irange(low, high, (True, False))
        else:
            keys = sorted([key for key in changes if low <= key < high])
        mine = {key: changes[key] for key in keys}
        below = self._below.between(low, high) if self._below else iter(())
        if not mine:
            return below
        return heapq.merge(
            ((key, value) for key, value in mine.items() if value is not None),
            (entry for entry in below if entry[0] not in mine),
        )

    def release(self, changes: Mapping[str, bytes | None]) -> None:
        """Drops those of these changes that nothing has overwritten since."""
        for key, value in changes.items():
            if self.changes.get(key, b"") is value:
                del self.changes[key]


class State:
    """One group's part of a partition's state."""

    __slots__ = ("layer", "scope")

    def __init__(self, layer: Layer, scope: str) -> None:
        self.layer = layer
        self.scope = scope

    def keyed(self, identifier: str) -> str:
        """For an id that is made from a name: its tombstone must not confirm a guess at that name."""
        salt = self.layer.get(SALT_KEY)
        return digest(identifier, salt.decode()) if salt else identifier


class Table(Generic[ValueT]):
    """Values of one type, stored as JSON under `/`-separated ASCII keys.

    A key outlives its value as a tombstone, so it holds digests and numbers, never users' text.
    """

    def __init__(self, name: str, value_type: type[ValueT], *, omit_defaults: bool = False) -> None:
        """With `omit_defaults` the values are smaller, and the type's defaults become part of the stored format."""
        self.name = f"/{name}/"
        self._use_codec(value_type, omit_defaults)
        self._parse_shared = lru_cache(_MOST_VIEWED)(self.parse)

    def _use_codec(self, value_type: type[ValueT], omit_defaults: bool) -> None:
        codec = TypeAdapter(value_type)
        # Called directly, since the adapter's own methods take half as long again.
        self.parse: Callable[[bytes], ValueT] = codec.validator.validate_json
        self._dump: Callable[[ValueT], bytes] = partial(codec.serializer.to_json, exclude_defaults=omit_defaults)

    def get(self, state: State, key: str) -> ValueT | None:
        stored = state.layer.get(state.scope + self.name + key)
        return None if stored is None else self.parse(stored)

    def view(self, state: State, key: str) -> ValueT | None:
        """A quicker `get`, for a value that is read again and again. It is shared, so never change it."""
        if (stored := state.layer.get(state.scope + self.name + key)) is None:
            return None
        return self._parse_shared(stored) if len(stored) <= _LARGEST_VIEWED else self.parse(stored)

    def has(self, state: State, key: str) -> bool:
        return state.layer.get(state.scope + self.name + key) is not None

    def put(self, state: State, key: str, value: ValueT) -> None:
        state.layer.changes[state.scope + self.name + key] = self._dump(value)

    def delete(self, state: State, key: str) -> None:
        stored_key = state.scope + self.name + key
        if state.layer.get(stored_key) is not None:
            state.layer.changes[stored_key] = None

    def scan(self, state: State, prefix: str = "", *, after: str | None = None) -> Iterator[tuple[str, ValueT]]:
        """Entries whose key starts with `prefix`, in order. Lazy: stopping early saves the rest."""
        root = state.scope + self.name
        low = root + (prefix if after is None else after + "\x01")
        for key, stored in state.layer.between(low, root + prefix + KEY_END):
            yield key[len(root) :], self.parse(stored)
