"""Times that come round again, such as "May", "Friday" or "8 pm", and the choice of one occurrence."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from factmill.agents.temporal.feasts import feast_day
from factmill.agents.temporal.periods import DAY, UNITS, Setting, TimeSpan, floor, period, shift, wall

# The hours at which each begins and ends.
_DAYPARTS = {"dawn": (0, 6), "morning": (5, 12), "noon": (11, 14), "afternoon": (12, 18), "evening": (17, 24)}
_DAYPARTS |= {"night": (20, 24)}
# Enough cycles either way to meet a 29 February, or a Friday the 13th.
_REACH = {"year": 8, "month": 14}


class Selector(NamedTuple):
    """Finds a span of `grain` inside a span whose grain is in `fits`. Alone, it comes round every `cycle`."""

    find: Callable[..., TimeSpan | None]
    arguments: tuple[Any, ...]
    grain: str
    fits: tuple[str, ...]
    cycle: str | None


# Outermost first: "8 pm on 5 May" is a month, a day and a clock.
Part = tuple[Selector, ...]


class Clock(NamedTuple):
    hour: int
    minute: int = 0
    second: int = 0
    # False for "at 8", which may be morning or evening.
    settled: bool = True
    zone: tzinfo | None = None


def month(number: int) -> Part:
    return (Selector(_nth, ("month", number, 1), "month", ("year",), "year"),)


def day_of_month(number: int) -> Part | None:
    return (Selector(_nth, ("day", number, 1), "day", ("month",), "month"),) if 1 <= number <= 31 else None


def weekday(number: int) -> Part:
    return (Selector(_weekday, (number, 1), "day", ("week", "weekend"), "week"),)


def weekend() -> Part:
    return (Selector(_weekday, (5, 2), "weekend", ("week",), "week"),)


def nth(unit: str, number: int, count: int = 1, cycle: str | None = None) -> Part | None:
    """`count` units from the one with this number; -1 is the last."""
    if unit not in UNITS or unit in ("second", "workday") or not number:
        return None
    larger = (*UNITS[UNITS.index(unit) + 1 :], *(("season",) if unit in ("day", "week", "month") else ()))
    return (Selector(_nth, (unit, number, count), unit if count == 1 else "stretch", larger, cycle),)


def nth_weekday(number: int, day: int, days: int = 1) -> Part:
    grain = "day" if days == 1 else "weekend"
    return (Selector(_nth_weekday, (number, day, days), grain, ("month", "quarter", "year"), "month"),)


def falling_on(day: int) -> Part:
    return (Selector(_falling_on, (day,), "day", ("day",), None),)


def season(first_month: int, setting: Setting) -> Part:
    if getattr(setting.moment.tzinfo, "key", None) in _southern_zones():
        first_month = (first_month + 5) % 12 + 1
    return (Selector(_season, (first_month,), "season", ("year",), "year"),)


def feast(rule: str) -> Part:
    return (Selector(_feast, (rule,), "day", ("year",), "year"),)


def daypart(name: str) -> Part:
    return (Selector(_daypart, (name,), "daypart", ("day",), "day"),)


def clock(time: Clock, setting: Setting) -> Part | None:
    if time.hour > 24 or time.minute > 59 or time.second > 59:
        return None
    return (Selector(_clock, (time, time.zone or setting.moment.tzinfo), "instant", ("day", "daypart"), "day"),)


def portion(name: str, outer: Part) -> Part:
    grain = "day" if name in ("start", "end") else "stretch"
    return (*outer, Selector(portion_of, (name,), grain, (), None))


def join(outer: Part, inner: Part) -> Part | None:
    return outer + inner if outer[-1].grain in inner[0].fits else None


def inside(outer: TimeSpan, inner: Part) -> TimeSpan | None:
    if outer.kind != "period" or outer.grain not in inner[0].fits:
        return None
    span: TimeSpan | None = outer
    for step in inner:
        span = span and step.find(span, *step.arguments)
    return span and replace(span, anaphoric=outer.anaphoric)


def portion_of(span: TimeSpan, name: str) -> TimeSpan | None:
    """The first or last day, the first or second half, or the middle."""
    if span.grain == "instant" or span.kind != "period":
        return None
    if span.grain in ("day", "daypart"):
        return span
    whole = span.whole
    if name in ("start", "end"):
        return replace(period(whole.start if name == "start" else whole.end - DAY, "day"), approximate=True)
    days = (whole.end - whole.start).days
    unit, size = ("day", days) if days < 80 else ("month", round(days / 30.44))
    if size > 100:
        unit, size = "year", size // 12
    half = 15 if whole.grain == "month" else size // 2
    edge = 9 if whole.grain == "month" else size // 4
    first, last = {"early": (0, half), "mid": (edge, size - edge), "late": (half, size)}[name]
    return TimeSpan(shift(whole.start, first, unit), shift(whole.start, last, unit), "stretch")


def current(part: Part, moment: datetime) -> TimeSpan | None:
    """The occurrence in the year, month, week or day that holds the moment."""
    return inside(period(moment, cycle), part) if (cycle := part[0].cycle) else None


def latest(part: Part, holds: Callable[[TimeSpan], bool], near: datetime) -> TimeSpan | None:
    return next(filter(holds, _occurrences(part, near, -1)), None)


def earliest(part: Part, holds: Callable[[TimeSpan], bool], near: datetime) -> TimeSpan | None:
    return next(filter(holds, _occurrences(part, near, 1)), None)


def by_tense(part: Part, setting: Setting) -> TimeSpan | None:
    """The last occurrence in the past tense, the next in the future tense, and otherwise the nearest."""
    now, today = setting.now, setting.today
    if part[0].cycle == "day":
        # The hours are compared, since "at 11 pm", told after midnight, was yesterday.
        before = latest(part, lambda span: span.start <= now, now)
        after = earliest(part, lambda span: span.end >= now, now)
        return {"past": before, "future": after, None: current(part, now)}[setting.tense]
    # Nobody calls today "Friday".
    margin = DAY if setting.tense and part[0] == weekday(today.weekday())[0] else timedelta()
    before = latest(part, lambda span: span.start < today + DAY - margin, now)
    after = earliest(part, lambda span: max(span.end, span.start + timedelta(seconds=1)) > today + margin, now)
    if setting.tense:
        return before if setting.tense == "past" else after
    if part == weekend() or part[0].find is _nth_weekday or part[0].grain in ("week", "quarter", "half"):
        return current(part, now)
    if before and after:
        return before if today - before.end < after.start - today - DAY else after
    return before or after


def relative(part: Part, offset: int, setting: Setting) -> TimeSpan | None:
    """With offset -1, "last Friday" is the most recent one before today, and "next Friday" the first after it."""
    today = setting.today
    if offset == 0 or part[0].cycle == "day":
        if part[0].cycle == "day":
            return current(part, today + timedelta(offset))
        if setting.tense and (part[0].cycle == "week" or part[0].grain == "season"):
            same_day = part[0] == weekday(today.weekday())[0]
            return current(part, today) if same_day else by_tense(part, setting)
        return latest(part, lambda span: span.start <= today < span.end, today) or current(part, today)
    if part[0] == weekend()[0]:
        return current(part, shift(today, offset, "week"))
    ahead = (span for span in _occurrences(part, today, 1) if span.start >= today + DAY)
    behind = (span for span in _occurrences(part, today, -1) if span.end <= today and span.start < today)
    return next((span for n, span in enumerate(ahead if offset > 0 else behind, 1) if n == abs(offset)), None)


def _occurrences(part: Part, near: datetime, direction: int) -> Iterator[TimeSpan]:
    if cycle := part[0].cycle:
        for offset in range(-1, _REACH.get(cycle, 4) + 1):
            if span := inside(period(near, cycle, offset * direction), part):
                yield span


def _nth(outer: TimeSpan, unit: str, number: int, count: int) -> TimeSpan | None:
    whole = outer.whole
    first, end = whole.start, whole.end
    if unit == "week":
        # As in ISO 8601, a week belongs where its Thursday falls.
        first, end = floor(first + 3 * DAY, "week"), floor(end + 3 * DAY, "week")
    start = shift(first, number - 1, unit) if number > 0 else shift(end, number, unit)
    stop = shift(start, count, unit)
    return TimeSpan(start, stop, unit if count == 1 else "stretch") if first <= start and stop <= end else None


def _weekday(outer: TimeSpan, day: int, days: int) -> TimeSpan:
    start = floor(outer.start, "week") + timedelta(day)
    return TimeSpan(start, start + timedelta(days), "day" if days == 1 else "weekend")


def _nth_weekday(outer: TimeSpan, number: int, day: int, days: int) -> TimeSpan | None:
    whole = outer.whole
    edge = whole.start if number > 0 else whole.end
    start = edge + timedelta((day - edge.weekday()) % 7 + 7 * (number - (number > 0)))
    return TimeSpan(start, start + timedelta(days), "day" if days == 1 else "weekend") if start < whole.end else None


def _falling_on(outer: TimeSpan, day: int) -> TimeSpan | None:
    return outer if outer.start.weekday() == day else None


def _season(outer: TimeSpan, first_month: int) -> TimeSpan:
    start = wall(outer.start.year, first_month)
    return TimeSpan(start, shift(start, 3, "month"), "season")


def _feast(outer: TimeSpan, rule: str) -> TimeSpan | None:
    day = feast_day(rule, outer.start.year)
    return period(wall(day.year, day.month, day.day), "day") if day else None


def _daypart(outer: TimeSpan, name: str) -> TimeSpan:
    first, last = _DAYPARTS[name]
    return TimeSpan(outer.start + timedelta(hours=first), outer.start + timedelta(hours=last), "daypart")


def _clock(outer: TimeSpan, time: Clock, zone: tzinfo) -> TimeSpan:
    day, hour = floor(outer.start, "day"), time.hour
    if outer.grain == "daypart":
        opens = outer.start.hour
        if opens >= 17 and (hour < 5 or hour == 12) and (opens >= 20 or hour == 12):
            hour = hour % 12 + 24
        elif opens >= 11 and hour < min(opens, 12):
            hour += 12
    elif not time.settled:
        return period(day, "day")
    start = day + timedelta(hours=hour, minutes=time.minute, seconds=time.second)
    return TimeSpan(start, start, "instant", zone=zone)


@cache
def _southern_zones() -> frozenset[str]:
    lines = files("tzdata").joinpath("zoneinfo", "zone.tab").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return frozenset(row[2] for row in rows if row[1].startswith("-"))
