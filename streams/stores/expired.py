"""Keeps an expired turn out of every answer from its very moment, before a worker has forgotten it."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, cast

from factmill.agents.core import clock
from factmill.streams.stores.changes import turn_key
from factmill.streams.stores.contract import Store, Vector
from factmill.streams.stores.items import Item, Scope
from factmill.streams.stores.terms import label
from factmill.streams.stores.validity import to_ms

_EVERY = 10**9


def without_expired(store: Store, groups: Iterable[str]) -> Store:
    """The store as it may be read now. That is the store itself, except while an expiry is overdue."""
    now = to_ms(clock.now())
    due = (item for group in groups for item in store.latest(Scope(group, "expiry", said_until=now), _EVERY))
    turns = {item.key.replace("expiry", "turn", 1) for item in due}
    return cast(Store, _Unexpired(store, turns)) if turns else store


class _Unexpired:
    """Leaves out these turns, their passages, their quotes, and the claims and entities that rest on them alone."""

    def __init__(self, store: Store, turns: set[str]) -> None:
        self._store = store
        self._turns = turns

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def get(self, keys: Collection[str]) -> dict[str, Item]:
        return {item.key: item for item in self._shown(self._store.get(keys).values())}

    def latest(self, scope: Scope, limit: int) -> list[Item]:
        wanted = limit
        while True:
            shown = self._shown(found := self._store.latest(scope, wanted))
            if len(shown) >= limit or len(found) < wanted:
                return shown[:limit]
            wanted *= 4

    def around(self, turn: Item, reach: int) -> tuple[list[Item], list[Item]]:
        before, after = self._store.around(turn, reach)
        return self._shown(before), self._shown(after)

    def unembedded(self, limit: int, group_id: str | None = None) -> list[Item]:
        return self._shown(self._store.unembedded(limit, group_id))

    def by_words(self, scope: Scope, terms: Collection[str], limit: int) -> dict[str, float]:
        return self._scored(self._store.by_words(scope, terms, limit))

    def by_meaning(self, scope: Scope, vector: Vector, limit: int) -> dict[str, float]:
        return self._scored(self._store.by_meaning(scope, vector, limit))

    def _scored(self, scores: dict[str, float]) -> dict[str, float]:
        shown = self.get(scores)
        return {key: score for key, score in scores.items() if key in shown}

    def _shown(self, items: Iterable[Item]) -> list[Item]:
        return [item for item in items if self._trim(item)]

    def _trim(self, item: Item) -> bool:
        """Whether anything is left of it."""
        if item.kind in ("turn", "passage"):
            return f"turn:{item.key.split(':')[1]}" not in self._turns
        if item.kind == "entity":
            about = Scope(item.group_id, "claim", (frozenset([label("entity", item.record["id"])]),))
            return bool(self.latest(about, 1)) or not self._store.latest(about, 1)
        if item.kind == "claim":
            sources: Sequence[dict[str, Any]] = item.record["provenance"]
            left = [
                one
                for one in sources
                if turn_key(item.group_id, one["conversation_id"], one["fragment_id"]) not in self._turns
            ]
            item.record = item.record | {"provenance": left}
            return bool(left) or not sources
        return True
