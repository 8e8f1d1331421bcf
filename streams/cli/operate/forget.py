"""`factmill forget`."""

import asyncio
from typing import Annotated

import typer

from factmill.schemas import Receipt
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import out, print_json
from factmill.streams.client import Client


def forget(
    group: Annotated[str, typer.Option("--group", "--group-id", help="Whose memory.", show_default=False)],
    record_id: Annotated[str | None, typer.Option("--id", help="A fragment's, document's or request's id.")] = None,
    conversation: Annotated[str | None, typer.Option("--conversation", "--conversation-id")] = None,
    speaker: Annotated[str | None, typer.Option("--speaker", "--speaker-id", help="A speaker_id or a name.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole group.")] = False,
    kinds: Annotated[
        list[flags.Kind] | None, typer.Option("--kind", help="Where to look for --id; default all.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the receipts.")] = 300,
    as_json: flags.AsJson = False,
    broker: flags.Broker = None,
    prefix: flags.Prefix = None,
    output_prefix: flags.OutputPrefix = None,
    overrides: flags.Overrides = None,
) -> None:
    """Erase the records that match every name given, from every agent, and wait for the receipts."""
    if everything == bool(record_id or conversation or speaker):
        raise typer.BadParameter("give --id, --conversation or --speaker, or else --all for the whole group")
    if kinds and not record_id:
        raise typer.BadParameter("a conversation, speaker or group is erased from every kind", param_hint="--kind")
    settings = flags.configure(overrides, broker=broker, prefix=prefix, output_prefix=output_prefix)

    async def erase() -> list[Receipt]:
        async with Client(settings) as client:
            return await client.forget(
                group,
                id=record_id,
                conversation_id=conversation,
                speaker_id=speaker,
                all=everything,
                kinds=[kind.topic for kind in kinds] if kinds else None,
                timeout=timeout,
            )

    receipts = asyncio.run(erase())
    if as_json:
        for receipt in receipts:
            print_json(receipt.model_dump(mode="json"))
    else:
        out.print("Forgotten. The input topics keep the original records until their retention ends.")
