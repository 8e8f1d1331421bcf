"""Dead letters, and the index of them that lets one be resolved or forgotten later."""

from itertools import product

from pydantic import BaseModel

from factmill.agents.core.backfill import Backfill
from factmill.agents.core.contract import Step
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State, Table
from factmill.agents.ledger import expiry
from factmill.agents.ledger.labels import Labels, selector
from factmill.schemas import DeadLetter, Origin, RecordError, Retraction, Topic, digest


class Filed(BaseModel):
    """A letter without its bytes."""

    letter: DeadLetter
    labels: Labels
    # An operator replaced its payload, so a replay of the original must not bring that back.
    corrected: bool = False


_LETTERS = Table("letter", Filed)
# Keyed `selector/letter id`, so that a retraction reads only the letters that it names.
_BY_SELECTOR = Table("letter-selector", bool)
_INDEXING = Backfill("letter-selector", _LETTERS)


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
    _INDEXING.skip_if_empty(step.state)
    _unindex(step.state, letter.id, earlier.labels if earlier else Labels())
    _LETTERS.put(step.state, letter.id, filed := Filed(letter=bare, labels=labels, corrected=corrected))
    _index(step.state, letter.id, filed)


def resolve(step: Step, identifier: str, *, corrected: bool = False) -> None:
    filed = find(step.state, identifier)
    if filed is not None and filed.letter.status == "open":
        letter = filed.letter.model_copy(update={"status": "resolved"})
        step.publish(Topic.DEAD_LETTERS, identifier, letter)
        _LETTERS.put(
            step.state, identifier, Filed(letter=letter, labels=filed.labels, corrected=corrected or filed.corrected)
        )


def erase(step: Step, retraction: Retraction, origin: Origin, *, most: int) -> int:
    """Tombstones up to `most` of the letters that a retraction names. Call it again while it returns `most`."""
    state, wanted, erased = step.state, selector(retraction), 0
    if retraction.all:
        candidates = (identifier for identifier, _ in _LETTERS.scan(state))
    elif _INDEXING.advance(state, _index):
        prefix = (f"{digest(retraction.id)}--" if retraction.id else wanted) + "/"
        candidates = (key.removeprefix(prefix) for key, _ in _BY_SELECTOR.scan(state, prefix))
    else:
        return most
    for identifier in candidates:
        if erased == most:
            break
        filed = find(state, identifier)
        if filed and filed.letter.source.rank <= origin.rank and wanted in filed.labels.selectors():
            _LETTERS.delete(state, identifier)
            _unindex(state, identifier, filed.labels)
            expiry.cancel(state, identifier, origin)
            step.publish(Topic.DEAD_LETTERS, identifier, None)
            erased += 1
    return erased


def _index(state: State, identifier: str, filed: Filed) -> None:
    for key in _indexed_selectors(filed.labels):
        _BY_SELECTOR.put(state, f"{key}/{identifier}", True)


def _unindex(state: State, identifier: str, labels: Labels) -> None:
    for key in _indexed_selectors(labels):
        _BY_SELECTOR.delete(state, f"{key}/{identifier}")


def _indexed_selectors(labels: Labels) -> set[str]:
    """An id names few letters, so it is not combined with the other labels."""
    others = product((labels.conversation or "", ""), (*labels.speakers, ""))
    return {f"{name}--" for name in labels.ids} | {"-".join(("", *names)) for names in others if any(names)}
