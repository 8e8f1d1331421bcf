"""Converts a group's state from versions 1 and 2, whose rules ended claims by their words, to rulings.

Every claim keeps its id, its statements and its status. Vectors are made again when a search first needs them.
"""

from dataclasses import dataclass
from functools import cache
from itertools import islice

from msgspec.structs import replace
from pydantic import BaseModel, JsonValue

from factmill.agents.claims.books.contributions import CONTRIBUTIONS, Contribution, Thread
from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.timelines.claim_state import CLAIM_STATES, OBSERVATIONS, ClaimState, standing_of
from factmill.agents.claims.timelines.keeper import Timelines
from factmill.agents.claims.timelines.placing import Placing
from factmill.agents.claims.timelines.rulings import Rulings
from factmill.agents.core.state import State, Table
from factmill.schemas import Ontology

_PAGE = 20
_VERSION = Table("version", int)
_STAGES = ["ending", "mark", "claim", "curated", "leftovers"]
_LEFTOVERS = ("wording", "saying", "pool", "member", "embedding", "pair", "worded", "ending", "topic")
# Of the work queue.
_RETIRED_PHASES = ("4/", "9/", "10/")


class _Position(BaseModel):
    topic: str = ""
    details: tuple[str, ...] = ()


class _Observation(BaseModel):
    stance: _Position
    rank: str
    claim: str | None = None


class _Ending(BaseModel):
    observation: _Observation
    disposes: bool = False


# topic/contribution, topic/timeline and timeline/contribution.
_ENDINGS, _TOPICS, _MARKS = Table("ending", _Ending), Table("topic", list), Table("mark", _Observation)


@cache
def _table(name: str) -> Table[JsonValue]:
    return Table(name, JsonValue)  # type: ignore[arg-type]


def is_current(state: State) -> bool:
    return _VERSION.has(state, "") or next(CONTRIBUTIONS.scan(state), None) is None


def begin(state: State, queue: WorkQueue) -> None:
    """Call it before anything is written."""
    if not _VERSION.has(state, ""):
        if not is_current(state) or next(_table("curated").scan(state), None):
            queue.add(Phase.UPGRADE, _STAGES[0])
        _VERSION.put(state, "", 3)


@dataclass(frozen=True, slots=True)
class Upgrade:
    state: State
    queue: WorkQueue
    ontology: Ontology
    placing: Placing
    rulings: Rulings
    timelines: Timelines

    def advance(self, stage: str, cursor: str) -> None:
        """Does a page of a stage, and queues what comes next."""
        if stage == "leftovers":
            self._delete_leftovers()
            return
        page = [key for key, _ in islice(_table(stage).scan(self.state, after=cursor or None), _PAGE)]
        convert = {"ending": self._ending, "mark": self._statement, "claim": self._claim, "curated": self._rejection}
        for key in page:
            convert[stage](key)
        if len(page) == _PAGE:
            self.queue.add(Phase.UPGRADE, stage, page[-1])
        else:
            self.queue.add(Phase.UPGRADE, _STAGES[_STAGES.index(stage) + 1])

    def _ending(self, entry: str) -> None:
        topic, _, source = entry.partition("/")
        if (ending := _ENDINGS.get(self.state, entry)) is None:
            return
        wanted = set(ending.observation.stance.details)
        for listed, _ in _TOPICS.scan(self.state, f"{topic}/"):
            for key, one in _MARKS.scan(self.state, f"{listed.partition('/')[2]}/"):
                is_meant = one.stance.topic == topic and (ending.disposes or wanted.issubset(one.stance.details))
                claim = CLAIM_STATES.get(self.state, one.claim) if is_meant and one.claim else None
                if claim and claim.course.ended and one.rank < ending.observation.rank:
                    self.rulings.add(source, "ends", key.partition("/")[2])

    def _statement(self, entry: str) -> None:
        """It stays where it is, though its words would now put it elsewhere."""
        key = entry.partition("/")[2]
        one, standing = CONTRIBUTIONS.get(self.state, key), standing_of(self.state, key)
        if one is None or standing is None:
            return
        is_triple = bool(one.relation or one.attribute)
        one.observation.position = replace(one.observation.position, is_triple=is_triple)
        if kind := self.ontology.relations.get(one.relation or ""):
            one.sentence = kind.sentence(one.subject, one.object)
        elif not one.relation and (leader := self._leader(standing.claim)):
            one.joined = self._thread_of(leader[1]) or standing.thread
            if (one.terms, one.relation) != (leader[1].terms, leader[1].relation) and leader[0] != key:
                self.rulings.add(key, "same", leader[0])
        CONTRIBUTIONS.put(self.state, key, one)
        self.queue.add(Phase.PLACE, key.partition("/")[0])

    def _leader(self, claim: ClaimState | None) -> tuple[str, Contribution] | None:
        keys = [claim.course.voice, *(key for _, key in claim.latest)] if claim else []
        found = [(key, one) for key in keys if (one := CONTRIBUTIONS.get(self.state, key))]
        return min(found, key=lambda entry: not entry[1].relation, default=None)

    def _thread_of(self, leader: Contribution) -> Thread | None:
        """Values go where the next value of their attribute will."""
        return self.placing.locate(replace(leader, joined=None))[1] if leader.attribute else None

    def _claim(self, claim_id: str) -> None:
        if (claim := CLAIM_STATES.get(self.state, claim_id)) is None:
            return
        course, (rank, last) = claim.course, claim.latest[-1]
        for other_id in filter(None, (course.superseded_by, *course.contradicts)):
            other = CLAIM_STATES.get(self.state, other_id)
            if other is None or self._needs_no_ruling(claim, other):
                continue
            if other_id == course.superseded_by:
                self.rulings.add(other.course.voice, "replaces", last)
            elif other.latest[-1][0] > rank:
                self.rulings.add(other.latest[-1][1], "contradicts", last)
        self.timelines.outdate(claim.timeline)
        self.timelines.touch(claim_id)

    def _needs_no_ruling(self, claim: ClaimState, other: ClaimState) -> bool:
        """Whether their timeline will still set the two against each other."""
        voices = [CONTRIBUTIONS.get(self.state, one.course.voice) for one in (claim, other)]
        if not (voices[0] and voices[1] and OBSERVATIONS.has(self.state, f"{other.timeline}/{other.course.voice}")):
            return True
        ours, theirs = self.placing.locate(voices[0])[1], self.placing.locate(voices[1])[1]
        return ours.id == theirs.id or (ours.exclusive and ours.timeline == theirs.timeline)

    def _rejection(self, key: str) -> None:
        self.queue.add(Phase.REJECTION, key.partition("/")[0])

    def _delete_leftovers(self) -> None:
        for name, prefix in (*((name, "") for name in _LEFTOVERS), *(("agenda", one) for one in _RETIRED_PHASES)):
            if page := list(islice(_table(name).scan(self.state, prefix), 10 * _PAGE)):
                for key, _ in page:
                    _table(name).delete(self.state, key)
                self.queue.add(Phase.UPGRADE, "leftovers")
                return
