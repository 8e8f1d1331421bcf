"""Gets the vectors and verdicts that queued fragments will need, in batches and while earlier ones still settle.

All of it is a guess, made on a draft of the state. What it misses is asked for when the fragment settles.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from factmill.agents.claims.entities import Entities
from factmill.agents.claims.extraction_reader import ExtractionReader
from factmill.agents.claims.judges import Pair
from factmill.agents.claims.matcher import Matcher
from factmill.agents.claims.phrasing import Phrasebook
from factmill.agents.claims.queries import Queries, Query, Saying
from factmill.agents.claims.tables import CompactTable
from factmill.agents.claims.vectors import Vector, VectorSet
from factmill.agents.claims.wordings import WORDINGS, Search, Verdicts
from factmill.agents.claims.work_queue import WorkQueue, is_waiting
from factmill.agents.core.contract import Step
from factmill.agents.core.records import Delivery
from factmill.agents.core.state import State
from factmill.schemas import Ontology

# These two exist in drafts only, and list the wordings that earlier plans expect to add.
# pool/number of the plan/wording.
_EXPECTED = CompactTable("expected", Saying)
_EXPECTED_KEYS = CompactTable("expected-key", bool)
# A fragment with more new wordings than this asks about the rest as it settles.
_MOST_QUERIES = 200


@dataclass(frozen=True, slots=True)
class Task:
    number: str
    group_id: str
    draft: State
    queries: list[Query]


class Lookahead:
    def __init__(self, search: Search, matcher: Matcher, ontology: Ontology, phrasebook: Phrasebook) -> None:
        self._search = search
        self._matcher = matcher
        self._ontology = ontology
        self._phrasebook = phrasebook
        self._numbers = count()

    def plan(self, delivery: Delivery, fragment: str, reading: ExtractionReader, draft: State) -> Task | None:
        worded = {key: one for key, one in reading.contributions.items() if not (one.relation or one.attribute)}
        if not (worded and self._search.options.claim_candidates):
            return None
        if is_waiting(draft):
            # The draft may still hold what is being forgotten, which the judge must not see.
            return None
        entities = _with_names(Step(delivery, draft), fragment, reading)
        queries = Queries(draft, entities.resolve, self._ontology, self._phrasebook)
        number, asked, new = f"{next(self._numbers):016x}", [], {}
        for key in sorted(worded)[:_MOST_QUERIES]:
            query = queries.of(key, worded[key])
            known = WORDINGS.get(draft, query.key)
            if query.key in new or (known is None and _EXPECTED_KEYS.get(draft, query.key)):
                continue
            if is_open := self._search.needs_neighbours(query.key, known):
                new[query.key] = query.saying
            if self._search.unjudged(query, known) or (is_open and self._has_company(draft, query.saying)):
                asked.append(query)
        for key, saying in new.items():
            _EXPECTED_KEYS.put(draft, key, True)
            for pool in saying.pools:
                _EXPECTED.put(draft, f"{pool}/{number}/{key}", saying)
        return Task(number, delivery.group_id, draft, asked) if asked else None

    def _has_company(self, draft: State, saying: Saying) -> bool:
        # Only the first entry is read, so that planning does not slow with the length of the queue.
        is_stored = self._search.neighbours.has_members
        return any(is_stored(draft, pool) or any(_EXPECTED.scan(draft, f"{pool}/")) for pool in saying.pools)

    async def work(self, tasks: Sequence[Task]) -> Verdicts:
        """The tasks are of one group, in order."""
        last, neighbours = tasks[-1], self._search.neighbours
        pools = {pool for task in tasks for query in task.queries for pool in query.saying.pools}
        listed = (entry for pool in sorted(pools) for entry in _EXPECTED.scan(last.draft, f"{pool}/"))
        expected = {key: saying for key, saying in listed if key.split("/")[1] < last.number}
        own = [query.saying.sentence for task in tasks for query in task.queries]
        sentences = list(dict.fromkeys([*own, *(saying.sentence for saying in expected.values())]))
        vectors = dict(zip(sentences, await neighbours.embed(sentences), strict=True))
        earlier = {pool: VectorSet() for pool in pools}
        waiting = sorted(expected, key=lambda key: key.split("/")[1], reverse=True)
        pairs: list[Pair] = []
        for task in tasks:
            while waiting and waiting[-1].split("/")[1] < task.number:
                key = waiting.pop()
                earlier[key.partition("/")[0]].add(key, vectors[expected[key].sentence])
            for query in task.queries:
                pairs += await self._pairs(task, query, vectors[query.saying.sentence], earlier, expected)
        return dict(zip(pairs, await self._matcher.compare_all(pairs, last.group_id), strict=True))

    async def _pairs(
        self, task: Task, query: Query, vector: Vector, earlier: Mapping[str, VectorSet], expected: Mapping[str, Saying]
    ) -> list[Pair]:
        options, saying = self._search.options, query.saying
        found = await self._search.candidates(task.draft, query, may_store=False)
        scores = {near.saying.sentence: score for near, score in found.near}
        for pool in saying.pools:
            nearest = earlier[pool].nearest(vector, options.claim_similarity, options.claim_candidates)
            scores |= {
                expected[key].sentence: score for key, score in nearest.items() if saying.is_comparable(expected[key])
            }
        others = sorted(scores, key=lambda sentence: -scores[sentence])[: options.claim_candidates]
        return [(other, saying.sentence) for other in (*others, *(query.relations[link] for link in found.relations))]


def _with_names(step: Step, fragment: str, reading: ExtractionReader) -> Entities:
    """Adds to the draft those of the fragment's names that it does not know."""
    entities = Entities(step, WorkQueue(step))
    new = []
    for mention in reading.mentions:
        try:
            entities.resolve(mention.key, reading.rank)
        except KeyError:
            entities.add(mention, reading.rank, fragment)
            new.append(mention.key)
    for key in new:
        entities.review(key)
    return entities
