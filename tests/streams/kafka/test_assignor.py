import pytest
from aiokafka import TopicPartition

from factmill.streams.kafka.assignor import Member, share

TOPICS = frozenset(f"t{number}" for number in range(10))


def rebalance(counts, before, names, topics=lambda _: TOPICS):
    after = share(counts, {name: Member(topics(name), frozenset(before.get(name, ())), 1) for name in names})
    everything = [TopicPartition(topic, number) for topic in counts for number in range(counts[topic])]
    assert sorted(p for owned in after.values() for p in owned) == sorted(everything)
    for topic in counts:
        shares = [sum(p.topic == topic for p in after[name]) for name in names if topic in topics(name)]
        assert max(shares) - min(shares) <= 1
    return after


def moved(before, after):
    return sum(len(set(owned) - set(after.get(name, ()))) for name, owned in before.items())


@pytest.mark.parametrize("partitions", [1, 6, 8, 9, 12, 16, 24, 96])
def test_a_ninth_worker_takes_only_its_share_and_gives_back_only_that(partitions):
    counts, eight = dict.fromkeys(TOPICS, partitions), {}
    for size in range(1, 9):
        eight = rebalance(counts, eight, "abcdefgh"[:size])
    nine = rebalance(counts, eight, "abcdefghi")

    assert 0 < moved(eight, nine) <= 0.15 * partitions * len(TOPICS)
    assert max(map(len, nine.values())) - min(map(len, nine.values())) <= 1
    assert moved(nine, rebalance(counts, nine, "abcdefghi")) == 0
    assert moved(nine, rebalance(counts, nine, "bcdefghi")) <= 1.5 * len(nine["a"])


def test_workers_get_only_the_topics_that_they_read():
    after = rebalance({"t0": 4, "t1": 4}, {}, "abc", lambda name: frozenset({"t0" if name == "a" else "t1"}))

    assert [len(after[name]) for name in "abc"] == [4, 2, 2]


def test_a_worker_that_was_frozen_does_not_take_back_what_has_moved():
    first, second = TopicPartition("t0", 0), TopicPartition("t0", 1)
    members = {"new": Member(TOPICS, frozenset({first}), 5), "old": Member(TOPICS, frozenset({first, second}), 2)}

    assert share({"t0": 2}, members) == {"new": [first], "old": [second]}
