"""The store in PostgreSQL with pgvector, in the schema `factmill`.

Nothing is left in a session: behind a pooler such as PgBouncer, the next transaction there is another application's.
"""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from typing import Any

import psycopg
import structlog
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from factmill.agents.core import clock
from factmill.schemas import SetupError
from factmill.schemas.errors import StoreUnavailable
from factmill.streams.stores.address import Address, no_store_yet
from factmill.streams.stores.backends.postgres_indexes import covered, due_statements, indexes, signature
from factmill.streams.stores.backends.sql import Row, Slot, SqlStore
from factmill.streams.stores.contract import SCHEMA_VERSION, UNRELATED_COSINE, Vector, best, check_version
from factmill.streams.stores.items import Scope

log = structlog.get_logger()

# A lost network must show as an error, and a frozen sink must not keep its locks. The address can override these.
_CONNECTION = {"connect_timeout": 10, "keepalives_idle": 20, "tcp_user_timeout": 60_000, "application_name": "factmill"}
_IN_EVERY_TRANSACTION = {
    "idle_in_transaction_session_timeout": "60s",
    # Every query here has an index. A table that has just grown has no statistics yet to say so.
    "enable_seqscan": "off",
    "jit": "off",
}
_OLDEST_PGVECTOR = (0, 7)
# Names the advisory lock under which the schema is made.
_SCHEMA_LOCK = 0x666163746D696C6C
_SHORTLIST = 600
_INDEX_CHECK_SECONDS = 10
_REFUSED_LOGIN = re.compile(r"authentication failed|no password supplied|pg_hba\.conf|role .* (does not|is not)")


class PostgresStore(SqlStore):
    for_update = "FOR UPDATE"

    def __init__(self, address: Address, *, create: bool) -> None:
        self._address = address
        self._next_index_check = 0.0
        self._indexing: threading.Thread | None = None
        self._pgvector_schema = "public"
        try:
            given = conninfo_to_dict(f"postgresql://{address.location}")
        except psycopg.Error as error:
            raise SetupError(f"FACTMILL_STORE is not an address for PostgreSQL: {address.redact(error)}") from None
        login = dict(zip(("user", "password"), address.login, strict=True)) if address.login else {}
        self._options: dict[str, Any] = _CONNECTION | given | {name: value for name, value in login.items() if value}
        self._db = self._connect()
        try:
            self._prepare(create)
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def query(self, statement: str, *parameters: Any) -> list[Row]:
        with self.transaction():
            cursor = self._db.execute(statement.replace("?", "%s").encode(), parameters or None)
            return cursor.fetchall() if cursor.description else []

    def execute_many(self, statement: str, rows: Sequence[Row]) -> None:
        if rows:
            with self.transaction():
                self._db.cursor().executemany(statement.replace("?", "%s").encode(), rows)

    def insert_many(self, table: str, columns: str, rows: Sequence[Row]) -> None:
        if rows:
            with self.transaction(), self._db.cursor().copy(f"COPY {table} ({columns}) FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._errors():
            if self._db.info.transaction_status != TransactionStatus.IDLE:
                yield
                return
            with self._db.transaction():
                self._configure_transaction()
                yield

    def reading(self) -> AbstractContextManager[object]:
        return self.transaction()

    def store_vectors(self, vectors: dict[Slot, Vector]) -> None:
        self.insert_many("vectors", "collection, item, embedding", [(*s, _literal(v)) for s, v in vectors.items()])

    def drop_vectors(self, slots: Sequence[Slot] | None) -> None:
        if slots is not None:
            self.execute_many("DELETE FROM vectors WHERE collection = ? AND item = ?", slots)
            return
        for index in indexes(self.query):
            # It would refuse another embedder's vectors. The others are left to `maintain`, which waits for nobody.
            if index.length is None:
                self.query(f"DROP INDEX IF EXISTS {index.name}")
        self.query("DELETE FROM vectors")

    def by_meaning(self, scope: Scope, vector: Vector, limit: int) -> dict[str, float]:
        if (found := self.collection(scope)) is None or not vector.any():
            return {}
        (collection, size, _), wanted = found, _literal(vector)
        select = "SELECT item, embedding FROM vectors WHERE"
        where, values = self.conditions(scope, collection, by_label=True)

        def nearest(candidates: str, *given: Any) -> dict[str, float]:
            passing = f"WHERE item IN (SELECT number FROM items WHERE {where})" if len(values) > 1 else ""
            rows = self.query(
                f"SELECT item, 1 - (embedding <=> ?::halfvec) AS cosine FROM ({candidates}) AS v {passing} "
                "ORDER BY cosine DESC LIMIT ?",
                *(wanted, *given, *(values if passing else ()), limit),
            )
            # A vector of zeros has no cosine.
            return best(self.by_key(collection, {item: cosine for item, cosine in rows if cosine <= 1.01}), limit)

        if size > _SHORTLIST and any(one.is_valid and one.collection == collection for one in indexes(self.query)):
            order = f"{signature(len(vector))} <~> binary_quantize(?::halfvec)"
            with self.transaction():
                # With stale statistics, the planner would rather sort the whole collection than use its index.
                self.query(f"SET LOCAL enable_sort = off; SET LOCAL hnsw.ef_search = {_SHORTLIST}")
                shortlist = f"{select} {covered(collection, len(vector))} ORDER BY {order} LIMIT {_SHORTLIST}"
                near = nearest(shortlist, wanted)
                self.query("SET LOCAL enable_sort TO DEFAULT")
            # If few of the nearest pass the filters, the filters go first.
            # An index of near twins can fail to reach an outlier, and then finds nothing related.
            if len(near) >= min(limit, _SHORTLIST) and max(near.values(), default=0) >= UNRELATED_COSINE:
                return near
        return nearest(f"{select} collection = {collection:d}")

    def maintain(self) -> None:
        """Builds and drops indexes in the background, since that waits for every older transaction, such as a dump."""
        if clock.monotonic() < self._next_index_check or (self._indexing and self._indexing.is_alive()):
            return
        self._next_index_check = clock.monotonic() + _INDEX_CHECK_SECONDS
        if statements := due_statements(self.query, self._pgvector_schema):
            self._indexing = threading.Thread(target=self._index, args=[statements], name="indexes", daemon=True)
            self._indexing.start()

    def finish_maintenance(self) -> None:
        self._next_index_check = 0
        self.maintain()
        if self._indexing:
            self._indexing.join()

    def _index(self, statements: list[str]) -> None:
        try:
            with self._connect() as connection:
                for statement in statements:
                    connection.execute(statement.encode())
        except (psycopg.Error, SetupError) as error:
            log.warning("an index was not built, and will be tried again", reason=self._address.redact(error))

    def _connect(self) -> psycopg.Connection[Row]:
        with self._errors():
            # Not prepared, because the best plan depends on the size of the group.
            return psycopg.connect(**self._options, client_encoding="UTF8", autocommit=True, prepare_threshold=None)

    def _configure_transaction(self) -> None:
        settings = _IN_EVERY_TRANSACTION | {"search_path": f"factmill, {self._pgvector_schema}"}
        calls = ", ".join(f"set_config('{name}', %s, true)" for name in settings)
        self._db.execute(f"SELECT {calls}".encode(), list(settings.values()))

    def _prepare(self, create: bool) -> None:
        if not self._has_schema():
            if not create:
                raise no_store_yet(self._address)
            with self.transaction():
                self.query("SELECT pg_advisory_xact_lock(?)", _SCHEMA_LOCK)
                if not self._has_schema():
                    self._create()
        self._find_pgvector()
        check_version(self.setting("schema_version"), str(self._address))

    def _has_schema(self) -> bool:
        return bool(self.query("SELECT 1 FROM pg_tables WHERE schemaname = 'factmill' AND tablename = 'settings'"))

    def _create(self) -> None:
        try:
            # Into the database's usual schema, not ours.
            self._db.execute("SET LOCAL search_path TO DEFAULT")
            self._db.execute("CREATE EXTENSION IF NOT EXISTS vector")
        except (psycopg.NotSupportedError, psycopg.errors.UndefinedFile, psycopg.errors.InsufficientPrivilege) as error:
            raise SetupError(
                f"The store {self._address} needs pgvector: {error.diag.message_primary}. Install it on the server, "
                "and run `CREATE EXTENSION vector` in that database as a superuser."
            ) from None
        if not self.query("SELECT 1 FROM pg_namespace WHERE nspname = 'factmill'"):
            self.query("CREATE SCHEMA factmill")
        self._find_pgvector()
        self._configure_transaction()
        self.query(files(__package__).joinpath("postgres.v1.txt").read_text())
        self.put_setting("schema_version", str(SCHEMA_VERSION))

    def _find_pgvector(self) -> None:
        found = self.query("SELECT extnamespace::regnamespace, extversion FROM pg_extension WHERE extname = 'vector'")
        if not found or tuple(map(int, re.findall(r"\d+", found[0][1]))) < _OLDEST_PGVECTOR:
            raise SetupError(
                f"The store {self._address} needs pgvector 0.7 or later. Upgrade it on the server, and run "
                "`ALTER EXTENSION vector UPDATE` in that database."
            )
        self._pgvector_schema = found[0][0]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            reason = self._address.redact(error.diag.message_primary or error).rstrip(".")
            cause = f"The store {self._address} cannot be used: {reason}."
            if isinstance(error, psycopg.errors.InsufficientPrivilege):
                fix = (
                    "A sink needs to own the schema factmill, and a search needs USAGE on it and SELECT on its tables."
                )
                raise SetupError(f"{cause} {fix}") from None
            if isinstance(
                error, psycopg.errors.ReadOnlySqlTransaction | psycopg.errors.IdleInTransactionSessionTimeout
            ):
                raise StoreUnavailable(f"{cause} A sink needs the primary server.") from None
            if not isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
                raise
            # An error at login has no code, only a message.
            if _REFUSED_LOGIN.search(str(error)):
                raise SetupError(f"{cause} Check the user and the password in FACTMILL_STORE.") from None
            if re.search("database .* does not exist|no such database", str(error)):
                raise SetupError(f"{cause} Create it, or correct its name in FACTMILL_STORE.") from None
            raise StoreUnavailable(f"{cause} Check that the server is up, and its address in FACTMILL_STORE.") from None


def _literal(vector: Vector) -> str:
    return str(vector.tolist())
