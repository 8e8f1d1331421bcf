"""A request to link one artifact to others, and the relationships found."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AliasChoices, BaseModel, Field, StringConstraints, field_validator, model_validator

from factmill.schemas.base import Message, UtcTime
from factmill.schemas.extraction import ConfidenceTier, Provenance
from factmill.schemas.fields import Identifier, Input, Text, respell
from factmill.schemas.requests import Request

__all__ = [
    "DEFAULT_LINK_KINDS",
    "ArtifactChunk",
    "KnownLink",
    "LinkRequest",
    "LinkTarget",
    "RejectedRelationship",
    "Relationship",
    "Relationships",
]

DEFAULT_LINK_KINDS = ("documents", "implements", "depends_on", "references", "includes")

Kind = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class ArtifactChunk(Input):
    id: Identifier = Field(validation_alias=AliasChoices("id", "chunk_id"))
    text: Text = Field(validation_alias=AliasChoices("text", "content"))


class LinkTarget(Input):
    id: Identifier
    title: str | None = Field(None, validation_alias=AliasChoices("title", "name"))
    description: str | None = Field(None, validation_alias=AliasChoices("description", "summary", "text"))


class KnownLink(Input):
    """A link from the request's artifact. Without `relationship` it stands for every kind."""

    target_id: Identifier
    relationship: Kind | None = None


class LinkRequest(Request):
    unread_fields: ClassVar[set[str]] = {"known", "corroborated"}

    group_id: Identifier | None = None
    namespace: Identifier | None = None
    artifact_id: Identifier
    title: str | None = None
    chunks: list[ArtifactChunk] = Field(min_length=1)
    candidates: list[LinkTarget] = Field(validation_alias=AliasChoices("candidates", "targets", "candidate_targets"))
    kinds: list[Kind] = Field(
        list(DEFAULT_LINK_KINDS),
        min_length=1,
        max_length=100,
        validation_alias=AliasChoices("kinds", "allowed_kinds"),
    )
    # Links that the caller has already, and links that another source supports: either makes `medium` eligible.
    known: list[KnownLink] = []
    corroborated: list[KnownLink] = []

    @field_validator("chunks", mode="before")
    @classmethod
    def _number_bare_chunks(cls, chunks: Any) -> Any:
        if not isinstance(chunks, list):
            return chunks
        given = ({"text": chunk} if isinstance(chunk, str) else chunk for chunk in chunks)
        spelt_out = (respell(ArtifactChunk, chunk) if isinstance(chunk, dict) else chunk for chunk in given)
        return [{"id": str(n)} | chunk if isinstance(chunk, dict) else chunk for n, chunk in enumerate(spelt_out, 1)]

    @field_validator("candidates", mode="before")
    @classmethod
    def _accept_bare_ids(cls, targets: Any) -> Any:
        if not isinstance(targets, list):
            return targets
        return [{"id": target} if isinstance(target, str | int) else target for target in targets]

    def unknown_field_warnings(self) -> list[str]:
        inner = (warning for item in (*self.chunks, *self.candidates) for warning in item.unknown_field_warnings())
        return list(dict.fromkeys((*super().unknown_field_warnings(), *inner)))[:50]

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        for name, items in (("chunks", self.chunks), ("candidates", self.candidates)):
            if len({item.id for item in items}) < len(items):
                raise ValueError(f"two {name} have the same id")
        return self


class Relationship(BaseModel):
    """`confidence` is calibrated; `raw_confidence` is the model's own number, clamped to 0..1."""

    source_id: str
    target_id: str
    relationship: str
    confidence: float
    confidence_tier: ConfidenceTier
    raw_confidence: float | None = None
    eligible: bool = False
    rationale: str | None = None
    supporting_chunks: list[str] = []


class RejectedRelationship(BaseModel):
    """A link that the model offered and the checks refused."""

    source_id: str
    target_id: str
    relationship: str
    reason: str


class Relationships(Message):
    """One revision of the answer to one request. It replaces every lower revision of that request."""

    request_id: str
    group_id: str
    conversation_id: str | None = None
    artifact_id: str
    revision: int
    status: Literal["OK", "RETRACTED"] = "OK"
    relationships: list[Relationship] = []
    rejected: list[RejectedRelationship] = []
    warnings: list[str] = []
    issued_at: UtcTime | None = None
    provenance: Provenance | None = None
