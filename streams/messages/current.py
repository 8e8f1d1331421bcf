"""What the output topics say now: the latest of each thing, less all that was replaced or retracted."""

import heapq
from collections import defaultdict
from typing import Any, TypeVar

from factmill.schemas import Claim, DeadLetter, Message, Topic
from factmill.schemas.topics import COMPACTED
from factmill.streams.messages.records import Published
from factmill.streams.messages.types import OUTPUT_TOPICS

MessageT = TypeVar("MessageT", bound=Message)

_Name = tuple[str | None, ...]

# The fields that name what a record is a revision of.
_REVISED = {
    Topic.EXTRACTIONS: ("group_id", "conversation_id", "fragment_id"),
    Topic.RELATIONSHIPS: ("group_id", "conversation_id", "request_id"),
}


class Current:
    """Takes each partition's records in order. With `most`, it keeps only that many of a topic, the newest."""

    def __init__(self, *, group_id: str | None = None, most: int | None = None) -> None:
        self.group_id = group_id
        self._most = most
        self._kept: dict[Topic, dict[_Name, Published]] = defaultdict(dict)
        self._standing: dict[Topic, set[_Name]] = defaultdict(set)
        self._retracted: set[_Name] = set()

    def add(self, published: Published) -> None:
        topic, value = published.topic, published.value
        if value is not None and self.group_id not in (None, value["group_id"]):
            return
        name, kept = _name(published, value), self._kept[topic]
        gone = value is None or value.get("status") in ("RETRACTED", "resolved")
        if topic is Topic.EXTRACTIONS:
            (self._retracted.add if gone else self._retracted.discard)(name)
        if gone:
            kept.pop(name, None)
            self._standing[topic].discard(name)
            return
        kept[name] = published
        self._standing[topic].add(name)
        # Entities are small, and a claim that is kept may name any of them.
        if self._most and len(kept) > 2 * self._most and topic is not Topic.ENTITIES:
            self._trim(topic, self._most)

    def count(self, kind: type[Message]) -> int:
        """Includes those that were not kept."""
        return len(self._standing[OUTPUT_TOPICS[kind]])

    def records(self, topic: Topic) -> list[Published]:
        if self._most and topic is not Topic.ENTITIES:
            self._trim(topic, self._most)
        return list(self._kept[topic].values())

    def all(self, kind: type[MessageT]) -> list[MessageT]:
        return [kind.model_validate(published.value) for published in self.records(OUTPUT_TOPICS[kind])]

    @property
    def claims(self) -> list[Claim]:
        """Claims trail extractions, so one may still quote a fragment that is known to be retracted."""
        return [
            claim
            for claim in self.all(Claim)
            if self._retracted.isdisjoint((claim.group_id, p.conversation_id, p.fragment_id) for p in claim.provenance)
        ]

    @property
    def dead_letters(self) -> list[DeadLetter]:
        """The open ones, in the order that their records were sent."""
        return sorted(self.all(DeadLetter), key=lambda letter: letter.source.rank)

    def _trim(self, topic: Topic, most: int) -> None:
        kept = self._kept[topic]
        newest = set(heapq.nlargest(most, kept, key=lambda n: (kept[n].record.timestamp_ms, kept[n].record.offset)))
        self._kept[topic] = {name: published for name, published in kept.items() if name in newest}


def _name(published: Published, value: Any) -> _Name:
    if published.topic in COMPACTED or value is None:
        return (published.key,)
    return tuple(value.get(field) for field in _REVISED.get(published.topic, ("id",)))
