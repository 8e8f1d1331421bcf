"""The memory that graph builders apply as upserts, and the receipt for each input."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from factmill.schemas.base import Message, UtcTime
from factmill.schemas.extraction import Evidence, Modality, Precision
from factmill.schemas.fragments import BlockRef, Role, Tier

__all__ = [
    "Claim",
    "ClaimFailure",
    "ClaimResult",
    "ConfidenceInterval",
    "Entity",
    "ProvenanceEntry",
    "Receipt",
    "RejectedClaim",
]

# What a later claim can do to an earlier one.
Closing = Literal["replaces", "ends", "fulfils", "cancels", "contradicts"]
# What a later statement does to an earlier one.
Verdict = Literal["same", "replaces", "ends", "fulfils", "cancels", "contradicts", "narrows", "different"]


class ConfidenceInterval(BaseModel):
    lower: float
    upper: float


class ProvenanceEntry(BaseModel):
    """One fragment's support for a claim."""

    source_type: str = "extraction"
    source_id: str
    timestamp: UtcTime
    confidence_contribution: float
    context: str
    fragment_id: str
    conversation_id: str | None = None
    said_at: UtcTime
    evidence: list[Evidence] = []
    document: BlockRef | None = None
    agent_id: str | None = None
    speaker: str | None = None
    role: Role = "user"


class Claim(Message):
    """The whole current record of a claim, published on each change."""

    group_id: str
    namespace: str
    tier: Tier
    change: Literal["created", "corroborated", "updated"]
    status: Literal["active", "ended", "superseded", "contested"]
    subject: str
    predicate: str
    object: str
    raw_expression: str
    negated: bool = False
    hedged: bool = False
    valid_at: UtcTime | None = None
    invalid_at: UtcTime | None = None
    precision: Precision = "unknown"
    ended: bool = False
    # When it has ended and `invalid_at` is unknown: the time by which it was over.
    ended_by: UtcTime | None = None
    confidence: ConfidenceInterval
    nato: str
    provenance: list[ProvenanceEntry]
    source_count: int
    subject_id: str | None = None
    object_id: str | None = None
    # The claim that closed it. On a claim that is still active, the plan that would replace it at `invalid_at`.
    superseded_by: str | None = None
    # What that claim did to it.
    verdict: Closing | None = None
    contradicts: list[str] = []
    modality: Modality = "asserted"
    # One of the ontology's claim types, such as `Instruction`. A relation has none.
    claim_type: str | None = None
    # Names a property of the subject that has one value at a time. Its next value supersedes this claim.
    attribute: str | None = None
    # Every entity that the claim involves, its subject and object among them.
    entity_ids: list[str] = []
    # The values of a relation's typed attributes, and what a document's structure says of the claim.
    properties: dict[str, JsonValue] = {}
    # An operator has fixed it: no statement ends, supersedes or contests it.
    pinned: bool = False
    # What this record tells, in finer words than `change`, and when the input that caused it reached Kafka.
    event: Literal["created", "corroborated", "ended", "superseded", "contested", "restored", "updated"] | None = None
    changed_at: UtcTime | None = None


class Entity(Message):
    group_id: str
    name: str
    type: str
    aliases: list[str] = []
    merged_into: str | None = None
    external_id: str | None = None
    properties: dict[str, JsonValue] = {}


class ClaimResult(BaseModel):
    claim_id: str
    status: Literal["created", "corroborated"]
    subject: str
    predicate: str
    object: str
    raw_expression: str
    confidence: ConfidenceInterval


class RejectedClaim(BaseModel):
    """A claim that the fragment's speaker asked to have forgotten."""

    claim_id: str
    raw_expression: str


class ClaimFailure(BaseModel):
    reason: str
    raw_expression: str = ""


class Receipt(Message):
    """Says that a fragment or a retraction has taken its full effect.

    `SKIPPED` means that a later record had already revised or retracted the fragment.
    """

    group_id: str
    status: Literal["OK", "RETRACTED", "SKIPPED"] = "OK"
    fragment_id: str | None = None
    conversation_id: str | None = None
    revision: int | None = None
    claims_created: list[ClaimResult] = []
    claims_corroborated: list[ClaimResult] = []
    claims_rejected: list[RejectedClaim] = []
    failures: list[ClaimFailure] = []
    retracted: int = 0
