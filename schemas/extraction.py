"""What is found in a fragment."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from factmill.schemas.base import Message, Origin, Usage, UtcTime
from factmill.schemas.fragments import BlockRef, Role, Tier

__all__ = [
    "ConfidenceTier",
    "Evidence",
    "ExtractedClaim",
    "ExtractedEntity",
    "ExtractedRelation",
    "Extraction",
    "ExtractionResult",
    "Findings",
    "ForgetRequest",
    "Modality",
    "Precision",
    "Provenance",
    "Rejected",
    "Statement",
    "TemporalInfo",
]

ConfidenceTier = Literal["high", "medium", "low"]
# Anything wished, imagined or reported is also `hedged`, which is all that readers of version 1 look at.
Modality = Literal["asserted", "planned", "wished", "imagined", "reported"]
# How far a statement holds, in one word, as a model gives it and a judge is shown it.
Status = Literal[
    "true", "no longer", "false", "unsure", "planned", "cancelled", "wished", "imagined", "reported", "forget"
]
Precision = Literal["exact", "day", "month", "year", "approximate", "unknown"]


class Evidence(BaseModel, frozen=True):
    """`quote` is `content[start:end]`, counted in code points."""

    start: int
    end: int
    quote: str


class TemporalInfo(BaseModel):
    occurred_at: str | None = None
    occurred_until: str | None = None
    precision: str = "unknown"


class Item(BaseModel):
    properties: dict[str, JsonValue] = {}
    source_fragment_ids: list[str] = []
    evidence: list[Evidence] = []


class ExtractedEntity(Item):
    name: str
    type: str
    aliases: list[str] = []
    disambiguating_context: str | None = None
    external_id: str | None = None
    # The names that the fragment says are someone else's.
    distinct_from: list[str] = []


class Statement(Item):
    """What relations and claims share. `ended` can be true while `invalid_at` is null."""

    confidence: float = 0.3
    confidence_tier: ConfidenceTier = "low"
    negated: bool = False
    hedged: bool = False
    modality: Modality = "asserted"
    valid_at: UtcTime | None = None
    invalid_at: UtcTime | None = None
    precision: Precision = "unknown"
    ended: bool = False


class ExtractedRelation(Statement):
    from_entity: str
    to_entity: str
    relation_type: str
    # The extractor's own sentence for it, if it wrote one.
    content: str = ""


class ExtractedClaim(Statement):
    content: str
    claim_type: str = "Fact"
    confidence_hint: str | None = None
    temporal_info: TemporalInfo | None = None
    involved_entities: list[str] = []
    subject: str = ""
    predicate: str = ""
    object: str = ""
    raw_expression: str = ""
    # Names a property of the subject that has one value at a time, such as "phone number". `object` is the value.
    attribute: str | None = None


class ForgetRequest(Item):
    """The speaker asks that something which they said be forgotten. `content` says what."""

    content: str


class Rejected(BaseModel):
    """An item that the model offered and the checks refused."""

    kind: Literal["entity", "relation", "claim"]
    item: JsonValue
    reason: str


class Provenance(BaseModel):
    model: str
    template_id: str
    template_version: str
    prompt_hash: str | None = None
    usage: Usage = Usage()


class Findings(BaseModel):
    """The model's part of an extraction, which is recorded so that it is paid for once."""

    entities: list[ExtractedEntity] = []
    relations: list[ExtractedRelation] = []
    claims: list[ExtractedClaim] = []
    forget_requests: list[ForgetRequest] = []
    rejected: list[Rejected] = []
    warnings: list[str] = []
    # The model offered statements and the checks refused every one. That is not the same as finding nothing.
    all_rejected: bool = False
    provenance: Provenance | None = None


class Extraction(Findings, Message):
    """One revision of one fragment. It replaces every lower revision of that fragment."""

    fragment_id: str
    group_id: str
    conversation_id: str | None = None
    revision: int
    status: Literal["OK", "RETRACTED"] = "OK"
    origin: Origin
    content: str = ""
    speaker: str | None = None
    speaker_id: str | None = None
    role: Role = "user"
    said_at: UtcTime | None = None
    # The minutes by which the speaker's clock was ahead of UTC.
    utc_offset: int = 0
    namespace: str | None = None
    tier: Tier = "persistent"
    source_id: str | None = None
    agent_id: str | None = None
    source_confidence: str | None = None
    document: BlockRef | None = None
    expires_at: UtcTime | None = None
    extra: dict[str, JsonValue] = {}


class ExtractionResult(BaseModel):
    """What `ExtractionEngine` returns for a list of fragments."""

    entities: list[ExtractedEntity] = []
    relations: list[ExtractedRelation] = []
    claims: list[ExtractedClaim] = []
    fragment_ids_processed: list[str] = []
    errors: list[str] = []
    rejected: list[Rejected] = []
    warnings: list[str] = []
