"""Keeps each timeline's claims in step with its marks.

A timeline is derived afresh when it changes. A long one also keeps its runs, so that one more repeat of a much
repeated statement costs no more than the first.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from pydantic import BaseModel

from factmill.agents.claims import confidence
from factmill.agents.claims.claim_state import CLAIM_STATES, MOST_SHOWN, OBSERVATIONS, ClaimState, Course
from factmill.agents.claims.contributions import Observation, Position
from factmill.agents.claims.intervals import Date, Interval, best_reliability, derive
from factmill.agents.claims.work_queue import Phase, WorkQueue
from factmill.agents.core.contract import Step
from factmill.agents.core.state import Table
from factmill.schemas import digest

_SHORTEST_RUN = 8
_MOST_RUNS = 8


class Run(BaseModel):
    """Marks that were said one after another and say the same. Those between its ends decide nothing."""

    stance: Position
    claim: str
    first: str
    last: str
    # Nothing on the timeline lies after it, so a later repeat belongs to it too.
    is_open: bool = False


class Supporter(BaseModel):
    """One source's marks on a claim that has a run. Its earliest sets its confidence, so no repeat raises that."""

    marks: int = 1
    first: str
    confidence: int


_RUNS = Table("runs", list[Run])
# claim/source.
_SOURCES = Table("source", Supporter)


class Timelines:
    def __init__(self, step: Step, queue: WorkQueue) -> None:
        self._step = step
        self._state = step.state
        self._queue = queue

    def add(self, timeline: str, key: str, mark: Observation) -> None:
        """`mark.claim` is the claim that it had before, whose id its new one inherits if that is free."""
        if mark.claim or not self._join_run(timeline, key, mark):
            self._outdate(timeline)
        OBSERVATIONS.put(self._state, f"{timeline}/{key}", mark)

    def remove(self, timeline: str, key: str) -> None:
        if (mark := OBSERVATIONS.get(self._state, f"{timeline}/{key}")) is None:
            return
        OBSERVATIONS.delete(self._state, f"{timeline}/{key}")
        if not self._leave_run(timeline, key, mark):
            self._outdate(timeline)
            if mark.claim:
                _SOURCES.delete(self._state, f"{mark.claim}/{mark.source}")
        if mark.claim:
            self._queue.add(Phase.CLAIM, mark.claim)

    def _outdate(self, timeline: str) -> None:
        _RUNS.delete(self._state, timeline)
        self._queue.add(Phase.TIMELINE, timeline)

    def _join_run(self, timeline: str, key: str, mark: Observation) -> bool:
        runs = _RUNS.get(self._state, timeline) or []
        fitting = (run for run in runs if run.first < mark.rank and (run.is_open or mark.rank < run.last))
        run = next((run for run in fitting if run.stance == mark.stance), None)
        if run is None or (stored := CLAIM_STATES.get(self._state, run.claim)) is None:
            return False
        if (source := _SOURCES.get(self._state, f"{run.claim}/{mark.source}")) is None:
            source = Supporter(marks=0, first=mark.rank, confidence=mark.confidence)
            stored.sources[mark.confidence] = stored.sources.get(mark.confidence, 0) + 1
        elif mark.rank <= source.first:
            return False
        source.marks += 1
        mark.claim, run.last = run.claim, max(run.last, mark.rank)
        stored.latest = sorted([*stored.latest, (mark.rank, key)])[-MOST_SHOWN:]
        _SOURCES.put(self._state, f"{run.claim}/{mark.source}", source)
        _RUNS.put(self._state, timeline, runs)
        CLAIM_STATES.put(self._state, run.claim, stored)
        self._queue.add(Phase.CLAIM, run.claim)
        return True

    def _leave_run(self, timeline: str, key: str, mark: Observation) -> bool:
        runs = _RUNS.get(self._state, timeline) or []
        if not (mark.claim and any(run.claim == mark.claim and run.first < mark.rank < run.last for run in runs)):
            return False
        stored = CLAIM_STATES.get(self._state, mark.claim)
        source = _SOURCES.get(self._state, source_key := f"{mark.claim}/{mark.source}")
        if stored is None or source is None or (mark.rank, key) in stored.latest:
            return False
        if source.marks == 1:
            stored.sources = dict(Counter(stored.sources) - Counter([source.confidence]))
            CLAIM_STATES.put(self._state, mark.claim, stored)
            _SOURCES.delete(self._state, source_key)
        elif mark.rank == source.first:
            return False
        else:
            source.marks -= 1
            _SOURCES.put(self._state, source_key, source)
        return True

    def rebuild(self, timeline: str) -> None:
        """If the step fills up first, this is called again and finds less to do."""
        marks = {key[len(timeline) + 1 :]: mark for key, mark in OBSERVATIONS.scan(self._state, f"{timeline}/")}
        intervals = derive(marks)
        ids = self._identify(timeline, intervals)
        for interval in intervals:
            self._store(timeline, interval, ids)
            for key, mark in interval.marks.items():
                if mark.claim == ids[interval]:
                    continue
                if mark.claim:
                    self._queue.add(Phase.CLAIM, mark.claim)
                    _SOURCES.delete(self._state, f"{mark.claim}/{mark.source}")
                mark.claim = ids[interval]
                OBSERVATIONS.put(self._state, f"{timeline}/{key}", mark)
                if self._queue.is_full:
                    self._queue.add(Phase.TIMELINE, timeline)
                    return
        runs = _runs(list(marks.values()))
        for interval in intervals:
            if any(run.claim == ids[interval] for run in runs) and not self._list_sources(ids[interval], interval):
                self._queue.add(Phase.TIMELINE, timeline)
                return
        if runs:
            _RUNS.put(self._state, timeline, runs)

    def _identify(self, timeline: str, intervals: Sequence[Interval]) -> dict[Interval, str]:
        """Each interval keeps the id that most of its marks had."""
        bids: list[tuple[int, int, int, str]] = []
        for index, interval in enumerate(intervals):
            votes = Counter(mark.claim for mark in interval.marks.values() if mark.claim)
            bids += ((-count, index, order, claim) for order, (claim, count) in enumerate(votes.items()))
        ids: dict[Interval, str] = {}
        taken: set[str] = set()
        for _, index, _, claim in sorted(bids):
            if intervals[index] not in ids and claim not in taken and self._is_free(claim, timeline):
                ids[intervals[index]] = claim
                taken.add(claim)
        for interval in intervals:
            if interval not in ids:
                claim = digest("claim", self._step.delivery.group_id, next(iter(interval.marks)))
                while claim in taken or CLAIM_STATES.get(self._state, claim):
                    claim = digest(claim)
                ids[interval] = claim
        return ids

    def _is_free(self, claim: str, timeline: str) -> bool:
        """Whether no other timeline is using the id."""
        stored = CLAIM_STATES.get(self._state, claim)
        if stored is None or stored.timeline == timeline:
            return True
        return all(mark.claim != claim for _, mark in OBSERVATIONS.scan(self._state, f"{stored.timeline}/"))

    def _store(self, timeline: str, interval: Interval, ids: Mapping[Interval, str]) -> None:
        old = CLAIM_STATES.get(self._state, ids[interval])
        order = sorted((mark.rank, key) for key, mark in interval.marks.items())
        stored = ClaimState(
            timeline=timeline,
            course=_course(interval, order, ids),
            sources=Counter(source.confidence for source in _sources(interval).values()),
            latest=order[-MOST_SHOWN:],
            founder=old.founder if old else _founder(interval),
            published=old.published if old else None,
        )
        if old and (before := old.published_status or old.course.status) != stored.course.status:
            stored.published_status = before
        if stored != old:
            CLAIM_STATES.put(self._state, ids[interval], stored)
            self._queue.add(Phase.CLAIM, ids[interval])

    def _list_sources(self, claim: str, interval: Interval) -> bool:
        for name, source in _sources(interval).items():
            if _SOURCES.get(self._state, f"{claim}/{name}") != source:
                _SOURCES.put(self._state, f"{claim}/{name}", source)
                if self._queue.is_full:
                    return False
        return True


def _founder(interval: Interval) -> str:
    """The fragment that is new to the timeline, if one is."""
    key = next((key for key, mark in interval.marks.items() if mark.claim is None), next(iter(interval.marks)))
    return key.partition("/")[0]


def _sources(interval: Interval) -> dict[str, Supporter]:
    sources: dict[str, Supporter] = {}
    for mark in sorted(interval.marks.values(), key=lambda mark: (mark.rank, -mark.confidence)):
        if mark.source in sources:
            sources[mark.source].marks += 1
        else:
            sources[mark.source] = Supporter(first=mark.rank, confidence=mark.confidence)
    return sources


def _course(interval: Interval, order: Sequence[tuple[str, str]], ids: Mapping[Interval, str]) -> Course:
    def is_aside(key: str) -> tuple[bool, bool]:
        stance = interval.marks[key].stance
        return stance.hedged, stance.ended and stance.start is None

    start, end = interval.start, interval.last_date
    ended = interval.has_ended or interval.successor is not None
    dated = start or end
    rivals = sorted(interval.rivals, key=lambda rival: (rival.begins, ids[rival]))
    return Course(
        voice=min((key for _, key in order), key=is_aside),
        status="contested" if rivals else "superseded" if interval.successor else "ended" if ended else "active",
        negated=interval.stance.negated,
        hedged=interval.hedged,
        start=start.at if start else None,
        # "Joined in June 2019" and "left in 2019" must not end before it began.
        end=max(end.at, start.at if start else end.at) if end else None,
        precision=dated.precision if dated else "unknown",
        ended=ended,
        ended_by=int(interval.finishes) if ended and end is None else None,
        superseded_by=ids[interval.successor] if interval.successor else None,
        contradicts=[ids[rival] for rival in rivals[-MOST_SHOWN:]],
        reliability=best_reliability(interval.marks.values()),
        contradicted_by=min((best_reliability(rival.marks.values()) for rival in rivals), default=None),
        requested_tier=confidence.highest(mark.stance.tier for mark in interval.marks.values()),
    )


def _runs(marks: list[Observation]) -> list[Run]:
    """The longest few."""
    if len(marks) < _SHORTEST_RUN:
        return []
    marks.sort(key=lambda mark: mark.rank)
    found: list[tuple[int, Run]] = []
    for (stance, claim), grouped in groupby(marks, key=lambda mark: (mark.stance, mark.claim)):
        if len(members := list(grouped)) >= _SHORTEST_RUN and claim:
            run = Run(stance=stance, claim=claim, first=members[0].rank, last=members[-1].rank)
            run.is_open = members[-1] is marks[-1] and _is_past_every_date(marks)
            found.append((len(marks) if run.is_open else len(members), run))
    return [run for _, run in sorted(found, key=lambda entry: -entry[0])[:_MOST_RUNS]]


def _is_past_every_date(marks: Sequence[Observation]) -> bool:
    dates = (Date.of(at, mark) for mark in marks for at in (mark.stance.start, mark.stance.end) if at is not None)
    return all(date.until <= marks[-1].said for date in dates)
