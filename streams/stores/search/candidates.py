"""Gathers what may answer a question: by words, by meaning, by the names of entities and by time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from factmill.streams.stores.contract import Vector, best, cosines
from factmill.streams.stores.days import Period, labels_to_find
from factmill.streams.stores.indexing import Range, dated_periods, passages_of, place_of, said_at, sentence_of
from factmill.streams.stores.items import NEVER_AFTER, Item, Scope
from factmill.streams.stores.search.entities import other_names
from factmill.streams.stores.search.hits import cited_spans
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.question import Question
from factmill.streams.stores.terms import roots_of, terms_of, weight_in, weighted_terms
from factmill.streams.stores.validity import day_of, validity

_LEAST_DEPTH, _MOST_DEPTH = 30, 1000
# Cosines are cheap to fetch, and also serve the items that are found in other ways.
_COSINES_KNOWN = 5
_COMMON = 300
_REACH = 3
# Turns further apart than this are not one exchange.
_LONGEST_PAUSE_MS = 6 * 3600 * 1000
_SOURCES_FOLLOWED = 3
_MOST_INSTRUCTIONS = 50
# The cosine that a plan is taken to have with a question for plans.
_PLAN_COSINE = 0.55
# That of the rest of a long reply. With none at all, any one of the question's words would make it an answer.
_NEVER_EMBEDDED = 0.15


@dataclass(eq=False)
class Candidate:
    """A claim, or a passage of a turn. A short turn is one passage."""

    item: Item
    span: Range | None
    text: str
    terms: Mapping[str, float]
    # Its BM25 score, as a share of that of a usual text that has each of the question's words once.
    words: float = 0
    cosine: float = 0
    # The cross-encoder's logit, for the best few.
    verdict: float | None = None
    # The chance that it helps to answer, where the larger model was asked.
    helps: float = 0
    is_timely: bool = False
    # The passages around it, each with its distance in turns. Earlier ones are negative.
    nearby: dict["Candidate", int] = field(default_factory=dict)
    # A passage's claims, or a claim's passages.
    linked: set["Candidate"] = field(default_factory=set)
    score: float = 0
    relevance: float = 0

    @property
    def is_a_question(self) -> bool:
        return self.text.endswith(("?", "？"))

    @property
    def before(self) -> list["Candidate"]:
        """The passages of the turn that it follows, as far as they were found."""
        return [other for other, distance in self.nearby.items() if distance == -1]


class Vectors(NamedTuple):
    question: Vector
    # Items that have no stored vector yet, each with one made for this search.
    recent: Sequence[tuple[Item, Vector]]


class Candidates:
    def __init__(self, memory: Memory, question: Question, vectors: Vectors | None) -> None:
        self.depth = min(max(_LEAST_DEPTH, memory.query.tokens // 16, memory.query.limit), _MOST_DEPTH)
        self._memory = memory
        self._question = question
        self._vectors = vectors
        self._found: dict[tuple[str, int], Candidate] = {}
        self._cosines: dict[tuple[str, int], float] = {}
        # For each kind, the cosine that an item is taken to have if it is not among the nearest.
        self._least_cosine: dict[str, float] = {}
        self._names = other_names(memory.store, memory.query.groups, question.text)
        size, counts = self._frequencies()
        # "OPS 4177" is an identifier if the memory has it as one.
        self.identifiers = question.identifiers | {term for term in question.joined if counts[term]}
        self._counts = {term: counts[term] for term in (*question.terms, *sorted(self.identifiers))}
        self._rarity = {term: math.log(1 + (max(size - n, 0) + 0.5) / (n + 0.5)) for term, n in self._counts.items()}

    def all(self) -> list[Candidate]:
        return list(self._found.values())

    def find(self) -> None:
        memory, question, keys = self._memory, self._question, list[str]()
        for scope in memory.scopes("claim", "turn", "passage"):
            keys += self._search(scope, self.depth if scope.kind == "turn" else self.depth * 2 // 3)
            if question.wants_plans and scope.kind == "claim":
                plans = self._latest(replace(scope, labels=(*scope.labels, frozenset(["profile_plan"]))), self.depth)
                keys += self._note_cosines(scope, dict.fromkeys(plans, _PLAN_COSINE))
            if question.translation:
                keys += memory.store.by_words(scope, terms_of(question.translation.words), self.depth // 2)
            if question.periods:
                then = replace(scope, labels=(*scope.labels, frozenset().union(*map(labels_to_find, question.periods))))
                keys += self._search(then, self.depth * 2 // 3)
                keys += self._latest(then, self.depth // 2)
            elif question.wants_latest and not question.terms:
                keys += self._latest(scope, self.depth)
        self._add(keys)

    def list_latest(self) -> None:
        self._add([key for scope in self._memory.scopes("claim", "turn") for key in self._latest(scope, self.depth)])

    def instructions(self) -> list[Candidate]:
        """The standing ones, whatever the question."""
        keys = []
        for scope in self._memory.scopes("claim"):
            standing = replace(scope, labels=(*scope.labels, frozenset(["profile_instruction"])))
            if own := self._latest(standing, _MOST_INSTRUCTIONS):
                self._by_meaning(standing, _MOST_INSTRUCTIONS)
                keys += own
        return self._add(keys)

    def add_sources(self, claims: Sequence[Candidate]) -> None:
        sources = {claim: self._memory.sources(claim.item.key)[-_SOURCES_FOLLOWED:] for claim in claims}
        admitted = set(self._memory.admitted([key for keys in sources.values() for key in keys]))
        for claim, keys in sources.items():
            for key in admitted.intersection(keys):
                self._link(claim, key)

    def add_claims(self, passages: Sequence[Candidate]) -> None:
        citing = self._memory.citing({passage.item.key for passage in passages})
        admitted = set(self._memory.admitted([key for keys in citing.values() for key in keys]))
        for turn, keys in citing.items():
            for key in admitted.intersection(keys):
                self._link(self._candidate(key, 0), turn)

    def add_nearby(self, passages: Sequence[Candidate]) -> None:
        memory = self._memory
        turns = {passage.item.key: passage.item for passage in passages}
        around = {key: memory.store.around(turn, _REACH) for key, turn in turns.items()}
        admitted = set(memory.admitted(memory.keep(one for sides in around.values() for side in sides for one in side)))
        for passage in passages:
            before, after = around[passage.item.key]
            for distance, turn in (*zip(range(-1, -_REACH - 1, -1), before, strict=False), *enumerate(after, 1)):
                if turn.key in admitted and abs(turn.said_from - passage.item.said_from) <= _LONGEST_PAUSE_MS:
                    self._candidate(turn.key, self._best_passage(turn.key)).nearby[passage] = -distance

    def _search(self, scope: Scope, depth: int) -> list[str]:
        terms = [*self._rarity, *(name for names in self._names.values() for name in names)]
        # A common word finds enough by itself.
        rare = (term for term in terms if self._counts.get(term, 0) < _COMMON)
        terms = list(dict.fromkeys([*terms, *(root for term in rare for root in roots_of(term))]))
        by_words = self._memory.store.by_words(scope, terms, depth)
        return [*by_words, *list(self._by_meaning(scope, depth * _COSINES_KNOWN))[:depth]]

    def _by_meaning(self, scope: Scope, limit: int) -> dict[str, float]:
        if self._vectors is None:
            return {}
        near = self._memory.store.by_meaning(scope, self._vectors.question, limit)
        if recent := [(item, own) for item, own in self._vectors.recent if scope.admits(item)]:
            values = cosines(np.array([own for _, own in recent]), self._vectors.question)
            near = best(near | dict(zip((item.key for item, _ in recent), values, strict=True)), limit)
        if len(near) == limit:
            self._least_cosine.setdefault(scope.kind, 0.8 * min(near.values()))
        self._note_cosines(scope, near)
        return near

    def _note_cosines(self, scope: Scope, near: dict[str, float]) -> list[str]:
        for key, cosine in near.items():
            place = place_of(key) if scope.kind == "passage" else (key, 0)
            self._cosines[place] = max(cosine, self._cosines.get(place, cosine))
        return list(near)

    def _latest(self, scope: Scope, limit: int) -> list[str]:
        items = self._memory.store.latest(scope, limit)
        return [item.key for item in items] if scope.kind == "passage" else self._memory.keep(items)

    def _add(self, keys: Iterable[str]) -> list[Candidate]:
        places = [place_of(key) if key.startswith("passage:") else (key, None) for key in dict.fromkeys(keys)]
        admitted = set(self._memory.admitted([key for key, _ in places]))
        by_passage = {key for key, number in places if number is not None}
        return [
            self._candidate(key, self._best_passage(key) if number is None else number)
            for key, number in places
            if key in admitted and (number is not None or key not in by_passage)
        ]

    def _best_passage(self, key: str) -> int:
        item = self._memory.items[key]
        if item.kind == "claim" or len(spans := passages_of(item)) == 1:
            return 0
        if found := [number for number in range(len(spans)) if (key, number) in self._found]:
            return max(found, key=lambda number: self._found[key, number].words)
        content = item.record["content"].casefold()
        counts = [sum(self._rarity[t] for t in self._rarity if t in content[start:end]) for start, end in spans]
        return counts.index(max(counts))

    def _link(self, claim: Candidate, turn: str) -> None:
        item = self._memory.items[turn]
        start, _ = next(iter(cited_spans(item, self._memory.claim(claim.item.key))), (0, 0))
        passage = self._candidate(turn, sum(end <= start for _, end in passages_of(item)))
        passage.linked.add(claim)
        claim.linked.add(passage)

    def _candidate(self, key: str, number: int) -> Candidate:
        item = self._memory.items[key]
        # A sink may have shortened the turn since its passage was found.
        number = min(number, len(passages_of(item)) - 1) if item.kind == "turn" else 0
        if (key, number) not in self._found:
            made = self._claim(item) if item.kind == "claim" else self._passage(item, passages_of(item)[number])
            made.words = self._words(made.terms)
            low, high = made.span or (0, 1)
            # Its vector would know the words that were rejected.
            if not any(start < high and low < end for start, end in item.record.get("hidden", ())):
                kind = "passage" if "passages" in item.record else item.kind
                made.cosine = self._cosines.get((key, number), self._least_cosine.get(kind, 0))
                if number and self._vectors and item.record["role"] == "assistant":
                    made.cosine = made.cosine or _NEVER_EMBEDDED
            self._found[key, number] = made
        return self._found[key, number]

    def _claim(self, item: Item) -> Candidate:
        claim = self._memory.claim(item.key)
        made = Candidate(item, None, sentence_of(claim), item.terms)
        if self._question.periods:
            # What has an end held all the way to it. What has none may be an event of one day.
            days, periods = validity(claim), dated_periods(claim)
            if days.over != NEVER_AFTER or claim.superseded_by:
                periods.append(Period(days.start, max(days.known_until, days.start + 1)))
            if not periods:
                self._memory.load(sources := self._memory.sources(item.key))
                said = zip(claim.provenance, map(self._memory.zone, sources), strict=True)
                periods = [Period.of(day_of(entry.said_at.astimezone(zone).date())) for entry, zone in said]
            made.is_timely = self._is_asked_about(periods)
        return made

    def _passage(self, turn: Item, span: Range) -> Candidate:
        text = turn.record["content"][span[0] : span[1]]
        is_whole = len(text) == len(turn.record["content"])
        made = Candidate(turn, span, " ".join(text.split()), turn.terms if is_whole else weighted_terms(text))
        if self._question.periods:
            named = [Period(*one[2:4]) for one in turn.record.get("periods", ()) if span[0] <= one[0] < span[1]]
            if translation := self._question.translation:
                named += [one.period for one in translation.periods_in(text, said_at(turn))]
            made.is_timely = self._is_asked_about([*named, Period.of(day_of(said_at(turn).date()))], but_longer=True)
        return made

    def _is_asked_about(self, periods: list[Period], *, but_longer: bool = False) -> bool:
        """A turn that speaks of "this year" is not about one day of it."""
        return any(
            asked.overlaps(one) and not (but_longer and one.length > 7 * asked.length)
            for asked in self._question.periods
            for one in periods
        )

    def _words(self, terms: Mapping[str, float]) -> float:
        weights = (
            rarity * max(weight_in(terms, form) for form in (term, *self._names.get(term, ())))
            for term, rarity in self._rarity.items()
        )
        return sum(weights) / (sum(self._rarity.values()) or 1)

    def _frequencies(self) -> tuple[int, dict[str, float]]:
        """One scale for all kinds and groups, and the same in every store."""
        size, counts = 0, dict.fromkeys((*self._question.terms, *self._question.joined), 0.0)
        for scope in self._memory.scopes("claim", "turn") if counts else ():
            more, found = self._memory.store.frequencies(scope.group_id, scope.kind, counts)
            size, counts = size + more, {term: count + found.get(term, 0) for term, count in counts.items()}
        return size, counts
