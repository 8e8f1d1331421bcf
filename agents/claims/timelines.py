"""Keeps each timeline's claims in step with its marks.

A timeline is derived afresh when it changes. A long one also keeps its runs, so that one more repeat of a much
repeated statement costs no more than the first.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from pydantic import BaseModel

from factmill.agents.claims import confidence
from factmill.agents.claims.claim_state import MARKS, MOST_SHOWN, STANDINGS, ClaimState, Course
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
    def __init__(self, step: Step, agenda: WorkQueue) -> None:
        self._step = step
        self._state = step.state
        self._queue = agenda

    def add(self, timeline: str, key: str, mark: Observation) -> None:
        """`mark.claim` is the claim that it had before, whose id its new one inherits if that is free."""
        if mark.claim or not self._join_run(timeline, key, mark):
            self._outdate(timeline)
        MARKS.put(self._state, f"{timeline}/{key}", mark)

    def remove(self, timeline: str, key: str) -> None:
        if (mark := MARKS.get(self._state, f"{timeline}/{key}")) is None:
            return
        MARKS.delete(self._state, f"{timeline}/{key}")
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
        if run is None or (standing := STANDINGS.get(self._state, run.claim)) is None:
            return False
        if (source := _SOURCES.get(self._state, f"{run.claim}/{mark.source}")) is None:
            source = Supporter(marks=0, first=mark.rank, confidence=mark.confidence)
            standing.sources[mark.confidence] = standing.sources.get(mark.confidence, 0) + 1
        elif mark.rank <= source.first:
            return False
        source.marks += 1
        mark.claim, run.last = run.claim, max(run.last, mark.rank)
        standing.latest = sorted([*standing.latest, (mark.rank, key)])[-MOST_SHOWN:]
        _SOURCES.put(self._state, f"{run.claim}/{mark.source}", source)
        _RUNS.put(self._state, timeline, runs)
        STANDINGS.put(self._state, run.claim, standing)
        self._queue.add(Phase.CLAIM, run.claim)
        return True

    def _leave_run(self, timeline: str, key: str, mark: Observation) -> bool:
        runs = _RUNS.get(self._state, timeline) or []
        if not (mark.claim and any(run.claim == mark.claim and run.first < mark.rank < run.last for run in runs)):
            return False
        standing = STANDINGS.get(self._state, mark.claim)
        source = _SOURCES.get(self._state, source_key := f"{mark.claim}/{mark.source}")
        if standing is None or source is None or (mark.rank, key) in standing.latest:
            return False
        if source.marks == 1:
            standing.sources = dict(Counter(standing.sources) - Counter([source.confidence]))
            STANDINGS.put(self._state, mark.claim, standing)
            _SOURCES.delete(self._state, source_key)
        elif mark.rank == source.first:
            return False
        else:
            source.marks -= 1
            _SOURCES.put(self._state, source_key, source)
        return True

    def rebuild(self, timeline: str) -> None:
        """If the step fills up first, this is called again and finds less to do."""
        marks = {key[len(timeline) + 1 :]: mark for key, mark in MARKS.scan(self._state, f"{timeline}/")}
        spells = derive(marks)
        ids = self._identify(timeline, spells)
        for spell in spells:
            self._store(timeline, spell, ids)
            for key, mark in spell.marks.items():
                if mark.claim == ids[spell]:
                    continue
                if mark.claim:
                    self._queue.add(Phase.CLAIM, mark.claim)
                    _SOURCES.delete(self._state, f"{mark.claim}/{mark.source}")
                mark.claim = ids[spell]
                MARKS.put(self._state, f"{timeline}/{key}", mark)
                if self._queue.is_full:
                    self._queue.add(Phase.TIMELINE, timeline)
                    return
        runs = _runs(list(marks.values()))
        for spell in spells:
            if any(run.claim == ids[spell] for run in runs) and not self._list_sources(ids[spell], spell):
                self._queue.add(Phase.TIMELINE, timeline)
                return
        if runs:
            _RUNS.put(self._state, timeline, runs)

    def _identify(self, timeline: str, spells: Sequence[Interval]) -> dict[Interval, str]:
        """Each spell keeps the id that most of its marks had."""
        bids: list[tuple[int, int, int, str]] = []
        for index, spell in enumerate(spells):
            votes = Counter(mark.claim for mark in spell.marks.values() if mark.claim)
            bids += ((-count, index, order, claim) for order, (claim, count) in enumerate(votes.items()))
        ids: dict[Interval, str] = {}
        taken: set[str] = set()
        for _, index, _, claim in sorted(bids):
            if spells[index] not in ids and claim not in taken and self._is_free(claim, timeline):
                ids[spells[index]] = claim
                taken.add(claim)
        for spell in spells:
            if spell not in ids:
                claim = digest("claim", self._step.delivery.group_id, next(iter(spell.marks)))
                while claim in taken or STANDINGS.get(self._state, claim):
                    claim = digest(claim)
                ids[spell] = claim
        return ids

    def _is_free(self, claim: str, timeline: str) -> bool:
        """Whether no other timeline is using the id."""
        standing = STANDINGS.get(self._state, claim)
        if standing is None or standing.timeline == timeline:
            return True
        return all(mark.claim != claim for _, mark in MARKS.scan(self._state, f"{standing.timeline}/"))

    def _store(self, timeline: str, spell: Interval, ids: Mapping[Interval, str]) -> None:
        old = STANDINGS.get(self._state, ids[spell])
        order = sorted((mark.rank, key) for key, mark in spell.marks.items())
        standing = ClaimState(
            timeline=timeline,
            course=_course(spell, order, ids),
            sources=Counter(source.confidence for source in _sources(spell).values()),
            latest=order[-MOST_SHOWN:],
            founder=old.founder if old else _founder(spell),
            published=old.published if old else None,
        )
        if standing != old:
            STANDINGS.put(self._state, ids[spell], standing)
            self._queue.add(Phase.CLAIM, ids[spell])

    def _list_sources(self, claim: str, spell: Interval) -> bool:
        for name, source in _sources(spell).items():
            if _SOURCES.get(self._state, f"{claim}/{name}") != source:
                _SOURCES.put(self._state, f"{claim}/{name}", source)
                if self._queue.is_full:
                    return False
        return True


def _founder(spell: Interval) -> str:
    """The fragment that is new to the timeline, if one is."""
    key = next((key for key, mark in spell.marks.items() if mark.claim is None), next(iter(spell.marks)))
    return key.partition("/")[0]


def _sources(spell: Interval) -> dict[str, Supporter]:
    sources: dict[str, Supporter] = {}
    for mark in sorted(spell.marks.values(), key=lambda mark: (mark.rank, -mark.confidence)):
        if mark.source in sources:
            sources[mark.source].marks += 1
        else:
            sources[mark.source] = Supporter(first=mark.rank, confidence=mark.confidence)
    return sources


def _course(spell: Interval, order: Sequence[tuple[str, str]], ids: Mapping[Interval, str]) -> Course:
    def is_aside(key: str) -> tuple[bool, bool]:
        stance = spell.marks[key].stance
        return stance.hedged, stance.ended and stance.start is None

    start, end = spell.start, spell.last_date
    ended = spell.has_ended or spell.successor is not None
    dated = start or end
    rivals = sorted(spell.rivals, key=lambda rival: (rival.begins, ids[rival]))
    return Course(
        voice=min((key for _, key in order), key=is_aside),
        status="contested" if rivals else "superseded" if spell.successor else "ended" if ended else "active",
        negated=spell.stance.negated,
        hedged=spell.hedged,
        start=start.at if start else None,
        # "Joined in June 2019" and "left in 2019" must not end before it began.
        end=max(end.at, start.at if start else end.at) if end else None,
        precision=dated.precision if dated else "unknown",
        ended=ended,
        ended_by=int(spell.finishes) if ended and end is None else None,
        superseded_by=ids[spell.successor] if spell.successor else None,
        contradicts=[ids[rival] for rival in rivals[-MOST_SHOWN:]],
        reliability=best_reliability(spell.marks.values()),
        contradicted_by=min((best_reliability(rival.marks.values()) for rival in rivals), default=None),
        requested_tier=confidence.highest(mark.stance.tier for mark in spell.marks.values()),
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
