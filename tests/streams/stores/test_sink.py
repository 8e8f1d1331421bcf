"""The sink, between a real broker and real stores."""

import asyncio
import subprocess
from contextlib import ExitStack, asynccontextmanager

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from pydantic import SecretStr

from factmill.agents.core import clock
from factmill.schemas import SetupError, Topic
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.stores import Sink
from factmill.streams.stores.changes import STORED_TOPICS
from factmill.streams.stores.items import Scope
from factmill.streams.stores.sink import Feed
from tests.support.memory import claim, extraction, produce, publish, tombstone
from tests.support.processes import running
from tests.support.stored import Stored, WordEmbedder

pytestmark = pytest.mark.kafka

JOB = claim("Ines", "WORKS_AT", "Orbel")


def with_store(settings, url):
    return settings.model_copy(update={"store": SecretStr(url)})


async def until(check):
    async with asyncio.timeout(120):
        while not await check():
            await asyncio.sleep(0.05)


async def caught_up(store):
    async with Cluster.connect(store.settings) as cluster:
        feed = Feed(cluster, store.connection)
        ends = await feed.ends()

        async def is_done():
            return not await feed.lag(ends)

        await until(is_done)


@asynccontextmanager
async def sink_running(settings):
    sink = Sink(settings, embedder=WordEmbedder())
    task = asyncio.create_task(sink.run())
    try:
        yield task
    finally:
        sink.stop()
        await task


def run_once(settings, **options):
    return Sink(settings, embedder=WordEmbedder()).run(follow=False, **options)


async def test_several_sinks_and_kill_9_lose_and_double_nothing(kafka_settings, url):
    """Each claim gets a new version in each round, so a record lost or applied twice shows in its history."""
    settings = with_store(kafka_settings, url).model_copy(update={"session_timeout": 2})
    firms, rounds = [f"Firm{n}" for n in range(20)], 0
    await publish(settings, JOB)

    async def publish_round(producer):
        nonlocal rounds
        rounds += 1
        versions = [claim("Ines", "WORKS_AT", firm, f"{2000 + rounds}-01-01") for firm in firms]
        await produce(settings, producer, *versions, extraction(f"Round {rounds}.", f"t{rounds}"))

    async with Stored(settings) as store, connected(new_producer(settings), settings) as producer:
        with ExitStack() as stack:
            killed = stack.enter_context(running(settings, "sink", stderr=subprocess.DEVNULL))
            await publish_round(producer)
            await caught_up(store)
            async with sink_running(settings), sink_running(settings):
                for number in range(24):
                    await publish_round(producer)
                    await asyncio.sleep(0.04)
                    if number == 12:
                        killed.kill()
                await produce(settings, producer, tombstone(JOB))
                await caught_up(store)
        claims = await store.run(lambda s: s.latest(Scope("g", "claim"), 100))
        turns = await store.run(lambda s: s.latest(Scope("g", "turn"), 100))

    years = {c.record["object"]: [int(v["valid_at"][:4]) - 2000 for v in c.record["history"]] for c in claims}
    assert years == {firm: list(range(1, rounds + 1)) for firm in firms}
    assert len(turns) == rounds


async def test_writers_outside_the_consumer_group_do_not_repeat_each_other(kafka_settings, url):
    settings = with_store(kafka_settings, url)
    await publish(settings, *(claim("Ines", "WORKS_AT", "Orbel", f"{year}-01-01") for year in range(2001, 2011)))
    await asyncio.gather(*(run_once(settings) for _ in range(3)))
    async with Stored(settings) as store:
        [item] = await store.run(lambda s: s.latest(Scope("g", "claim"), 5))
        assert len(item.record["history"]) == 10
        assert await store.run(lambda s: s.unembedded(5)) == []


@pytest.mark.server
async def test_a_store_that_is_down_holds_the_sink_which_then_goes_on(kafka_settings, postgres):
    settings = with_store(kafka_settings, postgres.url)
    await publish(settings, JOB)
    async with Stored(settings) as store, sink_running(settings) as task:
        await caught_up(store)
        assert await store.states() == {"Orbel": "current"}
        postgres.stop()
        try:
            await publish(settings, tombstone(JOB), claim("Ines", "WORKS_AT", "Quill"))
            await asyncio.sleep(1)
            assert not task.done()
        finally:
            postgres.start()

        async def has_moved():
            return await store.states() == {"Quill": "current"}

        await until(has_moved)


async def test_an_aborted_transaction_never_reaches_the_store(kafka_settings):
    await publish(kafka_settings, JOB)
    async with connected(
        new_producer(kafka_settings, transactional_id=kafka_settings.prefix), kafka_settings
    ) as writer:
        await writer.begin_transaction()
        await produce(kafka_settings, writer, claim("Ines", "WORKS_AT", "Quill"))
        await writer.abort_transaction()
    await run_once(kafka_settings)
    async with Stored(kafka_settings) as store:
        assert await store.states() == {"Orbel": "current"}


async def test_a_store_of_other_topics_is_refused_until_it_is_rebuilt(kafka_settings):
    other = kafka_settings.model_copy(update={"prefix": kafka_settings.prefix + "other."})
    await publish(kafka_settings, JOB)
    await publish(other, claim("Ines", "WORKS_AT", "Quill"))
    await run_once(kafka_settings)
    with pytest.raises(SetupError, match="--rebuild"):
        await run_once(other)
    await run_once(other, rebuild=True)
    async with Stored(other) as store:
        assert await store.states() == {"Quill": "current"}


async def test_a_store_that_may_have_missed_a_retraction_is_refused(kafka_settings, monkeypatch):
    settings = kafka_settings.model_copy(update={"partitions": 1})
    await publish(settings, extraction("A secret."), JOB)
    await run_once(settings)
    await publish(settings, tombstone(JOB))
    with monkeypatch.context() as patch:
        next_year = clock.unix_time() + 365 * 86_400
        patch.setattr(clock, "unix_time", lambda: next_year)
        with pytest.raises(SetupError, match=r"away for longer than .*claims"):
            await run_once(settings)

    await publish(settings, extraction("", status="RETRACTED"))
    async with Cluster.connect(settings) as cluster:
        assert len(await cluster.partitions(*STORED_TOPICS)) == 4
        expired = TopicPartition(settings.topic_name(Topic.EXTRACTIONS), 0)
        await cluster.admin.delete_records({expired: RecordsToDelete(before_offset=2)})
    with pytest.raises(SetupError, match=r"away for longer than .*extractions"):
        await run_once(settings)
    await run_once(settings, rebuild=True)
    async with Stored(settings) as store:
        assert not (await store.search()).hits
