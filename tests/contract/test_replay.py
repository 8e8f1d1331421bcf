from tests.support.outputs import current, redrive, replay, values

ORBEL = {"id": "a", "content": "Ines works at Orbel."}


def use_model(runner, name):
    runner.settings = runner.settings.model_copy(update={"model": f"openai:{name}"})
    return runner


async def test_a_replay_republishes_for_free_and_undoes_no_edit(runner, model):
    async with runner:
        await runner.send("fragments", ORBEL)
        await runner.send("fragments", ORBEL | {"content": "Ines works at Halden."})
        for _ in range(2):
            await runner.send("fragments", {"id": "b", "content": "Omar lives in Graz."})
        first, claims = await values(runner, "extractions"), await current(runner, "claims")
        calls = len(model.prompts)

        await replay(runner, "fragments")

        assert (await values(runner, "extractions"))[3:] == first[1:]
        assert await current(runner, "claims") == claims
    assert len(model.prompts) == calls


async def test_going_back_to_the_last_model_is_free(runner, model):
    async with use_model(runner, "a"):
        await runner.send("fragments", ORBEL)
        await runner.drain()
    async with use_model(runner, "b"):
        await replay(runner, "fragments")
        [claim] = (await current(runner, "claims")).values()
        assert "openai:b" in claim["provenance"][0]["context"]
    async with use_model(runner, "a"):
        await replay(runner, "fragments")
        extractions = await values(runner, "extractions")

    assert [(each["revision"], each["provenance"]["model"][-1]) for each in extractions] == [
        (1, "a"),
        (2, "b"),
        (3, "a"),
    ]
    assert len(model.extracted) == 2


async def test_a_fresh_replay_pays_once_and_a_failed_one_keeps_the_old_revision(runner, model):
    async with runner:
        await runner.send("fragments", ORBEL)
        await runner.send("fragments", ORBEL)
        await runner.drain()
        await replay(runner, "fragments", fresh=True)
        assert len(model.extracted) == 2

        model.broken.add("Orbel")
        await replay(runner, "fragments", fresh=True)
        assert [each["revision"] for each in await values(runner, "extractions")] == [1, 2]
        assert [claim["object"] for claim in (await current(runner, "claims")).values()] == ["Orbel"]

        model.broken.clear()
        await redrive(runner, (await values(runner, "dead-letters"))[0])
        assert [each["revision"] for each in await values(runner, "extractions")] == [1, 2, 3]


async def test_redriving_twice_does_the_work_once(runner, model):
    model.broken.add("Orbel")
    async with runner:
        await runner.send("fragments", ORBEL)
        [letter] = await values(runner, "dead-letters")
        await redrive(runner, letter)
        [again] = (await current(runner, "dead-letters")).values()
        assert (again["id"], again["status"], again["attempts"]) == (letter["id"], "open", 2 * letter["attempts"])

        model.broken.clear()
        model.prompts.clear()
        await redrive(runner, letter)
        await redrive(runner, letter)
        [extraction] = await values(runner, "extractions")
        [resolved] = (await current(runner, "dead-letters")).values()

    assert extraction["origin"] == letter["source"]
    assert (resolved["status"], resolved["original"]) == ("resolved", None)
    assert len(model.prompts) == 1


async def test_a_corrected_payload_survives_a_replay_even_in_another_group(runner):
    async with runner:
        await runner.send("fragments", b'{"group_id": "g", "content": "Ines works at')
        [letter] = await values(runner, "dead-letters")
        for _ in range(2):
            await redrive(runner, letter, {"group_id": "g", "content": "Ines works at Orbel."})
        await replay(runner, "fragments")

        assert [each["status"] for each in (await current(runner, "dead-letters")).values()] == ["resolved"]
        assert {(each["group_id"], each["revision"]) for each in await values(runner, "extractions")} == {("g", 1)}


async def test_a_correction_that_failed_at_first_still_outlasts_a_replay(runner, model):
    model.broken |= {"Orbel", "Halden"}
    async with runner:
        await runner.send("fragments", ORBEL)
        [letter] = await values(runner, "dead-letters")
        await redrive(runner, letter, ORBEL | {"content": "Ines works at Halden."})
        model.broken.clear()
        await redrive(runner, (await current(runner, "dead-letters"))[letter["id"]])
        await replay(runner, "fragments")

        assert [each["content"] for each in await values(runner, "extractions")] == ["Ines works at Halden."]


async def test_a_producers_retry_does_not_outrank_an_edit_that_waits_to_be_redriven(runner, model):
    model.broken.add("Halden")
    async with runner:
        for key, place in (("k1", "Orbel"), ("k2", "Halden"), ("k1", "Orbel")):
            await runner.send("fragments", {"id": "a", "idempotency_key": key, "content": f"Ines works at {place}."})
        [letter] = await values(runner, "dead-letters")
        model.broken.clear()
        await redrive(runner, letter)

        assert [claim["object"] for claim in (await current(runner, "claims")).values()] == ["Halden"]
