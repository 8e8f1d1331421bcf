"""Finds a query's claims and turns, and ranks them.

Each kind is searched by words and by meaning, and the two scores are added. Then the kinds help each other: a turn
gains from the claims that cite it, and a claim from its turns. A turn also gains from those around it, because an
answer often has none of the words of the question that it follows.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from factmill.schemas import Claim
from factmill.streams.stores import history
from factmill.streams.stores.contract import UNRELATED_COSINE, Store, Vector, best, cosines
from factmill.streams.stores.items import Item, Scope
from factmill.streams.stores.search.entities import find_entities, neighbours_of
from factmill.streams.stores.search.hits import claim_hit, has_ended_since, source_key, tense_of, turn_hit
from factmill.streams.stores.search.query import Query
from factmill.streams.stores.search.rejections import Rejections
from factmill.streams.stores.search.results import Hit, Neighbour
from factmill.streams.stores.terms import label, terms_of
from factmill.streams.stores.validity import Tense, day_of, to_ms

_MOST_TERMS = 48
_LEAST_DEPTH, _MOST_DEPTH = 60, 1000
# A good match scores from about this.
_GOOD_COSINE = 0.5
# The share of a score that passes from a claim to its turns, from a turn to its claims, and to nearby turns.
_TO_TURN, _TO_CLAIM = 0.5, 0.25
_TO_LATER, _TO_EARLIER = (0.45, 0.2), (0.2, 0.2)
# Turns further apart than this are not one exchange.
_LONGEST_PAUSE_MS = 6 * 3600 * 1000
# For a turn of someone else, when the query names a speaker.
_OTHER_SPEAKER = 0.5
# For a claim that is not a current fact.
_NOT_CURRENT = 0.8
_SOURCES_FOLLOWED = 3
_CLAIMS_FOR_NEIGHBOURS = 1000


class Ranking:
    """One search. `recent` are items that have no stored vector yet, each with one made for this search."""

    def __init__(
        self, store: Store, query: Query, now: datetime, vector: Vector | None, recent: Sequence[tuple[Item, Vector]]
    ) -> None:
        self._store = store
        self._query = query
        self._now = min(now, query.known_at or now)
        self._vector = vector
        self._recent = recent
        self._terms = list(dict.fromkeys(terms_of(query.query)))[:_MOST_TERMS]
        self._depth = min(max(_LEAST_DEPTH, query.tokens // 10, 2 * query.limit), _MOST_DEPTH)
        self._rejections = Rejections(store, query.group_id)
        self._items: dict[str, Item] = {}
        self._claims: dict[str, tuple[Claim, Tense] | None] = {}
        self.entities, labels = find_entities(store, query.group_id, query.entity) if query.entity else ([], None)
        self._claim_scope, self._turn_scope = query.scope("claim", labels), query.scope("turn", labels)

    def hits(self) -> tuple[list[Hit], list[Hit]]:
        """The claims and the turns, each with the best first."""
        claims = {key: score for key, score in self._find(self._claim_scope).items() if self._is_wanted(key)}
        turns = self._find(self._turn_scope)
        if self._query.query.strip():
            turns = self._with_nearby(self._with_sources(turns, claims))
        turns = best(turns, self._depth * 2 // 3)
        citing = self._claims_citing(turns)
        if self._query.query.strip():
            for key, score in _spread(turns, citing, _TO_CLAIM).items():
                if self._is_wanted(key):
                    claims[key] = claims.get(key, 0) + score
        return self._claim_hits(claims), self._turn_hits(turns, citing)

    def neighbours(self) -> list[Neighbour]:
        if not self.entities:
            return []
        keys = self._keep(self._store.latest(self._claim_scope, _CLAIMS_FOR_NEIGHBOURS))
        claims = (self._claim(key)[0] for key in keys if self._is_wanted(key))
        return neighbours_of(self._store, self.entities, claims)

    def _find(self, scope: Scope) -> dict[str, float]:
        if not self._query.query.strip():
            latest = self._keep(self._store.latest(scope, self._depth))
            return {key: 1 - rank / len(latest) / 2 for rank, key in enumerate(latest)}
        scores = defaultdict(float, self._scaled(self._store.by_words(scope, self._terms, self._depth), 0, 0))
        if self._vector is not None:
            near = self._store.by_meaning(scope, self._vector, self._depth)
            if recent := [(item, vector) for item, vector in self._recent if scope.admits(item)]:
                values = cosines(np.array([vector for _, vector in recent]), self._vector)
                near = best(near | dict(zip((item.key for item, _ in recent), values, strict=True)), self._depth)
            for key, score in self._scaled(near, UNRELATED_COSINE, _GOOD_COSINE).items():
                scores[key] += score
        found = best(scores, self._depth)
        self._load(found)
        return {key: score for key, score in found.items() if key in self._items and self._still_matches(key)}

    def _still_matches(self, key: str) -> bool:
        item = self._items[key]
        return "hidden" not in item.record or not item.terms.keys().isdisjoint(self._terms)

    def _scaled(self, scores: dict[str, float], least: float, good: float) -> dict[str, float]:
        """From 1 for the best, if it is `good`, to nearly 0 for the last of a full list."""
        if not scores:
            return {}
        floor = max(least, 0.95 * min(scores.values())) if len(scores) == self._depth else least
        span = max(good, *scores.values()) - floor
        return {key: (score - floor) / span for key, score in scores.items() if score > floor}

    def _with_sources(self, turns: dict[str, float], claims: dict[str, float]) -> dict[str, float]:
        sources = {key: self._sources(key)[-_SOURCES_FOLLOWED:] for key in best(claims, self._depth // 2)}
        gains = _spread(claims, sources, _TO_TURN)
        self._load(gains)
        return turns | {key: turns.get(key, 0) + gain for key, gain in gains.items() if self._admits(key)}

    def _with_nearby(self, turns: dict[str, float]) -> dict[str, float]:
        scores = defaultdict(float, turns)
        for key, score in best(turns, self._depth // 2).items():
            turn = self._items[key]
            before, after = self._store.around(turn, len(_TO_LATER))
            for nearby, share in (*zip(before, _TO_EARLIER, strict=False), *zip(after, _TO_LATER, strict=False)):
                if self._turn_scope.admits(nearby) and abs(nearby.said_from - turn.said_from) <= _LONGEST_PAUSE_MS:
                    self._keep([nearby])
                    scores[nearby.key] += share * score
        speakers = {key: self._items[key].record["speaker"] or "" for key in scores}
        named = {speaker for speaker in set(speakers.values()) if not set(terms_of(speaker)).isdisjoint(self._terms)}
        return {k: s * (_OTHER_SPEAKER if named and speakers[k] not in named else 1) for k, s in scores.items()}

    def _claims_citing(self, turns: Iterable[str]) -> dict[str, list[str]]:
        """Whatever the filters say, since any claim can show that a turn is out of date."""
        citing: dict[str, list[str]] = {key: [] for key in turns}
        if citing:
            labels = frozenset(label("turn", key) for key in citing)
            scope = Scope(self._query.group_id, "claim", (labels,), known_at=self._claim_scope.known_at)
            for key in self._keep(self._store.latest(scope, 20 * len(citing))):
                for source in citing.keys() & self._sources(key):
                    citing[source].append(key)
        return citing

    def _claim_hits(self, scores: dict[str, float]) -> list[Hit]:
        scores = best(scores, self._depth)
        # Whoever finds a fact that was replaced needs the one that replaced it.
        successors = {key: [f"claim:{one}"] for key in scores if (one := self._claim(key)[0].superseded_by)}
        inherited = _spread(scores, successors, 1)
        self._load(inherited)
        scores |= {key: max(score, scores.get(key, 0)) for key, score in inherited.items() if self._is_wanted(key)}
        claims = {key: self._claim(key) for key in scores}
        self._load(source_key(c, entry) for c, _ in claims.values() for entry in c.provenance if not entry.speaker)
        day = day_of(self._query.on or self._now)
        hits = [claim_hit(claim, tense, day, scores[key], self._items) for key, (claim, tense) in claims.items()]
        for hit in hits:
            if hit.state != "current":
                hit.score = round(hit.score * _NOT_CURRENT, 4)
        return sorted(hits, key=lambda hit: (-hit.score, hit.id))

    def _turn_hits(self, scores: dict[str, float], citing: dict[str, list[str]]) -> list[Hit]:
        hits = []
        for key, score in scores.items():
            turn, claims = self._items[key], [self._claim(one) for one in citing[key]]
            if not (self._query.on and any(tense in ("past", "future") for _, tense in claims)):
                hits.append(turn_hit(turn, score, self._terms, is_outdated=has_ended_since(turn, claims)))
        return [hit for hit in hits if hit]

    def _load(self, keys: Iterable[str]) -> None:
        if missing := set(keys) - self._items.keys():
            self._keep(item for item in self._store.get(missing).values() if item.group_id == self._query.group_id)

    def _keep(self, items: Iterable[Item]) -> list[str]:
        return [self._items.setdefault(item.key, item).key for item in self._rejections.applied(list(items))]

    def _admits(self, key: str) -> bool:
        item = self._items.get(key)
        return item is not None and (self._turn_scope if item.kind == "turn" else self._claim_scope).admits(item)

    def _is_wanted(self, key: str) -> bool:
        known = self._known(key) if self._admits(key) else None
        if known is None or (self._query.on and known[1] in ("past", "future")):
            return False
        # The index knows only the first and the last time that it was said.
        since, until = self._query.since, self._query.until
        said = [entry.said_at for entry in known[0].provenance]
        return not (since or until) or any((since or at) <= at <= (until or at) for at in said)

    def _known(self, key: str) -> tuple[Claim, Tense] | None:
        """The claim as it was known at the time asked about."""
        if key not in self._claims:
            record, known_at = self._items[key].record, self._query.known_at
            claim: Claim | None = Claim.model_validate(record)
            if claim and known_at:
                claim = history.as_known_at(claim, record["history"], to_ms(known_at))
            self._claims[key] = (claim, tense_of(claim, self._query.on, self._now)) if claim else None
        return self._claims[key]

    def _claim(self, key: str) -> tuple[Claim, Tense]:
        if (known := self._known(key)) is None:
            raise KeyError(key)
        return known

    def _sources(self, key: str) -> list[str]:
        known = self._known(key)
        return [source_key(known[0], entry) for entry in known[0].provenance] if known else []


def _spread(scores: dict[str, float], links: dict[str, list[str]], share: float) -> dict[str, float]:
    """For each key that is linked to, a share of the best score among those that link to it."""
    gains: dict[str, float] = defaultdict(float)
    for key, targets in links.items():
        for target in targets:
            gains[target] = max(gains[target], share * scores[key])
    return gains
