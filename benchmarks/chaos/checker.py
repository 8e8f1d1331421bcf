"""Judges a run from its topics alone. It imports nothing of factmill, and reads with another Kafka client."""

import copy
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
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
# A fragment's group and id.
Name = tuple[str, str]


@dataclass(frozen=True)
class Verdict:
    lost: int
    doubled: int
    out_of_order: int
    inflated_confidence: int
    back_from_forgotten: int
    # Valid records that ended as dead letters. That is allowed when a call fails four times while others succeed.
    valid_dead_letters: int

    @property
    def passed(self) -> bool:
        return not (
            self.lost or self.doubled or self.out_of_order or self.inflated_confidence or self.back_from_forgotten
        )


def read_topics(broker: str, prefix: str) -> Topics:
    names = ("fragments", "extractions", "dead-letters", "receipts", "claims")
    topics = {}
    for name in names:
        reads = _read(broker, prefix + name)
        # A claim is published whole each time that it changes, and only its last record is judged.
        kept = {read.key: read for read in reads}.values() if name == "claims" else reads
        topics[name] = [read._replace(value=_parsed(read.value)) for read in kept]
    return topics


def _read(broker: str, topic: str) -> Iterator[Read]:
    options = {"isolation.level": "read_committed", "enable.partition.eof": True, "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": broker, "group.id": "checker", "log_level": 0, **options})
    left = set(consumer.list_topics(timeout=60).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in left])
    while left:
        for message in consumer.consume(1000, 0.2):
            if error := message.error():
                if error.code() != KafkaError._PARTITION_EOF:
                    raise RuntimeError(error)
                left.discard(message.partition())
                continue
            header = dict(message.headers() or ()).get("factmill-origin")
            origin = tuple(map(int, header.split(b":")[-2:])) if header else None
            yield Read(message.partition(), message.offset(), message.key(), message.value(), origin)
    consumer.close()


def _parsed(value: bytes | None) -> Any:
    try:
        return json.loads(value) if value else None
    except ValueError:
        return None


def check(topics: Topics, replays: Mapping[str, int]) -> Verdict:
    """`replays` says how often each group was replayed. Each replay may publish each of its results once more."""
    sent = {(read.partition, read.offset): read for read in topics["fragments"]}
    valid = _valid(topics["fragments"])
    failed = Counter(read.origin for read in topics["dead-letters"] if read.value and read.value["status"] == "open")
    endings = failed + Counter(read.origin for read in topics["receipts"])
    owed, allowed, forgotten = _survivors(topics["fragments"], valid, set(failed))

    revisions = Counter((*_name(read), read.value["revision"]) for read in topics["extractions"])
    current = {_name(read): read for read in topics["extractions"]}
    current = {name: read for name, read in current.items() if read.value["status"] == "OK"}
    # Every input is owed one receipt or one dead letter. Only a retraction in its group can have a turn read again.
    retractions = {origin for origin, read in sent.items() if _is_retraction(read)}
    forgetting = {sent[origin].value["group_id"] for origin in retractions}
    made = {(*_name(read), read.value["revision"]): _first_origin(read) for read in topics["extractions"]}
    rereads = Counter(origin for (group, _, _), origin in made.items() if group in forgetting)

    def spare(origin: tuple[int, int]) -> int:
        group = sent[origin].key.decode()
        return replays.get(group, 0) + (0 if _is_retraction(sent[origin]) else max(0, rereads[origin] - 1))

    missing_support, inflated = _check_claims(list(current.values()), topics["claims"])
    return Verdict(
        lost=len(sent.keys() - endings.keys()) + len(owed - current.keys()) + missing_support,
        doubled=sum(max(0, count - 1 - spare(origin)) for origin, count in endings.items())
        + sum(max(0, count - 1 - replays.get(group, 0)) for (group, _, _), count in revisions.items())
        + sum(revision > 1 and group not in forgetting for group, _, revision in revisions)
        + len(current.keys() - allowed - forgotten),
        out_of_order=_out_of_order(topics["extractions"], failed.keys() | retractions)
        + _out_of_order(topics["receipts"], set(failed)),
        inflated_confidence=inflated,
        back_from_forgotten=len((current.keys() | _quoted(topics["claims"])) & (forgotten - allowed))
        + _published_after_retraction(topics["extractions"]),
        valid_dead_letters=len(valid & failed.keys()),
    )


def _valid(sent: list[Read]) -> set[tuple[int, int]]:
    return {
        (read.partition, read.offset) for read in sent if isinstance(read.value, dict) and read.value.get("content")
    }


def _name(extraction: Read) -> Name:
    return extraction.value["group_id"], extraction.value["fragment_id"]


def _first_origin(extraction: Read) -> tuple[int, int]:
    return extraction.value["origin"]["partition"], extraction.value["origin"]["offset"]


def _is_retraction(read: Read) -> bool:
    return isinstance(read.value, dict) and "op" in read.value


def _survivors(
    sent: list[Read], valid: set[tuple[int, int]], failed: set[tuple[int, int]]
) -> tuple[set[Name], set[Name], set[Name]]:
    """The fragments that must have a result, those that may, and those that were ever retracted."""
    owed: set[Name] = set()
    speakers: dict[str, dict[str, str]] = defaultdict(dict)
    forgotten = set()
    for read in sent:
        if (origin := (read.partition, read.offset)) in valid:
            speakers[read.value["group_id"]][read.value["id"]] = read.value["speaker"]
            if origin not in failed:
                owed.add((read.value["group_id"], read.value["id"]))
        elif _is_retraction(read):
            group = read.value["group_id"]
            for identifier, speaker in list(speakers[group].items()):
                if read.value.get("id") == identifier or read.value.get("speaker_id") == speaker:
                    del speakers[group][identifier]
                    owed.discard((group, identifier))
                    forgotten.add((group, identifier))
    return owed, {(group, identifier) for group, known in speakers.items() for identifier in known}, forgotten


def _quoted(claims: list[Read]) -> set[Name]:
    latest = filter(None, {read.key: read.value for read in claims}.values())
    return {(claim["group_id"], entry["fragment_id"]) for claim in latest for entry in claim["provenance"]}


def _published_after_retraction(extractions: list[Read]) -> int:
    """Counts a fragment that came back even for a moment. One that was sent anew has a later origin."""
    retracted: dict[Name, tuple[int, int]] = {}
    count = 0
    for read in extractions:
        if read.value["status"] == "RETRACTED":
            retracted[_name(read)] = _first_origin(read)
        else:
            count += _first_origin(read) < retracted.get(_name(read), (0, 0))
    return count


def _out_of_order(results: list[Read], excused: set[tuple[int, int]]) -> int:
    """Looks at each input's first result, since a replay repeats it. Retractions overtake, and failures are retried."""
    last: dict[bytes | None, tuple[int, int]] = {}
    seen, count = set(excused), 0
    for read in results:
        if read.origin not in seen:
            seen.add(read.origin)
            count += read.origin < last.get(read.key, read.origin)
            last[read.key] = read.origin
    return count


def _check_claims(extractions: list[Read], claims: list[Read]) -> tuple[int, int]:
    """Works out each claim's support from the current extractions, and compares the last record of each."""
    support: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    # All fragments have one timestamp, so the number in the id orders them, even one that was retracted and sent anew.
    for read in sorted(extractions, key=lambda read: int(read.value["fragment_id"].removeprefix("f"))):
        for relation in read.value["relations"]:
            triple = (relation["from_entity"], relation["relation_type"], relation["to_entity"])
            # A speaker counts once, with their first word on it.
            support[read.value["group_id"], *triple].setdefault(read.value["speaker"], relation["confidence"])
    missing, inflated, seen = 0, 0, set()
    for claim in filter(None, {read.key: read.value for read in claims}.values()):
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


def planted_faults(topics: Topics, replays: Mapping[str, int]) -> dict[str, Topics]:
    """Copies of a run's topics, each with one fault, by the count that must then be above zero."""
    extractions, claims = topics["extractions"], topics["claims"]
    excused = {read.key for read in topics["fragments"] if _is_retraction(read)} | {name.encode() for name in replays}
    first = next(index for index, read in enumerate(extractions) if read.key not in excused)
    later = next(
        index for index, read in enumerate(extractions) if index > first and read.key == extractions[first].key
    )
    swapped = list(extractions)
    swapped[first], swapped[later] = swapped[later], swapped[first]
    boast = copy.deepcopy(next(read for read in reversed(claims) if read.value))
    boast.value["confidence"]["lower"] += 0.05
    # A retracted fragment, which may never have had a result, is given one.
    _, allowed, forgotten = _survivors(topics["fragments"], _valid(topics["fragments"]), set())
    group, identifier = min(forgotten - allowed)
    revenant = copy.deepcopy(extractions[first])
    revenant.value.update(group_id=group, fragment_id=identifier)
    return {
        "lost": topics | {"extractions": extractions[:first] + extractions[first + 1 :]},
        "doubled": topics | {"extractions": [*extractions, extractions[first]]},
        "out_of_order": topics | {"extractions": swapped},
        "inflated_confidence": topics | {"claims": [*claims, boast]},
        "back_from_forgotten": topics | {"extractions": [*extractions, revenant]},
    }
