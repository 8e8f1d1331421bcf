"""`factmill status`."""

from collections.abc import Iterator
from datetime import timedelta

from factmill.agents.llm.costs.prices import format_cost
from factmill.streams.cli import options as flags
from factmill.streams.cli.spending import show_spending
from factmill.streams.cli.terminal import print_json, say, show_table
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.monitoring.heartbeat import Heartbeat
from factmill.streams.operations.status import StageStatus, Status, read_status


@flags.with_settings(*flags.PIPELINE)
async def status(settings: Settings, as_json: flags.AsJson = False) -> None:
    """Show each stage's lag, oldest unfinished record and reason for holding, and each worker's spending."""
    async with Cluster.connect(settings) as cluster:
        found = await read_status(cluster)
    if as_json:
        print_json(found)
        return
    columns = ("Agent", "Topic", "Lag", "Waiting for", "Records/s", "Dead letters")
    show_table("Stages", columns, [_stage_row(stage) for stage in found.stages])
    show_table(
        "Workers, counted from their start",
        ("Worker", "Model", "Partitions", "Calls", "Tokens in", "Cached", "Tokens out", "Cost"),
        [_worker_row(worker) for worker in found.workers],
    )
    show_spending(found.spending, found.workers)
    for note in _notes(found):
        say(note)


def _stage_row(stage: StageStatus) -> tuple[object, ...]:
    seconds = stage.oldest_unfinished_seconds
    waited = "" if seconds is None else timedelta(seconds=round(seconds))
    return stage.agent, stage.topic, f"{stage.lag:,}", waited, f"{stage.records_a_second:.1f}", stage.open_dead_letters


def _worker_row(worker: Heartbeat) -> tuple[object, ...]:
    counts = (worker.calls, worker.usage.input_tokens, worker.usage.cached_tokens, worker.usage.output_tokens)
    cost = format_cost(worker.cost_usd if worker.calls else 0)
    return worker.worker, worker.model, sum(worker.open_partitions.values()), *(f"{n:,}" for n in counts), cost


def _notes(found: Status) -> Iterator[str]:
    """Outside the tables, where nothing is cut short or wrapped, so that a place can be copied."""
    for stage in found.stages:
        if stage.oldest_unfinished:
            name = "no id" if stage.oldest_unfinished_id is None else f"id {stage.oldest_unfinished_id!r}"
            group = stage.oldest_unfinished_group_id
            yield f"{stage.agent} waits on {stage.oldest_unfinished}: group {group!r}, {name}."
        if stage.holding:
            yield f"{stage.agent} is holding {stage.topic}: {stage.holding}"
    if found.bulk_lag:
        yield f"About {found.bulk_lag:,} records of replays and bulk loads are queued."
    yield from dict.fromkeys(worker.warning for worker in found.workers if worker.warning)
    if not found.workers:
        yield "No worker is running."
