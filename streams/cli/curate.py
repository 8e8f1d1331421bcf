"""`factmill curate`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer

from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import out, plain, print_json
from factmill.streams.client import Client
from factmill.streams.config.settings import Settings
from factmill.streams.curation import CurationRecord

T = TypeVar("T")

app = typer.Typer(help="Correct the memory: merge, split, reject, correct, pin, and undo.", no_args_is_help=True)

Group = Annotated[str, typer.Option("--group", "--group-id", help="Whose memory.", show_default=False)]
EntityName = Annotated[str, typer.Argument(help="An entity's name, id or external id.", show_default=False)]
ClaimWords = Annotated[str, typer.Argument(help="A claim's id, or words that only it has.", show_default=False)]
By = Annotated[str | None, typer.Option(help="Who decided; default your login name.")]
Reason = Annotated[str | None, typer.Option(help="Why. It is stored with the curation.")]
Part = Annotated[str | None, typer.Option(help="The right one.")]
Day = Annotated[str | None, typer.Option(help="The right date, such as 2024-03-09.")]


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
def merge(
    settings: Settings,
    entity: EntityName,
    into: EntityName,
    group: Group,
    by: By = None,
    reason: Reason = None,
    as_json: flags.AsJson = False,
) -> None:
    """Make two entities one, under the name and id of INTO."""
    _report(_call(settings, lambda client: client.merge_entities(group, entity, into, by=by, reason=reason)), as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
def split(
    settings: Settings,
    entity: EntityName,
    group: Group,
    name: Annotated[str | None, typer.Option(help="An alias that is someone else's name.")] = None,
    fragment: Annotated[list[str] | None, typer.Option(help="A fragment that means someone else; repeatable.")] = None,
    by: By = None,
    reason: Reason = None,
    as_json: flags.AsJson = False,
) -> None:
    """Take a name, or the mentions in some fragments, out of an entity."""

    def call(client: Client) -> Awaitable[CurationRecord]:
        return client.split_entity(group, entity, name=name, fragments=fragment or (), by=by, reason=reason)

    _report(_call(settings, call), as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
def reject(
    settings: Settings,
    claim: ClaimWords,
    group: Group,
    by: By = None,
    reason: Reason = None,
    as_json: flags.AsJson = False,
) -> None:
    """Remove a wrong claim, and keep the rest of what its fragments say."""
    _report(_call(settings, lambda client: client.reject_claim(group, claim, by=by, reason=reason)), as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
def correct(
    settings: Settings,
    claim: ClaimWords,
    group: Group,
    subject: Part = None,
    predicate: Part = None,
    object: Part = None,
    valid_at: Day = None,
    invalid_at: Day = None,
    by: By = None,
    reason: Reason = None,
    as_json: flags.AsJson = False,
) -> None:
    """Replace a claim with one that differs in the parts given."""

    def call(client: Client) -> Awaitable[CurationRecord]:
        parts = {"subject": subject, "predicate": predicate, "object": object}
        return client.correct_claim(
            group, claim, **parts, valid_at=valid_at, invalid_at=invalid_at, by=by, reason=reason
        )

    _report(_call(settings, call), as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
def pin(
    settings: Settings,
    claim: ClaimWords,
    group: Group,
    by: By = None,
    reason: Reason = None,
    as_json: flags.AsJson = False,
) -> None:
    """Make a claim hold, whatever else is said."""
    _report(_call(settings, lambda client: client.pin_claim(group, claim, by=by, reason=reason)), as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
def undo(
    settings: Settings,
    curation: Annotated[str, typer.Argument(help="The id that the curation printed.", show_default=False)],
    group: Group,
) -> None:
    """Take a curation back."""
    _call(settings, lambda client: client.undo_curation(group, curation))
    out.print("Undone.")


@app.command("list")
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
def list_curations(settings: Settings, group: Group, as_json: flags.AsJson = False) -> None:
    """Show the curations that are in force."""
    records = _call(settings, lambda client: client.curations(group))
    for record in records:
        if as_json:
            print_json(record.model_dump(mode="json"))
        else:
            why = f" ({record.reason})" if record.reason else ""
            _say(f"{record.id}  {record.at:%Y-%m-%d %H:%M}  {record.by}  {record.action} {record.summary}{why}")
    if not (records or as_json):
        out.print("No curations.")


def _call(settings: Settings, call: Callable[[Client], Awaitable[T]]) -> T:
    async def run() -> T:
        async with Client(settings) as client:
            return await call(client)

    return asyncio.run(run())


def _report(record: CurationRecord, as_json: bool) -> None:
    if as_json:
        print_json(record.model_dump(mode="json"))
    else:
        _say(f"{record.summary}. To undo it: factmill curate undo {record.id} --group {record.group_id}")


def _say(line: str) -> None:
    out.print(plain(line), soft_wrap=True)
