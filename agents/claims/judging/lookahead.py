"""Gets the verdicts that queued fragments will need, in batches and while earlier ones still settle.

All of it is a guess, made on a draft of the state. What it misses is asked for when the fragment settles.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from factmill.agents.claims.books.contributions import Contribution
from factmill.agents.claims.books.tables import CompactTable
from factmill.agents.claims.books.work_queue import is_waiting
from factmill.agents.claims.judging.candidates import Candidates, pool_of
from factmill.agents.claims.judging.cases import Case, as_pairs, repeats
from factmill.agents.claims.judging.matcher import Matcher
from factmill.agents.claims.judging.vectors import VectorSet
from factmill.agents.core.state import State
from factmill.schemas.claims import Verdict

# By a new statement's key: each statement that it has met, with the verdict on the two.
Heard = Mapping[str, Sequence[tuple[Case, Verdict | None]]]

# In drafts only: the statements that earlier plans expect to add, by pool/number of the plan/contribution.
_EXPECTED = CompactTable("expected", Contribution)
# A fragment with more statements than this asks about the rest as it settles.
_MOST_CASES = 200


@dataclass(frozen=True, slots=True)
class Task:
    number: str
    group_id: str
    draft: State
    cases: list[Case]


class Lookahead:
    def __init__(self, candidates: Candidates, matcher: Matcher) -> None:
        self._candidates = candidates
        self._matcher = matcher
        self._numbers = count()

    def plan(self, group_id: str, contributions: Mapping[str, Contribution], draft: State) -> Task | None:
        # While work is left over, the draft may hold what is being forgotten, which the judge must not see.
        if not self._candidates.most or is_waiting(draft):
            return None
        number = f"{next(self._numbers):016x}"
        cases = [Case(key, one) for key, one in sorted(contributions.items())[:_MOST_CASES] if not one.forgets]
        asked = [case for case in cases if case.contribution.awaits_judge and self._has_company(draft, case)]
        for case in cases:
            _EXPECTED.put(draft, f"{_pool(case)}/{number}/{case.key}", case.contribution)
        return Task(number, group_id, draft, asked) if asked else None

    def _has_company(self, draft: State, case: Case) -> bool:
        # Only the first entry is read, so that planning does not slow with the length of the queue.
        return self._candidates.exist(draft, case) or any(_EXPECTED.scan(draft, f"{_pool(case)}/"))

    async def work(self, tasks: Sequence[Task]) -> Heard:
        """The tasks are of one group, in order."""
        met = await self._meetings(tasks)
        asked = [(case, other) for case, other in met if not repeats(case.contribution, other.contribution)]
        pairs = as_pairs(asked)
        heard: dict[str, list[tuple[Case, Verdict | None]]] = {case.key: [] for task in tasks for case in task.cases}
        for (case, other), verdict in zip(
            asked, await self._matcher.compare_all(pairs, tasks[0].group_id), strict=True
        ):
            heard[case.key].append((other, verdict))
        return heard

    async def _meetings(self, tasks: Sequence[Task]) -> list[tuple[Case, Case]]:
        last = tasks[-1]
        pools = {_pool(case): VectorSet() for task in tasks for case in task.cases}
        listed = ((key.split("/", 2), one) for pool in pools for key, one in _EXPECTED.scan(last.draft, f"{pool}/"))
        waiting = [(number, Case(key, one)) for (_, number, key), one in listed if number < last.number]
        waiting.sort(key=lambda entry: entry[0], reverse=True)
        cases = (*(case for _, case in waiting), *(case for task in tasks for case in task.cases))
        sentences = list(dict.fromkeys(case.contribution.text for case in cases))
        # Repeats will be one claim, so only the last counts. Otherwise they would crowd out all that differs.
        expected: dict[str, Case] = {}
        vectors = dict(zip(sentences, await self._candidates.neighbours.embed(sentences), strict=True))
        met: list[tuple[Case, Case]] = []
        for task in tasks:
            while waiting and waiting[-1][0] < task.number:
                earlier = waiting.pop()[1]
                if (same := f"{_pool(earlier)}{earlier.wording}") not in expected:
                    pools[_pool(earlier)].add(same, vectors[earlier.contribution.text])
                if expected.setdefault(same, earlier).rank <= earlier.rank:
                    expected[same] = earlier
            for case in task.cases:
                vector = vectors[case.contribution.text]
                nearest = pools[_pool(case)].nearest(vector, self._candidates.least_cosine, self._candidates.fetched)
                stored = await self._candidates.stored(task.draft, case, may_store=False)
                scored = [*stored.values(), *((score, expected[key]) for key, score in nearest.items())]
                met += ((case, other) for other in self._candidates.chosen(case, scored))
        return met


def _pool(case: Case) -> str:
    return pool_of(case.contribution.scope, is_open=True)
