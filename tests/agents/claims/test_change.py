"""Things change: a later statement ends or supersedes an earlier one, in whatever order they arrive."""

from itertools import permutations

import pytest

from factmill.agents.claims.attributes import normal_name
from factmill.schemas import Topic
from tests.agents.claims.mill import Mill, claim, entity, lives, relation, said_of, works


def nadia(rest, *dates, **fields):
    return said_of(f"Nadia|{rest}", *dates, **fields)


def event(rest, *dates, **fields):
    return nadia(rest, *dates, claim_type="Event", **fields)


def value(attribute, given, subject="Nadia", **fields):
    content = fields.pop("content", f"{subject}'s {attribute} is {given}.")
    return claim(content, f"{subject}|{attribute}|{given}", attribute=attribute, **fields)


# Each case is its turns, and then what holds after them.
CHANGES = [
    ([nadia("is|a vegetarian"), nadia("is|a vegetarian", ended=True)], []),
    ([nadia("is|a strict vegetarian"), claim("Nadia is not a vegetarian anymore.")], []),
    ([nadia("drinks|green tea"), nadia("drinks|green tea", ended=True, content="Nadia gave up green tea.")], []),
    ([nadia("drinks|green tea every morning"), nadia("drinks|tea", ended=True)], []),
    ([nadia("drinks|green tea"), event("stopped drinking|green tea")], ["stopped drinking green tea"]),
    ([nadia("eats|meat"), event("has given up|meat")], ["has given up meat"]),
    ([claim("Nadia runs every morning."), claim("Nadia quit running.")], ["Nadia quit running."]),
    ([nadia("is learning|Greek"), nadia("learns|Greek", ended=True)], []),
    ([nadia("plays|chess"), nadia("used to play|chess")], ["used to play chess"]),
    ([nadia("smokes|"), nadia("doesn't smoke|")], []),
    ([nadia("works at|Orbel as a welder"), works("Nadia", "Orbel", ended=True)], []),
    (
        [nadia("works on|Project Falcon"), event("was moved|from Project Falcon to Project Heron")],
        ["was moved from Project Falcon to Project Heron"],
    ),
    ([nadia("owns|a kayak"), event("sold|Nadia's kayak", "2025-02-09")], ["sold Nadia's kayak"]),
    ([nadia("owns|a red Vespa"), event("sold|her Vespa yesterday")], ["sold her Vespa yesterday"]),
    ([relation("Nadia", "OWNS", "Vespa"), event("sold|her red Vespa to Bo")], ["sold her red Vespa to Bo"]),
    ([nadia("has|a piano"), event("gave|the piano to a school")], ["gave the piano to a school"]),
    ([nadia("drives|a blue van"), event("got rid of|her van")], ["got rid of her van"]),
    ([nadia("has|a cat named Miso"), said_of("Nadia's cat|died|")], ["died"]),
    ([nadia("has got|a bike"), said_of("Nadia's bike|was stolen|last week")], ["was stolen last week"]),
    ([nadia("has|a red car"), nadia("does not have|a car")], []),
    (
        [nadia("has|a red car"), nadia("has|a blue car"), event("sold|her red car")],
        ["has a blue car", "sold her red car"],
    ),
    ([nadia("has|a car"), event("sold|her car"), nadia("has|a car")], ["has a car", "sold her car"]),
    ([nadia("has|a red car"), event("sold|her car"), nadia("has|a blue car")], ["has a blue car", "sold her car"]),
    ([nadia("loves|Thai food"), nadia("hates|Thai food")], ["hates Thai food"]),
    ([nadia("can't stand|olives"), nadia("really enjoys|olives")], ["really enjoys olives"]),
    ([nadia("likes|jazz"), nadia("loves|jazz"), nadia("dislikes|jazz")], ["dislikes jazz"]),
    ([nadia("loves|jazz"), nadia("hates|jazz"), nadia("loves|jazz")], ["loves jazz"]),
    ([nadia("loves|jazz"), nadia("does not like|jazz")], []),
    ([relation("Nadia", "LIKES", "Bo"), [entity("Bo", "Concept"), nadia("hates|Bo")]], ["hates Bo"]),
    ([nadia("loves|jazz"), nadia("can stand|jazz", negated=True)], []),
    ([nadia("has|two kids"), nadia("has|three children now")], ["has three children"]),
    ([nadia("has|two cats"), event("gave away|her cats")], ["gave away her cats"]),
    ([nadia("owns|a boat"), said_of("Nadia and others|sold|the boat")], ["sold the boat"]),
    ([nadia("uses|Vim"), event("switched|from Vim to Emacs")], ["switched from Vim to Emacs"]),
    ([nadia("is|single"), nadia("is|married")], ["is married"]),
    ([nadia("is|unemployed"), nadia("is|employed")], ["is employed"]),
    ([nadia("eats|fish", negated=True), nadia("eats|fish")], ["eats fish"]),
    ([works("Nadia", "Orbel", negated=True), works("Nadia", "Orbel", "2019")], ["WORKS_AT Orbel"]),
    ([works("Nadia", "Orbel", "2019"), works("Nadia", "Orbel", negated=True)], []),
    ([value("favourite colour", "green"), value("Current favorite_color", "red")], ["Current favorite_color red"]),
    ([value("phone", "555 0101"), value("phone number", "555-0101")], ["phone 555 0101"]),
    ([value("blood group", "B+"), value("blood group", "B-")], ["blood group B-"]),
    ([value("rent", "$900"), value("rent", "€900")], ["rent €900"]),
    ([value("desk", "4A"), value("desk", "7C"), value("desk", "4A")], ["desk 4A"]),
    ([value("desk", "4A"), value("desk", "4A", ended=True)], []),
    ([value("desk", "4A", "Nadia's desk"), value("desk", "7C")], ["desk 7C"]),
    ([claim("Nadia is 29 years old."), value("age", "thirty")], ["age thirty"]),
    (
        [claim("My phone number is 555-0101."), claim("Nadia's phone number is now 555-0199.")],
        ["phone number 555-0199"],
    ),
]

# The last turn leaves all others as they were.
UNCHANGED = [
    [nadia("plays|tennis"), nadia("plays|the violin")],
    [value("favorite color", "red", "Nadia's sister"), value("favorite color", "green")],
    [value("work phone", "555-0101"), value("home phone", "555-0199")],
    [value("rent", "900", content="Nadia's rent is 900 with heating."), value("rent", "900")],
    [value("rent", "900"), claim("Nadia's rent is too high.")],
    [value("age", "29"), value("age", "30", hedged=True)],
    [nadia("has|a red car"), nadia("has|a blue car"), event("sold|her car")],
    [nadia("has|a red car"), event("sold|her blue car")],
    [nadia("has|a car"), event("sold|her old car")],
    [nadia("has|a car"), event("sold|her sister's car")],
    [nadia("has|a car seat"), event("sold|her car")],
    [nadia("has|two cats"), event("gave away|her cat")],
    [nadia("has|a painting"), event("sold|a painting")],
    [nadia("has|a car"), event("sold|her car", "2019")],
    [nadia("has|a car"), event("sold|her car", hedged=True)],
    [nadia("has|a car"), event("sold|her car", negated=True)],
    [nadia("has|a car"), event("will sell|her car", modality="planned")],
    [nadia("has|a car"), said_of("Bo|sold|his car")],
    [event("bought|a car"), event("sold|her car")],
    [nadia("drinks|tea"), nadia("drinks|green tea", ended=True)],
    [nadia("drinks|green tea"), event("stopped|drinking")],
    [nadia("drinks|tea"), event("did not drink|the tea")],
    [nadia("swims|"), nadia("swims|on Fridays", ended=True)],
    [nadia("eats|lunch"), event("stopped|to eat lunch")],
    [nadia("works|at night"), nadia("is used to|working at night")],
    [nadia("has|two cats"), nadia("has|three dogs")],
    [nadia("likes|jazz"), nadia("does not love|jazz")],
    [nadia("loves|Thai food"), nadia("hates|fast food")],
]


async def _say_all(turns, order):
    mill = Mill(claim_candidates=0)
    for at in order:
        items = turns[at] if isinstance(turns[at], list) else [turns[at]]
        await mill.say(entity("Nadia"), *items, id=str(at), said=f"2025-{at + 1:02}-10", speaker="Nadia")
    return mill


@pytest.mark.parametrize(("turns", "holding"), CHANGES)
async def test_a_change_takes_effect_in_any_order_and_is_undone_by_forgetting(turns, holding):
    for order in permutations(range(len(turns))):
        mill = await _say_all(turns, order)
        assert mill.holding == holding, order
        assert "contested" not in {one["status"] for one in mill.claims}

    await mill.forget(str(len(turns) - 1))
    assert mill.holding == (await _say_all(turns, range(len(turns) - 1))).holding
    await mill.forget(*map(str, range(len(turns) - 1)))
    assert mill.tables == {"fragment"}


@pytest.mark.parametrize("turns", UNCHANGED)
async def test_what_is_not_clearly_meant_still_holds(turns):
    before = (await _say_all(turns, range(len(turns) - 1))).holding
    for order in permutations(range(len(turns))):
        assert len(before) == len(turns) - 1
        assert set(before) <= set((await _say_all(turns, order)).holding), order


async def test_a_sale_gives_its_date_to_the_end_and_the_record_says_what_happened():
    mill = await _say_all([nadia("owns|a red Vespa"), event("sold|her Vespa", "2025-02-09")], range(2))
    await mill.forget("1")
    owning = [one for _, one in mill.topics[Topic.CLAIMS] if one and one["predicate"] == "owns"]
    assert [(one["event"], one["invalid_at"], one["changed_at"]) for one in owning] == [
        ("created", None, "2026-01-01T00:00:01Z"),
        ("ended", "2025-02-09T00:00:00Z", "2026-01-01T00:00:02Z"),
        ("restored", None, "2026-01-01T00:00:04Z"),
    ]


async def test_a_superseded_value_names_its_attribute_and_successor():
    old, new = (await _say_all([value("age", "29"), value("age", "30")], range(2))).claims
    assert (old["attribute"], old["event"], old["superseded_by"]) == ("age", "superseded", new["id"])


@pytest.mark.parametrize(
    ("speakers", "statuses"),
    [
        (["Nadia", "Bo"], ["contested", "contested"]),
        (["Nadia", "nadia"], ["superseded", "active"]),
    ],
)
async def test_only_its_author_can_take_a_statement_back(speakers, statuses):
    mill = Mill(claim_candidates=0)
    for at, (speaker, verb) in enumerate(zip(speakers, ("loves", "hates"), strict=True)):
        await mill.say(entity("Nadia"), nadia(f"{verb}|jazz"), speaker=speaker, source_id=f"message-{at}")
    assert [one["status"] for one in mill.claims] == statuses


async def test_a_claim_stays_contested_until_its_last_supporter_takes_it_back(mill):
    seen = []
    for speaker, negated in [("Al", False), ("Bo", False), ("Al", True), ("Bo", True)]:
        await mill.say(works("Nadia", "Orbel", negated=negated), speaker=speaker)
        seen.append(mill.claims[0]["status"])
    assert seen == ["active", "active", "contested", "superseded"]


async def test_loving_takes_back_not_liking():
    mill = await _say_all([nadia("does not like|jazz"), nadia("loves|jazz")], range(2))
    assert [one["status"] for one in mill.claims] == ["superseded", "active"]


async def test_an_unnamed_speaker_can_change_their_mind(mill):
    await mill.say(said_of("I|love|jazz"))
    await mill.say(said_of("I|hate|jazz"))
    assert mill.holding == ["hate jazz"]


@pytest.mark.parametrize(
    ("turns", "holding"),
    [
        ([nadia("loves|jazz"), nadia("hates|jazz")], []),
        ([lives("Nadia", "Graz"), lives("Nadia", "Linz")], []),
        ([lives("Nadia", "Graz"), lives("Nadia", "Linz", quote="I live in Linz now")], ["LIVES_IN Linz"]),
        ([works("Nadia", "Orbel"), works("Nadia", "Orbel", ended=True)], []),
    ],
)
async def test_statements_with_one_timestamp_give_one_memory_in_any_order(turns, holding):
    for order in permutations(turns):
        mill = Mill(claim_candidates=0)
        for item in order:
            await mill.say(entity("Nadia"), item, said="2025-01-10", speaker="Nadia")
        assert mill.holding == holding


@pytest.mark.parametrize(
    "names",
    [
        ("phone number", "Phone", "telephone no.", "current_phone_number"),
        ("favourite colour", "favorite color", "fav colour", "Favorite-Color"),
        ("e-mail address", "email"),
        ("post code", "postcode"),
    ],
)
def test_spellings_of_an_attribute_are_one_attribute(names):
    assert len(set(map(normal_name, names))) == 1
