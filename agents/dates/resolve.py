"""From a time phrase to the calendar."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from factmill.schemas import Precision

_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}


@dataclass(frozen=True, slots=True)
class ResolvedTime:
    start: datetime
    end: datetime | None
    precision: Precision


def resolve_time(phrase: str, reference: datetime, language: str | None = None) -> ResolvedTime | None:
    words = phrase.strip().lower()
    if words in _DAYS:
        start = datetime(reference.year, reference.month, reference.day, tzinfo=UTC) + timedelta(_DAYS[words])
        return ResolvedTime(start, start + timedelta(1), "day")
    if re.fullmatch(r"[12]\d{3}", words):
        return ResolvedTime(datetime(int(words), 1, 1, tzinfo=UTC), datetime(int(words) + 1, 1, 1, tzinfo=UTC), "year")
    return None
