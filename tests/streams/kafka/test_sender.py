import asyncio
import os
import sys
from pathlib import Path

import pytest

from factmill.schemas import SetupError, Topic
from factmill.streams import Client, NoReply, Settings
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.cli.send import send_files
from factmill.streams.kafka import sender
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sender import Sender
from factmill.streams.kafka.topics import ensure_topics
from tests.support.outputs import eventually

pytestmark = pytest.mark.kafka

HELLO = {"content": "Hello."}


async def test_the_records_before_a_failure_are_still_sent(kafka_settings):
    async with Cluster.connect(kafka_settings) as cluster:
        await ensure_topics(cluster, [Topic.FRAGMENTS])
        with pytest.raises(SetupError, match="a bad line"):
            async with Sender.connect(kafka_settings) as writer:
                for _ in range(3):
                    await writer.send(Topic.FRAGMENTS, HELLO)
                raise SetupError("a bad line")

        assert len([record async for record in cluster.read_all(Topic.FRAGMENTS)]) == 3


async def test_every_way_of_sending_ends_when_the_broker_goes_away(monkeypatch):
    monkeypatch.setattr(sender, "_PATIENCE_SECONDS", 3)
    monkeypatch.setattr("factmill.streams.client.session._CLOSING_SECONDS", 0.1)
    ready, gone = asyncio.Barrier(5), asyncio.Event()

    async def one_record(writer):
        await writer.send(Topic.FRAGMENTS, HELLO)

    async def more_than_the_buffer_holds(writer):
        for _ in range(10):
            await writer.send(Topic.FRAGMENTS, {"content": "x" * 200_000})

    async def a_pipe_that_stays_open(writer):
        reading, writing = os.pipe()
        with open(reading) as stdin, open(writing, "wb", buffering=0) as pipe:
            monkeypatch.setattr(sys, "stdin", stdin)
            pipe.write(b'{"content": "Hello."}\n')
            await send_files(writer.send, [Path("-")], Topic.FRAGMENTS, settings)

    async def with_a_sender(send):
        with pytest.raises(SetupError, match=f"Kafka at {settings.broker} did not confirm"):
            async with Sender.connect(settings) as writer:
                await (await writer.send(Topic.FRAGMENTS, HELLO))
                await ready.wait()
                await gone.wait()
                await send(writer)

    async def with_a_client():
        async with Client(settings) as client:
            await client.send_fragments(HELLO)
            await ready.wait()
            await gone.wait()
            with pytest.raises(NoReply):
                await client.send_fragments(HELLO, timeout=1)

    with EmbeddedBroker() as broker:
        settings = Settings(broker=broker.address, partitions=1)
        async with Cluster.connect(settings) as cluster:
            await ensure_topics(cluster, [Topic.FRAGMENTS])
            await cluster.ends(await cluster.partitions(Topic.FRAGMENTS))
        before = asyncio.all_tasks()
        async with asyncio.timeout(120), asyncio.TaskGroup() as senders:
            for send in (one_record, more_than_the_buffer_holds, a_pipe_that_stays_open):
                senders.create_task(with_a_sender(send))
            senders.create_task(with_a_client())
            await ready.wait()
            broker.stop()
            gone.set()

    await eventually(lambda: not any("_sender_routine" in repr(task) for task in asyncio.all_tasks() - before))
