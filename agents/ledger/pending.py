"""Retractions that have been sent but have not yet reached their turn, so that they can overtake what they withdraw."""

import re
from collections.abc import Iterable
from dataclasses import replace

from factmill.agents.core.records import Delivery
from factmill.agents.ledger.jobs import Erasure
from factmill.agents.ledger.labels import Labels, selector
from factmill.schemas import Origin, RecordError, Retraction, digest
from factmill.schemas.decoding import decode, validate

# The word itself, a JSON escape of a letter, or the NUL bytes of UTF-16 and UTF-32.
_SIGNS = re.compile(rb"retract|\\u00[4-7]|\0")

# A group's scope, a selector, and the origin up to which it withdraws.
Notice = tuple[str, str, Origin]


def as_retraction(value: bytes | None) -> Retraction | None:
    """The valid retraction in a record's value, if it holds one. Most other values are not even parsed."""
    if value is None or not _SIGNS.search(value.lower()):
        return None
    try:
        fields = decode(value)
        return validate(Retraction, fields) if "op" in fields else None
    except RecordError:
        return None


class PendingRetractions:
    """Held in memory only. Each is already committed to a topic, so acting on it early is safe."""

    def __init__(self) -> None:
        self._by_scope: dict[str, dict[str, Origin]] = {}
        # Those that `take_unapplied` has not handed out, by scope and selector.
        self._unapplied: dict[str, dict[str, Erasure]] = {}

    def add(self, delivery: Delivery, retraction: Retraction) -> bool:
        """Returns whether it withdraws anything more than those that were known."""
        scope, key, origin = digest(delivery.group_id), selector(retraction), delivery.envelope.origin
        limits = self._by_scope.setdefault(scope, {})
        if key in limits and origin.rank <= limits[key].rank:
            return False
        limits[key] = origin
        quiet = replace(delivery, envelope=delivery.envelope.model_copy(update={"quiet": True, "erased": 0}))
        self._unapplied.setdefault(scope, {})[key] = Erasure(quiet, retraction, is_early=True)
        return True

    def take_unapplied(self, scope: str) -> Erasure | None:
        """A copy of one of the group's retractions, to be carried out ahead of its turn. Each is given once."""
        unapplied = self._unapplied.get(scope)
        return unapplied.popitem()[1] if unapplied else None

    def has_any(self, scope: str) -> bool:
        return scope in self._by_scope

    def withdraws(self, scope: str, labels: Labels, origin: Origin) -> bool:
        if not (limits := self._by_scope.get(scope)):
            return False
        return any(key in limits and origin.rank <= limits[key].rank for key in labels.selectors())

    def notices(self) -> list[Notice]:
        return [(scope, key, origin) for scope, limits in self._by_scope.items() for key, origin in limits.items()]

    def drop(self, notices: Iterable[Notice]) -> None:
        """Call this once they have taken effect: the cut-offs in the state then do their job."""
        for scope, key, origin in notices:
            if (limits := self._by_scope.get(scope)) and limits.get(key) == origin:
                del limits[key]
                self._unapplied[scope].pop(key, None)
                if not limits:
                    del self._by_scope[scope], self._unapplied[scope]
