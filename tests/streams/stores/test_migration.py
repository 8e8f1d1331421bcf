"""A store of schema 1, with its items as that version made them."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from factmill.streams import Settings
from factmill.streams.stores import migration
from factmill.streams.stores.address import store_address
from factmill.streams.stores.contract import Changes, Position
from factmill.streams.stores.filling import write_records
from factmill.streams.stores.items import Item
from factmill.streams.stores.opening import open_store
from tests.support.memory import extraction, published
from tests.support.stored import Stored, WordEmbedder

RELEASED = Path(__file__).parents[2] / "released" / "store_v1.jsonl"
ITEMS = [Item(**row | {"labels": set(row["labels"])}) for row in map(json.loads, RELEASED.read_text().splitlines())]
PLACE = ("extractions", 0)


@pytest.fixture
async def old(url):
    with closing(open_store(store_address(Settings(store=url)), create=True)) as store:
        store.write(Changes(puts=ITEMS, moves={PLACE: (0, Position(7, 1))}))
        store.use_embedder("words")
        waiting = store.unembedded(50)
        vectors = await WordEmbedder().embed([item.text for item in waiting])
        store.put_vectors("words", list(zip(waiting, vectors, strict=True)))
        if url.startswith("neo4j"):
            store._change("MATCH (s:FactmillSetting {name: 'schema_version'}) SET s.value = '1'")
        else:
            store.put_setting("schema_version", "1")
        yield store


async def test_it_is_searched_as_it_is_and_a_writer_then_migrates_it_whole(old, url):
    async def check(store):
        assert await store.states("Orbel") == {"Orbel": "past"}
        assert await store.states("Orbel", known_at="2025-03-15") == {"Orbel": "current"}
        assert "flowerpot" in (await store.search("Where is the spare key?")).context
        assert await store.turns(conversation_id="house") == ["long"]

    store = Stored(Settings(store=url))
    await check(store)
    assert old.setting("schema_version") == "1"

    async with store:
        await check(store)
        assert await store.turns("Kraków") == ["pl"]
        assert await store.turns("What did I do on 10 June 2025?") == ["kettle"]
        assert "Graz" in (await store.searcher.profile("g")).context
    now = old.get([item.key for item in ITEMS])
    assert all(item.record.items() <= now[item.key].record.items() for item in ITEMS)
    assert (old.setting("schema_version"), old.positions()) == ("2", {PLACE: (7, 1)})
    assert not [item for item in old.unembedded(50) if item.kind == "claim"]


async def test_what_a_sink_forgets_meanwhile_is_not_brought_back(old, monkeypatch):
    scan, [turn] = old.scan, [item for item in ITEMS if item.record.get("fragment_id") == "long"]

    def scan_and_be_overtaken(after, limit):
        found = scan(after, limit)
        if turn in found:
            forgotten = published(extraction("", "long", conversation_id="house", status="RETRACTED"))
            write_records(old, [forgotten], {PLACE: (7, Position(8, 2))})
        return found

    monkeypatch.setattr(old, "scan", scan_and_be_overtaken)
    migration.migrate(old)
    assert migration.is_migrated(old) and "flowerpot" not in str(scan("", 50))
