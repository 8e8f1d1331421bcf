"""What Kafka would hold for a pipeline: its state, its unfinished records, and the outputs that fill the store."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from factmill.agents.core.records import Headers, Record
from factmill.schemas import SetupError, Topic, digest
from factmill.streams.config.settings import Settings
from factmill.streams.messages.records import Published
from factmill.streams.private_files import private_file
from factmill.streams.state.packing import pack, unpack
from factmill.streams.state.recent import RecentValues
from factmill.streams.stores.address import store_address

_VERSION = 1
_TABLES = {
    "run_notes": "name TEXT PRIMARY KEY, value",
    "run_state": "topic TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (topic, key)",
    "run_queue": "topic TEXT, offset INTEGER, name, time, key, value, headers, PRIMARY KEY (topic, offset)",
    # `thing` names what a record is a version of. Once the store has it, only the latest of each stays.
    "run_outputs": "number INTEGER PRIMARY KEY AUTOINCREMENT, topic, thing TEXT, is_gone, time, key, value",
    # Items that the store had before there was a journal, and that are to be deleted from it.
    "run_replaced": "key TEXT PRIMARY KEY",
}
_LOCK_SECONDS = 30
_FIRST_PAGE, _LARGEST_PAGE = 16, 1024
_HEADERS: TypeAdapter[Headers] = TypeAdapter(
    Headers, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)


def journal_path(settings: Settings) -> Path:
    """A SQLite store's own file, so that copying or deleting that one file takes the whole memory."""
    address = store_address(settings)
    if address.scheme == "sqlite":
        return Path(address.rest).resolve()
    return (
        settings.data_dir.resolve() / f"run-{digest(address.scheme, address.location.partition('?')[0])[:12]}.sqlite3"
    )


def is_lasting(settings: Settings) -> bool:
    """Whether `STORE` is one that `factmill run` has filled, and no sink."""
    if not (path := journal_path(settings)).is_file():
        return False
    if store_address(settings).scheme != "sqlite":
        return True
    with suppress(sqlite3.Error), closing(sqlite3.connect(path, _LOCK_SECONDS)) as db:
        # Before there was a journal, a run left items and no source.
        has_run = "SELECT 1 FROM sqlite_master WHERE name = 'run_notes' UNION ALL SELECT 1 FROM items LIMIT 1"
        has_sink = "SELECT 1 FROM settings WHERE name = 'source' AND value LIKE 'the topics %'"
        return bool(db.execute(has_run).fetchall()) and not db.execute(has_sink).fetchall()
    return False


def discard_journal(settings: Settings) -> None:
    """For a store that a sink is to take over."""
    if settings.store and is_lasting(settings):
        with closing(Journal(path := journal_path(settings))) as journal:
            journal.clear()
        if store_address(settings).scheme != "sqlite":
            path.unlink()


class Journal:
    """For one process at a time. What a `transaction` writes survives `kill -9` whole, or not at all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._recent = RecentValues()
        with self._errors():
            private_file(path)
            self._db = sqlite3.connect(path, _LOCK_SECONDS, isolation_level=None)
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
            self._query(f"PRAGMA {pragma}")
        with self.transaction():
            for name, columns in _TABLES.items():
                self._query(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
            self._query("CREATE INDEX IF NOT EXISTS run_outputs_by_thing ON run_outputs (thing)")
            if self.note("version", _VERSION) > _VERSION:
                raise SetupError(f"{path} was written by a newer factmill. Upgrade this one.")
            self.put_note("version", _VERSION)

    def close(self) -> None:
        self._db.close()

    def clear(self) -> None:
        with self.transaction():
            for name in _TABLES:
                self._query(f"DELETE FROM {name}")
        self._recent.clear()
        self.scrub()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        self._query("BEGIN IMMEDIATE")
        try:
            with self._errors(), self._db:
                yield
        except BaseException:
            self._recent.clear()
            raise

    def note(self, name: str, default: Any = None) -> Any:
        return next((value for (value,) in self._query("SELECT value FROM run_notes WHERE name = ?", name)), default)

    def put_note(self, name: str, value: str | int | None) -> None:
        self._query("REPLACE INTO run_notes VALUES (?, ?)", name, value)

    def state(self, topic: Topic) -> "_State":
        return _State(self, topic)

    def change_state(self, topic: Topic, changes: Mapping[str, bytes | None]) -> None:
        for key, value in changes.items():
            if value is None:
                self._query("DELETE FROM run_state WHERE topic = ? AND key = ?", topic, key)
            else:
                self._query("REPLACE INTO run_state VALUES (?, ?, ?)", topic, key, pack(key, value))
            self._recent.put((topic, key), value)

    def enqueue(self, topic: Topic, record: Record) -> None:
        row = record.offset, record.topic, record.timestamp_ms, record.key, record.value
        self._query(
            "INSERT INTO run_queue VALUES (?, ?, ?, ?, ?, ?, ?)", topic, *row, _HEADERS.dump_json(record.headers)
        )
        self.put_note(f"end/{topic}", record.offset + 1)

    def finish(self, topic: Topic, offset: int) -> None:
        self._query("DELETE FROM run_queue WHERE topic = ? AND offset = ?", topic, offset)

    def unfinished(self, topic: Topic) -> list[Record]:
        statement = "SELECT name, 0, offset, time, key, value, headers FROM run_queue WHERE topic = ? ORDER BY offset"
        rows = self._query(statement, topic)
        return [Record(*row[:6], headers=_HEADERS.validate_json(row[6])) for row in rows]  # type: ignore[misc]

    def publish(self, published: Published) -> None:
        record, thing, is_gone = published.record, published.key, published.record.value is None
        if published.topic is Topic.EXTRACTIONS:
            turn = published.value
            thing, is_gone = digest(thing, turn["conversation_id"], turn["fragment_id"]), turn["status"] != "OK"
        row = published.topic, f"{published.topic}/{thing}", is_gone, record.timestamp_ms, record.key, record.value
        self._query("INSERT INTO run_outputs VALUES (NULL, ?, ?, ?, ?, ?, ?)", *row)

    def outputs(self, after: int = 0) -> Iterator[list[Published]]:
        """In pages. A record's offset is its number among all the outputs."""
        statement = "SELECT topic, number, time, key, value FROM run_outputs WHERE number > ? ORDER BY number LIMIT ?"
        while rows := self._query(statement, after, _LARGEST_PAGE):
            yield [Published(Topic(topic), Record(topic, 0, *rest)) for topic, *rest in rows]
            after = rows[-1][1]

    def note_stored(self, first: int, last: int) -> None:
        """Drops the versions that these outputs have replaced."""
        with self.transaction():
            self._query(
                "DELETE FROM run_outputs WHERE number IN (SELECT old.number FROM run_outputs AS new "
                "JOIN run_outputs AS old ON old.thing = new.thing AND old.number < new.number + new.is_gone "
                "WHERE new.number BETWEEN ? AND ?)",
                first,
                last,
            )
            self.put_note("stored", last)

    def replace_items(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._query("REPLACE INTO run_replaced VALUES (?)", key)

    def replaced_items(self) -> list[str]:
        return [key for (key,) in self._query("SELECT key FROM run_replaced")]

    def note_replaced(self) -> None:
        self._query("DELETE FROM run_replaced")

    def state_keys(self) -> list[tuple[Topic, str]]:
        return self._query("SELECT topic, key FROM run_state")

    def drop_note(self, name: str) -> None:
        self._query("DELETE FROM run_notes WHERE name = ?", name)

    def scrub(self) -> None:
        """Takes deleted text off the disk."""
        self._query("VACUUM")
        self._query("PRAGMA wal_checkpoint(TRUNCATE)")

    def _query(self, statement: str, *parameters: Any) -> list[Any]:
        with self._errors():
            return self._db.execute(statement, parameters).fetchall()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise SetupError(f"The memory in {self._path} cannot be used: {error}.") from None


class _State:
    """One stage's."""

    def __init__(self, journal: Journal, topic: Topic) -> None:
        self._query, self._recent, self._topic = journal._query, journal._recent, topic

    def get(self, key: str) -> bytes | None:
        return self._recent.get((self._topic, key), self._read)

    def _read(self, key: str) -> bytes | None:
        rows = self._query("SELECT value FROM run_state WHERE topic = ? AND key = ?", self._topic, key)
        return unpack(key, rows[0][0]) if rows else None

    def between(self, low: str, high: str) -> Iterator[tuple[str, bytes]]:
        statement = "SELECT key, value FROM run_state WHERE topic = ? AND key >= ? AND key < ? ORDER BY key LIMIT ?"
        page = _FIRST_PAGE
        while True:
            rows = self._query(statement, self._topic, low, high, page)
            yield from ((key, unpack(key, value)) for key, value in rows)
            if len(rows) < page:
                return
            low, page = rows[-1][0] + "\x01", min(page * 4, _LARGEST_PAGE)
