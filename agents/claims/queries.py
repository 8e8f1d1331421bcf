"""Describes a claim in free words for the search and the judge, given what its names mean now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from factmill.agents.claims import names, phrasing
from factmill.agents.claims.contributions import Contribution
from factmill.agents.claims.phrasing import Phrasebook
from factmill.agents.claims.tables import CompactTable
from factmill.agents.core.state import State
from factmill.schemas import Ontology, RelationType, digest

# An entity's id and name.
Party = tuple[str, str]

_MOST_POOLS = 8


class Pairing(BaseModel):
    """What is said of two entities together. It lets free words meet the relation that they state, in either order."""

    # How many contributions state each link: a relation's name after `>` or `<`, for its direction.
    links: dict[str, int] = Field(default_factory=dict)
    worded: int = 0


PAIRINGS = CompactTable("pair", Pairing)


def pair_key(scope: str, *entities: str) -> str:
    return digest("pair", scope, sorted(entities))


def relation_type(ontology: Ontology, name: str) -> RelationType:
    return ontology.relations.get(name) or RelationType(name=name)


class Saying(BaseModel):
    """A contribution's sentence, with its entities under their current names."""

    sentence: str
    negated: bool = False
    entities: tuple[str, ...] = ()
    # The sets of claims among which it looks for near ones.
    pools: tuple[str, ...] = ()

    def is_comparable(self, other: "Saying") -> bool:
        """Two people's claims about one company are neither the same nor at odds, however alike they sound."""
        return self.shares_entities(other) or self.entities[0] == other.entities[0]

    def shares_entities(self, other: "Saying") -> bool:
        ours, theirs = set(self.entities), set(other.entities)
        return ours <= theirs or theirs <= ours


@dataclass(slots=True)
class Query:
    """A contribution in free words, on its way to a thread."""

    contribution: str
    # Of its wording.
    key: str
    saying: Saying
    parties: dict[str, Party]
    # The sentence of each relation that is known between its two entities, by link.
    relations: dict[str, str] = field(default_factory=dict)
    # The timeline that it shares with its opposite, if it has one.
    timeline: str | None = None


@dataclass(frozen=True, slots=True)
class Queries:
    state: State
    resolve: Callable[[str, str], Party]
    ontology: Ontology
    phrasebook: Phrasebook

    def of(self, key: str, contribution: Contribution) -> Query:
        named = [reference.name for reference in contribution.references]
        said = (*contribution.terms, *contribution.further)
        named += [term[1:] for term in said if term[:1] == "@"]
        rank, scope = contribution.observation.rank, contribution.scope
        parties = {name: self.resolve(name, rank) for name in {*named, *contribution.involved}}
        involved = list(dict.fromkeys(parties[name] for name in contribution.involved))
        entities = tuple(identifier for identifier, _ in involved)
        terms = [parties[term[1:]][0] if term[:1] == "@" else term for term in said]
        if not any(term[:1] == "@" for term in contribution.terms):
            # "She keeps bees" is about whoever the model says it is.
            terms += entities
        saying = Saying(
            sentence=_sentence(contribution, parties),
            negated=contribution.observation.position.negated,
            entities=entities,
            pools=_pools(contribution, involved),
        )
        query = Query(key, digest("wording", scope, terms), saying, parties)
        if len(involved) == 2 and (pairing := PAIRINGS.get(self.state, pair_key(scope, *entities))):
            spoken = phrasing.terms(contribution.text, contribution.references)
            for link in sorted(link for link in pairing.links if not self.phrasebook.goes_beyond(spoken, link[1:])):
                subject, target = sorted(involved, reverse=link[0] == "<")
                query.relations[link] = relation_type(self.ontology, link[1:]).sentence(subject[1], target[1])
        return query


def _sentence(contribution: Contribution, parties: dict[str, Party]) -> str:
    sentence = contribution.text
    for reference in reversed(contribution.references):
        mine = "'s" if sentence[reference.start : reference.end].lower() == "my" else ""
        sentence = sentence[: reference.start] + parties[reference.name][1] + mine + sentence[reference.end :]
    return sentence


def _pools(contribution: Contribution, involved: Sequence[Party]) -> tuple[str, ...]:
    """One for each entity, and one for all claims that name none.

    They go by name, since a model may list a subject as an entity in one fragment and not in the next.
    """
    about = [identifier if names.is_role(name) else names.normal(name) for identifier, name in involved[:_MOST_POOLS]]
    about = about or [""]
    if contribution.subject and not contribution.subject_name:
        about.append(names.normal(contribution.subject))
    return tuple(digest("pool", contribution.scope, one) for one in dict.fromkeys(about))
