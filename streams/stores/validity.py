"""When a claim held, and whether it may be read as a fact."""

from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

from factmill.schemas import Claim
from factmill.streams.stores.items import NEVER_AFTER, NEVER_BEFORE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# "uncertain" is a day between a claim's last known day and the time by which it was over.
Tense = Literal["current", "past", "future", "uncertain"]


class Validity(NamedTuple):
    """A claim is known to have held from `start` until `known_until`, and may have until `over`. Ends are excluded."""

    start: int
    known_until: int
    over: int

    def tense(self, day: int) -> Tense:
        if day >= self.over:
            return "past"
        if day < self.start:
            return "future"
        return "current" if day < self.known_until else "uncertain"


def day_of(moment: date) -> int:
    return (moment - _EPOCH).days if isinstance(moment, datetime) else (moment - _EPOCH.date()).days


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def from_ms(ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=ms)


def validity(claim: Claim) -> Validity:
    """The known days are those that the report draws solid. A claim with no start counts from when it was said."""
    first_said = min((day_of(entry.said_at) for entry in claim.provenance), default=NEVER_BEFORE)
    start = day_of(claim.valid_at) if claim.valid_at else None
    end = claim.invalid_at or claim.ended_by
    over = day_of(end) if end else NEVER_AFTER
    if start is not None:
        # What began and ended on one day held on that day.
        over = max(over, start + 1)
    if claim.invalid_at is None and (claim.ended or claim.status in ("ended", "superseded")):
        if end is None:
            over = max((day_of(entry.said_at) for entry in claim.provenance), default=NEVER_BEFORE)
        return Validity(first_said, first_said, over) if start is None else Validity(start, start + 1, over)
    return Validity(min(first_said, over - 1) if start is None else start, over, over)
