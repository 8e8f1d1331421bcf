"""A memory that version 1 stored opens with its ids, and one replay repairs what its judge merged wrongly.

`wrong_merges_v1.jsonl` holds the topics as release 38c40fc left them after eleven turns with the built-in models. Each
line is a topic, a key, a value and a timestamp. Never edit it.
"""

import asyncio
import json
import time
from pathlib import Path

import pytest

from factmill.schemas import Extraction, Topic, digest
from factmill.schemas.internal import Outcome
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.topics import ensure_pipeline
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.state.checkpoint import CHECKPOINT_KEY
from tests.agents.claims.mill import Mill, entity, said_of
from tests.support.outputs import current
from tests.support.processes import factmill

RECORDS = [json.loads(line) for line in Path(__file__).with_name("wrong_merges_v1.jsonl").read_text().splitlines()]


def stored(name):
    return [(key, json.loads(value)) for topic, key, value, _ in RECORDS if topic == name]


def by_turns(claims):
    return {tuple(entry["fragment_id"] for entry in one["provenance"]): one for one in claims}


def standing(claims):
    return {turns: [one[name] for name in ("id", "status", "valid_at", "invalid_at")] for turns, one in claims.items()}


BEFORE = by_turns(one for _, one in stored("claims"))
EXTRACTIONS = [Extraction.model_validate(one) for _, one in stored("extractions")]


@pytest.fixture
def mill(local_models):
    mill = Mill(local_models=local_models, scope=digest("g"))
    mill.store.changes.update({key: value.encode() for topic, key, value, _ in RECORDS if topic == "state.outcomes"})
    del mill.store.changes[CHECKPOINT_KEY]
    mill.topics[Topic.CLAIMS], mill.topics[Topic.ENTITIES] = stored("claims"), stored("entities")
    return mill


async def test_it_opens_with_its_receipts_and_goes_on_under_its_ids(mill):
    for _, receipt in stored("receipts"):
        await mill.deliver(
            Outcome(kind="duplicate", fragment_id=receipt["fragment_id"], conversation_id="c"), mill.origin()
        )
        assert receipt.items() <= mill.receipts[-1].items()
    assert standing(by_turns(mill.claims)) == standing(BEFORE)

    receipt = await mill.say(entity("Ann"), said_of("Ann|bought|a kayak"), speaker="Ann")
    assert [one["claim_id"] for one in receipt["claims_corroborated"]] == [BEFORE["5", "6"]["id"]]


async def test_a_replay_of_the_same_extractions_repairs_it_once(mill):
    assert {("1", "2"), ("3", "4")} <= BEFORE.keys()
    for extraction in EXTRACTIONS:
        await mill.apply(extraction, replay="r")

    after = by_turns(mill.claims)
    assert "peanuts" in after["2",]["raw_expression"] and "donates" in after["4",]["raw_expression"]
    assert (after["1",]["id"], after["5", "6"]["id"]) == (BEFORE["1", "2"]["id"], BEFORE["5", "6"]["id"])
    assert (after["7",]["id"], after["10",]["status"]) == (BEFORE["7",]["id"], "superseded")

    state, published = dict(mill.store.changes), len(mill.topics[Topic.CLAIMS])
    for extraction in EXTRACTIONS:
        await mill.apply(extraction, replay="again")
    assert (dict(mill.store.changes), len(mill.topics[Topic.CLAIMS])) == (state, published)


async def test_it_can_be_forgotten_without_a_replay(mill):
    for extraction in EXTRACTIONS:
        await mill.apply(extraction.model_copy(update={"status": "RETRACTED", "revision": 2}))
    await mill.forget("none")
    assert (mill.claims, mill.entities, mill.tables) == ([], {}, {"fragment"})


@pytest.mark.kafka
async def test_one_factmill_replay_repairs_it(kafka_settings):
    settings = kafka_settings.model_copy(update={"partitions": 1})
    async with Cluster.connect(settings) as cluster, connected(new_producer(settings), settings) as producer:
        await ensure_pipeline(cluster)
        for topic, key, value, timestamp in RECORDS:
            if key == CHECKPOINT_KEY:
                # Offsets start again, as the internal topics are not in the file. The turns then arrive as duplicates.
                value = json.dumps(json.loads(value) | {"frontier": 0})
            # Kafka refuses a record from the future.
            sent = min(timestamp, int(time.time() * 1000)) if topic == "fragments" else None
            await producer.send_and_wait(settings.prefix + topic, value.encode(), key.encode(), timestamp_ms=sent)

    async with asyncio.timeout(180), KafkaRunner(settings) as runner:
        assert standing(by_turns((await current(runner, "claims")).values())) == standing(BEFORE)
        await factmill(settings, "replay", "fragments")
        after = by_turns((await current(runner, "claims")).values())

    assert {("1",), ("2",), ("3",), ("4",)} <= after.keys()
    assert (after["1",]["id"], after["7",]["id"]) == (BEFORE["1", "2"]["id"], BEFORE["7",]["id"])
