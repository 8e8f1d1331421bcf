"""Decides which thread a claim in free words belongs to: by its normal form, else by a judge's verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from factmill.agents.claims.contributions import side_of
from factmill.agents.claims.judges import Pair, Verdict
from factmill.agents.claims.matcher import Matcher
from factmill.agents.claims.neighbours import Neighbours
from factmill.agents.claims.options import ClaimOptions
from factmill.agents.claims.vectors import Vector
from factmill.agents.core.contract import Step
from factmill.agents.core.state import Table

# More are fetched than are judged, since some fall to the checks that need no model.
_SPARE_CANDIDATES = 4


class Saying(BaseModel):
    """A contribution's sentence, with its entities under their current names."""

    sentence: str
    negated: bool
    entities: list[str]
    pools: list[str]


class Wording(BaseModel):
    """A normal form, and what was decided about it. It lasts as long as a contribution has it."""

    timeline: str
    thread: str
    # The contribution whose sentence stands for it before the judge.
    holder: str
    saying: Saying
    # The sides that its affirmation (`+`) or denial (`-`) contradicts.
    opposes: dict[str, tuple[str, ...]] = {}
    # Whether it states each relation that it was compared with, by that relation's link.
    relations: dict[str, bool] = {}


_WORDINGS = Table("wording", Wording)
# wording/contribution.
_SAYINGS = Table("saying", Saying)


@dataclass(slots=True)
class Query:
    """A contribution in free words, on its way to a thread."""

    contribution: str
    key: str
    saying: Saying
    # The sentence of each relation that is known between its two entities, by link.
    relations: dict[str, str]
    vector: Vector | None = None
    near: list[Wording] = field(default_factory=list)
    near_relations: list[str] = field(default_factory=list)


class Wordings:
    def __init__(self, step: Step, neighbours: Neighbours, matcher: Matcher, options: ClaimOptions) -> None:
        self._step = step
        self._state = step.state
        self._neighbours = neighbours
        self._matcher = matcher
        self._options = options

    async def settle(self, queries: Sequence[Query]) -> list[Wording]:
        """Asks the judge once for them all. They come from one fragment, and are not compared with each other."""
        pairs: list[Pair] = []
        for query in {query.key: query for query in reversed(queries)}.values():
            await self._look_around(query)
            others = [*(near.saying.sentence for near in query.near), *map(query.relations.get, query.near_relations)]
            pairs += ((other or "", query.saying.sentence) for other in others)
        answers = await self._matcher.compare_all(pairs, self._step.delivery.group_id) if pairs else []
        verdicts = dict(zip(pairs, answers, strict=True))
        return [self._record(query, verdicts) for query in queries]

    async def _look_around(self, query: Query) -> None:
        options, saying = self._options, query.saying
        if not options.claim_candidates:
            return
        known = _WORDINGS.get(self._state, query.key)
        if unjudged := [link for link in query.relations if not known or link not in known.relations]:
            scores = await self._neighbours.similarities(saying.sentence, [query.relations[link] for link in unjudged])
            near = zip(unjudged, scores, strict=True)
            query.near_relations = [link for link, score in near if score >= options.claim_similarity]
        if known is None:
            query.vector, keys = await self._neighbours.search(
                self._state,
                saying.sentence,
                saying.pools,
                least=options.claim_similarity,
                most=options.claim_candidates * _SPARE_CANDIDATES,
                sentence_of=lambda key: self._get(key).saying.sentence,
            )
            comparable = (wording for wording in map(self._get, keys) if _are_comparable(saying, wording.saying))
            query.near = list(comparable)[: options.claim_candidates]

    def _get(self, key: str) -> Wording:
        if (wording := _WORDINGS.get(self._state, key)) is None:
            raise KeyError("a pool lists a wording that is not stored")
        return wording

    def _record(self, query: Query, verdicts: dict[Pair, Verdict | None]) -> Wording:
        saying = query.saying
        old = _WORDINGS.get(self._state, query.key)
        wording = old.model_copy() if old else _place(query, verdicts)
        if old is None:
            self._neighbours.add(self._state, query.key, saying.sentence, saying.pools, query.vector)
        elif old.holder == query.contribution:
            self._hand_over(query.key, wording, query.contribution, saying)
        wording.relations = {
            link: wording.relations.get(link) or verdicts.get((sentence, saying.sentence)) == "same"
            for link, sentence in query.relations.items()
        }
        if wording != old:
            _WORDINGS.put(self._state, query.key, wording)
        if _SAYINGS.get(self._state, f"{query.key}/{query.contribution}") != saying:
            _SAYINGS.put(self._state, f"{query.key}/{query.contribution}", saying)
        return wording

    def leave(self, key: str, contribution: str) -> None:
        _SAYINGS.delete(self._state, f"{key}/{contribution}")
        wording = _WORDINGS.get(self._state, key)
        if wording is None or wording.holder != contribution:
            return
        if heir := next(_SAYINGS.scan(self._state, f"{key}/"), None):
            self._hand_over(key, wording, heir[0][len(key) + 1 :], heir[1])
            _WORDINGS.put(self._state, key, wording)
        else:
            self._neighbours.remove(self._state, key, wording.saying.pools)
            _WORDINGS.delete(self._state, key)

    def _hand_over(self, key: str, wording: Wording, holder: str, saying: Saying) -> None:
        if (saying.sentence, saying.pools) != (wording.saying.sentence, wording.saying.pools):
            # The vector was made from words that are going.
            self._neighbours.remove(self._state, key, wording.saying.pools)
            self._neighbours.add(self._state, key, saying.sentence, saying.pools, None)
        wording.holder, wording.saying = holder, saying


def _are_comparable(a: Saying, b: Saying) -> bool:
    """Two people's claims about one company are neither the same nor at odds, however alike they sound."""
    ours, theirs = set(a.entities), set(b.entities)
    return ours <= theirs or theirs <= ours or a.entities[0] == b.entities[0]


def _place(query: Query, verdicts: dict[Pair, Verdict | None]) -> Wording:
    saying = query.saying
    wording = Wording(timeline=query.key, thread=query.key, holder=query.contribution, saying=saying)
    judged = [(near, verdicts.get((near.saying.sentence, saying.sentence))) for near in query.near]
    twins = [near for near, verdict in judged if verdict == "same" and _may_merge(saying, near.saying)]
    rivals = [near for near, verdict in judged if verdict == "contradicts"]
    if twins:
        wording.thread = twins[0].thread
    if twins or rivals:
        # Rivals share a timeline, where their dates decide whether they are at odds.
        wording.timeline = (twins or rivals)[0].timeline
    if sides := {side_of(near.thread, near.saying.negated) for near in rivals if near.timeline == wording.timeline}:
        wording.opposes = {side_of("", saying.negated): tuple(sorted(sides))}
    return wording


def _may_merge(a: Saying, b: Saying) -> bool:
    ours, theirs = set(a.entities), set(b.entities)
    return a.negated == b.negated and (ours <= theirs or theirs <= ours)
