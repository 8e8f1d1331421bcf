"""Times that come round again, and their place in a larger time: "the first Monday of June 2020"."""

from dataclasses import replace

from factmill.agents.temporal import recurring
from factmill.agents.temporal.grammar.rules import LOOSE, rule
from factmill.agents.temporal.periods import (
    CLOCK_UNITS,
    Setting,
    TimeSpan,
    period,
)
from factmill.agents.temporal.recurring import Clock, Part

rule("PART", "DATE")(lambda _, date: date)
rule("PART", "MONTH")(lambda _, number: recurring.month(number))
rule("PART", "WEEKDAY")(lambda _, number: recurring.weekday(number))
rule("PART", "weekend")(lambda _: recurring.weekend())
rule("PART", "FEAST", "day_prefix FEAST")(lambda _, name: recurring.feast(name))
rule("PART", "DAYPART")(lambda _, name: recurring.daypart(name))
rule("PART", "SEASON")(lambda setting, month: recurring.season(month, setting))
rule("PART", "CLOCK")(lambda setting, time: recurring.clock(time, setting))
rule("PART", "ORDINAL", cost=2)(lambda _, number: recurring.day_of_month(number))
rule("PART", "COUNT day_mark", "day_prefix COUNT")(lambda _, number: recurring.day_of_month(number))
rule("PART", "COUNT", cost=LOOSE)(lambda _, number: recurring.day_of_month(number))
rule("PART", "PLACE WEEKDAY", cost=1)(lambda _, place, day: recurring.nth_weekday(place, day))
rule("PART", "PLACE weekend", cost=1)(lambda _, place: recurring.nth_weekday(place, 5, 2))
rule("PART", "HALF_YEAR")(lambda _, number: recurring.nth("half", number, cycle="year"))
rule("PART", "QUARTER")(lambda _, number: recurring.nth("quarter", number, cycle="year"))
rule("PART", "week_prefix COUNT")(lambda _, number: recurring.nth("week", number, cycle="year"))
rule("PART", "PORTION PART", "~PART PORTION_AFTER", "PORTION dash PART")(lambda _, *both: recurring.portion(*both))
rule("PLACE", "ORDINAL", "FINAL")(lambda _, number: number)


@rule("PART", "PLACE UNIT", "ORDINAL dash UNIT", cost=1)
def _nth(_: Setting, place: int, unit: str) -> Part | None:
    return recurring.nth(unit, place, cycle="year" if unit in ("quarter", "half") and place > 0 else None)


@rule("PART", "PLACE COUNT +UNIT", cost=1)
def _first_or_last_few(_: Setting, place: int, count: int, unit: str) -> Part | None:
    return recurring.nth(unit, 1 if place == 1 else -count, count) if abs(place) == 1 else None


@rule("PART", "COUNT +PLACE +UNIT", cost=1)
def _few_first_or_last(setting: Setting, count: int, place: int, unit: str) -> Part | None:
    return _first_or_last_few(setting, place, count, unit)


@rule("PART", "PART PART", "~PART PART", "~PART in PART")
def _joined(_: Setting, outer: Part, inner: Part) -> Part | None:
    return recurring.join(outer, inner)


@rule("PART", "DAYPART HOUR", "~HOUR DAYPART", "~HOUR in DAYPART", cost=3)
def _hour_of_daypart(setting: Setting, name: str, time: Clock) -> Part | None:
    inner = recurring.clock(time, setting)
    return inner and recurring.daypart(name) + inner


@rule("PART", "WEEKDAY COUNT", cost=5)
def _weekday_and_number(setting: Setting, day: int, number: int) -> Part | None:
    date = recurring.day_of_month(number)
    return date and _weekday_and_date(setting, day, date)


@rule("PART", "WEEKDAY PART", "~PART WEEKDAY", "~PART open WEEKDAY close")
def _weekday_and_date(_: Setting, day: int, date: Part) -> Part | None:
    """The weekday picks the month for "Friday the 13th", and adds nothing to "Friday 13 May"."""
    if date[-1].grain != "day" or date[0].cycle not in ("month", "year"):
        return None
    return date + recurring.falling_on(day) if date[0].cycle == "month" else date


@rule("SPAN", "WEEKDAY SPAN", "~SPAN WEEKDAY", "~SPAN open WEEKDAY close", cost=2)
def _weekday_and_day(_: Setting, __: int, span: TimeSpan) -> TimeSpan | None:
    return span if span.grain == "day" else None


@rule("SPAN", "weekday DAYPART SPAN", cost=2)
def _weekday_part_and_day(_: Setting, name: str, day: TimeSpan) -> TimeSpan | None:
    """As in "Sunday night, 7 June 2015"."""
    return recurring.inside(day, recurring.daypart(name)) if day.grain == "day" else None


@rule("PART", "weekday DAYPART DATE", cost=2)
def _weekday_part_and_date(_: Setting, name: str, date: Part) -> Part | None:
    return recurring.join(date, recurring.daypart(name))


@rule("SPAN", "SPAN PART", "~PART SPAN", "~PART in SPAN", "SPAN in PART", "SPAN possessive PART")
def _within(_: Setting, outer: TimeSpan, inner: Part) -> TimeSpan | None:
    return recurring.inside(outer, inner)


@rule("SPAN", "SPAN dash|time_mark CLOCK", "~CLOCK dash SPAN", cost=1)
@rule("SPAN", "SPAN after|since CLOCK", "~after CLOCK SPAN", cost=4)
def _day_and_clock(setting: Setting, day: TimeSpan, time: Clock) -> TimeSpan | None:
    inner = recurring.clock(time, setting)
    return recurring.inside(day, inner) if inner else None


@rule("SPAN", "SPAN before|until CLOCK", "~before CLOCK SPAN", cost=5)
def _day_before_clock(_: Setting, day: TimeSpan, __: Clock) -> TimeSpan | None:
    return day if day.grain in ("day", "daypart") else None


@rule("SPAN", "YEAR +dash +week_mark +DIGITS")
def _iso_week(_: Setting, year: TimeSpan, digits: str) -> TimeSpan | None:
    week = recurring.nth("week", int(digits))
    return recurring.inside(year, week) if week else None


@rule("SPAN", "SPAN WHEN", "~WHEN SPAN", cost=4)
def _said_twice(_: Setting, first: TimeSpan, second: TimeSpan) -> TimeSpan | None:
    """As in "tomorrow, 5 May"."""
    return first if (first.start, first.grain) == (second.start, second.grain) else None


@rule("SPAN", "PORTION SPAN", "PORTION in|dash SPAN")
@rule("SPAN", "~SPAN PORTION_AFTER", cost=2)
def _portion(_: Setting, name: str, span: TimeSpan) -> TimeSpan | None:
    return recurring.portion_of(span, name)


@rule("SPAN", "PORTION UNIT", "~UNIT PORTION_AFTER", cost=3)
def _portion_of_this(setting: Setting, name: str, unit: str) -> TimeSpan | None:
    return None if unit in CLOCK_UNITS else recurring.portion_of(period(setting.now, unit), name)


@rule("SPAN", "PORTION_OF_THIS", cost=3)
def _portion_word(setting: Setting, words: str) -> TimeSpan | None:
    return _portion_of_this(setting, *words.split())


@rule("SPAN", "earlier SPAN", "earlier in SPAN", cost=2)
def _earlier_in(_: Setting, span: TimeSpan) -> TimeSpan | None:
    return replace(span, approximate=span.grain not in ("day", "daypart", "month", "year"))


@rule("SPAN", "later SPAN", "later in SPAN", cost=2)
def _later_in(setting: Setting, span: TimeSpan) -> TimeSpan | None:
    late = recurring.portion_of(span, "late")
    return replace(late, start=setting.today) if late and late.start < setting.today < late.end else late
