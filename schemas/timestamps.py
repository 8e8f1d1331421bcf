"""Timestamps as producers and spreadsheets write them. What could mean two things is refused."""

import re
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Literal

from factmill.schemas.spelling import quoted

DateOrder = Literal["DMY", "MDY"]

# Far enough from the calendar's ends for any zone, and for "two centuries ago".
YEARS = range(1000, 3000)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Microseconds in each unit, by the number's size. Sizes in the gaps fit no unit, and are refused.
_EPOCH_UNITS = (
    (0, 10**10, Decimal(1_000_000)),
    (10**11, 10**13, Decimal(1000)),
    (10**14, 10**16, Decimal(1)),
    (10**17, 10**19, Decimal("0.001")),
)
# All fall in 1970 as seconds, and so are far more likely to be one of these.
_NOT_EPOCH = (
    (1900, 2100, "a year"),
    (20_000, 80_000, "a spreadsheet's day number"),
    (19_000_101, 21_001_231, "a date without its hyphens"),
)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_LONGEST = 100

_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:[0-5]\d)?", re.ASCII)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR_LAST = r"(?P<first>\d\d?)(?P<mark>[/.-])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)"
_DATES = (
    r"(?P<year>\d{4})(?P<mark>[/.-])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    _YEAR_LAST,
    rf"{_WEEKDAY}{_DAY}[ -](?P<month>[a-z]+)\.?,?[ -](?P<year>\d{{4}})",
    rf"{_WEEKDAY}(?P<month>[a-z]+)\.? {_DAY},? (?P<year>\d{{4}})",
)
_TIME = (
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?(?=:| ?[ap]\.?m)|\d\d)"
    r"(?::?(?P<minute>\d\d)(?::?(?P<seconds>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?"
    # Java and JavaScript add the zone's name after its offset.
    r"(?(sign)(?: ?[\[(][^\])]+[\])])?|(?(utc)(?:\[utc\])?)))?"
)
_FORMS = [re.compile(form + _TIME) for form in _DATES]
_YEAR_LAST_FORM = _FORMS[_DATES.index(_YEAR_LAST)]


def parse_timestamp(value: object, order: DateOrder | None = None) -> datetime:
    """Raises ValueError with the cause. The result is naive if the value gave no zone."""
    try:
        moment = _parse(value, order)
    except OverflowError:
        raise ValueError("is out of range") from None
    if moment.year not in YEARS:
        raise ValueError(f"must be in the years {YEARS[0]} to {YEARS[-1]}, not {moment.year}")
    return moment


def date_orders(text: str) -> tuple[DateOrder, ...] | None:
    """The orders in which a date such as `03/04/2021` can be read. None if the order makes no difference.

    With a year of two digits there is none: any of the three numbers could be the year.
    """
    if len(text) > _LONGEST or text[:4].isdecimal() or not (match := _YEAR_LAST_FORM.fullmatch(_tidy(text))):
        return None
    first, second = int(match["first"]), int(match["second"])
    if len(match["year"]) == 2:
        return ()
    if first == second or min(first, second) > 12 or min(first, second) == 0:
        return None
    return ("DMY",) if first > 12 else ("MDY",) if second > 12 else ("DMY", "MDY")


def _parse(value: object, order: DateOrder | None) -> datetime:
    if isinstance(value, str):
        return _from_text(value, order)
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, datetime.min.time())
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_epoch(Decimal(repr(float(value)) if isinstance(value, float) else value))
    raise ValueError("must be ISO 8601 text, or epoch seconds or milliseconds")


def _tidy(text: str) -> str:
    return " ".join(text.lower().replace("\N{MINUS SIGN}", "-").split())


def _from_text(text: str, order: DateOrder | None) -> datetime:
    try:
        if _PLAIN_ISO.fullmatch(text):
            return datetime.fromisoformat(text)
        tidy = _tidy(text) if len(text) <= _LONGEST else ""
        for form in _FORMS:
            if match := form.fullmatch(tidy):
                return _from_parts(match, order)
    except ValueError as error:
        raise ValueError(f"{quoted(text)} is not a valid time: {error}") from None
    if _NUMBER.fullmatch(tidy):
        return _from_epoch(Decimal(tidy))
    raise ValueError(
        f"{quoted(text, 40)} is not a timestamp; write ISO 8601 such as 2025-03-14T09:30:00Z, "
        "or epoch seconds or milliseconds"
    )


def _from_epoch(number: Decimal) -> datetime:
    if number.is_finite():
        for least, most, meaning in _NOT_EPOCH:
            if least <= number <= most:
                raise ValueError(f"{number} looks like {meaning}, not epoch seconds; write it as YYYY-MM-DD")
        for low, high, unit in _EPOCH_UNITS:
            if low <= number.copy_abs() < high:
                return _EPOCH + timedelta(microseconds=int(number * unit))
    raise ValueError("is out of range for epoch seconds or milliseconds")


def _from_parts(match: re.Match[str], order: DateOrder | None) -> datetime:
    parts = match.groupdict()
    year, month, day = _year_last(match, order) if "first" in parts else _in_order(parts)
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("the hour must be 1 to 12 with AM or PM")
        hour = hour % 12 + 12 * (parts["half"] == "p")
    zone = UTC if parts["utc"] else None
    if parts["sign"]:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        zone = timezone(-offset if parts["sign"] == "-" else offset)
    microseconds = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    return datetime(year, month, day, hour, int(parts["minute"] or 0), int(parts["seconds"] or 0), microseconds, zone)


def _in_order(parts: dict[str, str]) -> tuple[int, int, int]:
    month = int(parts["month"]) if parts["month"].isdecimal() else _MONTHS.get(parts["month"])
    if month is None:
        raise ValueError("the month's name is not an English one")
    return int(parts["year"]), month, int(parts["day"])


def _year_last(match: re.Match[str], order: DateOrder | None) -> tuple[int, int, int]:
    first, second, year = int(match["first"]), int(match["second"]), int(match["year"])
    if len(match["year"]) == 2:
        if order is None:
            raise ValueError("the year needs four digits; write it as YYYY-MM-DD")
        year += 2000 if year < 69 else 1900
    if order is None:
        # No country writes the month first with dots.
        if max(first, second) <= 12 and first != second and match["mark"] != ".":
            raise ValueError("the day or the month could come first; write it as YYYY-MM-DD")
        order = "MDY" if second > 12 else "DMY"
    return (year, second, first) if order == "DMY" else (year, first, second)
