"""What the two runners have in common."""

import json
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from factmill.agents.backends.models import Models
from factmill.agents.core.records import Headers, Output, Record
from factmill.schemas import Address, RecordError, Topic
from factmill.schemas.decoding import decode
from factmill.streams.config.settings import Settings

# Bytes are sent as they are, and None as a null value.
Sendable = BaseModel | Mapping[str, Any] | bytes | None


def encode(value: Sendable) -> bytes | None:
    if isinstance(value, BaseModel):
        # A retraction is told by its `op`, which is a default.
        op = {"op": value.op} if hasattr(value, "op") else {}
        value = op | value.model_dump(mode="json", exclude_defaults=True)
    return json.dumps(dict(value)).encode() if isinstance(value, Mapping) else value


def group_key(value: bytes | None) -> bytes | None:
    """The key that keeps a group's records in order."""
    try:
        return Address.of(decode(value)).group_id.encode()
    except RecordError:
        return None


@dataclass(frozen=True, slots=True)
class Published:
    """A record of an output topic."""

    topic: Topic
    record: Record

    @property
    def key(self) -> str:
        return (self.record.key or b"").decode(errors="replace")

    @property
    def value(self) -> Any:
        """The parsed JSON, or None for a tombstone."""
        return None if self.record.value is None else json.loads(self.record.value)


class Runner(Protocol):
    """A whole pipeline inside this process: `DirectRunner` without a broker, `KafkaRunner` with one."""

    settings: Settings
    models: Models

    async def send(self, topic: Topic, value: Sendable, *, key: bytes | None = None, headers: Headers = ()) -> None:
        """`key` defaults to the record's group."""
        ...

    async def resend(self, work: Iterable[Output]) -> None:
        """Puts records straight on the internal topics, past intake, as a replay or redrive does."""
        ...

    async def backlog(self) -> int:
        """Roughly how many records are left; 0 only when all is done. Raises what stopped the pipeline."""
        ...

    async def drain(self) -> None:
        """Waits until all that was sent has taken its full effect."""
        ...

    def read(self, *topics: Topic) -> AsyncIterator[Published]:
        """What these topics hold now, tombstones and replaced values included."""
        ...
