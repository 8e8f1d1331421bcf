"""Dead letters, and the index of them that lets one be resolved or forgotten later."""

from pydantic import BaseModel

from factmill.agents.core.contract import Step
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State, Table
from factmill.agents.ledger.labels import Labels, selector
from factmill.schemas import DeadLetter, Origin, RecordError, Retraction, Topic, digest


class Filed(BaseModel):
    """A letter without its bytes."""

    letter: DeadLetter
    labels: Labels
    # An operator replaced its payload, so a replay of the original must not bring that back.
    corrected: bool = False


_LETTERS = Table("letter", Filed)


def letter_id(stage: Topic, delivery: Delivery) -> str:
    return digest("letter", stage, delivery.group_id, str(delivery.envelope.origin), delivery.envelope.part)


def find(state: State, identifier: str) -> Filed | None:
    return _LETTERS.get(state, identifier)


def compose(
    delivery: Delivery, error: RecordError, *, stage: Topic, agent: str, record_id: str | None = None
) -> DeadLetter:
    original = delivery.envelope.sent.model_copy(update={"value": delivery.value})
    return DeadLetter(
        id=letter_id(stage, delivery),
        error=error.info,
        agent=agent,
        attempts=error.attempts,
        group_id=delivery.group_id,
        record_id=record_id,
        source=delivery.envelope.origin,
        original=None if delivery.envelope.refusal else original,
        stage=stage,
        part=delivery.envelope.part,
        fresh=delivery.envelope.fresh,
    )


def post(step: Step, letter: DeadLetter, labels: Labels) -> None:
    """Publishes and indexes a letter. Its attempts count on from any earlier try of the same record."""
    corrected = step.delivery.envelope.redrive == "corrected"
    if earlier := find(step.state, letter.id):
        letter = letter.model_copy(update={"attempts": earlier.letter.attempts + letter.attempts})
        corrected = corrected or earlier.corrected
    step.publish(Topic.DEAD_LETTERS, letter.id, letter)
    bare = letter.model_copy(update={"original": None})
    _LETTERS.put(step.state, letter.id, Filed(letter=bare, labels=labels, corrected=corrected))


def resolve(step: Step, identifier: str, *, corrected: bool = False) -> None:
    filed = find(step.state, identifier)
    if filed is not None and filed.letter.status == "open":
        letter = filed.letter.model_copy(update={"status": "resolved"})
        step.publish(Topic.DEAD_LETTERS, identifier, letter)
        _LETTERS.put(
            step.state, identifier, Filed(letter=letter, labels=filed.labels, corrected=corrected or filed.corrected)
        )


def erase(step: Step, retraction: Retraction, origin: Origin, *, most: int) -> int:
    """Tombstones up to `most` of the letters that a retraction names, and counts them."""
    wanted, erased = selector(retraction), 0
    for identifier, filed in _LETTERS.scan(step.state):
        if erased == most:
            break
        if filed.letter.source.rank <= origin.rank and wanted in filed.labels.selectors():
            _LETTERS.delete(step.state, identifier)
            step.publish(Topic.DEAD_LETTERS, identifier, None)
            erased += 1
    return erased
