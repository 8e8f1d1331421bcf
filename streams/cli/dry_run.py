"""`--dry-run`, for `send` and `replay`."""

from collections.abc import AsyncIterable
from dataclasses import asdict
from typing import Annotated

import typer

from factmill.agents.core.records import Output
from factmill.streams.cli.terminal import out, plain, print_json
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count the calls and tokens that it would cost.")]


async def show_estimate(
    settings: Settings, cluster: Cluster | None, work: AsyncIterable[list[Output]], *, as_json: bool
) -> None:
    from factmill.streams.operations.estimate import estimate

    total = await estimate(settings, cluster, work)
    if as_json:
        print_json({"model": settings.model, **asdict(total)})
        return
    out.print(plain(f"Records: {total.records:,}\nWith no recorded result from {settings.model}: {total.need_model:,}"))
    out.print(f"Calls: {total.calls:,}\nInput tokens: about {total.input_tokens:,}\nNothing was sent.")
