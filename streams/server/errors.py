"""The one form of the API's errors."""

from collections.abc import Mapping
from typing import Literal

import structlog
from aiokafka.errors import KafkaError
from pydantic import BaseModel, JsonValue
from starlette.responses import Response

from factmill.schemas import FactmillError, RecordError, SetupError
from factmill.schemas.errors import DeadLettered, NotFound, StoreUnavailable
from factmill.streams.kafka.connection import Unreachable
from factmill.streams.runtime.settling import whereabouts

log = structlog.get_logger()

Code = Literal[
    "INVALID_ARGUMENT",
    "UNAUTHENTICATED",
    "FORBIDDEN",
    "NOT_FOUND",
    "METHOD_NOT_ALLOWED",
    "REQUEST_TIMEOUT",
    "CONFLICT",
    "TOO_LARGE",
    "RATE_LIMITED",
    "INTERNAL",
    "NOT_PROCESSED",
    "UNAVAILABLE",
    "TIMEOUT",
]
_STATUS: dict[Code, int] = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "FORBIDDEN": 403,
    "NOT_FOUND": 404,
    "METHOD_NOT_ALLOWED": 405,
    "REQUEST_TIMEOUT": 408,
    "CONFLICT": 409,
    "TOO_LARGE": 413,
    "RATE_LIMITED": 429,
    "INTERNAL": 500,
    "NOT_PROCESSED": 502,
    "UNAVAILABLE": 503,
    "TIMEOUT": 504,
}
_HEADERS: dict[Code, dict[str, str]] = {
    "UNAUTHENTICATED": {"WWW-Authenticate": "Bearer"},
    "RATE_LIMITED": {"Retry-After": "1"},
    "UNAVAILABLE": {"Retry-After": "1"},
}
_RECORD_CODES: dict[str, Code] = {code: code for code in _STATUS if _STATUS[code] < 500}
_OF_A_BATCH = {"failed", "stored"}
KAFKA_IS_AWAY = "Kafka cannot be reached."


class Problem(BaseModel):
    error_code: Code
    message: str
    details: dict[str, JsonValue] = {}


class ErrorReply(BaseModel):
    error: Problem


class ApiError(FactmillError):
    """Its message is fit for any holder of a key: it has no address, path or offset, and nothing of another group."""

    def __init__(self, code: Code, message: str, details: Mapping[str, JsonValue] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.details = dict(details or {})

    @classmethod
    def of(cls, error: Exception) -> "ApiError":
        """What only an operator may see goes to the log."""
        if isinstance(error, ApiError):
            return error
        if isinstance(error, RecordError):
            info = error.info
            if code := "NOT_FOUND" if isinstance(error, NotFound) else _RECORD_CODES.get(info.error_code):
                return cls(code, info.message, info.details)
            # A provider's message may name the account, or quote another request.
            failed = info.details.get("failed")
            details = {name: value for name, value in info.details.items() if name in _OF_A_BATCH}
            for one in failed if isinstance(failed, list) else ():
                if isinstance(one, dict) and one["error_code"] not in _RECORD_CODES:
                    one["message"] = "see the dead letter"
            letter = f" Its dead letter is {error.letter.id}." if isinstance(error, DeadLettered) else ""
            return cls("NOT_PROCESSED", f"The pipeline could not process it ({info.error_code}).{letter}", details)
        if isinstance(error, SetupError | KafkaError):
            log.warning("a request was refused", cause=str(error))
            if isinstance(error, Unreachable | KafkaError):
                return cls("UNAVAILABLE", KAFKA_IS_AWAY)
            if isinstance(error, StoreUnavailable):
                return cls("UNAVAILABLE", "The store cannot be reached.")
            return cls("UNAVAILABLE", "Kafka or the store refuses the server. Its log has the cause.")
        log.error("a request met a bug", cause=whereabouts(error))
        return cls("INTERNAL", "The server met a bug. Its log says where.")

    def response(self, headers: Mapping[str, str] | None = None) -> Response:
        # A message may repeat a name that was sent, with half of a character in it.
        message = str(self).encode(errors="backslashreplace").decode()
        reply = ErrorReply(error=Problem(error_code=self.code, message=message, details=self.details))
        headers = {**_HEADERS.get(self.code, {}), **(headers or {})}
        return Response(reply.model_dump_json(), _STATUS[self.code], headers, "application/json")
