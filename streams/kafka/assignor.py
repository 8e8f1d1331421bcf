"""Shares partitions among workers, moving as few as it can: each move restores state and repeats calls in flight.

aiokafka's own sticky assignor evens out only the totals, so it may give one worker all partitions of the busiest
topic. It also keeps its memory on the class, where two workers of one process would share it.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from aiokafka import TopicPartition
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata

_VERSION = 0


@dataclass(frozen=True)
class Member:
    topics: frozenset[str]
    owned: frozenset[TopicPartition] = frozenset()
    # Of the assignment that `owned` comes from. A worker that was frozen comes back with an old one.
    generation: int = 0


def share(counts: Mapping[str, int], members: Mapping[str, Member]) -> dict[str, list[TopicPartition]]:
    """Each topic is even to within one partition among its readers, and so are the totals where that allows."""
    owners = {
        partition: name
        for name, member in sorted(members.items(), key=lambda pair: pair[1].generation)
        for partition in member.owned
        if partition.topic in member.topics and partition.partition < counts.get(partition.topic, 0)
    }
    shares: dict[str, dict[str, list[TopicPartition]]] = {
        topic: {name: [] for name in sorted(members) if topic in members[name].topics} for topic in sorted(counts)
    }
    totals = dict.fromkeys(members, 0)

    def give(partition: TopicPartition, name: str) -> None:
        shares[partition.topic][name].append(partition)
        totals[name] += 1

    def by_load(topic: str) -> list[str]:
        return sorted(shares[topic], key=lambda name: (len(shares[topic][name]), totals[name]))

    def even_out(topic: str, *, least_gap: int) -> bool:
        """Moves one partition if that evens out the topic, or with a gap of 1, the totals."""
        names = by_load(topic)
        receiver, giver = names[0], names[-1]
        gap = len(shares[topic][giver]) - len(shares[topic][receiver])
        if gap < least_gap or (gap == 1 and totals[giver] - totals[receiver] < 2):
            return False
        totals[giver] -= 1
        give(shares[topic][giver].pop(), receiver)
        return True

    for partition, name in sorted(owners.items()):
        give(partition, name)
    topics = [topic for topic, readers in shares.items() if readers]
    for topic in topics:
        for partition in (TopicPartition(topic, number) for number in range(counts[topic])):
            if partition not in owners:
                give(partition, by_load(topic)[0])
        while even_out(topic, least_gap=2):
            pass
    while sum(even_out(topic, least_gap=1) for topic in topics):
        pass
    return {name: sorted(p for readers in shares.values() for p in readers.get(name, ())) for name in members}


class StickyAssignor:
    """One for each consumer. Each member tells the group's leader what it had."""

    name = "factmill-sticky"

    def __init__(self) -> None:
        self._owned: list[TopicPartition] = []
        self._generation = 0

    def metadata(self, topics: Iterable[str]) -> ConsumerProtocolMemberMetadata:
        had = {"generation": self._generation, "owned": _by_topic(self._owned)}
        return ConsumerProtocolMemberMetadata(_VERSION, sorted(topics), json.dumps(had).encode())

    def on_assignment(self, assignment: ConsumerProtocolMemberAssignment) -> None:
        self._owned, self._generation = assignment.partitions(), int(assignment.user_data or 0)

    def assign(
        self, cluster: Any, members: Mapping[str, ConsumerProtocolMemberMetadata]
    ) -> dict[str, ConsumerProtocolMemberAssignment]:
        known = {name: _member(metadata) for name, metadata in members.items()}
        topics = {topic for member in known.values() for topic in member.topics}
        counts = {topic: len(cluster.partitions_for_topic(topic) or ()) for topic in topics}
        generation = b"%d" % (max(member.generation for member in known.values()) + 1)
        return {
            name: ConsumerProtocolMemberAssignment(_VERSION, list(_by_topic(partitions).items()), generation)
            for name, partitions in share(counts, known).items()
        }


def _member(metadata: ConsumerProtocolMemberMetadata) -> Member:
    had = json.loads(metadata.user_data)
    owned = (TopicPartition(topic, number) for topic, numbers in had["owned"].items() for number in numbers)
    return Member(frozenset(metadata.subscription), frozenset(owned), had["generation"])


def _by_topic(partitions: Iterable[TopicPartition]) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for partition in partitions:
        numbers[partition.topic].append(partition.partition)
    return numbers
