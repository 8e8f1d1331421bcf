"""One function for each comparison. Unless a row says otherwise, the worker runs intake and extraction alone."""

import asyncio
import itertools
import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.rig.fragments import turn
from benchmarks.speed.bench import Bench, Row, Trial
from benchmarks.speed.receipts import memory, receipts, slow
from benchmarks.speed.stalls import longest_stalls

_CEILING = 64 * 5
# Live records that are timed during a replay: five minutes of them.
_MOST_LIVE = 6000
_TIMED_TURNS = 9
_LOADED = b"loaded"
_ONE_SECOND = {"latency": 1}
# A mean of 1 s, a median of 0.6 s and a 99th percentile of 6 s.
_LONG_TAIL = {"latency": 1, "tail": 1}


def _peer(name: str) -> tuple[str, ...]:
    return sys.executable, "-m", "benchmarks.speed.peers", name


def ceiling(bench: Bench) -> Iterator[Row]:
    for groups in (200, 1):
        with bench.trial(_ONE_SECOND) as trial:
            trial.send(bench.scaled(16_000), groups)
            trial.start()
            rate = trial.rate_from_first_call(bench.scaled(45))
        counts = bench.model.set()
        detail = f"{rate:.0f}/s; {counts['most_in_flight']} calls at most"
        detail += f", of {counts['reply_characters'] // counts['calls']:,} characters a reply"
        yield Row(f"share of the ceiling, {groups} group{'s' * (groups > 1)}", rate / _CEILING, detail, at_least=0.9)


def peers(bench: Bench) -> Iterator[Row]:
    rates = {}
    for name in ("factmill", "faust", "faststream", "quix"):
        with bench.trial(_LONG_TAIL) as trial:
            trial.send(24_000, 200)
            trial.start() if name == "factmill" else trial.start(_peer(name))
            rates[name] = trial.rate_from_first_call(60)
    best = max(rate for name, rate in rates.items() if name != "factmill")
    detail = ", ".join(f"{name} {rate:.0f}/s" for name, rate in rates.items())
    yield Row("long-tailed latency, against the best peer", rates["factmill"] / best, detail, at_least=0.95)


def instant(bench: Bench) -> Iterator[Row]:
    with bench.trial({}) as trial:
        trial.send(bench.scaled(200_000), 200, pad_to=1024)
        trial.start(_peer("faust-pass-through"))
        trial.wait(lambda: bool(trial.arrivals))
        plain = trial.rate(trial.pause(bench.scaled(10)))
    with bench.trial({}) as trial:
        trial.send(bench.scaled(25_000), 200, pad_to=1024)
        trial.start()
        trial.wait(lambda: bool(trial.arrivals))
        began = time.monotonic()
        trial.drain()
        ours = trial.rate((began, time.monotonic()))
    yield Row("instant model, against Faust's pass-through", ours / plain, f"{ours:.0f}/s, {plain:.0f}/s", at_least=0.3)


def delay(bench: Bench) -> Iterator[Row]:
    latency = 0.2
    with bench.trial({"latency": latency}) as trial:
        trial.start()
        trial.send(200, 200)
        trial.drain()
        delays = [seconds - latency for seconds in _live_delays(trial, lambda count: count >= 400)]
    detail = f"median {statistics.median(delays) * 1000:.0f} ms"
    yield Row("added delay at 20/s, p99 in ms", _p99(delays) * 1000, detail, at_most=500)


def replay(bench: Bench) -> Iterator[Row]:
    """The live records go to the very groups that are being replayed."""
    size, most = bench.scaled(50_000), min(_MOST_LIVE, bench.scaled(20_000))
    with bench.trial({}, agents=None) as trial:
        trial.send(size, 200)
        trial.start()
        trial.drain()
        bench.model.set(latency=0.2)
        idle = _live_delays(trial, lambda count: count >= max(150, bench.scaled(1000)))
        began, before = time.monotonic(), len(trial.arrivals)
        trial.replay()
        during = _live_delays(trial, lambda count: count >= most or len(trial.arrivals) - before - count >= size)
        rate = (len(trial.arrivals) - before - len(during)) / (time.monotonic() - began)
    detail = f"{_p99(during) * 1000:.0f} ms of {len(during):,}, {_p99(idle) * 1000:.0f} ms; {rate:.0f}/s replayed"
    yield Row(f"live p99 to the receipt in a replay of {size:,}, to idle", _p99(during) / _p99(idle), detail, at_most=2)


def _live_delays(trial: Trial, is_enough: Callable[[int], bool]) -> list[float]:
    """Sends 20 records a second, and times each to its first result. Those in flight at the end are waited for."""
    sent_at: dict[str, float] = {}
    delays: list[float] = []
    next_at = time.monotonic()
    while not (is_done := is_enough(len(delays))) or sent_at:
        if not is_done and time.monotonic() >= next_at:
            sent_at[f"f{trial.sent + 1}"], next_at = time.monotonic(), next_at + 0.05
            trial.send(1, 200)
        for message in trial.poll(0.002):
            if began := sent_at.pop(json.loads(message.value())["fragment_id"], None):
                delays.append(time.monotonic() - began)
        for worker in trial.workers:
            worker.check()
    return delays


def _p99(delays: list[float]) -> float:
    return statistics.quantiles(delays, n=100, method="inclusive")[98]


def document(bench: Bench) -> Iterator[Row]:
    """With the local models, whose time a document's blocks and the other groups' turns must share."""
    chance, numbers = random.Random(1), itertools.count()
    text = ""
    while len(text) < 20_000:
        text += " ".join(turn(next(numbers), 1, chance)["content"] for _ in range(4)) + "\n\n"
    with bench.trial({}, agents=None, partitions=1, model="builtin", base_url=None) as trial:
        yield _beside(trial, "a 20 KB document", "documents", [{"content": text}], text.count("\n\n"))


def backfill(bench: Bench) -> Iterator[Row]:
    chance = random.Random(1)
    turns = [turn(-number, 1, chance) for number in range(1, bench.scaled(5000) + 1)]
    with bench.trial(_ONE_SECOND, agents=None, partitions=1, concurrency=16) as trial:
        yield _beside(trial, f"a backfill of {len(turns):,} turns", "fragments", turns, len(turns))


def _beside(trial: Trial, name: str, topic: str, records: list[dict[str, Any]], size: int) -> Row:
    """Four groups send turns, one at a time, before and while one group's load is worked off on their partition.

    `size` is the number of receipts that the load ends in.
    """

    def finished() -> int:
        return sum(key == _LOADED for _, key in trial.arrivals)

    def wait() -> float:
        began, before = time.monotonic(), len(trial.arrivals) - finished()
        trial.send(1, 4)
        trial.wait(lambda: len(trial.arrivals) - finished() > before)
        return time.monotonic() - began

    trial.start()
    trial.send(12, 4)
    trial.drain()
    idle = statistics.median(wait() for _ in range(_TIMED_TURNS))
    for record in records:
        value = json.dumps(record | {"group_id": _LOADED.decode()})
        trial.producer.produce(trial.settings["prefix"] + topic, value, _LOADED)
    during: list[float] = []
    while len(during) < _TIMED_TURNS and finished() < size:
        during.append(wait())
    busy = statistics.median(during)
    detail = f"{busy * 1000:.0f} ms of {len(during)}, {idle * 1000:.0f} ms; longest {max(during) * 1000:.0f} ms"
    detail += f"; the load had {finished():,} of its {size:,} receipts"
    return Row(f"median wait beside {name}, to idle", busy / idle, detail, at_most=2)


def state(bench: Bench) -> Iterator[Row]:
    with bench.trial({}, agents=None) as trial:
        trial.send(size := bench.scaled(5000), bench.scaled(200))
        trial.start()
        trial.drain()
        stored = trial.state_bytes()
    yield Row("state of a fragment, every agent, in KB", stored / size / 1000, "three claims to a fragment")


def stall(bench: Bench) -> Iterator[Row]:
    stalls = asyncio.run(longest_stalls())
    detail = ", ".join(f"{name} {seconds * 1000:.0f}" for name, seconds in stalls.items())
    yield Row("longest stall of the event loop, in ms", max(stalls.values()) * 1000, detail, at_most=250)


def hang(bench: Bench) -> Iterator[Row]:
    with bench.trial(_ONE_SECOND) as trial:
        trial.send(34_000, 200)
        trial.start()
        trial.wait(lambda: bool(trial.arrivals))
        trial.pause(6)
        before = trial.pause(15)
        bench.model.set(hangs=1, hang_seconds=60)
        began, _ = trial.pause(10)
        _, ended = trial.pause(48)
        others = {key for at, key in trial.arrivals if at > began + 10}
        usual, during = trial.rate(before, groups=others), trial.rate((began, ended), groups=others)
    detail = f"{len(others)} groups: {usual:.0f}/s, then {during:.0f}/s"
    yield Row("other groups' rate while a call hangs", during / usual, detail, at_least=0.9)


def backlog(bench: Bench) -> Iterator[Row]:
    peaks, restarts = [], []
    for size in (20_000, 200_000):
        with bench.trial(_ONE_SECOND) as trial:
            trial.send(size, 200)
            peaks.append(_peak_megabytes(bench, trial))
            restarts.append(statistics.median(_restart_seconds(trial) for _ in range(3)))
            cached = sum(path.stat().st_size for path in trial.folder.rglob("*.db*")) / size
    detail = f"{peaks[1]:.0f} MB, {peaks[0]:.0f} MB"
    yield Row("memory, backlog of 200,000 against 20,000", peaks[1] / peaks[0], detail, at_most=1.3)
    detail = f"{restarts[1]:.1f} s, {restarts[0]:.1f} s; the cache has {cached:,.0f} bytes a fragment"
    yield Row("restart with the cache, the same", restarts[1] / restarts[0], detail, at_most=2)


def _peak_megabytes(bench: Bench, trial: Trial) -> float:
    """While the model is slow, so that every buffer fills, and then all the way through the backlog."""
    worker, peak = trial.start(), 0
    quick_from = time.monotonic() + 15
    while len(trial.arrivals) < trial.sent:
        trial.pause(0.25)
        peak = max(peak, worker.resident_bytes())
        if quick_from and time.monotonic() > quick_from:
            bench.model.set(latency=0)
            quick_from = None
    return peak / 1e6


def _restart_seconds(trial: Trial) -> float:
    """From the start of the process until every group has a new result."""
    [worker] = trial.workers
    worker.stop()
    trial.send(200, 200)
    began = time.monotonic()
    worker.start()
    trial.drain()
    return time.monotonic() - began


def scale(bench: Bench) -> Iterator[Row]:
    rates = []
    for count in (1, 2):
        with bench.trial(_ONE_SECOND, concurrency=24) as trial:
            trial.send(16_000, 200)
            for _ in range(count):
                trial.start()
            rates.append(trial.rate_from_first_call(25))
    yield Row("two workers against one", rates[1] / rates[0], "{1:.0f}/s, {0:.0f}/s".format(*rates), at_least=1.8)


MEASURES = {
    measure.__name__: measure
    for measure in (
        ceiling,
        receipts,
        slow,
        memory,
        peers,
        instant,
        delay,
        replay,
        document,
        backfill,
        state,
        stall,
        hang,
        backlog,
        scale,
    )
}
