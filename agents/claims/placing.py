"""Puts contributions on timelines, and moves them when a name comes to mean someone else."""

from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel

from factmill.agents.claims import names, phrasing
from factmill.agents.claims.claim_state import OBSERVATIONS
from factmill.agents.claims.contributions import CONTRIBUTIONS, Contribution, Placement, side_of
from factmill.agents.claims.entities import Entities
from factmill.agents.claims.phrasing import Phrasebook
from factmill.agents.claims.timelines import Timelines
from factmill.agents.claims.wordings import Query, Saying, Wording, Wordings
from factmill.agents.claims.work_queue import Phase, WorkQueue
from factmill.agents.core.state import State, Table
from factmill.schemas import Ontology, RelationType, digest

_PAGE = 50

# An entity's id and name.
Party = tuple[str, str]


class Pairing(BaseModel):
    """What is said of two entities together. It lets free words meet the relation that they state, in either order."""

    # How many contributions state each link: a relation's name after `>` or `<`, for its direction.
    links: dict[str, int] = {}
    worded: int = 0


_PAIRINGS = Table("pair", Pairing)
# pair/contribution, for those in free words.
_WORDED = Table("worded", bool)


@dataclass(frozen=True, slots=True)
class Placing:
    state: State
    queue: WorkQueue
    entities: Entities
    timelines: Timelines
    wordings: Wordings
    ontology: Ontology
    phrasebook: Phrasebook

    async def place(self, fragment: str, cursor: str) -> None:
        """Does a page of the fragment's contributions. One that is where it belongs is left alone."""
        page = list(islice(CONTRIBUTIONS.scan(self.state, f"{fragment}/", after=f"{fragment}/{cursor}"), _PAGE))
        if len(page) == _PAGE:
            self.queue.add(Phase.PLACE, fragment, page[-1][0].partition("/")[2])
        for key, contribution in page:
            if contribution.relation:
                self._place_relation(key, contribution, contribution.relation)
        worded = [(key, contribution) for key, contribution in page if not contribution.relation]
        queries = [self._query(key, contribution) for key, contribution in worded]
        settled = await self.wordings.settle(queries) if queries else []
        for (_, contribution), query, wording in zip(worded, queries, settled, strict=True):
            self._place_words(contribution, query, wording)

    def drop(self, key: str) -> None:
        if (contribution := CONTRIBUTIONS.get(self.state, key)) is None:
            return
        CONTRIBUTIONS.delete(self.state, key)
        if placed := contribution.placed:
            self.timelines.remove(placed.timeline, key)
            self._count(key, placed, -1)
            if placed.wording:
                self.wordings.leave(placed.wording, key)

    def _party(self, contribution: Contribution, name: str | None) -> Party:
        return self.entities.resolve(name, contribution.mark.rank) if name else ("", "")

    def _kind(self, relation: str) -> RelationType:
        return self.ontology.relations.get(relation) or RelationType(name=relation)

    def _place_relation(self, key: str, contribution: Contribution, relation: str) -> None:
        ends = [self._party(contribution, name) for name in (contribution.subject_name, contribution.object_name)]
        kind = self._kind(relation)
        placement, thread = _relate(contribution.namespace, kind, *ends)
        placement.pair = _pair(contribution.namespace, ends[0][0], ends[1][0])
        placement.link = (">" if kind.symmetric or ends[0] <= ends[1] else "<") + relation
        self._move(key, contribution, placement, thread=thread, exclusive=kind.exclusive)

    def _query(self, key: str, contribution: Contribution) -> Query:
        named = [reference.name for reference in contribution.references]
        named += [term[1:] for term in contribution.terms if term[:1] == "@"]
        parties = {name: self._party(contribution, name) for name in {*named, *contribution.involved}}
        sentence = contribution.sentence
        for reference in reversed(contribution.references):
            mine = "'s" if sentence[reference.start : reference.end].lower() == "my" else ""
            sentence = sentence[: reference.start] + parties[reference.name][1] + mine + sentence[reference.end :]
        involved = list(dict.fromkeys(parties[name] for name in contribution.involved))
        terms = [parties[term[1:]][0] if term[:1] == "@" else term for term in contribution.terms]
        if not any(term[:1] == "@" for term in contribution.terms):
            # "She keeps bees" is about whoever the model says it is.
            terms += [identifier for identifier, _ in involved]
        wording = digest("wording", contribution.namespace, terms)
        if contribution.placed and contribution.placed.wording not in (None, wording):
            self.wordings.leave(contribution.placed.wording or "", key)
        negated = contribution.mark.stance.negated
        entities = [identifier for identifier, _ in involved]
        saying = Saying(sentence=sentence, negated=negated, entities=entities, pools=_pools(contribution, involved))
        relations = {}
        if len(involved) == 2:
            pairing = _PAIRINGS.get(self.state, _pair(contribution.namespace, *saying.entities)) or Pairing()
            said = phrasing.terms(contribution.sentence, contribution.references)
            for link in sorted(link for link in pairing.links if not self.phrasebook.goes_beyond(said, link[1:])):
                subject, target = sorted(involved, reverse=link[0] == "<")
                relations[link] = self._kind(link[1:]).sentence(subject[1], target[1])
        return Query(key, wording, saying, relations)

    def _place_words(self, contribution: Contribution, query: Query, wording: Wording) -> None:
        if link := next((link for link, stated in wording.relations.items() if stated), None):
            kind = self._kind(link[1:])
            parties = {self._party(contribution, name) for name in contribution.involved}
            placement, thread = _relate(contribution.namespace, kind, *sorted(parties, reverse=link[0] == "<"))
            stance = {"thread": thread, "exclusive": kind.exclusive, "occasion": self.phrasebook.is_occasion(kind.name)}
        else:
            subject, target = (
                self._party(contribution, name) for name in (contribution.subject_name, contribution.object_name)
            )
            placement = Placement(
                timeline=wording.timeline,
                subject=subject[1] or contribution.subject,
                predicate=contribution.predicate,
                object=target[1] or contribution.object,
                subject_id=subject[0] or None,
                object_id=target[0] or None,
                other_ids=tuple(one for one in query.saying.entities if one not in (subject[0], target[0])),
            )
            stance = {"thread": wording.thread, "opposes": wording.opposes.get(side_of("", query.saying.negated), ())}
        placement.wording = query.key
        if len(query.saying.entities) == 2:
            placement.pair = _pair(contribution.namespace, *query.saying.entities)
        self._move(query.contribution, contribution, placement, **stance)

    def _move(self, key: str, contribution: Contribution, placement: Placement, **stance: object) -> None:
        old = contribution.placed
        stored = OBSERVATIONS.get(self.state, f"{old.timeline}/{key}") if old else None
        claim = stored.claim if stored else None
        changes = {"stance": contribution.mark.stance.model_copy(update=stance), "claim": claim}
        mark = contribution.mark.model_copy(update=changes)
        if old is None or (old.timeline, stored) != (placement.timeline, mark):
            if old:
                self.timelines.remove(old.timeline, key)
            self.timelines.add(placement.timeline, key, mark)
        if claim:
            # Its words or names may have changed.
            self.queue.add(Phase.CLAIM, claim)
        if old is None or (old.pair, old.link) != (placement.pair, placement.link):
            if old:
                self._count(key, old, -1)
            self._count(key, placement, 1)
        if old != placement:
            contribution.placed = placement
            CONTRIBUTIONS.put(self.state, key, contribution)

    def _count(self, key: str, placement: Placement, change: int) -> None:
        if (pair := placement.pair) is None:
            return
        pairing = _PAIRINGS.get(self.state, pair) or Pairing()
        if link := placement.link:
            before = pairing.links.pop(link, 0)
            if before + change:
                pairing.links[link] = before + change
            if pairing.worded and 0 in (before, before + change):
                self.queue.add(Phase.PAIR, pair)
        else:
            pairing.worded += change
            if change > 0:
                _WORDED.put(self.state, f"{pair}/{key}", True)
            else:
                _WORDED.delete(self.state, f"{pair}/{key}")
        if pairing.links or pairing.worded:
            _PAIRINGS.put(self.state, pair, pairing)
        else:
            _PAIRINGS.delete(self.state, pair)

    def requeue_worded(self, pair: str, cursor: str) -> None:
        """Has what is said of a pair in free words placed again, now that its relations have changed."""
        page = [key for key, _ in islice(_WORDED.scan(self.state, f"{pair}/", after=f"{pair}/{cursor}"), _PAGE)]
        for key in page:
            self.queue.add(Phase.PLACE, key.split("/")[1])
        if len(page) == _PAGE:
            self.queue.add(Phase.PAIR, pair, page[-1].partition("/")[2])


def _pools(contribution: Contribution, involved: list[Party]) -> list[str]:
    """One for each entity, and one for all claims that name none.

    They go by name, since a model may list a subject as an entity in one fragment and not in the next.
    """
    topics = [identifier if names.is_role(name) else names.normal(name) for identifier, name in involved] or [""]
    if contribution.subject and not contribution.subject_name:
        topics.append(names.normal(contribution.subject))
    return [digest("pool", contribution.namespace, topic) for topic in dict.fromkeys(topics)]


def _pair(namespace: str, *entities: str) -> str:
    return digest("pair", namespace, sorted(entities))


def _relate(namespace: str, kind: RelationType, subject: Party, target: Party) -> tuple[Placement, str]:
    """A relation's place and thread. All objects of an exclusive one share the subject's timeline."""
    ends = [subject[0], target[0]]
    # Exclusiveness is the subject's, so such a relation keeps its direction.
    thread = digest("relation", namespace, kind.name, sorted(ends) if kind.symmetric and not kind.exclusive else ends)
    placement = Placement(
        timeline=digest("exclusive", namespace, kind.name, subject[0]) if kind.exclusive else thread,
        subject=subject[1],
        predicate=kind.name,
        object=target[1],
        subject_id=subject[0],
        object_id=target[0],
    )
    return placement, thread
