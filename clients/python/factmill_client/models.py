"""The API's replies. A field that a later server adds is kept, and a value that it adds to a set of words is taken."""

from datetime import date, datetime
from typing import Any

from pydantic import BaseModel

Scalar = str | bool | int | float


class Reply(BaseModel, extra="allow"):
    pass


class ConfidenceInterval(Reply):
    lower: float
    upper: float


class Evidence(Reply):
    """`quote` is `content[start:end]` of its fragment."""

    start: int
    end: int
    quote: str


class Quote(Evidence):
    fragment_id: str
    conversation_id: str | None
    source_id: str | None
    speaker: str | None
    role: str
    said_at: datetime
    said_on: date
    metadata: dict[str, Scalar]


class ProvenanceEntry(Reply):
    fragment_id: str
    conversation_id: str | None
    source_id: str
    speaker: str | None
    role: str
    said_at: datetime
    evidence: list[Evidence]


class Claim(Reply):
    id: str
    group_id: str
    namespace: str
    status: str
    subject: str
    predicate: str
    object: str
    raw_expression: str
    negated: bool
    hedged: bool
    modality: str
    claim_type: str | None
    pinned: bool
    valid_at: datetime | None
    invalid_at: datetime | None
    precision: str
    superseded_by: str | None
    contradicts: list[str]
    entity_ids: list[str]
    properties: dict[str, Any]
    confidence: ConfidenceInterval
    source_count: int
    provenance: list[ProvenanceEntry]


class ListedClaim(Claim):
    text: str
    # Only "current" may be read as a fact.
    state: str


class Belief(Reply):
    """What was believed of a claim from `known_from` on."""

    known_from: datetime
    event: str | None
    status: str
    valid_at: datetime | None
    invalid_at: datetime | None
    superseded_by: str | None
    confidence: ConfidenceInterval
    source_count: int


class ClaimDetail(ListedClaim):
    evidence: list[Quote]
    history: list[Belief]


class ClaimPage(Reply):
    items: list[ListedClaim]
    next_cursor: str | None


class Entity(Reply):
    id: str
    group_id: str
    name: str
    type: str
    aliases: list[str]
    merged_into: str | None
    external_id: str | None
    properties: dict[str, Any]


class Hit(Reply):
    kind: str
    id: str
    group_id: str
    text: str
    state: str
    score: float
    relevance: float
    evidence: list[Quote]
    claim: Claim | None


class Neighbour(Reply):
    entity: Entity
    claim_ids: list[str]


class SearchResult(Reply):
    query: str
    context: str
    # Why `context` is empty, if it is.
    note: str | None
    hits: list[Hit]
    entities: list[Entity]
    neighbours: list[Neighbour]


class Profile(Reply):
    context: str
    hits: list[Hit]


class RejectedClaim(Reply):
    claim_id: str
    raw_expression: str


class ClaimResult(RejectedClaim):
    status: str
    subject: str
    predicate: str
    object: str
    confidence: ConfidenceInterval


class ClaimFailure(Reply):
    reason: str
    raw_expression: str


class Receipt(Reply):
    status: str
    group_id: str
    fragment_id: str | None
    conversation_id: str | None
    revision: int | None
    claims_created: list[ClaimResult]
    claims_corroborated: list[ClaimResult]
    claims_rejected: list[RejectedClaim]
    failures: list[ClaimFailure]


class Added(Reply):
    ids: list[str]
    # Empty if they were not waited for.
    receipts: list[Receipt]


class CurationRecord(Reply):
    id: str
    group_id: str
    action: str
    by: str
    at: datetime
    reason: str | None
    summary: str


class CurationList(Reply):
    items: list[CurationRecord]


class Turn(Reply):
    id: str
    conversation_id: str | None
    speaker: str | None


class ForgetResult(Reply):
    forgotten: int
    gone_by: datetime | None
    still_held_in: list[Turn]
    groups_left: list[str]


class StoredFragment(Turn):
    content: str
    speaker_id: str | None
    role: str
    timestamp: datetime
    namespace: str | None
    source_id: str | None
    metadata: dict[str, Scalar]
    expires_at: datetime | None


class TurnSpan(Reply):
    start: int
    end: int


class Rejection(Reply):
    fragment_id: str
    conversation_id: str | None
    spans: list[TurnSpan]


class Export(Reply):
    group_id: str
    exported_at: datetime
    fragments: list[StoredFragment]
    claims: list[ClaimDetail]
    entities: list[Entity]
    rejections: list[Rejection]
    curations: list[CurationRecord]
