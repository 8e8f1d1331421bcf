"""A partition's state on local disk. Kafka holds the truth; this only saves reading it all again."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from factmill.agents.core import clock
from factmill.schemas import SetupError
from factmill.streams.runtime.settling import CacheError

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS mark (only INTEGER PRIMARY KEY, offset INTEGER NOT NULL, time REAL NOT NULL);
"""
# In each file's name: a cache of another layout is never opened, only swept away.
_LAYOUT = 1
_FIRST_PAGE, _LARGEST_PAGE = 16, 1024


class StateCache:
    """Workers may share a folder: a file is locked while in use, and a second owner takes a second copy."""

    def __init__(self, folder: Path, name: str) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._path, self._lock = _claim(folder, name)
        except OSError as error:
            raise SetupError(f"The state cache cannot be kept in {folder}: {error}. Set FACTMILL_DATA_DIR.") from None
        self._erased = False
        try:
            self._db = self._connect()
        except CacheError:
            _remove(self._path)
            self._db = self._connect()

    def _connect(self) -> sqlite3.Connection:
        with _translated():
            db = sqlite3.connect(self._path)
            try:
                db.executescript(_SCHEMA)
            except sqlite3.Error:
                db.close()
                raise
            return db

    def get(self, key: str) -> bytes | None:
        try:
            row = self._db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
        except sqlite3.Error as error:
            raise CacheError(str(error)) from error
        return row[0] if row else None

    def between(self, low: str, high: str) -> Iterator[tuple[str, bytes]]:
        query, page = (
            "SELECT key, value FROM state WHERE key >= ? AND key < ? ORDER BY key LIMIT ?",
            _FIRST_PAGE,
        )
        while True:
            with _translated():
                rows = self._db.execute(query, (low, high, page)).fetchall()
            yield from rows
            if len(rows) < page:
                return
            low, page = rows[-1][0] + "\x01", min(page * 4, _LARGEST_PAGE)

    def mark(self) -> tuple[int, float] | None:
        """The state topic's offset that this copy has reached, and when it did."""
        with _translated():
            row: tuple[int, float] | None = self._db.execute("SELECT offset, time FROM mark").fetchone()
        return row

    def write(self, changes: Iterable[tuple[str, bytes | None]], offset: int) -> None:
        latest = dict(changes)
        deleted = [(key,) for key, value in latest.items() if value is None]
        with _translated(), self._db:
            self._db.executemany("DELETE FROM state WHERE key = ?", deleted)
            self._db.executemany(
                "INSERT INTO state VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
                [entry for entry in latest.items() if entry[1] is not None],
            )
            self._db.execute("REPLACE INTO mark VALUES (1, ?, ?)", (offset, clock.unix_time()))
        self._erased = self._erased or bool(deleted)

    def scrub(self) -> None:
        """Removes deleted values from the write-ahead log too. Under steady load SQLite overwrites them itself."""
        if self._erased:
            with _translated():
                self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._erased = False

    def clear(self) -> None:
        self._db.close()
        _remove(self._path)
        self._db = self._connect()

    def close(self) -> None:
        self._db.close()
        if self._path.exists():
            self._path.touch()
        self._lock.release()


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


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise CacheError(str(error)) from error
