from itertools import permutations

import pytest

from tests.agents.claims.mill import Mill, claim, entity, lives, relation, works


def at(*dates, **fields):
    return works("Marta", "Norvik", *dates, **fields)


def home(place, *dates, **fields):
    return lives("Marta", place, *dates, **fields)


def visit(*dates):
    return relation("Marta", "VISITED", "Porto", *dates)


STORIES = {
    "an ending closes the open claim": (
        {"2025-03-03": at("2019-06"), "2025-04-02": at(None, "2025-04-01", ended=True)},
        [("Norvik", "2019-06-01", "2025-04-01", "ended")],
    ),
    "an ending with no date invents none": (
        {"2025-03-03": at("2019-06"), "2025-04-02": at(ended=True)},
        [("Norvik", "2019-06-01", "", "ended")],
    ),
    "no longer is an ending and no contradiction": (
        {"2025-03-03": at(), "2025-04-02": at(negated=True, ended=True)},
        [("Norvik", "", "", "ended")],
    ),
    "separate spells stay apart": (
        {"2024-01-01": at("2010", "2012"), "2024-01-02": at("2020"), "2024-01-03": at()},
        [("Norvik", "2010-01-01", "2012-01-01", "ended"), ("Norvik", "2020-01-01", "", "active")],
    ),
    "each ending finds its own spell": (
        {
            "2024-01-01": at("2010"),
            "2024-01-02": at(None, "2012"),
            "2024-01-03": at("2020"),
            "2024-01-04": at(None, "2022"),
        },
        [("Norvik", "2010-01-01", "2012-01-01", "ended"), ("Norvik", "2020-01-01", "2022-01-01", "ended")],
    ),
    "the present tense after an ending is a new spell": (
        {"2020-01-01": at("2010", "2012"), "2024-01-02": at()},
        [("Norvik", "", "", "active"), ("Norvik", "2010-01-01", "2012-01-01", "ended")],
    ),
    "a return in the year of leaving is a new spell": (
        {"2024-01-01": at("2010"), "2024-01-02": at(None, "2019"), "2024-01-03": at("2019-11")},
        [("Norvik", "2010-01-01", "2019-01-01", "ended"), ("Norvik", "2019-11-01", "", "active")],
    ),
    "the more precise date wins": (
        {"2024-01-01": at("2019"), "2024-01-02": at("2019-06-17")},
        [("Norvik", "2019-06-17", "", "active")],
    ),
    "a vague end is never before the start": (
        {"2024-01-01": at("2019-06"), "2024-01-02": at(None, "2019")},
        [("Norvik", "2019-06-01", "2019-06-01", "ended")],
    ),
    "a planned end leaves the claim active": (
        {"2024-01-01": at(None, "2030"), "2024-02-01": at()},
        [("Norvik", "", "2030-01-01", "active")],
    ),
    "a maybe ends nothing": (
        {
            "2024-01-01": at(),
            "2024-02-01": at(ended=True, hedged=True),
            "2024-03-01": home("Graz"),
            "2024-04-01": home("Linz", hedged=True),
        },
        [("Graz", "", "", "active"), ("Linz", "", "", "active"), ("Norvik", "", "", "active")],
    ),
    "two employers do not end each other": (
        {"2024-01-01": at("2019"), "2024-02-01": works("Marta", "Halden", "2023")},
        [("Halden", "2023-01-01", "", "active"), ("Norvik", "2019-01-01", "", "active")],
    ),
    "a new home supersedes the old by event time": (
        {"2025-01-01": home("Leeds", "2020"), "2025-01-02": home("Graz", "2010"), "2025-01-03": home("Linz", "2015")},
        [
            ("Graz", "2010-01-01", "2015-01-01", "superseded"),
            ("Leeds", "2020-01-01", "", "active"),
            ("Linz", "2015-01-01", "2020-01-01", "superseded"),
        ],
    ),
    "undated homes go by when they were said": (
        {"2021-01-01": home("Graz"), "2022-01-01": home("Linz"), "2023-01-01": home("Graz")},
        [("Graz", "", "", "active"), ("Graz", "", "", "superseded"), ("Linz", "", "", "superseded")],
    ),
    "a move this month comes after what was said earlier in it": (
        {"2025-03-10": home("Graz"), "2025-03-28": home("Linz", "2025-03")},
        [("Graz", "", "2025-03-01", "superseded"), ("Linz", "2025-03-01", "", "active")],
    ),
    "a past home does not displace the present one": (
        {
            "2025-01-01": home("Graz"),
            "2025-01-02": home("Linz", ended=True),
            "2025-01-03": home("Wels", "2001", "2004"),
        },
        [("Graz", "", "", "active"), ("Linz", "", "", "ended"), ("Wels", "2001-01-01", "2004-01-01", "ended")],
    ),
    "two homes from one date are contested": (
        {"2025-01-01": home("Graz", "2020-05-01"), "2025-01-02": home("Linz", "2020-05-01")},
        [("Graz", "2020-05-01", "", "contested"), ("Linz", "2020-05-01", "", "contested")],
    ),
    "two visits are two claims": (
        {"2025-01-01": visit("2019"), "2025-01-02": visit("2023"), "2025-01-03": visit("2023-05")},
        [("Porto", "2019-01-01", "", "active"), ("Porto", "2023-05-01", "", "active")],
    ),
    "a denial after the end contradicts nothing": (
        {"2025-01-01": at("2010", "2012"), "2025-01-02": at(negated=True)},
        [("Norvik", "", "", "active"), ("Norvik", "2010-01-01", "2012-01-01", "ended")],
    ),
    "a start after a denial is a change": (
        {"2018-01-01": at(negated=True), "2025-01-02": at("2020")},
        [("Norvik", "", "2020-01-01", "superseded"), ("Norvik", "2020-01-01", "", "active")],
    ),
}


@pytest.mark.parametrize("story", STORIES)
async def test_every_order_of_arrival_gives_the_timeline(story):
    told, expected = STORIES[story]
    for order in permutations(told):
        mill = Mill()
        for said in order:
            await mill.say(told[said], said=said)
        assert mill.timeline == expected, order


async def test_a_superseded_claim_names_its_successor_and_reopens_without_it(mill):
    await mill.say(home("Graz"), said="2021-01-01")
    await mill.say(home("Linz"), said="2022-01-01", id="move")
    old, new = mill.claims
    assert (old["superseded_by"], old["ended_by"], old["change"]) == (new["id"], "2022-01-01T00:00:00Z", "updated")

    await mill.forget("move")
    [again] = mill.claims
    assert (again["id"], again["status"], again["superseded_by"]) == (old["id"], "active", None)


async def test_a_contradiction_marks_and_links_both_claims(mill):
    await mill.say(entity("Ines"), claim("Ines eats fish", "Ines|eats|fish"), source_confidence="A1")
    await mill.say(
        entity("Ines"),
        claim("Ines does not eat fish", "Ines|eats|fish", negated=True),
        source_confidence="C1",
        id="denial",
    )
    yes, no = mill.claims
    assert (yes["status"], yes["contradicts"], yes["nato"], yes["negated"]) == ("contested", [no["id"]], "A4", False)
    assert (no["status"], no["contradicts"], no["nato"], no["negated"]) == ("contested", [yes["id"]], "C5", True)

    await mill.forget("denial")
    assert [(one["status"], one["contradicts"], one["nato"]) for one in mill.claims] == [("active", [], "A3")]


@pytest.mark.parametrize(
    "ending",
    [
        claim("Ines eats fish", ended=True),
        claim("Ines no longer eats fish", "Ines|eats|fish", negated=True, ended=True),
    ],
)
async def test_no_longer_ends_a_claim_in_free_words(mill, ending):
    await mill.say(entity("Ines"), claim("Ines eats fish"))
    await mill.say(entity("Ines"), ending)
    assert [(one["raw_expression"], one["negated"], one["status"]) for one in mill.claims] == [
        ("Ines eats fish", False, "ended")
    ]


async def test_the_judge_can_take_another_date_for_a_correction(mill):
    mill.rules({("Graz", "Graz"): "replaces"})
    evidence = [{"start": 12, "end": 30, "quote": "I moved in October"}]
    await mill.say(home("Graz", "2024-09"))
    await mill.say(home("Graz", "2024-10", evidence=evidence), content="My mistake: I moved in October")
    assert mill.timeline == [("Graz", "2024-10-01", "", "active")]


async def test_a_symmetric_relation_is_one_claim_either_way_round(mill):
    await mill.say(relation("Dev", "MARRIED_TO", "Priya"))
    await mill.say(relation("Priya", "MARRIED_TO", "Dev"))
    await mill.say(relation("Dev", "REPORTS_TO", "Priya"))
    await mill.say(relation("Priya", "REPORTS_TO", "Dev"))
    assert [len(one["provenance"]) for one in mill.claims] == [2, 1, 1]
