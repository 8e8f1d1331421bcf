"""Forgotten text leaves the broker's disk, and nothing else does. Judged by reading the log segments."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic, RecordsToDelete

from factmill.schemas import Topic, digest
from factmill.schemas.topics import BUILT_IN
from factmill.streams import Client, DirectRunner, Settings
from factmill.streams.archive import history
from factmill.streams.archive.contents import archive_partition
from factmill.streams.archive.deadline import seconds_until_gone
from factmill.streams.archive.sweep import Sweep
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.sealing import Seal
from factmill.streams.kafka.sender import Sender
from factmill.streams.kafka.topics import adopt_topics, ensure_pipeline, topic_configs
from factmill.streams.operations.replay import Selection, bounds, replay_work
from factmill.streams.runners.kafka import KafkaRunner
from factmill.streams.state.checkpoint import CHECKPOINT_KEY, Checkpoint
from factmill.streams.state.packing import unpack
from tests.support.outputs import current, eventually
from tests.support.travel import in_an_hour

pytestmark = pytest.mark.kafka

PROMPT = {
    "log.retention.check.interval.ms": "500",
    "log.initial.task.delay.ms": "0",
    "log.segment.delete.delay.ms": "0",
    "log.cleaner.backoff.ms": "200",
}


@pytest.fixture
def settings(kafka_settings):
    return kafka_settings.model_copy(update={"model": "openai:fake", "partitions": 1})


def turn(number, content, **fields):
    return {"group_id": "g", "id": str(number), "content": content} | fields


def topics_with(word, folder):
    found = set()
    for path in folder.glob("*/*"):
        with suppress(FileNotFoundError):
            found |= {path.parent.name.rpartition("-")[0]} if word.lower() in path.read_bytes().lower() else set()
    return found


async def objects(runner):
    return {claim["object"] for claim in (await current(runner, "claims")).values()}


async def sweep(runner):
    await runner.drain()
    await Sweep(runner.cluster, runner.worker.assembly.agents, await Seal.of(runner.cluster)).run(-1)


async def replayed(cluster, **range):
    selection = Selection(Topic.FRAGMENTS, **range)
    work = replay_work(cluster, selection, await bounds(cluster, selection), replay="r", fresh=False, advance=int)
    return [(outputs[0].key.decode(), json.loads(outputs[0].value).get("content")) async for outputs in work]


async def test_forgotten_text_leaves_every_segment_and_a_new_pipeline_sees_the_rest(model, tmp_path):
    with EmbeddedBroker(tmp_path / "kafka", properties=PROMPT) as broker:
        short = {"compaction_lag": 2, "output_retention": 4, "partitions": 1, "session_timeout": 4, "http_port": 0}
        settings, disk = (
            Settings(broker=broker.address, data_dir=tmp_path, model="openai:fake", **short),
            tmp_path / "kafka/data",
        )
        async with Cluster.connect(settings) as cluster:
            # A fresh broker has no group coordinator yet.
            assert not await cluster.has_members("sinks")
            # As the last release made it, with segments of a week.
            await cluster.admin.create_topics(
                [NewTopic("memory.fragments", 1, 1, topic_configs={"retention.ms": "-1"})]
            )
        async with KafkaRunner(settings, model) as runner, Client(settings) as client:
            await runner.send("fragments", turn(1, "Ann lives in Zanzibar.", speaker="Ann"))
            await runner.send("fragments", turn(2, "Bob lives in Graz. My password is plum-otter-42.", speaker="Bob"))
            await runner.send("fragments", turn(3, "Zanzibar", speaker="Ann", timestamp="soon"))
            await runner.send("documents", turn(4, "---\nauthor: Ann\n---\nCy works at Zanzibar."))
            await eventually(lambda: "memory.archive" in topics_with(b"Cy works at Zanzibar", disk))
            await runner.send("fragments", turn(5, "Ann works at Zanzibar.", speaker="Ann"))
            await runner.send("fragments", turn(6, "Bob works at Orbel.", speaker="Bob"))
            await runner.drain()
            assert {"memory.fragments", "memory.archive", "memory.claims"} <= topics_with(b"Zanzibar", disk)

            [receipt, *_] = await client.forget("g", speaker_id="Ann")
            assert timedelta(0) < receipt.gone_by - datetime.now(UTC) < timedelta(minutes=11)
            await eventually(lambda: not topics_with(b"Zanzibar", disk) | topics_with(b"plum-otter", disk), 90)

            contents = [content for _, content in await replayed(runner.cluster)]
            assert contents == ["Bob lives in Graz. My password is *************.", "Bob works at Orbel.", None]
        async with KafkaRunner(settings.model_copy(update={"output_prefix": "trial."}), model) as trial:
            assert await objects(trial) == {"Graz", "Orbel"}
        assert (tmp_path / "kafka").stat().st_mode & 0o077 == 0


async def test_by_default_it_takes_less_than_eight_days(settings):
    async with Cluster.connect(settings) as cluster:
        await ensure_pipeline(cluster)
        assert 7 * 86_400 < await seconds_until_gone(cluster) < 8 * 86_400
    longer = settings.model_copy(update={"prefix": settings.prefix + "x.", "retention": 30 * 86_400})
    async with Cluster.connect(longer) as cluster:
        await ensure_pipeline(cluster)
        assert await seconds_until_gone(cluster) > 30 * 86_400


async def test_nothing_unread_is_trimmed_and_a_stopped_pipeline_goes_on_from_the_archive(settings, model):
    main, trial = (
        KafkaRunner(settings, model),
        KafkaRunner(settings.model_copy(update={"output_prefix": settings.prefix + "t."}), model),
    )
    async with trial:
        await trial.send("fragments", turn(1, "Ann lives in Graz."))
        assert await objects(trial) == {"Graz"}
    async with main:
        await main.send("fragments", turn(2, "Bob lives in Oslo."))
        await main.send("fragments", turn(3, "Cy lives in Bern."))
        await sweep(main)
        between = datetime.now(UTC)
        for gone in "12":
            await main.send("fragments", {"op": "retract", "group_id": "g", "id": gone})
        await main.send("fragments", turn(1, "Di lives in Rome."))
        await sweep(main)
    async with Cluster.connect(settings) as cluster:
        async with Sender.connect(settings) as sender:
            await sender.send(Topic.FRAGMENTS, turn(4, "Ed lives in Linz."))
        await Sweep(cluster, main.worker.assembly.agents, await Seal.of(cluster)).run(-1)
        assert [json.loads(record.value)["id"] async for record in cluster.read_all(Topic.FRAGMENTS)] == ["4"]
        assert [content for _, content in await replayed(cluster, until=between)] == ["Cy lives in Bern."]
        assert [content for _, content in await replayed(cluster, since=between)] == [None, None, "Di lives in Rome."]
    model.prompts.clear()
    async with trial:
        assert await objects(trial) == {"Bern", "Rome", "Linz"}
    assert "Oslo" not in "".join(model.prompts)


async def test_what_an_operator_has_expire_leaves_the_archive_too(settings, model):
    async with KafkaRunner(settings, model) as runner:
        cluster, [partition] = runner.cluster, await runner.cluster.partitions(Topic.FRAGMENTS)
        await runner.send("fragments", turn(1, "Ann lives in Graz."))
        await sweep(runner)
        for number in (2, 3):
            await runner.send("fragments", turn(number, "Bob lives in Oslo."))
        await runner.drain()
        await cluster.admin.delete_records({partition: RecordsToDelete(2)})
        await sweep(runner)
        assert [record.offset async for records in history.standing(cluster, 0) for record in records] == [2]
        assert await history.earliest(cluster, [partition]) == {partition: 2}


async def test_records_from_before_user_id_chose_the_group_stay_in_theirs(settings, model):
    async with Cluster.connect(settings) as cluster, connected(new_producer(settings), settings) as producer:
        await ensure_pipeline(cluster)
        old = json.dumps({"user_id": "ann", "content": "Ann lives in Graz."}).encode()
        await producer.send_and_wait(settings.topic_name(Topic.FRAGMENTS), old)
        read = Checkpoint(version=2, lineage="l", frontier=1).encode()
        await producer.send_and_wait(settings.state_topic_name(Topic.FRAGMENTS), read, CHECKPOINT_KEY.encode())
    async with KafkaRunner(settings, model) as runner:
        await runner.send("fragments", {"user_id": "ann", "content": "Ann lives in Oslo."})
        await runner.drain()
        both = [("default", "Ann lives in Graz."), ("ann", "Ann lives in Oslo.")]
        assert await replayed(runner.cluster) == both
        await sweep(runner)
        assert await replayed(runner.cluster) == both
        await runner.send("fragments", {"op": "retract", "all": True})
        await sweep(runner)
        assert await replayed(runner.cluster) == [both[1], ("default", None)]


async def test_the_state_confirms_no_guess_at_a_forgotten_name(settings, model):
    async with KafkaRunner(settings, model) as runner:
        await runner.send("fragments", turn("t1", "I live in Graz.", speaker="Ann", conversation_id="c1"))
        await runner.drain()
        await runner.send("fragments", {"op": "retract", "group_id": "g", "speaker_id": "Ann"})
        await runner.drain()
        cluster = runner.cluster
        state = [
            TopicPartition(name, 0)
            for name in await cluster.admin.topic_names()
            if name.startswith(settings.prefix + "state.")
        ]
        left = {
            (r.topic, r.key.decode()): r.value
            async for read in cluster.read(dict.fromkeys(state, 0), await cluster.ends(state))
            for r in read
        }
    seen = "".join(key + unpack(key, value or b"").decode() for (_, key), value in left.items())
    assert "/cut-off/" in seen
    guesses = [digest("g"), digest("Ann"), digest("t1"), digest("c1"), digest("t1", "c1")]
    assert not [guess for guess in guesses if guess[:8] in seen]
    cached = b"".join(path.read_bytes() for path in (settings.data_dir / "state").iterdir())
    assert b"/cut-off/" in cached
    assert not [guess for guess in guesses if guess[:8].encode() in cached]

    # It still refuses the record after a restart with no cache.
    async with KafkaRunner(settings.model_copy(update={"data_dir": settings.data_dir / "new"}), model) as runner:
        selection = Selection(Topic.FRAGMENTS, to_offset=1)
        async for work in replay_work(
            runner.cluster, selection, await bounds(runner.cluster, selection), replay="r", fresh=True, advance=int
        ):
            await runner.resend(work)
        assert await objects(runner) == set()


async def test_an_expired_record_leaves_the_archive_and_its_renewal_stays(settings, model, travel):
    async with KafkaRunner(settings, model) as runner:
        await runner.send("fragments", turn(1, "Ann lives in Zanzibar.", expires_at=in_an_hour()))
        await runner.send("fragments", turn(2, "Draft.", expires_at=in_an_hour()))
        await runner.send("fragments", turn(2, "Bob lives in Graz."))
        await runner.send("fragments", turn(2, "Invalid.", timestamp="soon", expires_at=in_an_hour()))
        await sweep(runner)
        assert len(await replayed(runner.cluster)) == 4

        async def has_expired():
            return await objects(runner) == {"Graz"}

        travel(hours=2)
        await eventually(has_expired)
        await sweep(runner)
        assert await replayed(runner.cluster) == [("g", "Bob lives in Graz.")]


async def test_no_tombstone_or_old_retraction_confirms_a_guess_and_all_pipelines_give_the_same_ids(settings, model):
    async def ids(runner):
        return {published.key async for published in runner.read("claims", "entities", "document-ir")}

    sent = [
        ("fragments", turn(1, "Zelda lives in Graz.", speaker="Zelda")),
        ("documents", turn(2, "Cy lives in Bern.")),
    ]
    async with DirectRunner(settings, model) as guess, KafkaRunner(settings, model) as runner:
        for each in (guess, runner):
            for topic, record in sent:
                await each.send(topic, record)
            await each.drain()
        async with KafkaRunner(settings.model_copy(update={"output_prefix": settings.prefix + "t."}), model) as trial:
            await trial.drain()
            assert await ids(trial) == await ids(runner)
        assert len(await ids(guess)) == len(await ids(runner)) == 7
        assert (await ids(guess)).isdisjoint(await ids(runner))

        await runner.send("fragments", {"op": "retract", "group_id": "g", "speaker_id": "Zelda"})
        await runner.send("fragments", turn(3, "What's the password?"))
        await runner.send("fragments", {"group_id": "g", "content": "hunter2!x", "timestamp": "2025-03-14"})
        await sweep(runner)
        archive = [archive_partition(settings, 0)]
        span = await runner.cluster.starts(archive), await runner.cluster.ends(archive)
        kept = repr([records async for records in runner.cluster.read(*span)])
        assert "Bern" in kept and "Zelda" not in kept and "hunter2" not in kept
        assert [content for _, content in await replayed(runner.cluster)] == [None, "What's the password?", "*" * 9]


async def test_an_input_topic_that_the_broker_made_stops_expiring_but_an_operators_does_not(settings):
    names = [settings.topic_name(topic) for topic in (Topic.FRAGMENTS, Topic.FACTS)]
    async with Cluster.connect(settings) as cluster:
        configs = ({}, {"retention.ms": "86400000"})
        await cluster.admin.create_topics(
            [NewTopic(n, 1, 1, topic_configs=c) for n, c in zip(names, configs, strict=True)]
        )
        await ensure_pipeline(cluster)
        await adopt_topics(cluster, BUILT_IN)

        async def has_changed():
            found = await topic_configs(cluster, names)
            return [found[name]["retention.ms"] for name in names] == ["-1", "86400000"]

        await eventually(has_changed)
