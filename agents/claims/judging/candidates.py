"""Finds the claims that a statement must meet. It decides nothing, so it may run ahead on a draft of the state."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from factmill.agents.claims.books.contributions import CONTRIBUTIONS
from factmill.agents.claims.books.words import word_set
from factmill.agents.claims.judging.cases import Case, may_bear_on
from factmill.agents.claims.judging.neighbours import Neighbours
from factmill.agents.claims.timelines.claim_state import CLAIM_STATES
from factmill.agents.core.state import State
from factmill.schemas import Ontology, digest

# More are fetched than are judged, since fields settle some.
_SPARE = 3
# What a word adds to the cosine of the only claim that shares it, and the fewest letters of such a word.
_RARE_WORD, _SHORTEST_RARE = 0.3, 4

Scored = tuple[float, Case]


@lru_cache(1024)
def pool_of(scope: str, *, is_open: bool) -> str:
    """Claims that are over have a pool of their own, so that a long history cannot crowd out what holds."""
    return digest("claims", scope, is_open)[:16]


@dataclass(slots=True)
class Candidates:
    neighbours: Neighbours
    ontology: Ontology
    # How many the judge sees for each statement, and the least cosine at which two are compared.
    most: int = 6
    least_similarity: float = 0.35

    @property
    def fetched(self) -> int:
        return self.most * _SPARE

    @property
    def least_cosine(self) -> float:
        """A rare word can make up the rest."""
        return max(self.least_similarity - _RARE_WORD, 0)

    def exist(self, state: State, case: Case) -> bool:
        pools = (pool_of(case.contribution.scope, is_open=is_open) for is_open in (True, False))
        return any(self.neighbours.size(state, pool) for pool in pools)

    async def stored(self, state: State, case: Case, *, may_store: bool, own: str | None = None) -> dict[str, Scored]:
        """By claim, its last statement. A claim that is over matters only to what was said before it, or to forget."""
        found: dict[str, Scored] = {}
        for is_open in (True, False):
            pool = pool_of(case.contribution.scope, is_open=is_open)
            size = self.neighbours.size(state, pool)
            if size == 0 or (size == 1 and self.neighbours.has(state, pool, own)):
                continue
            nearest = await self.neighbours.search(
                state,
                case.contribution.text,
                pool,
                least=self.least_cosine,
                most=self.fetched,
                sentence_of=lambda claim: _sentence(state, claim),
                may_store=may_store,
            )
            for claim, score in nearest.items():
                if claim == own or not (stored := CLAIM_STATES.view(state, claim)):
                    continue
                rank, key = stored.latest[-1]
                if (is_open or rank > case.rank or case.contribution.forgets) and (
                    one := CONTRIBUTIONS.view(state, key)
                ):
                    found[claim] = score, Case(key, one)
        return found

    def chosen(self, case: Case, scored: Iterable[Scored]) -> list[Case]:
        """The nearest few. Of several with the same words, the last."""
        ordered = sorted(
            _with_rare_words(case, scored), key=lambda one: (one[0], one[1].rank, one[1].key), reverse=True
        )
        distinct: dict[object, Case] = {}
        for score, other in ordered:
            if score < self.least_similarity or len(distinct) == self.most:
                break
            if may_bear_on(case, other, self.ontology):
                distinct.setdefault(other.wording, other)
        return list(distinct.values())


def _with_rare_words(case: Case, scored: Iterable[Scored]) -> list[Scored]:
    """An embedder rates a shared subject above a shared "Kubernetes", so a word that few of them have counts extra."""
    said = case.contribution
    own = {word for word in word_set(said.text) if len(word) >= _SHORTEST_RARE}
    own.difference_update(word_set(said.provenance.speaker or ""), word_set(said.predicate))
    beside_subject = own - word_set(said.subject)

    counts: dict[str, int] = {}
    shared = []
    for score, other in scored:
        theirs = other.contribution
        has_one_subject = said.subject_name and said.subject_name == theirs.subject_name
        shared.append((score, other, common := (beside_subject if has_one_subject else own) & word_set(theirs.text)))
        for word in common:
            counts[word] = counts.get(word, 0) + 1
    return [
        (round(score + _RARE_WORD * (1 / min(map(counts.__getitem__, common)) if common else 0), 3), other)
        for score, other, common in shared
    ]


def _sentence(state: State, claim: str) -> str:
    stored = CLAIM_STATES.get(state, claim)
    voice = stored and CONTRIBUTIONS.get(state, stored.course.voice)
    if not voice:
        raise KeyError("a pool lists a claim that is not stored")
    return voice.text
