"""A record that could not be processed, with all that is needed to try again."""

import base64
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, JsonValue, PlainSerializer, PlainValidator, WithJsonSchema

from factmill.schemas.base import Message, Origin
from factmill.schemas.topics import INPUTS, INTERNAL, Topic

__all__ = ["DeadLetter", "OriginalRecord"]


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


def _from_base64(value: Any) -> Any:
    return base64.b64decode(value, validate=True) if isinstance(value, str) else value


def _stage(name: object) -> Topic:
    return Topic.stage(name if isinstance(name, str) else repr(name))


def _same(topic: Topic) -> Topic:
    return topic


# Pydantic's own option writes the URL-safe alphabet, which most languages' default decoders refuse.
RawBytes = Annotated[
    bytes,
    BeforeValidator(_from_base64),
    PlainSerializer(lambda value: base64.b64encode(value).decode(), return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]


Stage = Annotated[
    Topic,
    PlainValidator(_stage),
    PlainSerializer(_same, return_type=Topic),
    # No agent reads an output topic, so a new one is no new value here.
    WithJsonSchema({"type": "string", "enum": [topic.value for topic in INPUTS + INTERNAL]}),
]


class OriginalRecord(BaseModel):
    """The bytes as they were sent. In JSON they are base64."""

    key: RawBytes | None = None
    headers: list[tuple[str, RawBytes | None]] = []
    value: RawBytes | None = None


class DeadLetter(Message):
    """`original` is null once the letter is resolved, or when it would not fit: `source` points to it."""

    status: Literal["open", "resolved"] = "open"
    error: ErrorInfo
    agent: str
    attempts: int
    group_id: str
    record_id: str | None = None
    source: Origin
    original: OriginalRecord | None = None
    stage: Stage
    part: str | None = None
    # It failed in a `--fresh` replay, so a redrive too must call the model.
    fresh: bool = False
