"""Keeps each timeline's claims in step with its statements. A timeline holds all that can end or supersede another."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import field

from factmill.agents.claims.books.contributions import Effect, Observation
from factmill.agents.claims.books.tables import CompactTable, Stored
from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.timelines import confidence
from factmill.agents.claims.timelines.claim_state import (
    CLAIM_STATES,
    MOST_SHOWN,
    OBSERVATIONS,
    ClaimState,
    Course,
    Status,
    claim_of,
    standing_of,
)
from factmill.agents.claims.timelines.intervals import Interval
from factmill.agents.claims.timelines.pins import enforce_pins
from factmill.agents.claims.timelines.rulings import Rulings
from factmill.agents.claims.timelines.shortcuts import Run, Tail, find_runs, find_tail
from factmill.agents.claims.timelines.sweep import derive
from factmill.agents.core.contract import Step
from factmill.schemas import digest
from factmill.schemas.claims import Closing


class Supporter(Stored, kw_only=True):
    """One source's statements of a claim that has a run. The earliest sets its confidence, so no repeat raises it."""

    statements: int = field(default=1, name="marks")
    first: str
    confidence: int


_RUNS = CompactTable("runs", list[Run])
_TAILS = CompactTable("tail", Tail)
# claim/source.
_SOURCES = CompactTable("source", Supporter)


class Timelines:
    def __init__(self, step: Step, queue: WorkQueue, rulings: Rulings) -> None:
        self._step = step
        self._state = step.state
        self._queue = queue
        self._rulings = rulings

    def add(self, timeline: str, key: str, observation: Observation) -> None:
        """`observation.claim` is the claim that it had before, whose id its new one inherits if that is free."""
        if observation.claim or not (self._join_tail(timeline, key) or self._join_run(timeline, key, observation)):
            self.outdate(timeline)
        OBSERVATIONS.put(self._state, f"{timeline}/{key}", observation)

    def remove(self, timeline: str, key: str) -> None:
        if (observation := OBSERVATIONS.get(self._state, f"{timeline}/{key}")) is None:
            return
        OBSERVATIONS.delete(self._state, f"{timeline}/{key}")
        if self._rulings.of(key) or not self._leave_run(timeline, key, observation):
            self.outdate(timeline)
            if observation.claim:
                _SOURCES.delete(self._state, f"{observation.claim}/{observation.source}")
        if observation.claim:
            self.touch(observation.claim)

    def touch(self, claim: str) -> None:
        """Has a claim filed and published again, if it has changed."""
        self._queue.add(Phase.FILE, claim)
        self._queue.add(Phase.CLAIM, claim)

    def outdate(self, timeline: str) -> None:
        """Has the whole timeline derived again."""
        _RUNS.delete(self._state, timeline)
        _TAILS.delete(self._state, timeline)
        self._queue.add(Phase.TIMELINE, timeline)

    def _join_tail(self, timeline: str, key: str) -> bool:
        if (tail := _TAILS.get(self._state, timeline)) is None:
            return False
        tail.added.append(key)
        _TAILS.put(self._state, timeline, tail)
        self._queue.add(Phase.TIMELINE, timeline)
        return True

    def _join_run(self, timeline: str, key: str, observation: Observation) -> bool:
        runs, rank = _RUNS.get(self._state, timeline) or [], observation.rank
        fitting = (run for run in runs if run.first < rank and (run.is_open or rank < run.last))
        run = next((run for run in fitting if run.position == observation.position), None)
        if run is None or (stored := CLAIM_STATES.get(self._state, run.claim)) is None:
            return False
        if (source := _SOURCES.get(self._state, source_key := f"{run.claim}/{observation.source}")) is None:
            source = Supporter(statements=0, first=rank, confidence=observation.confidence)
            stored.sources[source.confidence] = stored.sources.get(source.confidence, 0) + 1
        elif rank <= source.first:
            return False
        source.statements += 1
        observation.claim, run.last = run.claim, max(run.last, rank)
        stored.latest = sorted([*stored.latest, (rank, key)])[-MOST_SHOWN:]
        _SOURCES.put(self._state, source_key, source)
        _RUNS.put(self._state, timeline, runs)
        CLAIM_STATES.put(self._state, run.claim, stored)
        self._queue.add(Phase.CLAIM, run.claim)
        return True

    def _leave_run(self, timeline: str, key: str, observation: Observation) -> bool:
        claim, rank = observation.claim, observation.rank
        runs = (run for run in _RUNS.get(self._state, timeline) or [] if run.position == observation.position)
        if not (claim and any(run.claim == claim and run.first < rank < run.last for run in runs)):
            return False
        stored = CLAIM_STATES.get(self._state, claim)
        source = _SOURCES.get(self._state, source_key := f"{claim}/{observation.source}")
        if stored is None or source is None or (rank, key) in stored.latest:
            return False
        if source.statements == 1:
            stored.sources = dict(Counter(stored.sources) - Counter([source.confidence]))
            CLAIM_STATES.put(self._state, claim, stored)
            _SOURCES.delete(self._state, source_key)
        elif rank == source.first:
            return False
        else:
            source.statements -= 1
            _SOURCES.put(self._state, source_key, source)
        return True

    def rebuild(self, timeline: str) -> None:
        """If the step fills up first, this is queued again and finds less to do."""
        tail, observations = self._read(timeline)
        effects = self._rulings.effects(observations)
        ids = self._identify(timeline, enforce_pins(derive(observations, effects)))
        if not (self._assign(timeline, ids) and self._store_shortcuts(timeline, ids, effects, tail)):
            self._queue.add(Phase.TIMELINE, timeline)

    def _read(self, timeline: str) -> tuple[Tail | None, dict[str, Observation]]:
        """The timeline's tail and its statements, if those are enough; else no tail and all statements."""
        if tail := _TAILS.get(self._state, timeline):
            kept, added = self._observations(timeline, tail.keys), self._observations(timeline, tail.added)
            if tail.admits(added.values(), kept.values()):
                return tail, kept | added
            _TAILS.delete(self._state, timeline)
        return None, {key[len(timeline) + 1 :]: one for key, one in OBSERVATIONS.scan(self._state, f"{timeline}/")}

    def _observations(self, timeline: str, keys: Iterable[str]) -> dict[str, Observation]:
        return {key: one for key in keys if (one := OBSERVATIONS.get(self._state, f"{timeline}/{key}"))}

    def _assign(self, timeline: str, ids: Mapping[Interval, str]) -> bool:
        """Stores each claim, and notes it on its statements. False if the step filled up first."""
        for interval, claim in ids.items():
            self._store(timeline, interval, ids)
            for key, observation in interval.observations.items():
                if observation.claim == claim:
                    continue
                if observation.claim:
                    self.touch(observation.claim)
                    _SOURCES.delete(self._state, f"{observation.claim}/{observation.source}")
                    for tied in set(self._rulings.tied_timelines(key)) - {timeline}:
                        self.outdate(tied)
                observation.claim = claim
                OBSERVATIONS.put(self._state, f"{timeline}/{key}", observation)
                if self._queue.is_full:
                    return False
        return True

    def _store_shortcuts(
        self, timeline: str, ids: Mapping[Interval, str], effects: Sequence[Effect], old_tail: Tail | None
    ) -> bool:
        """A timeline has a tail or runs, never both. False if the step filled up first."""
        is_plain = all(effect.verdict != "narrows" for effect in effects)
        if is_plain and (tail := find_tail(list(ids), old_tail)) and _stands_alone(tail, ids):
            _TAILS.put(self._state, timeline, tail)
        elif old_tail:
            _TAILS.delete(self._state, timeline)
        elif runs := find_runs(ids, effects):
            claims = {run.claim for run in runs}
            if not all(self._list_sources(claim, interval) for interval, claim in ids.items() if claim in claims):
                return False
            _RUNS.put(self._state, timeline, runs)
        return True

    def _identify(self, timeline: str, intervals: Sequence[Interval]) -> dict[Interval, str]:
        """Each interval keeps the id that most of its statements had."""
        bids: list[tuple[int, int, int, str]] = []
        for index, interval in enumerate(intervals):
            votes = Counter(one.claim for one in interval.observations.values() if one.claim)
            bids += ((-count, index, order, claim) for order, (claim, count) in enumerate(votes.items()))
        ids: dict[Interval, str] = {}
        taken: set[str] = set()
        for _, index, _, claim in sorted(bids):
            if intervals[index] not in ids and claim not in taken and self._is_free(claim, timeline):
                ids[intervals[index]] = claim
                taken.add(claim)
        for interval in intervals:
            if interval not in ids:
                claim = digest("claim", self._step.delivery.group_id, next(iter(interval.observations)))
                claim = self._step.state.keyed(claim)
                while claim in taken or CLAIM_STATES.get(self._state, claim):
                    claim = digest(claim)
                ids[interval] = claim
        return {interval: ids[interval] for interval in intervals}

    def _is_free(self, claim: str, timeline: str) -> bool:
        """Whether no other timeline is using the id."""
        stored = CLAIM_STATES.get(self._state, claim)
        if stored is None or stored.timeline == timeline:
            return True
        return all(one.claim != claim for _, one in OBSERVATIONS.scan(self._state, f"{stored.timeline}/"))

    def _store(self, timeline: str, interval: Interval, ids: Mapping[Interval, str]) -> None:
        old = CLAIM_STATES.get(self._state, ids[interval])
        stored = ClaimState(
            timeline=timeline,
            course=self._with_other_claims(_course(interval, ids), interval, ids),
            sources=dict(Counter(source.confidence for source in _sources(interval).values())),
            latest=sorted((one.rank, key) for key, one in interval.observations.items())[-MOST_SHOWN:],
            founder=old.founder if old else _founder(interval),
            published=old.published if old else None,
            filed=old.filed if old else None,
        )
        if old and (before := old.published_status or old.course.status) != stored.course.status:
            stored.published_status = before
        if stored != old:
            CLAIM_STATES.put(self._state, ids[interval], stored)
            self.touch(ids[interval])

    def _with_other_claims(self, course: Course, interval: Interval, ids: Mapping[Interval, str]) -> Course:
        """Adds the ids of the claims that closed or contest it by a ruling, or that are planned to replace it."""

        def claim_with(key: str) -> str | None:
            own = next((claim for one, claim in ids.items() if key in one.observations), None)
            return own or claim_of(self._state, key)

        if source := course.ruled_by or (interval.expected[1] if interval.expected and course.is_open else None):
            course.superseded_by = claim_with(source)
        if course.status == "contested" and interval.opposed_by:
            others = filter(None, map(claim_with, interval.opposed_by))
            course.contradicts = tuple(dict.fromkeys([*course.contradicts, *others]))[-MOST_SHOWN:]
            standings = filter(None, (standing_of(self._state, key) for key in interval.opposed_by))
            letters = [one.observation.position.reliability for one in standings]
            course.contradicted_by = min([*letters, course.contradicted_by or "F"])
        return course

    def _list_sources(self, claim: str, interval: Interval) -> bool:
        for name, source in _sources(interval).items():
            if _SOURCES.get(self._state, f"{claim}/{name}") != source:
                _SOURCES.put(self._state, f"{claim}/{name}", source)
                if self._queue.is_full:
                    return False
        return True


def _stands_alone(tail: Tail, ids: Mapping[Interval, str]) -> bool:
    """Whether the tail's statements give the same claims without the rest of the timeline."""
    keys = set(tail.keys)
    live = {frozenset(one.observations): one for one in ids if not keys.isdisjoint(one.observations)}
    alone = derive({key: observation for one in live.values() for key, observation in one.observations.items()})
    if {frozenset(one.observations) for one in alone} != live.keys():
        return False
    twins = {one: live[frozenset(one.observations)] for one in alone}
    alone_ids = {one: ids[twin] for one, twin in twins.items()}
    return all(
        _course(one, alone_ids) == _course(twin, ids) and one.supporters == twin.supporters
        for one, twin in twins.items()
    )


def _founder(interval: Interval) -> str:
    """The fragment that is new to the timeline, if one is."""
    new = (key for key, observation in interval.observations.items() if observation.claim is None)
    return next(new, next(iter(interval.observations))).partition("/")[0]


def _sources(interval: Interval) -> dict[str, Supporter]:
    sources: dict[str, Supporter] = {}
    for observation in sorted(interval.observations.values(), key=lambda one: (one.rank, -one.confidence)):
        if observation.source in sources:
            sources[observation.source].statements += 1
        else:
            sources[observation.source] = Supporter(first=observation.rank, confidence=observation.confidence)
    return sources


def _course(interval: Interval, ids: Mapping[Interval, str]) -> Course:
    def preference(key: str) -> tuple[bool, bool, bool, bool, str, str]:
        """The claim shows the first statement that plainly affirms it."""
        position = (observation := interval.observations[key]).position
        is_bare_ending = position.ended and position.start is None
        is_second_hand = position.follows and not position.is_triple
        return position.hedged, is_bare_ending, position.planned, is_second_hand, observation.rank, key

    start, end = interval.start, interval.last_date
    verdict = _verdict(interval)
    ended = interval.has_ended or verdict is not None
    if interval.expected and not ended:
        end = interval.expected[0]
    dated = start or end
    rivals = sorted(interval.rivals, key=lambda rival: (rival.begins, ids[rival]))
    is_contested = rivals or (interval.opposed_by and not ended)
    over: Status = "superseded" if verdict not in (None, "ends") else "ended"
    return Course(
        voice=min(interval.observations, key=preference),
        status="contested" if is_contested else over if ended else "active",
        negated=interval.position.negated,
        hedged=interval.hedged or (interval.position.is_plan and interval.position.is_triple),
        planned=interval.position.is_plan,
        start=start.at if start else None,
        # "Joined in June 2019" and "left in 2019" must not end before it began.
        end=max(end.at, start.at if start else end.at) if end else None,
        precision=dated.precision if dated else "unknown",
        ended=ended,
        ended_by=int(interval.finishes) if ended and end is None else None,
        superseded_by=ids[interval.successor] if interval.successor else None,
        verdict=verdict,
        ruled_by=interval.ruled.source if interval.ruled else None,
        contradicts=tuple(ids[rival] for rival in rivals[-MOST_SHOWN:]),
        reliability=_best_reliability(interval),
        contradicted_by=min(map(_best_reliability, rivals), default=None),
        requested_tier=confidence.highest(one.position.tier for one in interval.observations.values()),
        pinned=any(one.position.pinned for one in interval.observations.values()),
    )


def _verdict(interval: Interval) -> Closing | None:
    """What another claim has done to it."""
    if ruled := interval.ruled:
        given = ruled.verdict
        return given if given in ("replaces", "ends", "fulfils", "cancels") else "contradicts"
    if interval.successor:
        return "contradicts" if interval.successor.position.thread == interval.position.thread else "replaces"
    return None


def _best_reliability(interval: Interval) -> str:
    return min(one.position.reliability for one in interval.observations.values())
