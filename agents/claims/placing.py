"""Puts contributions on timelines, and moves them when a name comes to mean someone else."""

from dataclasses import dataclass
from itertools import islice

from factmill.agents.claims import attributes, topics
from factmill.agents.claims.claim_state import OBSERVATIONS
from factmill.agents.claims.contributions import CONTRIBUTIONS, Contribution, Placement, side_of
from factmill.agents.claims.endings import Endings
from factmill.agents.claims.queries import PAIRINGS, Pairing, Party, Queries, Query, pair_key, relation_type
from factmill.agents.claims.timelines import Timelines
from factmill.agents.claims.topics import Topics
from factmill.agents.claims.wordings import Wording, Wordings
from factmill.agents.claims.work_queue import Phase, WorkQueue
from factmill.agents.core.state import State, Table
from factmill.schemas import RelationType, digest

_PAGE = 50
_NOBODY: Party = ("", "")
# "Hates Bo" goes on the timeline of this relation, so that it meets its opposite.
_LIKES = RelationType(name="LIKES")

# pair/contribution, for those in free words.
_WORDED = Table("worded", bool)


@dataclass(frozen=True, slots=True)
class Placing:
    state: State
    queue: WorkQueue
    queries: Queries
    timelines: Timelines
    wordings: Wordings
    endings: Endings

    async def place(self, fragment: str, cursor: str) -> None:
        """Does a page of the fragment's contributions. One that is where it belongs is left alone."""
        page = list(islice(CONTRIBUTIONS.scan(self.state, f"{fragment}/", after=f"{fragment}/{cursor}"), _PAGE))
        if len(page) == _PAGE:
            self.queue.add(Phase.PLACE, fragment, page[-1][0].partition("/")[2])
        for key, contribution in page:
            if contribution.relation:
                self._place_relation(key, contribution, contribution.relation)
            elif contribution.attribute:
                self._place_attribute(key, contribution, contribution.attribute)
        worded = [(one, *self._describe(key, one)) for key, one in page if not (one.relation or one.attribute)]
        settled = await self.wordings.settle([query for _, query, _ in worded]) if worded else []
        for (contribution, query, about), wording in zip(worded, settled, strict=True):
            self._place_words(contribution, query, wording, about)

    def drop(self, key: str) -> None:
        if (contribution := CONTRIBUTIONS.get(self.state, key)) is None:
            return
        CONTRIBUTIONS.delete(self.state, key)
        if placed := contribution.placed:
            self.timelines.remove(placed.timeline, key)
            self._count(key, placed, -1)
            self._leave_wording(key, contribution, None)
            for topic in placed.ends:
                self.endings.delete(topic, key)

    def _party(self, contribution: Contribution, name: str | None) -> Party:
        return self.queries.resolve(name, contribution.observation.rank) if name else _NOBODY

    def _place_relation(self, key: str, contribution: Contribution, relation: str) -> None:
        ends = [self._party(contribution, name) for name in (contribution.subject_name, contribution.object_name)]
        kind = relation_type(self.queries.ontology, relation)
        placement, thread = _relate(contribution.scope, kind, *ends)
        placement.pair = pair_key(contribution.scope, ends[0][0], ends[1][0])
        placement.link = (">" if kind.symmetric or ends[0] <= ends[1] else "<") + relation
        about = topics.of_relation(contribution, kind, ends[0][0])
        self._move(key, contribution, placement, about, thread=thread, exclusive=kind.exclusive)

    def _place_attribute(self, key: str, contribution: Contribution, attribute: str) -> None:
        """All values of one subject's attribute share a timeline, like the objects of an exclusive relation."""
        parties = {name: self._party(contribution, name) for name in contribution.involved}

        def resolved(terms: tuple[str, ...]) -> list[str]:
            return [self._party(contribution, term[1:])[0] if term[:1] == "@" else term for term in terms]

        subject = resolved(contribution.subject_terms or (f"@{contribution.subject_name}",))
        timeline = digest("attribute", contribution.scope, subject, attributes.normal_name(attribute))
        thread, value = digest(timeline, contribution.terms), ""
        if contribution.further:
            thread, value = digest(thread, resolved(contribution.further)), thread
        self._leave_wording(key, contribution, None)
        placement, about = _in_own_words(contribution, timeline, parties), Topics()
        if attribute.startswith(attributes.COUNT):
            # "Has two cats" is also ended as any other having is.
            about = topics.of_words(contribution, lambda name: self._party(contribution, name)[0])
        self._move(key, contribution, placement, about, thread=thread, exclusive=True, value=value)

    def _describe(self, key: str, contribution: Contribution) -> tuple[Query, Topics]:
        query = self.queries.of(key, contribution)
        self._leave_wording(key, contribution, query.key)
        about = topics.of_words(contribution, lambda name: self._party(contribution, name)[0])
        if about.scale:
            query.timeline = digest("scale", contribution.scope, about.scale)
            if "like" in about.scale and contribution.subject_name and len(contribution.terms) == 3:
                subject, target = contribution.subject_name, contribution.terms[-1]
                if target[:1] == "@":
                    ends = query.parties[subject], query.parties[target[1:]]
                    query.timeline = _relate(contribution.scope, _LIKES, *ends)[0].timeline
        return query, about

    def _leave_wording(self, key: str, contribution: Contribution, new: str | None) -> None:
        if contribution.placed and (old := contribution.placed.wording) and old != new:
            self.wordings.leave(old, key)

    def _place_words(self, contribution: Contribution, query: Query, wording: Wording, about: Topics) -> None:
        position: dict[str, object]
        if link := next((link for link, stated in wording.relations.items() if stated), None):
            kind = relation_type(self.queries.ontology, link[1:])
            ends = sorted({query.parties[name] for name in contribution.involved}, reverse=link[0] == "<")
            placement, thread = _relate(contribution.scope, kind, *ends)
            occasion = self.queries.phrasebook.is_occasion(kind.name)
            position = {"thread": thread, "exclusive": kind.exclusive, "occasion": occasion}
            about.topic, about.details = "", ()
        else:
            placement = _in_own_words(contribution, wording.timeline, query.parties)
            opposes = wording.opposes.get(side_of("", query.saying.negated), ())
            position = {"thread": wording.thread, "opposes": opposes}
        placement.wording = query.key
        if len(query.saying.entities) == 2:
            placement.pair = pair_key(contribution.scope, *query.saying.entities)
        self._move(query.contribution, contribution, placement, about, **position)

    def _move(
        self, key: str, contribution: Contribution, placement: Placement, about: Topics, **fields: object
    ) -> None:
        old, given = contribution.placed, contribution.observation
        stored = OBSERVATIONS.get(self.state, f"{old.timeline}/{key}") if old else None
        claim = stored.claim if stored else None
        fields |= {"topic": about.topic, "details": about.details, "polarity": about.polarity}
        observation = given.model_copy(update={"position": given.position.model_copy(update=fields), "claim": claim})
        if old is None or (old.timeline, stored) != (placement.timeline, observation):
            if old:
                self.timelines.remove(old.timeline, key)
            self.timelines.add(placement.timeline, key, observation)
        if claim:
            # Its words or names may have changed.
            self.queue.add(Phase.CLAIM, claim)
        if old is None or (old.pair, old.link) != (placement.pair, placement.link):
            if old:
                self._count(key, old, -1)
            self._count(key, placement, 1)
        for topic in set(old.ends if old else ()).difference(about.endings):
            self.endings.delete(topic, key)
        for topic, ending in about.endings.items():
            self.endings.put(topic, key, ending)
        placement.ends = tuple(about.endings)
        for part in ("subject", "predicate", "object"):
            if getattr(placement, part) == getattr(contribution, part):
                setattr(placement, part, None)
        if old != placement:
            contribution.placed = placement
            CONTRIBUTIONS.put(self.state, key, contribution)

    def _count(self, key: str, placement: Placement, change: int) -> None:
        if (pair := placement.pair) is None:
            return
        pairing = PAIRINGS.get(self.state, pair) or Pairing()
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
            PAIRINGS.put(self.state, pair, pairing)
        else:
            PAIRINGS.delete(self.state, pair)

    def requeue_worded(self, pair: str, cursor: str) -> None:
        """Has what is said of a pair in free words placed again, now that its relations have changed."""
        page = [key for key, _ in islice(_WORDED.scan(self.state, f"{pair}/", after=f"{pair}/{cursor}"), _PAGE)]
        for key in page:
            self.queue.add(Phase.PLACE, key.split("/")[1])
        if len(page) == _PAGE:
            self.queue.add(Phase.PAIR, pair, page[-1].partition("/")[2])


def _in_own_words(contribution: Contribution, timeline: str, parties: dict[str, Party]) -> Placement:
    subject, target, mentioned = (
        parties.get(name or "", _NOBODY)
        for name in (contribution.subject_name, contribution.object_name, contribution.object_mention)
    )
    object_id = target[0] or (mentioned[0] if mentioned[0] != subject[0] else "")
    involved = dict.fromkeys(parties[name][0] for name in contribution.involved)
    # "Bob is Robert Hale" must not become "Robert Hale is Robert Hale".
    is_reflexive = subject[0] == target[0]
    return Placement(
        timeline=timeline,
        subject=None if is_reflexive else subject[1] or None,
        object=None if is_reflexive else target[1] or None,
        subject_id=subject[0] or None,
        object_id=object_id or None,
        other_ids=tuple(one for one in involved if one not in (subject[0], object_id)),
    )


def _relate(scope: str, kind: RelationType, subject: Party, target: Party) -> tuple[Placement, str]:
    """A relation's place and thread. All objects of an exclusive one share the subject's timeline."""
    ends = [subject[0], target[0]]
    # Exclusiveness is the subject's, so such a relation keeps its direction.
    thread = digest("relation", scope, kind.name, sorted(ends) if kind.symmetric and not kind.exclusive else ends)
    placement = Placement(
        timeline=digest("exclusive", scope, kind.name, subject[0]) if kind.exclusive else thread,
        subject=subject[1],
        predicate=kind.name,
        object=target[1],
        subject_id=subject[0],
        object_id=target[0],
    )
    return placement, thread
