"""Producers, brokers and restarts that are not as factmill would have them."""

import asyncio
import itertools
import json
import tracemalloc

import pytest
from aiokafka.consumer import fetcher
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.memory_records import MemoryRecords
from confluent_kafka import Producer

from factmill.schemas import SetupError, Topic
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.config.settings import Settings
from factmill.streams.kafka import cluster as cluster_module
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.topics import ensure_pipeline, ensure_topics, topic_configs
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.runners.worker import Worker
from tests.support.outputs import eventually, values

pytestmark = pytest.mark.kafka


async def test_a_record_that_unpacks_to_a_huge_size_is_one_dead_letter_in_bounded_memory(kafka_settings, model):
    settings = kafka_settings.model_copy(update={"model": "openai:fake", "partitions": 1})
    huge, codecs = json.dumps({"content": "x" * 60_000_000}).encode(), ("gzip", "zstd", "lz4")
    async with Cluster.connect(settings) as cluster:
        await ensure_topics(cluster, [Topic.FRAGMENTS])
    for codec in codecs:
        roomy = {"message.max.bytes": 10**8, "batch.size": 10**8, "linger.ms": 1000, "compression.type": codec}
        producer = Producer({"bootstrap.servers": settings.broker} | roomy)
        for value in (json.dumps({"content": f"before {codec}"}), huge, json.dumps({"content": f"after {codec}"})):
            producer.produce(settings.topic_name(Topic.FRAGMENTS), value, key=b"g")
        assert await asyncio.to_thread(producer.flush, 60) == 0

    async with Cluster.connect(settings) as cluster:
        tracemalloc.start()
        try:
            assert len([record async for record in cluster.read_all(Topic.FRAGMENTS)]) == 9
            assert tracemalloc.get_traced_memory()[1] < len(huge) / 2
        finally:
            tracemalloc.stop()
    async with KafkaRunner(settings, model) as runner:
        letters, extractions = await values(runner, "dead-letters"), await values(runner, "extractions")

    assert [(each["error"]["error_code"], each["group_id"]) for each in letters] == [("TOO_LARGE", "g")] * 3
    assert [each["content"] for each in extractions] == [f"{at} {c}" for c in codecs for at in ("before", "after")]
    # The process's other consumers parse as they always did.
    assert fetcher.MemoryRecords is MemoryRecords


async def test_topic_settings_can_be_left_out_and_the_log_says_what_that_costs(kafka_settings, capsys):
    def configured(config):
        return Settings(**kafka_settings.model_dump(exclude_unset=True), topic_config=config)

    async with Cluster.connect(configured("segment.ms=never")) as cluster:
        with pytest.raises(SetupError, match="FACTMILL_TOPIC_CONFIG"):
            await ensure_topics(cluster, [Topic.CLAIMS])
    async with Cluster.connect(configured("max.compaction.lag.ms=, delete.retention.ms=5000")) as cluster:
        await ensure_topics(cluster, [Topic.CLAIMS])
        [config] = (await topic_configs(cluster, [kafka_settings.topic_name(Topic.CLAIMS)])).values()

    assert (config["delete.retention.ms"], config["max.compaction.lag.ms"]) == ("5000", str(2**63 - 1))
    assert "not by COMPACTION_LAG" in capsys.readouterr().err


async def test_a_named_worker_that_restarts_moves_nothing(kafka_settings, model):
    settings = kafka_settings.model_copy(update={"model": "openai:fake", "agents": "claims", "session_timeout": 30})
    first, second = (KafkaRunner(settings.model_copy(update={"worker_id": name}), model) for name in "ab")

    def owners(runner):
        supervisor = runner.worker.monitor.supervisor
        return dict(supervisor.owners) if supervisor and supervisor.is_ready else {}

    async with first:
        await eventually(lambda: owners(first))
        async with second:
            await eventually(lambda: len(owners(first)) == len(owners(second)) == 1)
            kept, given = owners(first), owners(second)
        async with second:
            assert (await eventually(lambda: owners(second))).keys() == given.keys()
            assert owners(first) == kept


async def test_too_few_brokers_for_transactions_and_a_broker_that_goes_are_both_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "_SILENCE_SECONDS", 0.5)
    monkeypatch.setattr(cluster_module, "_OUTAGE_SECONDS", 1)
    with EmbeddedBroker(properties={"transaction.state.log.replication.factor": "3"}) as broker:
        settings = Settings(broker=broker.address, data_dir=tmp_path, http_port=0, connect_timeout=0.1, partitions=1)
        with pytest.raises(SetupError, match=r"transaction\.state\.log\.replication\.factor is 3"):
            await Worker(settings).run()

        async with Cluster.connect(settings) as cluster:
            await ensure_topics(cluster, [Topic.CLAIMS])
            [partition] = await cluster.partitions(Topic.CLAIMS)
            reading = asyncio.ensure_future(anext(cluster.read({partition: 0}, {partition: 1})))
            await asyncio.sleep(1)
            assert not reading.done()
            await asyncio.to_thread(broker.stop)
            with pytest.raises(SetupError, match="has not answered"):
                await asyncio.wait_for(reading, 60)


async def test_a_worker_never_asks_about_all_of_a_shared_clusters_topics(kafka_settings, model, monkeypatch):
    asked, build = [], MetadataRequest.build
    monkeypatch.setattr(MetadataRequest, "build", lambda *given: asked.append(given[0]._topics) or build(*given))
    async with KafkaRunner(kafka_settings.model_copy(update={"model": "openai:fake"}), model) as runner:
        await runner.send("fragments", {"content": "Ines works at Orbel."})
        await eventually(lambda: runner.worker.monitor.finished[Topic.OUTCOMES])
        for partition, owner in runner.worker.monitor.supervisor.owners.items():
            await owner.purge()
            if owner.stage.agent.topic.is_internal:
                assert (await runner.cluster.starts([partition]))[partition] == owner.watermark
        # As each does every few minutes, even if it has used no topic yet.
        async with connected(new_producer(kafka_settings), kafka_settings) as producer:
            assert await producer.client.force_metadata_update()

    assert None not in asked
    others = {name for names in asked for name in names if not name.startswith(kafka_settings.prefix)}
    assert others == {"__transaction_state"}


async def test_a_broker_that_does_not_list_new_topics_yet_is_waited_for(kafka_settings, monkeypatch):
    true_counts, answers = Cluster.partition_counts, itertools.count()

    async def by_turns(cluster, names):
        return {} if next(answers) % 2 else await true_counts(cluster, names)

    monkeypatch.setattr(Cluster, "partition_counts", by_turns)
    async with Cluster.connect(kafka_settings) as cluster:
        layout = await ensure_pipeline(cluster)

    assert layout.partitions[kafka_settings.prefix + "state.fragments"] == kafka_settings.partitions
