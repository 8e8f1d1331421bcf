"""Reading what a runner has published."""

import asyncio
import uuid

from factmill.agents.intake import into_bulk_lane
from factmill.schemas import DeadLetter, Topic
from factmill.streams.messages.records import encode
from factmill.streams.operations.dead_letters import redriven
from factmill.streams.operations.replay import replayed


async def values(runner, topic):
    """Every value of the topic once the pipeline is idle, with None for a tombstone."""
    await runner.drain()
    return [published.value async for published in runner.read(topic)]


async def current(runner, topic):
    """A compacted topic as it will be after compaction, by key."""
    await runner.drain()
    latest = {published.key: published.value async for published in runner.read(topic)}
    return {key: value for key, value in latest.items() if value is not None}


async def eventually(condition, seconds=60):
    """Waits for a function, plain or async, to return something true, and returns that."""
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := await result if asyncio.iscoroutine(result) else result:
                return result
            await asyncio.sleep(0.05)


async def replay(runner, topic, *, fresh=False):
    name = uuid.uuid4().hex
    async for published in runner.read(topic):
        await runner.resend(map(into_bulk_lane, replayed(Topic(topic), published.record, replay=name, fresh=fresh)))
    await runner.drain()


async def redrive(runner, letter, payload=None):
    letter = DeadLetter.model_validate(letter)
    await runner.resend(redriven(letter, letter.original, encode(payload)))
    await runner.drain()
