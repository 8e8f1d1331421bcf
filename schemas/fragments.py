"""A fragment: one chat turn, note or block of a document."""

import uuid
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import AliasChoices, BaseModel, Field, JsonValue, StringConstraints

from factmill.schemas.base import Origin, digest
from factmill.schemas.fields import Identifier, Input, Text, Timestamp, ZoneName
from factmill.schemas.requests import Request

__all__ = ["BlockRef", "ClaimSummary", "Fragment", "FragmentSource", "MemoryFragment", "Tier"]

Tier = Literal["ephemeral", "task", "project", "persistent"]
NatoCode = Annotated[str, StringConstraints(pattern=r"^[A-Fa-f][1-6]$", to_upper=True)]


class FragmentSource(Input):
    id: Identifier | None = None
    type: str | None = None
    ref: str | None = None
    citation: str | None = None
    reliability: Annotated[str, StringConstraints(pattern=r"^[A-Fa-f]$", to_upper=True)] | None = None
    credibility: Identifier | None = None


class ClaimSummary(Input):
    """A claim that the caller already knows."""

    subject: str = ""
    predicate: str = ""
    object: str = ""
    raw_expression: str = ""

    def __str__(self) -> str:
        return self.raw_expression or f"{self.subject} {self.predicate} {self.object}"


class BlockRef(BaseModel):
    """Where a fragment stands in a document: `start` and `end` count code points of the IR's `text`."""

    doc_id: str
    section: str | None = None
    start: int
    end: int


class Fragment(Request):
    unread_fields: ClassVar[set[str]] = {"document", "tier", "source_id"}

    content: Text = Field(validation_alias=AliasChoices("content", "text"))
    group_id: Identifier | None = None
    speaker: Identifier | None = None
    timestamp: Timestamp | None = None
    timezone: ZoneName | None = None
    source_id: Identifier | None = None
    namespace: Identifier | None = None
    tier: Tier = "persistent"
    existing_context: list[ClaimSummary | str] = []
    document: BlockRef | None = None

    type: str = "Fact"
    dynamic_type: str | None = None
    confidence: NatoCode | None = None
    properties: dict[str, JsonValue] = {}
    participants: list[JsonValue] = []
    causal_chain: list[JsonValue] = []
    sources: list[FragmentSource] = []
    agent_id: Identifier | None = None

    def identity(self, payload_digest: str, origin: Origin) -> str:
        # Two undated "yes" turns are two turns.
        if self.id or self.idempotency_key or self.timestamp:
            return super().identity(payload_digest, origin)
        return digest(str(origin))

    def said_at(self, fallback: datetime) -> datetime:
        """When it was written, in the writer's zone: `timezone`, else the timestamp's offset, else UTC."""
        zone = ZoneInfo(self.timezone) if self.timezone else None
        moment = self.timestamp or fallback
        if moment.tzinfo is None:
            return moment.replace(tzinfo=zone or UTC)
        return moment.astimezone(zone) if zone else moment


class MemoryFragment(Fragment):
    """A fragment for `ExtractionEngine`, which credits items by id and so needs one on each."""

    id: Identifier = Field(default_factory=lambda: f"frag_{uuid.uuid4().hex}")
