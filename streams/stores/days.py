"""The days that a text names, on its writer's own calendar, and the labels by which items are found for some days."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from factmill.agents.temporal.mentions import Episode, TimeMention
from factmill.agents.temporal.phrases import symbols_in
from factmill.streams.stores.validity import date_of, day_after, day_of

# Up to this many days have a label each. Up to the second limit, their months have.
_MOST_DAYS, _MOST_MONTHS = 14, 36
_LONGEST_TEXT = 20_000
# "Two weeks ago" is about that day.
_ROUGHLY = 3
# An hour by itself, as in "I read after 8 PM", names no day.
_CLOCK = {"MERIDIEM", "HOUR_MARK", "NAMED_HOUR"}
_CALENDAR = {"DAY", "WEEKDAY", "MONTH", "FIGURES", "SHIFT", "UNIT", "DAYPART"}
_YEAR = re.compile(r"\d{4}")


class Period(NamedTuple):
    """Days since 1970. The end is not among them."""

    first: int
    end: int

    @classmethod
    def of(cls, day: int) -> "Period":
        return cls(day, day + 1)

    @property
    def length(self) -> int:
        return self.end - self.first

    def overlaps(self, other: "Period") -> bool:
        return self.first < other.end and other.first < self.end

    def __str__(self) -> str:
        first, last = date_of(self.first), date_of(self.end - 1)
        if first.day == date_of(self.end).day == 1:
            if (first.month, last.month, first.year) == (1, 12, last.year):
                return str(first.year)
            if self.length <= 31:
                return first.isoformat()[:7]
        return first.isoformat() if first == last else f"{first} to {last}"


class NamedPeriod(NamedTuple):
    """`text[start:end]` names the period. A relative phrase, such as "on Tuesday", tells no date by itself."""

    start: int
    end: int
    period: Period
    is_relative: bool


def periods_in(text: str, written: datetime) -> list[NamedPeriod]:
    """`written` is in the writer's zone. A date such as 05.01.2024 gives both of its readings."""
    found: list[NamedPeriod] = []
    for mention in Episode(text[:_LONGEST_TEXT], written, None, None).mentions:
        symbols = symbols_in(mention.text, text)
        if _is_inside_a_word(text, mention.start) or (symbols & _CLOCK and not symbols & _CALENDAR):
            continue
        readings = [mention]
        if mention.time is None and "FIGURES" in symbols:
            readings = [replace(mention, source=replace(mention.source, date_order=one)) for one in ("DMY", "MDY")]
        for reading in readings:
            if period := _period(reading, written):
                is_relative = not _YEAR.search(mention.text) and symbols.isdisjoint(("MONTH", "FIGURES"))
                found.append(NamedPeriod(mention.start, mention.end, period, is_relative))
    return found


def labels_of(periods: Iterable[Period]) -> set[str]:
    """Of an item that was said in, or speaks of, these periods."""
    labels: set[str] = set()
    for period in periods:
        if period.length <= _MOST_DAYS:
            labels.update(_day_labels(period))
        if period.length <= 366:
            labels.update(_month_labels(period))
    return labels


def labels_to_find(period: Period) -> frozenset[str]:
    """Of a very long period, the last months."""
    if period.length <= _MOST_DAYS:
        return frozenset(_day_labels(period))
    return frozenset(_month_labels(Period(max(period.first, period.end - 30 * _MOST_MONTHS), period.end)))


def _is_inside_a_word(text: str, at: int) -> bool:
    """As the "2Q" of XK7P2Q is, which is no quarter."""
    around = text[at - 1 : at + 1]
    return at > 0 and around.isascii() and around.isalnum()


def _period(mention: TimeMention, written: datetime) -> Period | None:
    time = mention.time
    if time is None or time.kind == "duration":
        return None
    if time.precision == "exact":
        ends = (day_of(moment.astimezone(written.tzinfo).date()) for moment in (time.start, time.end or time.start))
        return Period(next(ends), next(ends) + 1)
    first, today = day_of(time.start), day_of(written.date())
    end = max(first, today) + 1 if time.end is None else day_of(time.end)
    if time.kind == "range" and time.end:
        end = day_after(time.end, "day" if time.precision == "approximate" else time.precision)
    elif time.precision == "approximate" and end == first + 1:
        first, end = first - _ROUGHLY, end + _ROUGHLY
    elif time.precision == "approximate" and end == today:
        # "The last three days" takes in today. "Last week" does not, even on a Monday.
        end += bool({"DIGITS", "NUMBER", "FEW"} & symbols_in(mention.text, mention.source.text))
    is_on_the_calendar = day_of(date.min) < first < day_of(date.max) and end < day_of(date.max)
    return Period(first, max(end, first + 1)) if is_on_the_calendar else None


def _day_labels(period: Period) -> Iterator[str]:
    return (f"day_{day}" for day in range(period.first, period.end))


def _month_labels(period: Period) -> Iterator[str]:
    first, last = (12 * day.year + day.month for day in map(date_of, (period.first, period.end - 1)))
    return (f"month_{month}" for month in range(first, last + 1))
