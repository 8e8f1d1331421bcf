"""`factmill curate`."""

from typing import Annotated

import typer

from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import out, print_json, say
from factmill.streams.client import Client
from factmill.streams.config.settings import Settings
from factmill.streams.curation import CurationRecord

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
async def merge(
    settings: Settings,
    entity: EntityName,
    into: EntityName,
    group: Group,
    by: By = None,
    reason: Reason = None,
    as_json: flags.AsJson = False,
) -> None:
    """Make two entities one, under the name and id of INTO."""
    async with Client(settings) as client:
        _report(await client.merge_entities(group, entity, into, by=by, reason=reason), as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
async def split(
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
    async with Client(settings) as client:
        record = await client.split_entity(group, entity, name=name, fragments=fragment or (), by=by, reason=reason)
    _report(record, as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
async def reject(
    settings: Settings,
    claim: ClaimWords,
    group: Group,
    by: By = None,
    reason: Reason = None,
    as_json: flags.AsJson = False,
) -> None:
    """Remove a wrong claim, and keep the rest of what its fragments say."""
    async with Client(settings) as client:
        _report(await client.reject_claim(group, claim, by=by, reason=reason), as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
async def correct(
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
    parts = {"subject": subject, "predicate": predicate, "object": object}
    async with Client(settings) as client:
        record = await client.correct_claim(
            group, claim, **parts, valid_at=valid_at, invalid_at=invalid_at, by=by, reason=reason
        )
    _report(record, as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
async def pin(
    settings: Settings,
    claim: ClaimWords,
    group: Group,
    by: By = None,
    reason: Reason = None,
    as_json: flags.AsJson = False,
) -> None:
    """Make a claim hold, whatever else is said."""
    async with Client(settings) as client:
        _report(await client.pin_claim(group, claim, by=by, reason=reason), as_json)


@app.command()
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
async def undo(
    settings: Settings,
    curation: Annotated[str, typer.Argument(help="The id that the curation printed.", show_default=False)],
    group: Group,
) -> None:
    """Take a curation back."""
    async with Client(settings) as client:
        await client.undo_curation(group, curation)
    out.print("Undone.")


@app.command("list")
@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
async def list_curations(settings: Settings, group: Group, as_json: flags.AsJson = False) -> None:
    """Show the curations that are in force."""
    async with Client(settings) as client:
        records = await client.curations(group)
    for record in records:
        if as_json:
            print_json(record)
        else:
            why = f" ({record.reason})" if record.reason else ""
            say(f"{record.id}  {record.at:%Y-%m-%d %H:%M}  {record.by}  {record.action} {record.summary}{why}")
    if not (records or as_json):
        out.print("No curations.")


def _report(record: CurationRecord, as_json: bool) -> None:
    if as_json:
        print_json(record)
    else:
        say(f"{record.summary}. To undo it: factmill curate undo {record.id} --group {record.group_id}")
