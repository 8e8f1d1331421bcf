"""What is remembered of each request, and the table of outcomes that follows from it."""

from dataclasses import dataclass
from enum import Enum, auto

from pydantic import BaseModel, Field

from factmill.agents.core.state import Table
from factmill.agents.ledger.labels import Labels
from factmill.schemas import Origin
from factmill.schemas.internal import Envelope

# The fingerprint of a result that was made with context that has since been forgotten. No request has it.
OUTDATED = "outdated"


class Row(BaseModel, frozen=True):
    """Of a record from a file. Files number their rows alike, so there an id alone does not say that two are one."""

    file: str
    # A digest of who said it and when, if the row says when.
    said: str | None = None

    def is_unrelated_to(self, other: "Row | None") -> bool:
        return other is not None and self.file != other.file and (self.said is None or self.said != other.said)


class Entry(BaseModel):
    """The current revision of one request. `fingerprint` is None until one has succeeded."""

    id: str
    conversation_id: str | None = None
    labels: Labels
    revision: int = 0
    payload: str
    # The record that brought this payload, and the last one that repeated it.
    origin: Origin
    latest: Origin
    fingerprint: str | None = None
    # The fingerprint before this one, whose result is kept so that going back is free.
    previous: str | None = None
    # The `--fresh` replay that made this revision, so that it pays once for a record that was sent twice.
    fresh_replay: str | None = None
    idempotency_keys: list[str] = Field(default_factory=list)
    open_letters: list[str] = Field(default_factory=list)
    # The labels of the latest record, if a retraction overtook it. That retraction has yet to erase this entry.
    cancelled: Labels | None = None
    row: Row | None = None

    @property
    def all_labels(self) -> tuple[Labels, ...]:
        return (self.labels,) if self.cancelled is None else (self.labels, self.cancelled)

    @property
    def fingerprints(self) -> set[str]:
        return {fingerprint for fingerprint in (self.fingerprint, self.previous) if fingerprint}


class KeyUse(BaseModel):
    payload: str
    origin: Origin


class Erased(BaseModel):
    """What is left of an entry: revisions rise from here, and none of its earlier records comes back."""

    revision: int
    latest: Origin


ENTRIES = Table("entry", Entry, omit_defaults=True)
KEYS = Table("idempotency", KeyUse)
ERASED = Table("erased", Erased)


class Verdict(Enum):
    CALL = auto()  # A new revision, from the model.
    REUSE = auto()  # A new revision, from a recorded result.
    REPUBLISH = auto()  # The current revision again.
    DUPLICATE = auto()  # Only the answer or receipt again.
    SKIP = auto()  # A later record revised or retracted it.
    CONFLICT = auto()  # Its idempotency key was used for another payload.
    CLASH = auto()  # Its id is that of a row in another file.


@dataclass(frozen=True, slots=True)
class Arrival:
    envelope: Envelope
    payload: str
    fingerprint: str
    row: Row | None = None


def judge(arrival: Arrival, entry: Entry | None, key_use: KeyUse | None) -> Verdict:
    envelope = arrival.envelope
    if envelope.reread:
        is_owed = entry and (entry.fingerprint, entry.origin) == (OUTDATED, envelope.origin)
        return Verdict.CALL if is_owed else Verdict.SKIP
    if key_use and key_use.payload != arrival.payload:
        return Verdict.CONFLICT
    if entry is None or entry.fingerprint is None:
        return Verdict.CALL
    if entry.payload != arrival.payload:
        # A retried request ranks where it first did, or it would undo the edits made since.
        if (key_use.origin if key_use else envelope.origin).rank < entry.latest.rank:
            return Verdict.SKIP
        if arrival.row and arrival.row.is_unrelated_to(entry.row):
            return Verdict.CLASH
    elif entry.fingerprint == OUTDATED:
        return Verdict.CALL
    elif envelope.replay is None:
        return Verdict.DUPLICATE
    elif envelope.origin.rank < entry.origin.rank:
        return Verdict.SKIP
    if envelope.fresh and entry.fresh_replay != envelope.replay:
        return Verdict.CALL
    if (entry.payload, entry.fingerprint) == (arrival.payload, arrival.fingerprint):
        return Verdict.REPUBLISH if envelope.origin == entry.origin else Verdict.DUPLICATE
    return Verdict.REUSE if arrival.fingerprint in entry.fingerprints else Verdict.CALL


def revise(entry: Entry, arrival: Arrival, labels: Labels) -> Entry:
    """The entry as it stands once this arrival has succeeded."""
    envelope = arrival.envelope
    changes: dict[str, object] = {
        "revision": entry.revision + 1,
        "fingerprint": arrival.fingerprint,
        "fresh_replay": envelope.replay if envelope.fresh else None,
    }
    if entry.payload != arrival.payload or entry.fingerprint is None:
        # The old text must leave the state, and the results made from it too.
        changes |= {"payload": arrival.payload, "labels": labels, "previous": None}
        changes |= {"origin": envelope.origin, "latest": envelope.origin, "cancelled": None}
    elif entry.fingerprint not in (arrival.fingerprint, OUTDATED):
        changes["previous"] = entry.fingerprint
    return entry.model_copy(update=changes)
