"""Ranges, durations and open ends."""

from dataclasses import replace
from typing import Any

from factmill.agents.temporal import recurring
from factmill.agents.temporal.grammar.named import readings_of
from factmill.agents.temporal.grammar.rules import LOOSE, rule
from factmill.agents.temporal.periods import (
    CLOCK_UNITS,
    DAY,
    Length,
    Setting,
    TimeSpan,
    instant,
    moved,
    period,
    shift,
    wall,
)
from factmill.agents.temporal.recurring import Clock, Part
from factmill.agents.temporal.tokens import Figures

Ends = tuple[TimeSpan | Part, TimeSpan | Part]

_COARSE = ("instant", "daypart", "day", "weekend", "week", "month", "season", "quarter", "half", "year")


@rule("ENDS", "between SPAN|PART and SPAN|PART", "SPAN|PART and SPAN|PART between_after")
@rule("ENDS", "SPAN|PART to SPAN|PART", "SPAN|PART since_after SPAN|PART until_after|between_after", cost=1)
@rule("ENDS", "SPAN|PART dash SPAN|PART", "between SPAN|PART to|dash SPAN|PART", cost=2)
@rule("ENDS", "SPAN|PART since_after SPAN|PART", cost=5)
def _ends(_: Setting, first: TimeSpan | Part, last: TimeSpan | Part) -> Ends | None:
    open_ended = any(isinstance(end, TimeSpan) and end.kind != "period" for end in (first, last))
    return None if open_ended else (first, last)


@rule("ENDS", "COUNT to|dash SPAN|PART", "between COUNT and|to|dash SPAN|PART", cost=3)
def _from_a_number(setting: Setting, number: int, last: TimeSpan | Part) -> Ends | None:
    """As in "4 to 22 January", or "3 to 5 pm"."""
    if _grain(last) == "day":
        first = recurring.day_of_month(number)
    elif _grain(last) == "instant" and not isinstance(last, TimeSpan) and number <= 24:
        closes: Clock = last[-1].arguments[0]
        hour = number + 12 if number + 12 < closes.hour else number
        first = last[:-1] + (recurring.clock(closes._replace(hour=hour, minute=0), setting) or ())
    else:
        return None
    return (first, last) if first else None


@rule("ENDS", "DATE to|dash COUNT", "between DATE and COUNT", cost=3)
def _to_a_number(_: Setting, first: Part, number: int) -> Ends | None:
    day = recurring.day_of_month(number)
    return (first, first[:1] + day) if day and number > first[1].arguments[1] else None


@rule("ENDS", "YEAR dash|slash|to DIGITS", cost=1)
def _to_a_short_year(_: Setting, first: TimeSpan, digits: str) -> Ends | None:
    """As in "1876-79"."""
    if len(digits) != 2:
        return None
    years = (int(digits) - first.start.year) % 100
    return (first, period(wall(first.start.year + years), "year")) if 0 < years < 70 else None


@rule("ENDS", "ENDS SPAN", "ENDS in SPAN", "~SPAN ENDS", "~SPAN since ENDS", cost=-1)
def _ends_within(_: Setting, ends: Ends, outer: TimeSpan) -> Ends | None:
    first, last = ends
    if isinstance(first, TimeSpan) or isinstance(last, TimeSpan):
        return None
    opens, closes = recurring.inside(outer, first), recurring.inside(outer, last)
    return (opens, closes) if opens and closes and _in_order(opens, closes) else None


@rule("PAIR", "COUNT to|dash COUNT", "between COUNT and|to|dash COUNT", cost=4)
def _pair(_: Setting, first: int, last: int) -> tuple[int, int]:
    return first, last


@rule("ENDS", "PAIR SPAN", "PAIR in SPAN", "~SPAN since PAIR", "~SPAN PAIR")
def _pair_within(setting: Setting, numbers: tuple[int, int], outer: TimeSpan) -> Ends | None:
    """Days of a month, or hours of a day."""
    first, last = (
        recurring.day_of_month(n) if outer.grain == "month" else recurring.clock(Clock(n, settled=n > 12), setting)
        for n in numbers
    )
    return _ends_within(setting, (first, last), outer) if first and last else None


@rule("ENDS", "MONTH PAIR", "MONTH since PAIR", cost=1)
def _pair_in_month(_: Setting, month: int, numbers: tuple[int, int]) -> Ends | None:
    first, last = map(recurring.day_of_month, numbers)
    return (recurring.month(month) + first, recurring.month(month) + last) if first and last else None


@rule("ENDS", "ENDS PART", "ENDS in PART", "~PART ENDS", "~PART since ENDS", cost=2)
def _ends_in_part(_: Setting, ends: Ends, outer: Part) -> Ends | None:
    first, last = (None if isinstance(end, TimeSpan) else recurring.join(outer, end) for end in ends)
    return (first, last) if first and last else None


@rule("ENDS", "FIGURES to|dash FIGURES", "between FIGURES and FIGURES", cost=5)
def _two_in_figures(setting: Setting, first: Figures, last: Figures) -> Ends | None:
    """Both are in one order, so 13/02/2021 settles 10/02/2021."""
    opens, closes = readings_of(first, setting), readings_of(last, setting)
    orders = opens.keys() & closes.keys()
    return (period(opens[min(orders)], "day"), period(closes[min(orders)], "day")) if len(orders) == 1 else None


@rule("ENDS", "ENDS until_after|between_after")
def _same(_: Setting, value: Any) -> Any:
    return value


@rule("RANGE", "ENDS")
def _range(setting: Setting, ends: Ends) -> TimeSpan | None:
    """An end that recurs takes its year, month or day from the other."""
    first, last = ends
    if isinstance(first, TimeSpan):
        opens: TimeSpan | None = first
    elif (
        isinstance(last, TimeSpan)
        and first[0].cycle == "day"
        and period(last.start, "day") == period(setting.now, "day", 1)
    ):
        # "From 2 pm till tomorrow at 4" starts today.
        opens = recurring.current(first, setting.now)
    elif isinstance(last, TimeSpan):
        opens = recurring.latest(first, lambda span: _in_order(span, last), last.start)
    elif first[0].cycle != last[0].cycle and (anchor := recurring.by_tense(last, setting)) and len(last) > len(first):
        return _range(setting, (first, anchor))
    else:
        opens = recurring.by_tense(first, setting)
    if opens is None:
        return None
    start = opens.start
    closes = last if isinstance(last, TimeSpan) else recurring.earliest(last, lambda span: span.start >= start, start)
    if closes is None or not _in_order(opens, closes):
        return None
    grain = max(opens.grain, closes.grain, key=lambda name: _COARSE.index(name) if name in _COARSE else len(_COARSE))
    zone = (closes.zone if closes.zone is not setting.moment.tzinfo else opens.zone) if grain == "instant" else None
    return TimeSpan(
        start, max(start, closes.start), grain, "range", zone, opens.approximate or closes.approximate, opens.anaphoric
    )


@rule("RANGE", "WHEN to|dash ongoing")
@rule("PHRASE", "since WHEN", "WHEN since_after", "since WHEN since_after", cost=1)
def _since(_: Setting, span: TimeSpan) -> TimeSpan:
    return replace(span, kind="since")


@rule("PHRASE", "ever_since PART")
@rule("RANGE", "PART to|dash ongoing")
def _since_the_last(setting: Setting, part: Part) -> TimeSpan | None:
    span = recurring.by_tense(part, replace(setting, tense="past"))
    return span and _since(setting, span)


@rule("PHRASE", "until WHEN", "WHEN until_after", cost=1)
def _until(_: Setting, span: TimeSpan) -> TimeSpan:
    return replace(span, kind="until")


rule("PHRASE", "after WHEN", cost=1)(lambda _, span: replace(span, kind="since", approximate=True))
rule("PHRASE", "before WHEN", cost=1)(lambda _, span: replace(span, kind="until", approximate=True))
rule("WHEN", "about WHEN", "WHEN or_so", cost=1)(lambda _, span: replace(span, approximate=True))


@rule("PHRASE", "for LENGTH", "for LENGTH so_far", "LENGTH so_far", "LENGTH for_after", cost=1)
def _lasting(setting: Setting, length: Length) -> TimeSpan:
    """Up to now, or from now in the future tense."""
    now = instant(setting.moment)
    other = moved(now, length, 1 if setting.tense == "future" else -1)
    start, end = sorted((other.start, now.start if other.zone else setting.today))
    return replace(other, start=start, end=end, kind="duration", length=length)


@rule("PHRASE", "for some UNIT", "for last_few UNIT", cost=1)
def _lasting_one(setting: Setting, unit: str) -> TimeSpan:
    return _lasting(setting, Length(((1, unit),)))


@rule("ROLLING", "SHIFT LENGTH", "~LENGTH +SHIFT_AFTER", cost=1)
@rule("ROLLING", "THEN LENGTH", "~LENGTH +THEN_AFTER", cost=2)
def _rolling(setting: Setting, side: int, length: Length) -> TimeSpan | None:
    """Such as "the last three weeks", which end today, or "the next three weeks", which begin tomorrow."""
    if abs(side) != 1:
        return None
    count, unit = length.counts[-1]
    if unit in ("quarter", "decade", "century"):
        start = period(setting.now, unit, 1 if side > 0 else -int(count)).start
        return TimeSpan(start, shift(start, count, unit), "stretch")
    if side > 0 and unit not in CLOCK_UNITS:
        return TimeSpan(setting.today + DAY, length.added_to(setting.today) + DAY, "stretch")
    span = _lasting(replace(setting, tense="future" if side > 0 else "past"), length)
    return replace(span, kind="period", grain="stretch", length=None)


@rule("ROLLING", "COUNT +PLURAL_SHIFT +UNIT", cost=1)
# Loose, since "I won two last year" is no two years.
@rule("ROLLING", "COUNT +SHIFT|THEN +UNIT", cost=LOOSE)
def _rolling_count_first(setting: Setting, count: int, side: int, unit: str) -> TimeSpan | None:
    return _rolling(setting, side, Length(((count, unit),))) if 0 < count < 1000 else None


@rule("PHRASE", "for THEN LENGTH", cost=-1)
def _for_the_next(setting: Setting, side: int, length: Length) -> TimeSpan | None:
    span = _lasting(replace(setting, tense="future"), length)
    return replace(span, kind="range", anaphoric=True, length=None) if side > 0 else None


@rule("PHRASE", "for THEN UNIT", cost=-1)
def _for_the_next_one(setting: Setting, side: int, unit: str) -> TimeSpan | None:
    return _for_the_next(setting, side, Length(((1, unit),)))


@rule("PHRASE", "for ROLLING")
def _for_the_last(setting: Setting, span: TimeSpan) -> TimeSpan:
    return replace(span, kind="since") if span.end <= setting.now else span


@rule("RANGE", "within LENGTH", "LENGTH within_after", "within coming LENGTH", "coming LENGTH within_after")
def _within(setting: Setting, length: Length) -> TimeSpan:
    return replace(_lasting(replace(setting, tense="future"), length), kind="period", grain="stretch", length=None)


@rule(
    "RANGE",
    "WHEN for LENGTH",
    "~for LENGTH since WHEN",
    "~LENGTH starting WHEN",
    "~within LENGTH since|after WHEN",
    "WHEN since_after LENGTH within_after|for_after",
)
def _from_and_for(_: Setting, first: TimeSpan, length: Length) -> TimeSpan | None:
    if first.kind != "period":
        return None
    last = moved(first, length, 1)
    return replace(first, end=max(first.start, last.start), kind="range", zone=last.zone)


@rule("RANGE", "rest SPAN", "SPAN rest_after")
def _rest_of(setting: Setting, span: TimeSpan) -> TimeSpan | None:
    return TimeSpan(setting.today, span.end, "stretch") if span.start <= setting.today < span.end else None


@rule("RANGE", "rest UNIT")
def _rest_of_this(setting: Setting, unit: str) -> TimeSpan | None:
    return _rest_of(setting, period(setting.now, unit))


@rule("RANGE", "UNIT to_date", "TO_DATE_UNIT")
def _to_date(setting: Setting, unit: str) -> TimeSpan:
    return TimeSpan(period(setting.now, unit).start, setting.today + DAY, "stretch")


rule("PHRASE", "WHEN", "RANGE", "ROLLING")(_same)
rule("PHRASE", "in|at|since|for RANGE", "in|at|within WHEN|ROLLING", "WHEN within_after", cost=1)(_same)
rule("PHRASE", "for WHEN", cost=LOOSE)(_same)


def _in_order(first: TimeSpan, last: TimeSpan) -> bool:
    return first.start <= last.start or first.start < last.end


def _grain(end: TimeSpan | Part) -> str:
    return end.grain if isinstance(end, TimeSpan) else end[-1].grain
