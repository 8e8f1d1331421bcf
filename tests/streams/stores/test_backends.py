"""What is particular to each store: its documented schema, its indexes, and what stays on its disk."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from factmill.streams import Settings
from factmill.streams.stores.backends import postgres_indexes
from tests.support.memory import claim, entity, extraction, tombstone
from tests.support.stored import Stored, at

JOB = claim("Ines", "WORKS_AT", "Orbel", "2019-06-01", text="I joined Orbel.")
LEFT = claim("Ines", "WORKS_AT", "Orbel", "2019-06-01", "2025-04-01", text="I joined Orbel.")
MEMORY = [at("2025-03-01T09:00:00Z", JOB), at("2025-04-02T09:00:00Z", LEFT), entity("Ines"), entity("Orbel")]
MEMORY.append(extraction("I joined Orbel.", speaker="Ines"))
ERASURE = [*map(tombstone, (JOB, entity("Ines"), entity("Orbel"))), extraction("", status="RETRACTED")]
TABLES = ("collections", "items", "postings", "vectors")
JOINED = """SELECT e.name, c.predicate, v.quote, t.speaker, h.status FROM {0}claims c
    JOIN {0}entities e ON e.id = c.object_id JOIN {0}evidence v ON v.claim_id = c.id
    JOIN {0}turns t ON t.fragment_id = v.fragment_id JOIN {0}claim_history h ON h.claim_id = c.id
    WHERE c.group_id = 'g' AND c.invalid_at > '2025-01-01' AND NOT c.hedged ORDER BY h.known_from"""
ROWS = [("Orbel", "WORKS_AT", "Orbel", "Ines", status) for status in ("active", "ended")]


def filler(count):
    return [extraction(f"Common note {n} on topic{n % 97}.", f"n{n}", conversation_id=f"c{n}") for n in range(count)]


async def test_sqlite_has_its_views_and_forgetting_empties_every_table(sqlite, tmp_path):
    await sqlite.add(*MEMORY)
    with closing(sqlite3.connect(tmp_path / "store/memory.db")) as database:
        assert database.execute(JOINED.format("")).fetchall() == ROWS
        await sqlite.add(*ERASURE)
        for table in (*TABLES, "signatures"):
            assert database.execute(f"SELECT * FROM {table}").fetchall() == []


async def test_forgotten_and_edited_text_leaves_the_bytes_of_sqlites_files(sqlite, tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in (tmp_path / "store").iterdir()).lower()

    secrets = [extraction(f"Zeldaquist{n} is my therapist. " * (1 + n % 9), f"s{n}") for n in range(120)]
    for secret, plain in zip(secrets, filler(120), strict=True):
        await sqlite.add(secret, plain, embed=False)
    await sqlite.add(claim("Ann", "KNOWS", "Zeldaquist"), entity("Zeldaquist", group_id="zeldaquists"))
    await sqlite.search("therapist")
    assert b"zeldaquist" in on_disk()

    await sqlite.add(
        tombstone(claim("Ann", "KNOWS", "Zeldaquist")),
        tombstone(entity("Zeldaquist")),
        *(extraction("", f"s{n}", status="RETRACTED") for n in range(1, 120)),
        extraction("Never mind.", "s0", revision=2),
    )
    assert b"zeldaquist" not in on_disk() and b"therapist" not in on_disk()


async def check_a_large_group(store):
    await store.add(extraction("A common puppy.", "old", speaker="Ines"), *filler(1300))
    assert (await store.turns("hound"))[0] == "old"
    assert (await store.turns("common note 7 topic7"))[0] == "n7"
    assert await store.turns("common puppy note", speaker="Ines") == ["old"]


async def test_sqlite_finds_an_old_item_in_a_group_larger_than_its_shortlists(sqlite):
    await check_a_large_group(sqlite)


@pytest.mark.server
async def test_postgres_gives_a_large_group_an_index_of_its_own(postgres, monkeypatch):
    monkeypatch.setattr(postgres_indexes, "INDEXED_FROM", 1000)
    indexes = "SELECT indexname FROM pg_indexes WHERE indexname LIKE 'vectors_of%'"
    async with Stored(Settings(store=postgres.url)) as store:
        await check_a_large_group(store)
        [(name,)] = postgres.query(indexes)
        await store.searcher._connection.run(lambda s: s.query("SELECT pg_stat_force_next_flush()"))
        assert postgres.query(f"SELECT idx_scan > 0 FROM pg_stat_user_indexes WHERE indexrelname = '{name}'") == [
            (True,)
        ]
        await store.run(lambda s: s.clear())
        await store.run(lambda s: s.finish_maintenance())
    assert postgres.query(indexes) == []


@pytest.mark.server
async def test_postgres_has_its_views_and_forgetting_empties_every_table(postgres):
    async with Stored(Settings(store=postgres.url)) as store:
        await store.add(*MEMORY)
        assert postgres.query(JOINED.format("factmill.")) == ROWS
        await store.add(*ERASURE)
    assert [postgres.query(f"SELECT * FROM factmill.{table}") for table in TABLES] == [[]] * len(TABLES)


@pytest.mark.server
@pytest.mark.parametrize("order", [list, lambda messages: messages[2:] + messages[:2]], ids=["claim", "entity"])
async def test_neo4j_has_typed_dated_edges_with_evidence_whichever_comes_first(neo4j, order):
    doubts = [claim("Ines", "OWNS", "Orbel", hedged=True), claim("Ines", "FOUNDED", "Orbel", negated=True)]
    neo4j.query("CREATE (:Entity {name: 'not ours'})")
    async with Stored(Settings(store=neo4j.url)) as store:
        for message in order(MEMORY) + doubts:
            await store.add(message)
        [[*edge, ended]] = neo4j.query(
            "MATCH (a:Entity)-[r]->(b:Entity) RETURN a.name, type(r), b.name, r.status, r.quotes, r.invalid_at"
        )
        assert edge == ["Ines", "WORKS_AT", "Orbel", "ended", ["Orbel"]]
        assert ended.to_native() == datetime(2025, 4, 1, tzinfo=UTC)
        cited = "MATCH (:Claim {predicate: 'WORKS_AT'})-[:CITES]->(t:Turn) RETURN t.content"
        assert neo4j.query(cited) == [["I joined Orbel."]]

        for message in order([*map(tombstone, doubts), *ERASURE]):
            await store.add(message)
    assert neo4j.query("MATCH (n) WHERE NOT n:FactmillSetting RETURN n.name") == [["not ours"]]


@pytest.mark.server
@pytest.mark.parametrize("order", [list, reversed], ids=["claim", "entity"])
async def test_neo4j_relates_free_words_only_to_an_entity_that_their_object_is(neo4j, order):
    admires = claim("Ines", "admires", "uma", object_id="e-Uma")
    proud = claim("Ines", "is", "proud of Uma", object_id="e-Uma")
    edges = "MATCH (a)-[r:RELATES_TO]->(b) RETURN a.name, r.predicate, b.name, r.claim_id"
    async with Stored(Settings(store=neo4j.url)) as store:
        for message in (*order([admires, proud, entity("Ines"), entity("Uma")]), entity("Uma", aliases=["U"])):
            await store.add(message)
        assert neo4j.query(edges) == [["Ines", "admires", "Uma", admires.id]]
        await store.add(tombstone(admires))
        assert neo4j.query(edges) == []
