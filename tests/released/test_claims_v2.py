"""What version 2's English rules ended, superseded or merged stays so, and can still be undone.

`rulings_v2.jsonl` holds 24 extractions, and the records and state that release fa0eac9 made of them. Never edit it.
"""

from pathlib import Path

import pytest

from tests.agents.claims.mill import Mill, entity, said_of

KEPT = ("id", "raw_expression", "status", "valid_at", "invalid_at", "contradicts", "provenance")


@pytest.fixture
def old():
    return Mill.restored(Path(__file__).with_name("rulings_v2.jsonl"))


def essence(mill):
    """But for the home that a plan is to replace, which is now current until the plan is confirmed."""
    return [{name: one[name] for name in KEPT} for one in mill.claims if one["object"] != "Leeds"]


async def forget(mill, *ids):
    for id in ids:
        await mill.apply(mill.sent[id].model_copy(update={"status": "RETRACTED", "revision": 2}))
    await mill.forget("none")


def status(mill, word):
    return next(one["status"] for one in mill.claims if word in one["raw_expression"])


async def test_every_claim_stays_as_it_was_and_no_model_is_asked(old):
    before = essence(old)
    await forget(old)
    assert {one["status"] for one in before} == {"active", "ended", "superseded", "contested"}
    for one, was in zip(essence(old), before, strict=True):
        assert one == was
    assert old.model.prompts == []


@pytest.mark.parametrize(("turn", "word"), [("10", "red Vespa"), ("12", "green tea"), ("13", "loves"), ("14", "0101")])
async def test_forgetting_a_change_still_undoes_it(old, turn, word):
    assert status(old, word) != "active"
    await forget(old, turn)
    assert status(old, word) == "active"


async def test_its_claims_get_new_vectors_and_meet_statements_in_another_language(old):
    assert "embedding" in old.tables
    old.rules({("retro", "freitags"): "replaces"})
    await old.say(entity("Ann"), said_of("Die Team-Retro|ist|freitags"), speaker="Ann", said="2025-02-01")
    assert (status(old, "Mondays"), "embedding" in old.tables) == ("superseded", False)


async def test_it_can_be_forgotten_whole(old):
    await forget(old, *old.sent)
    assert (old.claims, old.entities, old.tables) == ([], {}, {"fragment"})
