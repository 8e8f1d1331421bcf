"""An agent from another package gets what the built-in ones get."""

import importlib
import json
from pathlib import Path

import pytest

from factmill.schemas import DeadLetter, SetupError, Topic
from factmill.streams import DirectRunner, Settings
from tests.support.outputs import current, redrive, replay, values
from tests.support.plugins import install_plugin
from tests.support.processes import factmill, json_lines


@pytest.fixture
def example(monkeypatch, model):
    async def complete(prompt, **_):
        model.prompts.append(prompt)
        is_broken = any(word in prompt for word in model.broken)
        return "Hmm." if is_broken else json.dumps({"mood": "pleased" if "Lovely" in prompt else "displeased"})

    monkeypatch.setattr(model, "complete", complete)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module("review_agent")


def review(identifier, text, **more):
    return {"id": identifier, "group_id": "g", "text": text, **more}


async def moods(runner):
    return {mood["review_id"]: mood["mood"] for mood in (await current(runner, "moods")).values()}


async def test_it_gets_duplicates_dead_letters_replay_and_forgetting(runner, model, example, monkeypatch, tmp_path):
    install_plugin(monkeypatch, tmp_path, "factmill.agents", "reviews", "review_agent:build")
    model.broken.add("Garbled")
    async with runner:
        for record in (review(1, "Lovely", speaker_id="ann"), review(2, "Cold"), review(2, "Cold")):
            await runner.send("reviews", record)
        await runner.send("reviews", review(3, "Garbled"))
        assert await moods(runner) == {"1": "pleased", "2": "displeased"}
        assert sum("Cold" in prompt for prompt in model.prompts) == 1

        [letter] = await values(runner, "dead-letters")
        model.broken.clear()
        await redrive(runner, letter)
        assert (letter["stage"], len(await moods(runner))) == ("work.reviews", 3)

        await runner.send("fragments", {"op": "retract", "group_id": "g", "speaker_id": "ann"})
        assert (await moods(runner)).keys() == {"2", "3"}
    model.prompts.clear()
    async with runner:
        await replay(runner, "reviews")
        assert (await moods(runner)).keys() == {"2", "3"}

        if hasattr(runner, "cluster"):
            # These run in a process that does not have the package.
            assert json_lines(await factmill(runner.settings, "replay", "reviews", "--json"))[0]["records"] == 4
            assert json_lines(await factmill(runner.settings, "dlq", "list", "--json"))[0]["status"] == "resolved"
            assert "1 record" in (await factmill(runner.settings, "forget", "--group", "g", "--id", "2")).stdout
            assert (await moods(runner)).keys() == {"3"}
    assert model.prompts == []


async def test_it_can_be_an_argument_but_cannot_take_anothers_name(model, example):
    settings = Settings(model="openai:fake")
    async with DirectRunner(settings, model, agents=[example.build]) as runner:
        await runner.send(example.REVIEWS, review(1, "Lovely"))
        await runner.send(example.REVIEWS, {"id": 2})
        assert await moods(runner) == {"1": "pleased"}
        letter = DeadLetter.model_validate((await values(runner, "dead-letters"))[0])
        assert letter.model_copy(deep=True).stage is example.REVIEWS.work

    with pytest.raises(SetupError, match="name or the topic"):
        async with DirectRunner(settings, model, agents=[example.build, lambda *given: example.build(*given)]):
            pass


@pytest.mark.parametrize("name", ["claims", "status", "work.x", "Capitals", ""])
def test_a_topic_cannot_take_a_name_that_is_in_use_or_unfit(name):
    with pytest.raises(ValueError, match="topic"):
        Topic.input(name)
