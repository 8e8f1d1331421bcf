"""Scores the candidates, and decides whether any of them answers the question.

A candidate's `score` ranks it in one search. Its own words and meaning count most. It also gains from the turns around
it, because an answer often has none of the words of the question that it follows.
Its `relevance` uses only measures that mean the same in every search, so it can tell that the best is still no good.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from factmill.streams.stores.indexing import dated_periods
from factmill.streams.stores.search.candidates import Candidate, Candidates
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.question import Question
from factmill.streams.stores.validity import day_of, from_ms

Rerank = Callable[[str, Sequence[str]], Sequence[float]]


class Readers(NamedTuple):
    """Each reads a question with some texts."""

    # The cross-encoder, which gives logits.
    rerank: Rerank | None = None
    # A larger model, which gives chances. It knows that knitting is a hobby, and takes ten times as long.
    second_opinion: Rerank | None = None


# The best so many are followed to their neighbours, claims and turns.
_FOLLOWED, _QUESTIONS_FOLLOWED = 14, 6
# The cross-encoder is most of a search's time. It reads the best few, and more only while it has found no answer.
_AT_ONCE, _RERANKED, _MOST_RERANKED = 3, 6, 12
_SURE_VERDICT = -3.0
# It gives about -11 to whatever is unrelated, and mostly more than this to what is of some use.
_USEFUL_VERDICT = -9.0
# The cosine, with a share for the words, that is as good as that. Below the last, a verdict must be better.
# A question that the cross-encoder cannot read has no second chance, so less is asked of it.
_USEFUL_LIKENESS, _USEFUL_UNREAD, _ALIKE = 0.39, 0.33, 0.22
# Those two make this relevance. If no candidate has as much, nothing is known. A hit needs the second.
_ANSWERS, _RELATED = 0.1, 0.01
# The larger model reads so many texts that have this cosine.
_RECONSIDERED, _WORTH_RECONSIDERING = 8, 0.18
# With the first chance a text answers, and those with the second are listed with it. If none has that, nothing does.
_HELPS, _MAY_HELP = 0.2, 0.05
# Shares of the best relevance. With the first a hit is shown whatever its score, and with less than the second never.
_NEARLY_AS_RELEVANT, _FAR_LESS_RELEVANT = 0.4, 0.04


@dataclass(frozen=True)
class Weights:
    """What each signal adds to a score. A score is a logarithm: one more is about e times as likely to be wanted."""

    words: float = 1.8
    meaning: float = 5.0
    verdict: float = 0.1
    helps: float = 3.0
    # Shares of the match of the turn before, of that turn if it is a question, and of any other nearby.
    previous: float = 0.25
    asked: float = 0.45
    nearby: float = 0.17
    other_speaker: float = -2.8
    assistant: float = -4.0
    timely: float = 2.0
    latest: float = 3.0
    identifier: float = 6.0
    not_current: float = -0.3
    # What scores this much less than the best is left out.
    spread: float = 5.0


class Ranking:
    def __init__(self, memory: Memory, question: Question, candidates: Candidates, weights: Weights) -> None:
        self._memory = memory
        self._question = question
        self._candidates = candidates
        self._weights = weights
        self._is_read = question.is_english
        self._priors: dict[Candidate, float] = {}

    def best(self, readers: Readers) -> list[Candidate]:
        """Those that are worth showing, the best first. None are, if nothing answers the question."""
        candidates = self._candidates
        candidates.find()
        followed = max(_FOLLOWED, candidates.depth // 4)
        candidates.add_sources([one for one in self._scored() if not one.span][:followed])
        passages = [one for one in self._scored() if one.span][:followed]
        candidates.add_nearby([*passages, *self._questions(but=passages)])
        candidates.add_claims(passages)
        if readers.rerank and self._question.terms and self._is_read:
            self._rerank(readers.rerank)
        if readers.second_opinion and self._reconsider(readers.second_opinion) < _MAY_HELP:
            return []
        ranked = self._ranked()
        own = {one: self._relevance(one) for one in candidates.all()}
        if (most := max((own[one] for one in ranked), default=0)) < _ANSWERS:
            return []
        for one in ranked:
            # Of a passage's several claims, most are beside the point.
            linked = (other for other in one.linked if one.span or len(other.linked) == 1)
            one.relevance = max([own[one], *(own[other] / 2 for other in (*one.nearby, *linked))])
        if self._question.rules_out_other_times and self._weights.timely:
            ranked = [one for one in ranked if one.is_timely or own[one] >= _ANSWERS]
        good = [one for one in ranked if own[one] >= max(_ANSWERS, _NEARLY_AS_RELEVANT * most)]
        if self._question.wants_latest and self._weights.latest:
            ranked = self._latest_first(ranked, good)
        # The reply to a question that matches may have none of its words, and be an assistant's.
        questions = {one for one in good if one.is_a_question}
        good += [one for one in ranked if questions.intersection(one.before)]
        least_score = ranked[0].score - self._weights.spread
        is_a_list = self._question.wants_plans or any(one.helps for one in ranked)
        least = _ANSWERS if is_a_list else max(_RELATED, _FAR_LESS_RELEVANT * most**2)
        return [one for one in ranked if (one.score >= least_score and one.relevance >= least) or one in good]

    def instructions(self) -> list[Candidate]:
        """The nearest to the question first."""
        standing = self._candidates.instructions()
        for one in standing:
            one.relevance = one.relevance or self._relevance(one)
        return sorted(standing, key=lambda one: (-one.cosine - one.words, one.item.key))

    def _questions(self, but: list[Candidate]) -> list[Candidate]:
        """The best, whoever asked them: what Ana has told was mostly asked by someone else."""
        asking = (one for one in self._candidates.all() if one.span and one.is_a_question and one not in but)
        return sorted(asking, key=lambda one: (self._prior(one) - one.score, _rank(one)))[:_QUESTIONS_FOLLOWED]

    def _scored(self) -> list[Candidate]:
        everything, weights = self._candidates.all(), self._weights
        most_words = max((one.words for one in everything), default=0) or 1
        own = {one: weights.words * one.words / most_words + weights.meaning * one.cosine for one in everything}
        # Only what stands out is passed on.
        usual = sorted(own.values(), reverse=True)[2 * self._candidates.depth :][:1] or [weights.meaning * 0.2]
        match = {one: max(value - usual[0], 0) for one, value in own.items()}
        verdicts = [one.verdict for one in everything if one.verdict is not None]
        # One that was read and found wanting falls behind those that were not read.
        neutral = (min(verdicts) + max(verdicts)) / 2 if verdicts else 0
        for one in everything:
            one.is_timely = one.is_timely or any(other.is_timely for other in one.linked if not other.span)
            one.score = own[one] + self._prior(one) + self._from_nearby(one, match) + weights.timely * one.is_timely
            one.score += weights.helps * one.helps
            one.score += 0 if one.verdict is None else weights.verdict * (one.verdict - neutral)
        return sorted((one for one in everything if one.text), key=_rank)

    def _prior(self, one: Candidate) -> float:
        """The part of its score that depends on no other candidate."""
        if one not in self._priors:
            weights, asked, (speaker, role) = self._weights, self._question.speakers, self._speaker(one)
            self._priors[one] = (
                weights.other_speaker * (bool(asked) and asked.isdisjoint(self._about(one, speaker)))
                + weights.assistant * (role != "user")
                + weights.identifier * self._has_identifier(one)
                + weights.not_current * (not one.span and self._memory.tense(one.item.key) != "current")
            )
        return self._priors[one]

    def _from_nearby(self, one: Candidate, match: dict[Candidate, float]) -> float:
        weights, around = self._weights, dict[int, Candidate]()
        # An assistant's reply repeats the subject of its question, so it tells nothing new of the user's turns.
        for other, distance in (pair for pair in one.nearby.items() if pair[0].item.record["role"] == "user"):
            around[distance] = max(around.get(distance, other), other, key=match.__getitem__)
        gain = 0.0
        if previous := around.pop(-1, None):
            gain += match[previous] * (weights.previous + weights.asked * previous.is_a_question)
        return gain + weights.nearby * sum(map(match.__getitem__, around.values()))

    def _ranked(self) -> list[Candidate]:
        """What names only other identifiers is about something else, however alike they look."""
        ranked = self._scored()
        if self._candidates.identifiers:
            ranked = [one for one in ranked if self._has_identifier(one) or all(term[0] != "=" for term in one.terms)]
        return self._in_time(ranked)

    def _has_identifier(self, one: Candidate) -> bool:
        """A number by itself also names an identifier that it is a part of."""
        return any(wanted in one.terms or wanted[1:] in one.terms for wanted in self._candidates.identifiers)

    def _rerank(self, rerank: Rerank) -> None:
        """It is not given the speakers' names, since any text with the same name would pass for an answer."""
        unread, best = _unread(self._ranked()), -math.inf
        for count in range(0, _MOST_RERANKED, _AT_ONCE):
            is_settled = count >= _RERANKED and best >= _SURE_VERDICT and not self._question.wants_latest
            if is_settled or not (batch := list(islice(unread, _AT_ONCE))):
                break
            verdicts = rerank(self._question.in_first_person, [alike[0].text for alike in batch])
            for alike, verdict in zip(batch, verdicts, strict=True):
                for one in alike:
                    one.verdict = verdict
            best = max(best, *verdicts)

    def _reconsider(self, read: Rerank) -> float:
        """Returns the best chance."""
        near = [one for one in self._ranked() if one.cosine >= _WORTH_RECONSIDERING or one.words]
        batch = list(islice(_unread(near), _RECONSIDERED))
        chances = read(self._question.in_first_person, [alike[0].text for alike in batch])
        best = max(chances, default=0)
        for alike, chance in zip(batch, chances, strict=True):
            for one in alike:
                one.helps = chance if best >= _HELPS and chance >= _MAY_HELP else 0
        return best

    def _in_time(self, ranked: list[Candidate]) -> list[Candidate]:
        """People misremember dates, so what is of another time stays if it fits better than all of the time asked."""
        if not self._question.rules_out_other_times or not self._weights.timely:
            return ranked
        if not self._question.terms:
            return [one for one in ranked if one.is_timely]
        to_beat = max((one.score - self._weights.timely + 1.5 for one in ranked if one.is_timely), default=-math.inf)
        return [one for one in ranked if one.is_timely or one.score > to_beat]

    def _latest_first(self, ranked: list[Candidate], good: list[Candidate]) -> list[Candidate]:
        """The good matches all count as the best. The newest gains most, the next half as much, and so on."""
        top = ranked[0].score
        good = [*good, *(other for one in good for other in one.linked if one.span or len(other.linked) == 1)]
        days = sorted({self._day(one) for one in good}, reverse=True)
        for one in good:
            one.score = top + self._weights.latest / (1 + days.index(self._day(one)))
        return sorted(ranked, key=_rank)

    def _relevance(self, one: Candidate) -> float:
        question = self._question
        if self._has_identifier(one):
            return 1.0
        words = min(one.words, 1)
        # Nearly all of the words are enough by themselves. With no vector to go by, so are some.
        likeness = max(one.cosine, 0.25 * words) + 0.4 * words**3 if one.cosine else 0.3 * (words > 0) + 0.4 * words
        gain = 10 * (likeness - (_USEFUL_LIKENESS if self._is_read or not one.cosine else _USEFUL_UNREAD))
        if one.verdict is not None and one.verdict >= _USEFUL_VERDICT:
            # It guesses at small talk, and at what is not English.
            doubt = 10 * max(_ALIKE - likeness, 0) if one.cosine else 0
            gain = max(gain, 0.45 * (one.verdict - _USEFUL_VERDICT) - doubt)
        if one.is_timely or (question.wants_latest and not question.terms):
            gain = max(gain, 0) + 1
        return max(1 / (1 + (1 / _ANSWERS - 1) * math.exp(-gain)), one.helps and _ANSWERS + one.helps / 3)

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


def _unread(ranked: list[Candidate]) -> Iterator[list[Candidate]]:
    """Each with those that share its verdict: a passage says what its claims do, and its only claim says its gist."""
    read: set[Candidate] = set()
    for one in ranked:
        if one not in read:
            alike = [one, *(one.linked - read if not one.span or len(one.linked) == 1 else ())]
            read.update(alike)
            yield alike


def _rank(one: Candidate) -> tuple[float, int, str, tuple[int, int]]:
    return -round(one.score, 3), -one.item.said_until, one.item.key, one.span or (0, 0)
