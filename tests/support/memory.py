"""Output messages made by hand, for the programs that read them."""

from itertools import count

from factmill.agents.core.records import Record
from factmill.schemas import Claim, DeadLetter, Entity, Extraction, Rejection
from factmill.schemas.topics import COMPACTED
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.topics import ensure_topics
from factmill.streams.messages.current import Current
from factmill.streams.messages.records import Published
from factmill.streams.messages.types import OUTPUT_TYPES

SAID = "2025-03-01T09:00:00Z"
_ORIGIN = {"topic": "memory.fragments", "partition": 0, "offset": 0, "time": SAID}
_offsets = count()


def entity(name, type="Person", **fields):
    return Entity(**{"id": f"e-{name}", "group_id": "g", "name": name, "type": type} | fields)


def claim(subject, predicate, object, start=None, end=None, *, fragment_id="f", text=None, said_at=SAID, **fields):
    """Its evidence is the object's name in `text`."""
    at = text.index(object) if text else None
    entry = {
        "source_id": "s",
        "timestamp": SAID,
        "confidence_contribution": 0.9,
        "context": "",
        "fragment_id": fragment_id,
        "said_at": said_at,
        "evidence": [{"start": at, "end": at + len(object), "quote": object}] if text else [],
    }
    defaults = {
        "id": f"c-{subject}-{predicate}-{object}",
        "group_id": "g",
        "namespace": "g",
        "tier": "task",
        "change": "created",
        "status": "ended" if end else "active",
        "subject": subject,
        "predicate": predicate,
        "object": object,
        "raw_expression": f"{subject} {predicate} {object}",
        "valid_at": start and f"{start}T00:00:00Z",
        "invalid_at": end and f"{end}T00:00:00Z",
        "precision": "day",
        "ended": bool(end),
        "confidence": {"lower": 0.6, "upper": 0.9},
        "nato": "F3",
        "provenance": [entry],
        "source_count": 1,
        "subject_id": f"e-{subject}",
        "object_id": f"e-{object}",
    }
    return Claim(**defaults | fields)


def extraction(content, fragment_id="f", **fields):
    defaults = {"id": f"x{next(_offsets)}", "group_id": "g", "revision": 1, "origin": _ORIGIN, "said_at": SAID}
    return Extraction(**defaults | {"fragment_id": fragment_id, "content": content} | fields)


def rejection(turn, *words, **fields):
    """Of these words of the turn."""
    spans = [{"start": (at := turn.content.index(one)), "end": at + len(one)} for one in words]
    names = turn.model_dump(include={"group_id", "conversation_id", "fragment_id", "revision"})
    return Rejection(**names | {"id": f"r-{turn.fragment_id}", "spans": spans} | fields)


def letter(message, value=b"{", **fields):
    error = {"error_code": "INVALID_ARGUMENT", "message": message}
    defaults = {"id": "l", "agent": "intake", "attempts": 1, "group_id": "g", "stage": "work.fragments"}
    return DeadLetter(**defaults | {"error": error, "source": _ORIGIN, "original": {"value": value}} | fields)


def published(message, *, deleted=False):
    """The message on its topic, or its tombstone."""
    topic = next(topic for topic, kind in OUTPUT_TYPES.items() if isinstance(message, kind))
    key = message.id if topic in COMPACTED else message.group_id
    value = None if deleted else message.model_dump_json().encode()
    offset = next(_offsets)
    return Published(topic, Record(topic, 0, offset, offset, key.encode(), value))


def tombstone(message):
    return published(message, deleted=True)


def _as_published(items):
    return [item if isinstance(item, Published) else published(item) for item in items]


def known(*items, **options):
    current = Current(**options)
    for item in _as_published(items):
        current.add(item)
    return current


async def produce(settings, producer, *items):
    for item in _as_published(items):
        await producer.send(settings.topic_name(item.topic), item.record.value, item.record.key)
    await producer.flush()


async def publish(settings, *items):
    """Writes them to Kafka as a worker would have."""

    async with Cluster.connect(settings) as cluster, connected(new_producer(settings), settings) as producer:
        await ensure_topics(cluster, {item.topic for item in _as_published(items)})
        await produce(settings, producer, *items)
