import asyncio
import json

import pytest
from typer.testing import CliRunner

from factmill.schemas import SetupError
from factmill.streams.cli import app
from factmill.streams.config.settings import Settings
from factmill.streams.monitoring.check import check_model
from tests.support.model_server import ModelServer, Raw, failure
from tests.support.served import NOTHING, short_pauses  # noqa: F401


async def command(server, *arguments):
    flags = ["--model", "openai:gpt-4o-mini", "--base-url", server.settings()["base_url"]]
    async with server:
        return await asyncio.to_thread(CliRunner().invoke, app, ["check", *flags, *arguments])


async def test_check_shows_what_was_found_with_speed_tokens_and_cost():
    done = await command(ModelServer(), "Ines works at Orbel.\x1b[2J")

    assert done.exit_code == 0
    for shown in ("Ines WORKS_AT Orbel", "reachable", "first output after", " out, in 1 call", "for 1,000 such turns"):
        assert shown in done.stdout
    assert "\x1b[2J" not in done.stdout


@pytest.mark.parametrize(("reply", "problem"), [(NOTHING, "gave none"), ("Lorem ipsum.", "MODEL_INVALID_REPLY")])
async def test_a_model_that_answers_badly_fails_the_check(reply, problem):
    done = await command(ModelServer(rule=lambda call: reply if "Orbel" in call.prompt else None), "--json")

    report = json.loads(done.stdout)
    assert (done.exit_code, report["reachable"], len(report["turns"])) == (1, True, 3)
    assert problem in report["problems"][0]
    assert report["cost_usd"] > 0


@pytest.mark.parametrize(
    ("fault", "fix"),
    [(Raw(404, {"error": "model 'fake' not found"}), "ollama pull"), (failure(401, "No."), "FACTMILL_API_KEY")],
)
async def test_a_model_that_cannot_be_used_gives_the_cause_and_the_fix(fault, fix):
    async with ModelServer(rule=lambda _: fault) as server:
        with pytest.raises(SetupError, match=fix):
            await check_model(Settings(**server.settings("ollama")))


async def test_a_server_that_is_not_running_is_not_waited_for():
    stopped = ModelServer()
    with pytest.raises(SetupError, match=r"could not be reached.*ollama serve"):
        await check_model(Settings(**stopped.settings("ollama")))
