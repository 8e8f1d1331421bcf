"""Records on their way into and out of an agent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from factmill.schemas import ErrorCode, ErrorInfo, Origin, OriginalRecord, SetupError, Topic
from factmill.schemas.internal import ENVELOPE_VERSION, Envelope

Headers = Sequence[tuple[str, bytes | None]]

ENVELOPE_HEADER = "factmill-envelope"
# On every output: the `topic:partition:offset` of the input that caused it.
ORIGIN_HEADER = "factmill-origin"
# A producer sends this to have a record give way to live ones.
BULK_HEADER = ("factmill-lane", b"bulk")
# Of a record that was read from a file: a token for the file's path, a space, and its name.
FILE_HEADER = "factmill-file"
# On the outputs of a record that has replaced another payload with its id.
EDIT_HEADER = ("factmill-edit", b"true")
# On an input record from before `user_id` chose the group.
BEFORE_USERS_HEADER = ("factmill-grouped", b"without user_id")
# Holds the size of a record that was too large to unpack, and so was read without its value.
CUT_HEADER = "factmill-cut"

_TRACE_HEADERS = {
    "traceparent": re.compile(rb"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}"),
    "tracestate": re.compile(rb"[ -~]{1,512}"),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_9000_MS = 221_845_392_000_000


@dataclass(frozen=True, slots=True)
class Record:
    """A record as it lies in a topic. `topic` is the full name, prefix included."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()

    @property
    def size(self) -> int:
        return record_size(self.key, self.value, self.headers)

    @property
    def origin(self) -> Origin:
        # A producer may write any number here, and -1 for none.
        time = _EPOCH + timedelta(milliseconds=min(max(self.timestamp_ms, 0), _YEAR_9000_MS))
        return Origin(topic=self.topic, partition=self.partition, offset=self.offset, time=time)

    def header(self, name: str) -> bytes | None:
        return next((value for key, value in self.headers if key == name), None)


@dataclass(frozen=True, slots=True)
class Output:
    """A record to publish. A null value is a tombstone."""

    topic: Topic
    key: bytes
    value: bytes | None
    headers: Headers = ()

    @property
    def size(self) -> int:
        return record_size(self.key, self.value, self.headers)


@dataclass(frozen=True, slots=True)
class Delivery:
    """A value, its group and its envelope. Before intake the group is empty."""

    group_id: str
    value: bytes | None
    envelope: Envelope

    @classmethod
    def from_producer(cls, record: Record) -> "Delivery":
        sent = OriginalRecord(key=record.key, headers=list(record.headers))
        refusal = None
        if not record.value and (size := record.header(CUT_HEADER)) and size.isdigit():
            message = f"the record unpacks to {size[:20].decode()} bytes; send it in parts"
            refusal = ErrorInfo(error_code=ErrorCode.TOO_LARGE, message=message)
        envelope = Envelope(version=ENVELOPE_VERSION, origin=record.origin, sent=sent, refusal=refusal)
        return cls("", record.value, envelope)

    @classmethod
    def from_agent(cls, record: Record) -> "Delivery":
        group_id = (record.key or b"").decode(errors="replace")
        if (header := record.header(ENVELOPE_HEADER)) is None:
            return cls(group_id, record.value, cls.from_producer(record).envelope)
        envelope = Envelope.model_validate_json(header)
        if envelope.version > ENVELOPE_VERSION:
            raise SetupError(f"{record.topic} holds records from a newer factmill. Upgrade this worker.")
        return cls(group_id, record.value, envelope)

    def to(self, topic: Topic) -> Output:
        """This delivery as a record of an internal topic."""
        header = self.envelope.model_dump_json(exclude_defaults=True).encode()
        return Output(topic, self.group_id.encode(), self.value, [(ENVELOPE_HEADER, header)])

    @property
    def trace_headers(self) -> list[tuple[str, bytes | None]]:
        return [
            (name, value)
            for name, value in dict(self.envelope.sent.headers).items()
            if name in _TRACE_HEADERS and value and _TRACE_HEADERS[name].fullmatch(value)
        ]


def record_size(key: bytes | None, value: bytes | None, headers: Headers = ()) -> int:
    """An upper bound on the bytes that Kafka counts against a topic's limit."""
    framed_headers = sum(len(name.encode()) + len(data or b"") + 10 for name, data in headers)
    return len(key or b"") + len(value or b"") + framed_headers + 128
