"""One function for each comparison. Unless a row says otherwise, the worker runs intake and extraction alone."""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

import psutil

from benchmarks.speed.bench import Bench, Trial

_CEILING = 64 * 5
_ONE_SECOND = {"latency": 1}
# A mean of 1 s, a median of 0.6 s and a 99th percentile of 6 s.
_LONG_TAIL = {"latency": 1, "tail": 1}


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


def _peer(name: str) -> tuple[str, ...]:
    return sys.executable, "-m", "benchmarks.speed.peers", name


def ceiling(bench: Bench) -> Iterator[Row]:
    for groups, agents in ((200, "intake,extraction"), (1, "intake,extraction"), (200, None)):
        with bench.trial(_ONE_SECOND, agents=agents) as trial:
            trial.send(16_000, groups)
            trial.start()
            rate = trial.rate_from_first_call(45)
        counts = bench.model.set()
        detail = f"{rate:.0f}/s; {counts['most_in_flight']} calls at most"
        detail += f", of {counts['reply_characters'] // counts['calls']:,} characters a reply"
        name = f"share of the ceiling, {groups} group{'s' * (groups > 1)}{'' if agents else ', every agent running'}"
        yield Row(name, rate / _CEILING, detail, at_least=0.9 if agents else None)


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
        trial.send(200_000, 200, pad_to=1024)
        trial.start(_peer("faust-pass-through"))
        trial.wait(lambda: bool(trial.arrivals))
        plain = trial.rate(trial.pause(10))
    with bench.trial({}) as trial:
        trial.send(25_000, 200, pad_to=1024)
        trial.start()
        trial.wait(lambda: bool(trial.arrivals))
        began = time.monotonic()
        trial.drain()
        ours = trial.rate((began, time.monotonic()))
    yield Row(
        "instant model, against Faust's pass-through", ours / plain, f"{ours:.0f}/s, {plain:.0f}/s", at_least=1 / 8
    )


def delay(bench: Bench) -> Iterator[Row]:
    latency, sent_at, delays = 0.2, {}, []
    with bench.trial({"latency": latency}) as trial:
        trial.start()
        trial.send(200, 200)
        trial.drain()
        next_at = time.monotonic()
        while len(delays) < 400:
            if time.monotonic() >= next_at:
                sent_at[f"f{trial.sent + 1}"], next_at = time.monotonic(), next_at + 0.05
                trial.send(1, 200)
            for message in trial.poll(0.002):
                delays.append(time.monotonic() - sent_at[json.loads(message.value())["fragment_id"]] - latency)
    p99 = statistics.quantiles(delays, n=100)[98] * 1000
    yield Row("added delay at 20/s, p99 in ms", p99, f"median {statistics.median(delays) * 1000:.0f} ms", at_most=500)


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
    process, peak = psutil.Process(trial.start().process.pid), 0
    quick_from = time.monotonic() + 15
    while len(trial.arrivals) < trial.sent:
        trial.pause(0.25)
        peak = max(peak, process.memory_info().rss)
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


MEASURES = {measure.__name__: measure for measure in (ceiling, peers, instant, delay, hang, backlog, scale)}
