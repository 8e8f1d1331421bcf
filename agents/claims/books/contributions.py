"""What one fragment says of one claim. Everything else about claims is derived from these."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from msgspec import field

from factmill.agents.claims.books.tables import CompactTable, Frozen, Stored, encode
from factmill.schemas import BlockRef, Precision, ProvenanceEntry, Role, Tier, digest
from factmill.schemas.claims import Verdict
from factmill.schemas.extraction import Modality

# A document block's properties that say whom its statements are true of.
_LIMITING = ("population", "eligibility", "trial")


class Position(Frozen, frozen=True):
    """All that a timeline needs to know of a statement, but for who said it and when. Times are Unix seconds."""

    # Statements of one thread say the same thing, or deny it.
    thread: str = ""
    negated: bool = False
    hedged: bool = False
    # With `negated`, it cancels the plan.
    planned: bool = False
    start: int | None = None
    end: int | None = None
    precision: Precision = "unknown"
    ended: bool = False
    # Something that happens, and may again, rather than a state that lasts.
    occasion: bool = False
    # A new object ends the one before.
    exclusive: bool = False
    # A relation or a value. It has no sentence of its own that could say that it is only planned.
    is_triple: bool = False
    # It came to this thread from other words, so the claim shows it only if nothing else is left.
    follows: bool = False
    # It withdraws the dates that were given before it.
    corrects: bool = False
    # The producer gave the time, so the order of arrival says nothing about statements of the same second.
    timed: bool = False
    # It comes after the others of that second.
    revises: bool = False
    pinned: bool = False
    reliability: str = "F"
    tier: Tier = "persistent"

    @property
    def side(self) -> str:
        return side_of(self.thread, self.negated)

    @property
    def cancels(self) -> bool:
        return self.planned and self.negated

    @property
    def is_plan(self) -> bool:
        """A plan to begin something. A plan to stop only gives what holds an end."""
        return self.planned and not self.negated and (self.start is not None or not (self.ended or self.end))


def side_of(thread: str, negated: bool) -> str:
    """Names the statements that affirm a thread, or those that deny it."""
    return thread + ("-" if negated else "+")


class Observation(Stored, kw_only=True):
    """A contribution as its timeline holds it."""

    position: Position = field(name="stance")
    # Sorts by when it was said. All statements of a fragment have one rank.
    rank: str
    said: int
    source: str
    # A digest of the speaker, where that is not the source.
    speaker: str = ""
    # In thousandths, so that sums come out the same in any order.
    confidence: int
    claim: str | None = None

    @property
    def author(self) -> str:
        """Who may take it back by saying the opposite."""
        return self.speaker or self.source

    @property
    def is_ending(self) -> bool:
        position = self.position
        return position.ended or (position.end is not None and position.end <= self.said)

    def is_after(self, other: "Observation") -> bool:
        """False both ways for two statements of the same moment."""
        if self.said == other.said and self.position.timed and other.position.timed:
            return self.position.revises > other.position.revises
        return self.rank > other.rank


@dataclass(frozen=True, slots=True)
class Effect:
    """What another statement does to one of a timeline's."""

    # Besides the judge's verdicts: the other is contradicted by this one, or is pinned and so prevails.
    verdict: Verdict | Literal["contests", "overrules"]
    target: str
    source: str
    by: Observation
    # Whether the other's own claim is not over.
    stands: bool = True


class Thread(NamedTuple):
    timeline: str
    id: str
    exclusive: bool
    occasion: bool


class Placement(Stored):
    """Where a contribution stands, given what its names mean now."""

    timeline: str
    # None where the fragment's own words are shown.
    subject: str | None = None
    predicate: str | None = None
    object: str | None = None
    subject_id: str | None = None
    object_id: str | None = None
    # The ids of the entities that it involves besides those two.
    other_ids: tuple[str, ...] = ()


class Span(Stored):
    start: int
    end: int
    quote: str


class Source(Stored, kw_only=True):
    """What a claim shows as a `ProvenanceEntry`. Times are in UTC, and in whole seconds."""

    source_id: str
    timestamp: datetime
    confidence_contribution: float
    context: str
    fragment_id: str
    conversation_id: str | None = None
    said_at: datetime
    evidence: tuple[Span, ...] = ()
    document: BlockRef | None = None
    agent_id: str | None = None
    speaker: str | None = None
    role: Role = "user"

    @property
    def entry(self) -> ProvenanceEntry:
        return ProvenanceEntry.model_validate_json(encode(self))


class Contribution(Stored, kw_only=True):
    namespace: str
    # As the fragment has them.
    subject: str = ""
    predicate: str = ""
    object: str = ""
    raw_expression: str
    # The keys of the names that the subject and the object are.
    subject_name: str | None = None
    object_name: str | None = None
    # Set when it states one of the ontology's relations. The next six fields serve all other claims.
    relation: str | None = None
    # Empty where it is `raw_expression`.
    sentence: str = ""
    involved: tuple[str, ...] = ()
    # Its folded words, in which `@` and a name's key stand for an entity.
    terms: tuple[str, ...] = ()
    # The same for a subject that is no entity, such as "Ines's sister".
    subject_terms: tuple[str, ...] = ()
    # The key of the name that the object contains without being it, as in "the Orbel choir".
    object_mention: str | None = None
    attribute: str | None = None
    # Empty for a relation, and in what versions 1 and 2 stored.
    claim_type: str = ""
    modality: Modality = "asserted"
    # The sentence around its evidence, for the judge. Empty where the evidence is all of it.
    quote: str = ""
    # It states nothing, and asks that what it describes be forgotten.
    forgets: bool = False
    awaits_judge: bool = False
    # The thread of a statement that it was judged to repeat.
    joined: Thread | None = None
    # A role that is not trusted said it about a person.
    unconfirmed: bool = False
    properties: dict[str, Any] | None = None
    observation: Observation = field(name="mark")
    provenance: Source
    placed: Placement | None = None

    @property
    def text(self) -> str:
        return self.sentence or self.raw_expression

    @property
    def has_words(self) -> bool:
        """False for a producer's own triple, in which a judge would have nothing to read."""
        return bool(self.provenance.evidence) or not (self.relation or self.attribute)

    @property
    def scope(self) -> str:
        """Statements merge with, end and supersede only those of their own scope."""
        block = self.provenance.document
        if block is None and self.modality in ("asserted", "planned"):
            return self.namespace
        limits = [] if self.modality in ("asserted", "planned") else [self.modality + "?" * self.unconfirmed]
        if block and not block.properties.keys().isdisjoint(_LIMITING):
            limits.append(digest([block.properties.get(name) for name in _LIMITING]))
        # No namespace has an empty level, so none is taken for one of these.
        return "//".join([self.namespace, *limits])


# fragment/digest of what it says.
CONTRIBUTIONS = CompactTable("contribution", Contribution)
