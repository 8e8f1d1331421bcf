"""Lengths of time as people write them in settings: `90`, `30s`, `15m`, `1h30m`, `7 days`."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_UNITS = (
    (0.001, "ms msec millisecond milliseconds"),
    (1, "s sec secs second seconds"),
    (60, "m min mins minute minutes"),
    (3600, "h hr hrs hour hours"),
    (86_400, "d day days"),
    (604_800, "w week weeks"),
    (365 * 86_400, "y year years"),
)
_SECONDS = {name: seconds for seconds, names in _UNITS for name in names.split()}
_NUMBER = r"\d{1,15}(?:\.\d{1,9})?"
_PART = re.compile(rf"({_NUMBER}) ?([A-Za-z]+) ?")
_WHOLE = re.compile(f"(?:{_PART.pattern})+")
# Kafka and the event loop both take this much.
_LONGEST = 100 * _SECONDS["y"]


def parse_duration(value: Any) -> Any:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, str | bool):
        return value
    text = " ".join(str(value).split())
    if re.fullmatch(_NUMBER, text):
        return float(text)
    parts = _PART.findall(text) if _WHOLE.fullmatch(text) else []
    if not parts or any(unit.lower() not in _SECONDS for _, unit in parts):
        raise ValueError("must be seconds, or a number with a unit such as 30s, 15m, 12h or 7d")
    if any(unit == "M" for _, unit in parts):
        raise ValueError("M could be minutes or months; write 15m for minutes, or months as days, such as 90d")
    return sum(float(number) * _SECONDS[unit.lower()] for number, unit in parts)


Duration = Annotated[float, BeforeValidator(parse_duration), Field(gt=0, le=_LONGEST, allow_inf_nan=False)]
