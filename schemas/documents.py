"""A document on its way in, and its intermediate representation (IR)."""

from bisect import bisect_left, bisect_right
from typing import Annotated, Literal, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, JsonValue, WrapValidator, model_validator

from factmill.schemas.base import Message, Origin, UtcTime
from factmill.schemas.fields import Identifier, Text, Timestamp, ZoneName, as_keyword
from factmill.schemas.fragments import Namespace, NatoCode, Tier
from factmill.schemas.payloads import AnyPayload, as_payload, own_id
from factmill.schemas.requests import Request

__all__ = ["Block", "DocumentFormat", "DocumentIR", "DocumentRequest", "Span", "Table"]

DocumentFormat = Literal["xml", "json", "markdown", "text"]
# Told apart before the union is tried, so that an error names the wrong field of one type and not every type.
_Payload = Annotated[AnyPayload, WrapValidator(lambda given, _: as_payload(given))]


class DocumentRequest(Request):
    """Carries a typed `payload`, or else the `content` of a file, whose format is recognised unless it is given."""

    payload: _Payload | None = Field(None, validation_alias=AliasChoices("payload", "raw"))
    content: Text | None = Field(None, validation_alias=AliasChoices("content", "text"))
    format: Annotated[DocumentFormat | None, BeforeValidator(as_keyword)] = None
    group_id: Identifier | None = None
    uri: str | None = None
    language: Identifier | None = None
    metadata: dict[str, JsonValue] = {}
    # The document's date, in place of the one that it states.
    timestamp: Timestamp | None = None
    timezone: ZoneName | None = None

    # These pass to the fragment of each block.
    speaker: Identifier | None = None
    source_id: Identifier | None = None
    namespace: Namespace | None = None
    tier: Annotated[Tier, BeforeValidator(as_keyword)] = "persistent"
    confidence: NatoCode | None = None
    agent_id: Identifier | None = None

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if (self.payload is None) == (self.content is None):
            raise ValueError("a document needs either a payload or content, and not both")
        return self

    def identity(self, payload_digest: str, origin: Origin) -> str:
        own = own_id(self.payload) if self.payload else None
        return self.id or own or super().identity(payload_digest, origin)


class Block(BaseModel):
    """`text` is the document's `text[start:end]`, counted in code points."""

    type: str
    text: str
    start: int
    end: int
    section: str | None = None
    meta: dict[str, JsonValue] = {}
    # The fragment that took this block to extraction. Headings and code have none.
    fragment_id: str | None = None


class Table(BaseModel):
    caption: str
    headers: list[str]
    rows: list[list[str]]
    start: int
    end: int
    meta: dict[str, JsonValue] = {}


class Span(BaseModel):
    """A range of `text` and the range of `raw_text` that it came from. Equal lengths match one to one."""

    raw_start: int
    raw_end: int
    canonical_start: int
    canonical_end: int

    @property
    def is_one_to_one(self) -> bool:
        return self.raw_end - self.raw_start == self.canonical_end - self.canonical_start


class DocumentIR(Message):
    """The current version of a document. `id` is unique across groups; `doc_id` is the name within its group."""

    doc_id: str
    group_id: str
    revision: int = 0
    # The conversation that holds the fragments of its blocks.
    conversation_id: str | None = None
    source: str
    uri: str | None = None
    language: str = "und"
    date: UtcTime | None = None
    text: str
    raw_text: str
    blocks: list[Block] = []
    tables: list[Table] = []
    span_map: list[Span] = []
    metadata: dict[str, JsonValue] = {}
    provenance: dict[str, JsonValue] = {}
    warnings: list[str] = []

    def raw_range(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` stands in `raw_text`."""
        if not 0 <= start < end <= len(self.text):
            raise ValueError(f"{start}:{end} is not a range of a text of {len(self.text)} characters")
        first = self.span_map[bisect_right(self.span_map, start, key=lambda span: span.canonical_end)]
        last = self.span_map[bisect_left(self.span_map, end, key=lambda span: span.canonical_end)]
        return (
            first.raw_start + (start - first.canonical_start if first.is_one_to_one else 0),
            last.raw_end - (last.canonical_end - end if last.is_one_to_one else 0),
        )
