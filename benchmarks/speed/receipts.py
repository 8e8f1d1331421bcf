"""The whole way to the receipt: every agent works off a backlog, timed from the first call to the last receipt."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import psutil

from benchmarks.rig.stub_model import StubModel
from benchmarks.rig.workers import Checkout
from benchmarks.speed.bench import Bench, Row

_GROUPS = 200


class Run(NamedTuple):
    rate: float
    # The rate if every call were always in flight, with full batches and as many calls of the judge as were made.
    ceiling: float
    megabytes: float
    detail: str


def receipts(bench: Bench) -> Iterator[Row]:
    ours = _work_off(bench, size := bench.scaled(4000), latency=1)
    yield Row("receipts with a 1 s model, share of the ceiling", ours.rate / ours.ceiling, ours.detail, at_least=0.55)
    if bench.other:
        with StubModel(checkout=bench.other) as model:
            theirs = _work_off(replace(bench, model=model), size, latency=1, checkout=bench.other)
        detail = f"{ours.rate:.0f}/s, {theirs.rate:.0f}/s"
        yield Row("their rate, against the other version's", ours.rate / theirs.rate, detail, at_least=4)
        detail = f"{ours.megabytes:.0f} MB, {theirs.megabytes:.0f} MB"
        yield Row("peak memory, against the other version's", ours.megabytes / theirs.megabytes, detail, at_most=1.25)


def slow(bench: Bench) -> Iterator[Row]:
    run = _work_off(bench, bench.scaled(8000), latency=2)
    yield Row("receipts with a 2 s model, share of the ceiling", run.rate / run.ceiling, run.detail, at_least=0.9)


def memory(bench: Bench) -> Iterator[Row]:
    small, large = (_work_off(bench, bench.scaled(size), latency=1) for size in (2000, 20_000))
    detail = f"{large.megabytes:.0f} MB, {small.megabytes:.0f} MB; {large.detail}"
    yield Row(
        "peak memory, every agent, at ten times the input", large.megabytes / small.megabytes, detail, at_most=1.25
    )


def _work_off(bench: Bench, size: int, *, latency: float, checkout: Checkout | None = None) -> Run:
    with bench.trial({"latency": latency}, agents=None) as trial:
        trial.send(size, _GROUPS)
        worker, peak = trial.start((checkout or Checkout()).worker), 0
        while len(trial.arrivals) < size:
            before = len(trial.arrivals)
            trial.wait(lambda before=before: len(trial.arrivals) >= min(size, before + 50))
            peak = max(peak, worker.resident_bytes())
        own = psutil.Process(worker.process.pid)
        spent = [sum(process.cpu_times()[:2]) / size * 1000 for process in (own, *own.children())]
    counts = bench.model.set()
    rate = size / (trial.arrivals[-1][0] - counts["first_call_at"])
    calls = 1 / trial.settings["batch_size"] + counts["judge_calls"] / size
    ceiling = trial.settings["concurrency"] / latency / calls
    detail = f"{rate:.0f}/s of {ceiling:.0f}/s; a turn took {counts['calls'] / size:.2f} calls"
    detail += (
        f" ({counts['judge_calls'] / size:.2f} of the judge) and {' + '.join(f'{ms:.1f}' for ms in spent)} ms of CPU"
    )
    return Run(rate, ceiling, peak / 1e6, detail)
