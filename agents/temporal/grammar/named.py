"""Years, decades, centuries and dates."""

from dataclasses import replace
from datetime import datetime

from factmill.agents.temporal import recurring
from factmill.agents.temporal.grammar.rules import LOOSE, rule
from factmill.agents.temporal.periods import (
    Setting,
    TimeSpan,
    full_year,
    period,
    wall,
)
from factmill.agents.temporal.recurring import Part
from factmill.agents.temporal.tokens import Figures

_YEARS = range(1000, 2200)


@rule("YEAR", "DIGITS", "SPELT_YEAR", "LARGE")
@rule("YEAR", "NUMBER year_mark")
def _year(_: Setting, digits: str | int) -> TimeSpan | None:
    return period(wall(int(digits)), "year") if len(str(digits)) == 4 and int(digits) in _YEARS else None


@rule("YEAR", "year_prefix DIGITS", "DIGITS common_era", "common_era DIGITS")
def _early_year(_: Setting, digits: str) -> TimeSpan | None:
    return period(wall(int(digits)), "year") if 2 < len(digits) < 5 and int(digits) < _YEARS.stop else None


@rule("YEAR", "apostrophe +DIGITS", "year_prefix DIGITS", "DIGITS|SPELT_YEAR year_mark", cost=2)
@rule("SHORT_YEAR", "DIGITS", cost=4)
def _short_year(setting: Setting, digits: str) -> TimeSpan | None:
    return period(wall(full_year(int(digits), setting)), "year") if len(digits) == 2 else None


@rule("YEAR", "ERA COUNT year_mark")
@rule("YEAR", "ERA first_year")
def _era_year(_: Setting, first: int, number: int = 1) -> TimeSpan | None:
    return period(wall(first + number - 1), "year") if 0 < number < 200 else None


@rule("YEAR", "YEAR year_mark")
@rule("YEAR", "YEAR +year_prefix", cost=LOOSE)
@rule("SPAN", "YEAR")
@rule("WHEN", "SPAN")
def _same_span(_: Setting, span: TimeSpan) -> TimeSpan:
    return span


@rule("SPAN", "DIGITS +decade_suffix", "decade_prefix DIGITS|NUMBER", "DECADE", "COUNT decade_mark")
@rule("SPAN", "apostrophe +DIGITS +decade_suffix", "SPELT_YEAR decade_mark")
def _decade(setting: Setting, digits: str | int) -> TimeSpan | None:
    year = int(digits)
    if year % 10 or not (year in _YEARS or len(str(digits)) == 2):
        return None
    year = year if year in _YEARS else full_year(year, replace(setting, tense="past"))
    return period(wall(year), "century" if year % 100 == 0 and year < 2000 else "decade")


@rule("SPAN", "NUMBER DECADE")
def _spoken_decade(setting: Setting, century: int, decade: int) -> TimeSpan | None:
    return _decade(setting, century * 100 + decade)


@rule(
    "CENTURY",
    "ORDINAL|ROMAN century_word",
    "ORDINAL dash century_word",
    "century_word ROMAN|COUNT",
    "COUNT century_mark",
)
def _century(_: Setting, number: int) -> TimeSpan | None:
    return period(wall(number * 100 - 100), "century") if 1 < number < 23 else None


@rule("SPAN", "LARGE DECADE", "LARGE and DECADE")
def _decade_after_thousands(setting: Setting, large: int, decade: int) -> TimeSpan | None:
    return _decade(setting, large + decade)


rule("SPAN", "CENTURY")(_same_span)


@rule("SPAN", "SPAN COUNT decade_mark")
def _decade_of_century(_: Setting, century: TimeSpan, decade: int) -> TimeSpan | None:
    named = century.grain == "century" and decade in range(0, 100, 10)
    return period(wall(century.start.year + decade), "decade") if named else None


@rule("SPAN", "FIGURES")
def _figures(setting: Setting, figures: Figures) -> TimeSpan | None:
    """A date in figures, where only one order fits or the order is known."""
    readings = readings_of(figures, setting)
    days = set(readings.values())
    chosen = days.pop() if len(days) == 1 else readings.get(setting.date_order or figures.order or "")
    return period(chosen, "day") if chosen else None


@rule("SPAN", "WEEKDAY FIGURES", cost=5)
def _figures_on_weekday(setting: Setting, day: int, figures: Figures) -> TimeSpan | None:
    days = {each for each in readings_of(figures, setting).values() if each.weekday() == day}
    return period(days.pop(), "day") if len(days) == 1 else None


def readings_of(figures: Figures, setting: Setting) -> dict[str, datetime]:
    """The date for each order in which the figures make one."""
    readings: dict[str, datetime] = {}
    for order in ("YMD", "DMY", "MDY"):
        year, month, day = (figures.numbers[order.index(letter)] for letter in "YMD")
        if len(year) == 4 or (len(year) == 2 and (order != "YMD" or figures.order == order or int(year) > 31)):
            try:
                readings[order] = wall(int(year) if year[2:] else full_year(int(year), setting), int(month), int(day))
            except ValueError:
                continue
    return {order: day for order, day in readings.items() if day.year in _YEARS}


@rule("SPAN", "DIGITS DIGITS DIGITS", cost=LOOSE)
def _spaced_figures(setting: Setting, *numbers: str) -> TimeSpan | None:
    return _figures(setting, Figures(numbers, None))


@rule("SPAN", "DIGITS", cost=LOOSE)
def _packed_figures(setting: Setting, digits: str) -> TimeSpan | None:
    return _spaced_figures(setting, digits[:4], digits[4:6], digits[6:]) if len(digits) == 8 else None


@rule("SPAN", "DIGITS slash|dash DIGITS", "~DIGITS slash|dash DIGITS")
def _year_and_month(_: Setting, year: str, month: str) -> TimeSpan | None:
    named = len(year) == 4 and int(year) in _YEARS and len(month) < 3
    return period(wall(int(year), int(month)), "month") if named else None


@rule("SPAN", "DOTTED", cost=LOOSE)
def _dotted_month(setting: Setting, numbers: tuple[str, str]) -> TimeSpan | None:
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


@rule("DATE", "MONTH COUNT|ORDINAL", "~COUNT|ORDINAL MONTH", cost=1)
@rule("DATE", "MONTH dash|slash DIGITS", "~DIGITS dash|slash MONTH", cost=1)
@rule("DATE", "~ORDINAL ORDINAL", "~DIGITS dot MONTH", "MONTH dot DIGITS", cost=LOOSE)
def _date(_: Setting, month: int, day: int | str) -> Part | None:
    inner = recurring.day_of_month(int(day))
    return recurring.month(month) + inner if inner and month <= 12 else None


@rule("SPAN", "DATE dash|slash YEAR|SHORT_YEAR", "~YEAR dash|slash DATE", "DATE SHORT_YEAR")
@rule("SPAN", "DATE dot YEAR", "~YEAR dot DATE", cost=LOOSE)
def _date_in_year(_: Setting, date: Part, year: TimeSpan) -> TimeSpan | None:
    return recurring.inside(year, date)


@rule("SPAN", "DIGITS dash|slash MONTH dash|slash DIGITS")
def _dashed_date(setting: Setting, day: str, month: int, digits: str) -> TimeSpan | None:
    date, year = _date(setting, month, day), _short_year(setting, digits)
    return recurring.inside(year, date) if date and year else None


@rule("SPAN", "MONTH dash|slash YEAR dash|slash DIGITS")
def _month_year_day(setting: Setting, month: int, year: TimeSpan, day: str) -> TimeSpan | None:
    date = _date(setting, month, day)
    return recurring.inside(year, date) if date else None


@rule("SPAN", "DIGITS dash|slash YEAR dash|slash MONTH")
def _day_year_month(setting: Setting, day: str, year: TimeSpan, month: int) -> TimeSpan | None:
    return _month_year_day(setting, month, year, day)


@rule("DATE", "DAY_DOT_MONTH +ordinal_suffix")
def _dotted_date(setting: Setting, numbers: tuple[str, str]) -> Part | None:
    return _date(setting, int(numbers[1]), numbers[0])


@rule("SPAN", "PART dash|slash YEAR", "~YEAR dash|slash PART")
def _quarter_in_year(_: Setting, part: Part, year: TimeSpan) -> TimeSpan | None:
    return recurring.inside(year, part) if part[0].grain in ("quarter", "half", "week") else None


@rule("SPAN", "MONTH dash|slash YEAR", "~YEAR dash|slash MONTH")
def _month_in_year(_: Setting, month: int, year: TimeSpan) -> TimeSpan | None:
    return recurring.inside(year, recurring.month(month))


@rule("SPAN", "MONTH DIGITS", "MONTH dash DIGITS", cost=4)
def _month_in_short_year(setting: Setting, month: int, digits: str) -> TimeSpan | None:
    year = _short_year(setting, digits)
    return _month_in_year(setting, month, year) if year and int(digits) > 31 else None
