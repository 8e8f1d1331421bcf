"""The receipts of retractions, and of records that one has overtaken."""

from datetime import timedelta

from pydantic import BaseModel

from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State, Table
from factmill.agents.ledger.labels import selector
from factmill.schemas import Origin, Receipt, Retraction, digest

# Copies of a retraction that were sent further apart than this belong to different requests.
_SAME_REQUEST = timedelta(minutes=1)


class _Unreported(BaseModel):
    count: int
    origin: Origin


_UNREPORTED = Table("unreported", _Unreported)


def count_to_report(state: State, delivery: Delivery, retraction: Retraction, count: int) -> int:
    """Adds what quiet copies of the retraction have just erased.

    `forget` sends one on every input topic, and each reaches every agent. Any copy may arrive first and do the
    erasing, but only the one from the agent's own topic gets a receipt.
    """
    key, origin = selector(retraction), delivery.envelope.origin
    count += _unreported(state, key, origin)
    if delivery.envelope.quiet and delivery.envelope.part is None and count:
        _UNREPORTED.put(state, key, _Unreported(count=count, origin=origin))
    else:
        _UNREPORTED.delete(state, key)
    return count


def count_refused(state: State, key: str, origin: Origin) -> None:
    """Counts a record that a quiet copy got ahead of, for the copy that follows the record on its own topic."""
    _UNREPORTED.put(state, key, _Unreported(count=_unreported(state, key, origin) + 1, origin=origin))


def _unreported(state: State, key: str, origin: Origin) -> int:
    earlier = _UNREPORTED.get(state, key)
    return earlier.count if earlier and abs(earlier.origin.time - origin.time) <= _SAME_REQUEST else 0


def retraction_receipt(delivery: Delivery, count: int) -> Receipt:
    identifier = digest("retraction", str(delivery.envelope.origin), delivery.envelope.part)
    return Receipt(id=identifier, group_id=delivery.group_id, status="RETRACTED", retracted=count)


def skipped_receipt(delivery: Delivery, record_id: str | None) -> Receipt:
    identifier = digest("skipped", str(delivery.envelope.origin), delivery.envelope.part)
    return Receipt(id=identifier, group_id=delivery.group_id, status="SKIPPED", fragment_id=record_id)
