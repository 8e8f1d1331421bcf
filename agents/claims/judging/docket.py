"""Keeps each claim where later statements will find it, and passes on what its changes mean for other claims."""

from dataclasses import dataclass

from factmill.agents.claims.books.contributions import CONTRIBUTIONS, Contribution
from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.judging.candidates import pool_of
from factmill.agents.claims.judging.neighbours import Neighbours
from factmill.agents.claims.timelines.claim_state import CLAIM_STATES, Course, Filing, is_supported
from factmill.agents.claims.timelines.keeper import Timelines
from factmill.agents.claims.timelines.rulings import Rulings
from factmill.agents.core.state import State
from factmill.schemas import digest


@dataclass(frozen=True, slots=True)
class Docket:
    state: State
    queue: WorkQueue
    neighbours: Neighbours
    rulings: Rulings
    timelines: Timelines

    def file(self, claim: str) -> None:
        if (stored := CLAIM_STATES.get(self.state, claim)) is None:
            return
        old, course = stored.filed, stored.course
        voice = CONTRIBUTIONS.view(self.state, course.voice) if is_supported(self.state, claim, stored) else None
        stored.filed = new = _filing(voice, course) if voice else None
        if old == new:
            return
        CLAIM_STATES.put(self.state, claim, stored)
        if not (old and new and (old.pool, old.sentence) == (new.pool, new.sentence)):
            if old:
                # A vector goes with the words that it was made from.
                self.neighbours.remove(self.state, old.pool, claim, keeps_vector=old.sentence == (new and new.sentence))
            if new and voice:
                self.neighbours.add(self.state, new.pool, claim, voice.text)
        if not new:
            return
        if old is None or old.standing != new.standing:
            for timeline in {tied for _, key in stored.latest for tied in self.rulings.tied_timelines(key)}:
                self.timelines.outdate(timeline)
        if old and old.is_ruled and not new.is_ruled and course.is_open:
            # What was said while it was over has never met it.
            self.queue.add(Phase.REVIEW, claim)


def _filing(voice: Contribution, course: Course) -> Filing:
    return Filing(
        pool=pool_of(voice.scope, is_open=course.is_open),
        sentence=digest(voice.text)[:8],
        standing=digest(course.is_open, course.planned, course.start, course.verdict)[:8],
        is_ruled=course.ruled_by is not None,
    )
