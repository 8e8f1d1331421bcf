"""When a claim held, and whether it may be read as a fact."""

from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta

from factmill.schemas import Claim
from factmill.streams.stores.items import NEVER_AFTER, NEVER_BEFORE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PERIODS = {"year": relativedelta(years=1), "month": relativedelta(months=1), "approximate": relativedelta(weeks=1)}

# "uncertain" is a day between a claim's last known day and the time by which it was over, if that is known.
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


def date_of(day: int) -> date:
    return _EPOCH.date() + timedelta(day)


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def from_ms(ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=ms)


def day_after(moment: datetime, precision: str) -> int:
    """The first day after the day, month or year that a date stands for."""
    first = moment.replace(month=1, day=1) if precision == "year" else moment
    first = first.replace(day=1) if precision == "month" else first
    return day_of(first + _PERIODS.get(precision, relativedelta(days=1))) if first.year < 9999 else NEVER_AFTER


def awaits_a_plan(claim: Claim) -> bool:
    """Whether its end is only the date of a plan that would replace it."""
    return claim.status == "active" and not claim.ended and bool(claim.superseded_by and claim.invalid_at)


def validity(claim: Claim) -> Validity:
    """The known days are those that the report draws solid. A claim with no start counts from when it was said."""
    first_said = min((day_of(entry.said_at) for entry in claim.provenance), default=NEVER_BEFORE)
    start = day_of(claim.valid_at) if claim.valid_at else None
    end = claim.invalid_at or claim.ended_by
    over = day_of(end) if end else NEVER_AFTER
    if awaits_a_plan(claim):
        return Validity(min(first_said, over - 1) if start is None else start, over, NEVER_AFTER)
    if start is not None:
        # What began and ended on one day held on that day.
        over = max(over, start + 1)
    if claim.invalid_at is None and (claim.ended or claim.status in ("ended", "superseded")):
        if end is None:
            over = max((day_of(entry.said_at) for entry in claim.provenance), default=NEVER_BEFORE)
        return Validity(first_said, first_said, over) if start is None else Validity(start, start + 1, over)
    return Validity(min(first_said, over - 1) if start is None else start, over, over)


def tense_at(claim: Claim, now: datetime) -> Tense:
    """A date stands at midnight UTC for that day wherever it was meant, so it is compared with the local day."""

    def has_come(moment: datetime) -> bool:
        return day_of(moment) <= day_of(now.date()) if is_a_date(moment) else moment <= now

    end = claim.invalid_at or claim.ended_by
    if end and has_come(end):
        return "uncertain" if awaits_a_plan(claim) else "past"
    if claim.valid_at and not has_come(claim.valid_at):
        return "future"
    # A producer's clock may be ahead of ours, so a claim with no start never counts as still to come.
    days = validity(claim)
    return days.tense(max(day_of(now.date()), days.start))


def is_a_date(moment: datetime) -> bool:
    return (moment - _EPOCH).seconds == 0
