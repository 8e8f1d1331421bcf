"""What only a real broker can show: each trap in Faust and aiokafka, fencing, and recovery."""

import asyncio
import itertools
import json
import shutil
from collections import Counter
from dataclasses import replace

import httpx
import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions, RecordsToDelete
from aiokafka.errors import MessageSizeTooLargeError
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from confluent_kafka import Producer

from factmill.agents.core.records import Output
from factmill.agents.extraction.agent import ExtractionAgent
from factmill.agents.ledger import agent as ledger
from factmill.schemas import SetupError, Topic
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.sender import Sender
from factmill.streams.kafka.topics import ensure_pipeline
from factmill.streams.operations.skip_expired import skip_expired
from factmill.streams.operations.status import read_status
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.runtime import owner
from factmill.streams.runtime.transactions import Transactions
from factmill.streams.state.checkpoint import CHECKPOINT_KEY, Checkpoint
from tests.support.fake_model import FakeModel
from tests.support.model_server import ModelServer
from tests.support.outputs import current, eventually, values

pytestmark = pytest.mark.kafka


@pytest.fixture
def pipeline(kafka_settings, model):
    return KafkaRunner(kafka_settings.model_copy(update={"model": "openai:fake"}), model)


def note(number, group="g", text="note"):
    return {"id": f"{group}{number}", "group_id": group, "content": f"{text} {group}{number}"}


async def ids(runner):
    return [each["fragment_id"] for each in await values(runner, "extractions")]


async def test_any_partitioner_and_compression_will_do(pipeline):
    async with pipeline:
        topic = pipeline.settings.topic_name(Topic.FRAGMENTS)
        for number, codec in enumerate(("gzip", "snappy", "lz4", "zstd")):
            producer = Producer({"bootstrap.servers": pipeline.settings.broker, "compression.type": codec})
            for partition in (0, 1):
                producer.produce(topic, json.dumps(note(number, text="x" * 500)), partition=partition)
            assert await asyncio.to_thread(producer.flush, 30) == 0

        assert sorted(await ids(pipeline)) == ["g0", "g1", "g2", "g3"]


async def test_records_of_an_aborted_transaction_are_never_read(pipeline):
    settings = pipeline.settings
    async with pipeline, connected(new_producer(settings, transactional_id=settings.prefix), settings) as producer:
        for number, end in enumerate((producer.commit_transaction, producer.abort_transaction)):
            await producer.begin_transaction()
            await producer.send_and_wait(settings.topic_name(Topic.FRAGMENTS), json.dumps(note(number)).encode())
            await end()

        assert await ids(pipeline) == ["g0"]


async def test_backpressure_bounds_what_is_admitted_and_drops_nothing(pipeline, model, monkeypatch):
    monkeypatch.setattr(owner, "_MOST_WAITING", 20)
    pipeline.settings = pipeline.settings.model_copy(update={"concurrency": 1})
    gate = model.hold("note")
    async with pipeline:
        for number in range(1500):
            await pipeline.send("fragments", note(number))

        async def intake_is_done():
            return await pipeline.backlog() and not any((await pipeline.cluster.lag(Topic.FRAGMENTS)).values())

        await eventually(intake_is_done)
        await eventually(lambda: model.prompts)
        owners = pipeline.worker.monitor.supervisor.owners.values()
        assert 0 < max(len(each._admissions._admitted) for each in owners) <= 525
        gate.set()

        assert await ids(pipeline) == [f"g{number}" for number in range(1500)]


async def test_the_offset_stays_at_an_unfinished_record_and_only_that_one_is_redone(pipeline, model):
    pipeline.settings = pipeline.settings.model_copy(update={"partitions": 1, "shutdown_grace": 0.1})
    gate = model.hold("slow")
    async with pipeline:
        await pipeline.send("fragments", note(0, "a", "slow"))
        for number in range(5):
            await pipeline.send("fragments", note(number, "b"))
        await eventually(lambda: pipeline.worker.monitor.finished[Topic.WORK_FRAGMENTS] == 5)
        work = TopicPartition(pipeline.settings.topic_name(Topic.WORK_FRAGMENTS), 0)
        assert (await pipeline.cluster.committed()).get(work, 0) == 0
    gate.set()
    model.prompts.clear()
    async with pipeline:
        assert await ids(pipeline) == ["b0", "b1", "b2", "b3", "b4", "a0"]
    assert model.extracted == ["slow a0"]


async def test_a_clean_stop_commits_the_calls_that_were_running(pipeline, model):
    pipeline.settings = pipeline.settings.model_copy(update={"shutdown_grace": 60})
    gate = model.hold("slow")
    async with pipeline:
        await pipeline.send("fragments", note(0, text="slow"))
        await eventually(lambda: model.prompts)
        asyncio.get_running_loop().call_later(0.5, gate.set)

    async with Cluster.connect(pipeline.settings) as cluster:
        assert len([record async for record in cluster.read_all(Topic.EXTRACTIONS)]) == 1
        assert not await cluster.has_workers()


async def test_a_rebalance_keeps_the_calls_of_partitions_that_come_back(pipeline, model, tmp_path):
    gate, groups = model.hold("note"), "abcdefgh"
    second_model = FakeModel()
    async with pipeline:
        for group in groups:
            await pipeline.send("fragments", note(0, group))
        await eventually(lambda: len(model.extracted) == len(groups))
        async with KafkaRunner(pipeline.settings, second_model):
            await eventually(lambda: second_model.prompts)
            gate.set()

            assert sorted(await ids(pipeline)) == [f"{group}0" for group in groups]
    assert len(model.extracted) == len(groups)
    assert 0 < len(second_model.extracted) < len(groups)


async def test_a_fenced_owner_commits_nothing_and_reopens(pipeline, model):
    pipeline.settings = settings = pipeline.settings.model_copy(update={"partitions": 1})
    gate = model.hold("note")
    async with pipeline:
        await pipeline.send("fragments", note(0))
        await eventually(lambda: model.prompts)
        source = TopicPartition(settings.topic_name(Topic.WORK_FRAGMENTS), 0)
        usurper = Transactions(settings, await ensure_pipeline(pipeline.cluster), source, source)
        await usurper.fence()
        await usurper.close()
        gate.set()

        assert await ids(pipeline) == ["g0"]
        assert pipeline.worker.monitor.supervisor.reopenings == 1
    assert len(model.extracted) == 2


async def test_a_failed_send_fails_its_whole_transaction(kafka_settings):
    settings = kafka_settings.model_copy(update={"max_message_bytes": 10_000})
    async with Cluster.connect(settings) as cluster:
        layout = await ensure_pipeline(cluster)
        source = TopicPartition(settings.topic_name(Topic.OUTCOMES), 0)
        state = TopicPartition(settings.state_topic_name(Topic.OUTCOMES), 0)
        transactions = Transactions(settings, replace(layout, max_bytes={"any": 10**6}), source, state)
        await transactions.fence()
        outputs = [Output(Topic.RECEIPTS, b"k", b"{}"), Output(Topic.CLAIMS, b"k", b"x" * 20_000)]
        with pytest.raises(MessageSizeTooLargeError):
            await transactions.commit(Checkpoint(version=1, lineage="l", frontier=1), outputs, {"key": b"value"})
        await transactions.close()
        successor = Transactions(settings, layout, source, state)
        await successor.fence()
        await successor.close()

        assert [record async for record in cluster.read_all(Topic.RECEIPTS)] == []
        assert await cluster.committed() == {}


async def test_a_transaction_of_many_batches_keeps_its_order_and_ends_in_its_checkpoint(kafka_settings):
    settings = kafka_settings.model_copy(update={"max_message_bytes": 10_000})
    async with Cluster.connect(settings) as cluster:
        source = TopicPartition(settings.topic_name(Topic.OUTCOMES), 0)
        state = TopicPartition(settings.state_topic_name(Topic.OUTCOMES), 0)
        transactions = Transactions(settings, await ensure_pipeline(cluster), source, state)
        await transactions.fence()
        said = [str(number).encode().ljust(number % 7 * 1000) for number in range(100)]
        outputs = [Output(Topic.RECEIPTS, b"k", value) for value in said]
        changes = {f"key{number}": value for number, value in enumerate(said)}
        offset = await transactions.commit(Checkpoint(version=1, lineage="l", frontier=1), outputs, changes)
        await transactions.close()

        async def receipts():
            return [record.value async for record in cluster.read_all(Topic.RECEIPTS)]

        assert await eventually(receipts) == said
        assert (await cluster.first_record(state, offset, offset + 1)).key == CHECKPOINT_KEY.encode()


async def test_a_partition_that_is_handed_over_opens_again_without_a_rebalance(pipeline, monkeypatch):
    async with pipeline:
        await pipeline.send("fragments", note(0))
        await pipeline.drain()
        supervisor = pipeline.worker.monitor.supervisor
        before = dict(supervisor.owners)
        monkeypatch.setattr(supervisor, "assign", lambda _: pytest.fail("the group was asked"))
        await supervisor.reopen(before)
        await pipeline.send("fragments", note(1))

        assert await ids(pipeline) == ["g0", "g1"]
        assert supervisor.owners.keys() == before.keys()
        assert set(supervisor.owners.values()).isdisjoint(before.values())


async def test_a_deleted_cache_or_one_of_another_cluster_changes_nothing(pipeline, model, tmp_path):
    fragment, settings = note(0, text="Ines works at Orbel"), pipeline.settings
    async with pipeline:
        await pipeline.send("fragments", fragment)
        claims = await current(pipeline, "claims")
    shutil.move(settings.data_dir, tmp_path / "old")
    async with pipeline:
        await pipeline.send("fragments", fragment)
        assert await ids(pipeline) == ["g0"]
        assert await current(pipeline, "claims") == claims

    # The same file names, over topics that have another history.
    pipeline.settings = settings.model_copy(update={"prefix": f"new{settings.prefix}"})
    async with pipeline:
        for number in range(1, 20):
            await pipeline.send("fragments", note(number))
        await pipeline.drain()
    shutil.rmtree(settings.data_dir / "state")
    (settings.data_dir / "state").mkdir()
    for path in (tmp_path / "old" / "state").iterdir():
        path.rename(settings.data_dir / "state" / f"new{path.name}")
    async with pipeline:
        await pipeline.send("fragments", fragment)
        await pipeline.send("fragments", note(1))
        assert Counter(await ids(pipeline)) == {f"g{number}": 1 for number in range(20)}


async def test_an_outage_longer_than_the_poll_interval_loses_nothing(kafka_settings, monkeypatch):
    monkeypatch.setattr("factmill.streams.runners.faust_app.POLL_SECONDS", 2)
    # Until it is entered, the server refuses connections.
    server = ModelServer()
    settings = kafka_settings.model_copy(update=server.settings())
    async with KafkaRunner(settings) as runner, httpx.AsyncClient() as http:
        for number in range(1200):
            await runner.send("fragments", note(number, "abc"[number % 3]))
        await eventually(lambda: runner.models.gateway.stats.hold)
        await asyncio.sleep(6)

        address = f"http://127.0.0.1:{runner.worker.http_port}"
        assert (await http.get(f"{address}/healthz")).status_code == 200
        assert (await http.get(f"{address}/readyz")).status_code == 503
        assert "factmill_holding 1.0" in (await http.get(f"{address}/metrics")).text
        [stage] = [each for each in (await read_status(runner.cluster)).stages if each.agent == "extraction"]
        assert stage.holding == runner.models.gateway.stats.hold
        assert stage.lag >= 1200
        assert stage.oldest_unfinished_seconds > 0
        assert await runner.cluster.has_workers()

        async with server:
            assert len(set(await ids(runner))) == len(await ids(runner)) == 1200
        assert await values(runner, "dead-letters") == []
        assert (await http.get(f"{address}/readyz")).status_code == 200


async def test_a_set_up_error_stops_the_worker_and_commits_nothing(pipeline, monkeypatch):
    async def refused(self, tasks):
        raise SetupError("The key is wrong.")

    with monkeypatch.context() as patch:
        patch.setattr(ExtractionAgent, "work", refused)
        async with pipeline:
            await pipeline.send("fragments", note(0))
            with pytest.raises(SetupError, match="key is wrong"):
                await pipeline.drain()
    async with pipeline:
        assert await ids(pipeline) == ["g0"]
        assert await values(pipeline, "dead-letters") == []


async def test_an_input_may_gain_partitions_but_a_work_topic_may_not(kafka_settings):
    async with Cluster.connect(kafka_settings) as cluster:
        await ensure_pipeline(cluster)

        async def grow(name):
            await cluster.admin.create_partitions({name: NewPartitions(3)})

            async def has_grown():
                return (await cluster.partition_counts([name]))[name] == 3

            await eventually(has_grown)

        await grow(kafka_settings.topic_name(Topic.FRAGMENTS))
        layout = await ensure_pipeline(cluster)
        assert layout.partitions[kafka_settings.state_topic_name(Topic.FRAGMENTS)] == 3

        await grow(kafka_settings.topic_name(Topic.WORK_FRAGMENTS))
        with pytest.raises(SetupError, match="FACTMILL_OUTPUT_PREFIX"):
            await ensure_pipeline(cluster)


async def test_a_worker_refuses_to_pass_over_expired_records_until_told_to(pipeline):
    pipeline.settings = settings = pipeline.settings.model_copy(update={"partitions": 1})
    async with pipeline:
        await pipeline.send("fragments", note(0))
        await pipeline.drain()
    async with Cluster.connect(settings) as cluster:
        async with Sender.connect(settings) as sender:
            for number in (1, 2):
                await sender.send(Topic.FRAGMENTS, note(number))
        [partition] = await cluster.partitions(Topic.FRAGMENTS)
        await cluster.admin.delete_records({partition: RecordsToDelete(2)})
        async with pipeline:
            with pytest.raises(SetupError, match="skip-expired"):
                await pipeline.drain()
        # Aborted writes can leave the last checkpoint far from the state topic's end.
        async with connected(new_producer(settings, transactional_id=settings.prefix), settings) as producer:
            await producer.begin_transaction()
            for _ in range(300):
                await producer.send_and_wait(settings.state_topic_name(Topic.FRAGMENTS), b"{}", b"!checkpoint")
            await producer.abort_transaction()

        assert await skip_expired(cluster) == {partition: (1, 2)}
    async with pipeline:
        assert await ids(pipeline) == ["g0", "g2"]


async def test_finished_work_records_are_deleted(pipeline):
    async with pipeline:
        await pipeline.send("fragments", note(0))
        await pipeline.drain()

        async def purged():
            for each in pipeline.worker.monitor.supervisor.owners.values():
                await each.purge()
            return not [record async for record in pipeline.cluster.read_all(Topic.WORK_FRAGMENTS, Topic.OUTCOMES)]

        await eventually(purged)
        assert len([record async for record in pipeline.cluster.read_all(Topic.FRAGMENTS)]) == 1


async def test_a_header_name_that_is_not_utf8_stops_nothing(pipeline):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    batch = _DefaultRecordBatchBuilderPy(2, 1, 0, -1, -1, -1, 10_000)
    for number, name in enumerate(("plain", Latin1("café"), "plain")):
        batch.append(number, None, b"g", json.dumps(note(number)).encode(), [(name, b"v")])
    async with pipeline:
        request = ProduceRequest(
            None, 1, 10_000, [(pipeline.settings.topic_name(Topic.FRAGMENTS), [(0, bytes(batch.build()))])]
        )
        await pipeline.cluster.admin._send_request(request)

        assert await ids(pipeline) == ["g0", "g1", "g2"]


async def test_a_long_retraction_gets_on_while_other_groups_keep_the_partition_busy(pipeline, monkeypatch):
    monkeypatch.setattr(ledger, "_PAGE", 2)
    pipeline.settings = pipeline.settings.model_copy(update={"partitions": 1})
    async with pipeline:
        for number in range(10):
            await pipeline.send("fragments", note(number))
        await pipeline.send("fragments", {"op": "retract", "group_id": "g", "all": True})

        async def keep_busy():
            for number in itertools.count():
                await pipeline.send("fragments", {"group_id": "h", "id": number})
                await asyncio.sleep(0.002)

        async def is_retracted():
            return any([each.value["status"] == "RETRACTED" async for each in pipeline.read("receipts")])

        busy = asyncio.create_task(keep_busy())
        try:
            assert await eventually(is_retracted, 30)
        finally:
            busy.cancel()


async def test_a_handover_does_not_wait_for_a_call_that_hangs(pipeline, model):
    pipeline.settings = pipeline.settings.model_copy(update={"shutdown_grace": 3600})
    gate = model.hold("note")
    async with pipeline:
        await pipeline.send("fragments", note(0))
        await eventually(lambda: model.prompts)
        supervisor = pipeline.worker.monitor.supervisor
        try:
            await asyncio.wait_for(supervisor.reopen(dict(supervisor.owners)), 60)
        finally:
            gate.set()

        assert await ids(pipeline) == ["g0"]
