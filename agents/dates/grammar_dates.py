"""The grammar's rules for dates: named ones, and those counted from now."""

from dataclasses import replace
from datetime import datetime

from factmill.agents.dates import recurring
from factmill.agents.dates.grammar import LOOSE, rule
from factmill.agents.dates.periods import (
    CLOCK_UNITS,
    DAY,
    Length,
    Setting,
    Span,
    full_year,
    instant,
    moved,
    period,
    wall,
)
from factmill.agents.dates.recurring import Clock, Part
from factmill.agents.dates.tokens import Figures

_YEARS = range(1000, 2200)


@rule("YEAR", "DIGITS", "SPELT_YEAR", "LARGE")
@rule("YEAR", "NUMBER year_mark")
def _year(_: Setting, digits: str | int) -> Span | None:
    return period(wall(int(digits)), "year") if len(str(digits)) == 4 and int(digits) in _YEARS else None


@rule("YEAR", "year_prefix DIGITS", "DIGITS common_era", "common_era DIGITS")
def _early_year(_: Setting, digits: str) -> Span | None:
    return period(wall(int(digits)), "year") if 2 < len(digits) < 5 and int(digits) < _YEARS.stop else None


@rule("YEAR", "apostrophe DIGITS", "year_prefix DIGITS", "DIGITS|SPELT_YEAR year_mark", cost=2)
@rule("SHORT_YEAR", "DIGITS", cost=4)
def _short_year(setting: Setting, digits: str) -> Span | None:
    return period(wall(full_year(int(digits), setting)), "year") if len(digits) == 2 else None


@rule("YEAR", "ERA COUNT year_mark")
@rule("YEAR", "ERA first_year")
def _era_year(_: Setting, first: int, number: int = 1) -> Span | None:
    return period(wall(first + number - 1), "year") if 0 < number < 200 else None


@rule("YEAR", "YEAR year_mark")
@rule("SPAN", "YEAR")
@rule("WHEN", "SPAN")
def _same_span(_: Setting, span: Span) -> Span:
    return span


@rule("SPAN", "DIGITS decade_suffix", "decade_prefix DIGITS|NUMBER", "DECADE", "COUNT decade_mark")
@rule("SPAN", "apostrophe DIGITS decade_suffix", "SPELT_YEAR decade_mark")
def _decade(setting: Setting, digits: str | int) -> Span | None:
    year = int(digits)
    if year % 10 or not (year in _YEARS or len(str(digits)) == 2):
        return None
    year = year if year in _YEARS else full_year(year, replace(setting, tense="past"))
    return period(wall(year), "century" if year % 100 == 0 and year < 2000 else "decade")


@rule("SPAN", "NUMBER DECADE")
def _spoken_decade(setting: Setting, century: int, decade: int) -> Span | None:
    return _decade(setting, century * 100 + decade)


@rule(
    "CENTURY",
    "ORDINAL|ROMAN century_word",
    "ORDINAL dash century_word",
    "century_word ROMAN|COUNT",
    "COUNT century_mark",
)
@rule("CENTURY", "ROMAN ordinal_suffix century_word")
def _century(_: Setting, number: int) -> Span | None:
    return period(wall(number * 100 - 100), "century") if 1 < number < 23 else None


rule("SPAN", "CENTURY")(_same_span)


@rule("SPAN", "SPAN COUNT decade_mark")
def _decade_of_century(_: Setting, century: Span, decade: int) -> Span | None:
    named = century.grain == "century" and decade in range(0, 100, 10)
    return period(wall(century.start.year + decade), "decade") if named else None


@rule("SPAN", "FIGURES")
def _figures(setting: Setting, figures: Figures) -> Span | None:
    """A date in figures, where only one order fits or the order is known."""
    readings: dict[str, datetime] = {}
    for order in ("YMD", "DMY", "MDY"):
        year, month, day = (figures.numbers[order.index(letter)] for letter in "YMD")
        if len(year) == 4 or (len(year) == 2 and (order != "YMD" or figures.order == order or int(year) > 31)):
            try:
                readings[order] = wall(int(year) if year[2:] else full_year(int(year), setting), int(month), int(day))
            except ValueError:
                continue
    days = set(readings.values())
    chosen = days.pop() if len(days) == 1 else readings.get(setting.date_order or figures.order or "")
    return period(chosen, "day") if chosen and chosen.year in _YEARS else None


@rule("SPAN", "DIGITS DIGITS DIGITS", cost=LOOSE)
def _spaced_figures(setting: Setting, *numbers: str) -> Span | None:
    return _figures(setting, Figures(numbers, None))


@rule("SPAN", "DIGITS", cost=LOOSE)
def _packed_figures(setting: Setting, digits: str) -> Span | None:
    return _spaced_figures(setting, digits[:4], digits[4:6], digits[6:]) if len(digits) == 8 else None


@rule("SPAN", "DIGITS slash|dash DIGITS", "~DIGITS slash|dash DIGITS")
def _year_and_month(_: Setting, year: str, month: str) -> Span | None:
    named = len(year) == 4 and int(year) in _YEARS and len(month) < 3
    return period(wall(int(year), int(month)), "month") if named else None


@rule("SPAN", "DOTTED", cost=LOOSE)
def _dotted_month(setting: Setting, numbers: tuple[str, str]) -> Span | None:
    return _year_and_month(setting, *sorted(numbers, key=len, reverse=True))


@rule("DATE", "DIGITS slash DIGITS", cost=3)
@rule("DATE", "DIGITS dash DIGITS", cost=LOOSE)
def _day_and_month(setting: Setting, first: str, second: str) -> Part | None:
    orders = {"DMY": (int(second), int(first)), "MDY": (int(first), int(second))}
    orders = {order: pair for order, pair in orders.items() if 1 <= pair[0] <= 12 and 1 <= pair[1] <= 31}
    pairs = set(orders.values())
    pair = pairs.pop() if len(pairs) == 1 else orders.get(setting.date_order or "")
    return _date(setting, *pair) if pair else None


@rule("MONTH", "COUNT month_mark")
def _numbered_month(_: Setting, number: int) -> int | None:
    return number if 1 <= number <= 12 else None


@rule("DATE", "MONTH COUNT|ORDINAL", "~COUNT|ORDINAL MONTH")
@rule("DATE", "MONTH dash|slash DIGITS", "~DIGITS dash|slash MONTH", cost=1)
@rule("DATE", "~ORDINAL ORDINAL", cost=LOOSE)
def _date(_: Setting, month: int, day: int | str) -> Part | None:
    inner = recurring.day_of_month(int(day))
    return recurring.month(month) + inner if inner and month <= 12 else None


@rule("SPAN", "DATE dash|slash YEAR|SHORT_YEAR", "~YEAR dash|slash DATE", "DATE SHORT_YEAR")
def _date_in_year(_: Setting, date: Part, year: Span) -> Span | None:
    return recurring.inside(year, date)


@rule("SPAN", "MONTH dash|slash YEAR", "~YEAR dash|slash MONTH")
def _month_in_year(_: Setting, month: int, year: Span) -> Span | None:
    return recurring.inside(year, recurring.month(month))


@rule("SPAN", "MONTH DIGITS", "MONTH dash DIGITS", cost=4)
def _month_in_short_year(setting: Setting, month: int, digits: str) -> Span | None:
    year = _short_year(setting, digits)
    return _month_in_year(setting, month, year) if year and int(digits) > 31 else None


rule("PART", "DATE")(lambda _, date: date)
rule("PART", "MONTH")(lambda _, number: recurring.month(number))
rule("PART", "WEEKDAY")(lambda _, number: recurring.weekday(number))
rule("PART", "weekend")(lambda _: recurring.weekend())
rule("PART", "FEAST")(lambda _, name: recurring.feast(name))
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


@rule("PART", "PLACE COUNT UNIT", cost=1)
def _first_or_last_few(_: Setting, place: int, count: int, unit: str) -> Part | None:
    return recurring.nth(unit, 1 if place == 1 else -count, count) if abs(place) == 1 else None


@rule("PART", "COUNT PLACE UNIT", cost=1)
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
def _weekday_and_day(_: Setting, __: int, span: Span) -> Span | None:
    return span if span.grain == "day" else None


@rule("SPAN", "SPAN PART", "~PART SPAN", "~PART in SPAN", "SPAN in PART")
def _within(_: Setting, outer: Span, inner: Part) -> Span | None:
    return recurring.inside(outer, inner)


@rule("SPAN", "SPAN dash|time_mark CLOCK", "~CLOCK dash SPAN", cost=1)
def _day_and_clock(setting: Setting, day: Span, time: Clock) -> Span | None:
    inner = recurring.clock(time, setting)
    return recurring.inside(day, inner) if inner else None


@rule("SPAN", "SPAN SPAN", cost=3)
def _said_twice(_: Setting, first: Span, second: Span) -> Span | None:
    """ "Tomorrow, 5 May 2025". The second is the more explicit."""
    return second if first.grain == second.grain == "day" and abs(first.start - second.start) < DAY else None


@rule("SPAN", "PORTION SPAN", "PORTION in|dash SPAN", "~SPAN PORTION_AFTER")
def _portion(setting: Setting, name: str, span: Span) -> Span | None:
    return recurring.portion_of(span, name)


@rule("SPAN", "PORTION UNIT", "~UNIT PORTION_AFTER", cost=1)
def _portion_of_this(setting: Setting, name: str, unit: str) -> Span | None:
    return None if unit in CLOCK_UNITS else recurring.portion_of(period(setting.now, unit), name)


@rule("SPAN", "earlier SPAN", "earlier in SPAN")
def _earlier_in(setting: Setting, span: Span) -> Span | None:
    return replace(span, approximate=span.grain not in ("day", "daypart", "month", "year"))


@rule("SPAN", "later SPAN", "later in SPAN")
def _later_in(setting: Setting, span: Span) -> Span | None:
    late = recurring.portion_of(span, "late")
    return replace(late, start=setting.today) if late and late.start < setting.today < late.end else late


@rule("SPAN", "now")
def _now(setting: Setting) -> Span:
    return instant(setting.moment)


@rule("SPAN", "DAY")
def _day(setting: Setting, offset: int) -> Span:
    return period(setting.now, "day", offset)


@rule("SPAN", "DAY_AND_PART")
def _day_and_part(setting: Setting, words: str) -> Span | None:
    offset, name = words.split()
    return recurring.inside(_day(setting, int(offset)), recurring.daypart(name))


@rule("SPAN", "SHIFTED")
def _shifted_word(setting: Setting, words: str) -> Span:
    offset, unit = words.split()
    return _shifted(setting, int(offset), unit)


@rule("SPAN", "SHIFT UNIT", "~UNIT SHIFT_AFTER")
def _shifted(setting: Setting, offset: int, unit: str) -> Span:
    if unit in CLOCK_UNITS:
        return moved(_now(setting), Length(((abs(offset), unit),)), offset and offset // abs(offset))
    return period(setting.now, unit, offset)


@rule("SPAN", "THEN UNIT", "~UNIT THEN_AFTER", cost=1)
def _shifted_from_then(setting: Setting, offset: int, unit: str) -> Span:
    return replace(_shifted(setting, offset, unit), anaphoric=True)


@rule("SPAN", "UNIT", cost=LOOSE)
def _this_unit(setting: Setting, unit: str) -> Span | None:
    return period(setting.now, unit) if unit in ("day", "week", "month", "quarter", "year") else None


@rule("SPAN", "SHIFT PART", "~PART SHIFT_AFTER", cost=1)
def _shifted_part(setting: Setting, offset: int, part: Part) -> Span | None:
    # Only the bare thing: the rest of "last Friday evening" is added to "last Friday".
    if part[-1].grain == "instant" or (len(part) > 1 and (part[0].grain, len(part)) != ("month", 2)):
        return None
    return None if part[0].cycle == "month" else recurring.relative(part, offset, setting)


@rule("SPAN", "THEN PART", "~PART THEN_AFTER", cost=2)
def _part_from_then(setting: Setting, offset: int, part: Part) -> Span | None:
    span = _shifted_part(setting, offset, part)
    return span and replace(span, anaphoric=True)


@rule("SPAN", "LENGTH ago", "back LENGTH")
def _ago(setting: Setting, length: Length) -> Span:
    return moved(_now(setting), length, -1)


@rule("SPAN", "in LENGTH", "in LENGTH time", "LENGTH hence", "in LENGTH hence", cost=1)
def _hence(setting: Setting, length: Length) -> Span | None:
    # "I wrote it in two weeks" says how long it took.
    return None if setting.tense == "past" else moved(_now(setting), length, 1)


@rule("SPAN", "LENGTH later", "after LENGTH", cost=2)
def _later(setting: Setting, length: Length) -> Span:
    return replace(moved(_now(setting), length, 1), anaphoric=True)


@rule("SPAN", "LENGTH earlier", cost=2)
def _earlier(setting: Setting, length: Length) -> Span:
    return replace(_ago(setting, length), anaphoric=True)


@rule("SPAN", "LENGTH after|since WHEN", "in LENGTH after|since WHEN", cost=1)
@rule("SPAN", "~WHEN since_after LENGTH", "~WHEN LENGTH hence", "~WHEN since_after LENGTH hence", cost=1)
def _after(_: Setting, length: Length, origin: Span) -> Span | None:
    return moved(origin, length, 1) if origin.kind == "period" else None


@rule("SPAN", "LENGTH before WHEN", "~WHEN LENGTH ago", "~WHEN since_after LENGTH ago", "LENGTH ago WHEN", cost=2)
def _before(_: Setting, length: Length, origin: Span) -> Span | None:
    return moved(origin, length, -1) if origin.kind == "period" else None


@rule("SPAN", "UNIT SIDE WHEN", cost=2)
def _next_to(_: Setting, unit: str, side: int, origin: Span) -> Span | None:
    """ "The day after Christmas", "the week before 9 June"."""
    return None if unit in CLOCK_UNITS else period(origin.start, unit, side)


@rule("SPAN", "PART SIDE WHEN", cost=3)
def _part_next_to(setting: Setting, part: Part, side: int, origin: Span) -> Span | None:
    if part[0].cycle != "week":
        return None
    return recurring.relative(part, side, Setting(origin.start.replace(tzinfo=setting.moment.tzinfo)))


@rule("SPAN", "week_of WHEN", "~WHEN week_of_after", cost=1)
def _week_of(_: Setting, day: Span) -> Span | None:
    return period(day.start, "week") if day.grain == "day" else None


@rule("WHEN", "PART", cost=2)
def _occurrence(setting: Setting, part: Part) -> Span | None:
    return recurring.by_tense(part, setting)
