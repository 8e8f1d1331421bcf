"""Times counted from now, or from another time."""

from dataclasses import replace

from factmill.agents.temporal import recurring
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
)
from factmill.agents.temporal.recurring import Part


@rule("SPAN", "now")
def _now(setting: Setting) -> TimeSpan:
    return instant(setting.moment)


@rule("SPAN", "DAY")
def _day(setting: Setting, offset: int) -> TimeSpan:
    return period(setting.now, "day", offset)


@rule("SPAN", "DAY_THEN")
def _day_from_then(setting: Setting, offset: int) -> TimeSpan:
    return replace(_day(setting, offset), anaphoric=True)


@rule("SPAN", "DAY_AND_PART")
def _day_and_part(setting: Setting, words: str) -> TimeSpan | None:
    offset, name = words.split()
    return recurring.inside(_day(setting, int(offset)), recurring.daypart(name))


@rule("SPAN", "SHIFTED")
def _shifted_word(setting: Setting, words: str) -> TimeSpan | None:
    offset, unit = words.split()
    if unit == "weekend":
        return recurring.relative(recurring.weekend(), int(offset), setting)
    return _shifted(setting, int(offset), unit)


@rule("SPAN", "SHIFT +UNIT", "~UNIT +SHIFT_AFTER")
def _shifted(setting: Setting, offset: int, unit: str) -> TimeSpan:
    if unit in CLOCK_UNITS:
        return moved(_now(setting), Length(((abs(offset), unit),)), offset and offset // abs(offset))
    return period(setting.now, unit, offset)


@rule("SPAN", "THEN UNIT", "~UNIT +THEN_AFTER", cost=1)
# Cheaper than "next day" after a filler.
@rule("SPAN", "THEN_WITH_ARTICLE +UNIT", cost=-1)
def _shifted_from_then(setting: Setting, offset: int, unit: str) -> TimeSpan:
    return replace(_shifted(setting, offset, unit), anaphoric=True)


@rule("SPAN", "UNIT", cost=LOOSE)
def _this_unit(setting: Setting, unit: str) -> TimeSpan | None:
    return period(setting.now, unit) if unit in ("day", "week", "month", "quarter", "year") else None


@rule("SPAN", "SHIFT PART", "~PART +SHIFT_AFTER", cost=1)
def _shifted_part(setting: Setting, offset: int, part: Part) -> TimeSpan | None:
    # Only the bare thing: the rest of "last Friday evening" is added to "last Friday".
    if part[-1].grain == "instant" or (len(part) > 1 and (part[0].grain, len(part)) != ("month", 2)):
        return None
    return None if part[0].cycle == "month" else recurring.relative(part, offset, setting)


@rule("SPAN", "THEN PART", "~PART +THEN_AFTER", cost=2)
def _part_from_then(setting: Setting, offset: int, part: Part) -> TimeSpan | None:
    span = _shifted_part(setting, offset, part)
    return span and replace(span, anaphoric=True)


@rule("SPAN", "LENGTH ago", "back LENGTH", "back LENGTH ago")
def _ago(setting: Setting, length: Length) -> TimeSpan:
    return moved(_now(setting), length, -1)


@rule("SPAN", "in LENGTH", "in LENGTH time", "LENGTH hence", "in LENGTH hence", cost=1)
def _hence(setting: Setting, length: Length) -> TimeSpan | None:
    # "I wrote it in two weeks" says how long it took.
    return None if setting.tense == "past" else moved(_now(setting), length, 1)


@rule("SPAN", "COUNT +WEEKDAYS ago")
def _weekdays_ago(setting: Setting, count: int, day: int) -> TimeSpan | None:
    return recurring.relative(recurring.weekday(day), -count, setting) if count else None


@rule("SPAN", "COUNT +WEEKDAYS hence", "in COUNT +WEEKDAYS")
def _weekdays_hence(setting: Setting, count: int, day: int) -> TimeSpan | None:
    return _weekdays_ago(setting, -count, day)


@rule("SPAN", "COUNT +weekends hence", "in COUNT +weekends")
def _weekends_hence(setting: Setting, count: int) -> TimeSpan | None:
    return _weekends_ago(setting, -count)


@rule("SPAN", "COUNT|SOME +SEASONS ago")
def _seasons_ago(setting: Setting, count: int, month: int) -> TimeSpan | None:
    return recurring.relative(recurring.season(month, setting), -count, setting) if count else None


@rule("SPAN", "COUNT|SOME +weekends ago")
def _weekends_ago(setting: Setting, count: int) -> TimeSpan | None:
    return recurring.relative(recurring.weekend(), -count, setting) if count else None


@rule("SPAN", "same_time SHIFT UNIT")
def _this_time(setting: Setting, side: int, unit: str) -> TimeSpan | None:
    return moved(_day(setting, 0), Length(((1, unit),)), side) if abs(side) == 1 else None


@rule("SPAN", "DAY in LENGTH", "~LENGTH +DAY", cost=3)
def _days_on(setting: Setting, offset: int, length: Length) -> TimeSpan | None:
    """As in "a week tomorrow", or "heute in einer Woche"."""
    return moved(_day(setting, offset), length, 1) if length.unit in ("week", "fortnight") and offset >= 0 else None


@rule("SPAN", "DAY back LENGTH")
def _days_back(setting: Setting, offset: int, length: Length) -> TimeSpan | None:
    return moved(_day(setting, offset), length, -1)


@rule("SPAN", "LENGTH later", "after LENGTH", cost=2)
def _later(setting: Setting, length: Length) -> TimeSpan:
    return replace(moved(_now(setting), length, 1), anaphoric=True)


@rule("SPAN", "LENGTH earlier", cost=2)
def _earlier(setting: Setting, length: Length) -> TimeSpan:
    return replace(_ago(setting, length), anaphoric=True)


@rule("SPAN", "LENGTH after|since WHEN", "in LENGTH after|since WHEN", cost=2)
@rule("SPAN", "~WHEN since_after LENGTH", "~WHEN LENGTH hence", "~WHEN since_after LENGTH hence", cost=3)
def _after(_: Setting, length: Length, origin: TimeSpan) -> TimeSpan | None:
    return moved(origin, length, 1) if origin.kind == "period" else None


@rule("SPAN", "LENGTH before WHEN", "~WHEN LENGTH ago", "~WHEN since_after LENGTH ago", "LENGTH ago WHEN", cost=2)
def _before(_: Setting, length: Length, origin: TimeSpan) -> TimeSpan | None:
    return moved(origin, length, -1) if origin.kind == "period" else None


@rule("SPAN", "UNIT SIDE WHEN", cost=2)
def _next_to(_: Setting, unit: str, side: int, origin: TimeSpan) -> TimeSpan | None:
    """As in "the day after Christmas", or "the week before 9 June"."""
    return None if unit in CLOCK_UNITS else period(origin.start, unit, side)


@rule("SPAN", "PART SIDE WHEN", cost=3)
def _part_next_to(setting: Setting, part: Part, side: int, origin: TimeSpan) -> TimeSpan | None:
    if part[0].cycle != "week":
        return None
    return recurring.relative(part, side, Setting(origin.start.replace(tzinfo=setting.moment.tzinfo)))


@rule("SPAN", "week_of WHEN", "~WHEN week_of_after", cost=1)
def _week_of(_: Setting, day: TimeSpan) -> TimeSpan | None:
    return period(day.start, "week") if day.grain == "day" else None


@rule("SPAN", "weekend WHEN", cost=4)
def _weekend_of(_: Setting, day: TimeSpan) -> TimeSpan | None:
    # A holiday on a Monday belongs to the weekend before.
    return recurring.current(recurring.weekend(), day.start - DAY) if day.grain == "day" else None


@rule("WHEN", "PART", cost=2)
def _occurrence(setting: Setting, part: Part) -> TimeSpan | None:
    return recurring.by_tense(part, setting)
