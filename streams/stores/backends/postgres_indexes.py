"""The HNSW indexes of PostgreSQL's large collections. One index for all groups would return other groups' vectors."""

from collections.abc import Callable
from typing import NamedTuple

from factmill.streams.stores.backends.sql import Row

Query = Callable[..., list[Row]]

INDEXED_FROM = 5000


class Index(NamedTuple):
    name: str
    collection: int
    # It covers only vectors of this length. None for an index that refuses every length but its own.
    length: int | None
    is_valid: bool


def signature(length: int) -> str:
    return f"binary_quantize(embedding)::bit({length:d})"


def covered(collection: int, length: int) -> str:
    """The numbers are written out, so that the planner can tell that the index applies."""
    return f"collection = {collection:d} AND vector_dims(embedding) = {length:d}"


def indexes(query: Query) -> list[Index]:
    rows = query(
        "SELECT relname, part[1]::bigint, part[2]::int, indisvalid "
        "FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid, "
        "regexp_match(relname, '^vectors_of_([0-9]+)_{0,1}([0-9]+){0,1}$') AS part "
        "WHERE indrelid = 'vectors'::regclass AND part IS NOT NULL"
    )
    return [Index(*row) for row in rows]


def due_statements(query: Query, pgvector_schema: str) -> list[str]:
    """What gives each large collection its index, and drops the others. None of it blocks a write.

    It cannot run in a transaction, where alone `search_path` is ours, so every name has its schema.
    """
    # A build holds this lock, and its index looks interrupted until it is done.
    if query(
        "SELECT 1 FROM pg_locks JOIN pg_database ON oid = database AND datname = current_database() "
        "WHERE relation = 'vectors'::regclass AND mode = 'ShareUpdateExclusiveLock'"
    ):
        return []
    large = query(
        "SELECT number, size, length FROM collections, "
        "LATERAL (SELECT vector_dims(embedding) AS length FROM vectors WHERE collection = number LIMIT 1) AS sample "
        "WHERE size >= ?",
        INDEXED_FROM // 2,
    )
    lengths = {collection: length for collection, _, length in large}
    statements, indexed = [], set()
    for index in indexes(query):
        if index.is_valid and index.collection in lengths and index.length in (None, lengths[index.collection]):
            indexed.add(index.collection)
        else:
            statements.append(f"DROP INDEX CONCURRENTLY IF EXISTS factmill.{index.name}")
    theirs = f"{pgvector_schema}."
    return statements + [
        f"CREATE INDEX CONCURRENTLY IF NOT EXISTS vectors_of_{collection}_{length} ON factmill.vectors "
        f"USING hnsw (({theirs}{signature(length)}) {theirs}bit_hamming_ops) "
        f"WHERE collection = {collection} AND {theirs}vector_dims(embedding) = {length}"
        for collection, size, length in large
        if size >= INDEXED_FROM and collection not in indexed
    ]
