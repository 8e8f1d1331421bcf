"""A fragment: one chat turn, note or block of a document."""

import re
import uuid
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, JsonValue, StringConstraints

from factmill.schemas.base import Origin, digest
from factmill.schemas.fields import Identifier, Input, Text, Timestamp, ZoneName, as_keyword
from factmill.schemas.requests import Request

__all__ = ["BlockRef", "ClaimSummary", "Fragment", "FragmentSource", "MemoryFragment", "Tier"]

Tier = Literal["ephemeral", "task", "project", "persistent"]

_MOST_SLASHES = 5
_MOST_LISTED = 10_000


def _nato_code(value: object) -> str:
    code = value.strip().upper() if isinstance(value, str) else ""
    if not re.fullmatch("[A-F][1-6]", code):
        raise ValueError("must be a NATO code: a letter from A to F and a digit from 1 to 6, such as B2")
    return code


def _not_too_deep(namespace: str) -> str:
    if namespace.count("/") > _MOST_SLASHES:
        raise ValueError(f"may have {_MOST_SLASHES} slashes at most")
    return namespace


NatoCode = Annotated[str, StringConstraints(pattern=r"^[A-Fa-f][1-6]$"), BeforeValidator(_nato_code)]
Namespace = Annotated[Identifier, AfterValidator(_not_too_deep)]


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
    start: int = Field(ge=0, lt=2**31)
    end: int = Field(ge=0, lt=2**31)


class Fragment(Request):
    unread_fields: ClassVar[set[str]] = {"document", "tier", "source_id"}

    content: Text = Field(validation_alias=AliasChoices("content", "text"))
    group_id: Identifier | None = None
    speaker: Identifier | None = None
    timestamp: Timestamp | None = None
    timezone: ZoneName | None = None
    source_id: Identifier | None = None
    namespace: Namespace | None = None
    tier: Annotated[Tier, BeforeValidator(as_keyword)] = "persistent"
    existing_context: list[ClaimSummary | str] = Field([], max_length=_MOST_LISTED, fail_fast=True)
    document: BlockRef | None = None

    type: str = "Fact"
    dynamic_type: str | None = None
    confidence: NatoCode | None = None
    properties: dict[str, JsonValue] = {}
    participants: list[JsonValue] = Field([], max_length=_MOST_LISTED, fail_fast=True)
    causal_chain: list[JsonValue] = Field([], max_length=_MOST_LISTED, fail_fast=True)
    sources: list[FragmentSource] = Field([], max_length=_MOST_LISTED, fail_fast=True)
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
