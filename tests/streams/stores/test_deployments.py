"""The stores as they are really deployed: behind a pooler, during a backup, on a small heap, and read-only."""

import asyncio
import os
import tempfile
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
from neo4j.exceptions import Neo4jError

from factmill.schemas import SetupError
from factmill.schemas.errors import StoreUnavailable
from factmill.streams import Settings
from factmill.streams.stores import Searcher
from factmill.streams.stores.backends import postgres_indexes
from factmill.streams.stores.filling import embed_some, write_records
from tests.support.memory import extraction, published
from tests.support.store_servers import pgbouncer
from tests.support.stored import Stored, WordEmbedder

INDEXES = "SELECT indisvalid FROM pg_index WHERE indexrelid::regclass::text LIKE '%vectors_of%'"
PUPPY = extraction("I have a puppy.", "puppy")
NOBODY = 65534


@pytest.fixture
def notes(monkeypatch):
    """Enough for an index."""
    monkeypatch.setattr(postgres_indexes, "INDEXED_FROM", 700)
    return [extraction(f"Note {n} on topic{n % 97}.", f"n{n}", conversation_id=f"c{n}") for n in range(700)]


async def add_as_a_sink_does(store, *items):
    async with asyncio.timeout(30):
        await store.run(lambda s: write_records(s, [published(item) for item in items]))
        while await embed_some(store.connection):
            pass
        await store.run(lambda s: s.maintain())


@contextmanager
def dump_in_progress(postgres):
    """Holds what `pg_dump` holds: one snapshot, and a shared lock on each table."""
    with psycopg.connect(postgres.url) as dump:
        dump.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        dump.execute("SELECT count(*) FROM factmill.vectors, factmill.items")
        yield


@pytest.mark.server
async def test_postgres_works_behind_pgbouncer_and_leaves_nothing_in_its_sessions(postgres, notes):
    changed = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'"
    with pgbouncer(postgres) as url:
        async with Stored(Settings(store=url)) as store:
            await store.add(PUPPY, *notes)
            assert (await store.turns("hound"))[0] == "puppy"
            await store.add(extraction("", "puppy", status="RETRACTED"))
            assert "puppy" not in await store.turns("puppy")
            with psycopg.connect(url) as first, psycopg.connect(url) as second:
                assert [other.execute(changed).fetchall() for other in (first, second)] == [[], []]
            assert postgres.query("SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []
    assert postgres.query(INDEXES) == [(True,)]


@pytest.mark.server
async def test_postgres_stores_and_forgets_while_an_index_waits_for_a_dump(postgres, notes):
    settings = Settings(store=postgres.url)
    async with Stored(settings) as store, Stored(settings) as second:
        with dump_in_progress(postgres):
            await add_as_a_sink_does(store, *notes)
            async with asyncio.timeout(30):
                while postgres.query(INDEXES) != [(False,)]:
                    await asyncio.sleep(0.05)
            await add_as_a_sink_does(store, PUPPY)
            # It must not take the first one's index for an interrupted one.
            await add_as_a_sink_does(second, extraction("", "n7", status="RETRACTED", conversation_id="c7"))
            assert (await store.turns("hound"))[0] == "puppy"
            assert "n7" not in await store.turns("note 7 topic7")
        await second.run(lambda s: s.finish_maintenance())
        await store.run(lambda s: s.finish_maintenance())
    assert postgres.query(INDEXES) == [(True,)]


@pytest.mark.server
async def test_postgres_changes_its_embedder_during_a_dump(postgres, notes):
    settings = Settings(store=postgres.url)
    async with Stored(settings) as store:
        await store.add(*notes)
    store = Stored(settings, WordEmbedder("shorter", 128))
    async with AsyncExitStack() as stack:
        with dump_in_progress(postgres):
            await asyncio.wait_for(stack.enter_async_context(store), 30)
            await add_as_a_sink_does(store, PUPPY)
            assert (await store.turns("hound"))[0] == "puppy"
        await store.run(lambda s: s.finish_maintenance())
    assert postgres.query("SELECT right(indexname, 4) FROM pg_indexes WHERE indexname ~ 'vectors_of'") == [("_128",)]


@pytest.mark.server
async def test_postgres_keeps_an_index_of_an_earlier_release_until_the_embedder_changes(postgres, notes):
    settings = Settings(store=postgres.url)
    async with Stored(settings) as store:
        await store.add(PUPPY)
        [(number,)] = postgres.query("SELECT number FROM factmill.collections")
        postgres.query(
            f"CREATE INDEX vectors_of_{number} ON factmill.vectors "
            f"USING hnsw ((binary_quantize(embedding)::bit(256)) bit_hamming_ops) WHERE collection = {number}"
        )
        await store.add(*notes)
        assert (await store.turns("hound"))[0] == "puppy"
    names = "SELECT indexname FROM pg_indexes WHERE indexname ~ 'vectors_of'"
    assert postgres.query(names) == [(f"vectors_of_{number}",)]
    async with Stored(settings, WordEmbedder("shorter", 128)) as store:
        await store.add()
        assert (await store.turns("hound"))[0] == "puppy"
    assert postgres.query(names) == [(f"vectors_of_{number}_128",)]


@pytest.mark.server
async def test_neo4j_changes_the_embedder_of_more_items_than_one_transaction_can_hold(neo4j):
    async with Stored(Settings(store=neo4j.url)) as store:
        neo4j.query(
            """UNWIND range(1, 20000) AS i CALL (i) {
                CREATE (:Factmill {key: 'turn:' + i, group_id: 'g', text: 'a', embedding: range(1, 384)})
            } IN TRANSACTIONS"""
        )
        with pytest.raises(Neo4jError, match="Memory"):
            neo4j.query("MATCH (n:Factmill) SET n.embedding = null, n.unembedded_in = n.group_id")
        await store.run(lambda s: s.use_embedder("another"))
        assert await store.run(lambda s: s.setting("embedder")) == "another"
    assert neo4j.query("MATCH (n:Factmill) RETURN count(n.embedding), count(n.unembedded_in)") == [[0, 20000]]


@pytest.mark.server
async def test_a_neo4j_write_that_is_stopped_while_it_waits_for_a_lock_is_an_outage(neo4j):
    blocked = "SHOW TRANSACTIONS YIELD transactionId, status WHERE status STARTS WITH 'Blocked' RETURN transactionId"
    async with Stored(Settings(store=neo4j.url)) as store:
        with neo4j.driver.session() as session, session.begin_transaction() as other:
            other.run("MATCH (s:FactmillSetting {name: 'schema_version'}) SET s.lock = true REMOVE s.lock").consume()
            writing = asyncio.create_task(store.add(PUPPY))
            while not (found := neo4j.query(blocked)):
                await asyncio.sleep(0.05)
            neo4j.query(f"TERMINATE TRANSACTION '{found[0][0]}'")
            with pytest.raises(StoreUnavailable, match="terminated"):
                await writing
        await store.add(PUPPY)
        assert await store.turns("puppy") == ["puppy"]


@pytest.mark.server
@pytest.mark.parametrize(
    ("code", "passes"),
    [
        ("ClientError.Security.AuthorizationExpired", True),
        ("TransientError.Security.AuthProviderTimeout", True),
        ("ClientError.Transaction.TransactionTimedOut", True),
        ("ClientError.General.ForbiddenOnReadOnlyDatabase", True),
        ("ClientError.Security.Forbidden", False),
    ],
)
async def test_neo4j_tells_what_passes_from_what_an_operator_must_change(neo4j, code, passes):
    def fail(_):
        raise Neo4jError._hydrate_neo4j(code=f"Neo.{code}", message="refused")

    async with Stored(Settings(store=neo4j.url)) as store:
        with pytest.raises(SetupError) as caught:
            await store.run(lambda s: s._write(fail))
    assert isinstance(caught.value, StoreUnavailable) == passes


@contextmanager
def only_reading(folder, folder_mode):
    """Root may write anywhere, so it becomes another user meanwhile."""
    is_root = os.geteuid() == 0
    for path in folder.iterdir():
        path.chmod(0o444)
    folder.chmod(folder_mode)
    if is_root:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)
        folder.chmod(0o755)
        for path in folder.iterdir():
            path.chmod(0o644)


@pytest.mark.parametrize("folder_mode", [0o555, 0o777], ids=["folder", "file"])
async def test_a_read_only_sqlite_store_is_searched_and_its_later_changes_are_seen(folder_mode):
    async def found():
        with only_reading(folder, folder_mode):
            return {hit.id for hit in (await reader.search("puppy", "g")).hits}

    with tempfile.TemporaryDirectory(suffix=" 100%?#") as name:
        folder, settings = Path(name), Settings(store=f"sqlite:{name}/memory.db")
        async with Stored(settings) as store:
            await store.add(PUPPY)
            await store.search("puppy")
        async with Searcher(settings, embedder=WordEmbedder()) as reader:
            # The other user may not read the models' cache.
            await reader._connection.reranker()
            assert await found() == {"puppy"}
            assert [path.name for path in folder.iterdir()] == ["memory.db"]
            async with Stored(settings) as store:
                await store.add(extraction("The puppy is Rex.", "rex"), extraction("", "puppy", status="RETRACTED"))
                assert await found() == {"rex"}
