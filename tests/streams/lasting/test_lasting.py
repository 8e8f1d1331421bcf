"""`run --store` is one memory."""

import asyncio
import json

import pytest

from factmill.schemas import RecordError, SetupError, Topic, digest
from factmill.streams import Client, DirectRunner, Searcher, Settings
from factmill.streams.cli.send import send_files
from factmill.streams.lasting.journal import journal_path
from factmill.streams.lasting.runner import LastingRunner
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.filling import fill_store
from tests.support.model_server import HANG, ModelServer
from tests.support.outputs import eventually, values
from tests.support.processes import factmill, running
from tests.support.travel import in_an_hour

pytestmark = pytest.mark.slow


@pytest.fixture
def settings(tmp_path):
    return Settings(store=f"sqlite:{tmp_path}/memory/m.db", model="openai:fake")


@pytest.fixture
def file(tmp_path):
    def write(name, *rows):
        (path := tmp_path / name).write_text(
            "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)
        )
        return path

    return write


async def run(settings, model, *paths):
    """Returns the dead letters."""
    async with LastingRunner(settings, model) as runner:
        await send_files(runner.send, paths, Topic.FRAGMENTS, settings, once=True)
        return await values(runner, "dead-letters")


async def memory(settings):
    """Each claim's state by its object, and the turns."""
    async with Searcher(settings) as searcher:
        hits = (await searcher.search("", limit=50)).hits
    turns = sorted(hit.text for hit in hits if not hit.claim)
    return {hit.claim.object: hit.state for hit in hits if hit.claim}, turns


def on_disk(tmp_path):
    return b"".join(path.read_bytes() for path in (tmp_path / "memory").iterdir()).lower()


async def test_a_later_run_ends_earlier_facts_and_forget_and_curation_reach_both(file, tmp_path):
    async with ModelServer() as server:
        store = Settings(store=f"sqlite:{tmp_path}/memory/m.db")
        settings = Settings(store=store.store, **server.settings("openai"))
        # No ids and no times.
        await factmill(settings, "run", file("1.jsonl", {"content": "Ann lives in Leeds. Ann works at Orbel."}))
        await factmill(settings, "run", file("2.jsonl", {"content": "Ann lives in Bergen."}))
        claims, turns = await memory(store)
        assert (claims, len(turns)) == ({"Leeds": "past", "Bergen": "current", "Orbel": "current"}, 2)

        async with Client(settings) as client:
            rejection = await client.reject_claim("default", "Ann Orbel")
            assert [each.id for each in await client.curations("default")] == [rejection.id]
            [moved] = [hit for hit in (await client.search("Bergen")).hits if hit.claim and hit.state == "current"]
            with pytest.raises(RecordError, match="no record or claim"):
                await client.forget("default", id="nothing")
        assert (
            "has left the disk" in (await factmill(settings, "forget", "--group", "default", "--id", moved.id)).stdout
        )
    assert (await memory(store))[0] == {"Leeds": "current"}
    assert b"leeds" in on_disk(tmp_path) and b"bergen" not in on_disk(tmp_path)
    assert all(path.stat().st_mode & 0o077 == 0 for path in (tmp_path / "memory").iterdir())


async def test_after_kill_9_the_same_command_loses_and_doubles_nothing(file, tmp_path, model):
    towns = ["Graz", "Oslo", "Bern", "Linz"]
    rows = file("rows.jsonl", *({"content": f"{town}er lives in {town}."} for town in towns))
    async with ModelServer() as server:
        settings = Settings(store=f"sqlite:{tmp_path}/m.db", batch_size=1, concurrency=1, **server.settings("openai"))
        asked = []
        server.rule = lambda call: asked.extend(call.texts) or (HANG if "Bern" in "".join(call.texts) else None)
        with running(settings, "run", rows):
            await eventually(lambda: "Bern" in "".join(asked))
            await asyncio.sleep(0.5)
    assert await run(settings, model, rows) == []
    claims, turns = await memory(settings)
    assert (claims, len(turns)) == (dict.fromkeys(towns, "current"), 4)
    assert not any("Graz" in text for text in model.extracted)


async def test_rows_of_different_files_never_replace_one_another_but_an_edit_does(settings, model, file):
    monday = file("mon.csv", "id,text,timestamp", "1,Ann keeps bees.,2025-01-06")
    [clash] = await run(settings, model, monday, file("tue.csv", "id,text,timestamp", "1,Ann keeps hens.,2025-01-07"))
    assert clash["error"]["error_code"] == "CONFLICT" and "'mon.csv'" in clash["error"]["message"]
    assert len(await run(settings, model, file("wed.csv", "id,text", "1,Ann keeps pigs."))) == 1
    assert (await memory(settings))[1] == ["Ann keeps bees."]

    assert await run(settings, model, file("fix.csv", "id,text,timestamp", "1,Ann keeps wasps.,2025-01-06")) == []
    assert (await memory(settings))[1] == ["Ann keeps wasps."]
    async with ModelServer() as server:
        served = Settings(store=settings.store, **server.settings("openai"))
        done = await factmill(served, "run", file("fix.csv", "id,text", "1,Ann keeps ants."))
    assert "1 record replaced an earlier one" in " ".join(done.stdout.split())


async def test_a_store_that_earlier_runs_filled_becomes_part_of_the_memory(settings, model, file, tmp_path):
    job = {"subject": "Ann", "predicate": "WORKS_AT", "object": "Orbel"}
    async with DirectRunner(settings, model) as earlier:
        await earlier.send("fragments", {"id": "a", "timestamp": "2024-01-01", "content": "Ann lives in Leeds."})
        await earlier.send("fragments", {"id": "b", "timestamp": "2024-01-01", "asserted": {"triples": [job]}})
        await earlier.send("fragments", {"group_id": "other", "content": "Bob lives in Zanzibar."})
        await earlier.drain()
        await fill_store(earlier)

    async with Client(settings) as client:
        assert (await client.forget("other", all=True))[0].retracted == 1
    assert b"zanzibar" not in on_disk(tmp_path)
    await run(settings, model, file("new.jsonl", {"content": "Ann lives in Bergen."}))
    assert (await memory(settings))[0] == {"Leeds": "past", "Bergen": "current", "Orbel": "current"}


async def test_a_sinks_store_is_refused(settings, model, file):
    async with Connection(settings, create=True) as connection:
        await connection.run(lambda store: store.setting("source", "the topics memory.* of the cluster c"))
    with pytest.raises(SetupError, match="factmill send"):
        await run(settings, model, file("a.jsonl", {"content": "Hi"}))


async def test_an_expiry_hides_at_once_and_the_next_run_erases(settings, model, file, travel):
    rows = {"content": "Ann lives in Graz since 2015."}, {"content": "Ann lives in Zanzibar since 2020."}
    await run(settings, model, file("a.jsonl", rows[0], rows[1] | {"expires_at": in_an_hour()}))
    assert (await memory(settings))[0] == {"Graz": "past", "Zanzibar": "current"}

    travel(hours=2)
    assert "Zanzibar" not in str(await memory(settings))
    await run(settings, model)
    assert await memory(settings) == ({"Graz": "current"}, [rows[0]["content"]])
    folder = journal_path(settings).parent
    assert not any(b"Zanzibar" in path.read_bytes() for path in folder.iterdir())


async def test_forgetting_leaves_no_digest_in_the_file_and_the_same_ids_can_be_used_again(
    settings, model, file, tmp_path
):
    said = {"group_id": "marta", "id": "t1", "conversation_id": "c1", "speaker": "Ann", "content": "Ann lives in Graz."}
    await run(settings, model, file("a.jsonl", said, {"content": "Bob lives in Oslo."}))
    guesses = ["marta", digest("marta"), digest("Ann"), digest("t1"), digest("c1"), digest("t1", "c1")]
    assert all(guess.encode() in on_disk(tmp_path) for guess in ("marta", digest("t1"), digest("t1", "c1")))
    async with Client(settings) as client:
        await client.forget("marta", speaker_id="Ann")
    assert [guess for guess in guesses if guess.encode() in on_disk(tmp_path)] == []

    await run(settings, model, file("a.jsonl", said))
    async with Client(settings) as client:
        assert "[current] Ann lives in Graz" in (await client.search("Graz", "marta")).context
    assert (await memory(settings))[0] == {"Oslo": "current"}
