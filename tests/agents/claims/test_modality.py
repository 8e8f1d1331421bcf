"""Only what a trusted role asserts holds, or ends and supersedes anything."""

from itertools import permutations

import pytest
from pydantic import ValidationError

from factmill.streams.config.settings import Settings
from tests.agents.claims.mill import Mill, claim, entity, lives, relation, said_of, when, works

NADIA = entity("Nadia")


@pytest.mark.parametrize("modality", ["wished", "imagined", "reported"])
async def test_what_is_not_asserted_is_hedged_and_touches_nothing_that_is(mill, modality):
    real = [
        lives("Nadia", "Leeds"),
        works("Nadia", "Orbel"),
        said_of("Nadia|has|a car"),
        claim("Nadia is 29 years old"),
    ]
    await mill.say(NADIA, *real, speaker="Nadia")
    before = mill.claims
    unreal = [
        lives("Nadia", "Rome"),
        lives("Nadia", "Leeds"),
        works("Nadia", "Orbel", ended=True),
        said_of("Nadia|sold|her car"),
        said_of("Nadia|has|a car", negated=True),
        claim("Nadia is 20 years old"),
    ]
    await mill.say(NADIA, *(item | {"modality": modality} for item in unreal), speaker="Nadia")

    assert mill.claims[:4] == before
    assert [(one["modality"], one["hedged"]) for one in mill.claims[4:]] == [(modality, True)] * 6


LEEDS = lives("Nadia", "Leeds")
MOVE = lives("Nadia", "Berlin", "2025-06", modality="planned")
STAY = lives("Nadia", "Berlin", modality="planned", negated=True)


async def _told(turns, order):
    mill = Mill(most=0)
    for at in order:
        await mill.say(NADIA, turns[at], id=str(at), said=f"2025-{at + 1:02}-10", speaker="Nadia")
    return mill


@pytest.mark.parametrize(
    ("turns", "timeline"),
    [
        ([LEEDS, MOVE], [("Berlin", "2025-06-01", "", "active"), ("Leeds", "", "2025-06-01", "active")]),
        ([LEEDS, MOVE | {"valid_at": None}], [("Berlin", "", "", "active"), ("Leeds", "", "", "active")]),
        (
            [LEEDS, MOVE | {"valid_at": when("2025-02-20")}, lives("Nadia", "Berlin", "2025-03-02")],
            [("Berlin", "2025-03-02", "", "active"), ("Leeds", "", "2025-03-02", "superseded")],
        ),
    ],
)
async def test_a_plan_holds_only_once_it_is_said_to_have_happened_and_from_that_day(turns, timeline):
    for order in permutations(range(len(turns))):
        mill = await _told(turns, order)
        assert (mill.timeline, len(mill.holding)) == (timeline, 1), order


@pytest.mark.parametrize(
    ("turns", "end"),
    [
        ([LEEDS, MOVE, STAY], None),
        ([LEEDS, MOVE, MOVE | {"negated": True}], None),
        ([LEEDS, MOVE, STAY, MOVE], "2025-06-01T00:00:00Z"),
        ([LEEDS, MOVE, STAY | {"hedged": True}], "2025-06-01T00:00:00Z"),
    ],
)
async def test_a_cancelled_plan_no_longer_ends_what_it_would_have_replaced(turns, end):
    for order in permutations(range(len(turns))):
        assert [one["invalid_at"] for one in (await _told(turns, order)).claims if one["object"] == "Leeds"] == [end]


@pytest.mark.parametrize("verdict", ["fulfils", "cancels", "replaces"])
async def test_later_words_settle_a_plan_until_they_are_forgotten(verdict):
    mill = Mill(least_similarity=0).rules({("will sit", "test"): verdict})
    await mill.say(NADIA, said_of("Nadia|will sit|her exam", "2025-03", modality="planned"), said="2025-01-10")
    await mill.say(NADIA, said_of("Nadia|has news of|the test"), said="2025-02-10", id="news")
    plan, news = mill.claims
    assert (plan["status"], plan["verdict"], plan["superseded_by"]) == ("superseded", verdict, news["id"])
    await mill.forget("news")
    assert [(one["status"], one["verdict"]) for one in mill.claims] == [("active", None)]


async def test_a_cancelled_plan_stays_as_history_that_never_held():
    leeds, plan, cancellation = (await _told([lives("Nadia", "Leeds"), MOVE, STAY], range(3))).claims
    assert (leeds["event"], leeds["invalid_at"], leeds["superseded_by"]) == ("updated", None, None)
    assert (plan["modality"], plan["hedged"], plan["superseded_by"]) == ("planned", True, cancellation["id"])
    assert plan["valid_at"] == plan["invalid_at"]


async def test_a_cancelled_departure_leaves_no_end_date():
    leaving = works("Nadia", "Orbel", None, "2025-06", modality="planned", ended=True)
    turns = [works("Nadia", "Orbel"), leaving, works("Nadia", "Orbel", modality="planned", negated=True, ended=True)]
    jobs = [(await _told(turns, range(count))).claims[0] for count in (2, 3)]
    assert [(one["status"], one["invalid_at"]) for one in jobs] == [
        ("active", "2025-06-01T00:00:00Z"),
        ("active", None),
    ]


@pytest.mark.parametrize("role", ["assistant", "system", "tool"])
@pytest.mark.parametrize(
    "item",
    [
        lives("user", "Boston"),
        lives("user", "Denver", ended=True),
        lives("user", "Denver", negated=True),
        lives("user", "Denver"),
        said_of("user|sold|their car"),
        said_of("user's sister|is|a nurse"),
        said_of("Ines|keeps|bees"),
        claim("You are allergic to nuts."),
        relation("assistant", "KNOWS", "user"),
    ],
)
async def test_what_an_untrusted_role_says_of_a_person_is_only_reported(role, item):
    mill = Mill(most=0)
    await mill.say(lives("user", "Denver"), said_of("user|has|a car"), speaker="user")
    before = mill.claims
    await mill.say(entity("user"), item, speaker=role, role=role)

    *kept, said = mill.claims
    assert kept == before
    assert (said["hedged"], said["modality"]) == (True, "reported")
    assert [(entry["speaker"], entry["role"]) for entry in said["provenance"]] == [(role, role)]


async def test_it_holds_once_the_person_says_it_too(mill):
    await mill.say(lives("user", "Denver"), speaker="user")
    await mill.say(lives("user", "Boston"), speaker="assistant", role="assistant")
    await mill.say(lives("user", "Boston", quote="Yes"), speaker="user")
    assert mill.holding == ["LIVES_IN Boston"]


@pytest.mark.parametrize("speaker", ["assistant", "Juno"])
async def test_an_assistants_own_actions_hold_and_what_it_tells_of_the_world_does_not(speaker):
    mill = Mill(most=0)
    booked = said_of(f"{speaker}|booked|a table for user", involved_entities=["user"])
    await mill.say(booked, relation("Orbel", "LOCATED_IN", "Graz"), speaker=speaker, role="assistant")
    assert mill.holding == ["booked a table for user"]


async def test_a_role_can_be_trusted_and_a_replay_applies_that_to_what_it_said(mill):
    await mill.say(lives("user", "Denver"), speaker="user")
    await mill.say(lives("user", "Boston"), speaker="tool", role="tool", id="crm")
    mill.restart(trusted_roles="Tool, user")
    await mill.apply(mill.sent["crm"], replay="r")
    assert (mill.holding, len(mill.claims)) == (["LIVES_IN Boston"], 2)


@pytest.mark.parametrize("roles", ["", "user,admin", 3])
def test_an_unknown_role_is_refused(roles):
    with pytest.raises(ValidationError, match="separated by commas"):
        Settings(trusted_roles=roles)
