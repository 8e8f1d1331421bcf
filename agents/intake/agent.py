from collections.abc import Sequence
from dataclasses import replace

from factmill.agents.core.contract import Agent, Step
from factmill.agents.core.records import BEFORE_USERS_HEADER, BULK_HEADER, Delivery, Output
from factmill.agents.intake.bulk import into_bulk_lane
from factmill.agents.intake.refusal import refused
from factmill.agents.ledger.pending import as_retraction
from factmill.schemas import DEFAULT_GROUP, Address, RecordError, Retraction, Topic
from factmill.schemas.decoding import decode, validate
from factmill.schemas.spelling import canonical
from factmill.schemas.topics import INPUTS

_LONGEST_KEY = 1024


def route(topic: Topic, delivery: Delivery, inputs: Sequence[Topic] = INPUTS) -> list[Output]:
    """The work records for one record of an input topic.

    An invalid record travels too. Its group's owner writes the dead letter, and so can erase it later.
    """
    try:
        fields = decode(delivery.value)
    except RecordError:
        return [replace(delivery, group_id=_guess_group(delivery)).to(topic.work)]
    if BEFORE_USERS_HEADER in delivery.envelope.sent.headers and "op" not in fields:
        fields = {name: value for name, value in fields.items() if canonical(name) != "userid"}
    delivery = replace(delivery, group_id=Address.of(fields).group_id)
    outputs = [delivery.to(topic.work)]
    if "op" in fields and _reaches_every_agent(fields):
        copy = replace(delivery, envelope=delivery.envelope.model_copy(update={"quiet": True}))
        outputs += [copy.to(other.work) for other in inputs if other != topic]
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
        # All of the pipeline's, since a retraction may have to reach every agent.
        self.inputs: Sequence[Topic] = INPUTS

    def read(self, delivery: Delivery) -> Delivery:
        return delivery

    async def settle(self, job: Delivery, answer: RecordError | None, step: Step) -> None:
        work = route(self.topic, job, self.inputs)
        is_bulk = BULK_HEADER in job.envelope.sent.headers and as_retraction(job.value) is None
        step.outputs += map(into_bulk_lane, work) if is_bulk else work

    def fail(self, job: Delivery, error: RecordError, step: Step) -> None:
        step.outputs.append(refused(job, _guess_group(job), error).to(self.topic.work))
