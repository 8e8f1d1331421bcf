"""What one fragment says of one claim. Everything else about claims is derived from these."""

from pydantic import BaseModel, JsonValue

from factmill.agents.core.state import Table
from factmill.schemas import Precision, ProvenanceEntry, Tier


class Position(BaseModel, frozen=True):
    """All that a timeline needs to know of a statement, but for when it was said. Times are Unix seconds."""

    # Statements of one thread say the same thing, or deny it.
    thread: str = ""
    negated: bool = False
    hedged: bool = False
    start: int | None = None
    end: int | None = None
    precision: Precision = "unknown"
    ended: bool = False
    # Something that happens, and may again, rather than a state that lasts.
    occasion: bool = False
    # A new object ends the one before.
    exclusive: bool = False
    # It withdraws the dates that were given before it.
    corrects: bool = False
    # The sides that a judge found it to contradict.
    opposes: tuple[str, ...] = ()
    reliability: str = "F"
    tier: Tier = "persistent"

    @property
    def side(self) -> str:
        return side_of(self.thread, self.negated)


def side_of(thread: str, negated: bool) -> str:
    return thread + ("-" if negated else "+")


class Observation(BaseModel):
    """A contribution as its timeline holds it, with no text."""

    stance: Position
    # Sorts by when it was said, then by origin.
    rank: str
    said: int
    source: str
    # In thousandths, so that sums come out the same in any order.
    confidence: int
    claim: str | None = None


class Reference(BaseModel):
    """Where a sentence names an entity."""

    start: int
    end: int
    name: str


class Placement(BaseModel):
    """Where a contribution stands, given what its names mean now."""

    timeline: str
    subject: str
    predicate: str
    object: str
    subject_id: str | None = None
    object_id: str | None = None
    # The ids of the entities that it involves besides those two.
    other_ids: tuple[str, ...] = ()
    # For a relation, what it is listed under in its pair of entities; else its wording.
    pair: str | None = None
    link: str | None = None
    wording: str | None = None


class Contribution(BaseModel):
    namespace: str
    # As the fragment has them.
    subject: str = ""
    predicate: str = ""
    object: str = ""
    raw_expression: str
    # The keys of the names that the subject and the object are.
    subject_name: str | None = None
    object_name: str | None = None
    # Set when it states one of the ontology's relations. The next four fields serve all other claims.
    relation: str | None = None
    sentence: str = ""
    references: list[Reference] = []
    involved: list[str] = []
    # Its normal form, in which `@` and a name's key stand for an entity.
    terms: list[str] = []
    properties: dict[str, JsonValue] | None = None
    mark: Observation
    provenance: ProvenanceEntry
    placed: Placement | None = None


# fragment/digest of what it says.
CONTRIBUTIONS = Table("contribution", Contribution)
