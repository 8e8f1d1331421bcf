"""Judges a run from its topics alone. It imports nothing of factmill, and reads with another Kafka client."""

import copy
import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition


class Read(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: Any
    # The partition and offset of the input that caused it.
    origin: tuple[int, int] | None


Topics = dict[str, list[Read]]


@dataclass(frozen=True)
class Verdict:
    lost: int
    doubled: int
    out_of_order: int
    inflated_confidence: int
    # Valid records that ended as dead letters. That is allowed when a call fails four times while others succeed.
    valid_dead_letters: int

    @property
    def passed(self) -> bool:
        return not (self.lost or self.doubled or self.out_of_order or self.inflated_confidence)


def read_topics(broker: str, prefix: str) -> Topics:
    names = ("fragments", "extractions", "dead-letters", "receipts", "claims")
    return {name: _read(broker, prefix + name) for name in names}


def _read(broker: str, topic: str) -> list[Read]:
    options = {"isolation.level": "read_committed", "enable.partition.eof": True, "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": broker, "group.id": "checker", "log_level": 0, **options})
    left = set(consumer.list_topics(timeout=60).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in left])
    found = []
    while left:
        for message in consumer.consume(1000, 0.2):
            if error := message.error():
                if error.code() != KafkaError._PARTITION_EOF:
                    raise RuntimeError(error)
                left.discard(message.partition())
                continue
            header = dict(message.headers() or ()).get("factmill-origin")
            origin = tuple(map(int, header.split(b":")[-2:])) if header else None
            found.append(Read(message.partition(), message.offset(), message.key(), _parsed(message.value()), origin))
    consumer.close()
    return found


def _parsed(value: bytes | None) -> Any:
    try:
        return json.loads(value) if value else None
    except ValueError:
        return None


def check(topics: Topics) -> Verdict:
    sent = {(read.partition, read.offset): read.value for read in topics["fragments"]}
    valid = {origin for origin, value in sent.items() if isinstance(value, dict) and value.get("content")}
    failed = Counter(read.origin for read in topics["dead-letters"] if read.value and read.value["status"] == "open")
    # Every input is owed exactly one receipt or one dead letter, and every fragment exactly one extraction.
    endings = failed + Counter(read.origin for read in topics["receipts"])
    extracted = Counter((read.value["group_id"], read.value["fragment_id"]) for read in topics["extractions"])
    owed = {(sent[origin]["group_id"], sent[origin]["id"]) for origin in valid if origin not in failed}
    missing_support, inflated = _check_claims(topics)
    return Verdict(
        lost=len(sent.keys() - endings.keys()) + len(owed - extracted.keys()) + missing_support,
        doubled=sum(count - 1 for counts in (endings, extracted) for count in counts.values())
        + len(extracted.keys() - owed),
        out_of_order=_out_of_order(topics["extractions"]) + _out_of_order(topics["receipts"]),
        inflated_confidence=inflated,
        valid_dead_letters=len(valid & failed.keys()),
    )


def _out_of_order(results: list[Read]) -> int:
    last: dict[bytes | None, tuple[int, int]] = {}
    count = 0
    for read in results:
        count += read.origin < last.get(read.key, read.origin)
        last[read.key] = read.origin
    return count


def _check_claims(topics: Topics) -> tuple[int, int]:
    """Works out each claim's support from the published extractions, and compares the last record of each."""
    support: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for read in topics["extractions"]:
        for relation in read.value["relations"]:
            triple = (relation["from_entity"], relation["relation_type"], relation["to_entity"])
            # A speaker counts once, with their first word on it.
            support[read.value["group_id"], *triple].setdefault(read.value["speaker"], relation["confidence"])
    missing, inflated, seen = 0, 0, set()
    for claim in filter(None, {read.key: read.value for read in topics["claims"]}.values()):
        name = (claim["group_id"], claim["subject"], claim["predicate"], claim["object"])
        scores = support.get(name, {}).values()
        upper = 1 - math.prod(1 - score for score in scores)
        lower = max(scores, default=0) * (0.5 + 0.5 * min(len(scores) / 3, 1))
        excess = (
            claim["source_count"] - len(scores),
            claim["confidence"]["upper"] - upper,
            claim["confidence"]["lower"] - lower,
        )
        inflated += name in seen or max(excess) > 1e-3
        missing += min(excess) < -1e-3
        seen.add(name)
    return missing + len(support.keys() - seen), inflated


def planted_faults(topics: Topics) -> dict[str, Topics]:
    """Copies of a run's topics, each with one fault, by the count that must then be above zero."""
    extractions, claims = topics["extractions"], topics["claims"]
    first = extractions[0]
    swapped = list(extractions)
    later = next(index for index, read in enumerate(extractions) if index and read.key == first.key)
    swapped[0], swapped[later] = swapped[later], swapped[0]
    boast = copy.deepcopy(next(read for read in reversed(claims) if read.value))
    boast.value["confidence"]["lower"] += 0.05
    return {
        "lost": topics | {"extractions": extractions[1:]},
        "doubled": topics | {"extractions": [*extractions, extractions[-1]]},
        "out_of_order": topics | {"extractions": swapped},
        "inflated_confidence": topics | {"claims": [*claims, boast]},
    }
