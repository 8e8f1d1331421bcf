"""`factmill keys`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import typer

from factmill.schemas import format_utc
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import err, out, print_json, remark, show_table
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.server.keys import USUAL_RATE, Key, Keyring

app = typer.Typer(help="Create, list and revoke the keys of the HTTP API.", no_args_is_help=True)

Groups = Annotated[
    list[str],
    typer.Option("--group", metavar="PATTERN", help="A group's id, in which * stands for anything; repeatable."),
]


@app.command()
@flags.with_settings("broker", "prefix")
async def create(
    settings: Settings,
    groups: Groups,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can search, list and export only.")] = False,
    name: Annotated[str | None, typer.Option(help="What it is for.")] = None,
    rate: Annotated[int, typer.Option(help="Requests a second, on each server.")] = USUAL_RATE,
) -> None:
    """Print a new key. Only its hash is kept, so it cannot be shown again."""
    async with _keyring(settings) as ring:
        key, secret = await ring.create(groups, read_only=read_only, name=name, rate=rate)
    print(secret)
    remark(f"The key {key.id} may {_rights(key)} {', '.join(key.groups)}.")


@app.command("list")
@flags.with_settings("broker", "prefix")
async def list_keys(settings: Settings, as_json: flags.AsJson = False) -> None:
    """Show the keys, without their secrets."""
    async with _keyring(settings) as ring:
        keys = ring.keys
    if as_json:
        for key in keys:
            print_json(key.model_dump(mode="json", exclude={"sha256"}))
    elif keys:
        rows = [
            (key.id, key.name or "", ", ".join(key.groups), _rights(key), key.rate, format_utc(key.created_at)[:10])
            for key in keys
        ]
        show_table("Keys", ("id", "name", "groups", "may", "rate", "created"), rows)
    else:
        err.print("There is no key yet. `factmill keys create --group PATTERN` makes one.")


@app.command()
@flags.with_settings("broker", "prefix")
async def revoke(
    settings: Settings, key: Annotated[str, typer.Argument(help="The key's id, or the key itself.")]
) -> None:
    """Have every server refuse a key from now on."""
    async with _keyring(settings) as ring:
        revoked = await ring.revoke(key.strip())
    out.print(f"The key {revoked.id} is revoked.")


def _rights(key: Key) -> str:
    return "nothing: revoked" if key.revoked_at else "read" if key.read_only else "read and write"


@asynccontextmanager
async def _keyring(settings: Settings) -> AsyncIterator[Keyring]:
    async with Cluster.connect(settings) as cluster:
        await (ring := Keyring(cluster)).open()
        yield ring
