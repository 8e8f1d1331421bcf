"""The retractions that records with an `expires_at` are owed, kept until their time.

Each goes out under the origin of its record, so it reaches that record and earlier ones, and never a later edit.
"""

from dataclasses import replace
from datetime import datetime
from itertools import islice, takewhile
from typing import Any

from pydantic import BaseModel

from factmill.agents.core import clock
from factmill.agents.core.contract import Step
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import Layer, State, Table
from factmill.agents.ledger.jobs import Erasure, Invalid, Job
from factmill.schemas import Origin, Retraction, Topic, digest
from factmill.schemas.internal import ENVELOPE_VERSION, Envelope
from factmill.schemas.requests import NO_CONVERSATION

# A scope beside the groups', so that one look at a partition's state finds what is due in all of them.
_PARTITION = "partition"
_MOST_AT_ONCE = 200


class _Owed(BaseModel):
    group_id: str
    id: str
    conversation_id: str | None
    origin: Origin
    at: datetime

    def erasure(self) -> Erasure:
        retraction = Retraction(group_id=self.group_id, id=self.id, conversation_id=self.conversation_id)
        envelope = Envelope(version=ENVELOPE_VERSION, origin=self.origin, part="expiry", quiet=True, expired_at=self.at)
        value = retraction.model_dump_json(exclude_none=True).encode()
        return Erasure(Delivery(self.group_id, value, envelope), retraction)


# Keyed `millisecond/scope/holder/name`. The holder is the entry or the dead letter that has the record's text.
_QUEUE = Table("expiry", _Owed)
# A group's part of the queue, keyed `holder/name/millisecond`.
_BY_HOLDER = Table("expiring", bool)


def has_passed(moment: datetime | None) -> bool:
    return moment is not None and moment <= clock.now()


def own_name(delivery: Delivery) -> str:
    """An id that only this very record answers to. It expires one that was refused, and spares what has its `id`."""
    return digest("record", str(delivery.envelope.origin), delivery.envelope.part)


def dated(retraction: Delivery) -> Delivery:
    """What an expiry changes is dated by its own time, and not by the record that it ranks with."""
    if (envelope := retraction.envelope).expired_at is None:
        return retraction
    origin = envelope.origin.model_copy(update={"time": envelope.expired_at})
    return replace(retraction, envelope=envelope.model_copy(update={"origin": origin}))


def schedule(step: Step, topic: Topic, job: Job[Any] | Invalid, at: datetime, holder: str, *, alone: bool) -> None:
    """A record that was refused goes `alone`, and leaves whatever else has its id."""
    state, origin = step.state, step.delivery.envelope.origin
    if alone or isinstance(job, Invalid):
        id, conversation_id = own_name(job.delivery), None
    else:
        id, conversation_id = job.id, job.request.conversation_id or NO_CONVERSATION
    owed = _Owed(
        group_id=step.delivery.group_id, id=id, conversation_id=conversation_id, origin=origin, at=max(at, origin.time)
    )
    if has_passed(at):
        step.outputs.append(owed.erasure().delivery.to(topic))
        return
    shared, time, name = State(state.layer, _PARTITION), _millisecond(at.timestamp()), digest(id)
    key = f"{time}/{state.scope}/{holder}/{name}"
    if (earlier := _QUEUE.get(shared, key)) is None or earlier.origin.rank < origin.rank:
        _QUEUE.put(shared, key, owed)
        _BY_HOLDER.put(state, f"{holder}/{name}/{time}", True)


def cancel(state: State, holder: str, up_to: Origin) -> None:
    """For what has been erased ahead of its time, since the queue has its group and id in plain text."""
    shared = State(state.layer, _PARTITION)
    for own_key, _ in list(_BY_HOLDER.scan(state, f"{holder}/")):
        rest, _slash, time = own_key.rpartition("/")
        owed = _QUEUE.get(shared, key := f"{time}/{state.scope}/{rest}")
        if owed is None or owed.origin.rank <= up_to.rank:
            _QUEUE.delete(shared, key)
            _BY_HOLDER.delete(state, own_key)


def take_due(layer: Layer) -> list[Erasure]:
    """Some of the retractions whose time has come. Queue them together with the layer's changes."""
    shared, now = State(layer, _PARTITION), _millisecond(clock.unix_time())
    due = list(islice(takewhile(lambda row: row[0] < now, _QUEUE.scan(shared)), _MOST_AT_ONCE))
    for key, _ in due:
        time, scope, rest = key.split("/", 2)
        _QUEUE.delete(shared, key)
        _BY_HOLDER.delete(State(layer, scope), f"{rest}/{time}")
    return [owed.erasure() for _, owed in due]


def _millisecond(unix_time: float) -> str:
    return f"{int(unix_time * 1000):015d}"
