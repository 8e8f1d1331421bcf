"""What a search returns."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from factmill.schemas import Claim, Entity, Role, UtcTime
from factmill.schemas.fragments import Scalar

# The last two are a turn's: "outdated" if it stated something that has ended since.
State = Literal["current", "past", "planned", "uncertain", "negated", "disputed", "unconfirmed", "said", "outdated"]


class Quote(BaseModel):
    """`quote` is `content[start:end]` of the fragment, counted in code points."""

    fragment_id: str
    conversation_id: str | None = None
    source_id: str | None = None
    speaker: str | None = None
    role: Role = "user"
    said_at: UtcTime
    # The day that it was for the speaker.
    said_on: date
    metadata: dict[str, Scalar] = {}
    start: int
    end: int
    quote: str


class Hit(BaseModel):
    kind: Literal["claim", "turn"]
    # The claim's id, or the turn's `fragment_id`.
    id: str
    group_id: str
    text: str
    # On the day that was asked about, or else now. Only "current" may be read as a fact.
    state: State
    # Ranks the hits of one kind in one search.
    score: float
    # From 0 to 1, and comparable between searches.
    relevance: float
    # Oldest first.
    evidence: list[Quote]
    claim: Claim | None = None


class Neighbour(BaseModel):
    """An entity that shares a claim with the one that was asked about."""

    entity: Entity
    claim_ids: list[str]


class SearchResult(BaseModel):
    query: str
    hits: list[Hit] = Field(description="The best claims, then the best turns")
    context: str
    note: str | None = Field(None, description="Why `context` is empty, if it is")
    # With the filter `entity`: those that bear the name, and those linked to them.
    entities: list[Entity] = []
    neighbours: list[Neighbour] = []


class Profile(BaseModel):
    context: str
    hits: list[Hit] = Field(description="The claims in `context`, in its order")
