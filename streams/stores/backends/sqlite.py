"""The default store: one SQLite file, with no extension."""

import os
import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from factmill.agents.core import clock
from factmill.agents.core.embedding import signature
from factmill.schemas import SetupError
from factmill.schemas.errors import StoreUnavailable
from factmill.streams.private_files import private_file
from factmill.streams.stores.address import IN_MEMORY, Address, no_store_yet
from factmill.streams.stores.backends.sql import Row, Slot, SqlStore, chunks, marks
from factmill.streams.stores.contract import SCHEMA_VERSION, Vector, best, check_version, cosines
from factmill.streams.stores.items import Scope

_OLDEST_SQLITE = (3, 35)
_LOCK_SECONDS = 30
# A vector's signature is the signs of its components. A row of `signatures` holds those of this many items.
_BLOCK = 512
# The vectors that are compared exactly, chosen by their signatures.
_SHORTLIST = 800
# Rewriting the file takes at most one part in this many of a sink's time. Unused time is saved up to the second
# limit, so a small store is rewritten at once.
_VACUUM_SHARE = 20
_VACUUM_BURST_SECONDS = 3
_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PROTOCOL")


class SqliteStore(SqlStore):
    def __init__(self, address: Address, *, create: bool) -> None:
        self._path = Path(address.rest)
        self._next_vacuum = 0.0
        # The state of a file that is read without locks, as it was when it was opened.
        self._at_rest: tuple[int, bool] | None = None
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise SetupError(f"The store needs SQLite 3.35, and Python has {sqlite3.sqlite_version}. Upgrade Python.")
        if not create and not self._path.exists():
            raise no_store_yet(address)
        with self._errors():
            if create and address != IN_MEMORY:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                # SQLite gives the log's files the same rights.
                private_file(self._path)
            uri = address.rest if address == IN_MEMORY else self._path.resolve().as_uri() + self._access()
            self._db = sqlite3.connect(uri, _LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        try:
            self._prepare(address, create)
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def query(self, statement: str, *parameters: Any) -> list[Row]:
        with self._errors():
            try:
                return self._db.execute(statement, parameters).fetchall()
            finally:
                if self._at_rest and self._at_rest != self._file_state():
                    raise StoreUnavailable(f"The store {self._path} was written to while it was read. Try again.")

    def execute_many(self, statement: str, rows: Sequence[Row]) -> None:
        with self._errors():
            self._db.executemany(statement, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.query("BEGIN IMMEDIATE")
        with self._errors(), self._db:
            yield

    def note_erasure(self) -> None:
        self.put_setting("erased", uuid.uuid4().hex)

    def maintain(self) -> None:
        """Takes withdrawn text off the disk.

        `secure_delete` zeroes a deleted row, but not the copies that moving it between pages has left behind, nor the
        pages in the write-ahead log. Only rewriting the file and emptying the log removes those.
        """
        if clock.monotonic() < self._next_vacuum or not (erasure := self.setting("erased")):
            return
        started = clock.monotonic()
        self.query("VACUUM")
        # A reader with an open transaction keeps the log from being emptied. Writes must not wait for it.
        self.query("PRAGMA busy_timeout = 1000")
        [(is_blocked, *_)] = self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        self.query(f"PRAGMA busy_timeout = {_LOCK_SECONDS * 1000}")
        if not is_blocked:
            self.query("DELETE FROM settings WHERE name = 'erased' AND value = ?", erasure)
        saved_since = max(self._next_vacuum, started - _VACUUM_SHARE * _VACUUM_BURST_SECONDS)
        self._next_vacuum = saved_since + _VACUUM_SHARE * (clock.monotonic() - started)

    def store_vectors(self, vectors: dict[Slot, Vector]) -> None:
        self.insert_many("vectors", "collection, item, vector", [(*s, v.tobytes()) for s, v in vectors.items()])
        self._put_signatures({slot: signature(vector) for slot, vector in vectors.items()})

    def drop_vectors(self, slots: Sequence[Slot] | None) -> None:
        if slots is None:
            self.query("DELETE FROM vectors")
            self.query("DELETE FROM signatures")
            self.query("DELETE FROM settings WHERE name = 'signature_bytes'")
        else:
            self.execute_many("DELETE FROM vectors WHERE collection = ? AND item = ?", slots)
            self._put_signatures(dict.fromkeys(slots))

    def by_meaning(self, scope: Scope, vector: Vector, limit: int) -> dict[str, float]:
        if (found := self.collection(scope)) is None:
            return {}
        collection = found[0]
        numbers, distances = self._distances(collection, vector)
        shortlist = _nearest(numbers, distances)
        where, values = self.conditions(scope, collection)
        if len(values) > 1:
            statement = f"SELECT number FROM items WHERE {where} AND number IN ({marks(shortlist)})"
            shortlist = [number for (number,) in self.query(statement, *values, *shortlist)]
            if len(shortlist) < limit and len(numbers) > _SHORTLIST:
                # Few of the nearest pass the filters, so the filters go first.
                where, values = self.conditions(scope, collection, by_label=True)
                passing = self.query(f"SELECT number FROM items WHERE {where}", *values)
                wanted = np.isin(numbers, [number for (number,) in passing])
                shortlist = _nearest(numbers[wanted], distances[wanted])
        scores: dict[int, float] = {}
        for chunk in chunks(shortlist):
            statement = f"SELECT item, vector FROM vectors WHERE collection = ? AND item IN ({marks(chunk)})"
            if rows := self.query(statement, collection, *chunk):
                stored = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
                scores |= zip((row[0] for row in rows), cosines(stored, vector), strict=True)
        kept = sorted(scores, key=lambda number: -scores[number])[:limit]
        return best(self.by_key(collection, {number: scores[number] for number in kept}), limit)

    def _distances(self, collection: int, vector: Vector) -> tuple[NDArray[np.int64], NDArray[np.uint16]]:
        """The numbers of the items that have a vector, and the Hamming distance of each signature."""
        wanted = signature(vector)
        rows = self.query("SELECT block, bits FROM signatures WHERE collection = ?", collection)
        if not rows:
            return np.zeros(0, np.int64), np.zeros(0, np.uint16)
        # A block at a time stays in the processor's cache.
        width, repeated, numbers, counts = len(wanted), np.tile(wanted, _BLOCK), [], []
        for block, bits in rows:
            words = np.frombuffer(bits, np.uint64)
            own = np.arange(block * _BLOCK, block * _BLOCK + len(words) // width)
            if np.count_nonzero(words) < len(words):
                has_vector = words.reshape(-1, width).any(axis=1)
                own, words = own[has_vector], words.reshape(-1, width)[has_vector].ravel()
            numbers.append(own)
            counts.append(np.bitwise_count(words ^ repeated[: len(words)]))
        distances = np.zeros(sum(map(len, numbers)), np.uint16)
        for column in np.concatenate(counts).reshape(-1, width).T:
            distances += column
        return np.concatenate(numbers), distances

    def _put_signatures(self, signatures: Mapping[Slot, NDArray[np.uint64] | None]) -> None:
        """None zeroes an item's place. A block ends with its last signature, so a small group takes little room."""
        blocks: dict[Slot, dict[int, NDArray[np.uint64] | None]] = defaultdict(dict)
        for (collection, number), signs in signatures.items():
            blocks[collection, number // _BLOCK][number % _BLOCK] = signs
        given = next((str(signs.nbytes) for signs in signatures.values() if signs is not None), None)
        if not blocks or not (width := int(self.setting("signature_bytes", given) or 0)):
            return
        for block, changed in blocks.items():
            old = self.query("DELETE FROM signatures WHERE collection = ? AND block = ? RETURNING bits", *block)
            bits = bytearray(old[0][0] if old else b"").ljust(_BLOCK * width, b"\0")
            for at, signs in changed.items():
                bits[at * width : (at + 1) * width] = bytes(width) if signs is None else signs.tobytes()
            if used := -(-len(bits.rstrip(b"\0")) // width):
                self.query("INSERT INTO signatures VALUES (?, ?, ?)", *block, bytes(bits[: used * width]))

    def _access(self) -> str:
        """Even a reader makes the write-ahead log's files. One that may not write shares a writer's, or needs none."""
        path = self._path.resolve()
        if not path.exists() or (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
            return ""
        _, has_log = state = self._file_state()
        if has_log:
            return ""
        self._at_rest = state
        return "?immutable=1"

    def _file_state(self) -> tuple[int, bool]:
        return self._path.stat().st_mtime_ns, os.path.exists(f"{self._path.resolve()}-wal")

    def _prepare(self, address: Address, create: bool) -> None:
        if create and not self._tables():
            self._use_write_ahead_log()
            with self.transaction():
                if not self._tables():
                    for statement in files(__package__).joinpath("sqlite.v1.txt").read_text().split(";"):
                        self.query(statement)
                    self.put_setting("schema_version", str(SCHEMA_VERSION))
        if not (tables := self._tables()):
            raise no_store_yet(address)
        if not {"settings", "positions"} <= tables:
            raise SetupError(f"{self._path} is another program's database. Give FACTMILL_STORE a new file's name.")
        check_version(self.setting("schema_version"), str(address))
        self.query("PRAGMA secure_delete = ON")
        # A power cut can undo the last transactions, but their offsets with them, so the sink reads them again.
        self.query("PRAGMA synchronous = NORMAL")
        self.query("PRAGMA cache_size = -32000")

    # When two processes make the store at once, this statement fails instead of waiting for the lock.
    @retry(
        retry=retry_if_exception_type(StoreUnavailable), wait=wait_fixed(0.05), stop=stop_after_delay(5), reraise=True
    )
    def _use_write_ahead_log(self) -> None:
        self.query("PRAGMA journal_mode = WAL")

    def _tables(self) -> set[str]:
        return {name for (name,) in self.query("SELECT name FROM sqlite_master")}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            code, cause = getattr(error, "sqlite_errorname", ""), f"The store {self._path} cannot be used: {error}."
            if code.startswith(_PASSING):
                raise StoreUnavailable(f"{cause} Free some disk space, or close what keeps it locked.") from None
            if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                fix = "If it is the right file, delete it, and a sink fills it again from the topics."
                raise SetupError(f"{cause} Check FACTMILL_STORE. {fix}") from None
            raise SetupError(f"{cause} FACTMILL_STORE must name a file in a folder that you can write to.") from None


def _nearest(numbers: NDArray[np.int64], distances: NDArray[np.uint16]) -> list[int]:
    if len(numbers) > _SHORTLIST:
        numbers = numbers[np.argpartition(distances, _SHORTLIST)[:_SHORTLIST]]
    return [int(number) for number in np.sort(numbers)]
