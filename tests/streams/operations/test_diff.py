import json

import pytest

from factmill.streams.operations.diff import Stated, compare
from factmill.streams.runners.kafka import KafkaRunner
from tests.support.memory import claim
from tests.support.outputs import replay
from tests.support.processes import factmill


def test_claims_match_by_their_words_and_equal_periods_pair_off_first():
    before = [
        claim("Ines", "WORKS_AT", "Orbel", "2010-01-01", "2012-01-01"),
        claim("Ines", "WORKS_AT", "Orbel", "2019-01-01"),
        claim("Omar", "LIVES_IN", "Graz"),
        claim("Liv", "LIVES_IN", "Oslo", "2020-01-01"),
    ]
    after = [
        claim("ines", "works at", "Orbel", "2019-01-01"),
        claim("Omar", "LIVES_IN", "Graz", negated=True),
        claim("Liv", "LIVES_IN", "Oslo", "2021-01-01"),
    ]

    changes = compare(map(Stated.of, before), map(Stated.of, after), examples=1)

    assert (changes.unchanged, changes.gained, changes.lost, changes.redated) == (1, 1, 2, 1)
    [moved] = changes.redated_examples
    assert (moved.claim.subject, moved.was.valid_at.year, moved.claim.dates.valid_at.year) == ("Liv", 2020, 2021)
    assert len(changes.lost_examples) == 1


@pytest.mark.kafka
async def test_the_command_sets_two_pipelines_side_by_side(kafka_settings, model, no_context):
    settings = kafka_settings.model_copy(update={"model": "openai:gpt-5-mini", "partitions": 1})
    trial = settings.prefix + "trial."
    async with KafkaRunner(settings, model) as runner:
        for text in ("Ines works at Orbel.", "Omar lives in Graz."):
            await runner.send("fragments", {"content": text})
        await runner.drain()
        await replay(runner, "fragments")
    model.broken.add("Omar")
    async with KafkaRunner(settings.model_copy(update={"output_prefix": trial}), model) as runner:
        await runner.drain()

    found = json.loads((await factmill(settings, "diff", trial, "--json")).stdout)
    shown = (await factmill(settings, "diff", trial)).stdout

    assert [found[name] for name in ("unchanged", "gained", "lost", "redated")] == [1, 0, 1, 0]
    assert (found["current"]["fragments"], found["other"]["open_dead_letters"]) == (2, 1)
    assert found["current"]["cost_usd"] is not None
    assert "Omar LIVES_IN Graz" in shown
