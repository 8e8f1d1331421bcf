"""What one fragment says of one claim. Everything else about claims is derived from these."""

from pydantic import BaseModel, Field, JsonValue

from factmill.agents.claims.tables import CompactTable
from factmill.schemas import Precision, ProvenanceEntry, Tier, digest
from factmill.schemas.extraction import Modality

# A document block's properties that say whom its statements are true of.
_LIMITING = ("population", "eligibility", "trial")


class Position(BaseModel, frozen=True):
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
    # An attribute's value, if the thread says more than that. Threads with one value do not supersede each other.
    value: str = ""
    # It withdraws the dates that were given before it.
    corrects: bool = False
    # The sides that a judge found it to contradict.
    opposes: tuple[str, ...] = ()
    # 1 or -1 for words that have an opposite, such as "loves" and "hates". Those share a timeline.
    polarity: int = 0
    # How an ending in other words finds it: see `endings`.
    topic: str = ""
    details: tuple[str, ...] = ()
    # The producer gave the time, so the order of arrival says nothing about statements of the same second.
    timed: bool = False
    # It has a word such as "now" or "actually", which puts it after the others of that second.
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


def side_of(thread: str, negated: bool) -> str:
    """Names the statements that affirm a thread, or those that deny it."""
    return thread + ("-" if negated else "+")


class Observation(BaseModel, validate_by_name=True):
    """A contribution as its timeline holds it."""

    position: Position = Field(alias="stance")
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


class Reference(BaseModel):
    """Where a sentence names an entity."""

    start: int
    end: int
    name: str


class Placement(BaseModel):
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
    # For a relation, what it is listed under in its pair of entities; else its wording.
    pair: str | None = None
    link: str | None = None
    wording: str | None = None
    # The topics under which it is listed as an ending.
    ends: tuple[str, ...] = ()


class Contribution(BaseModel, validate_by_name=True):
    namespace: str
    # As the fragment has them.
    subject: str = ""
    predicate: str = ""
    object: str = ""
    raw_expression: str
    # The keys of the names that the subject and the object are.
    subject_name: str | None = None
    object_name: str | None = None
    # Set when it states one of the ontology's relations. The next eight fields serve all other claims.
    relation: str | None = None
    # Empty where it is `raw_expression`.
    sentence: str = ""
    references: tuple[Reference, ...] = ()
    involved: tuple[str, ...] = ()
    # Its normal form, in which `@` and a name's key stand for an entity. For an attribute, that of the value.
    terms: tuple[str, ...] = ()
    # What its sentence says beyond the triple, in the same form.
    further: tuple[str, ...] = ()
    # The normal form of a subject that is no entity, such as "Ines's sister".
    subject_terms: tuple[str, ...] = ()
    # The key of the name that the object contains without being it, as in "the Orbel choir".
    object_mention: str | None = None
    attribute: str | None = None
    modality: Modality = "asserted"
    # A role that is not trusted said it about a person.
    unconfirmed: bool = False
    properties: dict[str, JsonValue] | None = None
    observation: Observation = Field(alias="mark")
    provenance: ProvenanceEntry
    placed: Placement | None = None

    @property
    def text(self) -> str:
        return self.sentence or self.raw_expression

    @property
    def scope(self) -> str:
        """Statements merge with, end and supersede only those of their own scope."""
        limits = [] if self.modality in ("asserted", "planned") else [self.modality + "?" * self.unconfirmed]
        if (block := self.provenance.document) and not block.properties.keys().isdisjoint(_LIMITING):
            limits.append(digest([block.properties.get(name) for name in _LIMITING]))
        # No namespace has an empty level, so none is taken for one of these.
        return "//".join([self.namespace, *limits])


# fragment/digest of what it says.
CONTRIBUTIONS = CompactTable("contribution", Contribution)
