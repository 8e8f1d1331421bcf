"""Puts contributions on timelines, and moves them when a name comes to mean someone else or a judge has ruled."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from factmill.agents.claims.books.contributions import CONTRIBUTIONS, Contribution, Placement, Thread
from factmill.agents.claims.books.words import words
from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.timelines.claim_state import CLAIM_STATES, OBSERVATIONS, standing_of
from factmill.agents.claims.timelines.keeper import Timelines
from factmill.agents.claims.timelines.rulings import Ruling, Rulings
from factmill.agents.core.state import State
from factmill.schemas import Ontology, RelationType, digest
from factmill.schemas.claims import Verdict

# An entity's id and name.
Party = tuple[str, str]

_PAGE = 50
_NOBODY: Party = ("", "")


@dataclass(frozen=True, slots=True)
class Placing:
    state: State
    queue: WorkQueue
    # From a name's key and a rank to the entity that the name meant at that point.
    resolve: Callable[[str, str], Party]
    ontology: Ontology
    timelines: Timelines
    rulings: Rulings

    def place(self, fragment: str, cursor: str) -> None:
        """Does a page of the fragment's contributions. One that is where it belongs is left alone."""
        page = list(islice(CONTRIBUTIONS.scan(self.state, f"{fragment}/", after=f"{fragment}/{cursor}"), _PAGE))
        if len(page) == _PAGE:
            self.queue.add(Phase.PLACE, fragment, page[-1][0].partition("/")[2])
        for key, contribution in page:
            if not contribution.forgets:
                self._move(key, contribution, *self.locate(contribution))

    def drop(self, key: str) -> None:
        if (contribution := CONTRIBUTIONS.get(self.state, key)) is None:
            return
        self._outdate_tied(key)
        CONTRIBUTIONS.delete(self.state, key)
        if contribution.placed:
            self.timelines.remove(contribution.placed.timeline, key)
        for ruling in self.rulings.of(key):
            self.rulings.remove(key, ruling.other)

    def rule(self, source: str, verdict: Verdict, target: str) -> None:
        self.rulings.add(source, verdict, target)
        self._outdate_tied(source)
        self._outdate_tied(target)

    def overrule(self, source: str, ruling: Ruling) -> None:
        self._outdate_tied(source)
        self._outdate_tied(ruling.other)
        self.rulings.remove(source, ruling.other)
        if ruling.verdict == "same":
            self._follow(source, None)

    def join(self, follower: str, leader: str) -> None:
        """Puts a statement on another's thread. It goes where that one goes, and stays if that one is forgotten."""
        ours, theirs = (standing_of(self.state, key) for key in (follower, leader))
        # One that is there already has either the same words, or was there before it was judged anew.
        if ours and theirs and (ours.thread != theirs.thread or ours.observation.position.follows):
            self.rulings.add(follower, "same", leader)
            self._follow(follower, theirs.thread)

    def _follow(self, key: str, thread: Thread | None) -> None:
        if (contribution := CONTRIBUTIONS.get(self.state, key)) and contribution.joined != thread:
            contribution.joined = thread
            CONTRIBUTIONS.put(self.state, key, contribution)
            self.queue.add(Phase.PLACE, key.partition("/")[0])

    def _outdate_tied(self, key: str) -> None:
        for timeline in self.rulings.tied_timelines(key):
            self.timelines.outdate(timeline)

    def locate(self, contribution: Contribution) -> tuple[Placement, Thread]:
        """Where it belongs, given what its names mean now."""

        def party(name: str | None) -> Party:
            return self.resolve(name, contribution.observation.rank) if name else _NOBODY

        def resolved(terms: tuple[str, ...]) -> list[str]:
            return [party(term[1:])[0] if term[:1] == "@" else term for term in terms]

        scope, occasion = contribution.scope, contribution.observation.position.occasion
        if contribution.relation:
            kind = self.ontology.relations.get(contribution.relation) or RelationType(name=contribution.relation)
            return _relate(scope, kind, party(contribution.subject_name), party(contribution.object_name))
        parties = {name: party(name) for name in contribution.involved}
        if contribution.joined:
            thread = contribution.joined
        elif contribution.attribute:
            # All values of one subject's attribute share a timeline, like the objects of an exclusive relation.
            subject = resolved(contribution.subject_terms or (f"@{contribution.subject_name}",))
            timeline = digest("attribute", scope, subject, words(contribution.attribute))
            thread = Thread(timeline, digest(timeline, "".join(words(contribution.object))), True, False)
        else:
            terms = resolved(contribution.terms)
            if not any(term[:1] == "@" for term in contribution.terms):
                # "She keeps bees" is about whoever the model says it is.
                terms += [identifier for identifier, _ in parties.values()]
            own = digest("wording", scope, terms)
            thread = Thread(own, own, False, occasion)
        return _in_own_words(contribution, thread.timeline, parties), thread

    def _move(self, key: str, contribution: Contribution, placement: Placement, thread: Thread) -> None:
        old, given = contribution.placed, contribution.observation
        stored = OBSERVATIONS.get(self.state, f"{old.timeline}/{key}") if old else None
        claim = stored.claim if stored else None
        position = replace(
            given.position,
            thread=thread.id,
            exclusive=thread.exclusive,
            occasion=thread.occasion,
            follows=contribution.joined is not None,
        )
        observation = replace(given, position=position, claim=claim)
        if claim:
            # Its words or names may have changed.
            self.timelines.touch(claim)
        if old is None or (old.timeline, stored) != (placement.timeline, observation):
            if old:
                self.timelines.remove(old.timeline, key)
                self._pass_on(key, thread)
            if claim and not ((state := CLAIM_STATES.get(self.state, claim)) and state.published):
                # No reader has seen that id, so it must not compete with one that readers know.
                observation.claim = None
            self.timelines.add(placement.timeline, key, observation)
            if old and self.rulings.of(key):
                self.timelines.outdate(placement.timeline)
        for part in ("subject", "predicate", "object"):
            if getattr(placement, part) == getattr(contribution, part):
                setattr(placement, part, None)
        if old != placement:
            contribution.placed = placement
            CONTRIBUTIONS.put(self.state, key, contribution)

    def _pass_on(self, key: str, thread: Thread) -> None:
        self._outdate_tied(key)
        for ruling in self.rulings.of(key):
            if ruling.verdict == "same" and not ruling.is_active:
                self._follow(ruling.other, thread)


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


def _relate(scope: str, kind: RelationType, subject: Party, target: Party) -> tuple[Placement, Thread]:
    """All objects of an exclusive relation share the subject's timeline."""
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
    return placement, Thread(placement.timeline, thread, kind.exclusive, kind.occasion)
