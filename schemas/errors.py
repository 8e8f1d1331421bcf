"""Error codes, and the tree of factmill's errors. Each is named for who must act, or for what to do next.

FactmillError
    SetupError                      an operator must change something; no record is to blame
        StoreUnavailable            the store is away for now; a sink waits and tries again
        NoStore                     nothing has made the store yet
    RecordError                     one record cannot be processed, and becomes a dead letter
        DeadLettered                the client's record became one
        NotFound                    an id names nothing
    NoReply                         the client stopped waiting; the record may still take effect
    Overtaken                       another sink wrote to the store first; nothing was written
    IrValidationError               a document's structure breaks a rule
    RelationshipExtractorError      a model's reply about links is unusable
    LLMError                        a model call failed, and is tried again (agents/llm/errors.py)
        Misconfigured               stop: an adapter's way to raise a SetupError
        RateLimited                 wait, and slow down
        Unavailable                 try again, and hold if a probe fails too
            TimedOut
        BadRequest                  find out whether the record or the set-up is at fault
        Refused                     give up on this text
        UnusableReply               ask once more, with the reason
        CutOff                      ask about less
            Repeating
            TooLong
"""

from collections.abc import Sequence

from pydantic import JsonValue, ValidationError

from factmill.schemas.base import Origin
from factmill.schemas.dead_letters import DeadLetter, ErrorCode, ErrorInfo

__all__ = ["ErrorCode", "ErrorInfo", "FactmillError", "RecordError", "SetupError"]

_MOST_PROBLEMS = 10


class FactmillError(Exception):
    """The root of factmill's own errors."""


class SetupError(FactmillError):
    """An operator must change something. The message gives the cause and the fix; no record is to blame."""


class StoreUnavailable(SetupError):
    """The store cannot be reached or written to for now. A sink waits and tries again."""


class NoStore(SetupError):
    """Nothing has made the store yet."""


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


class DeadLettered(RecordError):
    """The pipeline could not process the record. Its `letter` can be redriven."""

    def __init__(self, letter: DeadLetter) -> None:
        error = letter.error
        super().__init__(error.error_code, error.message, details=error.details, attempts=letter.attempts)
        self.letter = letter


class NotFound(RecordError):
    """An id names nothing."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorCode.INVALID_ARGUMENT, message)


class NoReply(FactmillError, TimeoutError):
    """The time ran out. The record is not withdrawn, and may still take effect.

    `origin` says where it lies, or is None if Kafka had not confirmed it.
    """

    def __init__(self, message: str, origin: Origin | None = None) -> None:
        super().__init__(message)
        self.origin = origin


class Overtaken(FactmillError):
    """Another writer has moved a store's offset since it was read. Nothing was written."""


class IrValidationError(FactmillError, ValueError):
    """A document's intermediate representation breaks the rules that `problems` lists."""

    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = list(problems[:_MOST_PROBLEMS])
        super().__init__("; ".join(self.problems))


class RelationshipExtractorError(FactmillError, ValueError):
    """The model's reply is unusable. `payload` is that reply, which the message never quotes."""

    def __init__(self, reasons: list[str], payload: object) -> None:
        super().__init__("; ".join(reasons[:_MOST_PROBLEMS]))
        self.reasons = reasons
        self.payload = payload


def describe_problems(error: ValidationError) -> list[str]:
    """Each failing field with its reason."""
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:_MOST_PROBLEMS]:
        field = ".".join(str(part)[:80] for part in problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {reason}" if field else reason)
    return problems
