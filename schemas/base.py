"""What all messages share: the version, deterministic ids, origins and the form of a time."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AwareDatetime, BaseModel, PlainSerializer, WithJsonSchema

__all__ = ["SCHEMA_VERSION", "Message", "Origin", "Usage", "UtcTime", "digest", "format_utc"]

SCHEMA_VERSION = 1

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_quoted = json.encoder.encode_basestring_ascii


def digest(*parts: object) -> str:
    """32 hex digits that name JSON values. Stored ids depend on this, so it never changes."""
    # Most parts are texts, and setting up the encoder takes longer than writing them.
    written = ",".join([_quoted(part) if type(part) is str else _canonical(part) for part in parts])
    return hashlib.blake2b(f"[{written}]".encode(), digest_size=16).hexdigest()


def format_utc(moment: datetime) -> str:
    """`YYYY-MM-DDTHH:MM:SSZ`."""
    return moment.astimezone(UTC).isoformat()[:19] + "Z"


UtcTime = Annotated[
    AwareDatetime,
    PlainSerializer(format_utc, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class Message(BaseModel):
    """An output. Readers must ignore fields they do not know: later versions add some."""

    schema_version: int = SCHEMA_VERSION
    id: str


class Origin(BaseModel, frozen=True):
    """Where and when a record first reached Kafka. Replays and redrives keep it."""

    topic: str
    partition: int
    offset: int
    time: AwareDatetime

    @property
    def rank(self) -> tuple[datetime, int, int]:
        """The order of revisions and retractions."""
        return self.time, self.partition, self.offset

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class Usage(BaseModel, frozen=True):
    """Tokens spent. A call that serves several records is shared out among them."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in self})

    def split(self, ways: int) -> list[Self]:
        """Shares that add up to the whole."""
        return [
            type(self)(**{name: count // ways + (share < count % ways) for name, count in self})
            for share in range(ways)
        ]
