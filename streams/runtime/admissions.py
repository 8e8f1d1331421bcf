"""Decides which of a partition's records are held in memory, so that no group's backlog keeps the others out.

A group that has its share in memory gets a *tail*: its further records stay on the topic while the partition is read
on, and are read a second time as the group gets room.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import NamedTuple

from sortedcontainers import SortedDict

from factmill.agents.core.records import Record
from factmill.schemas import digest
from factmill.streams.state.checkpoint import Progress

# Of a partition.
_MOST_UNFINISHED = 10_000
_MOST_BYTES = 32 * 1024 * 1024
_GROUP_BYTES = _MOST_BYTES // 4


@dataclass(slots=True)
class _Load:
    count: int = 0
    size: int = 0

    def add(self, size: int, sign: int = 1) -> None:
        self.count += sign
        self.size += sign * size

    @property
    def fills_a_partition(self) -> bool:
        return self.count >= _MOST_UNFINISHED or self.size >= _MOST_BYTES


@dataclass(slots=True)
class _Tail:
    load: _Load = field(default_factory=_Load)
    # The offset after its last record so far.
    end: int = 0
    may_move: asyncio.Event = field(default_factory=asyncio.Event)


class _Admitted(NamedTuple):
    scope: str
    size: int
    time_ms: int


@dataclass
class Admissions:
    progress: Progress
    # The most unsettled records of one group.
    share: int
    submit: Callable[[Record], None]
    # Whether a tail may begin with this record.
    may_leave: Callable[[Record], bool]
    # Told a group's scope. It must have `read_tail` run.
    on_tail: Callable[[str], None]

    def __post_init__(self) -> None:
        # By offset, until they are committed.
        self._admitted = SortedDict[int, _Admitted]()
        self._total = _Load()
        self._unsettled: dict[str, _Load] = defaultdict(_Load)
        self._tails = {scope: _Tail() for scope in self.progress.tails}

    @property
    def is_full(self) -> bool:
        """Whether more can be admitted only once some unfinished records have finished."""
        return self._total.fills_a_partition

    @property
    def oldest_ms(self) -> int | None:
        return next((admitted.time_ms for admitted in self._admitted.values()), None)

    def would_fill(self, group_ids: Iterable[str]) -> bool:
        """Whether these groups' records would fill the partition, if their tails were admitted too."""
        scopes = set(map(digest, group_ids))
        loads = [self._unsettled[scope] for scope in scopes & self._unsettled.keys()]
        loads += [self._tails[scope].load for scope in scopes & self._tails.keys()]
        return _Load(sum(load.count for load in loads), sum(load.size for load in loads)).fills_a_partition

    def take(self, records: Sequence[Record], end: int) -> list[Record]:
        """These are all that lie between the partition's position and `end`. Returns those that need no work."""
        progress, admitted, finished = self.progress, [], []
        was_rereading = progress.is_rereading
        for record in records:
            if self._leave(scope := _scope(record), record):
                continue
            if progress.needs(record.offset):
                self._admit(scope, record)
                admitted.append(record.offset)
            else:
                finished.append(record)
        progress.advance(admitted, end)
        if was_rereading and not progress.is_rereading:
            # Only now has all that comes before each tail been admitted again.
            for scope in self._tails:
                self.on_tail(scope)
        return finished

    def note_settled(self, offset: int) -> None:
        scope, size, _ = self._admitted[offset]
        self._unsettled[scope].add(size, -1)
        if not self._unsettled[scope].count:
            del self._unsettled[scope]
        if tail := self._tails.get(scope):
            tail.may_move.set()

    def note_committed(self, offsets: Iterable[int]) -> list[int]:
        """Returns their sizes."""
        sizes = [self._admitted.pop(offset).size for offset in offsets]
        for size in sizes:
            self._total.add(size, -1)
        return sizes

    async def read_tail(self, scope: str, read: Callable[[int, int], AsyncGenerator[list[Record], None]]) -> None:
        """Admits a tail's records as its group gets room, and returns when none is left."""
        tail, starts = self._tails[scope], self.progress.tails
        while starts[scope] < (end := tail.end):
            async with aclosing(read(starts[scope], end)) as fetches:
                async for records in fetches:
                    for record in (record for record in records if _scope(record) == scope):
                        starts[scope] = record.offset
                        while not self._has_room(scope):
                            tail.may_move.clear()
                            await tail.may_move.wait()
                        tail.load.add(record.size, -1)
                        self.progress.take_back(scope, record.offset)
                        self._admit(scope, record)
            starts[scope] = end
        del self._tails[scope], starts[scope]

    def _has_room(self, scope: str) -> bool:
        load = self._unsettled.get(scope)
        return load is None or (load.count < self.share and load.size < _GROUP_BYTES)

    def _leave(self, scope: str, record: Record) -> bool:
        """Adds the record to its group's tail, if it belongs there."""
        progress = self.progress
        if scope not in self._tails:
            if progress.is_rereading or self._has_room(scope) or not self.may_leave(record):
                return False
            self._tails[scope], progress.tails[scope] = _Tail(), record.offset
            self.on_tail(scope)
        if record.offset < progress.tails[scope]:
            return False
        tail = self._tails[scope]
        tail.load.add(record.size)
        tail.end = record.offset + 1
        return True

    def _admit(self, scope: str, record: Record) -> None:
        self._admitted[record.offset] = _Admitted(scope, size := record.size, record.timestamp_ms)
        self._total.add(size)
        self._unsettled[scope].add(size)
        self.submit(record)


def _scope(record: Record) -> str:
    return digest((record.key or b"").decode(errors="replace"))
