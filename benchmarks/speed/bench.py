"""A pipeline of its own for each trial, and a `read_committed` reader that notes when each result arrives."""

import asyncio
import itertools
import json
import random
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, Producer, TopicPartition

from benchmarks.rig.fragments import turn
from benchmarks.rig.stub_model import StubModel
from benchmarks.rig.workers import FACTMILL, Checkout, WorkerProcess
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.topics import ensure_pipeline

_STALL_SECONDS = 120
_numbers = itertools.count()


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    detail: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def holds(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or float("inf"))


@dataclass
class Bench:
    broker: str
    model: StubModel
    folder: Path
    # Shrinks the counts and times of the measures that take it into account, for a quick look.
    scale: float = 1
    # A version to compare with.
    other: Checkout | None = None

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    @contextmanager
    def trial(self, behaviour: dict[str, Any], **settings: Any) -> Iterator["Trial"]:
        """With `agents=None` every agent runs, and a result is a receipt instead of an extraction."""
        self.model.set(reset=True, **behaviour)
        prefix = f"trial{next(_numbers)}."
        chosen = {"broker": self.broker, "prefix": prefix, "model": "openai:stub", "base_url": self.model.base_url}
        chosen |= {"concurrency": 64, "batch_size": 5, "agents": "intake,extraction", "timeout_seconds": 100} | settings
        chosen = {name: value for name, value in chosen.items() if value is not None}
        asyncio.run(_create_topics(Settings(**chosen)))
        with ExitStack() as stack:
            trial = Trial(chosen, self.model, self.folder / prefix, stack)
            stack.callback(trial.consumer.close)
            yield trial


async def _create_topics(settings: Settings) -> None:
    async with Cluster.connect(settings) as cluster:
        await ensure_pipeline(cluster)


async def _state_bytes(settings: Settings) -> int:
    async with Cluster.connect(settings) as cluster:
        names = [settings.state_topic_name(topic) for topic in (await cluster.topology()).consumed]
        partitions = await cluster.partitions_named(names)
        reads = cluster.read(await cluster.starts(partitions), await cluster.ends(partitions))
        sizes = {(r.topic, r.key): r.value and len(r.key) + len(r.value) async for records in reads for r in records}
    return sum(filter(None, sizes.values()))


@dataclass
class Trial:
    settings: dict[str, Any]
    model: StubModel
    folder: Path
    stack: ExitStack
    workers: list[WorkerProcess] = field(default_factory=list)
    # Each result's time of arrival and group.
    arrivals: list[tuple[float, bytes]] = field(default_factory=list)
    sent: int = 0

    def __post_init__(self) -> None:
        common = {"bootstrap.servers": self.settings["broker"], "log_level": 0}
        self.producer = Producer(common | {"linger.ms": 2, "queue.buffering.max.messages": 10**6})
        self.consumer = Consumer(common | {"group.id": "bench", "enable.auto.commit": False, "fetch.wait.max.ms": 20})
        topic = self.settings["prefix"] + ("extractions" if "agents" in self.settings else "receipts")
        partitions = range(Settings(**self.settings).partitions)
        self.consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])
        self._chance = random.Random(0)

    def send(self, count: int, groups: int, *, pad_to: int = 0) -> None:
        for _ in range(count):
            self.sent += 1
            fragment = turn(self.sent, groups, self._chance)
            value = json.dumps(fragment).ljust(pad_to)
            self.producer.produce(self.settings["prefix"] + "fragments", value, fragment["group_id"])
        self.producer.flush()

    def start(self, command: Sequence[str] = (*FACTMILL, "worker")) -> WorkerProcess:
        worker = WorkerProcess(self.folder / f"worker-{len(self.workers)}", self.settings, command)
        self.workers.append(self.stack.enter_context(worker))
        return worker

    def replay(self) -> None:
        """Queues a replay of all that has been sent."""
        where = ("--broker", self.settings["broker"], "--prefix", self.settings["prefix"])
        command = [*FACTMILL, "replay", "fragments", "--no-wait", *where]
        self.stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))

    def state_bytes(self) -> int:
        """The keys and values of every state topic, as compaction would leave them."""
        return asyncio.run(_state_bytes(Settings(**self.settings)))

    def poll(self, seconds: float) -> list[Message]:
        messages = [message for message in self.consumer.consume(5000, seconds) if not message.error()]
        now = time.monotonic()
        self.arrivals += [(now, message.key()) for message in messages]
        return messages

    def wait(self, done: Callable[[], bool]) -> None:
        heard = time.monotonic()
        while not done():
            if self.poll(0.02):
                heard = time.monotonic()
            for worker in self.workers:
                worker.check()
            if time.monotonic() - heard > _STALL_SECONDS:
                raise TimeoutError(f"No result for {_STALL_SECONDS} s:\n{self.workers[0].log.read_text()[-3000:]}")

    def drain(self) -> None:
        self.wait(lambda: len(self.arrivals) >= self.sent)

    def pause(self, seconds: float) -> tuple[float, float]:
        """Reads on for a while, and returns when it began and ended."""
        began = time.monotonic()
        self.wait(lambda: time.monotonic() >= began + seconds)
        return began, time.monotonic()

    def rate(self, window: tuple[float, float], *, groups: set[bytes] | None = None) -> float:
        """Results a second."""
        count = sum(window[0] < at <= window[1] and (groups is None or key in groups) for at, key in self.arrivals)
        return count / (window[1] - window[0])

    def rate_from_first_call(self, seconds: float) -> float:
        """Results that have arrived by some time after the model's first call, so never more than its ceiling."""
        self.wait(lambda: bool(self.arrivals))
        began = self.model.set()["first_call_at"]
        self.pause(began + seconds - time.monotonic())
        if len(self.arrivals) >= self.sent:
            raise RuntimeError("The backlog ran out before the measurement ended.")
        return self.rate((began, began + seconds))
