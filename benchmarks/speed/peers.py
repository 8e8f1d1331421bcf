"""The same extraction in other frameworks: `python -m benchmarks.speed.peers NAME`, with factmill's settings.

Each uses factmill's prompt, HTTP transport and checks, and is written for the most throughput: records are
acknowledged as they are read, calls run side by side, and results leave as they finish. So none of them keeps
a group's order, drops duplicates, or survives a crash without losing the records in flight.
"""

import asyncio
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable

from factmill.agents.backends.models import Models
from factmill.agents.core.turns import Turn
from factmill.agents.extraction.context import DEPTH
from factmill.agents.extraction.passages import Passage
from factmill.agents.pipeline import build_extractor
from factmill.schemas import Fragment, default_ontology
from factmill.streams.config.sources import load_settings

settings = load_settings()
INPUT, OUTPUT = settings.prefix + "fragments", settings.prefix + "extractions"


class Calls:
    """Fills a batch for each group, and keeps `concurrency` calls in flight. Made for a backlog: it never flushes."""

    def __init__(self, publish: Callable[[bytes, bytes], Awaitable[object]]) -> None:
        self._publish = publish
        self._extractor = build_extractor(settings, Models(settings), default_ontology())
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._batches = defaultdict(list)
        self._context = defaultdict(lambda: deque(maxlen=DEPTH))
        self._running = set()

    async def add(self, value: bytes) -> None:
        fragment = Fragment.model_validate_json(value)
        group, turn = (
            fragment.group_id,
            Turn(text=fragment.content, speaker=fragment.speaker, said_at=fragment.timestamp),
        )
        self._batches[group].append(Passage(fragment, turn, list(self._context[group]), group))
        self._context[group].append(turn)
        if len(self._batches[group]) == settings.batch_size:
            batch = self._batches.pop(group)
            await self._slots.acquire()
            self._running.add(task := asyncio.create_task(self._call(group, batch)))
            task.add_done_callback(self._running.discard)

    async def _call(self, group: str, batch: list[Passage]) -> None:
        try:
            results = await self._extractor.extract(batch)
        finally:
            self._slots.release()
        for findings in results:
            await self._publish(group.encode(), findings.model_dump_json().encode())


async def _faust(*, pass_through: bool) -> None:
    import faust

    app = faust.App(
        settings.prefix + "faust",
        broker=f"kafka://{settings.broker}",
        loop=asyncio.get_running_loop(),
        datadir=settings.data_dir,
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
        topic_disable_leader=True,
        topic_allow_declare=False,
    )
    output = app.topic(OUTPUT)
    calls = Calls(lambda key, value: output.send(key=key, value=value))

    @app.agent(app.topic(INPUT))
    async def extract(stream):
        async for key, value in stream.items():
            await (output.send(key=key, value=value) if pass_through else calls.add(value))

    await app.start()
    await asyncio.Event().wait()


async def _faststream() -> None:
    from faststream import AckPolicy, FastStream
    from faststream.kafka import KafkaBroker

    broker = KafkaBroker(settings.broker, logger=None)
    calls = Calls(lambda key, value: broker.publish(value, OUTPUT, key=key, no_confirm=True))

    async def undecoded(message):
        return message.body

    options = {"auto_offset_reset": "earliest", "ack_policy": AckPolicy.ACK_FIRST, "decoder": undecoded}

    @broker.subscriber(INPUT, group_id=settings.prefix + "faststream", **options)
    async def extract(value: bytes) -> None:
        await calls.add(value)

    await FastStream(broker, logger=None).run()


def _quix() -> None:
    from quixstreams import Application

    app = Application(
        settings.broker, consumer_group=settings.prefix + "quix", auto_offset_reset="earliest", loglevel="ERROR"
    )
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    with app.get_producer() as producer:

        async def publish(key: bytes, value: bytes) -> None:
            producer.produce(OUTPUT, value=value, key=key)

        async def make() -> Calls:
            return Calls(publish)

        calls = asyncio.run_coroutine_threadsafe(make(), loop).result()
        frame = app.dataframe(app.topic(INPUT, value_deserializer="bytes"))
        frame.update(lambda value: asyncio.run_coroutine_threadsafe(calls.add(value), loop).result())
        app.run()


if __name__ == "__main__":
    {
        "faust": lambda: asyncio.run(_faust(pass_through=False)),
        "faust-pass-through": lambda: asyncio.run(_faust(pass_through=True)),
        "faststream": lambda: asyncio.run(_faststream()),
        "quix": _quix,
    }[sys.argv[1]]()
