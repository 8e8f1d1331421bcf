from factmill.schemas import Retraction, Topic
from factmill.schemas.internal import Outcome
from tests.agents.claims.mill import claim, entity, lives, works

INES = entity("Ines")


async def test_what_has_no_support_left_is_tombstoned(mill):
    await mill.say(works("Ines", "Orbel"), claim("Ines keeps bees"), id="a")
    await mill.say(INES, claim("Ines raises bees"), id="b")
    await mill.forget("a", "b")
    assert (mill.claims, mill.entities, mill.tables) == ([], {}, {"fragment"})
    assert [(one["status"], one["retracted"]) for one in mill.receipts[2:]] == [("RETRACTED", 2)]


async def test_a_quiet_retraction_earns_no_receipt(mill):
    await mill.say(INES, id="a")
    await mill.forget("a", quiet=True)
    assert [one["status"] for one in mill.receipts] == ["OK"]


async def test_forgotten_words_leave_the_claims_and_entities_that_survive(mill):
    await mill.say(
        entity("Ines Zebrafish", "Person", "Zebrafishy"),
        works("Ines Zebrafish", "Orbel", quote="zebrafish aside, she works at Orbel"),
        claim("Ines Zebrafish keeps bees", "Ines Zebrafish|keeps|bees", raw_expression="Bees, zebrafish aside"),
        id="secret",
        speaker="Zebrafish",
    )
    await mill.say(works("Ines", "Orbel", quote="Ines works at Orbel"), claim("Ines keeps bees", "Ines|keeps|bees"))
    ids = {one["id"] for one in mill.claims}
    await mill.forget("secret")

    assert not mill.holds("zebrafish")
    assert {one["id"] for one in mill.claims} == ids
    assert sorted((one["subject"], one["raw_expression"]) for one in mill.claims) == [
        ("Ines", "Ines keeps bees"),
        ("Ines", "Ines works at Orbel."),
    ]
    mill.model.prompts.clear()
    await mill.say(INES, claim("Ines raises bees"))
    assert ("Ines keeps bees", "Ines raises bees") in mill.judged
    assert "zebrafish" not in "".join(mill.model.prompts).lower()


async def test_a_failed_outcome_is_a_letter_that_a_duplicate_resolves(mill):
    mill.limit = 100
    await mill.say(works("Ines", "Orbel"), id="a")
    assert (mill.claims, mill.entities, mill.receipts) == ([], {}, [])

    mill.limit = 100_000
    receipt = await mill.repeat("a")
    [letter] = mill.current(Topic.DEAD_LETTERS).values()
    assert (letter["status"], letter["original"], len(receipt["claims_created"])) == ("resolved", None, 1)


async def test_a_redrive_undoes_neither_a_revision_nor_a_retraction(mill):
    mill.limit = 100
    await mill.say(works("Ines", "Zebrafish"), id="a")
    await mill.say(works("Bo", "Zebrafish"), id="b", speaker="Bo")
    old = dict(mill.sent)
    mill.limit = 100_000
    await mill.say(works("Ines", "Orbel"), id="a")
    await mill.forget("b", retraction=Retraction(speaker_id="Bo"))

    for extraction in old.values():
        await mill.apply(extraction, replay="r", redrive="same")
    assert [one["object"] for one in mill.claims] == ["Orbel"]
    assert [one["status"] for one in mill.current(Topic.DEAD_LETTERS).values()] == ["resolved"]
    assert not mill.holds("zebrafish")


async def test_an_unreadable_outcome_is_a_dead_letter(mill):
    await mill.deliver(b'{"kind": "extraction"}', mill.origin())
    [letter] = mill.current(Topic.DEAD_LETTERS).values()
    assert (letter["agent"], letter["error"]["error_code"]) == ("claims", "INVALID_ARGUMENT")


async def test_large_work_is_split_into_steps_that_survive_restarts(mill):
    jobs = [works("Oskar", f"Firm{number}") for number in range(700)]
    first = mill.extraction(*jobs, lives("Oskar", "Graz"))
    for extraction in (first, mill.extraction(entity("Oskar Ilves"), id="full")):
        await mill.deliver(Outcome(kind="extraction", extraction=extraction), mill.origin(), between_steps=mill.restart)

    assert [len(one["claims_created"]) for one in mill.receipts] == [701, 0]
    assert {one["claim_id"] for one in mill.receipts[0]["claims_created"]} == {one["id"] for one in mill.claims}
    assert {one["subject"] for one in mill.claims} == {"Oskar Ilves"}

    await mill.forget(first.fragment_id, "full")
    assert mill.tables == {"fragment"}
    assert max(mill.steps) < 5000


async def test_a_retraction_gets_no_receipt_until_its_fragments_are_gone(mill):
    await mill.say(works("Ines", "Orbel", quote="zebrafish"), id="a")
    await mill.say(works("Ines", "Orbel"))
    mill.limit = 100
    await mill.forget("a")
    assert [one["status"] for one in mill.receipts] == ["OK", "OK"]

    mill.limit = 100_000
    await mill.forget(retraction=Retraction(id="a"))
    assert (mill.receipts[-1]["status"], mill.holds("zebrafish")) == ("RETRACTED", False)
