"""The bulk lane: a topic on which replays and bulk loads wait, so that they never queue in front of live records."""

from factmill.agents.core.contract import Agent, Step
from factmill.agents.core.records import ENVELOPE_HEADER, Delivery, Output
from factmill.agents.intake.refusal import refused
from factmill.schemas import RecordError, Topic
from factmill.schemas.internal import Envelope
from factmill.schemas.topics import BULK


def into_bulk_lane(work: Output) -> Output:
    """The record that carries a work record through the lane."""
    envelope = Envelope.model_validate_json(dict(work.headers)[ENVELOPE_HEADER] or b"")
    return Delivery(work.key.decode(), work.value, envelope.model_copy(update={"bulk_for": work.topic})).to(BULK)


class BulkAgent(Agent[Delivery, None, None]):
    """Moves records on to their work topics. A worker admits them only as fast as those have room."""

    name = "intake"
    topic = BULK

    def read(self, delivery: Delivery) -> Delivery:
        return delivery

    async def settle(self, job: Delivery, answer: RecordError | None, step: Step) -> None:
        step.outputs.append(job.to(_destination(job)))

    def fail(self, job: Delivery, error: RecordError, step: Step) -> None:
        """Its group's owner writes the dead letter, and so can resolve or erase it later."""
        step.outputs.append(refused(job, job.group_id, error).to(_destination(job)))


def _destination(delivery: Delivery) -> Topic:
    return Topic.stage(delivery.envelope.bulk_for or Topic.WORK_FRAGMENTS)
