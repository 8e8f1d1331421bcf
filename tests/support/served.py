"""The pipeline in memory, talking to a `ModelServer` over HTTP."""

import json

import pytest

from factmill.agents.llm.calls import retrying
from factmill.streams.config.settings import Settings
from factmill.streams.runners.direct import DirectRunner
from tests.support.outputs import values

NOTHING = '{"entities":[],"relations":[],"claims":[]}'


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_PAUSE_SECONDS", 0.01)


def served(server, provider="openai", **settings):
    return DirectRunner(Settings(**server.settings(provider) | settings))


async def send_all(runner, fragments):
    """A fragment may be just its text. Each gets the id `f` and its position, unless it has one."""
    for number, fragment in enumerate(fragments):
        fields = {"content": fragment} if isinstance(fragment, str) else fragment
        await runner.send("fragments", {"id": f"f{number}", **fields})


async def outcomes(runner):
    """The extractions, and the dead letters."""
    return await values(runner, "extractions"), await values(runner, "dead-letters")


async def extract(server, *fragments, provider="openai", **settings):
    """Starts the server, and runs the fragments to their end."""
    async with server, served(server, provider, **settings) as runner:
        await send_all(runner, fragments)
        return await outcomes(runner)


def plain(**lists):
    return json.dumps(lists)


def names(extraction):
    return [entity["name"] for entity in extraction["entities"]]


def code(letter):
    return letter["error"]["error_code"]
