"""Searching through the client, and through MCP, with a real pipeline."""

import asyncio
import json
from datetime import UTC, datetime
from functools import partial

import mcp
import pytest

from factmill.schemas import RecordError
from factmill.streams import BlockingClient, Client
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.stores.sink import Feed, Sink, sink_beside
from tests.support.outputs import eventually
from tests.support.processes import COMMAND, environment, factmill

pytestmark = pytest.mark.kafka


@pytest.fixture
async def settings(kafka_settings, model):
    """Of a running pipeline, with no sink."""
    chosen = kafka_settings.model_copy(update={"model": "openai:fake"})
    async with KafkaRunner(chosen, model):
        yield chosen


def states(result):
    return {hit.claim.object: hit.state for hit in result.hits if hit.claim}


def on_disk(settings):
    return b"".join(path.read_bytes() for path in settings.data_dir.glob("store.sqlite3*"))


async def test_with_a_sink_a_search_sees_each_finished_call_and_writes_nothing(settings, monkeypatch):
    async with sink_beside(settings), Client(settings) as client:
        view = client._session.view
        while not (await view._has_store() and await view._wait_for_sink()):
            await asyncio.sleep(0.05)
        monkeypatch.delattr(Feed, "catch_up")

        await client.extract("I live in Porto since 2015.", group_id="g", id="a", speaker="Ines")
        assert states(await client.search("Where does Ines live?", "g")) == {"Porto": "current"}
        before = datetime.now(UTC)
        await client.extract("I live in Oslo since 2021.", group_id="g", id="b", speaker="Ines")
        assert states(await client.search("Where does Ines live?", "g")) == {"Porto": "past", "Oslo": "current"}
        assert states(await client.search("Ines", "g", on="2018-01-01")) == {"Porto": "current"}
        assert states(await client.search("Ines", "g", known_at=before)) == {"Porto": "current"}

        await client.forget("g", id="b")
        result = await client.search("Where does Ines live?", "g")
        assert states(result) == {"Porto": "current"} and "Oslo" not in result.model_dump_json()


async def test_with_no_store_a_client_holds_only_its_groups_and_keeps_nothing(settings):
    def use():
        with BlockingClient(settings) as client, BlockingClient(settings) as other:
            other.extract("Omar lives in Graz.", user_id="omar")
            client.extract("Ines works at Orbel.", "acme", id="a")
            assert states(client.search("employer of Ines", namespace="acme")) == {"Orbel": "current"}
            other.extract("Ines lives in Porto.", "acme", id="b")
            assert set(states(client.search("Ines", "acme"))) == {"Orbel", "Porto"}
            other.forget("acme", id="a")
            assert set(states(client.search("Ines", "acme"))) == {"Porto"}
            copy = client._client._session.view._copy.connection
            assert client._run(copy.run(lambda store: store.query("SELECT DISTINCT group_id FROM items"))) == [
                ("acme",)
            ]
            assert states(client.search("Omar", user_id="omar")) == {"Graz": "current"}
            assert not client.search("Omar").hits

    await asyncio.to_thread(use)
    assert not on_disk(settings)


async def test_a_store_is_private_and_forgets_while_its_sink_is_away(settings):
    async with Client(settings) as client:
        await client.extract("Ines works at Orbel.", "acme", id="a")
        await Sink(settings).run(follow=False)
        await client.extract("Ines lives in Porto.", "acme", id="b")
        await client.forget("acme", id="a")
        assert b"Porto" in on_disk(settings) and b"Orbel" not in on_disk(settings)
        files = [*settings.data_dir.glob("store.*"), *settings.data_dir.glob("state/*.db*[bml]")]
        assert len(files) > 3 and all(path.stat().st_mode & 0o077 == 0 for path in files)


async def test_forget_takes_a_claims_id_and_says_what_is_left(settings):
    async with Client(settings) as client:
        say = partial(client.extract, group_id="acme", conversation_id="c", speaker="Ines")
        await say("I work at Wibbleco.", id="1")
        await say("Nice, how long have you been with Wibbleco?", id="2", speaker="assistant")
        await say("I live in Porto.", id="3")
        await say("As I said, I work at Wibbleco.", id="4")
        await client.extract("Uma lives in Oslo.", "acme/notes")
        await client.extract("Omar lives in Graz.", "acme-labs")
        [hit] = [hit for hit in (await client.search("Wibbleco", "acme", entity="Wibbleco")).hits if hit.claim]

        for group, unknown in (("acme", "nothing"), ("acme-labs", hit.id)):
            with pytest.raises(RecordError, match="has no record or claim"):
                await client.forget(group, id=unknown)
        receipts = await client.forget("acme", id=hit.id)
        assert sum(receipt.retracted for receipt in receipts) == 2
        assert [(turn.id, turn.speaker) for turn in receipts[0].still_held_in] == [("2", "assistant")]
        found = await client.search("Where does Ines work? Wibbleco Porto", "acme")
        assert states(found) == {"Porto": "current"} and "work at" not in found.model_dump_json()

        await client.send_documents({"id": "memo", "group_id": "acme", "content": "# Memo\n\nUma works at Quill."})

        async def from_memo():
            return [hit.id for hit in (await client.search("Quill", "acme", source="memo")).hits if hit.claim]

        [claim] = await eventually(from_memo)
        assert [each.id for each in (await client.forget("acme", id=claim))[0].still_held_in] == ["memo"]

    said = (await factmill(settings, "forget", "--group", "acme", "--all")).stdout
    assert "--group acme/notes --all" in said and "acme-labs" not in said


async def test_the_sdks_client_remembers_searches_and_forgets_in_one_group(settings):
    async with Client(settings) as client:
        await client.extract("Ines works at Quill.", group_id="other", id="theirs")
    arguments = [*COMMAND[1:], "mcp", "--group", "mine", "--speaker", "Ines"]
    server = mcp.StdioServerParameters(command=COMMAND[0], args=arguments, env=environment(settings))
    async with mcp.Client(server) as session:

        async def call(tool, **given):
            result = await session.call_tool(tool, given)
            return result.content[0].text if result.is_error else result.structured_content

        tools = (await session.list_tools()).tools
        assert [tool.name for tool in tools] == ["remember", "search", "profile", "forget"]
        assert not any("group" in name for tool in tools for name in tool.input_schema["properties"])
        assert all(tool.annotations.read_only_hint or tool.annotations.destructive_hint for tool in tools)

        remembered = await call("remember", text="I work at Orbel.")
        found = await call("search", query="Where does Ines work?")
        assert "[current] Ines works at Orbel" in found["context"] and "Quill" not in json.dumps(found)
        assert found["memories"][0]["ids"] == [remembered["id"]]
        assert "[current] Ines works at Orbel" in (await call("profile"))["context"]
        assert (await call("search", query="What is my blood type?"))["note"] == "Nothing in the memory answers this."

        assert "must be a date" in await call("search", query="Ines", on="last week")
        assert "needs an id" in await call("forget")
        assert "no argument 'group_id'" in await call("search", query="Ines", group_id="other")
        assert "no argument 'ids'" in await call("forget", ids=["x"], speaker="Ines")
        assert "has no record or claim" in await call("forget", id="theirs")
        assert (await call("forget", id=found["memories"][0]["id"]))["forgotten"] == 1
        assert (await call("search", query="Where does Ines work?"))["memories"] == []
    assert not on_disk(settings)
