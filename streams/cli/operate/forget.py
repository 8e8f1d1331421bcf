"""`factmill forget`."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer
from aiokafka.errors import KafkaError

from factmill.agents.core import clock
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import err, out, print_json, say
from factmill.streams.client import Client
from factmill.streams.client.receipts import Forgotten
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.messages.wording import counted


@flags.with_settings(*flags.PIPELINE, "store", "data_dir")
async def forget(
    settings: Settings,
    group: Annotated[str, typer.Option("--group", "--group-id", help="Whose memory.", show_default=False)],
    record_id: Annotated[str | None, typer.Option("--id", help="A record's or a claim's id.")] = None,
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
    async with Client(settings) as client:
        receipts = await client.forget(
            group,
            id=record_id,
            conversation_id=conversation,
            speaker_id=speaker,
            all=everything,
            kinds=[kind.topic for kind in kinds] if kinds else None,
            timeout=timeout,
        )
    count = sum(receipt.retracted for receipt in receipts)
    if as_json:
        for receipt in receipts:
            print_json(receipt)
    elif count:
        out.print(f"Forgotten: {counted(count, 'record')}. {_when_gone(receipts[0])}")
    for line in () if as_json else _what_is_left(receipts[0]):
        say(line)
    if not count:
        err.print("Warning: 0 records matched. Spell groups and speakers exactly as they were sent, capitals included.")
    from factmill.streams.lasting.journal import is_lasting

    if not (settings.store and is_lasting(settings)):
        await _check_may_delete(settings)


def _when_gone(receipt: Forgotten) -> str:
    if receipt.gone_by is None:
        return "The topics' settings set no time by which the text leaves them, or this user may not read those."
    if receipt.gone_by <= clock.now():
        return "The text has left the disk."
    return f"The text will have left every topic by {receipt.gone_by:%Y-%m-%d %H:%M} UTC."


def _what_is_left(receipt: Forgotten) -> Iterator[str]:
    if receipt.still_held_in:
        yield "These records still hold the words. To forget one, give:"
    for turn in receipt.still_held_in:
        where = f" --conversation {shlex.quote(turn.conversation_id)}" if turn.conversation_id else ""
        yield f"  --id {shlex.quote(turn.id)}{where}" + (f"  # said by {turn.speaker}" if turn.speaker else "")
    if receipt.groups_left:
        yield "These are groups of their own, and are still there. To forget one, give:"
    for group in receipt.groups_left:
        yield f"  --group {shlex.quote(group)} --all"


async def _check_may_delete(settings: Settings) -> None:
    """Raises SetupError without the right that workers need to trim the internal topics. It deletes nothing."""
    async with Cluster.connect(settings) as cluster:
        if internal := await cluster.partitions(*(await cluster.topology()).internal):
            with suppress(KafkaError):
                await cluster.delete_before(await cluster.starts(internal))
