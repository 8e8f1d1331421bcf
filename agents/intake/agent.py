import json
from dataclasses import replace

from factmill.agents.core.contract import Agent, Step
from factmill.agents.core.records import Delivery, Output
from factmill.schemas import DEFAULT_GROUP, Address, OriginalRecord, RecordError, Retraction, Topic
from factmill.schemas.decoding import decode, validate
from factmill.schemas.topics import WORK

_LONGEST_KEY = 1024


def route(topic: Topic, delivery: Delivery) -> list[Output]:
    """The work records for one record of an input topic.

    An invalid record travels too. Its group's owner writes the dead letter, and so can erase it later.
    """
    try:
        fields = decode(delivery.value)
    except RecordError:
        return [replace(delivery, group_id=_guess_group(delivery)).to(WORK[topic])]
    delivery = replace(delivery, group_id=Address.of(fields).group_id)
    outputs = [delivery.to(WORK[topic])]
    if "op" in fields and _reaches_every_agent(fields):
        copy = replace(delivery, envelope=delivery.envelope.model_copy(update={"quiet": True}))
        outputs += [copy.to(work) for other, work in WORK.items() if other != topic]
    return outputs


def _guess_group(delivery: Delivery) -> str:
    key = delivery.envelope.sent.key
    return key.decode(errors="replace") if key and len(key) <= _LONGEST_KEY else DEFAULT_GROUP


def _reaches_every_agent(fields: dict[str, object]) -> bool:
    """An id means something on its own topic alone; a conversation, speaker or group is on all of them."""
    try:
        return validate(Retraction, fields).id is None
    except RecordError:
        return False


class IntakeAgent(Agent[Delivery, None, None]):
    name = "intake"

    def __init__(self, topic: Topic) -> None:
        self.topic = topic

    def read(self, delivery: Delivery) -> Delivery:
        return delivery

    async def settle(self, job: Delivery, answer: RecordError | None, step: Step) -> None:
        step.outputs += route(self.topic, job)

    def fail(self, job: Delivery, error: RecordError, step: Step) -> None:
        """The record is too large to forward, so its group's owner gets only word of it, for a dead letter."""
        try:
            address = Address.of(decode(job.value))
        except RecordError:
            address = Address(_guess_group(job))
        envelope = job.envelope.model_copy(update={"refusal": error.info, "sent": OriginalRecord()})
        fields = {
            **dict(zip(("id", "request_id", "idempotency_key"), address.ids, strict=False)),
            **dict(zip(("speaker_id", "speaker"), address.speakers, strict=False)),
            "conversation_id": address.conversation_id,
        }
        step.outputs.append(Delivery(address.group_id, json.dumps(fields).encode(), envelope).to(WORK[self.topic]))
