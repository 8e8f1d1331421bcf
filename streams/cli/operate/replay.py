"""`factmill replay` and `factmill skip-expired`."""

import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated

import typer
from rich.progress import Progress

from factmill.agents.core import clock
from factmill.agents.core.records import Output
from factmill.agents.intake import into_bulk_lane
from factmill.schemas import RecordError
from factmill.schemas.topics import INPUTS
from factmill.streams.cli import options as flags
from factmill.streams.cli.dry_run import DryRun, show_estimate
from factmill.streams.cli.operate.waiting import wait_for_workers
from factmill.streams.cli.priority import give_way
from factmill.streams.cli.terminal import err, out, print_json
from factmill.streams.config.durations import parse_duration
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster, input_topics
from factmill.streams.kafka.sender import Sender
from factmill.streams.kafka.topics import ensure_pipeline
from factmill.streams.operations.replay import Selection, bounds, replay_work

_TIME = "an ISO 8601 time (UTC unless it has a zone), or an age such as 2h"


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        try:
            return clock.now() - timedelta(seconds=parse_duration(text))
        except (ValueError, OverflowError):
            raise typer.BadParameter(f"{text!r} is not {_TIME}") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@flags.with_settings(*flags.PIPELINE, "model")
async def replay(
    settings: Settings,
    context: typer.Context,
    topic: Annotated[str, typer.Argument(help="An input topic, such as fragments.")],
    since: Annotated[datetime | None, typer.Option(parser=_moment, metavar="TIME", help=f"From {_TIME}.")] = None,
    until: Annotated[
        datetime | None, typer.Option(parser=_moment, metavar="TIME", help="Up to, not including.")
    ] = None,
    from_offset: Annotated[int | None, typer.Option(min=0, help="From this offset of each partition.")] = None,
    to_offset: Annotated[int | None, typer.Option(min=0, help="Up to, not including.")] = None,
    partition: Annotated[int | None, typer.Option(min=0, help="Only this partition.")] = None,
    group: flags.Group = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Call the model even where nothing has changed.")] = False,
    dry_run: DryRun = False,
    wait: flags.Wait = True,
    as_json: flags.AsJson = False,
) -> None:
    """Process a range of an input topic again. Unchanged records cost no model call, and live ones go first.

    The workers' settings decide the model; --model only tells --dry-run what they are.
    """
    if context.params["model"] and not dry_run:
        raise typer.BadParameter("restart the workers with the new model, then replay", param_hint="--model")
    inputs = INPUTS if topic.removeprefix(settings.prefix) in INPUTS else await input_topics(settings)
    selection = Selection(
        flags.named_topic(topic, inputs, settings), since, until, partition, from_offset, to_offset, group
    )
    give_way()
    async with Cluster.connect(settings) as cluster:
        work = _selected(cluster, selection, fresh=fresh)
        if dry_run:
            await show_estimate(settings, cluster, work, as_json=as_json)
            return
        await ensure_pipeline(cluster, await cluster.topology())
        count = 0
        async with Sender.connect(settings) as sender:
            async for outputs in work:
                # A record too large to send is one that intake has already refused.
                with suppress(RecordError):
                    await sender.resend(map(into_bulk_lane, outputs))
                    count += 1
        done = wait and await wait_for_workers(cluster)
    if as_json:
        print_json({"records": count, "done": done})
    else:
        out.print(f"{'Replayed' if done else 'Queued'} {count:,} of {settings.topic_name(selection.topic)}.")


async def _selected(cluster: Cluster, selection: Selection, *, fresh: bool) -> AsyncIterator[list[Output]]:
    starts, ends = await bounds(cluster, selection)
    with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
        bar = progress.add_task("Reading", total=sum(ends[partition] - starts[partition] for partition in ends))
        advance = partial(progress.advance, bar)
        async for work in replay_work(
            cluster, selection, (starts, ends), replay=uuid.uuid4().hex, fresh=fresh, advance=advance
        ):
            yield work


@flags.with_settings(*flags.PIPELINE)
async def skip_expired(settings: Settings) -> None:
    """Accept the loss of records that expired before they were processed, so that workers can start again."""
    from factmill.streams.operations import skip_expired

    async with Cluster.connect(settings) as cluster:
        moved = await skip_expired.skip_expired(cluster)
    for partition, (old, new) in moved.items():
        out.print(f"{partition.topic} partition {partition.partition} goes on from offset {new}, not {old}.")
    if not moved:
        out.print("Nothing has expired.")
