"""`factmill dlq`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from factmill.agents.text.redaction import Redactor
from factmill.schemas import DeadLetter, ErrorCode, OriginalRecord, SetupError, format_utc
from factmill.streams.cli import options as flags
from factmill.streams.cli.operate.waiting import wait_for_workers
from factmill.streams.cli.terminal import EXIT_DEAD_LETTERS, out, plain, print_json, say, show_table
from factmill.streams.config.settings import Settings
from factmill.streams.files.rows import place_of
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sender import Sender
from factmill.streams.operations.dead_letters import fetch_original, read_letters, redriven

app = typer.Typer(help="List, show and redrive dead letters.", no_args_is_help=True)

Code = Annotated[ErrorCode | None, typer.Option("--code", case_sensitive=False, help="Only this error code.")]

_SHORT_ID = 12


@app.command("list")
@flags.with_settings(*flags.PIPELINE)
async def list_letters(
    settings: Settings,
    code: Code = None,
    group: flags.Group = None,
    only_open: Annotated[bool, typer.Option("--open", help="Leave out the resolved ones.")] = False,
    as_json: flags.AsJson = False,
) -> None:
    """List dead letters, open and resolved, oldest first."""
    letters = [x for x in await _matching(settings, (), code, group) if x.status == "open" or not only_open]
    if as_json:
        for letter in letters:
            print_json(letter)
    elif letters:
        columns = ("Id", "Status", "Code", "Group", "Sent", "From", "Cause")
        show_table("Dead letters", columns, [_row(letter) for letter in letters])
    else:
        out.print("No dead letters.")


@app.command()
@flags.with_settings(*flags.PIPELINE)
async def show(
    settings: Settings,
    letter_id: Annotated[str, typer.Argument(metavar="ID", help="An id, or the start of one.")],
    raw: Annotated[bool, typer.Option("--raw", help="Write the original bytes alone, to save and correct.")] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Show one dead letter with its original record."""
    [letter] = await _matching(settings, [letter_id], None, None)
    if as_json:
        print_json(letter)
    elif raw:
        async with Cluster.connect(settings) as cluster:
            value = (await fetch_original(cluster, letter)).value or b""
        out.print(plain(_text(value))) if out.is_terminal else sys.stdout.buffer.write(value)
    else:
        out.print(plain(json.dumps(letter.model_dump(mode="json", exclude={"original"}), indent=2, ensure_ascii=False)))
        if original := letter.original:
            headers = (f"header {name}: {_text(value)}" for name, value in original.headers)
            lines = (f"key: {_text(original.key)}", *headers, f"value: {_text(original.value)}")
            say("\n".join(lines))


@app.command()
@flags.with_settings(*flags.PIPELINE)
async def redrive(
    settings: Settings,
    ids: Annotated[list[str] | None, typer.Argument(help="Ids, or the starts of them.")] = None,
    code: Code = None,
    group: flags.Group = None,
    everything: Annotated[bool, typer.Option("--all", help="Every open letter.")] = False,
    payload: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A corrected record, for one letter.")
    ] = None,
    wait: flags.Wait = True,
) -> None:
    """Try open letters again. Exits with 1 if any of them fails again."""
    if not (ids or code or group or everything):
        raise typer.BadParameter("name the letters, or give --code, --group or --all")
    letters = [x for x in await _matching(settings, ids or (), code, group) if x.status == "open"]
    if not letters:
        out.print("No open letter matches.")
        return
    if payload and len(letters) > 1:
        raise typer.BadParameter(f"it corrects one letter, and {len(letters)} match", param_hint="--payload")
    failed = await _redrive(settings, letters, payload.read_bytes() if payload else None, wait=wait)
    raise typer.Exit(EXIT_DEAD_LETTERS if failed else 0)


async def _redrive(settings: Settings, letters: list[DeadLetter], payload: bytes | None, *, wait: bool) -> int:
    async with Cluster.connect(settings) as cluster:
        inputs = (await cluster.topology()).inputs
        if payload is not None:
            payload = Redactor(settings).record(payload)
        async with Sender.connect(settings) as sender:
            for letter in letters:
                original = await fetch_original(cluster, letter) if payload is None else letter.original
                await sender.resend(redriven(letter, original or OriginalRecord(), payload, inputs))
        if not (wait and await wait_for_workers(cluster)):
            out.print(f"Queued {len(letters):,}.")
            return 0
        # By origin, since a correction that names another group fails under another id.
        tried = {(letter.source, letter.part) for letter in letters}
        failed = [x for x in await read_letters(cluster) if x.status == "open" and (x.source, x.part) in tried]
    out.print(f"Redrove {len(letters):,}; {len(failed):,} failed again.")
    return len(failed)


async def _matching(
    settings: Settings, ids: Sequence[str], code: ErrorCode | None, group: str | None
) -> list[DeadLetter]:
    async with Cluster.connect(settings) as cluster:
        letters = await read_letters(cluster)
    for start in ids:
        if (count := sum(letter.id.startswith(start) for letter in letters)) != 1:
            raise SetupError(f"{count or 'No'} dead letters have an id that starts with {start!r}.")
    return [
        letter
        for letter in letters
        if (not ids or letter.id.startswith(tuple(ids)))
        and code in (None, letter.error.error_code)
        and group in (None, letter.group_id)
    ]


def _row(letter: DeadLetter) -> tuple[str, ...]:
    where = (letter.group_id, format_utc(letter.source.time), place_of(letter))
    return letter.id[:_SHORT_ID], letter.status, letter.error.error_code, *where, letter.error.message


def _text(value: bytes | None) -> str:
    return "null" if value is None else value.decode(errors="backslashreplace")
