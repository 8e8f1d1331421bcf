"""`--dry-run`, for `send` and `replay`."""

from collections.abc import AsyncIterable
from dataclasses import asdict
from typing import Annotated

import typer

from factmill.agents.core.records import Output
from factmill.agents.llm.costs.prices import PRICE_HINT, format_cost
from factmill.streams.cli.terminal import out, plain, print_json
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count the calls, tokens and dollars that it would cost.")]


async def show_estimate(
    settings: Settings, cluster: Cluster | None, work: AsyncIterable[list[Output]], *, as_json: bool
) -> None:
    from factmill.streams.operations.estimate import estimate

    total = await estimate(settings, cluster, work)
    if as_json:
        print_json({"model": settings.model, **asdict(total)})
        return
    out.print(plain(f"Records: {total.records:,}\nWith no recorded result from {settings.model}: {total.need_model:,}"))
    out.print(f"Calls: {total.calls:,}\nInput tokens: about {total.input_tokens:,}")
    out.print(f"Output tokens: about {total.output_tokens:,}" + (", without reasoning" if total.calls else ""))
    if total.cost_usd is None:
        out.print(f"Cost: unknown. {PRICE_HINT}")
    else:
        out.print(f"Cost: {'about ' if total.cost_usd else ''}{format_cost(total.cost_usd)}")
    out.print("Nothing was sent.")
