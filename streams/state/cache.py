"""A partition's state on local disk. Kafka holds the truth; this only saves reading it all again."""

import errno
import itertools
import re
import shutil
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from factmill.agents.core import clock
from factmill.agents.core.state import OUTLIVING, SALT_KEY
from factmill.schemas import FactmillError, SetupError
from factmill.streams.kafka.sealing import Seal
from factmill.streams.private_files import private_file, private_folder
from factmill.streams.state.packing import unpack
from factmill.streams.state.recent import RecentValues

# Each checkpoint of the log waits for the disk on the event loop, so they come a quarter as often as by default.
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    PRAGMA wal_autocheckpoint = 4000;
    CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS position (only INTEGER PRIMARY KEY, offset INTEGER NOT NULL, time REAL NOT NULL);
"""
# In each file's name: a cache of another layout is never opened, only swept away.
_LAYOUT = 3
# SQLite reports some failed writes as plain I/O errors. With less room than this, the disk is taken to be the cause.
_FULL_BELOW_BYTES = 1024 * 1024
_FIRST_PAGE, _LARGEST_PAGE = 16, 1024
_OUTLIVING = re.compile("|".join(OUTLIVING))


class CacheError(FactmillError):
    """The local copy of the state cannot be read or written."""


class DiskFull(CacheError):
    """The disk under the data folder has no room for it."""


class StateCache:
    """Workers may share a folder: a file is locked while in use, and a second owner takes a second copy.

    It is given values as the state topic holds them, and returns them unpacked. The keys that outlive a forget are
    sealed in it, and the secret is never written here.
    """

    def __init__(self, folder: Path, name: str, seal: Seal, recent: RecentValues | None = None) -> None:
        self._seal = seal
        self._recent, self._holder = recent or RecentValues(0), object()
        # Set this once the checkpoint is known to be of a sealed partition.
        self.has_keyed_ids = False
        try:
            private_folder(folder)
            self._path, self._lock = _claim(folder, name)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise _disk_full(folder) from error
            raise SetupError(f"The state cache cannot be kept in {folder}: {error}. Set FACTMILL_DATA_DIR.") from None
        self._erased = False
        try:
            self._db = self._open()
        except CacheError:
            self._lock.release()
            raise

    def _open(self) -> sqlite3.Connection:
        try:
            return self._connect()
        except DiskFull:
            raise
        except CacheError:
            _remove(self._path)
            return self._connect()

    def _connect(self) -> sqlite3.Connection:
        with self._translated():
            with suppress(OSError):
                private_file(self._path)
            db = sqlite3.connect(self._path)
            try:
                db.executescript(_SCHEMA)
            except sqlite3.Error:
                db.close()
                raise
            return db

    def get(self, key: str) -> bytes | None:
        if key == SALT_KEY:
            return self._seal.salt if self.has_keyed_ids else None
        return self._recent.get((self._holder, key), self._read)

    def _read(self, key: str) -> bytes | None:
        rows = self._rows("SELECT value, checksum FROM state WHERE key = ?", self._stored(key))
        return _verified(key, *rows[0]) if rows else None

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        try:
            if not self._db.in_transaction:
                # It lasts until the next write, and saves each read the system calls that lock the file.
                self._db.execute("BEGIN")
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def between(self, low: str, high: str) -> Iterator[tuple[str, bytes]]:
        query, page = (
            "SELECT key, value, checksum FROM state WHERE key >= ? AND key < ? ORDER BY key LIMIT ?",
            _FIRST_PAGE,
        )
        while True:
            rows = self._rows(query, low, high, page)
            yield from ((key, _verified(key, value, checksum)) for key, value, checksum in rows)
            if len(rows) < page:
                return
            low, page = rows[-1][0] + "\x01", min(page * 4, _LARGEST_PAGE)

    def position(self) -> tuple[int, float] | None:
        """The state topic's offset that this copy has reached, and when it did."""
        with self._translated():
            row: tuple[int, float] | None = self._db.execute("SELECT offset, time FROM position").fetchone()
        return row

    def write(
        self, changes: Iterable[tuple[str, bytes | None]], offset: int, plain: Mapping[str, bytes | None] | None = None
    ) -> None:
        """`plain` has the same values unpacked, if they are at hand."""
        latest = dict(changes)
        for key in latest:
            self._recent.drop((self._holder, key))
        deleted = [(self._stored(key),) for key, value in latest.items() if value is None]
        with self._translated(), self._db:
            self._db.executemany("DELETE FROM state WHERE key = ?", deleted)
            self._db.executemany(
                "INSERT INTO state VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET value = excluded.value, checksum = excluded.checksum",
                [(self._stored(k), value, _checksum(k, value)) for k, value in latest.items() if value is not None],
            )
            self._db.execute("REPLACE INTO position VALUES (1, ?, ?)", (offset, clock.unix_time()))
        self._erased = self._erased or bool(deleted)
        for key, value in (plain or {}).items():
            self._recent.put((self._holder, key), value)

    def scrub(self) -> None:
        """Removes deleted values from the write-ahead log too. Under steady load SQLite overwrites them itself."""
        if self._erased:
            with self._translated():
                self._db.commit()
                self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._erased = False

    def clear(self) -> None:
        self._db.close()
        _remove(self._path)
        self._db, self._holder = self._connect(), object()

    def close(self) -> None:
        self._db.close()
        if self._path.exists():
            self._path.touch()
        self._lock.release()

    def _stored(self, key: str) -> str:
        return self._seal.close(key) if _OUTLIVING.search(key) else key

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> CacheError:
        """By SQLite's name for the error, since its message may quote a value."""
        name, folder = getattr(error, "sqlite_errorname", type(error).__name__), self._path.parent
        if name == "SQLITE_FULL" or (folder.is_dir() and shutil.disk_usage(folder).free < _FULL_BELOW_BYTES):
            return _disk_full(folder)
        return CacheError(f"the state cache failed with {name}, and will be rebuilt from Kafka")


def sweep(folder: Path, *, idle_seconds: float) -> None:
    """Deletes copies that no worker has used for a while. They would keep text that has since been forgotten."""
    for path in folder.glob("*.db"):
        with suppress(Timeout, OSError), FileLock(f"{path}.lock", blocking=False):
            if clock.unix_time() - path.stat().st_mtime >= idle_seconds:
                _remove(path)


def _claim(folder: Path, name: str) -> tuple[Path, FileLock]:
    """Locks the newest free copy, or a new one, and deletes the other free ones."""
    stem = f"{name}.v{_LAYOUT}"
    copies = sorted(folder.glob(f"{stem}.*.db"), key=_modified, reverse=True)
    for path in itertools.chain(copies, (folder / f"{stem}.{number}.db" for number in itertools.count())):
        lock = FileLock(f"{path}.lock", blocking=False)
        with suppress(Timeout):
            lock.acquire()
            break
    for other in set(copies) - {path}:
        with suppress(Timeout), FileLock(f"{other}.lock", blocking=False):
            _remove(other)
    return path, lock


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def _remove(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _disk_full(folder: Path) -> DiskFull:
    return DiskFull(f"the disk that holds {folder} is full. Make room, or set FACTMILL_DATA_DIR")


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))


def _verified(key: object, value: object, checksum: object) -> bytes:
    """SQLite checks the structure of its pages, but not what they hold."""
    if not (isinstance(key, str) and isinstance(value, bytes) and checksum == _checksum(key, value)):
        raise CacheError("a value in the state cache has been altered, so the cache will be rebuilt from Kafka")
    return unpack(key, value)
