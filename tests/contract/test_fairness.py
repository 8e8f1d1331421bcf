import asyncio

from factmill.agents.backends.builtin.extractor import BuiltinExtractor
from factmill.agents.extraction.agent import ExtractionAgent
from factmill.schemas import Findings
from factmill.streams.config.settings import Settings
from factmill.streams.runners.direct import DirectRunner
from tests.support.outputs import eventually, values
from tests.support.replies import extraction


async def test_a_turn_passes_another_groups_backfill_on_its_partition(runner, model, no_context, monkeypatch):
    """The model ends one call at a time, so the turn's place is counted and not timed."""
    runner.settings = runner.settings.model_copy(update={"partitions": 1, "concurrency": 4, "batch_size": 5})
    complete, endings, asked = model.complete, asyncio.Semaphore(0), []

    async def stepwise(prompt, **options):
        asked.append(extraction.texts(prompt))
        if asked[-1] != ["live"]:
            await endings.acquire()
        return await complete(prompt, **options)

    monkeypatch.setattr(model, "complete", stepwise)
    planned = watch_plans(monkeypatch)
    async with runner:
        for number in range(1100):
            await runner.send("fragments", {"id": number, "group_id": "big", "content": f"old {number}"})
        await eventually(lambda: len(asked) == 4)
        await runner.send("fragments", {"id": "live", "group_id": "small", "content": "live"})
        await eventually(lambda: "small" in planned)
        assert planned.count("big") < 100

        # One ending gives it a place among the batches under way, and the next gives it a call.
        for calls in (5, 6):
            await asyncio.sleep(0.3)
            endings.release()
            await eventually(lambda calls=calls: len(asked) >= calls)
        assert ["live"] in asked[:6]

        async def receipts():
            return [each.value["fragment_id"] async for each in runner.read("receipts")]

        async def has_its_receipt():
            return "live" in await receipts()

        await eventually(has_its_receipt)
        for _ in range(1100):
            endings.release()
        done = [each["fragment_id"] for each in await values(runner, "receipts")]

    assert done.index("live") <= 10
    assert [each for each in done if each != "live"] == [str(number) for number in range(1100)]
    assert len(model.extracted) == 1101
    assert len(asked) < 230


async def test_a_turn_passes_another_groups_document_on_the_local_models(monkeypatch):
    go_on, read = asyncio.Event(), []

    async def extract(_, passages):
        read.append(passages[0].group_id)
        if read[-1] == "big":
            await go_on.wait()
        return [Findings() for _ in passages]

    monkeypatch.setattr(BuiltinExtractor, "extract", extract)
    document = "\n\n".join(f"Paragraph {number} goes on. " * 40 for number in range(20))
    async with DirectRunner(Settings(model="builtin")) as runner:
        await runner.send("documents", {"group_id": "big", "content": document})
        await eventually(lambda: read)
        await runner.send("fragments", {"group_id": "small", "content": "I live in Graz."})
        await eventually(lambda: len(read) > 1)
        assert read == ["big", "small"]
        go_on.set()
        await runner.drain()
    assert read.count("big") > 2


def watch_plans(monkeypatch):
    plan, groups = ExtractionAgent.plan, []

    def watched(self, job, draft):
        groups.append(job.delivery.group_id)
        return plan(self, job, draft)

    monkeypatch.setattr(ExtractionAgent, "plan", watched)
    return groups
