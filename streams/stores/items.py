"""What a store keeps, and the conditions by which it is asked for it."""

from collections.abc import Set
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Kind = Literal["claim", "turn", "passage", "entity", "rejection", "curation", "expiry"]

# Stand for "no bound" among days and milliseconds, so that stores compare plain integers.
NEVER_BEFORE = -(2**53)
NEVER_AFTER = 2**53


@dataclass(slots=True)
class Item:
    """A claim, a turn, a passage of a long turn, an entity or a rejection. Days and milliseconds count from 1970."""

    # "KIND:ID", unique in the store.
    key: str
    kind: Kind
    group_id: str
    # The claim or entity as published, or a turn's text and speaker. A claim's also has its `history`.
    record: dict[str, Any]
    # What is embedded. An item with none gets no vector.
    text: str = ""
    # Its word stems, each with its BM25 weight.
    terms: dict[str, float] = field(default_factory=dict)
    # Opaque tokens for exact filters, such as the speaker. No label is also a term.
    labels: Set[str] = frozenset()
    # The first and last millisecond at which it was said.
    said_from: int = 0
    said_until: int = 0
    # The millisecond at which it was first published.
    known_from: int = 0
    # The days on which any of its versions may have held. The end is not among them.
    held_from: int = NEVER_BEFORE
    held_until: int = NEVER_AFTER
    # A digest of a turn's group and conversation, and text that sorts it among the turns of that conversation.
    thread: str = ""
    place: str = ""


# The fields that are strings or integers.
PLAIN_FIELDS = tuple(one.name for one in fields(Item) if one.name not in ("record", "terms", "labels"))


@dataclass(frozen=True, slots=True)
class Scope:
    """The items of one kind in one group that meet every condition given."""

    group_id: str
    kind: Kind
    # An item needs one label from each set.
    labels: tuple[frozenset[str], ...] = ()
    said_from: int | None = None
    said_until: int | None = None
    known_at: int | None = None
    day: int | None = None

    def comparisons(self) -> list[tuple[str, str, int]]:
        """The conditions on numbers, each as a field of `Item`, an operator of SQL and a value."""
        wanted = [
            ("said_until", ">=", self.said_from),
            ("said_from", "<=", self.said_until),
            ("known_from", "<=", self.known_at),
            ("held_from", "<=", self.day),
            ("held_until", ">=", None if self.day is None else self.day + 1),
        ]
        return [(name, operator, value) for name, operator, value in wanted if value is not None]

    def admits(self, item: Item) -> bool:
        return (
            (item.group_id, item.kind) == (self.group_id, self.kind)
            and all(not choice.isdisjoint(item.labels) for choice in self.labels)
            and all(
                getattr(item, name) >= value if operator == ">=" else getattr(item, name) <= value
                for name, operator, value in self.comparisons()
            )
        )
