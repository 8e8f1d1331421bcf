import asyncio

import pytest

from factmill.schemas import Claim, Entity, Fragment, RecordError
from factmill.streams import Client
from factmill.streams.kafka.connection import connected, new_producer
from tests.support.memory import claim, entity, produce, publish, tombstone
from tests.support.outputs import eventually

pytestmark = pytest.mark.kafka


async def test_updates_are_typed_and_committed_and_include_tombstones(kafka_settings):
    ines, job = entity("Ines"), claim("Ines", "WORKS_AT", "Orbel")
    await publish(kafka_settings, ines, job, tombstone(job))
    transactional = new_producer(kafka_settings, transactional_id=kafka_settings.prefix)
    async with connected(transactional, kafka_settings) as producer, Client(kafka_settings) as client:
        await producer.begin_transaction()
        await produce(kafka_settings, producer, entity("Aborted"))
        await producer.abort_transaction()
        updates = [update async for update in client.subscribe(Claim, Entity, follow=False)]
        with pytest.raises(TypeError, match="Claim, Entity"):
            client.subscribe(Fragment)

    assert [(u.key, u.value) for u in updates if u.topic == "claims"] == [(job.id, job), (job.id, None)]
    assert [u.value for u in updates if u.topic == "entities"] == [ines]


async def test_a_consumer_group_resumes_at_the_first_unfinished_update(kafka_settings):
    await publish(kafka_settings, *(entity(name, id="one") for name in "abcde"))
    group = kafka_settings.prefix + "reader"
    async with Client(kafka_settings) as client:
        with pytest.raises(RuntimeError, match="failed on c"):
            async with client.subscribe(Entity, consumer_group=group) as updates:
                async for update in updates:
                    if update.value.name == "c":
                        raise RuntimeError("failed on c")
        async with client.subscribe(Entity, consumer_group=group) as updates:
            repeated = await anext(updates)
            await updates.commit()
        rest = [update.value.name async for update in client.subscribe(Entity, consumer_group=group, follow=False)]
        nothing = [update async for update in client.subscribe(Entity, consumer_group=group, follow=False)]

    assert (repeated.value.name, rest, nothing) == ("c", ["d", "e"], [])


@pytest.mark.parametrize("grouped", [False, True])
async def test_a_subscription_to_what_is_new_starts_when_it_is_opened(kafka_settings, grouped):
    await publish(kafka_settings, entity("Old", id="one"))
    group = kafka_settings.prefix + "reader" if grouped else None
    async with (
        Client(kafka_settings) as client,
        client.subscribe(Entity, consumer_group=group, from_start=False) as new,
    ):
        await publish(kafka_settings, entity("New", id="one"))
        assert (await anext(new)).value.name == "New"


async def test_members_of_a_group_share_the_updates_and_miss_none(kafka_settings):
    seen = [[], []]

    async def member(client, names):
        async for update in client.subscribe(Entity, consumer_group=kafka_settings.prefix + "readers"):
            names.append(update.value.name)

    async def both_have_some():
        sent.extend(batch := [f"n{len(sent) + n}" for n in range(8)])
        await publish(kafka_settings, *map(entity, batch))
        await asyncio.sleep(0.3)
        return all(seen)

    sent = []
    async with Client(kafka_settings) as client:
        members = [asyncio.create_task(member(client, names)) for names in seen]
        await eventually(both_have_some)
        await eventually(lambda: {*seen[0], *seen[1]} == set(sent))
    # Closing the client ends its subscriptions.
    assert await asyncio.gather(*members) == [None, None]


async def test_a_foreign_record_is_named_and_can_be_passed_over(kafka_settings):
    await publish(kafka_settings, entity("Before", id="one"))
    async with connected(new_producer(kafka_settings), kafka_settings) as producer:
        await producer.send_and_wait(kafka_settings.topic_name("entities"), b"not json", b"one")
        await produce(kafka_settings, producer, entity("After", id="one"))
    async with Client(kafka_settings) as client, client.subscribe(Entity) as updates:
        await anext(updates)
        with pytest.raises(RecordError, match=r"entities:\d:1 cannot be read"):
            await anext(updates)
        assert (await anext(updates)).value.name == "After"
