"""One group's backlog stays on the topic, however long it is, and the partition is read on past it."""

import asyncio
import random

import pytest

from factmill.agents.core.records import Record
from factmill.schemas import Topic
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.runtime import admissions, stage
from factmill.streams.runtime.admissions import Admissions
from factmill.streams.state.checkpoint import STATE_VERSION, Checkpoint, Progress
from tests.support.outputs import eventually, values

END, SHARE = 150, 3


class Life:
    """An owner's part in it, from one opening to a crash."""

    def __init__(self, topic, checkpoint):
        self.topic, self.progress = topic, Progress(Checkpoint.parse(checkpoint.encode()))
        self.unsettled, self.settled, self.readers = [], [], []
        self.admissions = Admissions(self.progress, SHARE, self.unsettled.append, lambda _: True, self.start_reader)

    def start_reader(self, scope):
        self.readers.append(asyncio.create_task(self.admissions.read_tail(scope, self.read)))

    def between(self, start, end):
        return [record for record in self.topic if start <= record.offset < end]

    async def read(self, start, end):
        for low in range(start, end, 7):
            yield self.between(low, min(low + 7, end))
            await asyncio.sleep(0)

    def fetch(self, count):
        end = min(END, self.progress.position + count)
        self.admissions.take(self.between(self.progress.position, end), end)

    def settle(self, key):
        if record := next((one for one in self.unsettled if one.key == key), None):
            self.unsettled.remove(record)
            self.admissions.note_settled(record.offset)
            self.settled.append(record)

    def commit(self):
        done, self.settled = self.settled, []
        self.admissions.note_committed(offsets := [record.offset for record in done])
        return done, self.progress.finish(offsets)


@pytest.mark.parametrize("seed", range(60))
async def test_each_record_finishes_once_and_in_its_groups_order_through_gaps_and_crashes(seed):
    chance, keys = random.Random(seed), (b"a", b"b", b"c")
    offsets = sorted(chance.sample(range(END), 120))
    topic = [Record("t", 0, offset, 0, chance.choices(keys, (6, 3, 1))[0], b"") for offset in offsets]
    stored, done, had_tails = Checkpoint(version=STATE_VERSION, lineage="x", frontier=0), [], False
    for _ in range(100):
        life = Life(topic, stored)
        while chance.random() < 0.99 and stored.watermark < END:
            step = chance.random()
            if step < 0.1:
                life.fetch(chance.randint(1, 20))
            elif step < 0.6:
                life.settle(chance.choice(keys))
            elif step < 0.8:
                await asyncio.sleep(0)
            else:
                committed, stored = life.commit()
                done, had_tails = done + committed, had_tails or bool(stored.tails)
                assert all(record in done for record in life.between(0, stored.watermark))
        for reader in life.readers:
            assert reader.cancel() or reader.result() is None

    assert had_tails
    assert stored.watermark == END
    assert sorted(done, key=lambda record: record.key) == sorted(topic, key=lambda record: record.key)


@pytest.fixture
def pipeline(kafka_settings, model, no_context, monkeypatch):
    """Its one partition holds 100 records, and under half of them are one group's."""
    monkeypatch.setattr(admissions, "_MOST_UNFINISHED", 100)
    monkeypatch.setattr(stage, "_LEAST_ROOM", 30)
    chosen = {"model": "openai:fake", "partitions": 1, "concurrency": 2, "shutdown_grace": 0.1}
    return KafkaRunner(kafka_settings.model_copy(update=chosen), model)


async def send(pipeline, group, numbers, **more):
    for number in numbers:
        await pipeline.send("fragments", {"id": number, "group_id": group, "content": f"{group} {number}", **more})


async def receipts(pipeline, group):
    return [each.value["fragment_id"] async for each in pipeline.read("receipts") if each.value["group_id"] == group]


@pytest.mark.kafka
async def test_a_turn_passes_a_backfill_that_no_partition_could_hold_and_a_restart_loses_none_of_it(pipeline, model):
    gate = model.hold("big 40")
    async with pipeline:
        await send(pipeline, "big", range(400))
        await send(pipeline, "small", [0])
        await eventually(lambda: receipts(pipeline, "small"))
        assert len(await receipts(pipeline, "big")) <= 40
    async with pipeline:
        await send(pipeline, "big", range(400, 410))
        await send(pipeline, "other", [0])
        await eventually(lambda: receipts(pipeline, "other"))
        gate.set()
        await pipeline.drain()

        assert await receipts(pipeline, "big") == [str(number) for number in range(410)]
        assert await receipts(pipeline, "small") == ["0"]


@pytest.mark.kafka
async def test_a_retraction_at_the_end_of_a_tail_overtakes_it(pipeline, model):
    model.hold("big 0")
    async with pipeline:
        await send(pipeline, "big", range(200))
        await eventually(lambda: pipeline.worker.monitor.finished[Topic.FRAGMENTS] == 200)
        await pipeline.send("fragments", {"op": "retract", "group_id": "big", "all": True})

        assert [each["retracted"] for each in await values(pipeline, "receipts")][-1] == 200
        assert await values(pipeline, "extractions") == []
    assert len(model.extracted) <= 45


@pytest.mark.kafka
async def test_a_paused_groups_tail_counts_towards_what_may_pile_up(pipeline):
    pipeline.settings = pipeline.settings.model_copy(update={"group_daily_token_budget": 10})
    async with pipeline:
        await send(pipeline, "big", range(150))

        async def letters():
            return [each.value["error"]["details"] async for each in pipeline.read("dead-letters")]

        assert (await eventually(letters))[0] == {"budget": "group_daily_token_budget"}
