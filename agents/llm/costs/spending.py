"""What has been spent today, by this worker and by the others, in all and for each group."""

import asyncio
import math
import uuid
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Literal, NamedTuple

from pydantic import BaseModel

from factmill.agents.core import clock

# Where the workers of one pipeline keep their `SpendRecord`s, without its prefix.
SPENDING_TOPIC = "spending"
# A worker that has not been heard from for this long has stopped.
_SILENT_SECONDS = 30


class Spend(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    # In US dollars, for the calls whose price is known.
    cost: float = 0.0
    unpriced_calls: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Spend", sign: int = 1) -> "Spend":
        return Spend._make(mine + sign * theirs for mine, theirs in zip(self, other, strict=True))


class SpendRecord(BaseModel):
    """One run of a worker's total for a group and a UTC day, as it is stored. A later one replaces an earlier."""

    version: Literal[1] = 1
    day: date
    run: str
    # Empty for calls that serve no group, such as health checks.
    group_id: str
    spend: Spend
    written_at: float

    @property
    def key(self) -> str:
        return f"{self.day}/{self.run}/{self.group_id}"


class Spending:
    """A runner that stores it takes `unsaved` records and gives back everyone's through `merge`."""

    def __init__(self) -> None:
        self._run = uuid.uuid4().hex[:12]
        self._started_at = clock.unix_time()
        self._day = today()
        self._by_run_and_group: dict[tuple[str, str], Spend] = {}
        self._by_run: dict[str, Spend] = defaultdict(Spend)
        self._by_group: dict[str, Spend] = {}
        self._total = Spend()
        self._heard_at: dict[str, float] = {}
        self._unsaved: set[str] = set()
        # Cleared while stored records are still to be read. Budgets wait for it.
        self.restored = asyncio.Event()
        self.restored.set()

    def add(self, group_id: str, spend: Spend) -> None:
        self._turn_the_day()
        self._count(self._run, group_id, spend)
        self._unsaved.add(group_id)

    def merge(self, records: Iterable[SpendRecord]) -> None:
        self._turn_the_day()
        for record in records:
            if record.day == self._day and record.run != self._run:
                self._heard_at[record.run] = record.written_at
                known = self._by_run_and_group.get((record.run, record.group_id), Spend())
                self._count(record.run, record.group_id, record.spend.plus(known, -1))

    def unsaved(self, *, announce: bool = False) -> list[SpendRecord]:
        """With `announce` there is at least one, which tells other workers that this one is running."""
        self._turn_the_day()
        now, run = clock.unix_time(), self._run
        spends = {g: self._by_run_and_group.get((run, g), Spend()) for g in self._unsaved or [""] * announce}
        return [SpendRecord(day=self._day, run=run, group_id=g, spend=s, written_at=now) for g, s in spends.items()]

    def note_saved(self, records: Iterable[SpendRecord]) -> None:
        for record in records:
            if record.day == self._day and self._by_run_and_group.get((self._run, record.group_id)) == record.spend:
                self._unsaved.discard(record.group_id)

    def total(self) -> Spend:
        self._turn_the_day()
        return self._total

    def by_group(self) -> dict[str, Spend]:
        self._turn_the_day()
        return self._by_group

    def worker_tokens(self) -> float:
        """This worker's own, and an equal share of those of the workers that have stopped, its earlier runs too."""
        self._turn_the_day()
        since = max(self._started_at, clock.unix_time() - _SILENT_SECONDS)
        running = [self._run, *(run for run in self._by_run if self._heard_at.get(run, -math.inf) > since)]
        stopped = self._total.tokens - sum(self._by_run[run].tokens for run in running)
        return self._by_run[self._run].tokens + stopped / len(running)

    def _count(self, run: str, group_id: str, spend: Spend) -> None:
        self._by_run_and_group[run, group_id] = self._by_run_and_group.get((run, group_id), Spend()).plus(spend)
        self._by_run[run] = self._by_run[run].plus(spend)
        self._by_group[group_id] = self._by_group.get(group_id, Spend()).plus(spend)
        self._total = self._total.plus(spend)

    def _turn_the_day(self) -> None:
        if (day := today()) != self._day:
            self._day, self._total = day, Spend()
            for counts in (self._by_run_and_group, self._by_run, self._by_group, self._heard_at, self._unsaved):
                counts.clear()


def today() -> date:
    return clock.now().date()
