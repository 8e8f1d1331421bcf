"""Reads the date that a document states."""

import re
from contextlib import suppress
from datetime import datetime

from factmill.schemas.timestamps import YEARS

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)?",
        r"(?P<y>\d{4})\b(?:[-/. ](?P<m>\d\d?\b|[a-z]+)(?:[-/. ](?P<d>\d\d?)\b)?)?",
        r"(?:(?P<d>\d\d?)(?:st|nd|rd|th)? )?(?P<m>[a-z]+)\.?,? (?P<y>\d{4})\b",
        r"(?P<m>[a-z]+)\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})\b",
    )
]


def month_number(name: str) -> int | None:
    """Of an English month, by its first three letters."""
    short = name[:3].lower()
    return _MONTHS.index(short) + 1 if short in _MONTHS else None


def stated_date(stated: object) -> datetime | None:
    """A month or a year stands for its first day. The result has a zone only if the text has one."""
    if not isinstance(stated, str):
        return None
    with suppress(ValueError):
        moment = datetime.fromisoformat(stated.strip())
        return moment if YEARS[0] < moment.year < YEARS[-1] else None
    match = next(filter(None, (form.match(stated.strip().lower()) for form in _FORMS)), None)
    if match is None or not YEARS[0] < int(match["y"]) < YEARS[-1]:
        return None
    month = match["m"] or "1"
    if not month.isdigit():
        month = month_number(month) or 1
    try:
        return datetime(int(match["y"]), int(month), int(match["d"] or 1))  # noqa: DTZ001 (the writer's own calendar)
    except ValueError:
        return None
