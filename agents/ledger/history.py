"""Looks a request up in its group's entries, and writes down what became of it."""

from typing import Any

from factmill.agents.core.contract import Step
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State
from factmill.agents.ledger import letters
from factmill.agents.ledger.entries import ENTRIES, ERASED, KEYS, Entry, Erased, KeyUse, Verdict, judge
from factmill.agents.ledger.jobs import Erasure, Invalid, Job
from factmill.agents.ledger.labels import Labels, cut_offs_of, is_cut_off
from factmill.agents.ledger.receipts import count_refused
from factmill.schemas import Topic, digest

# What `has_erased` reads of the state.
ERASURE_TABLES = ("/cut-off/", "/erased/")


def is_dealt_with(stage: Topic, delivery: Delivery, state: State) -> bool:
    """Whether this is a second redrive, or the replay of a payload that an operator has corrected."""
    envelope = delivery.envelope
    if envelope.replay is None:
        return False
    if envelope.redrive == "moved":
        return True
    filed = letters.find(state, letters.letter_id(stage, delivery))
    if filed is None:
        return False
    return filed.letter.status == "resolved" if envelope.redrive else filed.corrected and not envelope.reread


def has_erased(job: Job[Any] | Erasure | Invalid, state: State) -> bool:
    """Whether the record has been forgotten. A retraction never is: another pipeline may have yet to obey it."""
    origin = job.delivery.envelope.origin
    if not isinstance(job, Job):
        return isinstance(job, Invalid) and is_cut_off(state, job.labels, origin)
    erased = ERASED.get(state, job.key)
    return is_cut_off(state, job.labels, origin) or (erased is not None and origin.rank <= erased.latest.rank)


def look_up(job: Job[Any], state: State) -> tuple[Verdict, Entry]:
    """What to do with the job, and its entry, which is a new one if none is stored."""
    stored = ENTRIES.get(state, job.key)
    entry = stored or _new_entry(job, state)
    envelope = job.delivery.envelope
    erased = ERASED.get(state, job.key) if entry.fingerprint is None else None
    if is_cut_off(state, job.labels, envelope.origin) or (erased and envelope.origin.rank <= erased.latest.rank):
        return Verdict.SKIP, entry
    key = job.request.idempotency_key
    return judge(job.arrival, stored, KEYS.get(state, digest(key)) if key else None), entry


def _new_entry(job: Job[Any], state: State) -> Entry:
    origin, erased = job.delivery.envelope.origin, ERASED.get(state, job.key)
    return Entry(
        id=job.id,
        conversation_id=job.request.conversation_id,
        labels=job.labels,
        revision=erased.revision if erased else 0,
        payload=job.arrival.payload,
        origin=origin,
        latest=origin,
    )


def note_success(job: Job[Any], entry: Entry, state: State) -> None:
    envelope = job.delivery.envelope
    key = job.request.idempotency_key and digest(job.request.idempotency_key)
    if entry.latest.rank < envelope.origin.rank:
        entry.cancelled = None
        # A retry ranks where its request first did, or it would outrank an edit that is waiting to be redriven.
        if key not in entry.idempotency_keys:
            entry.latest = envelope.origin
    entry.row = job.arrival.row or entry.row
    if key and key not in entry.idempotency_keys:
        entry.idempotency_keys = [*entry.idempotency_keys, key]
        KEYS.put(state, key, KeyUse(payload=job.arrival.payload, origin=envelope.origin))
    ENTRIES.put(state, job.key, entry)


def note_failure(job: Job[Any], letter_id: str, state: State) -> Entry:
    entry = ENTRIES.get(state, job.key) or _new_entry(job, state)
    entry.open_letters = list(dict.fromkeys([*entry.open_letters, letter_id]))
    ENTRIES.put(state, job.key, entry)
    return entry


def note_cancelled(job: Job[Any], entry: Entry, labels: Labels, state: State) -> None:
    """Has the retraction that overtook this job erase and count the entry, as if the job had been done."""
    origin = job.delivery.envelope.origin
    if entry.latest.rank <= origin.rank:
        if entry.payload == job.arrival.payload:
            entry.labels = entry.labels.with_ids(labels)
        entry.cancelled, entry.latest = labels, origin
        ENTRIES.put(state, job.key, entry)


def note_refused(job: Job[Any], labels: Labels, state: State) -> None:
    """A new record that arrives after its retraction is left, and counted, as if it had been erased."""
    envelope = job.delivery.envelope
    limits = cut_offs_of(state, labels, envelope.origin)
    if limits and envelope.part is None and not (ENTRIES.has(state, job.key) or ERASED.has(state, job.key)):
        ERASED.put(state, job.key, Erased(revision=0, latest=envelope.origin))
        count_refused(state, *min(limits.items(), key=lambda limit: limit[1].rank))


def resolve_letters(entry: Entry, step: Step) -> None:
    """A success settles the failures of the same payload and of those before it, but not a later edit's."""
    filed = {identifier: letters.find(step.state, identifier) for identifier in entry.open_letters}
    entry.open_letters = []
    for identifier, found in filed.items():
        if found and found.letter.source.rank > max(entry.latest.rank, step.delivery.envelope.origin.rank):
            entry.open_letters.append(identifier)
        else:
            letters.resolve(step, identifier)
