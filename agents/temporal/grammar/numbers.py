"""Numbers, lengths of time and the clock."""

from datetime import tzinfo

from factmill.agents.temporal.grammar.rules import LOOSE, rule
from factmill.agents.temporal.periods import UNITS, Length, Setting
from factmill.agents.temporal.recurring import Clock
from factmill.agents.temporal.tokens import zone_named

_MOST_UNITS = 999


@rule("COUNT", "DIGITS", "NUMBER")
@rule("ORDINAL", "DIGITS +ordinal_suffix", "ordinal_prefix COUNT", "COUNT ordinal_mark")
def _count(_: Setting, number: str | int) -> int:
    return int(number)


@rule("LARGE", "thousand")
@rule("LARGE", "NUMBER thousand")
def _thousands(_: Setting, number: int = 1) -> int | None:
    return number * 1000 if number < 3 else None


@rule("LARGE", "NUMBER hundred")
def _hundreds(_: Setting, number: int) -> int | None:
    return number * 100 if 10 < number < 21 else None


@rule("LARGE", "LARGE +NUMBER", "LARGE and NUMBER")
def _sum(_: Setting, large: int, rest: int) -> int | None:
    return large + rest if rest and large % (100 if rest < 100 else 1000) == 0 else None


@rule("LARGE", "NUMBER +NUMBER", "NUMBER dash NUMBER", cost=2)
def _year_in_pairs(_: Setting, century: int, rest: int) -> int | None:
    return century * 100 + rest if 15 <= century <= 20 and 10 <= rest < 100 else None


@rule("LARGE", "NUMBER +oh +NUMBER")
def _year_with_oh(_: Setting, century: int, rest: int) -> int | None:
    return century * 100 + rest if 15 <= century <= 20 and rest < 10 else None


@rule("LENGTH", "COUNT|FRACTION|SOME +UNIT", "COUNT|FRACTION dash UNIT")
def _length(_: Setting, count: float, unit: str) -> Length | None:
    return Length(((count, unit),)) if 0 < count <= _MOST_UNITS else None


@rule("LENGTH", "COUNT|FRACTION +UNIT_SUFFIX")
def _compact_length(setting: Setting, count: float, unit: str) -> Length | None:
    return _length(setting, count, unit)


@rule("LENGTH", "LENGTH +COUNT +MINOR_SUFFIX")
def _with_minor_unit(_: Setting, larger: Length, count: int, unit: str) -> Length | None:
    follows = (larger.counts[-1][1], unit) in (("hour", "minute"), ("minute", "second"))
    return larger._replace(counts=(*larger.counts, (count, unit))) if follows else None


@rule("LENGTH", "half +UNIT", "half +some +UNIT", cost=3)
def _half(_: Setting, unit: str) -> Length:
    return Length(((0.5, unit),))


@rule("LENGTH", "COUNT|SOME and_a_half UNIT", "COUNT|SOME UNIT and_a_half")
def _and_a_half(setting: Setting, count: int, unit: str) -> Length | None:
    return _length(setting, count + 0.5, unit)


@rule("LENGTH", "LENGTH LENGTH", "LENGTH and LENGTH")
def _lengths(_: Setting, larger: Length, smaller: Length) -> Length | None:
    descending = UNITS.index(larger.unit) > UNITS.index(smaller.counts[0][1])
    return Length(larger.counts + smaller.counts, larger.approximate) if descending else None


@rule("LENGTH", "about|nearly LENGTH", "LENGTH or_so")
def _roughly(_: Setting, length: Length) -> Length:
    return length._replace(approximate=True)


@rule("UNCOUNTED", "few UNIT", "about|nearly uncounted", "count to|dash|or count +unit")
@rule("PHRASE", "uncounted ago|later", "back|in|for|shift uncounted", "for|in shift uncounted", "undatable")
@rule("PHRASE", "in|for|within undatable")
def _vague(_: Setting, *__: str) -> str:
    """The words "a few days ago" are a time phrase, but any date for it would be a guess."""
    return "vague"


@rule("CLOCK", "COUNT oclock")
@rule("CLOCK", "COUNT oclock COUNT", "COUNT oclock COUNT minute_mark")
@rule("CLOCK", "COUNT oclock COUNT minute_mark COUNT second_mark")
def _on_the_clock(_: Setting, hour: int, minute: int = 0, second: int = 0) -> Clock:
    return Clock(hour, minute, second, settled=not 0 < hour < 13)


@rule("CLOCK", "COUNT hour_mark", cost=1)
@rule("CLOCK", "COUNT hour_mark COUNT", "COUNT hour_mark COUNT minute_mark", cost=1)
@rule("CLOCK", "COUNT hour_mark COUNT minute_mark COUNT second_mark", cost=1)
@rule("CLOCK", "NAMED_HOUR")
def _on_a_24_hour_clock(_: Setting, hour: int, minute: int = 0, second: int = 0) -> Clock:
    return Clock(hour, minute, second)


@rule("HOUR", "COUNT")
@rule("HOUR", "NUMBER +NUMBER", "NUMBER dash NUMBER", "NUMBER +oh +NUMBER", "COUNT AND_MINUTES", cost=1)
def _hour(_: Setting, hour: int, minute: int = 0) -> Clock | None:
    return Clock(hour, minute, settled=not 0 < hour < 13) if hour <= 24 and minute < 60 else None


@rule("HOUR", "DIGITS +DIGITS", cost=LOOSE)
def _spaced_hour(setting: Setting, hour: str, minute: str) -> Clock | None:
    return _hour(setting, int(hour), int(minute)) if len(minute) == 2 else None


@rule("HOUR", "DOTTED")
def _dotted_hour(setting: Setting, numbers: tuple[str, str]) -> Clock | None:
    return _hour(setting, *map(int, numbers)) if len(numbers[1]) == 2 else None


@rule("HOUR", "DIGITS", cost=3)
def _packed_hour(setting: Setting, digits: str) -> Clock | None:
    return _hour(setting, int(digits[:-2]), int(digits[-2:])) if len(digits) == 3 else None


@rule("CLOCK", "DIGITS +MERIDIEM", cost=3)
def _packed_clock(setting: Setting, digits: str, hours: int) -> Clock | None:
    time = _hour(setting, int(digits[:2]), int(digits[2:])) if len(digits) == 4 else None
    return _am_or_pm(setting, time, hours) if time else None


@rule("CLOCK", "CLOCK AND_MINUTES", "~MINUTES_PAST HOUR|CLOCK")
def _past_the_hour(_: Setting, time: Clock, minutes: int) -> Clock | None:
    hour, minute = divmod(time.hour * 60 + minutes, 60)
    return time._replace(hour=hour % 24, minute=minute) if not time.minute else None


@rule("MINUTES_PAST", "COUNT past_hour", "COUNT minute_mark past_hour", cost=2)
def _minutes_past(_: Setting, minutes: int) -> int | None:
    return minutes if minutes < 30 else None


@rule("CLOCK", "HOUR|CLOCK MERIDIEM")
def _am_or_pm(_: Setting, time: Clock, hours: int) -> Clock | None:
    if time.hour > 12:
        return time if hours else None
    return time._replace(hour=time.hour % 12 + hours, settled=True)


@rule("CLOCK", "CLOCK oclock|hour_mark", "at|about CLOCK", "at about CLOCK", "CLOCK or_so", "at_hour CLOCK")
@rule("CLOCK", "at HOUR", "at about HOUR", cost=3)
@rule("CLOCK", "HOUR", "about HOUR", cost=LOOSE)
def _same_clock(_: Setting, time: Clock) -> Clock:
    return time


@rule("TIMEZONE", "ZONE", "open ZONE close")
def _zone(_: Setting, name: str | int) -> tzinfo | None:
    return zone_named(str(name))


@rule("CLOCK", "CLOCK TIMEZONE", "~TIMEZONE CLOCK")
def _zoned(_: Setting, time: Clock, zone: tzinfo) -> Clock | None:
    return None if time.zone else time._replace(zone=zone)
