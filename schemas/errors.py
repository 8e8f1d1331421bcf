"""Error codes, and the two exceptions that say who must act."""

from enum import StrEnum

from pydantic import BaseModel, JsonValue, ValidationError

__all__ = ["ErrorCode", "ErrorInfo", "FactmillError", "RecordError", "SetupError"]

_MOST_PROBLEMS = 10


class ErrorCode(StrEnum):
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    CONFLICT = "CONFLICT"
    TOO_LARGE = "TOO_LARGE"
    MODEL_REFUSED = "MODEL_REFUSED"
    MODEL_INVALID_REPLY = "MODEL_INVALID_REPLY"
    MODEL_CUT_OFF = "MODEL_CUT_OFF"
    MODEL_UNAVAILABLE = "MODEL_UNAVAILABLE"
    TIMEOUT = "TIMEOUT"
    INTERNAL = "INTERNAL"


class ErrorInfo(BaseModel):
    error_code: ErrorCode
    message: str
    details: dict[str, JsonValue] = {}


class FactmillError(Exception):
    """The root of factmill's own errors."""


class SetupError(FactmillError):
    """An operator must change something. The message gives the cause and the fix; no record is to blame."""


class RecordError(FactmillError):
    """One record cannot be processed. It becomes a dead letter, and the others go on."""

    def __init__(
        self, code: ErrorCode, message: str, *, details: dict[str, JsonValue] | None = None, attempts: int = 1
    ) -> None:
        super().__init__(message)
        self.info = ErrorInfo(error_code=code, message=message, details=details or {})
        self.attempts = attempts

    @classmethod
    def invalid(cls, error: ValidationError) -> "RecordError":
        problems = describe_problems(error)
        return cls(ErrorCode.INVALID_ARGUMENT, "; ".join(problems), details={"problems": [*problems]})


def describe_problems(error: ValidationError) -> list[str]:
    """Each failing field with its reason."""
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:_MOST_PROBLEMS]:
        field = ".".join(str(part)[:80] for part in problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {reason}" if field else reason)
    return problems
