"""`factmill check`."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from factmill.agents.llm.costs.prices import PRICE_HINT, format_cost
from factmill.schemas import SetupError, Statement
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import EXIT_DEAD_LETTERS, err, plain, print_json, say
from factmill.streams.config.settings import Settings
from factmill.streams.messages.wording import counted

if TYPE_CHECKING:
    from factmill.streams.monitoring.check import CheckedTurn, CheckReport

_PROJECTED_TURNS = 1000


@flags.with_settings("model", "base_url", "ontology")
def check(
    settings: Settings,
    texts: Annotated[list[str] | None, typer.Argument(help="Turns of your own; default a sample of three.")] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Try the model on a few turns, and show its speed, its cost and what it finds. Needs no broker.

    Exits with 0, with 1 if the model answers badly, or with 2 if it cannot be used.
    """
    from factmill.streams.monitoring.check import check_model

    if not all(text.strip() for text in texts or ()):
        raise typer.BadParameter("a turn cannot be empty")
    err.print(plain(f"Trying {settings.model}. A model on a CPU can take a few minutes."))
    try:
        with err.status("Starting") as status:
            report = asyncio.run(check_model(settings, texts or (), lambda line: status.update(plain(line))))
    except SetupError as error:
        if as_json:
            print_json({"model": settings.model, "reachable": False, "problems": [str(error)]})
        raise
    if as_json:
        print_json({"reachable": True} | report.model_dump(mode="json"))
    else:
        for line in _lines(report):
            say(line)
    raise typer.Exit(EXIT_DEAD_LETTERS if report.problems else 0)


def _lines(report: "CheckReport") -> Iterator[str]:
    for turn in report.turns:
        yield f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text
        yield from (f"    {line}" for line in list(_findings(turn)) or ["nothing found"])
    yield ""
    count = len(report.turns)
    speed = [f"{report.seconds:.1f} s for {counted(count, 'turn')}"]
    if report.first_output_seconds is not None:
        speed.append(f"first output after {report.first_output_seconds:.1f} s")
    if report.output_tokens_a_second:
        speed.append(f"{report.output_tokens_a_second:.0f} output tokens a second")
    yield f"Model:  {report.model}, {'reachable' if report.calls else 'run on this machine at no cost'}"
    yield f"Speed:  {', '.join(speed)}"
    if report.calls:
        reasoning = f" ({report.reasoning_tokens:,} of them reasoning)" if report.reasoning_tokens else ""
        calls = counted(report.calls, "call")
        yield f"Tokens: {report.input_tokens:,} in and {report.output_tokens:,} out{reasoning}, in {calls}"
        if (cost := report.cost_usd) is None:
            yield f"Cost:   unknown. {PRICE_HINT}"
        else:
            projected = format_cost(cost / count * _PROJECTED_TURNS)
            yield f"Cost:   {format_cost(cost)}, or about {projected} for {_PROJECTED_TURNS:,} such turns"
    yield from [f"Problem: {problem}" for problem in report.problems] or ["The model works."]


def _findings(turn: "CheckedTurn") -> Iterator[str]:
    if turn.error:
        yield f"failed with {turn.error.error_code}"
    if found := turn.found:
        yield from (f"{r.from_entity} {r.relation_type} {r.to_entity}{_qualifiers(r)}" for r in found.relations)
        yield from (f"{claim.content}{_qualifiers(claim)}" for claim in found.claims)
        yield from (f"rejected one {item.kind}: {item.reason}" for item in found.rejected)


def _qualifiers(statement: Statement) -> str:
    notes = {
        f"from {statement.valid_at and statement.valid_at.date()}": statement.valid_at,
        f"until {statement.invalid_at and statement.invalid_at.date()}": statement.invalid_at,
        "ended": statement.ended and not statement.invalid_at,
        "negated": statement.negated,
        "hedged": statement.hedged,
    }
    held = [note for note, holds in notes.items() if holds]
    return f" ({', '.join(held)})" if held else ""
