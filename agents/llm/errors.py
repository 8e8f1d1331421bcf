"""Failed calls, named for what the caller should do next."""

from pydantic import JsonValue

from factmill.schemas import ErrorCode, FactmillError, Usage


class LLMError(FactmillError):
    """A call failed. Unless a subclass says otherwise, it is worth trying again."""

    def __init__(
        self,
        message: str = "",
        *,
        detail: str = "",
        fix: str = "",
        wait: float | None = None,
        usage: Usage | None = None,
        partial: str = "",
        blames_max_tokens: bool = False,
    ) -> None:
        cause = f"{message}: {detail}" if detail else str(message)
        super().__init__(f"{cause.rstrip('.')}. {fix}" if fix else cause)
        self.cause = cause
        # The message less the server's own words, which may quote a record.
        self.summary = message
        # The seconds that the server asked us to wait.
        self.wait = wait
        # What the failed call cost.
        self.usage = usage
        # The reply's text as far as it came.
        self.partial = partial
        # The server would take the request with a lower `max_tokens`.
        self.blames_max_tokens = blames_max_tokens
        # For the dead letter, if it comes to one.
        self.details: dict[str, JsonValue] = {}


class Unavailable(LLMError):
    """The server failed, or could not be reached."""


class TimedOut(Unavailable):
    """No reply came in time."""


class RateLimited(LLMError):
    """Wait, and slow down. This never counts against a record."""


class Misconfigured(LLMError):
    """No call will succeed until an operator acts."""


class BadRequest(LLMError):
    """The server refused the request without saying whether the record or the set-up is at fault."""


class UnusableReply(LLMError):
    """The reply has the wrong shape. Say so, and ask once more."""


class Refused(LLMError):
    """The model declines this text."""


class CutOff(LLMError):
    """The reply is incomplete. Ask about less."""


class Repeating(CutOff):
    """The reply was stopped because it went round in a loop."""


class TooLong(CutOff):
    """The prompt does not fit the model. Ask about less."""


# The first match decides.
_CODES = (
    (TooLong, ErrorCode.TOO_LARGE),
    (CutOff, ErrorCode.MODEL_CUT_OFF),
    (UnusableReply, ErrorCode.MODEL_INVALID_REPLY),
    (Refused, ErrorCode.MODEL_REFUSED),
    (BadRequest, ErrorCode.MODEL_REFUSED),
    (TimedOut, ErrorCode.TIMEOUT),
    (LLMError, ErrorCode.MODEL_UNAVAILABLE),
)


def error_code(failure: LLMError) -> ErrorCode:
    """Of the dead letter that the failure ends in."""
    return next(code for kind, code in _CODES if isinstance(failure, kind))
