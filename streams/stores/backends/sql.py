"""What the SQLite and PostgreSQL stores share: the items, the word index and the offsets.

Each group has a *collection* for each kind of item, and every index starts with the collection's number. So a search
reads nothing of other groups, and their words never count in its scores.
"""

import json
import math
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, TypeVar

from factmill.schemas import digest
from factmill.schemas.errors import Overtaken
from factmill.streams.stores.contract import SCHEMA_VERSION, Changes, Mark, Partition, Position, Store, Vector, best
from factmill.streams.stores.items import PLAIN_FIELDS, Item, Kind, Scope

T = TypeVar("T")
Row = tuple[Any, ...]
# A collection's number, and an item's number in it.
Slot = tuple[int, int]

_COLUMNS = ", ".join([*PLAIN_FIELDS, "terms", "labels", "record"])
_PARAMETERS_IN_A_QUERY = 900
# A term's newest postings that a search reads. This bounds the time that a common word costs.
_POSTINGS_READ = 1000
_CANDIDATES_PROBED = 1800


def chunks(values: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, _PARAMETERS_IN_A_QUERY)):
        yield chunk


def marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))


class SqlStore(Store):
    """Statements use `?` for their parameters. Users' text is only ever a parameter."""

    # What makes a SELECT lock its rows.
    for_update = ""

    @abstractmethod
    def query(self, statement: str, *parameters: Any) -> list[Row]: ...

    @abstractmethod
    def execute_many(self, statement: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def transaction(self) -> AbstractContextManager[object]: ...

    @abstractmethod
    def store_vectors(self, vectors: dict[Slot, Vector]) -> None: ...

    @abstractmethod
    def drop_vectors(self, slots: Sequence[Slot] | None) -> None:
        """None drops them all."""

    def insert_many(self, table: str, columns: str, rows: Sequence[Row]) -> None:
        self.execute_many(f"INSERT INTO {table} ({columns}) VALUES ({marks(columns.split(','))})", rows)

    def note_erasure(self) -> None:
        """Called inside a transaction that withdraws text."""

    def setting(self, name: str, default: str | None = None) -> str | None:
        if not (found := self.query("SELECT value FROM settings WHERE name = ?", name)) and default is not None:
            self.query("INSERT INTO settings VALUES (?, ?) ON CONFLICT DO NOTHING", name, default)
            return self.setting(name)
        return found[0][0] if found else None

    def put_setting(self, name: str, value: str) -> None:
        self.query("INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = ?", name, value, value)

    def positions(self) -> dict[Partition, Position]:
        rows = self.query("SELECT topic, partition, next_offset, stored_at FROM positions")
        return {(topic, partition): Position(offset, stored_at) for topic, partition, offset, stored_at in rows}

    def write(self, changes: Changes) -> None:
        with self.transaction():
            for partition, (expected, position) in sorted(changes.moves.items()):
                self.query("INSERT INTO positions VALUES (?, ?, 0, 0) ON CONFLICT DO NOTHING", *partition)
                if not self.query(
                    "UPDATE positions SET next_offset = ?, stored_at = ? "
                    "WHERE topic = ? AND partition = ? AND next_offset = ? RETURNING 1",
                    *(*position, *partition, expected),
                ):
                    raise Overtaken(f"{partition[0]}:{partition[1]}")
            self._write_items(changes)
            if changes.erases:
                self.note_erasure()

    def clear(self) -> None:
        with self.transaction():
            for table in ("positions", "postings", "items", "collections"):
                self.query(f"DELETE FROM {table}")
            self.drop_vectors(None)
            self.query("DELETE FROM settings WHERE name = 'source'")
            self.note_erasure()

    def get(self, keys: Collection[str]) -> dict[str, Item]:
        found = (item for chunk in chunks(keys) for item in self._items(f"key IN ({marks(chunk)})", *chunk))
        return {item.key: item for item in found}

    def latest(self, scope: Scope, limit: int) -> list[Item]:
        if (found := self.collection(scope)) is None:
            return []
        where, values = self.conditions(scope, found[0], by_label=True)
        # The sum keeps the planner from walking the whole collection by date in search of a rare label.
        order = "said_until + 0" if scope.labels else "said_until"
        return self._items(f"{where} ORDER BY {order} DESC, number DESC LIMIT ?", *values, limit)

    def marks(self, scope: Scope, before: Mark | None, limit: int) -> list[Mark]:
        if (found := self.collection(scope)) is None:
            return []
        where, values = self.conditions(scope, found[0])
        if before:
            where += " AND said_until <= ? AND (said_until, place, key) < (?, ?, ?)"
            values += [before.said_until, *before]
        ordered = "ORDER BY said_until DESC, place DESC, key DESC LIMIT ?"
        rows = self.query(f"SELECT said_until, place, key FROM items WHERE {where} {ordered}", *values, limit)
        return [Mark(*row) for row in rows]

    def groups(self, start: str) -> list[str]:
        statement = "SELECT DISTINCT group_id FROM collections WHERE substr(group_id, 1, ?) = ? ORDER BY group_id"
        return [group_id for (group_id,) in self.query(statement, len(start), start)]

    def around(self, turn: Item, reach: int) -> tuple[list[Item], list[Item]]:
        thread = "kind = 'turn' AND thread = ? AND place"
        values = turn.thread, turn.place, reach
        before = self._items(f"{thread} < ? ORDER BY place DESC LIMIT ?", *values)
        return before, self._items(f"{thread} > ? ORDER BY place LIMIT ?", *values)

    def by_words(self, scope: Scope, terms: Collection[str], limit: int) -> dict[str, float]:
        if (found := self.collection(scope)) is None:
            return {}
        collection, size, issued = found
        of_term = "SELECT item, weight FROM postings p WHERE collection = ? AND term = ?"
        newest = of_term + " {} ORDER BY item DESC LIMIT ?"
        where, values = self.conditions(scope, collection)
        in_scope = f"AND EXISTS (SELECT 1 FROM items WHERE number = p.item AND {where})"
        scores: dict[int, float] = defaultdict(float)
        cut_short = []
        for term in terms:
            if not (postings := self.query(newest.format(""), collection, term, _POSTINGS_READ)):
                continue
            count = _frequency(len(postings), postings[-1][0], size, issued)
            rarity = math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5))
            if len(values) > 1:
                postings = self.query(newest.format(in_scope), collection, term, *values, _POSTINGS_READ)
            for number, weight in postings:
                scores[number] += rarity * weight
            if len(postings) == _POSTINGS_READ:
                cut_short.append((term, rarity, postings[-1][0]))
        # An older item that a rarer term has found still earns its score for the common ones.
        candidates = _highest(scores, _CANDIDATES_PROBED) if cut_short else []
        for term, rarity, oldest in cut_short:
            for chunk in chunks(number for number in candidates if number < oldest):
                for number, weight in self.query(f"{of_term} AND item IN ({marks(chunk)})", collection, term, *chunk):
                    scores[number] += rarity * weight
        return self.by_key(collection, {number: scores[number] for number in _highest(scores, limit)})

    def frequencies(self, group_id: str, kind: Kind, terms: Collection[str]) -> tuple[int, dict[str, float]]:
        if not terms or (found := self.collection(Scope(group_id, kind))) is None:
            return 0, {}
        collection, size, issued = found
        newest = "SELECT item FROM postings WHERE collection = ? AND term = ? ORDER BY item DESC LIMIT ?"
        counting = f"SELECT count(*), min(item) FROM ({newest}) AS newest"
        rows = {term: self.query(counting, collection, term, _POSTINGS_READ)[0] for term in terms}
        return size, {term: _frequency(count, oldest, size, issued) for term, (count, oldest) in rows.items()}

    def scan(self, after: str, limit: int) -> list[Item]:
        return self._items("key > ? ORDER BY key LIMIT ?", after, limit)

    def raise_version(self) -> None:
        self.put_setting("schema_version", str(SCHEMA_VERSION))

    def use_embedder(self, name: str) -> None:
        if self.setting("embedder", name) != name:
            with self.transaction():
                self.put_setting("embedder", name)
                self.drop_vectors(None)
                self.query("UPDATE items SET unembedded = 1 WHERE text <> ''")

    def unembedded(self, limit: int, group_id: str | None = None) -> list[Item]:
        if group_id is None:
            return self._items("unembedded = 1 LIMIT ?", limit)
        newest = "unembedded = 1 AND collection = ? ORDER BY number DESC LIMIT ?"
        found = filter(None, (self.collection(Scope(group_id, kind)) for kind in ("claim", "turn", "passage")))
        items = [item for collection, *_ in found for item in self._items(newest, collection, limit)]
        return sorted(items, key=lambda item: -item.known_from)[:limit]

    def put_vectors(self, embedder: str, vectors: Sequence[tuple[Item, Vector]]) -> None:
        given = {item.key: (item.text, vector) for item, vector in vectors}
        with self.transaction():
            if self.query(f"SELECT value FROM settings WHERE name = 'embedder' {self.for_update}") != [(embedder,)]:
                return
            waiting = {
                (collection, number): given[key][1]
                for key, collection, number, text, unembedded in self._locked("text, unembedded", given)
                if unembedded and text == given[key][0]
            }
            self.execute_many("UPDATE items SET unembedded = 0 WHERE collection = ? AND number = ?", list(waiting))
            self.store_vectors(waiting)

    def collection(self, scope: Scope) -> Row | None:
        """Its number, its size, and how many item numbers it has given out."""
        statement = "SELECT number, size, issued FROM collections WHERE digest = ?"
        # By digest, since a group's id can be too long for PostgreSQL to index.
        return next(iter(self.query(statement, digest(scope.group_id, scope.kind))), None)

    def conditions(self, scope: Scope, collection: int, *, by_label: bool = False) -> tuple[str, list[Any]]:
        """The scope as conditions on `items`. `by_label` suits a query that has no other way to narrow them down."""
        clauses, values = ["items.collection = ?"], list[Any]([collection])
        for name, operator, value in scope.comparisons():
            clauses.append(f"items.{name} {operator} ?")
            values.append(value)
        for choice in scope.labels:
            labelled = f"FROM postings l WHERE l.collection = ? AND l.term IN ({marks(choice) or 'NULL'})"
            clauses.append(
                f"items.number IN (SELECT l.item {labelled})"
                if by_label
                else f"EXISTS (SELECT 1 {labelled} AND l.item = items.number)"
            )
            values += [collection, *choice]
        return " AND ".join(clauses), values

    def by_key(self, collection: int, scores: dict[int, float]) -> dict[str, float]:
        named: dict[str, float] = {}
        for chunk in chunks(scores):
            statement = f"SELECT number, key FROM items WHERE collection = ? AND number IN ({marks(chunk)})"
            named |= {key: scores[number] for number, key in self.query(statement, collection, *chunk)}
        return best(named, len(named))

    def _items(self, where: str, *values: Any) -> list[Item]:
        rows = self.query(f"SELECT {_COLUMNS} FROM items WHERE {where}", *values)
        return [
            Item(
                **dict(zip(PLAIN_FIELDS, plain, strict=True)),
                terms=json.loads(terms),
                labels=set(labels.split()),
                record=json.loads(record) if isinstance(record, str) else record,
            )
            for *plain, terms, labels, record in rows
        ]

    def _locked(self, columns: str, keys: Iterable[str]) -> Iterator[Row]:
        """Each item's key and slot, and these columns. Writers lock in one order, so that they cannot deadlock."""
        for chunk in chunks(sorted(keys)):
            where = f"key IN ({marks(chunk)}) ORDER BY key {self.for_update}"
            yield from self.query(f"SELECT key, collection, number, {columns} FROM items WHERE {where}", *chunk)

    def _write_items(self, changes: Changes) -> None:
        puts = {item.key: item for item in changes.puts}
        columns = "text, unembedded, terms, labels, group_id, kind"
        old = {key: row for key, *row in self._locked(columns, [*puts, *changes.deletes])}
        added = [item for key, item in puts.items() if key not in old]
        gone = [row for key, row in old.items() if key not in puts]
        slots = self._resize(added, Counter((group_id, kind) for *_, group_id, kind in gone))
        stale, fresh, outdated, rows = list[Row](), list[Row](), list[Slot](), list[Row]()
        for key in old.keys() | puts.keys():
            item, had = puts.get(key), {}
            has = item.terms | dict.fromkeys(item.labels, 0.0) if item else {}
            waits = int(bool(item and item.text))
            if key in old:
                collection, number, text, waited, terms, labels, *_ = old[key]
                had = json.loads(terms) | dict.fromkeys(labels.split(), 0.0)
                if item and item.text == text:
                    waits = waited
                elif text and not waited:
                    outdated.append((collection, number))
            else:
                collection, number = slots[key]
            stale += [(collection, term, number) for term, _ in had.items() - has.items()]
            fresh += [(collection, term, number, weight) for term, weight in has.items() - had.items()]
            if item:
                encoded = _json(item.terms), " ".join(sorted(item.labels)), _json(item.record)
                rows.append((collection, number, waits, *(getattr(item, name) for name in PLAIN_FIELDS), *encoded))
        self.execute_many("DELETE FROM postings WHERE collection = ? AND term = ? AND item = ?", stale)
        self.execute_many("DELETE FROM items WHERE key = ?", [(key,) for key in old])
        self.drop_vectors(outdated)
        self.insert_many("items", f"collection, number, unembedded, {_COLUMNS}", sorted(rows))
        self.insert_many("postings", "collection, term, item, weight", sorted(fresh))

    def _resize(self, added: list[Item], gone: Counter[tuple[str, str]]) -> dict[str, Slot]:
        """Numbers the new items, and deletes a collection with its last item, since it holds the group's name."""
        arrivals: dict[tuple[str, str], list[str]] = defaultdict(list)
        for item in added:
            arrivals[item.group_id, item.kind].append(item.key)
        slots: dict[str, Slot] = {}
        for name in sorted(arrivals.keys() | gone.keys()):
            keys = arrivals[name]
            [(collection, size, issued)] = self.query(
                "INSERT INTO collections (digest, group_id, kind, size, issued) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (digest) DO UPDATE "
                "SET size = collections.size + excluded.size, issued = collections.issued + excluded.issued "
                "RETURNING number, size, issued",
                *(digest(*name), *name, len(keys) - gone[name], len(keys)),
            )
            slots |= {key: (collection, number) for number, key in enumerate(keys, issued - len(keys))}
            if size == 0:
                self.query("DELETE FROM collections WHERE number = ?", collection)
        return slots


def _frequency(read: int, oldest: int, size: int, issued: int) -> float:
    """Where the reading was cut short, a term's share of the newest items stands for its share of them all."""
    return max(read, size * read / max(read, issued - oldest)) if read == _POSTINGS_READ else read


def _highest(scores: dict[int, float], limit: int) -> list[int]:
    return [number for _, number in sorted(zip(scores.values(), scores, strict=True), reverse=True)[:limit]]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
