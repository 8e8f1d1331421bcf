"""Decides which thread a claim in free words belongs to: by its normal form, else by a judge's verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from pydantic import BaseModel, Field

from factmill.agents.claims.contributions import side_of
from factmill.agents.claims.judges import Pair, Verdict
from factmill.agents.claims.matcher import Matcher
from factmill.agents.claims.neighbours import Neighbours
from factmill.agents.claims.options import ClaimOptions
from factmill.agents.claims.queries import Query, Saying
from factmill.agents.claims.tables import CompactTable
from factmill.agents.claims.vectors import Vector
from factmill.agents.claims.work_queue import Phase, WorkQueue
from factmill.agents.core.contract import Step
from factmill.agents.core.state import State

Verdicts = Mapping[Pair, Verdict | None]

# More are fetched than are judged, since some fall to the checks that need no model.
_SPARE_CANDIDATES = 4
_PAGE = 500


class Wording(BaseModel):
    """A normal form, and what was decided about it. It lasts as long as a contribution has it."""

    # Each is left out where it is the wording's own key.
    timeline: str = ""
    thread: str = ""
    # The contribution whose sentence stands for it before the judge.
    holder: str
    saying: Saying
    # The sides that its affirmation (`+`) or denial (`-`) contradicts.
    opposes: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    # Whether it states each relation that it was compared with, by that relation's link.
    relations: dict[str, bool] = Field(default_factory=dict)
    # The version of the judge that decided. Under another version it is decided again, the next time it is said.
    judge: str = ""


class _Wordings(CompactTable[Wording]):
    def get(self, state: State, key: str) -> Wording | None:
        if wording := super().get(state, key):
            wording.timeline, wording.thread = wording.timeline or key, wording.thread or key
        return wording

    def put(self, state: State, key: str, value: Wording) -> None:
        own = {field: "" for field in ("timeline", "thread") if getattr(value, field) == key}
        super().put(state, key, value.model_copy(update=own))


WORDINGS = _Wordings("wording", Wording)
# wording/contribution. The holder's is in the wording.
_SAYINGS = CompactTable("saying", Saying)


@dataclass(slots=True)
class Candidates:
    """What a query is to be compared with."""

    vector: Vector | None = None
    # With their cosines, nearest first.
    near: list[tuple[Wording, float]] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)

    def pairs(self, query: Query) -> list[Pair]:
        others = [*(near.saying.sentence for near, _ in self.near), *(query.relations[one] for one in self.relations)]
        return [(other, query.saying.sentence) for other in others]


@dataclass(frozen=True, slots=True)
class Search:
    """Finds candidates. It decides nothing, so it may also run ahead on a draft of the state."""

    neighbours: Neighbours
    options: ClaimOptions
    judge_version: str

    def needs_neighbours(self, key: str, known: Wording | None) -> bool:
        """An earlier judge's verdict is asked for again only if it joined the wording to another."""
        return known is None or (known.judge != self.judge_version and (known.thread != key or bool(known.opposes)))

    def unjudged(self, query: Query, known: Wording | None) -> list[str]:
        judged = known.relations if known and known.judge == self.judge_version else ()
        return [link for link in query.relations if link not in judged]

    async def candidates(self, state: State, query: Query, *, may_store: bool = True) -> Candidates:
        options, saying, found = self.options, query.saying, Candidates()
        if not options.claim_candidates:
            return found
        known = WORDINGS.get(state, query.key)
        if links := self.unjudged(query, known):
            scores = await self.neighbours.similarities(saying.sentence, [query.relations[link] for link in links])
            found.relations = [
                link for link, score in zip(links, scores, strict=True) if score >= options.claim_similarity
            ]
        if self.needs_neighbours(query.key, known):
            found.vector, nearest = await self.neighbours.search(
                state,
                saying.sentence,
                saying.pools,
                least=options.claim_similarity,
                most=options.claim_candidates * _SPARE_CANDIDATES,
                sentence_of=lambda key: _stored(state, key).saying.sentence,
                may_store=may_store,
            )
            others = ((key, _stored(state, key), score) for key, score in nearest.items() if key != query.key)
            usable = ((one, score) for key, one, score in others if self._may_lead(key, one, saying))
            found.near = list(islice(usable, options.claim_candidates))
        return found

    def _may_lead(self, key: str, wording: Wording, saying: Saying) -> bool:
        """A wording that an earlier judge merged into another could pass that mistake on."""
        return (wording.judge == self.judge_version or wording.thread == key) and saying.is_comparable(wording.saying)


def _stored(state: State, key: str) -> Wording:
    if (wording := WORDINGS.get(state, key)) is None:
        raise KeyError("a pool lists a wording that is not stored")
    return wording


class Wordings:
    """`verdicts` are those that were had ahead of this step."""

    def __init__(self, step: Step, queue: WorkQueue, search: Search, matcher: Matcher, verdicts: Verdicts) -> None:
        self._step = step
        self._state = step.state
        self._queue = queue
        self._search = search
        self._neighbours = search.neighbours
        self._matcher = matcher
        self._verdicts = verdicts

    async def settle(self, queries: Sequence[Query]) -> list[Wording]:
        """They come from one fragment, and are not compared with each other. The judge is asked once at most."""
        first = {query.key: query for query in reversed(queries)}
        found = {key: await self._search.candidates(self._state, query) for key, query in first.items()}
        pairs = [pair for key, candidates in found.items() for pair in candidates.pairs(first[key])]
        verdicts = {pair: self._verdicts[pair] for pair in pairs if pair in self._verdicts}
        if missed := [pair for pair in pairs if pair not in verdicts]:
            answers = await self._matcher.compare_all(missed, self._step.delivery.group_id)
            verdicts |= zip(missed, answers, strict=True)
        return [self._record(query, found[query.key], verdicts) for query in queries]

    def _record(self, query: Query, candidates: Candidates, verdicts: Verdicts) -> Wording:
        saying, version = query.saying, self._search.judge_version
        old = WORDINGS.get(self._state, query.key)
        if old and old.judge == version:
            wording = old.model_copy()
        else:
            wording = _decide(query, [near for near, _ in candidates.near], verdicts, version)
        if old is None:
            self._neighbours.add(self._state, query.key, saying.sentence, saying.pools, candidates.vector)
        elif old.judge != version:
            self._keep_place(query, old, wording)
        if old and old.holder == query.contribution:
            self._hand_over(query.key, wording, query.contribution, saying)
        elif old and _SAYINGS.get(self._state, f"{query.key}/{query.contribution}") != saying:
            _SAYINGS.put(self._state, f"{query.key}/{query.contribution}", saying)
        wording.relations = {
            link: wording.relations.get(link) or verdicts.get((sentence, saying.sentence)) == "same"
            for link, sentence in query.relations.items()
        }
        if wording != old:
            WORDINGS.put(self._state, query.key, wording)
        if old and old.judge != version and wording != old.model_copy(update={"judge": version}):
            self._queue.add(Phase.WORDING, query.key)
        return wording

    @staticmethod
    def _keep_place(query: Query, old: Wording, new: Wording) -> None:
        """A wording that led its own thread goes on doing so, since others may have joined it."""
        new.holder, new.saying = old.holder, old.saying
        if old.thread == query.key and (new.thread != query.key or not new.opposes):
            new.thread, new.timeline, new.opposes = query.key, query.timeline or query.key, {}

    def requeue_users(self, key: str, cursor: str) -> None:
        """Has the contributions that have this wording placed again."""
        listed = _SAYINGS.scan(self._state, f"{key}/", after=f"{key}/{cursor}")
        page = [entry.partition("/")[2] for entry, _ in islice(listed, _PAGE)]
        if len(page) == _PAGE:
            self._queue.add(Phase.WORDING, key, page[-1])
        if not cursor and (wording := WORDINGS.get(self._state, key)):
            page.append(wording.holder)
        for contribution in page:
            self._queue.add(Phase.PLACE, contribution.partition("/")[0])

    def leave(self, key: str, contribution: str) -> None:
        _SAYINGS.delete(self._state, f"{key}/{contribution}")
        wording = WORDINGS.get(self._state, key)
        if wording is None or wording.holder != contribution:
            return
        if heir := next(_SAYINGS.scan(self._state, f"{key}/"), None):
            self._hand_over(key, wording, heir[0][len(key) + 1 :], heir[1])
            WORDINGS.put(self._state, key, wording)
        else:
            self._neighbours.remove(self._state, key, wording.saying.pools)
            WORDINGS.delete(self._state, key)

    def _hand_over(self, key: str, wording: Wording, holder: str, saying: Saying) -> None:
        _SAYINGS.delete(self._state, f"{key}/{holder}")
        if (saying.sentence, saying.pools) != (wording.saying.sentence, wording.saying.pools):
            # The vector was made from words that are going.
            self._neighbours.remove(self._state, key, wording.saying.pools)
            self._neighbours.add(self._state, key, saying.sentence, saying.pools, None)
        wording.holder, wording.saying = holder, saying


def _decide(query: Query, near: Sequence[Wording], verdicts: Verdicts, version: str) -> Wording:
    saying = query.saying
    judged = [(one, verdicts.get((one.saying.sentence, saying.sentence))) for one in near]
    twins = [one for one, verdict in judged if verdict == "same" and _may_merge(saying, one.saying)]
    rivals = [one for one, verdict in judged if verdict == "contradicts"]
    # Rivals share a timeline, where their dates and authors decide whether they are at odds.
    timeline = twins[0].timeline if twins else query.timeline or (rivals[0].timeline if rivals else query.key)
    sides = {side_of(one.thread, one.saying.negated) for one in rivals if one.timeline == timeline}
    return Wording(
        timeline=timeline,
        thread=twins[0].thread if twins else query.key,
        holder=query.contribution,
        saying=saying,
        opposes={side_of("", saying.negated): tuple(sorted(sides))} if sides else {},
        judge=version,
    )


def _may_merge(a: Saying, b: Saying) -> bool:
    return a.negated == b.negated and a.shares_entities(b)
