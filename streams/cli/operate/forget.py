"""`factmill forget`."""

import asyncio
from contextlib import suppress
from typing import Annotated

import typer
from aiokafka.errors import KafkaError

from factmill.schemas import Receipt
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import err, out, print_json
from factmill.streams.client import Client
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster, input_topics


@flags.with_settings(*flags.PIPELINE)
def forget(
    settings: Settings,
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
) -> None:
    """Erase the records that match every name given, from every agent, and wait for the receipts."""
    if everything == bool(record_id or conversation or speaker):
        raise typer.BadParameter("give --id, --conversation or --speaker, or else --all for the whole group")
    if kinds and not record_id:
        raise typer.BadParameter("a conversation, speaker or group is erased from every kind", param_hint="--kind")

    async def erase() -> list[Receipt]:
        async with Client(settings) as client:
            return await client.forget(
                group,
                id=record_id,
                conversation_id=conversation,
                speaker_id=speaker,
                all=everything,
                kinds=[kind.topic for kind in kinds] if kinds else await input_topics(settings),
                timeout=timeout,
            )

    receipts = asyncio.run(erase())
    count = sum(receipt.retracted for receipt in receipts)
    if as_json:
        for receipt in receipts:
            print_json(receipt.model_dump(mode="json"))
    elif count:
        records = "1 record" if count == 1 else f"{count:,} records"
        out.print(f"Forgotten: {records}. The input topics keep the originals until their retention ends.")
    if not count:
        err.print(
            "Warning: 0 records matched, not counting dead letters. Groups, ids and speakers must be spelt exactly "
            "as they were sent, capitals included."
        )
    asyncio.run(_check_may_delete(settings))


async def _check_may_delete(settings: Settings) -> None:
    """Raises SetupError without the right that workers need to trim the internal topics. It deletes nothing."""
    async with Cluster.connect(settings) as cluster:
        if internal := await cluster.partitions(*(await cluster.topology()).internal):
            with suppress(KafkaError):
                await cluster.delete_before(await cluster.starts(internal))
