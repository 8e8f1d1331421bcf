"""Lets aiokafka read a record whose header name is not UTF-8.

Some producers can write one. aiokafka's parser raises on it at every fetch, so no consumer would ever get past it.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_HEAD_BYTES = 12


class _Forgiving(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _Forgiving(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _Batch:
    """Parses with aiokafka's compiled code, and only if that fails with its Python twin."""

    def __init__(self, batch: Any, data: memoryview) -> None:
        self._batch = batch
        self._data = data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __next__(self) -> Any:
        return next(self._batch)

    def __iter__(self) -> Iterator[Any]:
        try:
            return iter(list(self._batch))
        except UnicodeDecodeError:
            slow = _DefaultRecordBatchPy(self._data)
            slow._maybe_uncompress()
            slow._buffer = _Forgiving(slow._buffer)
            return iter(list(slow))


class _Records:
    def __init__(self, data: bytes) -> None:
        self._records = MemoryRecords(data)
        self._rest = memoryview(data)
        self.has_next = self._records.has_next
        self.size_in_bytes = self._records.size_in_bytes

    def next_batch(self) -> _Batch:
        # A batch starts with its offset and then its length.
        end = _HEAD_BYTES + int.from_bytes(self._rest[_HEAD_BYTES - 4 : _HEAD_BYTES], "big")
        data, self._rest = self._rest[:end], self._rest[end:]
        return _Batch(self._records.next_batch(), data)


def forgive_header_names() -> None:
    """For this whole process. It changes only what would have raised."""
    fetcher.MemoryRecords = _Records
