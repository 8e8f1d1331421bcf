"""Lengths of time as people write them in settings: `90`, `30s`, `15m`, `12h`, `7d`."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_FORM = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(ms|[smhdw]?)\s*", re.IGNORECASE)


def parse_duration(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := _FORM.fullmatch(value)):
        raise ValueError("must be seconds, or a number with a unit such as 30s, 15m, 12h or 7d")
    return float(match[1]) * _SECONDS[match[2].lower()]


Duration = Annotated[float, BeforeValidator(parse_duration), Field(gt=0, allow_inf_nan=False)]
