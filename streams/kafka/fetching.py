"""A consumer that no record can stop or blow up. It changes how its own fetches are parsed, and nobody else's.

- Some producers can write a header name that is not UTF-8. aiokafka raises on it at every fetch.
- Kafka limits a batch's compressed size, so a small batch can unpack to any size. aiokafka unpacks it whole.
"""

import asyncio
import gzip
import io
import struct
import tempfile
from collections.abc import Callable, Collection, Iterator
from functools import partial
from types import FunctionType, MethodType
from typing import IO, Any, cast

import cramjam
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.codec import snappy_decode
from aiokafka.consumer import fetcher
from aiokafka.record.default_records import DefaultRecordBatch, _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint, encode_varint

from factmill.agents.core.records import CUT_HEADER

# From one partition in one fetch, once unpacked. The rest is fetched again.
_FETCH_BYTES = 8 * 1024 * 1024
_PIECE_BYTES = 1024 * 1024
_KEPT_KEY_BYTES = 1024

# Places in the header of a version 2 batch.
_LENGTH, _AFTER_LENGTH, _MAGIC, _CODEC, _COUNT, _RECORDS = 8, 12, 16, 22, 57, 61
_CODEC_MASK, _GZIP, _SNAPPY, _LZ4 = 7, 1, 2, 3

# The largest record to take whole from a topic, or None for any.
RecordLimit = Callable[[str], int | None]


class Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    """A compressed record over its topic's limit arrives with an empty value, and its size in `CUT_HEADER`."""

    def __init__(self, limit: RecordLimit, **options: Any) -> None:
        self._limit = limit
        super().__init__(**options)

    async def beginning_offsets(self, partitions: Collection[TopicPartition]) -> Any:
        await self._find_leaders(partitions)
        return await super().beginning_offsets(partitions)

    async def end_offsets(self, partitions: Collection[TopicPartition]) -> Any:
        await self._find_leaders(partitions)
        return await super().end_offsets(partitions)

    async def _find_leaders(self, partitions: Collection[TopicPartition]) -> None:
        """In one request. aiokafka would find one topic's at a time, with a pause after each."""
        await asyncio.gather(*map(self._client.add_topic, {partition.topic for partition in partitions}))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_fetcher" and value is not None:
            # aiokafka has no hook for its parser, so this fetcher gets a copy of the method with other globals.
            original = fetcher.Fetcher._proc_fetch_request
            names = vars(fetcher) | {"MemoryRecords": _Batches, "PartitionRecords": partial(_Records, self._limit)}
            value._proc_fetch_request = MethodType(FunctionType(original.__code__, names), value)
        super().__setattr__(name, value)


class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    def __init__(self, limit: RecordLimit, partition: Any, batches: "_Batches", *others: Any) -> None:
        batches.limit = limit(partition.topic)
        self._room = _FETCH_BYTES
        super().__init__(partition, batches, *others)

    def __next__(self) -> Any:
        if self._room <= 0:
            self._records_iterator.close()
        record = super().__next__()
        self._room -= record.serialized_value_size
        return record


class _Batches:
    def __init__(self, data: bytes) -> None:
        self._batches = MemoryRecords(data)
        self._rest = memoryview(data)
        self.has_next = self._batches.has_next
        self.size_in_bytes = self._batches.size_in_bytes
        self.limit: int | None = None

    def next_batch(self) -> "_Batch":
        end = _AFTER_LENGTH + int.from_bytes(self._rest[_LENGTH:_AFTER_LENGTH], "big")
        data, self._rest = self._rest[:end], self._rest[end:]
        return _Batch(self._batches.next_batch(), data, self.limit)


class _Batch:
    def __init__(self, batch: Any, data: memoryview, limit: int | None) -> None:
        self._batch = batch
        self._data = data
        self._limit = limit

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __next__(self) -> Any:
        return next(self._batch)

    def __iter__(self) -> Iterator[Any]:
        data = self._data
        if self._limit is None or data[_MAGIC] < 2 or not data[_CODEC] & _CODEC_MASK:
            yield from _parse(self._batch, data)
            return
        with _unpacked(data[_CODEC] & _CODEC_MASK, data[_RECORDS:]) as stream:
            for records in _pieces(stream, self._limit):
                plain = _plain_batch(data[:_RECORDS], records)
                yield from _parse(DefaultRecordBatch(plain), memoryview(plain))


class _Forgiving(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _Forgiving(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _parse(batch: Any, data: memoryview) -> list[Any]:
    """With aiokafka's compiled code, and only if that fails with its Python twin."""
    try:
        return list(batch)
    except UnicodeDecodeError:
        slow = _DefaultRecordBatchPy(data)
        slow._maybe_uncompress()
        slow._buffer = _Forgiving(slow._buffer)
        return list(slow)


def _unpacked(codec: int, packed: memoryview) -> IO[bytes]:
    if codec == _GZIP:
        return cast(IO[bytes], gzip.GzipFile(fileobj=io.BytesIO(packed)))
    if codec == _SNAPPY:
        # Its format cannot shrink data more than about twenty times.
        return io.BytesIO(snappy_decode(bytes(packed)))
    unpack = cramjam.lz4.decompress_into if codec == _LZ4 else cramjam.zstd.decompress_into
    try:
        buffer = bytearray(min(_FETCH_BYTES, 64 * len(packed)))
        return io.BytesIO(buffer[: unpack(bytes(packed), buffer)])
    except cramjam.DecompressionError:
        # These two codecs can only write to a buffer or a file, so what overflows the one goes to the other.
        with tempfile.NamedTemporaryFile(prefix="factmill-") as spill:
            unpack(bytes(packed), cramjam.File(spill.name))
            return open(spill.name, "rb")


def _pieces(stream: IO[bytes], limit: int) -> Iterator[list[bytes]]:
    """The stream's records, each with its length in front, about a megabyte at a time."""
    records: list[bytes] = []
    size = 0
    while prefix := stream.read(1):
        while prefix[-1] & 0x80 and (more := stream.read(1)):
            prefix += more
        length, _ = decode_varint(bytearray(prefix), 0)
        records.append(prefix + stream.read(length) if length <= limit else _cut(stream, length))
        if (size := size + length) >= _PIECE_BYTES:
            yield records
            records, size = [], 0
    if records:
        yield records


def _cut(stream: IO[bytes], length: int) -> bytes:
    """Passes over a record, and returns one with the same offset, time and key."""
    head = bytearray(stream.read(2 * _KEPT_KEY_BYTES))
    stream.seek(length - len(head), io.SEEK_CUR)
    # A byte of attributes, then the time and the offset.
    _, place = decode_varint(head, 1)
    _, key_place = decode_varint(head, place)
    key_size, place = decode_varint(head, key_place)
    key = _sized(head[place : place + key_size]) if 0 <= key_size <= _KEPT_KEY_BYTES else _varint(-1)
    header = _varint(1) + _sized(CUT_HEADER.encode()) + _sized(b"%d" % length)
    return _sized(head[:key_place] + key + _sized(b"") + header)


def _plain_batch(header: memoryview, records: list[bytes]) -> bytes:
    """Its checksum is stale, but the original's has been checked."""
    batch = bytearray(header) + b"".join(records)
    batch[_CODEC] &= ~_CODEC_MASK
    struct.pack_into(">i", batch, _LENGTH, len(batch) - _AFTER_LENGTH)
    struct.pack_into(">i", batch, _COUNT, len(records))
    return bytes(batch)


def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)


def _sized(data: bytes | bytearray) -> bytes:
    return _varint(len(data)) + data
