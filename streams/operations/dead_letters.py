"""Reads dead letters, and sends them round again."""

import uuid
from collections.abc import Sequence

from aiokafka import TopicPartition

from factmill.agents.core.records import CUT_HEADER, Delivery, Output
from factmill.agents.intake import route
from factmill.agents.text.redaction import Redactor
from factmill.schemas import DeadLetter, OriginalRecord, SetupError, Topic
from factmill.schemas.internal import ENVELOPE_VERSION, Envelope
from factmill.schemas.topics import INPUTS
from factmill.streams.archive import history
from factmill.streams.kafka.cluster import Cluster


async def read_letters(cluster: Cluster) -> list[DeadLetter]:
    """Each letter as it now stands, oldest first. Forgotten ones are gone."""
    latest = {record.key: record.value async for record in cluster.read_all(Topic.DEAD_LETTERS)}
    letters = (DeadLetter.model_validate_json(value) for value in latest.values() if value is not None)
    return sorted(letters, key=lambda letter: letter.source.rank)


async def fetch_original(cluster: Cluster, letter: DeadLetter) -> OriginalRecord:
    """The record itself, from the input topic if the letter holds only a pointer."""
    if letter.original:
        return letter.original
    source = letter.source
    if letter.part is not None or letter.stage.source is None:
        raise SetupError(f"{letter.id} was made from {source} and holds no bytes. Replay that record instead.")
    partition = TopicPartition(source.topic, source.partition)
    if record := await history.first_record(cluster, partition, source.offset, source.offset + 1):
        if record.header(CUT_HEADER):
            raise SetupError(f"{source} is too large to read. Redrive {letter.id} with --payload.")
        redactor = Redactor(cluster.settings)
        return OriginalRecord(
            key=record.key, headers=redactor.headers(record.headers), value=redactor.record(record.value)
        )
    raise SetupError(f"{letter.id} holds no bytes, and {source} has expired. Redrive it with --payload.")


def redriven(
    letter: DeadLetter, original: OriginalRecord, payload: bytes | None = None, inputs: Sequence[Topic] = INPUTS
) -> list[Output]:
    """The work records that try a letter again under its first origin, with a corrected payload if one is given."""
    envelope = Envelope(
        version=ENVELOPE_VERSION,
        origin=letter.source,
        sent=original.model_copy(update={"value": None}),
        part=letter.part,
        fresh=letter.fresh,
        replay=uuid.uuid4().hex,
        redrive="same" if payload is None else "corrected",
    )
    delivery = Delivery(letter.group_id, original.value if payload is None else payload, envelope)
    if letter.part is not None or letter.stage.source is None:
        return [delivery.to(letter.stage)]
    work = route(letter.stage.source, delivery, inputs)
    if work[0].key != letter.group_id.encode():
        # Only the owner of the letter's group can resolve it.
        moved = envelope.model_copy(update={"redrive": "moved", "sent": OriginalRecord()})
        work.append(Delivery(letter.group_id, b"{}", moved).to(letter.stage))
    return work
