"""One run: feeds fragments in while the faults strike, then waits for the pipeline to drain."""

import asyncio
import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from confluent_kafka import Producer

from benchmarks.chaos.checker import Topics, read_topics
from benchmarks.chaos.faults import FORGETTING_EVERY, PARTITIONS, SESSION_SECONDS, TIMEOUT_SECONDS, Faults
from benchmarks.rig.brokers import Brokers
from benchmarks.rig.fragments import turn
from benchmarks.rig.stub_model import StubModel
from benchmarks.rig.workers import WorkerProcess
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.topics import ensure_pipeline

_INVALID = (b"not json", None, b'{"group_id": "%s"}', b"\xff\xfe\xfd")
_STALL_SECONDS = 900
_MOST_BEHIND = 5000

Workload = list[tuple[bytes, bytes | None]]


@dataclass
class Run:
    sent: int
    topics: Topics
    model: Counter[str]
    replays: Counter[str]


def workload(count: int, groups: int, chance: random.Random) -> Workload:
    """One in a hundred is invalid, and one in ten is sent again: at once, or up to a thousand records later.

    In the groups that forget, one in fifty is retracted in the same way, now and then with all that its speaker said.
    """
    timed = []
    for number in range(count):
        fragment = turn(number, groups, chance, with_claim=False)
        key, value = fragment["group_id"].encode(), json.dumps(fragment).encode()
        if chance.random() < 0.01:
            value = (bad := chance.choice(_INVALID)) and bad.replace(b"%s", key)
        timed.append((number, key, value))
        if chance.random() < 0.1:
            timed.append((number + chance.choice((0.5, chance.uniform(1, 1000))), key, value))
        if number % groups % FORGETTING_EVERY == 0 and chance.random() < 0.02:
            name = {"speaker_id": fragment["speaker"]} if chance.random() < 0.05 else {"id": fragment["id"]}
            retraction = json.dumps({"op": "retract", "group_id": fragment["group_id"], **name}).encode()
            timed.append((number + chance.choice((0.7, chance.uniform(1, 1000))), key, retraction))
    return [(key, value) for _, key, value in sorted(timed, key=lambda entry: entry[0])]


def run(
    folder: Path,
    *,
    fragments: int,
    groups: int,
    plan: Sequence[str],
    seed: int,
    brokers: int = 1,
    say: Callable[[str], None] = print,
) -> Run:
    chance = random.Random(seed)
    records, plan = workload(fragments, groups, chance), chance.sample(plan, len(plan))
    with ExitStack() as stack:
        broker = stack.enter_context(Brokers(folder, brokers))
        model = stack.enter_context(StubModel(seed))
        model.set(latency=0.4, tail=0.7, vary=True)
        chosen = {
            "broker": broker.address,
            "model": "openai:stub",
            "base_url": model.base_url,
            "partitions": PARTITIONS,
        }
        chosen |= {"session_timeout": SESSION_SECONDS, "timeout_seconds": TIMEOUT_SECONDS, "concurrency": 32}
        chosen |= {"connect_timeout": 120}
        settings = Settings(**chosen)
        asyncio.run(_create_topics(settings))
        workers = [stack.enter_context(WorkerProcess(folder / f"worker-{n}", chosen)) for n in range(3)]
        faults = Faults(broker, model, workers, WorkerProcess(folder / "worker-3", chosen), chance, groups)
        producer = Producer({"bootstrap.servers": broker.address, "enable.idempotence": True, "log_level": 0})
        delivered = []

        def feed(some: Workload, seconds: float) -> None:
            for key, value in some:
                producer.produce("memory.fragments", value, key, on_delivery=lambda error, _: delivered.append(error))
                producer.poll(0)
                time.sleep(seconds / len(some))

        started, share = time.monotonic(), -(-len(records) // len(plan) // 2)
        for number, fault in enumerate(plan):
            # A fault proves something only if it strikes while work is under way, and more keeps arriving.
            # The records before are mostly done first, which spreads the faults over the whole run.
            _wait(partial(_is_below, settings, _MOST_BEHIND), workers, every=3)
            calls, first = model.set()["calls"], 2 * number * share
            feed(records[first : first + share], 0)
            _wait(lambda: model.set()["calls"] > calls, workers)  # noqa: B023
            feeding = threading.Thread(target=feed, args=(records[first + share : first + 2 * share], 4))
            feeding.start()
            time.sleep(chance.uniform(0, 1.5))
            say(f"{time.monotonic() - started:5.0f} s  {fault.replace('_', ' ')}")
            getattr(faults, fault)()
            feeding.join()
        if producer.flush(120) or any(delivered):
            raise RuntimeError("The producer could not deliver every record.")
        while left := asyncio.run(_backlog(settings)):
            say(f"{time.monotonic() - started:5.0f} s  {left:,} left")
            _wait(partial(_is_below, settings, max(1, left - _MOST_BEHIND)), workers, every=min(10, left / 500))
        say(f"{time.monotonic() - started:5.0f} s  drained")
        return Run(len(records), read_topics(broker.address, settings.prefix), model.set(), faults.replays)


def _is_below(settings: Settings, backlog: int) -> bool:
    return asyncio.run(_backlog(settings)) < backlog


def _wait(condition: Callable[[], bool], workers: list[WorkerProcess], every: float = 0) -> None:
    deadline = time.monotonic() + _STALL_SECONDS
    while not condition():
        for worker in workers:
            worker.check()
        if time.monotonic() > deadline:
            raise TimeoutError(f"The pipeline has stalled. The workers' logs are in {workers[0].folder.parent}.")
        time.sleep(max(0.3, every))


async def _create_topics(settings: Settings) -> None:
    async with Cluster.connect(settings) as cluster:
        await ensure_pipeline(cluster)


async def _backlog(settings: Settings) -> int:
    async with Cluster.connect(settings) as cluster:
        return await cluster.backlog()
