"""Things change: a later statement ends or supersedes an earlier one, in whatever order they arrive."""

from itertools import permutations

import pytest

from factmill.schemas import Topic
from tests.agents.claims.mill import Mill, claim, entity, lives, relation, said_of, works
from tests.support.replies import judge


def nadia(rest, *dates, **fields):
    return said_of(f"Nadia|{rest}", *dates, **fields)


def event(rest, *dates, **fields):
    return nadia(rest, *dates, claim_type="Event", **fields)


def value(attribute, given, subject="Nadia", **fields):
    content = fields.pop("content", f"{subject}'s {attribute} is {given}.")
    return claim(content, f"{subject}|{attribute}|{given}", attribute=attribute, **fields)


# What the judge says, by a word of the earlier sentence and a word of the later.
VERDICTS = {
    ("Vespa", "sold"): "ends",
    ("red car", "sold"): "ends",
    ("400 mg", "off the"): "contradicts",
    ("Tuesday", "Thursday"): "replaces",
    ("Thursday", "Tuesday"): "replaces",
    ("MySQL 5.7", "MySQL 8"): "replaces",
    ("welder", "Orbel"): "ends",
    ("hates", "loves"): "replaces",
    ("loves", "hates"): "replaces",
    ("Portugal", "Porto"): "narrows",
    ("Portugal", "Faro"): "narrows",
    ("Linz", "Graz"): "contradicts",
}

# Each case is its turns, and then what holds after them.
CHANGES = [
    ([nadia("owns|a red Vespa"), event("sold|the scooter")], ["sold the scooter"]),
    ([relation("Nadia", "OWNS", "Vespa"), event("sold|the scooter")], ["sold the scooter"]),
    (
        [nadia("has|a red car"), nadia("has|a blue car"), event("sold|one car")],
        ["has a blue car", "sold one car"],
    ),
    ([nadia("has|a red car"), event("sold|it"), nadia("has|a red car")], ["has a red car", "sold it"]),
    ([nadia("takes|400 mg of ibuprofen"), nadia("is|off the ibuprofen")], ["is off the ibuprofen"]),
    ([value("day", "Tuesday", "team standup"), value("weekday", "Thursday", "standup")], ["weekday Thursday"]),
    (
        [value("day", "Tuesday", "standup"), said_of("the sync|is on|Thursday"), value("day", "Tuesday", "standup")],
        ["day Tuesday"],
    ),
    ([said_of("Die Datenbank|läuft auf|MySQL 5.7"), nadia("upgraded to|MySQL 8")], ["upgraded to MySQL 8"]),
    ([nadia("is|a welder"), works("Nadia", "Orbel", ended=True)], []),
    ([nadia("loves|jazz"), nadia("hates|jazz"), nadia("loves|jazz")], ["loves jazz"]),
    ([lives("Nadia", "Portugal"), lives("Nadia", "Porto"), lives("Nadia", "Oslo")], ["LIVES_IN Oslo"]),
    (
        [lives("Nadia", "Portugal"), lives("Nadia", "Porto"), lives("Nadia", "Faro")],
        ["LIVES_IN Faro", "LIVES_IN Portugal"],
    ),
    ([lives("Nadia", "Linz"), lives("Nadia", "Graz")], ["LIVES_IN Graz"]),
    # These need no verdict, since their fields say it all.
    ([nadia("is|a vegetarian"), nadia("is|a vegetarian", ended=True)], []),
    ([nadia("eats|fish", negated=True), nadia("eats|fish")], ["eats fish"]),
    ([works("Nadia", "Orbel", negated=True), works("Nadia", "Orbel", "2019")], ["WORKS_AT Orbel"]),
    ([works("Nadia", "Orbel", "2019"), works("Nadia", "Orbel", negated=True)], []),
    (
        [relation("Nadia", "REPORTS_TO", "Tom", "2025-01"), relation("Nadia", "REPORTS_TO", "Fay", "2025-02")],
        ["REPORTS_TO Fay"],
    ),
    ([value("favourite colour", "green"), value("Favourite_Colour", "red")], ["Favourite_Colour red"]),
    ([value("blood group", "B+"), value("blood group", "B-")], ["blood group B-"]),
    ([value("rent", "$900"), value("rent", "€900")], ["rent €900"]),
    ([value("desk", "4A"), value("desk", "7C"), value("desk", "4A")], ["desk 4A"]),
    ([value("desk", "4A"), value("desk", "4A", ended=True)], []),
]

# The last turn leaves all others as they were, whatever the judge would say.
UNCHANGED = [
    [nadia("plays|tennis"), nadia("plays|the violin")],
    [value("favorite color", "red", "Nadia's sister"), value("favorite color", "green")],
    [value("work phone", "555-0101"), value("home phone", "555-0199")],
    [value("age", "29"), value("age", "30", hedged=True)],
    [nadia("has|a red car"), event("sold|it", hedged=True)],
    [nadia("has|a red car"), event("sold|it", modality="imagined")],
    [nadia("has|a red car"), event("will have sold|it", modality="planned")],
    # No code reads these words.
    [nadia("has|a piano"), event("got rid of|her piano")],
    [nadia("drinks|tea"), event("stopped drinking|tea")],
]


def judged_mill():
    return Mill(least_similarity=0).rules(VERDICTS)


async def _say_all(turns, order):
    mill = judged_mill()
    for at in order:
        quoted = turns[at] | {"evidence": [{"start": 0, "end": 1, "quote": "…"}]}
        await mill.say(entity("Nadia"), quoted, id=str(at), said=f"2025-{at + 1:02}-10", speaker="Nadia")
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
    mill = Mill()
    for at, (speaker, verb) in enumerate(zip(speakers, ("loves", "hates"), strict=True)):
        await mill.say(entity("Nadia"), nadia(f"{verb}|jazz"), speaker=speaker, source_id=f"message-{at}")
    assert [one["status"] for one in mill.claims] == statuses


async def test_a_claim_stays_contested_until_its_last_supporter_takes_it_back(mill):
    seen = []
    for speaker, negated in [("Al", False), ("Bo", False), ("Al", True), ("Bo", True)]:
        await mill.say(works("Nadia", "Orbel", negated=negated), speaker=speaker)
        seen.append(mill.claims[0]["status"])
    assert seen == ["active", "active", "contested", "superseded"]


async def test_an_unnamed_speaker_can_change_their_mind(mill):
    mill.rules({("love", "hate"): "contradicts"})
    await mill.say(said_of("I|love|jazz"))
    await mill.say(said_of("I|hate|jazz"))
    assert mill.holding == ["hate jazz"]


@pytest.mark.parametrize(
    ("turns", "holding"),
    [
        ([nadia("loves|jazz"), nadia("hates|jazz")], []),
        ([lives("Nadia", "Graz"), lives("Nadia", "Linz")], []),
        ([works("Nadia", "Orbel"), works("Nadia", "Orbel", ended=True)], []),
    ],
)
async def test_statements_with_one_timestamp_give_one_memory_in_any_order(turns, holding):
    for order in permutations(turns):
        mill = Mill()
        for item in order:
            await mill.say(entity("Nadia"), item, said="2025-01-10", speaker="Nadia")
        assert mill.holding == holding


async def test_the_judge_sees_each_statement_with_its_quote_and_date(mill):
    await mill.say(nadia("takes|400 mg of ibuprofen"), said="2025-01-10", speaker="Nadia")
    quote = "I'm off the ibuprofen"
    off = nadia("is|off the ibuprofen", evidence=[{"start": 0, "end": len(quote), "quote": quote}])
    await mill.say(off, said="2025-02-10", speaker="Nadia", content=quote)
    [(earlier, later)] = judge.compared(mill.model.prompts[0])
    assert (earlier["said"], later["said"], later["from"]) == ("2025-01-10", "2025-02-10", ["Nadia", quote])


async def test_a_replay_and_forgetting_ask_the_judge_nothing():
    mill = await _say_all([nadia("owns|a red Vespa"), event("sold|the scooter")], range(2))
    for id in "01":
        await mill.apply(mill.sent[id], replay="r")
    assert mill.holding == ["sold the scooter"]
    await mill.forget("1")
    assert (mill.holding, len(mill.model.prompts)) == (["owns a red Vespa"], 1)


@pytest.mark.parametrize(
    "pair", [("Ann has two cats", "Ann hat zwei Katzen"), ("Ann lives in Porto", "Ann mora no Porto")]
)
async def test_what_the_judge_calls_the_same_is_one_claim(mill, pair):
    mill.rules({pair: "same"})
    for text in pair:
        await mill.say(entity("Ann"), claim(text))
    assert [len(one["provenance"]) for one in mill.claims] == [2]


async def test_one_instruction_replaces_another():
    mill = Mill().rules({("short", "detailed"): "replaces"})
    for wish in ("short answers", "answers in Dutch", "detailed answers"):
        await mill.say(nadia(f"wants|{wish}", claim_type="Instruction"), speaker="Nadia")
    assert [(one["claim_type"], one["status"], one["verdict"]) for one in mill.claims] == [
        ("Instruction", "superseded", "replaces"),
        *[("Instruction", "active", None)] * 2,
    ]


async def test_what_an_assistant_says_back_is_no_new_evidence():
    mill = await _say_all([nadia("owns|a red Vespa"), event("sold|the scooter")], range(2))
    before = mill.claims
    await mill.say(entity("Nadia"), nadia("owns|a red Vespa"), speaker="assistant", role="assistant")
    assert (mill.claims[:2], mill.holding) == (before, ["sold the scooter"])


async def test_a_denial_never_reads_as_what_it_denies(mill):
    quote = "Ich trinke keinen Kaffee"
    evidence = [{"start": 0, "end": len(quote), "quote": quote}]
    await mill.say(claim("Nadia trinkt Kaffee", "Nadia||Kaffee", negated=True, evidence=evidence), content=quote)
    assert mill.claims[0]["raw_expression"] == 'Nadia trinkt Kaffee? No: "Ich trinke keinen Kaffee"'


async def test_a_request_to_forget_is_its_speakers_rejection_until_it_is_forgotten_itself():
    mill = Mill().rules({("smokes", "smokes"): "cancels"})
    await mill.say(nadia("smokes|cigars"), nadia("keeps|bees"), speaker="Nadia")
    request = {"content": "Nadia smokes", "evidence": [{"start": 0, "end": 6, "quote": "Forget"}]}

    refused = await mill.say(forget_requests=[request], speaker="Bo")
    assert (len(refused["failures"]), mill.holding) == (1, ["keeps bees", "smokes cigars"])
    receipt = await mill.say(forget_requests=[request], speaker="Nadia", id="request")
    assert [one["raw_expression"] for one in receipt["claims_rejected"]] == ["Nadia smokes cigars."]
    assert mill.holding == ["keeps bees"]
    await mill.forget("request")
    assert mill.holding == ["keeps bees", "smokes cigars"]


async def test_rejecting_a_change_brings_back_what_it_ended():
    mill = await _say_all([nadia("owns|a red Vespa"), event("sold|the scooter")], range(2))
    mill.rules({("sold", "sold"): "cancels"})
    await mill.say(forget_requests=[{"content": "Nadia sold her scooter", "evidence": []}], speaker="Nadia")
    assert mill.holding == ["owns a red Vespa"]
