"""`factmill diff`."""

from typing import Annotated

import typer
from pydantic import ValidationError

from factmill.agents.llm.costs.prices import format_cost
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import err, out, plain, print_json, show_table
from factmill.streams.config.settings import Settings
from factmill.streams.operations.diff import Dates, Side, Stated, read_difference


@flags.with_settings(*flags.PIPELINE)
async def diff(
    settings: Settings,
    other: Annotated[str, typer.Argument(metavar="PREFIX", help="The other pipeline's --output-prefix.")],
    group: flags.Group = None,
    examples: Annotated[int, typer.Option(min=0, help="Claims to show of each kind.")] = 10,
    as_json: flags.AsJson = False,
) -> None:
    """Show the claims that another pipeline on the same inputs gains, loses and dates differently, and its cost."""
    if other == settings.pipeline_prefix:
        raise typer.BadParameter(f"{other!r} is this pipeline's own prefix; name the other one", param_hint="PREFIX")
    try:
        second = Settings.model_validate(dict(settings) | {"output_prefix": other})
    except ValidationError:
        raise typer.BadParameter("use letters, digits, dots, - and _", param_hint="PREFIX") from None
    found = await read_difference(settings, second, group_id=group, examples=examples)
    for side in (found.current, found.other):
        if side.backlog:
            err.print(plain(f"Warning: {side.prefix} is still about {side.backlog:,} records behind."))
    if as_json:
        print_json(found)
        return
    columns = ("Pipeline", "Model", "Fragments", "Claims", "Dead letters", "Tokens in", "Tokens out", "Cost")
    show_table("Pipelines", columns, [_summary(found.current), _summary(found.other)])
    counts = f"gains {found.gained:,}, loses {found.lost:,} and redates {found.redated:,}"
    out.print(plain(f"{other} {counts}. Unchanged: {found.unchanged:,}."))
    for title, claims in (("Gained", found.gained_examples), ("Lost", found.lost_examples)):
        if claims:
            rows = [(claim.group_id, _wording(claim), _period(claim.dates), claim.quote or "") for claim in claims]
            show_table(title, ("Group", "Claim", "Dates", "Quote"), rows)
    if changes := found.redated_examples:
        rows = [(x.claim.group_id, _wording(x.claim), _period(x.was), _period(x.claim.dates)) for x in changes]
        show_table("Redated", ("Group", "Claim", "Was", "Now"), rows)


def _summary(side: Side) -> tuple[str, ...]:
    counts = (side.fragments, side.claims, side.open_dead_letters, side.usage.input_tokens, side.usage.output_tokens)
    return side.prefix, ", ".join(side.models), *(f"{count:,}" for count in counts), format_cost(side.cost_usd)


def _wording(claim: Stated) -> str:
    notes = " (negated)" * claim.negated + " (hedged)" * claim.hedged
    return f"{claim.subject} {claim.predicate} {claim.object}".strip() + notes


def _period(dates: Dates) -> str:
    start = f"from {dates.valid_at.date()}" if dates.valid_at else ""
    end = f"to {dates.invalid_at.date()}" if dates.invalid_at else "ended" * dates.ended
    return f"{start} {end}".strip() or "undated"
