"""Messages as the records that are sent and read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from factmill.agents.core.records import Record
from factmill.schemas import Address, RecordError, Topic
from factmill.schemas.decoding import decode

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
