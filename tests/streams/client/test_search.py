"""Searching through the client, and through MCP, with a real pipeline."""

import asyncio
import json
from datetime import UTC, datetime

import mcp
import pytest

from factmill.streams import BlockingClient, Client
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.stores.sink import Feed, sink_beside
from tests.support.processes import COMMAND, environment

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
        await client.search()
        while not await client._session.store._has_sink():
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


async def test_with_no_sink_the_client_keeps_the_store_itself(settings):
    def use():
        with BlockingClient(settings) as client, BlockingClient(settings) as other:
            client.extract("Ines works at Orbel.", "acme", id="a")
            assert states(client.search("employer of Ines", namespace="acme")) == {"Orbel": "current"}
            other.extract("Ines lives in Porto.", "acme", id="b")
            assert set(states(client.search("Ines", "acme"))) == {"Orbel", "Porto"}
            client.forget("acme", id="a")
            assert b"Porto" in on_disk(settings) and b"Orbel" not in on_disk(settings)

    await asyncio.to_thread(use)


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
        assert [tool.name for tool in tools] == ["remember", "search", "forget"]
        assert not any("group" in name for tool in tools for name in tool.input_schema["properties"])

        remembered = await call("remember", text="I work at Orbel.")
        found = await call("search", query="Where does Ines work?", group_id="other")
        assert "[current] Ines works at Orbel" in found["context"] and "Quill" not in json.dumps(found)
        assert found["memories"][0]["ids"] == [remembered["id"]]

        assert "must be a date" in await call("search", query="Ines", on="last week")
        assert "needs an id" in await call("forget")
        assert await call("forget", id="theirs") == {"forgotten": 0}
        assert await call("forget", id=remembered["id"]) == {"forgotten": 1}
        assert await call("search", query="Where does Ines work?") == {"context": "", "memories": []}
