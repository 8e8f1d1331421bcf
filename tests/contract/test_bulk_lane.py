from factmill.agents.core.records import BULK_HEADER
from tests.support.outputs import eventually, values


def note(identifier, group, text):
    return {"id": identifier, "group_id": group, "content": text}


async def test_live_records_pass_a_bulk_load_that_would_fill_every_call_and_the_partition(runner, model, no_context):
    runner.settings = runner.settings.model_copy(update={"partitions": 1, "concurrency": 16})
    gate = model.hold("bulk")
    async with runner:
        for number in range(700):
            await runner.send("fragments", note(number, f"g{number % 20}", "bulk"), headers=[BULK_HEADER])
        await eventually(lambda: model.prompts)
        await runner.send("fragments", note("live", "other", "live"))

        async def published():
            return [each.value["fragment_id"] async for each in runner.read("extractions")]

        assert await eventually(published) == ["live"]

        # The retraction is live too, and its group's bulk records must not outlive it.
        await runner.send("fragments", {"op": "retract", "group_id": "g0", "all": True}, headers=[BULK_HEADER])

        async def is_retracted():
            return any([each.value["status"] == "RETRACTED" async for each in runner.read("receipts")])

        await eventually(is_retracted)
        gate.set()
        done = [each["fragment_id"] for each in await values(runner, "extractions")][1:]

    assert sorted(map(int, done)) == [number for number in range(700) if number % 20]
    assert [each for each in map(int, done) if each % 20 == 1] == list(range(1, 700, 20))
