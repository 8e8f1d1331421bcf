from factmill.agents.ledger import agent as ledger
from tests.contract.turns import extracted, retract, turn
from tests.support.outputs import current, redrive, replay, values


async def test_a_retraction_withdraws_what_it_names_and_no_more(runner):
    async with runner:
        await runner.send("fragments", turn("1", "one", conversation_id="x", speaker="Ines"))
        await runner.send("fragments", turn("1", "two", conversation_id="y", speaker="Ines"))
        await runner.send("fragments", turn("2", "three", conversation_id="y", speaker="Omar", speaker_id=7))
        await runner.send("fragments", turn("3", "four", conversation_id="z"))
        await runner.send("fragments", turn("4", "five"))
        await runner.send("fragments", turn("4", "elsewhere", group_id="h", conversation_id="h"))
        steps = [
            (retract(id="1", conversation_id="x"), "one"),
            (retract(speaker_id="7"), "three"),
            (retract(id="1"), "two"),
            (retract(conversation_id="z"), "four"),
            (retract(all=True), "five"),
        ]
        left = await extracted(runner)
        for retraction, gone in steps:
            await runner.send("fragments", retraction)
            left.remove(gone)
            assert await extracted(runner) == left
        receipts = [each for each in await values(runner, "receipts") if each["status"] == "RETRACTED"]

    assert [receipt["retracted"] for receipt in receipts] == [1] * 5


async def test_what_was_retracted_stays_away_but_may_be_sent_anew(runner, model):
    model.broken.add("Poison")
    async with runner:
        await runner.send("fragments", turn("1", "Zanzibar works at Orbel.", speaker="Ines"))
        await runner.send("fragments", turn("2", "Poison", speaker="Ines"))
        [letter] = await values(runner, "dead-letters")
        await runner.send("fragments", retract(speaker_id="Ines"))
        await runner.send("fragments", turn("3", "later", speaker="Omar"))
        await runner.drain()
        assert "Zanzibar" not in model.prompts[-1]

        model.broken.clear()
        await replay(runner, "fragments", fresh=True)
        await redrive(runner, letter)
        assert await extracted(runner) == ["later"]
        assert await current(runner, "dead-letters") == await current(runner, "claims") == {}

        await runner.send("fragments", turn("1", "Zanzibar works at Orbel.", speaker="Ines"))
        extractions = [each for each in await values(runner, "extractions") if each["fragment_id"] == "1"]

    assert [(each["revision"], each["status"]) for each in extractions] == [(1, "OK"), (2, "RETRACTED"), (3, "OK")]
    assert extractions[1]["entities"] == extractions[1]["relations"] == []


async def test_a_large_retraction_takes_several_steps_and_sends_one_receipt(runner, monkeypatch):
    monkeypatch.setattr(ledger, "_PAGE", 3)
    async with runner:
        for number in range(10):
            await runner.send("fragments", turn(number, f"note {number}"))
            await runner.send("fragments", {"group_id": "g", "id": f"bad {number}"})
        await runner.drain()
        await runner.send("fragments", retract(all=True))

        assert await extracted(runner) == []
        assert await current(runner, "dead-letters") == {}
        assert [each["retracted"] for each in await values(runner, "receipts") if each["status"] != "OK"] == [10]


async def test_a_retraction_that_names_nothing_or_misspells_a_field_erases_nothing(runner):
    async with runner:
        await runner.send("fragments", turn("1", "one", conversation_id="x"))
        await runner.send("fragments", retract())
        await runner.send("fragments", retract(id="1", converstion_id="y"))

        assert await extracted(runner) == ["one"]
        assert len(await current(runner, "dead-letters")) == 2


async def test_a_request_goes_by_any_of_its_ids_and_a_document_by_its_author(runner):
    asked = {"group_id": "g", "current_episode": "In 2019.", "edge_fact": "I joined.", "reference_timestamp": 1.7e9}
    async with runner:
        for name in ("r1", "r2"):
            await runner.send("facts", {"request_id": name, "input": asked})
        await runner.drain()
        await runner.send("facts", retract(id="r2"))
        await runner.send("documents", {"group_id": "g", "content": "---\nauthor: Ines\n---\n# Notes\n\nI keep bees."})
        assert await current(runner, "document-ir")
        assert [each["retracted"] for each in await values(runner, "receipts") if each["status"] != "OK"] == [1]

        await runner.send("fragments", retract(speaker_id="Ines"))
        assert await current(runner, "document-ir") == {}
