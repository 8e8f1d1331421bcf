from pathlib import Path

import numpy as np
import pytest

from factmill.agents.backends.models import Models
from factmill.agents.pipeline import build_agents
from factmill.schemas import SetupError
from factmill.streams import DirectRunner, Settings
from tests.support.outputs import values
from tests.support.plugins import install_plugin

EXAMPLES = Path(__file__).parents[2] / "examples"


class ContraryJudge:
    version = "contrary-1"

    def __init__(self, usual):
        pass

    async def judge(self, pairs, group_id):
        return ["contradicts"] * len(pairs)


class OnePointEmbedder:
    name = "one-point"

    def __init__(self, usual):
        pass

    async def embed(self, sentences):
        return [np.array([127, 0], dtype=np.int8) for _ in sentences]


async def test_a_plug_in_extractor_adds_to_the_models_findings(monkeypatch, tmp_path, model):
    monkeypatch.syspath_prepend(EXAMPLES)
    install_plugin(monkeypatch, tmp_path, "factmill.extractors", "tickets", "ticket_extractor:TicketExtractor")

    async with DirectRunner(Settings(model="openai:fake", extractor="tickets"), model) as runner:
        await runner.send("fragments", {"content": "Please look at OPS#41."})
        await runner.drain()
        entities = await values(runner, "entities")

    assert [(entity["name"], entity["type"]) for entity in entities] == [("OPS#41", "Ticket")]


async def test_a_plug_in_embedder_picks_the_claims_that_a_plug_in_judge_compares(monkeypatch, tmp_path):
    install_plugin(monkeypatch, tmp_path, "factmill.judges", "mine", f"{__name__}:ContraryJudge")
    install_plugin(monkeypatch, tmp_path, "factmill.embedders", "mine", f"{__name__}:OnePointEmbedder")

    async with DirectRunner(Settings(judge="mine", embedder="mine")) as runner:
        for speaker, text in (("Bea", "Ines Adler plays the cello."), ("Cal", "Ines Adler collects stamps.")):
            await runner.send("fragments", {"speaker": speaker, "source_id": speaker, "content": text})
        await runner.drain()
        claims = {claim["id"]: claim for claim in await values(runner, "claims")}

    assert [claim["status"] for claim in claims.values()] == ["contested", "contested"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("other", r"no installed package offers 'other' .*installed: broken"), ("broken", "cannot be loaded from absent")],
)
def test_a_plug_in_that_is_missing_or_broken_stops_the_start(monkeypatch, tmp_path, name, message):
    install_plugin(monkeypatch, tmp_path, "factmill.judges", "broken", "absent:Judge")
    settings = Settings(judge=name)

    with pytest.raises(SetupError, match=message):
        build_agents(settings, Models(settings))
