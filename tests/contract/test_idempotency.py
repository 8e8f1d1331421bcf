from tests.support.outputs import current, values

ORBEL = {"id": "a", "content": "Ines works at Orbel."}
HALDEN = {"id": "a", "content": "Ines works at Halden."}


def revisions(extractions):
    return [(each["fragment_id"], each["revision"], each["content"]) for each in extractions]


async def test_a_duplicate_costs_no_call_and_gets_the_same_receipt(runner, model):
    async with runner:
        await runner.send("fragments", ORBEL)
        await runner.send("fragments", ORBEL)
        await runner.drain()
    async with runner:
        await runner.send("fragments", {"text": ORBEL["content"], "id": "a"})
        receipts = await values(runner, "receipts")
        assert len(await values(runner, "extractions")) == 1

    assert len(model.prompts) == 1
    assert receipts == [receipts[0]] * 3


async def test_identity_without_an_id_is_the_payload_or_else_the_origin(runner):
    dated = {"content": "yes", "timestamp": "2025-01-01T10:00:00Z"}
    async with runner:
        for fragment in (dated, dated, {"content": "no"}, {"content": "no"}):
            await runner.send("fragments", fragment)
        extractions = await values(runner, "extractions")

    assert [each["content"] for each in extractions] == ["yes", "no", "no"]
    assert len({each["fragment_id"] for each in extractions}) == 3


async def test_an_id_belongs_to_its_group_and_conversation(runner):
    async with runner:
        for scope in ({}, {"conversation_id": "c"}, {"group_id": "h"}):
            await runner.send("fragments", ORBEL | scope)
        extractions = await values(runner, "extractions")

    assert [each["revision"] for each in extractions] == [1, 1, 1]
    assert len({each["id"] for each in extractions}) == 3


async def test_an_idempotency_key_conflicts_and_its_retry_undoes_no_edit(runner):
    async with runner:
        await runner.send("fragments", ORBEL | {"idempotency_key": "k1"})
        await runner.send("fragments", HALDEN | {"idempotency_key": "k1"})
        await runner.send("fragments", HALDEN | {"idempotency_key": "k2"})
        await runner.send("fragments", ORBEL | {"idempotency_key": "k1"})
        [letter] = await values(runner, "dead-letters")
        extractions = await values(runner, "extractions")
        receipts = await values(runner, "receipts")

    assert letter["error"]["error_code"] == "CONFLICT"
    assert revisions(extractions) == [("a", 1, ORBEL["content"]), ("a", 2, HALDEN["content"])]
    assert [receipt["status"] for receipt in receipts] == ["OK", "OK", "SKIPPED"]


async def test_an_edit_replaces_the_old_revision_only_once_it_succeeds(runner, model):
    model.broken.add("Halden")
    async with runner:
        await runner.send("fragments", ORBEL)
        await runner.send("fragments", HALDEN)
        assert [claim["object"] for claim in (await current(runner, "claims")).values()] == ["Orbel"]
        assert [letter["status"] for letter in (await current(runner, "dead-letters")).values()] == ["open"]

        model.broken.clear()
        await runner.send("fragments", HALDEN)
        assert [claim["object"] for claim in (await current(runner, "claims")).values()] == ["Halden"]
        assert [letter["status"] for letter in (await current(runner, "dead-letters")).values()] == ["resolved"]
        assert [each["revision"] for each in await values(runner, "extractions")] == [1, 2]


async def test_a_facts_request_id_only_correlates_its_answer(runner, model):
    asked = {
        "group_id": "g",
        "current_episode": "I joined in 2019.",
        "edge_fact": "I joined.",
        "reference_timestamp": "2021-06-10T00:00:00Z",
    }
    async with runner:
        for request in ({"request_id": "one"}, {"request_id": "two"}, {}, {}):
            await runner.send("facts", request | {"input": asked})
        answers = await values(runner, "fact-dates")

    assert len(model.prompts) == 1
    assert [answer["request_id"] for answer in answers[:2]] == ["one", "two"]
    assert answers[2] == answers[3]
    assert {answer["output"]["valid_at"] for answer in answers} == {"2019-01-01T00:00:00Z"}
