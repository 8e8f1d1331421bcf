"""What each version stored must open in every later one. Never edit a `v*.jsonl`; a new version adds its own:

python -m tests.released.test_stored_formats > tests/released/v3.jsonl
"""

import asyncio
import base64
import json
import tempfile
from pathlib import Path

import pytest
from aiokafka import TopicPartition

from factmill.schemas import Topic
from factmill.schemas.topics import COMPACTED, INPUTS, INTERNAL
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.sender import Sender
from factmill.streams.kafka.topics import STATE_KEY, ensure_pipeline
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.state.checkpoint import CHECKPOINT_KEY
from tests.support.fake_model import FakeModel
from tests.support.outputs import current, eventually, values

FACT = {"group_id": "g", "current_episode": "In 2019.", "edge_fact": "I joined.", "reference_timestamp": 1.7e9}
DONE = [
    (Topic.FRAGMENTS, {"group_id": "g", "id": "1", "speaker": "Ines", "content": "I work at Orbel since 2019."}),
    (Topic.FRAGMENTS, {"group_id": "g", "idempotency_key": "k", "content": "Omar lives in Graz. Omar keeps bees."}),
    (Topic.FACTS, {"request_id": "r", "input": FACT}),
    (Topic.DOCUMENTS, {"group_id": "g", "id": "d", "content": "# Notes\n\nWanda lives in Porto."}),
    (Topic.LINKS, {"group_id": "g", "artifact_id": "a", "chunks": ["See b."], "candidates": ["b"]}),
]
OTHERS = [{"group_id": "g", "content": 7, "timestamp": "soon"}, {"op": "retract", "group_id": "g", "id": "gone"}]
WAITING = {"group_id": "g", "id": "2", "speaker": "Omar", "content": "Ines works at Orbel."}


@pytest.mark.kafka
@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("v*.jsonl")), ids=lambda path: path.stem)
async def test_a_pipeline_goes_on_from_what_an_earlier_version_stored(stored, kafka_settings, model):
    settings = kafka_settings.model_copy(update={"model": "openai:fake", "partitions": 1})
    async with Cluster.connect(settings) as cluster, connected(new_producer(settings), settings) as producer:
        await ensure_pipeline(cluster)
        for topic, key, value, headers in map(json.loads, stored.read_text().splitlines()):
            value = value and base64.b64decode(value)
            if key == CHECKPOINT_KEY:
                # The finished records are not in the file, so offsets start again.
                value = json.dumps(json.loads(value) | {"frontier": 0}).encode()
            headers = [(name, text.encode()) for name, text in headers]
            await producer.send_and_wait(settings.prefix + topic, value, key.encode(), headers=headers)

    async with KafkaRunner(settings, model) as runner:
        [job] = [claim for claim in (await current(runner, "claims")).values() if claim["object"] == "Orbel"]
        assert (job["source_count"], job["valid_at"]) == (2, "2019-01-01T00:00:00Z")

        model.prompts.clear()
        for topic, record in DONE:
            await runner.send(topic, record)
        assert len(await values(runner, "fact-dates")) == 1
        assert len(await values(runner, "extractions")) == 1
        assert model.prompts == []

        await runner.send("fragments", {"op": "retract", "group_id": "g", "all": True})
        assert [await current(runner, topic) for topic in COMPACTED] == [{}] * len(COMPACTED)


async def _dump(settings):
    async with KafkaRunner(settings, FakeModel()) as runner:
        for topic, record in DONE + [(Topic.FRAGMENTS, record) for record in OTHERS]:
            await runner.send(topic, record)
        await runner.drain()
    async with KafkaRunner(settings.model_copy(update={"agents": "intake"}), FakeModel()) as runner:
        cluster, work = runner.cluster, TopicPartition(settings.topic_name(Topic.WORK_FRAGMENTS), 0)
        names = [*map(settings.state_topic_name, INPUTS + INTERNAL), *map(settings.topic_name, COMPACTED)]
        names.append(settings.prefix + STATE_KEY)
        starts = dict.fromkeys((TopicPartition(name, 0) for name in names), 0) | await cluster.ends([work])
        async with Sender.connect(settings) as sender:
            await sender.send(Topic.FRAGMENTS, WAITING)

        async def is_forwarded():
            return not any((await cluster.lag(Topic.FRAGMENTS)).values())

        await eventually(is_forwarded)
        latest = {(r.topic, r.key): r async for read in cluster.read(starts, await cluster.ends(starts)) for r in read}
    for (topic, key), record in sorted(latest.items()):
        value = record.value and base64.b64encode(record.value).decode()
        headers = [(name, data.decode()) for name, data in record.headers]
        print(json.dumps([topic.removeprefix(settings.prefix), key.decode(), value, headers]))


if __name__ == "__main__":
    configure_logging("error")
    with EmbeddedBroker() as broker, tempfile.TemporaryDirectory() as folder:
        chosen = {"model": "openai:fake", "partitions": 1, "http_port": 0}
        asyncio.run(_dump(Settings(broker=broker.address, data_dir=folder, **chosen)))
