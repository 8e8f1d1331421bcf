"""A worker with further processes keeps the same books as one without, whatever befalls them."""

import asyncio
from collections import Counter
from functools import partial

import psutil
import pytest

from factmill.schemas import SetupError, Topic
from factmill.streams.processes import pool, remote
from factmill.streams.processes.remote import RemoteOwner
from factmill.streams.runners import kafka
from factmill.streams.runners.direct import DirectRunner
from factmill.streams.runners.worker import Worker
from tests.support.outputs import current, eventually, values
from tests.support.replies import judge

pytestmark = pytest.mark.kafka

GROUPS = [f"g{number}" for number in range(6)]
SAID = ["Ines keeps bees.", "Ines lives in Graz.", "Ines keeps goats.", "Ines lives in Linz.", "Omar works at Orbel."]


@pytest.fixture
def pipeline(kafka_settings, model, monkeypatch):
    monkeypatch.setattr(kafka, "Worker", partial(Worker, cores=3))
    monkeypatch.setattr(pool, "_SHORT_SECONDS", 0)
    monkeypatch.setattr(pool, "_AFTER_A_DEATH_SECONDS", 3600)
    return kafka.KafkaRunner(kafka_settings.model_copy(update={"model": "openai:fake"}), model)


@pytest.fixture
def short_of_cpu(monkeypatch):
    monkeypatch.setattr(pool.ClaimsProcesses, "_is_short_of_cpu", lambda _: True)


def other_processes(pipeline):
    """The id of each that has a partition open."""
    owners = supervisor.owners.values() if (supervisor := pipeline.worker.monitor.supervisor) else ()
    return {owner.process.pid for owner in owners if isinstance(owner, RemoteOwner) and owner.is_open}


async def tell(runner, numbers):
    for number in numbers:
        for group in GROUPS:
            when = f"2025-0{number + 1}-01T09:00:00Z"
            await runner.send(
                "fragments", {"id": f"t{number}", "group_id": group, "content": SAID[number], "timestamp": when}
            )


async def memory(runner):
    claims, receipts = (await current(runner, "claims")).values(), await values(runner, "receipts")
    kept = Counter((one["group_id"], one["raw_expression"], one["status"]) for one in claims)
    return kept, Counter((one["group_id"], one["fragment_id"], one["revision"]) for one in receipts)


async def test_the_memory_is_the_same_while_processes_come_and_die(pipeline, model, short_of_cpu):
    forget = {"op": "retract", "id": "t2", "group_id": "g0"}
    async with DirectRunner(pipeline.settings, model) as direct:
        await tell(direct, range(5))
        await direct.drain()
        await direct.send("fragments", forget)
        expected = await memory(direct)
    async with pipeline:
        await tell(pipeline, [0, 1])
        pids = await eventually(lambda: len(found := other_processes(pipeline)) == 2 and found)
        model.prompts.clear()
        await tell(pipeline, [2])
        await pipeline.drain()
        # The judge stays in the worker's own process, where this model is.
        assert any(map(judge.is_asked, model.prompts))
        await tell(pipeline, [3, 4])
        psutil.Process(min(pids)).kill()
        await pipeline.drain()
        await pipeline.send("fragments", forget)

        assert await memory(pipeline) == expected
        assert await values(pipeline, "dead-letters") == []
        assert pipeline.worker.monitor.finished[Topic.OUTCOMES] > len(GROUPS) * 3
    assert not any(map(psutil.pid_exists, pids))


async def test_a_fault_of_the_setup_stops_the_worker_and_blames_no_record(pipeline, model, short_of_cpu):
    async with pipeline:
        pids = await eventually(lambda: len(found := other_processes(pipeline)) == 2 and found)

        async def refuse(*_):
            raise SetupError("The key is wrong.")

        pipeline.worker.assembly.agents[-2].judge.judge = refuse
        await tell(pipeline, [0, 2])
        with pytest.raises(SetupError, match="The key is wrong"):
            await asyncio.wait_for(pipeline.drain(), 60)

        assert [letter async for letter in pipeline.read("dead-letters")] == []
    assert not any(map(psutil.pid_exists, pids))


async def test_idle_processes_end_and_the_worker_takes_their_partitions_back(pipeline, short_of_cpu, monkeypatch):
    async with pipeline:
        pids = await eventually(lambda: len(found := other_processes(pipeline)) == 2 and found)
        await tell(pipeline, [0, 1])
        await pipeline.drain()
        monkeypatch.setattr(pool.ClaimsProcesses, "_is_short_of_cpu", lambda _: False)
        monkeypatch.setattr(remote, "_IDLE_SECONDS", 2)
        await eventually(lambda: not any(map(psutil.pid_exists, pids)))
        await tell(pipeline, [3])

        kept, receipts = await memory(pipeline)
        assert list(receipts.values()) == [1] * len(GROUPS) * 3
        assert sorted(group for group, said, status in kept if "Graz" in said and status != "active") == GROUPS
        assert pipeline.worker.monitor.supervisor.reopenings == 0


async def test_a_worker_that_keeps_up_starts_none(pipeline, monkeypatch):
    monkeypatch.setattr(pool, "_SHORT_SECONDS", 30)
    before = set(psutil.Process().children())
    async with pipeline:
        await tell(pipeline, [0])
        await pipeline.drain()

        assert set(psutil.Process().children()) <= before
