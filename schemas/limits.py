"""The limits on an input record, within which it can be stored, nested in an output and read again."""

import math
import re
from dataclasses import dataclass
from typing import Any

from factmill.schemas.errors import ErrorCode, RecordError

# Half of the default `max_message_bytes`, so that a dead letter can hold the record in base64.
MOST_BYTES = 4_000_000
MOST_DEPTH = 64
# In one list or object.
MOST_ITEMS = 100_000
# A UUID written as a number has 39.
MOST_DIGITS = 40
LONGEST_IDENTIFIER = 1024

SURROGATE = re.compile("[\ud800-\udfff]")
HALF_A_CHARACTER = "holds half of a character (a lone surrogate); the text was probably cut in the middle of an emoji"

_TOO_MANY_DIGITS = 10**MOST_DIGITS


@dataclass(frozen=True, slots=True)
class Repeated:
    """Stands for the value of a key that one object gives twice, with different values."""


class _Breach(Exception):
    def __init__(self, reason: str, code: ErrorCode = ErrorCode.INVALID_ARGUMENT) -> None:
        self.reason = reason
        self.code = code
        self.path: list[str | int] = []


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        message = f"the record has {size:,} bytes and the limit is {MOST_BYTES:,}; send it in parts"
        raise RecordError(ErrorCode.TOO_LARGE, message)


def check_values(fields: dict[str, Any]) -> None:
    """Raises RecordError, naming the field, for the first value that is past a limit."""
    try:
        _check(fields, 1)
    except _Breach as breach:
        field = ".".join(repr(str(step)[:80])[1:-1] for step in breach.path[:6]) or "the record"
        problem = f"{field}: {breach.reason}"
        raise RecordError(breach.code, problem, details={"problems": [problem]}) from None


def _check(container: dict[str, Any] | list[Any], depth: int) -> None:
    if depth > MOST_DEPTH:
        raise _Breach(f"is nested more than {MOST_DEPTH} levels deep", ErrorCode.TOO_LARGE)
    if len(container) > MOST_ITEMS:
        raise _Breach(f"has {len(container):,} items and the limit is {MOST_ITEMS:,}", ErrorCode.TOO_LARGE)
    step: str | int = 0
    try:
        for step, value in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(step, str) and not step.isascii() and SURROGATE.search(step):
                raise _Breach(HALF_A_CHARACTER)
            if isinstance(value, str):
                if not value.isascii() and SURROGATE.search(value):
                    raise _Breach(HALF_A_CHARACTER)
            elif isinstance(value, dict | list):
                _check(value, depth + 1)
            elif isinstance(value, int):
                if abs(value) >= _TOO_MANY_DIGITS:
                    raise _Breach(f"is a number of more than {MOST_DIGITS} digits")
            elif isinstance(value, float):
                if not math.isfinite(value):
                    raise _Breach("is NaN, infinite or too large a number; write null for no value")
            elif isinstance(value, Repeated):
                raise _Breach("is given twice, with different values")
    except _Breach as breach:
        breach.path.insert(0, step)
        raise
