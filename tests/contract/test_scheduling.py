from factmill.agents.extraction.agent import ExtractionAgent
from factmill.agents.llm.errors import Refused
from tests.support.outputs import eventually, values
from tests.support.replies import extraction


async def extracted_ids(runner):
    return [published.value["fragment_id"] async for published in runner.read("extractions")]


async def test_a_hung_call_delays_its_own_group_alone_and_order_holds(runner, model):
    gate = model.hold("Slow")
    async with runner:
        for number in range(12):
            text = f"{'Slow' if number == 0 else 'Ines'} works at Orbel{number}."
            await runner.send("fragments", {"id": f"a{number}", "group_id": "a", "content": text})
        for group in "bcde":
            await runner.send("fragments", {"id": group, "group_id": group, "content": "Omar lives in Graz."})

        async def others_are_done():
            return len(await extracted_ids(runner)) == 4 and len(model.extracted) == 16

        await eventually(others_are_done)
        assert sorted(await extracted_ids(runner)) == list("bcde")
        gate.set()
        await runner.drain()
        assert [each for each in await extracted_ids(runner) if each[0] == "a"] == [f"a{n}" for n in range(12)]


async def test_batches_fill_and_never_mix_groups(runner, model, monkeypatch):
    planned, plan = [], ExtractionAgent.plan
    monkeypatch.setattr(ExtractionAgent, "plan", lambda *given: planned.append(given) or plan(*given))
    runner.settings = runner.settings.model_copy(update={"concurrency": 1})
    gate = model.hold("first")
    async with runner:
        await runner.send("fragments", {"group_id": "z", "content": "first"})
        await eventually(lambda: model.prompts)
        for number in range(30):
            await runner.send("fragments", {"group_id": "abc"[number % 3], "content": f"{'abc'[number % 3]} {number}"})

        await eventually(lambda: len(planned) == 31)
        gate.set()
        await runner.drain()

    batches = [extraction.texts(prompt) for prompt in model.prompts[1:]]
    assert all(len({text[0] for text in batch}) == 1 for batch in batches)
    assert [len(batch) for batch in batches] == [5] * 6


async def test_a_turn_is_read_with_the_turns_before_it_in_its_conversation(runner, model):
    runner.settings = runner.settings.model_copy(update={"batch_size": 1})
    async with runner:
        for text in ("zebra-one", "zebra-two", "a", "b", "zebra-three"):
            await runner.send("fragments", {"conversation_id": "c", "content": text})
        await runner.send("fragments", {"conversation_id": "other", "content": "zebra-elsewhere"})
        await runner.send("fragments", {"conversation_id": "c", "content": "zebra-last"})
        await runner.drain()

    [prompt] = [prompt for prompt in model.prompts if extraction.texts(prompt) == ["zebra-last"]]
    assert 0 < prompt.index("zebra-two") < prompt.index("zebra-three")
    assert "zebra-one" not in prompt
    assert "zebra-elsewhere" not in prompt


async def test_a_failing_fragment_costs_its_batch_mates_nothing_across_a_restart(runner, model):
    model.broken.add("Poison")
    runner.settings = runner.settings.model_copy(update={"shutdown_grace": 0.1})
    async with runner:
        await runner.send("fragments", {"id": "1", "content": "Ines works at Orbel."})
        await runner.drain()
        gate = model.hold("Poison")
        await runner.send("fragments", {"id": "2", "content": "Poison works at Orbel."})
        await runner.send("fragments", {"id": "3", "content": "Omar works at Orbel."})
        await eventually(lambda: "Poison works at Orbel." in model.extracted)
        # Only a broker can carry unfinished work over a restart.
        if not hasattr(runner, "cluster"):
            gate.set()
            await runner.drain()
    gate.set()
    async with runner:
        assert [each["fragment_id"] for each in await values(runner, "extractions")] == ["1", "3"]
        assert [letter["record_id"] for letter in await values(runner, "dead-letters")] == ["2"]


async def test_a_bug_that_one_record_sets_off_makes_one_dead_letter(runner, monkeypatch):
    work = ExtractionAgent.work

    async def buggy(self, tasks):
        if any("secret" in task.turn.text for task in tasks):
            raise KeyError("secret")
        return await work(self, tasks)

    monkeypatch.setattr(ExtractionAgent, "work", buggy)
    async with runner:
        for text in ("fine", "secret", "also fine"):
            await runner.send("fragments", {"content": text})
        [letter] = await values(runner, "dead-letters")
        assert [each["content"] for each in await values(runner, "extractions")] == ["fine", "also fine"]

    assert letter["error"]["error_code"] == "INTERNAL"
    assert "KeyError" in letter["error"]["message"]
    assert "secret" not in letter["error"]["message"]


async def test_a_refused_turn_does_not_fail_the_turns_that_follow_it(runner, model, monkeypatch):
    complete = model.complete

    async def squeamish(prompt, **options):
        if "Forbidden" in prompt:
            raise Refused("the content filter refused it")
        return await complete(prompt, **options)

    monkeypatch.setattr(model, "complete", squeamish)
    async with runner:
        for text in ("Forbidden", "one", "two"):
            await runner.send("fragments", {"id": text, "content": text})
        await runner.drain()
        await runner.send("fragments", {"id": "three", "content": "three"})

        assert [letter["record_id"] for letter in await values(runner, "dead-letters")] == ["Forbidden"]
        assert await extracted_ids(runner) == ["one", "two", "three"]


async def test_duplicates_behind_a_slow_call_leave_room_for_other_groups(runner, model):
    runner.settings = runner.settings.model_copy(update={"partitions": 1})
    gate = model.hold("Slow")
    async with runner:
        for _ in range(1300):
            await runner.send("fragments", {"id": "a", "group_id": "a", "content": "Slow"})
        await runner.send("fragments", {"id": "b", "group_id": "b", "content": "quick"})

        assert await eventually(lambda: extracted_ids(runner)) == ["b"]
        gate.set()
