"""Scores the candidates, and decides whether any of them answers the question.

A candidate's `score` ranks it in one search. Its own words and meaning count most. It also gains from the turns around
it, because an answer often has none of the words of the question that it follows, and from its claims or its turns.
Its `relevance` uses only measures that mean the same in every search, so it can tell that the best is still no good.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from factmill.streams.stores.indexing import dated_periods
from factmill.streams.stores.search.candidates import Candidate, Candidates
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.question import Question
from factmill.streams.stores.validity import day_of, from_ms

Rerank = Callable[[str, Sequence[str]], Sequence[float]]

# The best so many are followed to their neighbours, claims and turns.
_FOLLOWED = 14
# The cross-encoder is most of a search's time. It reads the best few, and more only while it has found no answer.
_RERANKED, _MOST_RERANKED = 5, 15
_SURE_VERDICT = -3.0
# It gives about the first to whatever is unrelated, and mostly more than the second to what is of some use.
_LEAST_VERDICT, _USEFUL_VERDICT = -11.0, -9.0
# The cosine, with a share for the words, that is as good as that; and that of unrelated texts.
_USEFUL_LIKENESS, _UNLIKE = 0.39, 0.15
# Those two make this relevance. If no candidate has as much, nothing is known. A hit needs the second.
_ANSWERS, _RELATED = 0.1, 0.01
_NEARLY_AS_RELEVANT = 0.6


@dataclass(frozen=True)
class Weights:
    """What each signal adds to a score. A score is a logarithm: one more is about e times as likely to be wanted."""

    words: float = 1.8
    meaning: float = 5.0
    verdict: float = 0.12
    # Shares of the match of the turn before, of that turn if it is a question, and of any other nearby.
    previous: float = 0.25
    asked: float = 0.2
    nearby: float = 0.17
    linked: float = 0.15
    other_speaker: float = -2.8
    assistant: float = -4.0
    timely: float = 2.0
    latest: float = 3.0
    identifier: float = 6.0
    not_current: float = -0.3
    # What scores this much less than the best is left out.
    spread: float = 7.0


class Ranking:
    def __init__(self, memory: Memory, question: Question, candidates: Candidates, weights: Weights) -> None:
        self._memory = memory
        self._question = question
        self._candidates = candidates
        self._weights = weights

    def best(self, rerank: Rerank | None) -> list[Candidate]:
        """Those that are worth showing, the best first. None are, if nothing answers the question."""
        candidates = self._candidates
        candidates.find()
        followed = max(_FOLLOWED, candidates.depth // 4)
        candidates.add_sources([one for one in self._scored() if not one.span][:followed])
        passages = [one for one in self._scored() if one.span][:followed]
        candidates.add_nearby(passages)
        candidates.add_claims(passages)
        if rerank and self._question.terms and self._question.is_english:
            self._rerank(rerank)
        ranked = self._in_time(self._with_identifiers(self._scored()))
        own = {one: self._relevance(one) for one in candidates.all()}
        for one in ranked:
            one.relevance = max([own[one], *(own[other] / 2 for other in (*one.nearby, *one.linked))])
        if max((own[one] for one in ranked), default=0) < _ANSWERS:
            return []
        if self._question.wants_latest and self._weights.latest:
            ranked = self._latest_first(ranked)
        least = min(ranked[0].score - self._weights.spread, next(one.score for one in ranked if own[one] >= _ANSWERS))
        return [one for one in ranked if one.relevance >= _RELATED and one.score >= least]

    def instructions(self) -> list[Candidate]:
        """The nearest to the question first."""
        standing = self._candidates.instructions()
        for one in standing:
            one.relevance = one.relevance or self._relevance(one)
        return sorted(standing, key=lambda one: (-one.cosine - one.words, one.item.key))

    def signals(self, everything: list[Candidate]) -> dict[Candidate, dict[str, float]]:
        weights, question = self._weights, self._question
        most_words = max((one.words for one in everything), default=0) or 1
        own = {one: weights.words * one.words / most_words + weights.meaning * one.cosine for one in everything}
        # Only what stands out is passed on.
        usual = sorted(own.values(), reverse=True)[2 * self._candidates.depth :][:1] or [weights.meaning * 0.2]
        match = {one: max(value - usual[0], 0) for one, value in own.items()}
        found = {}
        for one in everything:
            around: dict[int, Candidate] = {}
            # An assistant's reply repeats the subject of its question, so it tells nothing new of the user's turns.
            for other, distance in (pair for pair in one.nearby.items() if pair[0].item.record["role"] == "user"):
                around[distance] = max(around.get(distance, other), other, key=match.__getitem__)
            previous = around.pop(-1, None)
            speaker, role = self._speaker(one)
            found[one] = {
                "words": one.words / most_words,
                "meaning": one.cosine,
                "verdict": 0 if one.verdict is None else max(one.verdict - _LEAST_VERDICT, 0),
                "previous": match[previous] if previous else 0,
                "asked": match[previous] if previous and previous.text.endswith(("?", "？")) else 0,
                "nearby": sum(match[other] for other in around.values()),
                "linked": max((match[other] for other in one.linked), default=0),
                "other_speaker": bool(question.speakers) and question.speakers.isdisjoint(self._about(one, speaker)),
                "assistant": role != "user",
                "timely": one.is_timely or any(other.is_timely for other in one.linked if not other.span),
                "not_current": not one.span and self._memory.tense(one.item.key) != "current",
            }
        return found

    def _scored(self) -> list[Candidate]:
        everything = self._candidates.all()
        for one, signals in self.signals(everything).items():
            one.is_timely = bool(signals["timely"])
            one.score = sum(getattr(self._weights, name) * value for name, value in signals.items())
            if not self._question.identifiers.isdisjoint(one.terms):
                one.score += self._weights.identifier
        return sorted((one for one in everything if one.text), key=_rank)

    def _rerank(self, rerank: Rerank) -> None:
        """It is not given the speakers' names, since any text with the same name would pass for an answer."""
        best, count = _LEAST_VERDICT, 0
        for one in self._in_time(self._with_identifiers(self._scored())):
            is_settled = count >= _RERANKED and best >= _SURE_VERDICT and not self._question.wants_latest
            if is_settled or count == _MOST_RERANKED:
                break
            if one.verdict is None:
                [one.verdict] = rerank(self._question.in_first_person, [one.text])
                best, count = max(best, one.verdict), count + 1
                # A passage says what its claims do, and a passage's only claim says the gist of it.
                for other in one.linked if not one.span or len(one.linked) == 1 else ():
                    other.verdict = one.verdict if other.verdict is None else other.verdict

    def _with_identifiers(self, ranked: list[Candidate]) -> list[Candidate]:
        """What names only other identifiers is about something else, however alike they look."""
        wanted = self._question.identifiers
        return [
            one
            for one in ranked
            if not wanted or not wanted.isdisjoint(one.terms) or not any(term[0] == "=" for term in one.terms)
        ]

    def _in_time(self, ranked: list[Candidate]) -> list[Candidate]:
        """People misremember dates, so what is of another time stays if it fits better than all of the time asked."""
        if not self._question.rules_out_other_times or not self._weights.timely:
            return ranked
        if not self._question.terms:
            return [one for one in ranked if one.is_timely]
        to_beat = max((one.score - self._weights.timely + 1.5 for one in ranked if one.is_timely), default=-math.inf)
        return [one for one in ranked if one.is_timely or one.score > to_beat]

    def _latest_first(self, ranked: list[Candidate]) -> list[Candidate]:
        """The good matches all count as the best. The newest gains most, the next half as much, and so on."""
        top, most_relevant = ranked[0].score, max(one.relevance for one in ranked)
        good = [
            one for one in ranked if one.relevance >= _NEARLY_AS_RELEVANT * most_relevant or not self._question.terms
        ]
        days = sorted({self._day(one) for one in good}, reverse=True)
        for one in good:
            one.score = top + self._weights.latest / (1 + days.index(self._day(one)))
        return sorted(ranked, key=_rank)

    def _relevance(self, one: Candidate) -> float:
        question = self._question
        if not question.identifiers.isdisjoint(one.terms):
            return 1.0
        words = min(one.words, 1)
        # Nearly all of the words are enough by themselves. With no vector to go by, so are some.
        likeness = max(one.cosine, 0.25 * words) + 0.4 * words**3 if one.cosine else 0.3 * (words > 0) + 0.4 * words
        gain = 10 * (likeness - _USEFUL_LIKENESS)
        # The cross-encoder guesses at a text that is not English, so it cannot vouch for one that is nothing alike.
        if one.verdict is not None and one.verdict >= _USEFUL_VERDICT and (likeness >= _UNLIKE or not one.cosine):
            gain = max(gain, 0.45 * (one.verdict - _USEFUL_VERDICT))
        if (one.is_timely and question.rules_out_other_times) or (question.wants_latest and not question.terms):
            gain = max(gain, 0) + 1
        return 1 / (1 + (1 / _ANSWERS - 1) * math.exp(-gain))

    def _speaker(self, one: Candidate) -> tuple[str | None, str]:
        if one.span:
            return one.item.record["speaker"], one.item.record["role"]
        entries = self._memory.claim(one.item.key).provenance
        entry = next((entry for entry in entries if entry.role == "user"), entries[0] if entries else None)
        return (entry.speaker, entry.role) if entry else (None, "user")

    def _about(self, one: Candidate, speaker: str | None) -> set[str | None]:
        """Whom it may be about: its speaker, or one of those asked about whom a claim names."""
        return {speaker} if one.span else {speaker, *(name for name in self._question.speakers if name in one.text)}

    def _day(self, one: Candidate) -> int:
        """When it happened, if a claim tells, and else when it was said."""
        claims = [other for other in (one, *one.linked) if not other.span]
        dates = [period.first for claim in claims for period in dated_periods(self._memory.claim(claim.item.key))]
        said = day_of(from_ms(one.item.said_until))
        return max((day for day in dates if day <= self._memory.day), default=said)


def _rank(one: Candidate) -> tuple[float, int, str, tuple[int, int]]:
    return -round(one.score, 3), -one.item.said_until, one.item.key, one.span or (0, 0)
