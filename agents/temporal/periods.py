"""Calendar arithmetic on the writer's wall clock."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta

Tense = Literal["past", "future"]
DateOrder = Literal["DMY", "MDY"]
# A period that is named, one that opens or closes something, two ends, or a length counted from the reference.
Kind = Literal["period", "since", "until", "range", "duration"]

DAY = timedelta(1)

_SECONDS = {"second": 1, "minute": 60, "hour": 3600}
_DAYS = {"day": 1, "workday": 1, "week": 7, "fortnight": 14}
_MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12, "decade": 120, "century": 1200}
UNITS = (*_SECONDS, *_DAYS, *_MONTHS)
CLOCK_UNITS = tuple(_SECONDS)


@dataclass(frozen=True, slots=True)
class Setting:
    """What a phrase is read against. `moment` is aware, in the writer's zone."""

    moment: datetime
    tense: Tense | None = None
    date_order: DateOrder | None = None

    @property
    def now(self) -> datetime:
        return self.moment.replace(tzinfo=None)

    @property
    def today(self) -> datetime:
        return floor(self.now, "day")


class Length(NamedTuple):
    """Counts with their units, largest first."""

    counts: tuple[tuple[float, str], ...]
    approximate: bool = False

    @property
    def unit(self) -> str:
        return self.counts[-1][1]

    def added_to(self, moment: datetime, sign: int = 1) -> datetime:
        for count, unit in self.counts:
            moment = shift(moment, sign * count, unit)
        return moment


@dataclass(frozen=True, slots=True)
class TimeSpan:
    """From `start` up to `end`, both naive. A span of grain "instant" is on the clock of `zone`."""

    start: datetime
    end: datetime
    grain: str
    kind: Kind = "period"
    zone: tzinfo | None = None
    approximate: bool = False
    # "The next day" counts from a time just mentioned, where "tomorrow" counts from now.
    anaphoric: bool = False
    length: Length | None = None

    @property
    def whole(self) -> "TimeSpan":
        """The calendar unit around it: all of that week, for the day that "two weeks ago" names."""
        return period(self.start, self.grain) if self.grain in UNITS else self


def wall(year: int, month: int = 1, day: int = 1) -> datetime:
    return datetime(year, month, day)  # noqa: DTZ001


def shift(moment: datetime, count: float, unit: str) -> datetime:
    if unit in _SECONDS:
        return moment + timedelta(seconds=round(count * _SECONDS[unit]))
    if unit == "workday":
        for _ in range(abs(int(count))):
            step = DAY if count > 0 else -DAY
            moment += step
            while moment.weekday() > 4:
                moment += step
        return moment
    if unit in _DAYS:
        return moment + timedelta(int(count * _DAYS[unit]))
    months = count * _MONTHS[unit]
    return moment + relativedelta(months=int(months), days=int((months - int(months)) * 30))


def floor(moment: datetime, unit: str) -> datetime:
    """The start of the unit that holds the moment. Weeks start on Monday."""
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit in _SECONDS:
        return midnight + timedelta(seconds=(moment - midnight).seconds // _SECONDS[unit] * _SECONDS[unit])
    if unit in _DAYS:
        return midnight - timedelta(moment.weekday() if _DAYS[unit] > 1 else 0)
    year, month = divmod((moment.year * 12 + moment.month - 1) // _MONTHS[unit] * _MONTHS[unit], 12)
    return wall(max(year, 1), month + 1)


def period(moment: datetime, unit: str, offset: int = 0) -> TimeSpan:
    """The calendar unit that holds the moment, or the one `offset` units away."""
    start = shift(floor(moment, unit), offset, unit)
    unit = "day" if unit == "workday" else unit
    return TimeSpan(start, shift(start, 1, unit), unit)


def instant(moment: datetime) -> TimeSpan:
    start = moment.replace(tzinfo=None, microsecond=0)
    return TimeSpan(start, start, "instant", zone=moment.tzinfo)


def in_utc(moment: datetime, zone: tzinfo | None) -> datetime:
    """A date, which has no zone, stands for itself at 00:00:00Z."""
    return moment.replace(tzinfo=zone).astimezone(UTC) if zone else floor(moment, "day").replace(tzinfo=UTC)


def moved(origin: TimeSpan, length: Length, sign: int) -> TimeSpan:
    """The day that lies `length` from the origin, or the instant when the length is on the clock."""
    if length.unit in CLOCK_UNITS and origin.zone:
        # In UTC, so that an hour is an hour across a change of daylight saving.
        span = instant(length.added_to(in_utc(origin.start, origin.zone), sign).astimezone(origin.zone))
    else:
        day = floor(length.added_to(origin.start, sign), "day")
        grain = "month" if length.counts[-1][0] % 1 and length.unit == "year" else length.unit
        named_day = origin.grain == "day" and grain in ("week", "fortnight")
        span = TimeSpan(day, day + DAY, "day" if named_day or grain in ("workday", *CLOCK_UNITS) else grain)
    return replace(span, approximate=length.approximate or origin.approximate, anaphoric=origin.anaphoric)


def full_year(two_digits: int, setting: Setting) -> int:
    """The year with these last digits, at most 20 years ahead of the reference, or none ahead in the past tense."""
    latest = setting.now.year + (0 if setting.tense == "past" else 20)
    return latest - (latest - two_digits) % 100
