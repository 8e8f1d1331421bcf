"""`factmill status`."""

import asyncio
from datetime import timedelta

from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import out, print_json, show_table
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.operations.status import StageStatus, Status, read_status


def status(
    as_json: flags.AsJson = False,
    broker: flags.Broker = None,
    prefix: flags.Prefix = None,
    output_prefix: flags.OutputPrefix = None,
    overrides: flags.Overrides = None,
) -> None:
    """Show each stage's lag, oldest unfinished record and reason for holding, and each worker's spending."""
    found = asyncio.run(_read(flags.configure(overrides, broker=broker, prefix=prefix, output_prefix=output_prefix)))
    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    show_table(
        "Stages",
        ("Agent", "Topic", "Lag", "Oldest unfinished", "Records/s", "Dead letters", "Holding"),
        [
            (
                s.agent,
                s.topic,
                f"{s.lag:,}",
                _oldest(s),
                f"{s.records_a_second:.1f}",
                s.open_dead_letters,
                s.holding or "",
            )
            for s in found.stages
        ],
    )
    show_table(
        "Workers, counted from their start",
        ("Worker", "Model", "Partitions", "Calls", "Tokens in", "Cached", "Tokens out"),
        [
            (
                worker.worker,
                worker.model,
                sum(worker.open_partitions.values()),
                *(
                    f"{n:,}"
                    for n in (
                        worker.calls,
                        worker.usage.input_tokens,
                        worker.usage.cached_tokens,
                        worker.usage.output_tokens,
                    )
                ),
            )
            for worker in found.workers
        ],
    )
    if not found.workers:
        out.print("No worker is running.")


async def _read(settings: Settings) -> Status:
    async with Cluster.connect(settings) as cluster:
        return await read_status(cluster)


def _oldest(stage: StageStatus) -> str:
    if stage.oldest_unfinished_seconds is None:
        return ""
    return f"{timedelta(seconds=round(stage.oldest_unfinished_seconds))} {stage.oldest_unfinished}"
